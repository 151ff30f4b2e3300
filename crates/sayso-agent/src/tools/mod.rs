//! The built-in tools. Each describes its call and hands back work that has not started; it cannot run that itself.

mod change;
mod edit;
mod person;
mod read;
mod search;
mod shell;
mod subagent;

use std::path::{Path, PathBuf};

pub(crate) use change::was_last_written_by;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sayso_gate::{Ask, Call};
use sayso_wire::{ExternalTool, ToolCall, ToolReturn};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub(crate) use shell::Shell;
pub(crate) use subagent::SubagentKind;

use crate::dispatch::Step;

/// The most that a tool gives the model.
pub(crate) const MAX_OUTPUT_BYTES: usize = 50_000;

pub(crate) struct Prepared<'a> {
    pub ask: Ask,
    /// The file that it edits, if the edit can be worked out again after another of the same step.
    pub builds_on: Option<PathBuf>,
    pub run: Work<'a>,
}

pub(crate) enum Work<'a> {
    /// The agent does it itself.
    Own(BoxFuture<'a, Attempt>),
    /// A command, which a person may amend, and which may have to run in the sandbox.
    Command(Shell),
}

/// What comes of running a call that was approved.
pub(crate) enum Attempt {
    Done(ToolReturn),
    /// What was approved is out of date, so the call must be prepared and approved again.
    PrepareAgain,
}

impl<'a> Prepared<'a> {
    pub fn new(ask: Ask, run: impl Future<Output = ToolReturn> + Send + 'a) -> Self {
        Self { ask, builds_on: None, run: Work::Own(run.map(Attempt::Done).boxed()) }
    }

    pub fn inert(name: &str, arguments: &Value, run: impl Future<Output = ToolReturn> + Send + 'a) -> Self {
        Self::new(Ask::about(name, Call::Inert { name: name.to_owned(), arguments: arguments.clone() }), run)
    }

    /// For work that reads the disk and may take a while.
    fn blocking(ask: Ask, work: impl FnOnce() -> std::io::Result<ToolReturn> + Send + 'static) -> Self {
        Self::new(ask, async {
            let done = tokio::task::spawn_blocking(work).await.unwrap_or_else(|crash| Err(crash.into()));
            done.unwrap_or_else(|error| failed(&error))
        })
    }
}

fn failed(why: &dyn std::fmt::Display) -> ToolReturn {
    ToolReturn::error(why.to_string(), why.to_string())
}

impl Step {
    /// Gives a path the meaning that the policy gives it.
    fn path(&self, written: &str) -> PathBuf {
        let path = if let Ok(in_home) = Path::new(written).strip_prefix("~")
            && let Some(home) = std::env::home_dir()
        {
            home.join(in_home)
        } else {
            self.agent.folder.join(written)
        };
        path.components().collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
pub(crate) enum Builtin {
    Shell,
    WriteFile,
    StrReplaceFile,
    ReadFile,
    Glob,
    Grep,
    SetTodoList,
    AskUserQuestion,
    Agent,
}

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    fn name(self) -> &'static str {
        self.into()
    }

    /// The doc comments of a tool's arguments are what the model reads.
    pub fn definition(self) -> ExternalTool {
        let mut schema = match self {
            Self::Shell => schema::<Shell>(),
            Self::WriteFile => schema::<edit::WriteFile>(),
            Self::StrReplaceFile => schema::<edit::StrReplaceFile>(),
            Self::ReadFile => schema::<read::ReadFile>(),
            Self::Glob => schema::<search::Glob>(),
            Self::Grep => schema::<search::Grep>(),
            Self::SetTodoList => schema::<person::SetTodoList>(),
            Self::AskUserQuestion => schema::<person::AskUserQuestion>(),
            Self::Agent => schema::<subagent::Agent>(),
        };
        schema.remove("title");
        let description = match schema.remove("description") {
            Some(Value::String(text)) => text,
            _ => String::new(),
        };
        ExternalTool { name: self.name().to_owned(), description, parameters: schema.to_value() }
    }

    pub fn prepare<'a>(
        self,
        step: &'a Step,
        call: &'a ToolCall,
        arguments: &Value,
    ) -> Result<Prepared<'a>, Box<ToolReturn>> {
        Ok(match self {
            Self::Shell => parse::<Shell>(arguments)?.prepare(),
            Self::WriteFile => change::prepare(&parse::<edit::WriteFile>(arguments)?, step),
            Self::StrReplaceFile => change::prepare(&parse::<edit::StrReplaceFile>(arguments)?, step),
            Self::ReadFile => parse::<read::ReadFile>(arguments)?.prepare(step),
            Self::Glob => parse::<search::Glob>(arguments)?.prepare(step),
            Self::Grep => parse::<search::Grep>(arguments)?.prepare(step),
            Self::SetTodoList => {
                let list = parse::<person::SetTodoList>(arguments)?;
                Prepared::inert(self.name(), arguments, list.run())
            }
            Self::AskUserQuestion => {
                let questions = parse::<person::AskUserQuestion>(arguments)?;
                Prepared::inert(self.name(), arguments, questions.run(step, call))
            }
            Self::Agent => {
                let agent = parse::<subagent::Agent>(arguments)?;
                Prepared::inert(self.name(), &agent.for_rules(), agent.run(step, call))
            }
        })
    }
}

fn schema<T: JsonSchema>() -> schemars::Schema {
    let mut settings = SchemaSettings::draft07();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<T>()
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, Box<ToolReturn>> {
    let invalid = |why| Box::new(ToolReturn::error(format!("Invalid arguments: {why}"), "Invalid arguments"));
    serde_path_to_error::deserialize(arguments).map_err(invalid)
}
