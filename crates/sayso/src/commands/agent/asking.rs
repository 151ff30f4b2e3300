//! Puts one request of the agent's to the person.

use std::io;

use ratatui::style::Stylize;
use ratatui::text::Line;
use sayso_common::one_line;
use sayso_gate::{Answer, Request, Scope};
use sayso_wire::{Choice, QuestionItem, ServerRequest};
use serde::Serialize;
use serde_json::{Map, Value};

use super::transcript::Transcript;
use crate::inboxes::terminal::prompt::{Keyboard, describe};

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
    Approval(Box<Request>),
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

    /// `behind` is how many more are waiting.
    pub async fn put_to(self, person: Person, behind: usize) -> io::Result<Reply> {
        Ok(match self {
            Self::Approval(request) if person == Person::PipedLines => Reply::Approval(ask_by_line(&request).await?),
            Self::Approval(request) => Reply::Approval(ask_at_keyboard(&request, behind).await?),
            Self::Questions { id, questions } => {
                Reply::Questions { request_id: id, answers: ask_questions(questions).await? }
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

async fn ask_at_keyboard(request: &Request, behind: usize) -> io::Result<Answer> {
    let mut keyboard = Keyboard::open()?;
    if behind > 0 {
        keyboard.show(&Line::from(format!("({behind} more waiting)")).dim())?;
    }
    keyboard.ask(request).await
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
