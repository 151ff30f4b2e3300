//! The built-in tools. Each describes its call and hands back work that has not started; it cannot run that itself.

mod edit;
mod person;
mod read;
mod search;
mod shell;
mod subagent;

use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sayso_gate::{Ask, Call};
use sayso_wire::{ExternalTool, ToolCall, ToolReturn};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
pub(crate) use subagent::SubagentKind;

use crate::dispatch::Step;

/// The most that a tool gives the model.
pub(crate) const MAX_OUTPUT_BYTES: usize = 50_000;

pub(crate) struct Prepared<'a> {
    pub ask: Ask,
    /// Yields `None` if the call must be prepared and approved again.
    pub run: BoxFuture<'a, Option<ToolReturn>>,
}

impl<'a> Prepared<'a> {
    pub fn new(ask: Ask, run: impl Future<Output = ToolReturn> + Send + 'a) -> Self {
        Self { ask, run: run.map(Some).boxed() }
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
        let in_home = Path::new(written).strip_prefix("~").ok().zip(std::env::home_dir());
        in_home.map_or_else(|| self.agent.folder.join(written), |(rest, home)| home.join(rest)).components().collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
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
    pub const ALL: [Self; 9] = [
        Self::Shell,
        Self::WriteFile,
        Self::StrReplaceFile,
        Self::ReadFile,
        Self::Glob,
        Self::Grep,
        Self::SetTodoList,
        Self::AskUserQuestion,
        Self::Agent,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name)).ok()
    }

    /// The doc comments of a tool's arguments are what the model reads.
    pub fn definition(self) -> ExternalTool {
        fn schema<T: JsonSchema>() -> schemars::Schema {
            let settings = schemars::generate::SchemaSettings::draft07().with(|settings| {
                (settings.inline_subschemas, settings.meta_schema) = (true, None);
            });
            settings.into_generator().into_root_schema_for::<T>()
        }
        let mut schema = match self {
            Self::Shell => schema::<shell::Shell>(),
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
        let description =
            schema.remove("description").and_then(|text| Some(text.as_str()?.to_owned())).unwrap_or_default();
        ExternalTool { name: format!("{self:?}"), description, parameters: schema.to_value() }
    }

    pub fn prepare<'a>(
        self,
        step: &'a Step,
        call: &'a ToolCall,
        arguments: &Value,
    ) -> Result<Prepared<'a>, Box<ToolReturn>> {
        fn parse<T: serde::de::DeserializeOwned>(arguments: &Value) -> Result<T, Box<ToolReturn>> {
            let invalid = |why| ToolReturn::error(format!("Invalid arguments: {why}"), "Invalid arguments").into();
            serde_path_to_error::deserialize(arguments).map_err(invalid)
        }
        Ok(match self {
            Self::Shell => parse::<shell::Shell>(arguments)?.prepare(step),
            Self::WriteFile => parse::<edit::WriteFile>(arguments)?.prepare(step),
            Self::StrReplaceFile => parse::<edit::StrReplaceFile>(arguments)?.prepare(step),
            Self::ReadFile => parse::<read::ReadFile>(arguments)?.prepare(step),
            Self::Glob => parse::<search::Glob>(arguments)?.prepare(step),
            Self::Grep => parse::<search::Grep>(arguments)?.prepare(step),
            Self::SetTodoList => {
                Prepared::inert("SetTodoList", arguments, parse::<person::SetTodoList>(arguments)?.run())
            }
            Self::AskUserQuestion => Prepared::inert(
                "AskUserQuestion",
                arguments,
                parse::<person::AskUserQuestion>(arguments)?.run(step, call),
            ),
            Self::Agent => {
                let agent = parse::<subagent::Agent>(arguments)?;
                Prepared::inert("Agent", &agent.for_rules(), agent.run(step, call))
            }
        })
    }
}
