//! Puts one request of the agent's to the person.

use std::io;
use std::sync::Arc;

use ratatui::style::Stylize;
use ratatui::text::Line;
use sayso_common::one_line;
use sayso_gate::{Answer, Gate, Request, Scope};
use sayso_wire::{Choice, QuestionItem, ServerRequest};
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::transcript::Transcript;
use crate::inboxes::terminal::prompt::Keyboard;
use crate::inboxes::terminal::sheet::describe;

const MAX_QUESTION_WIDTH: usize = 2000;

/// Who answers requests.
#[derive(Clone, Copy, PartialEq)]
pub enum Person {
    Keyboard,
    /// One line of standard input for each. Only the demo, which touches nothing of the person's, takes those.
    PipedLines,
    /// Somebody at another front-end, or nobody.
    Absent,
}

pub(super) enum Asked {
    Approval(Arc<Request>),
    Questions { id: String, questions: Vec<QuestionItem> },
}

/// The result that goes back over Wire.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Reply {
    Approval(Answer),
    Questions {
        request_id: String,
        /// By the text of each question that was not skipped, in their order.
        answers: Map<String, Value>,
    },
}

/// How a request is put.
pub(super) struct Setting {
    pub person: Person,
    /// How many more are waiting.
    pub behind: usize,
    /// It says what an answer would do.
    pub gate: Arc<dyn Gate>,
    /// Says how the request has ended, if that happens elsewhere.
    pub ended: oneshot::Receiver<String>,
}

impl Asked {
    /// `None` if the request is not for a person.
    pub fn of(request: ServerRequest) -> Option<Self> {
        match request {
            ServerRequest::ApprovalRequest(payload) => Some(Self::Approval(payload.into_request()?.into())),
            ServerRequest::QuestionRequest { id, questions, .. } => Some(Self::Questions { id, questions }),
            ServerRequest::ToolCallRequest { .. } | ServerRequest::HookRequest { .. } => None,
        }
    }

    pub fn id(&self) -> &str {
        match self {
            Self::Approval(request) => &request.id,
            Self::Questions { id, .. } => id,
        }
    }

    /// `None` if it has ended elsewhere.
    pub async fn put(self, setting: Setting) -> io::Result<Option<Reply>> {
        Ok(match self {
            Self::Approval(request) if setting.person == Person::PipedLines => tokio::select! {
                biased;
                _ = setting.ended => None,
                answer = ask_by_line(&request) => Some(Reply::Approval(answer?)),
            },
            Self::Approval(request) => ask_at_keyboard(&request, setting).await?.map(Reply::Approval),
            Self::Questions { id, questions } => {
                Some(Reply::Questions { request_id: id, answers: ask_questions(questions).await? })
            }
        })
    }
}

async fn ask_by_line(request: &Request) -> io::Result<Answer> {
    let mut transcript = Transcript::default();
    transcript.note(&Line::default())?;
    for line in describe(request) {
        transcript.note(&line)?;
    }
    let read = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?;
    let typed = read.and_then(Result::ok).unwrap_or_default();
    Ok(match typed.trim() {
        "y" | "yes" => Answer::approve(&request.id),
        "s" => Answer::grant(&request.id, Scope::Session),
        _ => Answer::reject(&request.id, None),
    })
}

async fn ask_at_keyboard(request: &Arc<Request>, setting: Setting) -> io::Result<Option<Answer>> {
    let mut keyboard = Keyboard::open()?;
    if setting.behind > 0 {
        keyboard.show(&Line::from(format!("({} more waiting)", setting.behind)).dim())?;
    }
    let ending = tokio::select! {
        biased;
        ending = setting.ended => ending.unwrap_or_default(),
        answer = keyboard.ask(request, setting.gate.as_ref()) => return answer.map(Some),
    };
    keyboard.see_out(&ending).await?;
    Ok(None)
}

async fn ask_questions(questions: Vec<QuestionItem>) -> io::Result<Map<String, Value>> {
    let mut keyboard = Keyboard::open()?;
    let mut answers = Map::new();
    for item in questions {
        keyboard.show(&Line::from(one_line(&item.question, MAX_QUESTION_WIDTH)).bold())?;
        for (number, choice) in (1..).zip(&item.options) {
            let text = format!("{number}. {} {}", choice.label, choice.description);
            keyboard.show(&Line::from(one_line(&text, MAX_QUESTION_WIDTH)))?;
        }
        let typed = keyboard.read_line("Numbers, your own answer, or nothing to skip: ").await?;
        let answer = chosen_labels(&typed, &item.options).unwrap_or(typed);
        if !answer.is_empty() {
            answers.insert(item.question, answer.into());
        }
    }
    Ok(answers)
}

/// `None` unless all that was typed is numbers of choices.
fn chosen_labels(typed: &str, choices: &[Choice]) -> Option<String> {
    let mut labels = Vec::new();
    for word in typed.replace(',', " ").split_whitespace() {
        let number: usize = word.parse().ok()?;
        let choice = choices.get(number.checked_sub(1)?)?;
        labels.push(choice.label.as_str());
    }
    Some(labels.join(", "))
}
