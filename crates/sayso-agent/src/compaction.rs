//! Replaces a long context with a summary of it.

use sayso_wire::{Event, rpc};

use crate::context::Message;
use crate::model::Prompt;
use crate::steps::Run;

const MAX_RESULT_BYTES: usize = 2000;
const INSTRUCTION: &str = "Summarise this conversation so that the work can go on from the summary alone. Keep the user's \
goals and limits, what was rejected and why, the files touched, what is done, and what is left.";

impl Run<'_> {
    pub fn is_nearly_full(&self) -> Result<bool, rpc::Error> {
        let max = self.agent.model()?.max_context_size;
        Ok(self.context.messages.len() > 1 && self.context.tokens >= max - max / 5)
    }

    /// If the model fails, the context stays as it was.
    pub async fn compact(&mut self, focus: &str) -> Result<(), rpc::Error> {
        self.close_open_calls();
        let mut messages = &self.context.messages[..];
        // What the person has only just said stays in their own words.
        let unanswered =
            messages.last().filter(|last| matches!(last, Message::User { .. }) && messages.len() > 1).cloned();
        messages = &messages[..messages.len() - usize::from(unanswered.is_some())];
        let request = [Message::user(format!(
            "{}\n\n{INSTRUCTION} {focus}",
            messages.iter().map(as_text).collect::<Vec<_>>().join("\n\n")
        ))];
        self.client.emit(Event::CompactionBegin {}).await;
        let prompt = Prompt { system: "You write summaries of coding sessions.", messages: &request, tools: &Vec::new };
        let summary = self.ask_model(0, &prompt, &self.client.muted()).await.map(|reply| reply.text);
        if let Some(summary) = summary.as_ref().ok().filter(|summary| !summary.trim().is_empty()) {
            self.start_afresh();
            self.remember(Message::user(format!("<system>The conversation so far, summarised:</system>\n{summary}")));
            unanswered.into_iter().for_each(|message| self.remember(message));
        }
        self.client.emit(Event::CompactionEnd {}).await;
        summary.map(drop)
    }
}

fn as_text(message: &Message) -> String {
    let start = |text: &str| text[..text.floor_char_boundary(MAX_RESULT_BYTES)].to_owned();
    match message {
        Message::User { content } => format!("User: {}", content.text()),
        Message::Assistant { text, calls, .. } => calls.iter().fold(format!("Assistant: {text}"), |text, call| {
            format!(
                "{text}\nCalled {} {}",
                call.function.name,
                start(call.function.arguments.as_deref().unwrap_or_default())
            )
        }),
        Message::Tool { name, text, .. } => format!("Result of {name}: {}", start(text)),
    }
}
