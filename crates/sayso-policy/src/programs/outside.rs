//! Which programs act as the user, by `@outside` in the table.

use super::invocation::Invocation;
use super::table::lookup;

/// Whether it needs the user's credentials, sockets or settings, which no sandbox has.
pub(crate) fn acts_as_user(call: &Invocation) -> bool {
    is_listed(call, "@outside") || is_remote_copy(call)
}

/// Whether it changes a repository's settings, or removes from its history.
pub(crate) fn keeps_up_repository(call: &Invocation) -> bool {
    is_listed(call, "@upkeep")
}

/// Whether its words can name any code for it to run.
pub(crate) fn runs_anything(call: &Invocation) -> bool {
    is_listed(call, "@runs-anything")
}

fn is_listed(call: &Invocation, list: &str) -> bool {
    let starts = lookup(list).map_or(&[][..], |entry| &entry.outside);
    let mut naming_program = starts.iter().filter(|start| start.contains(&call.program));
    naming_program.any(|start| starts_so(call, start)) && !shows_settings(call)
}

/// Inside, git's settings can be read without their credentials.
pub(crate) fn shows_settings(call: &Invocation) -> bool {
    let only_gets = call.is("git config") && call.has_any("--get --get-all --get-regexp --get-urlmatch --list");
    only_gets || call.is("git config get") || call.is("git config list")
}

fn starts_so(call: &Invocation, start: &str) -> bool {
    let later_words = call.positionals.iter().map(|word| word.arg.text.as_str());
    let mut words = std::iter::once(call.program.as_str()).chain(later_words);
    start.split(' ').all(|wanted| {
        if wanted.starts_with('-') {
            return call.has_any(wanted);
        }
        let word = words.next();
        let is_listed = wanted.trim_start_matches('!').split('|').any(|choice| Some(choice) == word);
        is_listed != wanted.starts_with('!')
    })
}

/// rsync and git take a colon before the first slash for the end of a host or a scheme.
pub(crate) fn names_host(text: &str) -> bool {
    text.split('/').next().is_some_and(|start| start.contains(':'))
}

fn is_remote_copy(call: &Invocation) -> bool {
    call.is("rsync") && call.operands().any(|word| names_host(&word.arg.text))
}
