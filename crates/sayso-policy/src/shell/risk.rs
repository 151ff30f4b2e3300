//! How much a program may do, going by its flags and operands.

use super::dry_run::{answers_by_itself, is_dry_run};
use super::state::State;
use super::words_of_danger::dangers;
use crate::programs::{
    Arg, Class, Does, Entry, Flag, Invocation, Role, named_migration, only_narrows_read, upload_destination,
};
use crate::rules::wildcard_matches;
use crate::run::{Nature, Risk};

pub(super) fn nature_of(call: &Invocation, state: &State) -> Nature {
    let Some(entry) = call.entry else { return Nature::Acts };
    let asks_for_help = only_asks_for_help(call);
    if entry.does == Does::Gate && !asks_for_help {
        return Nature::ChangesGate;
    }
    if !call.is_system_program() || !state.exported.is_empty() || call.may_hide_flags {
        return Nature::Acts;
    }
    if matches!(entry.does, Does::Read | Does::Find) && call.own_flags().all(is_harmless) {
        return Nature::ReadOnly;
    }
    if is_dry_run(call) || (asks_for_help && answers_help(call, entry)) {
        return Nature::ReadOnly;
    }
    Nature::Acts
}

fn only_asks_for_help(call: &Invocation) -> bool {
    call.positionals.is_empty() && matches!(&call.flags[..], [only] if only.asks_for_help())
}

/// Whether the program is known to do nothing else when asked for help or its version.
fn answers_help(call: &Invocation, entry: &Entry) -> bool {
    entry.does == Does::Read || answers_by_itself(call)
}

fn is_harmless(flag: &Flag) -> bool {
    let has_unexpected_value = flag.value.is_some() && flag.role().is_none();
    matches!(flag.class(), Some(Class::Harmless | Class::Global)) && !has_unexpected_value
}

/// The first is the one that a person is told of.
pub(super) fn risks_of(call: &Invocation, args: &[Arg]) -> Vec<Risk> {
    if is_dry_run(call) {
        return Vec::new();
    }
    let mut risks = call.entry.map_or_else(Vec::new, |entry| risks_by_table(call, entry));
    risks.extend(dangers(call, args));
    risks.extend(upload_destination(call).map(risk_of_upload));
    risks
}

/// The table knows a few scripts by name, such as `manage.py`. They share the entry of `prisma`.
pub(super) fn risks_of_script(call: &Invocation) -> Vec<Risk> {
    let known = call.entry.filter(|entry| entry.is("prisma"));
    known.map_or_else(Vec::new, |entry| risks_by_table(call, entry))
}

fn risks_by_table(call: &Invocation, entry: &Entry) -> Vec<Risk> {
    let mut risks = Vec::new();
    if entry.does == Does::Risk {
        risks.push(risk_of_program(call));
    }
    risks.extend(call.own_flags().filter(|flag| !only_narrows_read(call, flag)).filter_map(risk_of_known_flag));
    if call.removes_found() && !call.has_any("-r") {
        risks.push(Risk { what: "it removes whatever the search finds".to_owned(), spellings: vec!["-r".to_owned()] });
    }
    // An unknown flag may take a value or start a walk, and then no operand is what it seems.
    if names_files(entry) {
        risks.extend(call.own_flags().filter_map(risk_of_unknown_flag));
    }
    risks.extend(call.operands().filter_map(|word| risk_of_operand(&word.arg, entry)));
    let values = call.flags_with_role(Role::Mention).filter_map(|flag| flag.value.as_ref());
    risks.extend(values.filter_map(|value| risk_of_operand(value, entry)));
    if let Some(migration) = named_migration(call) {
        let what = format!("going to `{}` may undo later migrations", migration.text);
        risks.push(Risk { what, spellings: vec![migration.text.clone()] });
    }
    if may_hide_risk(call, entry) {
        let what = "an argument that cannot be told may make it a riskier form".to_owned();
        risks.push(Risk { what, spellings: Vec::new() });
    }
    risks
}

/// A rule may spell the destination, or its start as in `s3://bucket/*`.
fn risk_of_upload(destination: &Arg) -> Risk {
    let text = &destination.text;
    let starts = text.match_indices(['/', ':']).map(|(at, _)| text[..=at].to_owned());
    Risk { what: format!("it copies to `{text}`"), spellings: starts.chain([text.clone()]).collect() }
}

fn risk_of_program(call: &Invocation) -> Risk {
    let word = match call.subcommand() {
        Some(subcommand) => &subcommand.arg.text,
        None => &call.written_program,
    };
    Risk { what: "that is hard to undo, or reaches far".to_owned(), spellings: vec![word.clone()] }
}

fn risk_of_known_flag(flag: &Flag) -> Option<Risk> {
    let spec = flag.spec?;
    if spec.class != Class::Risky {
        return None;
    }
    let long_name = spec.spellings.last().unwrap_or(&flag.name);
    Some(Risk { what: format!("`{long_name}` is a riskier form"), spellings: spec.spellings.clone() })
}

fn names_files(entry: &Entry) -> bool {
    entry.usual_roles().iter().any(|role| matches!(role, Role::Read | Role::Count | Role::Write | Role::Url))
}

fn risk_of_unknown_flag(flag: &Flag) -> Option<Risk> {
    if flag.spec.is_some() || flag.asks_for_help() {
        return None;
    }
    let what = format!("`{}` is a flag that Sayso does not know", flag.name);
    Some(Risk { what, spellings: vec![flag.name.clone()] })
}

fn risk_of_operand(arg: &Arg, entry: &Entry) -> Option<Risk> {
    let is_risky = entry.risky_operands.split_whitespace().any(|pattern| wildcard_matches(pattern, &arg.text));
    if !is_risky || (!arg.is_known() && arg.is_number()) {
        return None;
    }
    Some(Risk { what: format!("`{}` is a riskier form", arg.text), spellings: vec![arg.text.clone()] })
}

fn may_hide_risk(call: &Invocation, entry: &Entry) -> bool {
    let hides_flag = call.may_hide_flags && entry.has_riskier_forms();
    let hides_subcommand = entry.has_subcommands() && call.operands().next().is_some_and(|word| !word.arg.is_known());
    hides_flag || hides_subcommand
}
