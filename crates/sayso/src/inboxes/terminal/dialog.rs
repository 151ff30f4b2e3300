//! What opens over the inbox, and the answers that come of it.

use ratatui::text::Line;
use sayso_gate::{Answer, Request, Scope};

use super::editor::Editor;

pub enum Dialog {
    Help,
    /// What came of an undo.
    Undone(Vec<Line<'static>>),
    Answer(Form),
}

/// An answer that the person is still writing or checking.
pub struct Form {
    /// Fixed when the form opens, so that nothing that comes later is answered by it.
    ids: Vec<String>,
    pub purpose: Purpose,
    pub editor: Editor,
}

#[derive(Clone, Copy)]
pub enum Purpose {
    /// Reject, with what is typed.
    Feedback,
    /// Approve one request, and grant the rules as they are edited.
    Grant(Scope),
    /// Approve several. Each gets its own suggestion, since they may belong to different sessions.
    GrantEach(Scope),
}

impl Form {
    pub fn feedback(requests: &[&Request]) -> Self {
        Self { ids: ids_of(requests), purpose: Purpose::Feedback, editor: Editor::default() }
    }

    pub fn grant(requests: &[&Request], scope: Scope) -> Self {
        let purpose = if requests.len() == 1 { Purpose::Grant(scope) } else { Purpose::GrantEach(scope) };
        Self { ids: ids_of(requests), purpose, editor: Editor::new(suggested_rules(requests)) }
    }

    pub fn is_editable(&self) -> bool {
        match self.purpose {
            Purpose::Feedback | Purpose::Grant(_) => true,
            Purpose::GrantEach(_) => false,
        }
    }

    /// Leaves out a request that has ended.
    pub fn forget(&mut self, id: &str) {
        self.ids.retain(|other| other != id);
    }

    pub fn has_nothing_to_answer(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn answers(&self) -> Vec<Answer> {
        self.ids.iter().map(|id| self.answer(id)).collect()
    }

    fn answer(&self, id: &str) -> Answer {
        match self.purpose {
            Purpose::Feedback => Answer::reject(id, Some(self.editor.current_line().to_owned())),
            Purpose::Grant(scope) => {
                let rules = self.editor.lines().filter(|rule| !rule.trim().is_empty()).map(str::to_owned).collect();
                Answer { rules: Some(rules), ..Answer::grant(id, scope) }
            }
            Purpose::GrantEach(scope) => Answer::grant(id, scope),
        }
    }
}

fn ids_of(requests: &[&Request]) -> Vec<String> {
    requests.iter().map(|request| request.id.clone()).collect()
}

/// In order, and each once.
fn suggested_rules(requests: &[&Request]) -> Vec<String> {
    let mut rules = Vec::new();
    for rule in requests.iter().flat_map(|request| &request.decision.suggested) {
        if !rules.contains(rule) {
            rules.push(rule.clone());
        }
    }
    rules
}
