//! Finds the words of danger in a command, wherever the table does not say that a word is only a name or a text.

use std::path::Path;

use super::uses::{Use, Uses};
use crate::programs::{Arg, Class, Does, Flag, Invocation, Positional, Role, danger, launch_of, lookup};
use crate::run::Risk;

pub(super) fn dangers(call: &Invocation, args: &[Arg]) -> Vec<Risk> {
    // An inner command answers for its own words. A guessed one's name may be a subcommand.
    let end = launch_of(call, args).map_or(args.len(), |launch| launch.start + usize::from(launch.is_guess));
    let tame = lookup(&call.program).map_or("", |program| &program.tame);
    let only_looks = call.entry.is_some_and(|entry| matches!(entry.does, Does::Read | Does::Query | Does::Find));
    let uses = Uses::of(call);
    let mut risks = Vec::new();
    for (n, word) in call.positionals.iter().enumerate().filter(|(_, word)| word.at < end) {
        if tame.split(' ').any(|tame| tame == word.arg.text) {
            continue;
        }
        if n < call.first_operand {
            risks.extend(danger::in_word(&word.arg.text).filter(|_| !only_looks).map(|part| risk(&word.arg, part)));
        } else {
            risks.extend(in_operand(word, role_of(word, call, &uses), n == call.first_operand));
        }
    }
    for flag in call.flags.iter().filter(|flag| flag.words.start < end) {
        risks.extend(in_flag(flag, &args[flag.words.start]));
    }
    risks
}

fn role_of(word: &Positional, call: &Invocation, uses: &Uses<'_>) -> Role {
    let is_script = Some(word.at) == call.inner && !call.own_flags().any(|flag| flag.role() == Some(Role::Script));
    match uses.all.iter().find(|used| std::ptr::eq(used.arg, &word.arg)) {
        Some(Use { role, .. }) => *role,
        None if is_script => Role::Script,
        None if call.inner.is_some() => Role::Mention,
        None => Role::Text,
    }
}

fn in_operand(word: &Positional, role: Role, is_first: bool) -> Option<Risk> {
    let arg = &word.arg;
    let text = arg.text.as_str();
    let names_work = role == Role::Task || (role == Role::Mention && is_first && !word.may_be_value);
    if names_work && arg.may_hide_flag() && !arg.text.contains('/') {
        return Some(Risk { what: format!("`{text}` cannot be told, and may name anything"), spellings: Vec::new() });
    }
    let part = match role {
        Role::Script => danger::in_word(Path::new(text).file_stem()?.to_str()?)?,
        Role::Mention | Role::Task if word.may_be_value => in_text(text, danger::in_value)?,
        Role::Mention | Role::Task => in_text(text, danger::in_word)?,
        _ => return None,
    };
    Some(risk(arg, part))
}

/// A sentence or a file's name may hold any word.
fn in_text(text: &str, in_word: fn(&str) -> Option<&'static str>) -> Option<&'static str> {
    if text.contains(|c: char| c.is_whitespace() || c == '(') {
        return danger::in_statement(text);
    }
    // `ecto.reset` is a task, and `reset.sql` a file.
    if let Some((_, ending)) = text.rsplit_once('.').filter(|_| !text.contains('/')) {
        return in_word(ending);
    }
    if text.contains('/') { None } else { in_word(text) }
}

fn in_flag(flag: &Flag, word: &Arg) -> Option<Risk> {
    if flag.class().is_some_and(|class| class != Class::Acts) {
        return None;
    }
    let name = word.text.split('=').next().unwrap_or_default();
    // `-force` and `-destroy` are one flag each, but `-rm` may be two.
    let is_long = name.starts_with("--") || name.len() > "-rm".len();
    if is_long && danger::in_flag(&format!("--{}", name.trim_start_matches('-'))) {
        let spellings = vec![name.to_owned(), flag.name.clone()];
        return Some(Risk { what: format!("`{name}` is a riskier form"), spellings });
    }
    let value = flag.value.as_ref().filter(|_| flag.spec.is_none())?;
    Some(risk(value, in_text(&value.text, danger::in_value)?))
}

fn risk(word: &Arg, part: &str) -> Risk {
    Risk { what: format!("`{part}` is a word of danger"), spellings: vec![word.text.clone(), part.to_owned()] }
}
