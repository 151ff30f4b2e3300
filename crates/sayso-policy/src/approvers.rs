//! Reads `by`, `approvals` and the entries of `[approvers]`.

use crate::decision::Verdict;
use crate::quorum::Approver;

const KEY_LENGTH: usize = 56;
/// A seed that has lost a few characters is a secret still.
const SHORTEST_SEED: usize = 40;
const MAX_NAME_BYTES: usize = 100;

/// What a rule's `by` and `approvals` say.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Demand {
    pub group: String,
    pub approvals: usize,
}

impl Demand {
    /// `None` for a rule that has neither.
    pub fn parse(by: Option<String>, approvals: Option<i64>, verdict: Verdict) -> Result<Option<Self>, String> {
        let group = match (by, approvals) {
            (None, None) => return Ok(None),
            (None, Some(_)) => return Err(r#"`approvals` needs a group. Add by = "GROUP""#.to_owned()),
            (Some(group), _) => group,
        };
        if verdict != Verdict::Ask {
            return Err(format!("`by` goes only with an ask rule. Move this rule from `{verdict}` to `ask`"));
        }
        check_group_name(&group)?;
        match usize::try_from(approvals.unwrap_or(1)) {
            Ok(approvals @ 1..) => Ok(Some(Self { group, approvals })),
            _ => Err("`approvals` must be 1 or more".to_owned()),
        }
    }
}

pub(crate) fn check_group_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) && !is_seed(name) {
        return Ok(());
    }
    Err("a group's name is one word of letters, digits, `-`, `_` and `.`".to_owned())
}

/// `earlier` are the entries before it in its group. An error never quotes the entry, which may be a secret.
pub(crate) fn parse_approver(entry: &str, earlier: &[Approver]) -> Result<Approver, String> {
    let words: Vec<&str> = entry.split_whitespace().collect();
    if words.iter().any(|word| is_seed(word)) {
        let fix = "that is a private key, which must stay secret. Remove it, and put what `sayso team key` prints";
        return Err(fix.to_owned());
    }
    let Some((key, name)) = words.split_first().filter(|(key, _)| is_public_key(key)) else {
        let fix = "an approver starts with a key of 56 capitals and digits, the first a U, as `sayso team key` prints";
        return Err(fix.to_owned());
    };
    if nkeys::from_public_key(key).is_err() {
        return Err("that key is mistyped, since its checksum is wrong. Copy it again from `sayso team key`".to_owned());
    }
    let name = name.join(" ");
    if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        return Err(format!("an approver's name is plain text of at most {MAX_NAME_BYTES} bytes"));
    }
    if earlier.iter().any(|approver| approver.key == *key) {
        return Err("that key is in the group already. Remove one of the two".to_owned());
    }
    Ok(Approver { key: (*key).to_owned(), name: Some(name).filter(|name| !name.is_empty()) })
}

fn is_base32(word: &str) -> bool {
    word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'))
}

fn is_public_key(word: &str) -> bool {
    word.len() == KEY_LENGTH && word.starts_with('U') && is_base32(word)
}

fn is_seed(word: &str) -> bool {
    word.len() >= SHORTEST_SEED && word.starts_with("SU") && is_base32(word)
}

/// The TOML parser quotes a value that stands in the wrong place.
pub(crate) fn without_seeds(complaint: &str) -> String {
    let mut cleaned = complaint.to_owned();
    for seed in complaint.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| is_seed(word)) {
        cleaned = cleaned.replace(seed, "(a private key)");
    }
    cleaned
}

/// The lines that may have to do with a rule that needs others. The text need not be TOML.
pub fn lines_on_approvers(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.filter(|line| ["by", "approvals", "approvers"].iter().any(|key| has_as_key(line, key)))
}

/// Whether the word stands where a key would, give or take a slip. In a rule, a reason or a comment it hardly does.
fn has_as_key(line: &str, key: &str) -> bool {
    line.match_indices(key).any(|(at, _)| {
        let before = line[..at].trim_end();
        let after = line[at + key.len()..].trim_start();
        let starts_key = before.is_empty() || before.ends_with([',', '{', '[', '"', '\'']);
        let ends_key = after.is_empty() || after.starts_with(['=', ':', '.', ']', '"', '\'']);
        starts_key && ends_key
    })
}
