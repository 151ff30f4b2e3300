//! Prints a turn as it streams. The model's words go to standard output, and all else to standard error.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use sayso_common::{one_line, visible};
use sayso_gate::{Block, DisplayBlock};
use sayso_wire::{ContentPart, Event, ToolCall, ToolReturn};
use serde_json::Value;

use crate::inboxes::terminal::paint::{ansi, styled};
use crate::inboxes::view::block_lines;

const OUTPUT_LINES: usize = 4;
const MAX_OUTPUT_WIDTH: usize = 160;
const MAX_BRIEF_WIDTH: usize = 100;
/// The first of these that a call has stands for it.
const MAIN_ARGUMENTS: [&str; 4] = ["command", "pattern", "path", "description"];
/// In place of a subagent's id.
const MAIN_AGENT: &str = "";

#[derive(Default)]
pub struct Transcript {
    /// The kind of the last text, if that did not end its line.
    open_line: Option<Text>,
    running: HashMap<CallKey, ToolCall>,
}

#[derive(Clone, Copy, PartialEq)]
enum Text {
    Words,
    Thoughts,
}

/// Two agents may give their calls the same id.
#[derive(PartialEq, Eq, Hash)]
struct CallKey {
    agent: String,
    id: String,
}

impl Transcript {
    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::ContentPart(ContentPart::Text { text }) => self.stream(text, Text::Words),
            Event::ContentPart(ContentPart::Think { think, .. }) => self.stream(think, Text::Thoughts),
            Event::SubagentEvent { agent_id, event, .. } => self.show_work(agent_id, event),
            Event::CompactionBegin {} => self.note(&Line::from("Summarising the context…").dim()),
            other => self.show_work(MAIN_AGENT, other),
        }
    }

    fn show_work(&mut self, agent: &str, event: &Event) -> io::Result<()> {
        let indent = if agent == MAIN_AGENT { "" } else { "  " };
        match event {
            Event::ToolCall(call) => {
                self.running.insert(CallKey { agent: agent.to_owned(), id: call.id.clone() }, call.clone());
                self.note(&Line::from(format!("{indent}· {}", brief(call))).dim())
            }
            Event::ToolResult { tool_call_id, return_value } => {
                let key = CallKey { agent: agent.to_owned(), id: tool_call_id.clone() };
                let Some(call) = self.running.remove(&key) else { return Ok(()) };
                self.show_result(indent, &call, return_value)
            }
            Event::StepRetry { wait_s, status_code, .. } => {
                let status = status_code.map(|status| format!(" ({status})")).unwrap_or_default();
                let warning = format!("{indent}The model failed{status}. Trying again in {wait_s:.1} s.");
                self.note(&Line::from(warning).yellow())
            }
            _ => Ok(()),
        }
    }

    fn show_result(&mut self, indent: &str, call: &ToolCall, result: &ToolReturn) -> io::Result<()> {
        let mark = if result.is_error { "✗ ".red() } else { "✓ ".green() };
        self.note(&Line::from_iter([indent.into(), mark, brief(call).into()]))?;
        let mut lines = Vec::new();
        if call.function.name == "Shell" {
            lines.extend(start_of_output(&result.output.text()));
        }
        let blocks: Vec<DisplayBlock> = result.display.iter().filter(|block| !is_diff(block)).cloned().collect();
        lines.extend(block_lines(&blocks, None).map(|line| styled(&line)));
        for mut line in lines {
            line.spans.insert(0, format!("{indent}  ").into());
            self.note(&line)?;
        }
        Ok(())
    }

    fn stream(&mut self, text: &str, kind: Text) -> io::Result<()> {
        if self.open_line != Some(kind) {
            self.end_line()?;
        }
        self.open_line = if text.ends_with('\n') { None } else { Some(kind) };
        match kind {
            Text::Words => {
                write!(io::stdout(), "{}", visible(text))?;
                io::stdout().flush()
            }
            Text::Thoughts => {
                let thought = Span::from(visible(text)).dim().italic();
                write!(io::stderr(), "{}", ansi(&Line::from(thought), io::stderr().is_terminal()))
            }
        }
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        match self.open_line.take() {
            Some(Text::Words) => writeln!(io::stdout()),
            Some(Text::Thoughts) => writeln!(io::stderr()),
            None => Ok(()),
        }
    }

    pub fn note(&mut self, line: &Line<'_>) -> io::Result<()> {
        self.end_line()?;
        writeln!(io::stderr(), "{}", ansi(line, io::stderr().is_terminal()))
    }
}

fn start_of_output(output: &str) -> Vec<Line<'static>> {
    let mut lines: Vec<String> =
        output.lines().take(OUTPUT_LINES).map(|line| one_line(line, MAX_OUTPUT_WIDTH)).collect();
    let more = output.lines().skip(OUTPUT_LINES).count();
    if more > 0 {
        lines.push(format!("… {more} more lines"));
    }
    lines.into_iter().map(|line| Line::from(line).dim()).collect()
}

fn is_diff(block: &DisplayBlock) -> bool {
    matches!(block.known(), Some(Block::Diff { .. }))
}

/// What a call is, in a few words.
fn brief(call: &ToolCall) -> String {
    let text = call.function.arguments.as_deref().unwrap_or_default();
    let arguments: Value = serde_json::from_str(text).unwrap_or_default();
    let main = MAIN_ARGUMENTS.into_iter().find_map(|key| arguments[key].as_str());
    one_line(&format!("{} {}", call.function.name, main.unwrap_or_default()), MAX_BRIEF_WIDTH)
}
