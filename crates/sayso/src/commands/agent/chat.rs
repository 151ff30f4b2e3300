//! The built-in agent in a terminal. It is a Wire client like any other.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::process::ExitCode;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;
use ratatui::style::Stylize;
use ratatui::text::Line as Styled;
use reedline::{DefaultPrompt, DefaultPromptSegment, Reedline, Signal};
use sayso_common::one_line;
use sayso_gate::{Answer, Request, Scope, Session};
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{
    Capabilities, Event, Extensions, Initialize, Line, Lines, Outbox, QuestionItem, ServerRequest, WireServer,
};
use serde_json::{Value, json};
use tokio::io::{DuplexStream, ReadHalf};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use super::transcript::Transcript;
use crate::inboxes::terminal::prompt::{Keyboard, describe};
use crate::inboxes::view::ending;
use crate::output::{say, warn};

/// Who answers requests.
#[derive(Clone, Copy, PartialEq)]
pub enum Person {
    Keyboard,
    /// One line of standard input for each. Only the demo, which touches nothing of the person's, takes those.
    PipedLines,
    /// Somebody at another front-end, or nobody.
    Absent,
}

pub struct Chat {
    outbox: Outbox,
    lines: Lines<ReadHalf<DuplexStream>>,
    person: Person,
    transcript: Transcript,
    server: JoinSet<()>,
}

enum Asked {
    Approval(Box<Request>),
    Questions(String, Vec<QuestionItem>),
}

impl Asked {
    fn id(&self) -> &str {
        match self {
            Self::Approval(request) => &request.id,
            Self::Questions(id, _) => id,
        }
    }
}

impl Chat {
    pub fn start(server: WireServer, person: Person) -> Self {
        let (ours, theirs) = tokio::io::duplex(64 << 10);
        let ((input, output), (their_input, their_output)) = (tokio::io::split(ours), tokio::io::split(theirs));
        let (outbox, mut tasks) = (Outbox::default(), JoinSet::new());
        let writer = outbox.clone();
        tasks.spawn(async move { tokio::join!(server.serve(their_input, their_output), writer.write_to(output)).0 });
        let capabilities = Capabilities {
            supports_question: person == Person::Keyboard,
            sayso: Some(Extensions::default()),
            ..Default::default()
        };
        outbox.push(&rpc::request("init", "initialize", Initialize::extended("terminal", capabilities)));
        Self { outbox, lines: Lines::new(input), person, transcript: Transcript::default(), server: tasks }
    }

    pub async fn once(mut self, prompt: &str) -> Result<ExitCode> {
        if prompt.trim().is_empty() {
            bail!("there is no prompt. Give one with -p, or run this in a terminal");
        }
        let finished = self.turn(prompt).await?;
        self.server.shutdown().await;
        Ok(if finished { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    pub async fn converse(mut self, model: &str, session: &Session) -> Result<ExitCode> {
        say!(
            "Sayso with {model} in {}. /help lists commands, Ctrl-C stops a turn, Ctrl-D leaves.",
            session.cwd.display()
        );
        let mut editor = Reedline::create().use_bracketed_paste(true).with_ansi_colors(crate::output::wants_colour());
        loop {
            let prompt = DefaultPrompt::new(DefaultPromptSegment::Empty, DefaultPromptSegment::Empty);
            let (typed, used) = tokio::task::spawn_blocking(move || (editor.read_line(&prompt), editor)).await?;
            editor = used;
            match typed? {
                Signal::Success(line) if ["/exit", "/quit"].contains(&line.trim()) => break,
                Signal::Success(line) if !line.trim().is_empty() => _ = self.turn(&line).await?,
                Signal::CtrlD => break,
                _ => {}
            }
        }
        say!("To go on later: sayso agent --session {}", session.key.session);
        Ok(ExitCode::SUCCESS)
    }

    /// Returns whether the turn ran to its end.
    async fn turn(&mut self, prompt: &str) -> Result<bool> {
        self.outbox.push(&rpc::request("turn", "prompt", json!({ "user_input": prompt })));
        let mut interrupts = signal(SignalKind::interrupt())?;
        let mut queue: VecDeque<Asked> = VecDeque::new();
        let is_shown = Cell::new(false);
        let mut asking: Option<(String, LocalBoxFuture<'_, io::Result<Value>>)> = None;
        // What happens while a question is on the screen is shown after its answer.
        let (mut held, mut answered) = (Vec::new(), None);
        loop {
            if asking.is_none() && answered.is_none() {
                held.drain(..).try_for_each(|event| self.transcript.show(&event))?;
                if let Some(next) = queue.pop_front() {
                    self.transcript.end_line()?;
                    is_shown.set(false);
                    asking = Some((next.id().to_owned(), Box::pin(ask(next, self.person, queue.len(), &is_shown))));
                }
            }
            let line = tokio::select! {
                line = self.lines.next() => line,
                _ = interrupts.recv() => { self.outbox.push(&rpc::request("stop", "cancel", json!({}))); continue }
                Some((id, reply)) = async { let (id, reply) = asking.as_mut()?; Some((id.clone(), reply.await)) } => {
                    asking = None;
                    match reply {
                        Ok(reply) => {
                            // The next is not asked until this one has settled, since a grant may release it.
                            answered = reply.get("response").map(|_| id.clone());
                            self.outbox.push(&rpc::response(id, Ok(reply)));
                        }
                        Err(_) => { queue.clear(); self.outbox.push(&rpc::request("stop", "cancel", json!({}))) }
                    }
                    continue;
                }
            };
            let Some(Line::Whole(line)) = line else { bail!("the agent stopped") };
            let message = Incoming::parse(&line)?;
            match message.method.as_deref() {
                Some("request") if self.person != Person::Absent => queue.extend(match message.params()? {
                    ServerRequest::ApprovalRequest(payload) => {
                        payload.into_request().map(|request| Asked::Approval(request.into()))
                    }
                    ServerRequest::QuestionRequest { id, questions, .. } => Some(Asked::Questions(id, questions)),
                    _ => None,
                }),
                Some("event") => match message.params()? {
                    Event::ApprovalResponse(response) => {
                        let id = response.request_id;
                        queue.retain(|asked| asked.id() != id);
                        let was_on_screen = asking.take_if(|(shown, _)| *shown == id).is_some()
                            | answered.take_if(|last| *last == id).is_some();
                        if let Some(outcome) = response.sayso.filter(|_| was_on_screen && is_shown.get()) {
                            self.transcript.note(&Styled::from(format!("→ {}", ending(&outcome))).italic())?;
                        }
                    }
                    event => held.push(event),
                },
                None if message.id == Some(json!("turn")) => {
                    drop(asking);
                    held.iter().try_for_each(|event| self.transcript.show(event))?;
                    self.transcript.end_line()?;
                    return Ok(report(message.outcome()));
                }
                _ => {}
            }
        }
    }
}

fn report(ending: Result<Value, rpc::Error>) -> bool {
    match ending {
        Ok(ending) if ending["status"] == "finished" => return true,
        Ok(ending) if ending["status"] == "cancelled" => warn("the turn was cancelled"),
        Ok(ending) => warn(format_args!(
            "the turn stopped after {} steps. --max-steps-per-turn raises the limit",
            ending["steps"]
        )),
        Err(error) => warn(error),
    }
    false
}

async fn ask(asked: Asked, person: Person, behind: usize, is_shown: &Cell<bool>) -> io::Result<Value> {
    // Requests that a grant has just released are dropped before they are shown.
    tokio::time::sleep(std::time::Duration::from_millis(30)).await;
    is_shown.set(true);
    match asked {
        Asked::Approval(request) if person == Person::PipedLines => {
            let transcript = &mut Transcript::default();
            [Styled::default()].iter().chain(&describe(&request)).try_for_each(|line| transcript.note(line))?;
            let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.and_then(Result::ok);
            Ok(json!(match line.as_deref().map(str::trim) {
                Some("y" | "yes") => Answer::approve(&request.id),
                Some("s") => Answer::grant(&request.id, Scope::Session),
                _ => Answer::reject(&request.id, None),
            }))
        }
        Asked::Approval(request) => {
            let mut keyboard = Keyboard::open()?;
            if behind > 0 {
                keyboard.show(&Styled::from(format!("({behind} more waiting)")).dim())?;
            }
            Ok(json!(keyboard.ask(&request).await?))
        }
        Asked::Questions(id, questions) => {
            let (mut keyboard, mut answers) = (Keyboard::open()?, serde_json::Map::new());
            for item in questions {
                keyboard.show(&Styled::from(one_line(&item.question, 2000)).bold())?;
                for (number, choice) in (1..).zip(&item.options) {
                    keyboard.show(&Styled::from(one_line(
                        &format!("{number}. {} {}", choice.label, choice.description),
                        2000,
                    )))?;
                }
                let typed = keyboard.read_line("Numbers, your own answer, or nothing to skip: ").await?;
                let label = |number: &str| {
                    Some(item.options.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.label.as_str())
                };
                let chosen: Option<Vec<&str>> = typed.replace(',', " ").split_whitespace().map(label).collect();
                let answer = chosen.map_or(typed.clone(), |labels| labels.join(", "));
                answers.extend((!answer.is_empty()).then(|| (item.question.clone(), answer.into())));
            }
            Ok(json!({ "request_id": id, "answers": answers }))
        }
    }
}
