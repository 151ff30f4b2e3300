//! One layout for every inbox: of a request, with its highlighting, diff and explanation, and of what is stored.

mod behind;
mod blocks;
pub mod changes;
mod command;
mod diff;
pub mod far;
mod marks;
mod parts;
mod paths;
mod reasons;
pub mod stored;
#[cfg(test)]
pub mod tests;
mod whitespace;

use std::iter::{empty, once};

pub use behind::behind_lines;
pub use blocks::block_lines;
use sayso_common::{is_hidden, one_line};
use sayso_gate::{Ask, Call, Ending, Hazard, Outcome, Request, description_of, rule_in_words};
use sayso_policy::{MAX_COMMAND_BYTES, McpName, mask_secrets};
use sayso_wire::view::{Answers, Extent, Line, LineKind, Mark, View};

use crate::output::{call_line, folder_name};
use blocks::{LineStream, owned_lines, plain_line, shown, text_lines};
use marks::Marking;
use parts::Shown;
use paths::Whereabouts;

/// How the log names a person at the command line.
pub const SHELL_USER: &str = "command line";
/// The agent that the sessions of `sayso exec` have.
pub const EXEC_AGENT: &str = "exec";

const SUMMARY_WIDTH: usize = 200;
const ENDING_WIDTH: usize = 300;
const NAME_WIDTH: usize = 80;
/// For a prompt, a claim or the words for a rule.
const PASSAGE_WIDTH: usize = 1000;
/// A gate names far fewer.
const MOST_HAZARDS: usize = 100;

pub fn of(request: &Request, extent: Extent) -> View {
    let Shown { lines: shown, next, notices_before } = parts::cut(lines(request), extent);
    let marking = Marking::of(request);
    let mut marks = match extent {
        Extent::Whole => marking.marks(lines(request)),
        Extent::Part { .. } => marking.marks(lines(request).flat_map(parts::pieces)),
    };
    for mark in &mut marks {
        mark.line += notices_before;
    }
    View { lines: shown, next, ..with_marks(request, marks) }
}

/// Its marks count in [`lines`].
pub fn without_lines(request: &Request) -> View {
    with_marks(request, Marking::of(request).marks(lines(request)))
}

fn with_marks(request: &Request, marks: Vec<Mark>) -> View {
    let Request { ask, context, .. } = request;
    let call = ask.call();
    let answers = far::answers(request);
    View {
        summary: summary(request),
        machine: far::machine(request),
        needs: far::needs(request),
        answers,
        asker: asker(request),
        wish: wish(ask, &call) + other_checkout(request) + confinement(request),
        place: place(request),
        title: title(request),
        prompt: passage(context.prompt.as_deref(), PASSAGE_WIDTH),
        claim: passage(context.claim.as_deref(), PASSAGE_WIDTH),
        deadline: context.deadline,
        reasons: reasons(request),
        marks,
        behind: behind_lines(request),
        grants: suggested(request).iter().map(|rule| rule_line(&rule_in_words(rule, None))).collect(),
        amendable: amendable(request).filter(|_| answers == Answers::Any),
        once_only: is_once_only(request),
        lines: Vec::new(),
        next: None,
    }
}

/// Whether no grant can cover it.
pub fn is_once_only(request: &Request) -> bool {
    request.decision.once_only() || far::answers(request) != Answers::Any
}

/// The rules that a grant would store.
pub fn suggested(request: &Request) -> &[String] {
    if far::answers(request) == Answers::Any { &request.decision.suggested } else { &[] }
}

/// Why it asks, the worst first. What its scripts run comes before its own worst reason, unless that is graver.
pub fn reasons(request: &Request) -> Vec<String> {
    let mut reasons = reasons::reasons(request);
    let own_danger = reasons::worst_first(&request.decision).first().map(|worst| worst.danger).unwrap_or_default();
    for (index, Hazard { body, command, danger }) in request.context.hazards.iter().take(MOST_HAZARDS).enumerate() {
        let at = if *danger < own_danger { index + 1 } else { index };
        reasons.insert(at.min(reasons.len()), one_line(&format!("`{body}` runs {command}"), SUMMARY_WIDTH));
    }
    reasons
}

/// All that a request has to show. Each line is made when it is taken.
pub fn lines(request: &Request) -> impl Iterator<Item = Line> {
    let ask = &request.ask;
    let has_display = !ask.display.is_empty();
    let opening: LineStream<'_> = match &ask.call {
        Some(Call::Mcp { name, arguments, .. } | Call::Tool { name, arguments }) => {
            Box::new(once(plain_line(LineKind::Heading, None, name)).chain(owned_lines(format!("{arguments:#}"))))
        }
        // The display says all that the description would.
        Some(Call::Shell { .. }) if has_display => Box::new(empty()),
        Some(Call::Edit { paths }) if has_display && paths.len() == 1 => Box::new(empty()),
        // An asker's own words may say more than the usual ones.
        Some(call)
            if let Some(words) = Whereabouts::of_request(request).describe(call)
                && ask.description == description_of(call) =>
        {
            owned_lines(words)
        }
        _ => Box::new(text_lines(&ask.description)),
    };
    opening.chain(block_lines(&ask.display, Some(request)))
}

/// A request in one line: its command, what it does to which paths, or its description.
pub fn summary(request: &Request) -> String {
    let Ask { call, description, .. } = &request.ask;
    if let Some(command) = call.as_ref().and_then(Call::command) {
        return call_line(command, SUMMARY_WIDTH);
    }
    if let Some(Call::Mcp { name, .. }) = call {
        let words = McpName::parse(name).map_or_else(|| name.clone(), |name| format!("{}: {}", name.server, name.tool));
        return one_line(&words, SUMMARY_WIDTH);
    }
    let about_paths = Whereabouts::of_request(request).describe(&request.ask.call());
    call_line(about_paths.as_ref().unwrap_or(description), SUMMARY_WIDTH)
}

/// The folder of the call's checkout, with its branch.
pub fn place(request: &Request) -> String {
    let folder = one_line(&folder_name(Whereabouts::of_request(request).top), NAME_WIDTH);
    match passage(request.context.branch.as_deref(), NAME_WIDTH) {
        Some(branch) => format!("{folder} ({branch})"),
        None => folder,
    }
}

/// That of its session.
pub fn title(request: &Request) -> Option<String> {
    passage(request.context.title.as_deref(), NAME_WIDTH)
}

/// A text on one line. `None` if it is blank.
fn passage(text: Option<&str>, width: usize) -> Option<String> {
    Some(one_line(text?, width)).filter(|line| !line.is_empty())
}

/// The words for a rule on one line. Their blanks stay, since those in quotes count.
fn rule_line(words: &str) -> String {
    let start = &words[..words.floor_char_boundary(PASSAGE_WIDTH)];
    shown(start) + if start.len() < words.len() { "…" } else { "" }
}

/// An editor would not show a hidden character, and a longer command could not be judged again.
fn amendable(request: &Request) -> Option<String> {
    let command = request.ask.call.as_ref()?.command()?;
    let is_editable = command.len() <= MAX_COMMAND_BYTES && !command.contains(is_hidden);
    (request.context.may_be_amended && is_editable).then(|| command.to_owned())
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

/// What to add to the words for a request from a worktree, if it reaches back to the main checkout.
fn other_checkout(request: &Request) -> &'static str {
    let Whereabouts { top, project, .. } = Whereabouts::of_request(request);
    let mut paths = request.decision.parts.iter().filter_map(|part| Some(&part.on_path.as_ref()?.path));
    if !paths.any(|path| path.starts_with(project) && !path.starts_with(top)) {
        ""
    } else if request.ask.call().command().is_some() {
        " that reaches into another checkout"
    } else {
        " in another checkout"
    }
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

/// What follows "wants to".
fn wish(ask: &Ask, call: &Call) -> String {
    match call {
        Call::Shell { .. } => "run a command".to_owned(),
        Call::Read { .. } => "read a file".to_owned(),
        Call::Edit { paths } => format!("edit {}", files(paths.len())),
        Call::Delete { paths } => format!("delete {}", files(paths.len())),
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

/// Such as `a file` or `3 files`.
pub fn files(count: usize) -> String {
    if count == 1 { "a file".to_owned() } else { format!("{count} files") }
}

/// How a request ended, in a few words.
pub fn ending(outcome: &Outcome) -> String {
    if outcome.result == Ending::Counted {
        return one_line(&format!("your approval is counted; it waits for {}", far::awaited(outcome)), ENDING_WIDTH);
    }
    let by = match &outcome.answered_by {
        Some(who) if who == SHELL_USER => " in the shell".to_owned(),
        Some(who) => format!(" by {who}"),
        None => format!(": {}", outcome.reason),
    };
    let listed = |rules: &[String]| rules.iter().map(|rule| outcome.words_for(rule)).collect::<Vec<_>>().join(", ");
    let words = if let Some(command) = &outcome.amended {
        format!("approved{by}, amended to `{}`", mask_secrets(command))
    } else if !outcome.granted.is_empty() {
        format!("approved{by}, granting {}", listed(&outcome.granted))
    } else if !outcome.denied.is_empty() {
        format!("rejected{by}, denying {}", listed(&outcome.denied))
    } else {
        format!("{}{by}", stored::result_in_words(outcome.result))
    };
    one_line(&words, ENDING_WIDTH)
}
