//! Gives each operand of a program, and each value of a flag, its role.

use crate::programs::{Arg, Flag, Invocation, Role, danger};

/// An unknown flag with one of these in its name probably takes a path to write to.
const OUTPUT_WORDS: &[&str] = &["out", "output", "file", "dir", "directory", "report"];

/// One word in one role.
pub(super) struct Use<'call> {
    pub role: Role,
    pub arg: &'call Arg,
}

pub(super) struct Uses<'call> {
    /// The flags' values, then the operands. A word that may have several roles is here once for each.
    pub all: Vec<Use<'call>>,
    pub operands: Vec<&'call Arg>,
    /// The role of each operand in turn, but for a final destination. The last repeats.
    pub roles: Vec<Role>,
}

impl<'call> Uses<'call> {
    pub fn of(call: &'call Invocation) -> Self {
        let mut all = uses_of_flags(call);
        let mut roles = operand_roles(call, &all);
        let operands = operands_of(call, &roles);
        let outputs = likely_outputs(call);

        let takes_destination = roles.last() == Some(&Role::Into);
        if takes_destination {
            roles.pop();
        }
        // `cp -t folder file` has no destination among its operands.
        let ends_in_destination = takes_destination && !all.iter().any(|used| used.role == Role::Into);
        for (n, arg) in operands.iter().copied().enumerate() {
            if ends_in_destination && n + 1 == operands.len() {
                all.push(Use { role: Role::Into, arg });
                break;
            }
            let role = roles.get(n).or(roles.last()).copied().unwrap_or_default();
            let is_output = role == Role::Input && outputs.iter().any(|output| std::ptr::eq(*output, arg));
            all.push(Use { role: if is_output { Role::Mention } else { role }, arg });
            // One word that stands for many may fill the later roles too.
            if arg.may_split() {
                all.extend(roles.iter().skip(n + 1).map(|&role| Use { role, arg }));
            }
        }
        Self { all, operands, roles }
    }

    /// A search may find nothing, and leave the program with no path after all.
    pub fn surely_has_path(&self) -> bool {
        let certain = self.operands.iter().filter(|arg| !arg.is_found());
        certain.count() >= self.roles.len()
    }
}

fn uses_of_flags(call: &Invocation) -> Vec<Use<'_>> {
    let mut uses = Vec::new();
    for flag in call.own_flags() {
        if let Some(arg) = &flag.value {
            uses.push(Use { role: role_of_value(flag, call), arg });
        }
    }
    uses
}

fn role_of_value(flag: &Flag, call: &Invocation) -> Role {
    let modes = call.entry.and_then(|entry| entry.only_read_with.get(&flag.name));
    if modes.is_some_and(|modes| call.has_any(modes)) { Role::Read } else { flag.role().unwrap_or_default() }
}

/// The operands that follow an unknown flag such as `--log-file`.
fn likely_outputs(call: &Invocation) -> Vec<&Arg> {
    let mut outputs = Vec::new();
    for flag in call.own_flags().filter(|flag| flag.spec.is_none() && flag.value.is_none()) {
        if danger::parts(&flag.name).any(|part| OUTPUT_WORDS.iter().any(|word| word.eq_ignore_ascii_case(part))) {
            outputs.extend(call.operands().find(|word| word.at == flag.words.end).map(|word| &word.arg));
        }
    }
    outputs
}

fn operand_roles(call: &Invocation, of_flags: &[Use<'_>]) -> Vec<Role> {
    let Some(entry) = call.entry else { return Vec::new() };
    let mut roles = entry.roles(|flags| call.has_any(flags));
    // `grep -e pattern file` has no pattern among its operands.
    let flag_gives_program = of_flags.iter().any(|used| used.role.is_filter_program());
    if flag_gives_program && roles.first().is_some_and(|role| role.is_filter_program()) {
        roles.remove(0);
    }
    roles
}

/// The operands, without those that really belong to a flag.
fn operands_of<'call>(call: &'call Invocation, roles: &[Role]) -> Vec<&'call Arg> {
    // `jq --arg name value` takes the next operand too.
    let second_values: Vec<usize> = call.flags_with_role(Role::Pair).map(|flag| flag.words.end).collect();
    let mut operands: Vec<&Arg> =
        call.operands().filter(|word| !second_values.contains(&word.at)).map(|word| &word.arg).collect();
    // BSD's `sed -i ''` gives an empty suffix.
    let starts_empty = operands.first().is_some_and(|arg| arg.text.is_empty());
    if starts_empty && roles.first() == Some(&Role::Sed) && call.has_any("-i") {
        operands.remove(0);
    }
    operands
}
