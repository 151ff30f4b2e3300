//! How much of a command a grant should fix. Only the table can make that less than all its leading plain words.

use super::arg::Arg;
use super::invocation::{Invocation, Positional};
use super::role::Role;
use super::table::{Does, Entry};

/// A longer word is a name or an id.
const MAX_PLAIN_BYTES: usize = 40;
/// With one of these a command only shows what it would do, so approving it says nothing of the real thing.
#[rustfmt::skip]
const TRIAL_FLAGS: &[&str] = &[
    "--help", "-help", "--version", "-version", "--dry-run", "--dryrun", "--dry", "--dry_run", "--noop", "--no-op",
    "--no-act", "--what-if", "--whatif", "--simulate", "--pretend", "--preview", "--plan", "--just-print",
];
/// The same, where the table does not give them another meaning and no value follows.
const SHORT_TRIAL_FLAGS: &[&str] = &["-h", "-n", "-V", "--check", "--list", "--diff"];
const TRIAL_VARIABLES: &[&str] = &["DRY_RUN=", "DRYRUN=", "DRY="];
/// An unknown program probably runs what follows one of these.
const CODE_FLAGS: &[&str] = &["-c", "-e", "--eval", "--command", "--execute", "--exec", "--sql", "--code", "--run"];

/// The index of the last word that a grant with a wildcard must fix. `None` if no wildcard is safe.
pub(crate) fn last_fixed_word(call: &Invocation, args: &[Arg]) -> Option<usize> {
    if is_trial(call, args) || seems_given_code(call, args) {
        return None;
    }
    let operands = &call.positionals[call.first_operand..];
    let last = match call.entry {
        Some(entry) => by_table(call, entry, operands)?,
        None => last_leading_word(operands, 0)?,
    };
    args.iter().take(last + 1).all(Arg::is_known).then_some(last)
}

fn by_table(call: &Invocation, entry: &Entry, operands: &[Positional]) -> Option<usize> {
    let may_be_more_than_a_read = entry.does == Does::Read && call.may_hide_flags;
    if entry.exact || may_be_more_than_a_read {
        return None;
    }
    let subcommand = call.positionals[..call.first_operand].last().map(|word| word.at);
    let own_end = subcommand.unwrap_or(0);
    match (entry.width, entry.usual_roles().first()) {
        (Some(0), _) => Some(own_end),
        (Some(width), _) => operands.iter().filter(|word| !word.may_be_value).nth(width - 1).map(|word| word.at),
        (None, Some(Role::Task)) => tasks_of(call).last().map(|word| word.at),
        (None, Some(Role::Script)) => after_script(call, operands),
        (None, None | Some(Role::Mention | Role::Command)) => match (operands, subcommand) {
            ([], Some(subcommand)) if !entry.has_subcommands() => Some(subcommand),
            _ => last_leading_word(operands, own_end),
        },
        // The table knows what its operands are.
        (None, Some(_)) => Some(own_end),
    }
}

/// A script is one more unknown program.
fn after_script(call: &Invocation, operands: &[Positional]) -> Option<usize> {
    match call.flags_with_role(Role::Script).next() {
        Some(flag) => last_leading_word(operands, flag.words.end - 1),
        None => {
            let script = operands.iter().position(|word| Some(word.at) == call.inner)?;
            last_leading_word(&operands[script + 1..], operands[script].at)
        }
    }
}

/// The end of the plain words that lead. With no operand at all, a wildcard would stand for every subcommand.
fn last_leading_word(operands: &[Positional], program_end: usize) -> Option<usize> {
    let mut last = None;
    let mut has_sure_word = false;
    for word in operands {
        // What follows an unknown flag may be its value or a subcommand, so it is fixed only if it leads.
        if word.may_be_value && has_sure_word {
            break;
        }
        if is_plain(&word.arg) {
            last = Some(word.at);
            has_sure_word |= !word.may_be_value;
        } else if !word.may_be_value {
            return Some(last.unwrap_or(program_end));
        }
    }
    last.filter(|_| has_sure_word)
}

/// The operands of a task runner that each name more work.
pub(crate) fn tasks_of(call: &Invocation) -> impl Iterator<Item = &Positional> {
    let takes_tasks = call.entry.is_some_and(|entry| entry.usual_roles() == [Role::Task]);
    call.operands().filter(move |word| {
        let text = &word.arg.text;
        let is_setting = text.contains('=') || text.parse::<u64>().is_ok();
        let is_value = word.may_be_value && !is_plain(&word.arg) && word.arg.is_known() && !text.starts_with(':');
        takes_tasks && !is_setting && !is_value
    })
}

/// Whether a word may be a subcommand: `list`, `db:migrate` or `s3`, but no path, number or sentence.
fn is_plain(arg: &Arg) -> bool {
    let word = &arg.text;
    let is_name_character = |c: char| c.is_ascii_alphanumeric() || "-_:".contains(c);
    let looks_plain = word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.len() <= MAX_PLAIN_BYTES
        && word.chars().all(is_name_character);
    looks_plain || !arg.is_known()
}

fn is_trial(call: &Invocation, args: &[Arg]) -> bool {
    let is_for_help = call.positionals.first().is_some_and(|word| word.arg.text == "help");
    let sets_variable = args.iter().any(|arg| TRIAL_VARIABLES.iter().any(|start| arg.text.starts_with(start)));
    is_for_help
        || sets_variable
        || call.flags.iter().any(|flag| {
            let is_named = |name: &&str| flag.name == *name || flag.is_among(name);
            let has_number = args.get(flag.words.end).is_some_and(|next| next.text.parse::<u64>().is_ok());
            let may_be_short = flag.spec.is_none() && !has_number && flag.value.is_none() && !call.is_open_ended();
            TRIAL_FLAGS.iter().any(is_named) || (may_be_short && SHORT_TRIAL_FLAGS.iter().any(is_named))
        })
}

fn seems_given_code(call: &Invocation, args: &[Arg]) -> bool {
    call.flags.iter().filter(|flag| flag.spec.is_none() && CODE_FLAGS.contains(&flag.name.as_str())).any(|flag| {
        let value = flag.value.as_ref().or(args.get(flag.words.end));
        value.is_some_and(|code| code.text.contains([' ', '(', ';']))
    })
}
