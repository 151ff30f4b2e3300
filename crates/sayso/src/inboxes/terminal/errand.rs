//! What the inbox asks of the gate, and what comes back.

use sayso_gate::{
    Answer, Answered, Departure, Diff, Gate, GateError, Grant, History, HistoryQuery, Missed, ModeSwitch, Pick,
    Preview, Return, Revocation, SessionInfo, Status, Undo, Undone,
};

pub enum Errand {
    Answer(Answer),
    Preview(Answer),
    Revoke(Revocation),
    SetMode(ModeSwitch),
    GoAway(Departure),
    ComeBack,
    Undo(Undo),
    FetchStatus,
    FetchDiff(Pick),
    FetchHistory(HistoryQuery),
    FetchGrants,
    FetchSessions,
}

pub enum Report {
    Answered { request_id: String, receipt: Result<Answered, GateError> },
    Preview(Answer, Result<Preview, GateError>),
    Status(Result<Status, GateError>),
    Revoked(Grant),
    ModeSet(ModeSwitch),
    WentAway,
    Missed(Missed),
    Undone(Undone),
    Diff(Pick, Diff),
    History(HistoryQuery, History),
    Grants(Vec<Grant>),
    Sessions(Vec<SessionInfo>),
}

impl Errand {
    pub async fn run(self, gate: &dyn Gate) -> Result<Report, GateError> {
        match self {
            Self::Answer(answer) => {
                let request_id = answer.request_id.clone();
                Ok(Report::Answered { request_id, receipt: gate.answer(answer).await })
            }
            Self::Preview(answer) => Ok(Report::Preview(answer.clone(), gate.preview(answer).await)),
            Self::Revoke(revocation) => gate.revoke(revocation).await.map(Report::Revoked),
            Self::SetMode(switch) => gate.set_mode(switch.clone()).await.map(|_| Report::ModeSet(switch)),
            Self::GoAway(departure) => gate.go_away(departure).await.map(|_| Report::WentAway),
            Self::ComeBack => gate.come_back(Return::default()).await.map(Report::Missed),
            Self::Undo(undo) => gate.undo(undo).await.map(Report::Undone),
            Self::FetchStatus => Ok(Report::Status(gate.status().await)),
            Self::FetchDiff(pick) => gate.diff(pick.clone()).await.map(|diff| Report::Diff(pick, diff)),
            Self::FetchHistory(query) => history(gate, &query).await.map(|page| Report::History(query, page)),
            Self::FetchGrants => gate.grants().await.map(Report::Grants),
            Self::FetchSessions => gate.sessions().await.map(Report::Sessions),
        }
    }
}

/// What is newer than a known record is fetched whole, so that the list has no gap.
async fn history(gate: &dyn Gate, query: &HistoryQuery) -> Result<History, GateError> {
    let mut history = gate.history(query.clone()).await?;
    while query.filter.after > 0 && history.next.is_some() {
        let page = gate.history(HistoryQuery { before: history.next, ..query.clone() }).await?;
        history.entries.extend(page.entries);
        history.next = page.next;
    }
    Ok(history)
}
