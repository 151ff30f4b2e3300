//! What the inbox asks of the gate, and what comes back.

use sayso_gate::{
    Answer, Answered, Diff, Filter, Gate, GateError, Grant, ModeSwitch, Pick, Record, Revocation, SessionInfo, Undo,
    Undone,
};

const HISTORY_ROWS: usize = 200;

pub enum Errand {
    Answer(Answer),
    Revoke(Revocation),
    SetMode(ModeSwitch),
    Undo(Undo),
    FetchDiff(Pick),
    FetchHistory,
    FetchGrants,
    FetchSessions,
}

pub enum Report {
    Answered(Answered),
    /// A grant or a mode has changed.
    Changed,
    Undone(Undone),
    Diff(Pick, Diff),
    History(Vec<Record>),
    Grants(Vec<Grant>),
    Sessions(Vec<SessionInfo>),
}

impl Errand {
    pub async fn run(self, gate: &dyn Gate) -> Result<Report, GateError> {
        match self {
            Self::Answer(answer) => gate.answer(answer).await.map(Report::Answered),
            Self::Revoke(revocation) => gate.revoke(revocation).await.map(|_| Report::Changed),
            Self::SetMode(switch) => gate.set_mode(switch).await.map(|_| Report::Changed),
            Self::Undo(undo) => gate.undo(undo).await.map(Report::Undone),
            Self::FetchDiff(pick) => gate.diff(pick.clone()).await.map(|diff| Report::Diff(pick, diff)),
            Self::FetchHistory => gate.log(Filter::default(), HISTORY_ROWS).await.map(Report::History),
            Self::FetchGrants => gate.grants().await.map(Report::Grants),
            Self::FetchSessions => gate.sessions().await.map(Report::Sessions),
        }
    }
}
