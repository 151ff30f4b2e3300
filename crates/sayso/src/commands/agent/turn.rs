//! One turn of a chat: shows what the agent does, and puts its requests to the person one at a time.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use ratatui::style::Stylize;
use ratatui::text::Line as Styled;
use sayso_gate::Gate;
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{ApprovalResponse, Event, Line, Lines, Outbox, TurnEnding};
use serde::Serialize;
use serde_json::json;
use tokio::io::{DuplexStream, ReadHalf};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use super::asking::{Asked, Person, Reply, Setting};
use super::transcript::Transcript;
use crate::inboxes::terminal::sheet::ended_words;
use crate::inboxes::view;

const PROMPT_ID: &str = "turn";
/// Requests that a grant has just released are dropped in this time, before they are shown.
const PAUSE_BEFORE_ASKING: Duration = Duration::from_millis(30);

/// The client's end of Wire.
pub(super) struct Connection {
    pub outbox: Outbox,
    pub lines: Lines<ReadHalf<DuplexStream>>,
    /// It is only asked what an answer would do.
    pub gate: Arc<dyn Gate>,
}

#[derive(Serialize)]
struct Prompt<'a> {
    user_input: &'a str,
}

pub(super) struct Turn<'a> {
    connection: &'a mut Connection,
    transcript: &'a mut Transcript,
    person: Person,
    queue: VecDeque<Asked>,
    focus: Focus,
    /// The request in focus has come on the screen.
    is_shown: Rc<Cell<bool>>,
    /// What happens while a question is on the screen is shown after its answer.
    held: Vec<Event>,
}

/// The request that has the person's attention.
#[derive(Default)]
enum Focus {
    #[default]
    Free,
    Asking {
        id: String,
        reply: LocalBoxFuture<'static, io::Result<Option<Reply>>>,
        ended: oneshot::Sender<String>,
    },
    /// The next is not asked until this one has settled, since a grant may release it.
    Settling {
        id: String,
    },
}

impl Focus {
    fn id(&self) -> Option<&str> {
        match self {
            Self::Free => None,
            Self::Asking { id, .. } | Self::Settling { id } => Some(id),
        }
    }

    /// Never resolves while nothing is being asked.
    async fn reply(&mut self) -> io::Result<Option<Reply>> {
        match self {
            Self::Asking { reply, .. } => reply.await,
            Self::Free | Self::Settling { .. } => std::future::pending().await,
        }
    }
}

impl<'a> Turn<'a> {
    pub fn new(connection: &'a mut Connection, transcript: &'a mut Transcript, person: Person) -> Self {
        Self {
            connection,
            transcript,
            person,
            queue: VecDeque::new(),
            focus: Focus::Free,
            is_shown: Rc::default(),
            held: Vec::new(),
        }
    }

    /// The inner error is the agent's response, after which the chat can go on.
    pub async fn run(mut self, prompt: &str) -> Result<Result<TurnEnding, rpc::Error>> {
        self.connection.outbox.push(&rpc::request(PROMPT_ID, "prompt", Prompt { user_input: prompt }));
        let mut interrupts = signal(SignalKind::interrupt())?;
        loop {
            if matches!(self.focus, Focus::Free) {
                self.show_held()?;
                self.ask_next()?;
            }
            let line = tokio::select! {
                line = self.connection.lines.next() => line,
                _ = interrupts.recv() => {
                    self.cancel();
                    continue;
                }
                reply = self.focus.reply() => {
                    self.send_reply(reply);
                    continue;
                }
            };
            let Some(Line::Whole(line)) = line else {
                bail!("the agent stopped. `sayso agent --continue` takes its session up again")
            };
            let message = Incoming::parse(&line)?;
            match message.method.as_deref() {
                Some("request") if self.person != Person::Absent => self.queue.extend(Asked::of(message.params()?)),
                Some("event") => self.take_event(message.params()?).await?,
                None if message.id.as_ref().is_some_and(|id| id == PROMPT_ID) => {
                    self.finish()?;
                    return Ok(message.outcome());
                }
                _ => {}
            }
        }
    }

    fn show_held(&mut self) -> io::Result<()> {
        for event in self.held.drain(..) {
            self.transcript.show(&event)?;
        }
        Ok(())
    }

    fn ask_next(&mut self) -> io::Result<()> {
        let Some(asked) = self.queue.pop_front() else { return Ok(()) };
        self.transcript.end_line()?;
        self.is_shown.set(false);
        let id = asked.id().to_owned();
        let (ended, told) = oneshot::channel();
        let setting =
            Setting { person: self.person, behind: self.queue.len(), gate: self.connection.gate.clone(), ended: told };
        let is_shown = self.is_shown.clone();
        let reply = async move {
            tokio::time::sleep(PAUSE_BEFORE_ASKING).await;
            is_shown.set(true);
            asked.put(setting).await
        };
        self.focus = Focus::Asking { id, reply: reply.boxed_local(), ended };
        Ok(())
    }

    fn send_reply(&mut self, reply: io::Result<Option<Reply>>) {
        let Focus::Asking { id, .. } = std::mem::take(&mut self.focus) else { return };
        let Ok(Some(reply)) = reply else {
            self.queue.clear();
            self.cancel();
            return;
        };
        self.connection.outbox.push(&rpc::response(&id, Ok(&reply)));
        if matches!(reply, Reply::Approval(_)) {
            self.focus = Focus::Settling { id };
        }
    }

    fn cancel(&self) {
        self.connection.outbox.push(&rpc::request("stop", "cancel", json!({})));
    }

    async fn take_event(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::ApprovalResponse(response) => self.settle(&response).await?,
            event => self.held.push(event),
        }
        Ok(())
    }

    /// A request has ended, here or at another front-end.
    async fn settle(&mut self, response: &ApprovalResponse) -> io::Result<()> {
        let id = response.request_id.as_str();
        self.queue.retain(|asked| asked.id() != id);
        if self.focus.id() != Some(id) {
            return Ok(());
        }
        let focus = std::mem::take(&mut self.focus);
        let Some(outcome) = response.sayso.as_ref().filter(|_| self.is_shown.get()) else { return Ok(()) };
        if let Focus::Asking { reply, ended, .. } = focus {
            // The prompt keeps the terminal for as long as the person is typing for this request.
            let _ = ended.send(ended_words(outcome));
            if reply.await.is_err() {
                self.cancel();
            }
        }
        self.transcript.note(&Styled::from(format!("→ {}", view::ending(outcome))).italic())
    }

    fn finish(&mut self) -> io::Result<()> {
        // Dropping an open question gives the terminal back.
        self.focus = Focus::Free;
        self.show_held()?;
        self.transcript.end_line()
    }
}
