//! One layout for every inbox: of a request, with its highlighting, diff and explanation, and of what is stored.

mod blocks;
pub mod changes;
mod command;
mod diff;
mod parts;
pub mod stored;

use std::iter::{empty, once};
use std::path::Path;

pub use blocks::block_lines;
use sayso_common::one_line;
use sayso_gate::{Ask, Call, Outcome, Request};
use sayso_policy::{Decision, McpName, Part, Verdict};
use sayso_wire::view::{Extent, Line, LineKind, View};

use blocks::{LineStream, owned_lines, plain_line, text_lines};
use parts::Shown;

const MAX_REASONS: usize = 8;
const REASON_WIDTH: usize = 400;
const SUMMARY_WIDTH: usize = 200;
const NAME_WIDTH: usize = 80;
/// More of a description than this cannot fit in a summary.
const SUMMARISED_BYTES: usize = 2000;

pub fn of(request: &Request, extent: Extent) -> View {
    let Shown { lines, next } = parts::cut(lines(request), extent);
    View { lines, next, ..without_lines(request) }
}

pub fn without_lines(request: &Request) -> View {
    let Request { ask, decision, .. } = request;
    View {
        summary: summary(request),
        asker: asker(request),
        wish: wish(ask, &ask.call()) + confinement(request),
        reasons: reasons(decision, &request.project).into_iter().chain(exits(request)).collect(),
        place: one_line(&crate::output::folder_name(&request.project), NAME_WIDTH),
        title: None,
        prompt: None,
        claim: None,
        deadline: request.context.deadline,
        marks: Vec::new(),
        behind: Vec::new(),
        grants: decision.suggested.iter().map(|rule| blocks::shown(rule)).collect(),
        amendable: None,
        once_only: decision.once_only(),
        lines: Vec::new(),
        next: None,
    }
}

/// All that a request has to show. Each line is made when it is taken.
pub fn lines(request: &Request) -> impl Iterator<Item = Line> {
    let Request { ask, decision, .. } = request;
    let has_display = !ask.display.is_empty();
    let opening: LineStream<'_> = match &ask.call {
        Some(Call::Mcp { name, arguments, .. } | Call::Tool { name, arguments }) => {
            Box::new(once(plain_line(LineKind::Heading, None, name)).chain(owned_lines(format!("{arguments:#}"))))
        }
        // The display says all that the description would.
        Some(Call::Shell { .. }) if has_display => Box::new(empty()),
        Some(Call::Edit { paths }) if has_display && paths.len() == 1 => Box::new(empty()),
        _ => Box::new(text_lines(&ask.description)),
    };
    opening.chain(block_lines(&ask.display, Some(decision)))
}

/// A request in one line: its command, or its description with the project's folder left out.
pub fn summary(request: &Request) -> String {
    let Ask { call, description, .. } = &request.ask;
    if let Some(command) = call.as_ref().and_then(Call::command) {
        return one_line(command, SUMMARY_WIDTH);
    }
    if let Some(Call::Mcp { name, .. }) = call {
        let words = McpName::parse(name).map_or_else(|| name.clone(), |name| format!("{}: {}", name.server, name.tool));
        return one_line(&words, SUMMARY_WIDTH);
    }
    let start = &description[..description.floor_char_boundary(SUMMARISED_BYTES)];
    one_line(&within_project(start, &request.project), SUMMARY_WIDTH)
}

/// A description without its backticks, and with its paths starting from the project's folder.
fn within_project(description: &str, project: &Path) -> String {
    let inside = format!("`{}/", project.display());
    description.replace(&format!("{inside}`"), "the project").replace(&inside, "`").replace('`', "")
}

/// The agent, with its subagent if one is asking.
pub fn asker(request: &Request) -> String {
    let origin = &request.origin;
    let name = origin.task.as_deref().or(origin.agent_id.as_deref());
    let subagent: Vec<&str> = [origin.subagent_type.as_deref(), name].into_iter().flatten().collect();
    let subagent = subagent.join(": ");
    let agent = &request.session.key.agent;
    let words = if subagent.is_empty() { agent.clone() } else { format!("{agent} › {subagent}") };
    one_line(&words, NAME_WIDTH)
}

/// What to add to the words for a request, if its command will run confined.
fn confinement(request: &Request) -> &'static str {
    if !request.decision.sandboxed {
        ""
    } else if request.runs_outside.is_empty() {
        " (in the sandbox)"
    } else if leaves_whole(request) {
        " (outside the sandbox)"
    } else {
        " (partly outside the sandbox)"
    }
}

/// The same for a list, which has no other place to name the parts that leave.
pub fn confinement_with_exits(request: &Request) -> String {
    if request.runs_outside.is_empty() || leaves_whole(request) {
        return confinement(request).to_owned();
    }
    format!(" (outside the sandbox: {})", one_line(&request.runs_outside.join("; "), SUMMARY_WIDTH))
}

/// Whether the command is one program, which runs outside.
fn leaves_whole(request: &Request) -> bool {
    let [exit] = request.runs_outside.as_slice() else { return false };
    let words = request.ask.call.as_ref().and_then(Call::command).and_then(shlex::split);
    words.is_some_and(|words| words.join(" ") == *exit)
}

/// No limit on their number: each is something that the person allows.
fn exits(request: &Request) -> impl Iterator<Item = String> {
    let line =
        |exit: &String| one_line(&format!("This runs outside the sandbox, with your rights: {exit}"), REASON_WIDTH);
    request.runs_outside.iter().map(line)
}

/// What follows "wants to".
fn wish(ask: &Ask, call: &Call) -> String {
    match call {
        Call::Shell { .. } => "run a command".to_owned(),
        Call::Read { .. } => "read a file".to_owned(),
        Call::Edit { .. } => "edit a file".to_owned(),
        Call::Delete { .. } => "delete a file".to_owned(),
        Call::Tool { .. } | Call::Inert { .. } | Call::Opaque { .. } => "use a tool".to_owned(),
        Call::Mcp { name, .. } => {
            let tool = McpName::parse(name).map_or(name.as_str(), |name| name.tool);
            one_line(&format!("call {tool}"), NAME_WIDTH)
        }
        Call::Unsandboxed { call } => format!("{} outside its sandbox", wish(ask, call)),
        Call::List { .. } | Call::Search { .. } | Call::Fetch { .. } | Call::Action { .. } | Call::Several { .. } => {
            one_line(&ask.action, NAME_WIDTH)
        }
    }
}

fn reasons(decision: &Decision, project: &Path) -> Vec<String> {
    let asking: Vec<&Part> = decision.parts.iter().filter(|part| part.verdict != Verdict::Allow).collect();
    let mut reasons = Vec::new();
    for part in &asking {
        if reasons.len() == MAX_REASONS {
            reasons.push(format!("And more: {} parts need approval in all", asking.len()));
            break;
        }
        let reason = reason_for(part, project);
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    let a_part_explains = asking.iter().any(|part| part.verdict == decision.verdict && part.basis == decision.basis);
    if !a_part_explains {
        reasons.insert(0, one_line(&capitalised(&decision.reason), REASON_WIDTH));
    }
    reasons
}

fn reason_for(part: &Part, project: &Path) -> String {
    let rule = part.rule.as_ref().map(|rule| format!(" [{rule}]")).unwrap_or_default();
    let effect = part.effect.replace(&format!(" {}/", project.display()), " ");
    one_line(&format!("It {effect}: {}{rule}", part.reason), REASON_WIDTH)
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// How a request ended, in a few words.
pub fn ending(outcome: &Outcome) -> String {
    let by = match &outcome.answered_by {
        Some(who) => format!(" by {who}"),
        None => format!(": {}", outcome.reason),
    };
    let words = if outcome.granted.is_empty() {
        format!("{}{by}", outcome.result.name().replace('_', " "))
    } else {
        format!("approved{by}, granting {}", outcome.granted.join(", "))
    };
    one_line(&words, 300)
}
