//! The `Bash` rule to suggest for one run.

use std::path::Path;

use crate::mask::mask_secrets;
use crate::place::Place;
use crate::run::{Grant, Run};
use crate::shell::FRESH_PATH;

const MAX_WORD_BYTES: usize = 200;
/// A longer rule is not read before it is granted.
const MAX_RULE_BYTES: usize = 300;
/// A longer value of a variable may be a secret.
const MAX_VALUE_BYTES: usize = 12;
/// But not if its name ends so.
const PLACE_ENDINGS: &[&str] = &["PATH", "_MODULE", "_DIR", "_FILE"];

/// `None` if only a rule for the whole call is narrow enough.
pub(super) fn rule_for(run: &Run, place: &Place) -> Option<String> {
    if let Some(everyday) = &run.same_as {
        return Some(format!("Bash({} *)", everyday.join(" ")));
    }
    if run.is_query {
        return Some(format!("ReadOnly({})", run.invocation.program));
    }
    match run.grant {
        Grant::Start { open } if run.is_ordinary() => {
            let fixed = run.words.get(..run.words.len().checked_sub(open)?)?;
            let names_relative_path = fixed.iter().any(|word| run.path_role(word).is_some() && !word.starts_with('/'));
            let folder = if names_relative_path { folder_of(run, place)? } else { String::new() };
            spelled(&folder, fixed, " *", place)
        }
        _ => exact_rule_for(run, place),
    }
}

/// The rule for just these words, in just this folder.
pub(super) fn exact_rule_for(run: &Run, place: &Place) -> Option<String> {
    if run.grant == Grant::WholeCall {
        return None;
    }
    spelled(&folder_of(run, place)?, &run.words, "", place)
}

/// The deny rule for all such runs, if none of them only reads. A refusal holds in any folder.
pub(super) fn wide_denial_for(run: &Run, place: &Place) -> Option<String> {
    let Grant::Start { open } = run.grant else { return None };
    let may_only_read = !run.acts() || run.invocation.entry.is_some_and(|entry| entry.has_reading_forms());
    if may_only_read || !run.is_ordinary() {
        return None;
    }
    let words = words_to_deny(run);
    spelled("", words.get(..words.len().checked_sub(open)?)?, " *", place)
}

pub(super) fn exact_denial_for(run: &Run, place: &Place) -> Option<String> {
    if run.grant == Grant::WholeCall {
        return None;
    }
    spelled("", words_to_deny(run), "", place)
}

/// For a run with words that no rule can spell, such as inline code: its program and the words before those.
pub(super) fn denial_by_start_for(run: &Run, place: &Place) -> Option<String> {
    let words = words_to_deny(run);
    let plain = words.iter().position(|word| !is_plain(word)).filter(|plain| *plain > 1)?;
    spelled("", &words[..plain], " *", place)
}

/// A denial that named its assignments would not hold without them. But they may be all that keeps it from only reading.
fn words_to_deny(run: &Run) -> &[String] {
    if run.invocation.entry.is_some_and(|entry| entry.has_reading_forms()) {
        return &run.words;
    }
    &run.words[run.words.iter().take_while(|word| word.contains('=')).count()..]
}

/// `cd FOLDER && `, or nothing at the top of the workspace. `None` if the folder cannot be told or spelled.
fn folder_of(run: &Run, place: &Place) -> Option<String> {
    let [folder] = &run.folders[..] else { return None };
    match spelled_folder(folder, place) {
        Some(folder) => is_plain(&folder).then(|| format!("cd {folder} && ")),
        None => Some(String::new()),
    }
}

/// A folder as a rule gives it after `cd`. `None` for the top of the workspace.
pub(crate) fn spelled_folder(folder: &Path, place: &Place) -> Option<String> {
    let below_roots = place.roots.iter().filter_map(|root| folder.strip_prefix(root).ok());
    match below_roots.min_by_key(|below| below.as_os_str().len()) {
        Some(below) if below.as_os_str().is_empty() => None,
        // Only `./` keeps a name such as `~` or `-` from meaning something else.
        Some(below) if below.to_string_lossy().starts_with(['~', '-']) => Some(format!("./{}", below.display())),
        Some(below) => Some(below.display().to_string()),
        None if place.roots.is_empty() && folder == place.start => None,
        None => Some(with_tilde(&folder.to_string_lossy(), place)),
    }
}

fn spelled(folder: &str, words: &[String], ending: &str, place: &Place) -> Option<String> {
    // Each operand asks for this rule, so a long command must be turned away before its words are read.
    if words.len() > MAX_RULE_BYTES {
        return None;
    }
    // The shell has left this `~` alone, and a rule would not.
    if !words.iter().all(|word| is_plain(word) && !word.starts_with('~')) {
        return None;
    }
    let words: Vec<String> = words.iter().map(|word| with_tilde(word, place)).collect();
    let rule = format!("Bash({folder}{}{ending})", words.join(" "));
    (rule.len() <= MAX_RULE_BYTES && mask_secrets(&rule) == rule).then_some(rule)
}

fn with_tilde(word: &str, place: &Place) -> String {
    let in_home = place.home.to_str().and_then(|home| word.strip_prefix(home));
    match in_home {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("~{rest}"),
        _ => word.to_owned(),
    }
}

fn is_plain(word: &str) -> bool {
    let names_place = |name: &str| PLACE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    (1..MAX_WORD_BYTES).contains(&word.len())
        && !word.contains(FRESH_PATH)
        && word.split_once('=').is_none_or(|(name, value)| value.len() <= MAX_VALUE_BYTES || names_place(name))
        && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,~%[^".contains(c))
}
