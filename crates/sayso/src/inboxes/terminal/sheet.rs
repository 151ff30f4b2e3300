//! The sections of a request, as lines for the inbox and for prompts.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use sayso_common::one_line;
use sayso_gate::{Ending, Outcome, Request};
use sayso_wire::view::{Answers, View};

use super::paint::styled;
use super::wrap::plain;
use crate::inboxes::view::{self, far};
use crate::output::close_span;

/// About two rows. More of a prompt or a claim would push the call itself out of sight.
const GIST_WIDTH: usize = 130;
const FOLDER_WIDTH: usize = 400;

/// Why a call is made, in somebody's words.
struct Quote<'a> {
    label: &'static str,
    text: &'a str,
}

fn quotes(view: &View) -> impl Iterator<Item = Quote<'_>> {
    let label = if view.answers == Answers::YesOrNo { "They asked: " } else { "You asked: " };
    let prompt = view.prompt.as_deref().map(|text| Quote { label, text });
    let claim = view.claim.as_deref().map(|text| Quote { label: "Its claim, unchecked: ", text });
    prompt.into_iter().chain(claim)
}

/// Starts a line with the words for a machine, in a style that no text of a request gets. It needs no colour.
pub fn badged(machine: Option<&str>, mut line: Line<'static>) -> Line<'static> {
    if let Some(machine) = machine {
        line.spans.splice(..0, [badge(machine), " ".into()]);
    }
    line
}

pub fn badge(machine: &str) -> Span<'static> {
    format!(" {machine} ").magenta().bold().reversed().not_dim()
}

pub fn needs(view: &View) -> Option<Line<'static>> {
    Some(Line::from(view.needs.clone()?).magenta().bold())
}

/// Who asks, where and why.
pub fn opening(request: &Request, view: &View) -> Vec<Line<'static>> {
    let heading = Line::from(format!("{} wants to {}", view.asker, view.wish)).bold().yellow();
    let mut place = Line::from_iter(["in ".dim(), view.place.clone().bold()]);
    let starts_prompt =
        |title: &&String| view.prompt.as_ref().is_some_and(|it| it.starts_with(title.trim_end_matches('…')));
    if let Some(title) = view.title.as_ref().filter(|title| !starts_prompt(title)) {
        place.push_span(format!(" · {title}"));
    }
    place.push_span(format!(" · {}", one_line(&request.session.cwd.to_string_lossy(), FOLDER_WIDTH)).dim());
    let mut lines = vec![badged(view.machine.as_deref(), heading), place];
    for Quote { label, text } in quotes(view) {
        lines.push(Line::from_iter([label.dim(), one_line(text, GIST_WIDTH).italic()]));
    }
    lines
}

/// The whole of what the opening has cut short.
pub fn long_quotes(view: &View) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for Quote { label, text } in quotes(view) {
        if text.chars().count() > GIST_WIDTH {
            lines.push(Line::from(label).dim());
            // The bar keeps a quoted line from passing for one of ours.
            let barred = |line: Line<'_>| Line::from_iter(["│ ".dim(), line.to_string().italic()]);
            lines.extend(plain(text).into_iter().map(barred));
        }
    }
    lines
}

pub fn reason(text: &str) -> Line<'static> {
    Line::from_iter(["! ".yellow().bold(), text.to_owned().into()])
}

pub fn grant_offer(view: &View) -> Option<Line<'static>> {
    if !view.grants.is_empty() {
        let stored = view.machine.as_ref().map(|machine| format!(", stored {machine},")).unwrap_or_default();
        Some(Line::from(format!("A grant{stored} would allow: {}", view.grants.join(", "))).cyan())
    } else if view.once_only && view.answers == Answers::Any {
        Some(Line::from("It must be answered each time.").cyan())
    } else {
        None
    }
}

/// The whole request, for a screen that scrolls by itself. The reasons come last, next to the keys.
pub fn describe(request: &Request) -> impl Iterator<Item = Line<'static>> {
    let view = view::without_lines(request);
    let mut closing: Vec<_> = view.behind.iter().map(styled).collect();
    closing.extend(long_quotes(&view));
    closing.extend(view.reasons.iter().map(|text| reason(text)));
    closing.extend(needs(&view));
    opening(request, &view).into_iter().chain(view::lines(request).map(|line| styled(&line))).chain(closing)
}

pub fn countdown(until_ms: i64, now_ms: i64) -> String {
    format!("{} left", close_span(until_ms.saturating_sub(now_ms)))
}

/// The same as [`ended_words`], for a request that may be a far one.
pub fn parting_words(request: &Request, outcome: &Outcome) -> String {
    match far::out_of_reach(request, outcome) {
        Some(words) => format!("It is {words}. If it still waits, it comes back."),
        None => ended_words(outcome),
    }
}

/// For a request that has ended while the person was looking at it.
pub fn ended_words(outcome: &Outcome) -> String {
    let ending = view::ending(outcome);
    match outcome.result {
        Ending::Error => format!("It ended in an {ending}. If its agent asks again, you can go on."),
        Ending::Counted => format!("You have answered it: {ending}."),
        _ => format!("It has ended: {ending}."),
    }
}
