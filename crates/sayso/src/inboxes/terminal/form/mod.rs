//! An answer that the person is still writing or checking, in the inbox or at a prompt. It does no I/O.

mod purpose;
mod words;

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use sayso_gate::{Answer, Fit, GateError, Outcome, Preview, Request, Scope, rule_in_words};

use super::editor::Editor;
use crate::inboxes::view;
use crate::span::span_ms;
pub use purpose::Purpose;

pub const USUAL_SPAN: &str = "1h";

struct Target {
    request: Arc<Request>,
    /// How it ended, if it has.
    ending: Option<Arc<Outcome>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Writing,
    /// Enter has been pressed. The answer goes once the gate has said that it fits.
    Entered,
    /// It fits only in part, so Enter must be pressed again.
    Warned,
    Confirmed,
    Sending {
        unanswered: usize,
    },
}

/// What the gate is asked of an answer, and what it says.
struct Check {
    answer: Answer,
    preview: Option<Preview>,
}

pub struct Form {
    /// Fixed when the form opens, so that nothing that comes later is answered by it.
    targets: Vec<Target>,
    purpose: Purpose,
    /// The feedback, the command or the rules. Several requests each get their own suggested rules.
    text: Option<Editor>,
    /// The rules that the gate stores if the answer names none. For a denial, its first preview says.
    suggested: Vec<String>,
    /// Their words, if one is a digest, which nobody can edit. They then hold for as long as nothing is typed.
    placeholder: Vec<String>,
    span: Option<Editor>,
    is_in_span: bool,
    stage: Stage,
    check: Option<Check>,
}

impl Form {
    /// The error says why these requests cannot be answered so.
    pub fn new(purpose: Purpose, requests: Vec<Arc<Request>>) -> Result<Self, &'static str> {
        if let Some(why) = requests.iter().find_map(|request| purpose.objection(request)) {
            return Err(why);
        }
        let grants = purpose.grants();
        if grants && requests.iter().any(|request| request.decision.once_only()) {
            return Err("No grant can cover that: it must be answered each time.");
        }
        let suggested = match requests.as_slice() {
            [request] if grants => Some(request.decision.suggested.clone()),
            _ => None,
        };
        let text = match (purpose, requests.as_slice()) {
            (Purpose::Approve | Purpose::Reject, _) => None,
            (Purpose::Feedback, _) => Some(Editor::of_one_line("")),
            (Purpose::Amend, [request]) => {
                let command = view::without_lines(request).amendable;
                Some(Editor::of_lines(
                    &command.ok_or("That cannot be edited. With f, you can say what to do instead.")?,
                ))
            }
            (Purpose::Amend, _) => return Err("Only one command can be edited at a time."),
            (_, [_]) => Some(Editor::of_lines("")),
            (_, _) => None,
        };
        let span = (purpose == Purpose::GrantAWhile).then(|| Editor::of_one_line(USUAL_SPAN));
        let mut form = Self {
            targets: requests.into_iter().map(|request| Target { request, ending: None }).collect(),
            purpose,
            text,
            suggested: Vec::new(),
            placeholder: Vec::new(),
            is_in_span: span.is_some(),
            span,
            stage: Stage::Writing,
            check: None,
        };
        if let Some(rules) = suggested {
            form.suggest(rules);
        }
        Ok(form)
    }

    fn suggest(&mut self, rules: Vec<String>) {
        let words: Vec<String> = rules.iter().map(|rule| rule_in_words(rule, None)).collect();
        if words == rules {
            self.text = Some(Editor::of_lines(&rules.join("\n")));
        } else {
            self.placeholder = words;
        }
        self.suggested = rules;
    }

    fn waiting(&self) -> impl Iterator<Item = &Request> {
        self.targets.iter().filter(|target| target.ending.is_none()).map(|target| target.request.as_ref())
    }

    pub fn has_ended(&self) -> bool {
        self.waiting().next().is_none() && !self.is_sending()
    }

    fn is_sending(&self) -> bool {
        matches!(self.stage, Stage::Sending { .. })
    }

    pub fn is_for(&self, id: &str) -> bool {
        self.targets.iter().any(|target| target.request.id == id)
    }

    pub fn take_outcome(&mut self, outcome: &Arc<Outcome>) {
        let Some(target) = self.targets.iter_mut().find(|target| target.request.id == outcome.request_id) else {
            return;
        };
        target.ending = Some(outcome.clone());
        if !self.is_sending() {
            self.stage = Stage::Writing;
        }
    }

    /// After a gate has restarted, or a link is back, a request comes again under its id.
    pub fn take_request(&mut self, request: &Arc<Request>) {
        let is_same = |known: &Request| {
            // Nothing ties what a far gate shows to its call.
            let looks_same = known.machine.is_none() || known.ask == request.ask;
            known.id == request.id && known.ask.call == request.ask.call && looks_same
        };
        if let Some(target) = self.targets.iter_mut().find(|target| is_same(&target.request)) {
            *target = Target { request: request.clone(), ending: None };
            self.check = None;
        }
    }

    /// The editor that has the cursor. Any change calls off an Enter that was pressed before it.
    fn edit(&mut self) -> Option<&mut Editor> {
        if self.is_sending() {
            return None;
        }
        self.stage = Stage::Writing;
        if self.is_in_span { self.span.as_mut() } else { self.text.as_mut() }
    }

    pub fn paste(&mut self, text: &str) {
        if let Some(editor) = self.edit() {
            editor.paste(text);
        }
    }

    pub fn press(&mut self, key: KeyEvent) {
        if matches!(key.code, KeyCode::Tab | KeyCode::BackTab) && self.span.is_some() && self.text.is_some() {
            self.is_in_span = !self.is_in_span;
        } else if let Some(editor) = self.edit() {
            editor.press(key);
        }
    }

    pub fn enter(&mut self) {
        match self.stage {
            _ if self.has_ended() => {}
            Stage::Writing => {
                self.stage = Stage::Entered;
                // What refused it may have passed.
                self.check.take_if(|check| check.preview.as_ref().is_some_and(|preview| preview.fit == Fit::Refused));
            }
            Stage::Warned => self.stage = Stage::Confirmed,
            Stage::Entered | Stage::Confirmed | Stage::Sending { .. } => {}
        }
    }

    /// Whether Enter may send something, now or once the gate has said.
    pub fn may_send(&self) -> bool {
        self.fit_of(&self.answers().unwrap_or_default()) != Some(Fit::Refused)
    }

    /// What the gate has said of the answer as it now stands, and never of an earlier text.
    fn verdict(&self) -> Option<&Preview> {
        let answer = self.answers().ok()?.pop()?;
        self.check.as_ref().filter(|check| check.answer == answer)?.preview.as_ref()
    }

    fn is_checked(&self) -> bool {
        self.text.is_some() && self.purpose != Purpose::Feedback
    }

    /// The answer to show to the gate, if it has not seen it. Only one is out at a time.
    pub fn next_to_check(&mut self) -> Option<Answer> {
        let is_out = self.check.as_ref().is_some_and(|check| check.preview.is_none());
        if !self.is_checked() || is_out {
            return None;
        }
        let answer = self.answers().ok()?.pop()?;
        if self.check.as_ref().is_some_and(|check| check.answer == answer) {
            return None;
        }
        self.check = Some(Check { answer: answer.clone(), preview: None });
        Some(answer)
    }

    pub fn take_preview(&mut self, answer: &Answer, preview: Result<Preview, GateError>) {
        let Some(check) = self.check.as_mut().filter(|check| check.answer == *answer) else { return };
        let preview = preview.unwrap_or_else(refusal);
        check.preview = Some(preview.clone());
        let is_blank = self.suggested.is_empty() && self.edited_rules().is_none();
        if answer.denies && answer.rules.is_none() && is_blank {
            self.suggest(preview.rules);
        }
    }

    /// The answers, once they are to be sent.
    pub fn take_due(&mut self) -> Vec<Answer> {
        if !matches!(self.stage, Stage::Entered | Stage::Confirmed) {
            return Vec::new();
        }
        let answers = self.answers().unwrap_or_default();
        let Some(fit) = self.fit_of(&answers) else { return Vec::new() };
        self.stage = match fit {
            Fit::Refused => Stage::Writing,
            Fit::Partial if self.stage == Stage::Entered => Stage::Warned,
            Fit::Partial | Fit::Whole => Stage::Sending { unanswered: answers.len() },
        };
        if self.is_sending() { answers } else { Vec::new() }
    }

    /// `None` until the gate has said.
    fn fit_of(&self, answers: &[Answer]) -> Option<Fit> {
        if answers.is_empty() {
            return Some(Fit::Refused);
        }
        if !self.is_checked() {
            return Some(Fit::Whole);
        }
        Some(self.verdict()?.fit)
    }

    /// The gate has dealt with one of its answers. Returns whether that was the last.
    pub fn take_receipt(&mut self) -> bool {
        let Stage::Sending { unanswered } = &mut self.stage else { return false };
        *unanswered = unanswered.saturating_sub(1);
        *unanswered == 0
    }

    /// An answer came too late, so the person must see that theirs does not count.
    pub fn take_lateness(&mut self, outcome: &Arc<Outcome>) {
        self.stage = Stage::Writing;
        self.take_outcome(outcome);
    }

    pub fn take_refusal(&mut self, error: &GateError) {
        self.stage = Stage::Writing;
        let answer = self.answers().unwrap_or_default().pop();
        self.check = answer.map(|answer| Check { answer, preview: Some(refusal(error)) });
    }

    /// The error says what is wrong with the span.
    fn answers(&self) -> anyhow::Result<Vec<Answer>> {
        let lasts_ms = self.span.as_ref().map(|span| span_ms(&span.text())).transpose()?;
        Ok(self.waiting().map(|request| Answer { lasts_ms, ..self.answer(request) }).collect())
    }

    fn answer(&self, request: &Request) -> Answer {
        let id = &request.id;
        let text = self.text.as_ref().map(Editor::text);
        let rules = self.edited_rules();
        match self.purpose {
            Purpose::Approve => Answer::approve(id),
            Purpose::Reject | Purpose::Feedback => Answer::reject(id, text),
            Purpose::Amend => Answer { command: text, ..Answer::approve(id) },
            Purpose::Grant(scope) => Answer { rules, ..Answer::grant(id, scope) },
            Purpose::GrantAWhile => Answer { rules, ..Answer::grant(id, Scope::Project) },
            Purpose::Deny(scope) => Answer { rules, scope, denies: true, ..Answer::reject(id, None) },
        }
    }

    /// `None` leaves it to the gate to take the suggested ones.
    fn edited_rules(&self) -> Option<Vec<String>> {
        let lines = self.text.as_ref()?.lines();
        let rules: Vec<String> = lines.filter(|rule| !rule.trim().is_empty()).map(str::to_owned).collect();
        let is_left_alone = rules == self.suggested || (rules.is_empty() && !self.placeholder.is_empty());
        (!is_left_alone).then_some(rules)
    }
}

fn refusal(error: impl ToString) -> Preview {
    Preview::new(Fit::Refused, error.to_string())
}
