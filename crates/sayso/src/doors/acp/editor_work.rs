//! Gates the files and terminals that an agent asks its editor for. It has asked its own leave by then, or needs none,
//! so only refusals and guards count, and that the work is what a person approved.

use std::path::{Path, PathBuf};

use sayso_gate::{Ask, Call, Dialect, Ending, Origin, Question, Stage, Wait};
use sayso_policy::is_harmless_variable;
use sayso_wire::rpc::{self, Incoming};
use serde::Deserialize;
use serde_json::Value;

use super::sessions::{Opening, Sessions, Tracked};
use super::{Held, HeldKind, Proxy};
use crate::doors::agent::{AcpCall, AcpContent};
use crate::doors::proxy::{JudgedKeys, key};
use crate::doors::tools::{Class, Reading, Unclear, Use, current_text};

pub(super) const JUDGED_KEYS: JudgedKeys =
    &[&["sessionId", "path", "content", "command", "args", "env", "cwd"], &["name", "value"]];
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "fish"];
/// Variables by which an agent only tells a command who runs it.
const AGENTS_MARKS: [&str; 4] = ["CLAUDECODE", "GEMINI_CLI", "AGENT", "AGENT_SESSION_ID"];
const OTHER_CONTENT: &str = "it is not the content that was approved";

#[derive(Clone, Copy, strum::EnumString, strum::IntoStaticStr)]
pub(super) enum Method {
    #[strum(serialize = "fs/read_text_file")]
    Read,
    #[strum(serialize = "fs/write_text_file")]
    Write,
    #[strum(serialize = "terminal/create")]
    Terminal,
}

#[derive(Deserialize)]
struct FileParams<'a> {
    path: &'a str,
    content: Option<&'a str>,
}

#[derive(Deserialize)]
struct TerminalParams<'a> {
    command: &'a str,
    #[serde(borrow)]
    args: Option<Vec<&'a str>>,
    #[serde(borrow)]
    env: Option<Vec<Variable<'a>>>,
    cwd: Option<&'a str>,
}

#[derive(Deserialize)]
struct Variable<'a> {
    name: &'a str,
    value: &'a str,
}

/// A call that a person approved. Each piece of work that it stands for passes once.
pub(super) struct Approved {
    /// As the gate has it.
    request_id: String,
    ask: Ask,
    /// The files that it may still write.
    unwritten: Vec<PathBuf>,
}

/// How a piece of work stands to what a person approved.
#[derive(PartialEq)]
enum Standing {
    Unrelated,
    /// It writes an approved file, but not as was shown.
    Altered,
    Approved {
        request_id: String,
    },
}

impl Proxy {
    pub(super) fn take_editor_work(&'static self, method: Method, message: &Incoming<'_>, line: &[u8]) {
        let Opening { session_id, .. } = message.params().unwrap_or_default();
        let question = self.editor_question(method, &session_id, &message.params().unwrap_or_default());
        let id = message.id.clone();
        if let Some(id) = &id {
            let held = Held { id: id.clone(), session: session_id, kind: HeldKind::EditorWork };
            self.waiting.borrow_mut().held.insert(key(Some(id)), held);
        }
        self.relay.hold(message.id.as_ref(), self.gate_editor_work(id, question, line.to_owned()));
    }

    fn editor_question(&self, method: Method, session_id: &str, params: &Value) -> Question {
        let mut sessions = self.sessions.borrow_mut();
        let session = sessions.session(session_id);
        let used = Use::plain(method.into(), params, self.around.folders(&session.cwd));
        let class = match method {
            Method::Read => Class::Read(read),
            Method::Write => Class::Edit(write),
            Method::Terminal => Class::Shell(terminal),
        };
        let ask = used.ask(Some(class)).unwrap_or_else(|_| used.opaque());
        let standing = sessions.admit(session_id, method, &used, &ask);
        let mut question = Question { wait: Wait::Defer, ..Question::new(session, Origin::default(), ask) };
        question.purpose = sessions.purpose(session_id);
        if matches!(standing, Standing::Approved { .. }) || sessions.is_running(session_id, &question.ask.call()) {
            question.stage = Stage::Within;
        }
        // An editor may hand a command to the person's shell, or to `sh`.
        question.conduct.shell = Dialect::Any;
        match standing {
            Standing::Approved { request_id } => {
                question.wait_if_guarded = Wait::Defer;
                question.approved_as = Some(request_id);
            }
            Standing::Unrelated => question.wait_if_guarded = Wait::HoldOrRefuse,
            Standing::Altered => {
                question.conduct.needs_person = Some(OTHER_CONTENT.to_owned());
                question.wait = Wait::HoldOrRefuse;
                question.wait_if_guarded = Wait::HoldOrRefuse;
            }
        }
        question
    }

    async fn gate_editor_work(&self, id: Option<Value>, question: Question, line: Vec<u8>) {
        // The reply to a terminal comes when it has started.
        let ends_with_reply = question.ask.call().command().is_none();
        let mut outcome = self.gate.ask(question).await;
        if let Some(step) = outcome.step.take().filter(|_| ends_with_reply) {
            self.waiting.borrow_mut().writing.insert(key(id.as_ref()), *step);
        }
        self.waiting.borrow_mut().held.remove(&key(id.as_ref()));
        if outcome.result.may_run() || outcome.result == Ending::Deferred {
            self.relay.client.push_line(&line);
        } else if let Some(id) = id {
            self.relay.server.push(&rpc::failure(id, rpc::Error::new(rpc::Error::INTERNAL, outcome.explanation())));
        }
    }
}

fn read(used: &Use<'_>) -> Reading {
    let FileParams { path, .. } = used.arguments()?;
    used.read(path)
}

fn write(used: &Use<'_>) -> Reading {
    let FileParams { path, content } = used.arguments()?;
    used.write(used.path(path), content.ok_or(Unclear::Arguments)?)
}

/// Editors hand `command` to a shell as it is, and quote `args`.
fn terminal(used: &Use<'_>) -> Reading {
    let TerminalParams { command, args, env, cwd } = used.arguments()?;
    let mut script = String::new();
    for Variable { name, value } in env.unwrap_or_default() {
        let assignment = format!("{name}={value}");
        script += &format!("export {}\n", shlex::try_quote(&assignment).map_err(|_| Unclear::Arguments)?);
    }
    let args = shlex::try_join(args.unwrap_or_default()).map_err(|_| Unclear::Arguments)?;
    used.run(format!("{script}{command} {args}").trim_end(), cwd)
}

impl Approved {
    pub fn new(request_id: String, ask: Ask) -> Self {
        Self { unwritten: ask.bound_to.iter().map(|file| file.path.clone()).collect(), request_id, ask }
    }
}

impl Sessions {
    /// The first of a session's calls that stands for the work is used up.
    fn admit(&mut self, session_id: &str, method: Method, used: &Use<'_>, work: &Ask) -> Standing {
        let mut standing = Standing::Unrelated;
        for (_, tracked) in self.calls.iter_mut().filter(|(call, _)| call.session == session_id) {
            match tracked.admit(method, used, work) {
                Standing::Unrelated => {}
                Standing::Altered => standing = Standing::Altered,
                approved @ Standing::Approved { .. } => return approved,
            }
        }
        standing
    }
}

impl Tracked {
    /// `work` describes what `used` asks for.
    fn admit(&mut self, method: Method, used: &Use<'_>, work: &Ask) -> Standing {
        let Some(approved) = &mut self.approved else { return Standing::Unrelated };
        let as_approved = Standing::Approved { request_id: approved.request_id.clone() };
        let file = used.arguments::<FileParams<'_>>().ok();
        let path = file.as_ref().map(|file| used.path(file.path));
        let unwritten = approved.unwritten.iter().position(|unwritten| Some(unwritten) == path.as_ref());
        let is_whole_call = match (method, unwritten) {
            (Method::Read, Some(_)) => return as_approved,
            (Method::Write, Some(at)) => {
                let content = file.and_then(|file| file.content).unwrap_or_default();
                let is_as_shown = work.display == approved.ask.display
                    || is_result_of_diffs(&self.call, used.folders.cwd, &approved.unwritten[at], content);
                if !is_as_shown {
                    return Standing::Altered;
                }
                approved.unwritten.remove(at);
                return as_approved;
            }
            (Method::Write, None) => false,
            (Method::Read, None) => work.call.as_ref() == Some(approved.ask.call().inner()),
            (Method::Terminal, _) => {
                as_tool_call(used).is_some_and(|call| call.command() == approved.ask.call().command())
            }
        };
        if !is_whole_call {
            return Standing::Unrelated;
        }
        self.approved = None;
        as_approved
    }
}

/// What a terminal is to run, and where, without the shell that is started for it. `None` if it is given a variable
/// that matters, since nobody was shown that.
fn as_tool_call(used: &Use<'_>) -> Option<Call> {
    let TerminalParams { command, args, env, cwd } = used.arguments().ok()?;
    let is_idle = |variable: &Variable<'_>| {
        AGENTS_MARKS.contains(&variable.name) || is_harmless_variable(variable.name, Some(variable.value))
    };
    if !env.unwrap_or_default().iter().all(is_idle) {
        return None;
    }
    let script = match args.unwrap_or_default()[..] {
        [] => command,
        ["-c" | "-lc", script] if is_shell(command) => script,
        _ => return None,
    };
    used.run(script, cwd).ok()?.call
}

/// Whether this is a shell's name or path, and nothing more.
fn is_shell(command: &str) -> bool {
    let is_one_word = command.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    is_one_word && SHELLS.iter().any(|shell| Path::new(command).ends_with(shell))
}

/// Whether `content` is what the call's diffs make of a file. One may give the whole file, or a piece of it.
fn is_result_of_diffs(call: &AcpCall, cwd: &Path, file: &Path, content: &str) -> bool {
    let plain = |text: &str| text.replace("\r\n", "\n");
    let mut first_only = plain(&current_text(file).unwrap_or_default());
    let mut everywhere = first_only.clone();
    let mut has_diff = false;
    for diff in &call.content {
        let AcpContent::Diff { path, old_text, new_text } = diff else { continue };
        if cwd.join(path) != file {
            continue;
        }
        has_diff = true;
        let old = plain(old_text.as_deref().unwrap_or_default());
        let new = plain(new_text.as_deref().unwrap_or_default());
        // The editor's unsaved text may differ from the file, so a diff of the whole counts by itself.
        if plain(content) == new && (old.is_empty() || !first_only.contains(&old) || first_only == old) {
            return true;
        }
        if !old.is_empty() {
            first_only = first_only.replacen(&old, &new, 1);
            everywhere = everywhere.replace(&old, &new);
        }
    }
    has_diff && [first_only, everywhere].contains(&plain(content))
}
