//! Prints a turn as it streams. The model's words go to standard output, and all else to standard error.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};

use crate::inboxes::view::block_lines;
use ratatui::style::Stylize;
use ratatui::text::Line;
use sayso_common::{one_line, visible};
use sayso_gate::{Block, DisplayBlock};
use sayso_wire::{ContentPart, Event, ToolCall, ToolReturn};
use serde_json::Value;

use crate::inboxes::terminal::paint::{ansi, styled};

const OUTPUT_LINES: usize = 4;

#[derive(Default)]
pub struct Transcript {
    /// The last text did not end its line, and whether it was thinking.
    open_line: Option<bool>,
    /// What each running call is, in a few words.
    calls: HashMap<(String, String), ToolCall>,
}

impl Transcript {
    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::ContentPart(ContentPart::Text { text }) => self.stream(text, false),
            Event::ContentPart(ContentPart::Think { think, .. }) => self.stream(think, true),
            Event::SubagentEvent { agent_id, event, .. } => self.show_work(agent_id, event),
            Event::CompactionBegin {} => self.note(&Line::from("Summarising the context…").dim()),
            other => self.show_work("", other),
        }
    }

    fn show_work(&mut self, subagent: &str, event: &Event) -> io::Result<()> {
        let indent = if subagent.is_empty() { "" } else { "  " };
        match event {
            Event::ToolCall(call) => {
                self.calls.insert((subagent.to_owned(), call.id.clone()), call.clone());
                self.note(&Line::from(format!("{indent}· {}", brief(call))).dim())
            }
            Event::ToolResult { tool_call_id, return_value } => {
                let call = self.calls.remove(&(subagent.to_owned(), tool_call_id.clone()));
                call.map_or(Ok(()), |call| self.show_result(indent, &call, return_value))
            }
            Event::StepRetry { wait_s, status_code, .. } => {
                let status = status_code.map(|status| format!(" ({status})")).unwrap_or_default();
                self.note(
                    &Line::from(format!("{indent}The model failed{status}. Trying again in {wait_s:.1} s.")).yellow(),
                )
            }
            _ => Ok(()),
        }
    }

    fn show_result(&mut self, indent: &str, call: &ToolCall, result: &ToolReturn) -> io::Result<()> {
        let mark = if result.is_error { "✗ ".red() } else { "✓ ".green() };
        self.note(&Line::from_iter([indent.into(), mark, brief(call).into()]))?;
        let output = if call.function.name == "Shell" { result.output.text() } else { String::new() };
        let more = output
            .lines()
            .count()
            .checked_sub(OUTPUT_LINES)
            .filter(|more| *more > 0)
            .map(|more| format!("… {more} more lines"));
        let lines = output
            .lines()
            .take(OUTPUT_LINES)
            .map(|line| one_line(line, 160))
            .chain(more)
            .map(|line| Line::from(line).dim());
        let blocks: Vec<DisplayBlock> =
            result.display.iter().filter(|block| !matches!(block.known(), Some(Block::Diff { .. }))).cloned().collect();
        for mut line in lines.chain(block_lines(&blocks, None).iter().map(styled)) {
            line.spans.insert(0, format!("{indent}  ").into());
            self.note(&line)?;
        }
        Ok(())
    }

    fn stream(&mut self, text: &str, is_thinking: bool) -> io::Result<()> {
        if self.open_line != Some(is_thinking) {
            self.end_line()?;
        }
        self.open_line = (!text.ends_with('\n')).then_some(is_thinking);
        if is_thinking {
            let thought = ratatui::text::Span::from(visible(text)).dim().italic();
            return write!(io::stderr(), "{}", ansi(&Line::from(thought), io::stderr().is_terminal()));
        }
        write!(io::stdout(), "{}", visible(text))?;
        io::stdout().flush()
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        match self.open_line.take() {
            Some(true) => writeln!(io::stderr()),
            Some(false) => writeln!(io::stdout()),
            None => Ok(()),
        }
    }

    pub fn note(&mut self, line: &Line<'_>) -> io::Result<()> {
        self.end_line()?;
        writeln!(io::stderr(), "{}", ansi(line, io::stderr().is_terminal()))
    }
}

fn brief(call: &ToolCall) -> String {
    let arguments: Value =
        call.function.arguments.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let main = ["command", "pattern", "path", "description"].into_iter().find_map(|key| arguments[key].as_str());
    one_line(&format!("{} {}", call.function.name, main.unwrap_or_default()), 100)
}
