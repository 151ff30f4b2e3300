//! What a call does, in the terms that rules speak of.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use crate::call::Call;
use crate::decision::{Link, PathEffect};
use crate::place::{Place, Target, depends_on_process};
use crate::run::Run;
use crate::shell::{self, Dialect};
use crate::walk::Walk;

/// These go without saying.
const WEB_PORTS: [u16; 2] = [80, 443];

pub(crate) struct Effect<'call> {
    pub kind: Kind<'call>,
    pub source: Rc<str>,
    /// Where it stands in the call's command, in bytes.
    pub range: Option<Range<usize>>,
    /// The index of the run whose operand this is. A rule for that run covers it, inside the workspace.
    pub operand_of: Option<usize>,
    pub side: Side,
    /// It is a redirect that throws away what its file holds.
    pub empties_file: bool,
}

/// Where an effect happens if its command is confined.
#[derive(Clone, Default)]
pub(crate) enum Side {
    #[default]
    Inside,
    /// It is the work of a program that acts as the user.
    Outside,
    /// It is the work of `sayso exec`. With the command, if all of that and its folder can be told.
    Exec(Option<Rc<Execution>>),
}

/// A command that `sayso exec` is asked to run.
pub(crate) struct Execution {
    pub command: String,
    pub folder: PathBuf,
}

impl<'call> Effect<'call> {
    /// An effect that comes from no piece of a command.
    pub fn bare(kind: Kind<'call>) -> Self {
        Self { kind, source: Rc::default(), range: None, operand_of: None, side: Side::Inside, empties_file: false }
    }

    pub fn run(&self) -> Option<&Run> {
        match &self.kind {
            Kind::Run(run) => Some(run),
            _ => None,
        }
    }

    /// The run among the call's `effects` whose operand this is.
    pub fn owner<'all>(&self, effects: &'all [Effect<'_>]) -> Option<&'all Run> {
        effects.get(self.operand_of?)?.run()
    }

    /// Another effect of the same piece of the command.
    pub fn beside(&self, kind: Kind<'static>) -> Effect<'static> {
        Effect {
            kind,
            source: self.source.clone(),
            range: self.range.clone(),
            operand_of: self.operand_of,
            side: self.side.clone(),
            empties_file: false,
        }
    }
}

pub(crate) enum Kind<'call> {
    Run(Box<Run>),
    /// With a walk, it reaches the files under the path too.
    Path(Access, Target, Option<Walk>),
    UntoldPath(Box<UntoldPath>),
    Fetch {
        host: String,
        /// `None` if the URL gives none, and its scheme has no usual one.
        port: Option<u16>,
    },
    /// Uses an inherited variable, which may hold a secret.
    Variable(String),
    Tool(Tool<'call>),
    /// An embedder's action, in plain words.
    Action(&'call str),
    /// Leaves the agent's own sandbox.
    LiftSandbox,
    NotUnderstood {
        why: String,
        /// Any program at all might run.
        hides_program: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// Names and sizes, but no contents.
    List,
    Read,
    Write,
    /// A program that is not known in full is given the path, and may do anything to it.
    Mention,
    /// The folder in which a program that does more than read is run.
    WorkIn,
}

impl Access {
    pub fn changes(self) -> bool {
        matches!(self, Self::Write | Self::Mention | Self::WorkIn)
    }
}

pub(crate) struct Tool<'call> {
    pub name: &'call str,
    pub arguments: &'call Value,
    /// It has no effect of its own.
    pub inert: bool,
    pub claims_read_only: bool,
    pub fingerprint: Option<&'call str>,
}

/// A path whose value is not known before the command runs.
pub(crate) struct UntoldPath {
    pub access: Access,
    pub why: String,
    pub written: String,
    /// The folder that it is under, if its start tells.
    pub folder: Option<PathBuf>,
    /// The text that it surely ends in.
    pub ending: String,
}

impl Kind<'_> {
    pub fn not_understood(why: impl Into<String>) -> Self {
        Self::NotUnderstood { why: why.into(), hides_program: false }
    }

    pub fn link(&self) -> Option<Link> {
        let Self::Path(_, target, _) = self else { return None };
        let in_utf8 = |path: &Path| path.to_string_lossy().into_owned().into();
        (target.written != target.real).then(|| Link { written: in_utf8(&target.written), real: in_utf8(&target.real) })
    }

    pub fn on_path(&self) -> Option<PathEffect> {
        let Self::Path(access, target, walk) = self else { return None };
        // JSON holds only UTF-8.
        let path = target.real.to_string_lossy().into_owned().into();
        Some(PathEffect { verb: verb_of(*access, walk.as_ref()), path })
    }
}

fn verb_of(access: Access, walk: Option<&Walk>) -> String {
    let verb = match access {
        Access::List => "lists",
        Access::Read => "reads",
        Access::Write => "writes",
        Access::Mention => "may change",
        Access::WorkIn => "works in",
    };
    let depth = if walk.is_some() { " files under" } else { "" };
    [verb, depth].concat()
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(run) => {
                let call = &run.invocation;
                let verb = if run.is_guess { "may run" } else { "runs" };
                write!(f, "{verb} {}", call.name())?;
                let has_subcommands = call.entry.is_some_and(|entry| entry.has_subcommands());
                match call.operands().next() {
                    Some(word) if has_subcommands && !word.may_be_value => write!(f, " {:.40}", word.arg.text),
                    _ => Ok(()),
                }
            }
            Self::Path(access, target, walk) => {
                write!(f, "{} {}", verb_of(*access, walk.as_ref()), target.real.display())
            }
            Self::Fetch { host, port: Some(port) } if !WEB_PORTS.contains(port) => {
                write!(f, "fetches from {host}:{port}")
            }
            Self::Fetch { host, .. } => write!(f, "fetches from {host}"),
            Self::Variable(name) => write!(f, "uses ${name}"),
            Self::Tool(tool) => write!(f, "calls {}", tool.name),
            Self::Action(action) => write!(f, "asks to {action}"),
            Self::LiftSandbox => f.write_str("leaves the agent's sandbox"),
            Self::UntoldPath(_) | Self::NotUnderstood { .. } => f.write_str("is not understood"),
        }
    }
}

pub(crate) fn fetch<'call>(url: &str) -> Kind<'call> {
    let url = url::Url::parse(url).ok().filter(|url| url.scheme() != "file");
    let port = url.as_ref().and_then(url::Url::port_or_known_default);
    match url.as_ref().and_then(url::Url::host_str) {
        Some(host) => Kind::Fetch { host: host.trim_end_matches('.').to_ascii_lowercase(), port },
        None => Kind::not_understood("the URL has no host"),
    }
}

pub(crate) fn effects_of<'call>(call: &'call Call, dialect: Dialect, cwd: &Path, place: &Place) -> Vec<Effect<'call>> {
    let target = |path: &Path| place.target(cwd, &place.expand_home(path));
    let tool = |name, arguments| Tool { name, arguments, inert: false, claims_read_only: false, fingerprint: None };
    let bare = Effect::bare;
    let touch = |access, path: &Path, walk| {
        let target = target(path);
        // Only the agent's own process knows where such a path leads.
        let unknown =
            depends_on_process(&target.real).then(|| format!("{} is no ordinary file", target.real.display()));
        let mut effects = vec![bare(Kind::Path(access, target, walk))];
        effects.extend(unknown.map(|why| bare(Kind::not_understood(why))));
        effects
    };
    let kind = match call {
        Call::Shell { command } => return shell::effects_of(command, dialect, cwd, place),
        Call::Unsandboxed { call } => {
            let mut effects = effects_of(call, dialect, cwd, place);
            effects.push(bare(Kind::LiftSandbox));
            return effects;
        }
        Call::Several { calls } if calls.is_empty() => Kind::not_understood("the call names nothing"),
        Call::Several { calls } => return effects_of_all(calls, dialect, cwd, place),
        Call::Edit { paths } | Call::Delete { paths } if paths.is_empty() => {
            Kind::not_understood("the edit names no file")
        }
        Call::Edit { paths } | Call::Delete { paths } => {
            return paths.iter().flat_map(|path| touch(Access::Write, path, None)).collect();
        }
        Call::Read { path } => return touch(Access::Read, path, None),
        Call::List { path } => return touch(Access::List, path, None),
        Call::Search { path, glob, hidden } => {
            let globs = glob.iter().cloned().collect();
            let walk = Walk { skip_hidden: !hidden, skip_ignored: true, globs, ..Walk::default() };
            return touch(Access::Read, path, Some(walk));
        }
        Call::Fetch { url } => fetch(url),
        Call::Mcp { name, arguments, claims_read_only, fingerprint } => Kind::Tool(Tool {
            claims_read_only: *claims_read_only,
            fingerprint: fingerprint.as_deref(),
            ..tool(name, arguments)
        }),
        Call::Tool { name, arguments } => Kind::Tool(tool(name, arguments)),
        Call::Inert { name, arguments } => Kind::Tool(Tool { inert: true, ..tool(name, arguments) }),
        Call::Action { action } => Kind::Action(action),
        Call::Opaque { name, why, arguments } => {
            // Its name is known, so a refusal that names it still holds.
            let unknown = Kind::NotUnderstood { why: format!("{name}: {why}"), hides_program: true };
            let named = Kind::Tool(Tool { inert: true, ..tool(name, arguments) });
            return vec![bare(named), bare(unknown)];
        }
    };
    vec![bare(kind)]
}

fn effects_of_all<'call>(calls: &'call [Call], dialect: Dialect, cwd: &Path, place: &Place) -> Vec<Effect<'call>> {
    let mut all = Vec::new();
    for call in calls {
        let first = all.len();
        for mut effect in effects_of(call, dialect, cwd, place) {
            // The call has no one command for it to count in.
            effect.range = None;
            effect.operand_of = effect.operand_of.map(|run| first + run);
            if let Kind::Run(run) = &mut effect.kind {
                run.fed_by = first + run.fed_by.start..first + run.fed_by.end;
            }
            all.push(effect);
        }
    }
    all
}
