//! The agent as the Wire server sees it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use sayso_gate::{Approval, Dialect, GateError, Home, Origin};
use sayso_policy::Glossary;
use sayso_wire::{Agent, Content, RecordedMessage, ReplayEntry, SlashCommand, Turn, TurnEnding, rpc};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use crate::config::{KEY_VARIABLES, LoopControl};
use crate::context::Context;
use crate::mcp::{McpConfig, McpTools};
use crate::model::Model;
use crate::sessions::{Change, SessionStore};
use crate::steps::{Role, Run};
use crate::{slash, tools};

/// How much of a turn in progress a crash can lose.
const SAVE_DELAY: Duration = Duration::from_millis(100);

pub struct Options {
    /// Or why there is none.
    pub model: Result<Model, String>,
    /// The file that keeps sessions.
    pub store: PathBuf,
    /// The session may be in the store already.
    pub resume: bool,
    pub limits: LoopControl,
    pub mcp: McpConfig,
    /// A turn goes on until its background agents have reported.
    pub waits_for_background: bool,
    /// Names more secret files, which are never read as instructions.
    pub glossary: &'static Glossary,
    /// The home of the gate's daemon, which a confined command asks. Without it no command is confined.
    pub sandbox: Option<Home>,
}

impl Options {
    pub fn new(model: Result<Model, String>, store: PathBuf) -> Self {
        Self {
            model,
            store,
            resume: false,
            limits: LoopControl::default(),
            mcp: McpConfig::default(),
            waits_for_background: false,
            glossary: Glossary::empty(),
            sandbox: None,
        }
    }
}

pub struct BuiltinAgent {
    pub(crate) approval: Approval,
    pub(crate) options: Options,
    pub(crate) folder: PathBuf,
    pub(crate) store: Arc<SessionStore>,
    pub(crate) mcp: OnceCell<McpTools>,
    /// Each yields its report.
    pub(crate) background: Mutex<JoinSet<String>>,
    context: tokio::sync::Mutex<Context>,
}

impl BuiltinAgent {
    /// The agent works in the folder of `approval`'s session, and is stored under that session's id.
    pub fn new(approval: Approval, options: Options) -> Result<Arc<Self>, GateError> {
        let session = approval.session();
        let store = Arc::new(SessionStore::new(options.store.clone(), session.key.session, session.cwd.clone()));
        let context = if options.resume { store.context()? } else { Context::default() };
        Ok(Arc::new(Self {
            approval: approval.with_shell(Dialect::Bash),
            options,
            folder: session.cwd,
            store,
            mcp: OnceCell::new(),
            background: Mutex::default(),
            context: context.into(),
        }))
    }

    /// Ends background agents, and the commands that they run.
    pub async fn shut_down(&self) {
        let mut background = std::mem::take(&mut *self.background.lock());
        background.shutdown().await;
    }

    pub(crate) fn model(&self) -> Result<&Model, rpc::Error> {
        self.options.model.as_ref().map_err(|why| rpc::Error::new(rpc::Error::NO_MODEL, why))
    }

    /// A command in the working folder that does not inherit the model's key, under any name.
    pub(crate) fn command(&self, program: &str) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(program);
        let key = self.model().map(Model::api_key).unwrap_or_default();
        for (name, value) in std::env::vars_os() {
            let is_named_as_key = KEY_VARIABLES.iter().any(|known| name == *known);
            let holds_the_key = !key.is_empty() && value == key;
            if is_named_as_key || holds_the_key {
                command.env_remove(name);
            }
        }
        command.current_dir(&self.folder);
        command
    }

    async fn run_turn(self: &Arc<Self>, input: Content, turn: Turn) -> Result<TurnEnding, rpc::Error> {
        let mut context = self.context.lock().await;
        let origin = Origin { source_id: turn.id.clone(), ..Origin::default() };
        let mut run = Run::new(self, turn.client.clone(), Role::Main(&turn), origin, &mut context);
        if let Some(typed) = slash::Typed::parse(&input) {
            slash::run(&mut run, &typed).await?;
            return Ok(TurnEnding::Finished);
        }
        self.model()?.check_can_take(&input)?;
        self.approval.note_prompt(&input.text());
        // With the gate out of reach the model can still talk, and each call is told why it cannot run.
        let is_planning = self.approval.mode().await.is_ok_and(|mode| mode.plan);
        turn.client.note_plan_mode(is_planning);
        self.mcp.get_or_init(|| McpTools::connect(&self.options.mcp, self, &turn.client)).await;
        run.converse(input).await
    }

    async fn keep_saving(&self) -> ! {
        loop {
            self.store.changed.notified().await;
            tokio::time::sleep(SAVE_DELAY).await;
            // A failure is reported by the save at the end of the turn.
            let store = self.store.clone();
            let _ = tokio::task::spawn_blocking(move || store.save()).await;
        }
    }
}

impl Agent for BuiltinAgent {
    fn turn(self: Arc<Self>, input: Content, turn: Turn) -> BoxFuture<'static, Result<TurnEnding, rpc::Error>> {
        async move {
            tokio::select! {
                biased;
                ending = self.run_turn(input, turn) => ending,
                never = self.keep_saving() => never,
            }
        }
        .boxed()
    }

    fn slash_commands(&self) -> &[SlashCommand] {
        slash::COMMANDS
    }

    fn has_tool(&self, name: &str) -> bool {
        tools::Builtin::named(name).is_some()
    }

    fn record(&self, message: RecordedMessage) {
        self.store.add(Change::Event(message));
    }

    fn recorded(&self, after: i64) -> Result<Vec<ReplayEntry>, rpc::Error> {
        Ok(self.store.events(after)?)
    }

    fn save(&self) -> Result<(), rpc::Error> {
        Ok(self.store.save()?)
    }
}
