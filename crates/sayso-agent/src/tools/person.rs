//! The tools that speak to the person.

use std::collections::BTreeMap;

use sayso_gate::{Block, DisplayBlock, TodoItem};
use sayso_wire::{QuestionItem, ToolCall, ToolReturn};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::Step;

/// Shows the user your whole to-do list, in place of the last one.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SetTodoList {
    todos: Vec<TodoItem>,
}

impl SetTodoList {
    pub async fn run(self) -> ToolReturn {
        let display = vec![DisplayBlock::Known(Block::Todo { items: self.todos })];
        ToolReturn { display, ..ToolReturn::ok("The to-do list is updated.", "Shown to the user.") }
    }
}

/// Asks the user to choose, when their answer changes what you do next.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AskUserQuestion {
    questions: Vec<QuestionItem>,
}

impl AskUserQuestion {
    pub async fn run(self, step: &Step, call: &ToolCall) -> ToolReturn {
        let is_away = step.agent.approval.mode().await.is_ok_and(|mode| mode.afk);
        let answers = if is_away { BTreeMap::new() } else { step.client.ask_questions(&call.id, self.questions).await };
        let brief = if answers.is_empty() { "Dismissed" } else { "Answered" };
        let result = ToolReturn::ok(as_json(&answers), format!("{brief}."));
        ToolReturn { display: vec![DisplayBlock::brief(brief)], ..result }
    }
}

/// Spaced as Kimi CLI spaces it, since clients compare this text.
fn as_json(answers: &BTreeMap<String, String>) -> String {
    if answers.is_empty() {
        return r#"{"answers": {}, "note": "The question was dismissed. Use your own judgement."}"#.to_owned();
    }
    let pairs: Vec<String> =
        answers.iter().map(|(question, answer)| format!("{}: {}", json!(question), json!(answer))).collect();
    format!(r#"{{"answers": {{{}}}}}"#, pairs.join(", "))
}
