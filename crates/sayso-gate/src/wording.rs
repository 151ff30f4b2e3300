//! Words for a person, in place of a rule that is a digest or of a long list.

use sayso_policy::{Call, Digested, Rule, Secrets};

use crate::ask::description_of;
use crate::masking::stored;

const MOST_NAMED: usize = 3;

/// `stands_for` is the masked text of its command, where the reader does not have that before them.
pub fn rule_in_words(rule: &str, stands_for: Option<&str>) -> String {
    let words = match Rule::digested(rule) {
        None => return rule.to_owned(),
        Some(Digested::Command) => "exactly this command",
        Some(Digested::Unsandboxed) => "exactly this command, outside the sandbox",
    };
    match stands_for {
        Some(command) => format!("{words}: {command}"),
        None => words.to_owned(),
    }
}

/// The same for a rule that was suggested for this call, or that decided it.
pub fn rule_in_words_for(rule: &str, call: &Call) -> String {
    if Rule::digested(rule).is_none() {
        return rule.to_owned();
    }
    let secrets = Secrets::of(call);
    let text = match call.command() {
        Some(command) => stored(command, &secrets),
        None => stored(&description_of(call.inner()), &secrets),
    };
    rule_in_words(rule, Some(&text))
}

/// Such as `a, b, c, and 2 more`.
pub(crate) fn first_few(mut items: Vec<String>, separator: &str) -> String {
    if items.len() > MOST_NAMED {
        let rest = items.split_off(MOST_NAMED);
        items.push(format!("and {} more", rest.len()));
    }
    items.join(separator)
}
