//! How much of a command a grant should fix. Only the table can make that less than all its leading plain words.

use super::arg::Arg;
use super::danger::parts;
use super::invocation::{Invocation, Positional};
use super::role::Role;
use super::table::{Does, Entry};

/// A longer word is a name or an id.
const MAX_PLAIN_BYTES: usize = 40;
/// With one of these a command only shows what it would do, so approving it says nothing of the real thing. Only their
/// letters are listed, since `--dry-run`, `--dry_run` and `--dryRun` are all in use.
#[rustfmt::skip]
const TRIAL_FLAGS: &[&str] = &[
    "help", "version", "dryrun", "dry", "noop", "noact", "whatif", "simulate", "pretend", "preview", "plan",
    "justprint", "checkonly", "validateonly", "printonly", "dumpsql",
];
/// The same, where the table does not give them another meaning and no value follows.
const SHORT_TRIAL_FLAGS: &[&str] = &["-h", "-n", "-V", "--check", "--list", "--diff", "--sql"];
const TRIAL_VARIABLES: &[&str] = &["DRY_RUN=", "DRYRUN=", "DRY="];
/// An unknown program probably runs what follows one of these.
const CODE_FLAGS: &[&str] = &["-c", "-e", "--eval", "--command", "--execute", "--exec", "--sql", "--code", "--run"];
/// And what follows one of these words.
const CODE_WORDS: &[&str] = &["eval", "exec", "execute", "query", "shell", "sql", "ssh"];
/// No further subcommand follows a word that holds one of these.
#[rustfmt::skip]
const LAST_VERBS: &[&str] = &[
    "build", "check", "describe", "get", "info", "lint", "list", "logs", "ls", "search", "show", "status", "test",
    "view",
];
const QUERY_STARTS: &[&str] = &["select ", "show ", "explain ", "insert into ", "pragma "];

/// The index of the last word that a grant with a wildcard must fix. `None` if no wildcard is safe.
pub(crate) fn last_fixed_word(call: &Invocation, args: &[Arg]) -> Option<usize> {
    if is_trial(call, args) || seems_given_code(call, args) {
        return None;
    }
    let operands = &call.positionals[call.first_operand..];
    let last = match call.entry {
        Some(entry) => by_table(call, entry, operands)?,
        None => last_leading_word(operands)?,
    };
    args.iter().take(last + 1).all(Arg::is_known).then_some(last)
}

fn by_table(call: &Invocation, entry: &Entry, operands: &[Positional]) -> Option<usize> {
    let may_be_more_than_a_read = entry.does == Does::Read && call.may_hide_flags;
    if entry.exact || may_be_more_than_a_read {
        return None;
    }
    let subcommand = call.subcommand().map(|word| word.at);
    let own_end = subcommand.unwrap_or(0);
    match (entry.width, entry.usual_roles().first()) {
        (Some(0), _) => Some(own_end),
        (Some(width), _) => operands.iter().filter(|word| !word.may_be_value).nth(width - 1).map(|word| word.at),
        (None, Some(Role::Task)) => tasks_of(call).last().map(|word| word.at),
        (None, Some(Role::Script)) => after_script(call, operands),
        (None, None | Some(Role::Mention | Role::Command)) => match (operands, subcommand) {
            ([], Some(subcommand)) if !waits_for_name(entry) => Some(subcommand),
            _ => last_leading_word(operands),
        },
        // The table knows what its operands are.
        (None, Some(_)) => Some(own_end),
    }
}

/// Whether its next word would choose what it does.
fn waits_for_name(entry: &Entry) -> bool {
    entry.has_subcommands() || entry.launches.is_some() || entry.usual_roles().contains(&Role::Command)
}

/// A script is one more unknown program, but one that is given only files has no subcommands to fix.
fn after_script(call: &Invocation, operands: &[Positional]) -> Option<usize> {
    let script_end = match call.flags_with_role(Role::Script).next() {
        Some(flag) => flag.words.end - 1,
        None => call.inner?,
    };
    let given = &operands[operands.partition_point(|word| word.at <= script_end)..];
    let last = last_leading_word(given)?;
    let has_plain_word = given.iter().any(|word| word.at <= last && is_plain(&word.arg));
    Some(if has_plain_word { last } else { script_end })
}

/// The end of the first plain words, or else the first operand. With no operand at all, a wildcard would stand for
/// every subcommand.
fn last_leading_word(operands: &[Positional]) -> Option<usize> {
    // What follows an unknown flag may be its value, so it is fixed only if a surer word comes after it.
    let sure: Vec<&Positional> = operands.iter().filter(|word| !word.may_be_value).collect();
    let Some(first_plain) = sure.iter().position(|word| is_plain(&word.arg)) else {
        return sure.first().map(|word| with_words_after_flags(word, operands));
    };
    let mut last = first_plain;
    while let Some(next) = sure.get(last + 1)
        && (is_plain(&next.arg) || matches!(sure[last].arg.text.as_str(), "run" | "exec"))
    {
        last += 1;
    }
    Some(with_words_after_flags(sure[last], operands))
}

/// In `orders --json list` the flag may take no value, and then `list` is the subcommand.
fn with_words_after_flags(last: &Positional, operands: &[Positional]) -> usize {
    let is_verb = is_plain(&last.arg) && parts(&last.arg.text).any(|part| LAST_VERBS.contains(&part));
    if is_verb {
        return last.at;
    }
    let unsure = operands.iter().skip_while(|word| word.at <= last.at).take_while(|word| word.may_be_value);
    unsure.filter(|word| is_plain(&word.arg)).last().map_or(last.at, |word| word.at)
}

/// The operands of a task runner that each name more work.
pub(crate) fn tasks_of(call: &Invocation) -> impl Iterator<Item = &Positional> {
    let takes_tasks = call.usual_roles() == [Role::Task];
    call.operands().filter(move |word| {
        let text = &word.arg.text;
        let is_setting = text.contains('=') || word.arg.is_number();
        let is_value = word.may_be_value && !is_plain(&word.arg) && word.arg.is_known() && !text.starts_with(':');
        takes_tasks && !is_setting && !is_value
    })
}

/// Whether a word may be a subcommand: `list`, `db:migrate` or `s3`, but no path, number or sentence.
pub(super) fn is_plain(arg: &Arg) -> bool {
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
        || args.iter().any(|arg| names_trial(&arg.text))
        || call.flags.iter().any(|flag| {
            let has_number = args.get(flag.words.end).is_some_and(|next| next.text.parse::<u64>().is_ok());
            let may_be_short = flag.spec.is_none() && !has_number && flag.value.is_none() && !call.is_open_ended();
            let mut spellings = flag.spec.iter().flat_map(|spec| &spec.spellings);
            let is_short_for_one = spellings.any(|spelling| names_trial(spelling));
            is_short_for_one || (may_be_short && SHORT_TRIAL_FLAGS.contains(&flag.name.as_str()))
        })
}

/// It counts after `--` too, where it goes to a script.
fn names_trial(word: &str) -> bool {
    let Some(flag) = word.strip_prefix('-') else { return false };
    let name = flag.split('=').next().unwrap_or_default().replace(['-', '_'], "");
    TRIAL_FLAGS.iter().any(|trial| trial.eq_ignore_ascii_case(&name))
}

fn seems_given_code(call: &Invocation, args: &[Arg]) -> bool {
    let is_code = |word: &Positional| {
        let text = word.arg.text.trim_start().to_lowercase();
        let is_announced = CODE_WORDS.contains(&args[word.at - 1].text.as_str()) && text.contains([' ', '(', ';']);
        is_announced || QUERY_STARTS.iter().any(|start| text.starts_with(start))
    };
    let has_code_operand = !call.is_open_ended() && call.positionals.iter().any(is_code);
    has_code_operand || has_code_flag(call, args)
}

fn has_code_flag(call: &Invocation, args: &[Arg]) -> bool {
    call.flags.iter().filter(|flag| flag.spec.is_none() && CODE_FLAGS.contains(&flag.name.as_str())).any(|flag| {
        let value = flag.value.as_ref().or(args.get(flag.words.end));
        value.is_some_and(|code| code.text.contains([' ', '(', ';']))
    })
}
