//! Which programs act as the user, by `@outside` in the table.

use super::invocation::Invocation;
use super::table::lookup;

/// Whether it needs the user's credentials, sockets or settings, which no sandbox has.
pub(crate) fn acts_as_user(call: &Invocation) -> bool {
    let starts = lookup("@outside").map_or(&[][..], |entry| &entry.outside);
    starts.iter().any(|start| starts_so(call, start)) || is_remote_copy(call)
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

/// rsync takes a colon before the first slash for the end of a host.
fn is_remote_copy(call: &Invocation) -> bool {
    let names_host = |text: &str| text.split('/').next().is_some_and(|start| start.contains(':'));
    call.is("rsync") && call.operands().any(|word| names_host(&word.arg.text))
}
