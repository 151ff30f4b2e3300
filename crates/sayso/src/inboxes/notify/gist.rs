//! Says what a call does without any of its text, as in "claude wants to run psql in shop".
//!
//! A host, a file's name or a script's name can be a secret, or words meant for the reader. So all that is said of
//! the call comes from Sayso's own vocabulary, in which are the programs that its table knows.

use sayso_gate::Request;
use sayso_policy::{Call, Decision, Verdict, is_known_program, mask_secrets, pieces};

use crate::inboxes::view::{far, files};

const MOST_PROGRAMS: usize = 3;
const LONGEST_NAME: usize = 30;

pub(super) fn of(request: &Request) -> String {
    let agent = plain(&request.session.key.agent).unwrap_or("An agent");
    let folder = request.project.file_name().and_then(|name| name.to_str());
    let project = folder.and_then(plain).unwrap_or("a project");
    format!("{agent} wants to {} in {project}", deed(&request.ask.call(), &request.decision))
}

/// The person has named each link, but the words for a member come from elsewhere.
pub(super) fn machine(request: &Request) -> Option<String> {
    if far::is_teams(request) {
        return Some("from the team".to_owned());
    }
    far::machine(request)
}

/// A name that can be neither a link, markup, a sentence nor a key that we know of.
fn plain(name: &str) -> Option<&str> {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    let is_plain = is_word && (1..=LONGEST_NAME).contains(&name.len()) && mask_secrets(name) == name;
    is_plain.then_some(name)
}

fn deed(call: &Call, decision: &Decision) -> String {
    match call {
        Call::Shell { .. } => format!("run {}", programs(decision)),
        Call::Read { .. } => "read a file".to_owned(),
        Call::List { .. } => "list files".to_owned(),
        Call::Search { .. } => "search files".to_owned(),
        Call::Edit { paths } => format!("edit {}", files(paths.len())),
        Call::Delete { paths } => format!("delete {}", files(paths.len())),
        Call::Fetch { .. } => "fetch from the web".to_owned(),
        Call::Mcp { .. } => "use an MCP tool".to_owned(),
        Call::Tool { .. } | Call::Inert { .. } | Call::Opaque { .. } | Call::Action { .. } => "use a tool".to_owned(),
        Call::Several { calls } => match calls.as_slice() {
            [only] => deed(only, decision),
            _ => format!("do {} things", calls.len()),
        },
        Call::Unsandboxed { call } => format!("{} outside its sandbox", deed(call, decision)),
    }
}

/// The programs that need the person. It says so if there is more than it names.
fn programs(decision: &Decision) -> String {
    let mut names = Vec::new();
    let mut has_more = false;
    for part in decision.parts.iter().filter(|part| part.verdict == Verdict::Ask) {
        match known_program(&part.source) {
            Some(name) if names.contains(&name) => {}
            Some(name) if names.len() < MOST_PROGRAMS => names.push(name),
            _ => has_more = true,
        }
    }
    if names.is_empty() {
        return "a command".to_owned();
    }
    let more = if has_more { " and more" } else { "" };
    names.join(", ") + more
}

fn known_program(command: &str) -> Option<String> {
    let first_word = pieces(command).into_iter().find(|piece| !piece.text.contains('='))?;
    let name = first_word.text.rsplit('/').next()?;
    is_known_program(name).then(|| name.to_owned())
}
