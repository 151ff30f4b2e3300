//! Replaces a long context with a summary of it.

use sayso_wire::{Event, rpc};

use crate::context::Message;
use crate::model::Prompt;
use crate::steps::Run;

const MAX_RESULT_BYTES: usize = 2000;
/// The context is compacted when no more than one part in this many is free.
const RESERVE_PARTS: u64 = 5;
/// Steps are numbered from 1, and a compaction is none of them.
const NO_STEP: u32 = 0;
const SYSTEM: &str = "You write summaries of coding sessions.";
const INSTRUCTION: &str = "Summarise this conversation so that the work can go on from the summary alone. Keep the \
user's goals and limits, what was rejected and why, the files touched, what is done, and what is left.";

impl Run<'_> {
    pub fn is_nearly_full(&self) -> Result<bool, rpc::Error> {
        let max = self.agent.model()?.max_context_size;
        let threshold = max - max / RESERVE_PARTS;
        Ok(self.context.messages.len() > 1 && self.context.tokens >= threshold)
    }

    /// If the model fails, the context stays as it was.
    pub async fn compact(&mut self, focus: &str) -> Result<(), rpc::Error> {
        self.close_open_calls();
        let unanswered = just_said(&self.context.messages).cloned();
        let summarised = self.context.messages.len() - usize::from(unanswered.is_some());
        let request = [summary_request(&self.context.messages[..summarised], focus)];
        self.client.emit(Event::CompactionBegin {}).await;
        let prompt = Prompt { system: SYSTEM, messages: &request, tools: &Vec::new };
        let summary = self.summarise(&prompt).await;
        if let Ok(summary) = &summary
            && !summary.trim().is_empty()
        {
            self.start_from(summary, unanswered);
        }
        self.client.emit(Event::CompactionEnd {}).await;
        summary.map(drop)
    }

    async fn summarise(&self, prompt: &Prompt<'_>) -> Result<String, rpc::Error> {
        let reply = self.ask_model(NO_STEP, prompt, &self.client.muted()).await?;
        match reply.cut {
            Some(cut) => Err(cut.into()),
            None => Ok(reply.text),
        }
    }

    fn start_from(&mut self, summary: &str, unanswered: Option<Message>) {
        self.start_afresh();
        self.remember(Message::user(format!("<system>The conversation so far, summarised:</system>\n{summary}")));
        if let Some(message) = unanswered {
            self.remember(message);
        }
    }
}

/// What the person has only just said stays in their own words, unless there is nothing else to summarise.
fn just_said(messages: &[Message]) -> Option<&Message> {
    match messages {
        [_, .., last @ Message::User { .. }] => Some(last),
        _ => None,
    }
}

fn summary_request(messages: &[Message], focus: &str) -> Message {
    let texts: Vec<String> = messages.iter().map(as_text).collect();
    Message::user(format!("{}\n\n{INSTRUCTION} {focus}", texts.join("\n\n")))
}

fn as_text(message: &Message) -> String {
    match message {
        Message::User { content } => format!("User: {}", content.text()),
        Message::Assistant { text, calls, .. } => {
            let mut said = format!("Assistant: {text}");
            for call in calls {
                let arguments = call.function.arguments.as_deref().unwrap_or_default();
                said += &format!("\nCalled {} {}", call.function.name, start_of(arguments));
            }
            said
        }
        Message::Tool { name, text, .. } => format!("Result of {name}: {}", start_of(text)),
    }
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_RESULT_BYTES)]
}
