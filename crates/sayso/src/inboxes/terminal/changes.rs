//! What the selected call or session has changed, and taking that back.

use ratatui::text::Line;
use sayso_gate::{Diff, Pick, Undo, Undone, Which};

use super::app::{App, Tab};
use super::dialog::Dialog;
use super::errand::Errand;
use super::paint::styled;
use crate::inboxes::view::changes::{diff_lines, undone_lines};

/// The changes of one row.
pub struct Changes {
    pick: Pick,
    undone_by: Option<String>,
    /// The ids of the steps whose changes are all in `lines`.
    shown: Vec<String>,
    lines: Vec<Line<'static>>,
}

impl App {
    fn selected_pick(&self) -> Option<Pick> {
        match self.tab {
            Tab::History => self.history.rows.selected().map(Pick::of_call),
            Tab::Sessions => self.sessions.selected().map(Pick::of_session),
            Tab::Inbox | Tab::Grants => None,
        }
    }

    /// They may be those of the row before, until the gate has answered.
    fn selected_changes(&self) -> Option<&Changes> {
        self.changes.as_ref().filter(|changes| Some(&changes.pick) == self.selected_pick().as_ref())
    }

    /// Fetches them once for each row that is selected, since comparing files is work.
    pub fn follow_selection(&mut self) {
        let pick = self.selected_pick();
        if pick != self.fetched_pick {
            self.outgoing.extend(pick.clone().map(Errand::FetchDiff));
            self.fetched_pick = pick;
        }
    }

    pub fn take_diff(&mut self, pick: Pick, diff: Diff) {
        if self.fetched_pick.as_ref() != Some(&pick) {
            return;
        }
        let lines = diff_lines(&diff).iter().map(styled).collect();
        let shown = diff.steps.iter().filter(|step| !step.is_running).map(|step| step.id.clone()).collect();
        self.changes = (!diff.steps.is_empty()).then_some(Changes { pick, undone_by: diff.undone_by, shown, lines });
    }

    pub fn take_undone(&mut self, undone: &Undone) {
        self.show_note("Undo", undone_lines(undone).iter().map(styled).collect());
        self.fetched_pick = None;
    }

    pub fn change_lines(&self) -> impl Iterator<Item = Line<'static>> {
        self.selected_changes().into_iter().flat_map(|changes| changes.lines.iter().cloned())
    }

    /// What the key for undoing would do now.
    pub fn undo_label(&self) -> Option<&'static str> {
        self.selected_changes().map(|changes| if changes.undone_by.is_some() { "bring it back" } else { "undo" })
    }

    /// Only what is on show can be undone, and only once until it is shown again.
    pub fn offer_undo(&mut self) {
        let Some(Changes { pick, undone_by, shown, .. }) = self.selected_changes() else { return };
        let whose = if self.tab == Tab::Sessions { "all that this session changed" } else { "what this call changed" };
        let verb = if undone_by.is_some() { "Bring back" } else { "Undo" };
        let undo = match undone_by {
            Some(id) => Undo::of(Pick { which: Which::Id(id.clone()), ..pick.clone() }),
            None => Undo { shown: Some(shown.clone()), ..Undo::of(pick.clone()) },
        };
        self.open_dialog(Dialog::Undo { question: format!("{verb} {whose}?"), undo });
        // A session may have changed more since its row was selected.
        self.fetched_pick = None;
    }
}
