//! The `sayso/…` methods, for clients that ask for them in `initialize`.

use sayso_gate::Question;
use serde::Deserialize;
use serde_json::json;

use super::{Handled, WireServer};
use crate::query::{Query, Withdraw};
use crate::rpc::{self, Error, Incoming};

#[derive(Deserialize)]
struct Identify {
    name: String,
}

impl WireServer {
    pub(super) fn extension(&mut self, method: &str, message: &Incoming<'_>) -> Handled {
        let unknown = || Error::new(Error::UNKNOWN_METHOD, format!("Unexpected method received: {method}"));
        // A relay says who is behind it before that client can speak, and only the first word counts.
        if method == "sayso/identify" && self.approval.is_none() && !self.is_relayed {
            self.name = message.params::<Identify>()?.name;
            self.is_relayed = true;
            return Ok(Some(json!({})));
        }
        if self.link.peer.lock().capabilities.sayso.is_none() {
            return Err(unknown());
        }
        match method {
            "sayso/ask" => self.ask(message),
            "sayso/withdraw" => self.withdraw(message),
            _ => self.query(Query::read(method, message).ok_or_else(unknown)??, message),
        }
    }

    fn ask(&mut self, message: &Incoming<'_>) -> Handled {
        let question: Question = message.params()?;
        while let Some(done) = self.questions.try_join_next() {
            if let Ok(question_id) = done {
                self.withdrawals.remove(&question_id);
            }
        }
        let gate = self.gate.clone();
        let link = self.link.clone();
        let id = message.id.clone();
        let question_id = question.id.clone();
        let asking = self.questions.spawn(async move {
            let outcome = gate.ask(question).await;
            link.outbox.push(&rpc::response(id, Ok(&outcome)));
            outcome.request_id
        });
        self.withdrawals.insert(question_id, asking);
        Ok(None)
    }

    fn withdraw(&mut self, message: &Incoming<'_>) -> Handled {
        let Withdraw { id } = message.params()?;
        if let Some(asking) = self.withdrawals.remove(&id) {
            asking.abort();
        }
        Ok(Some(json!({})))
    }

    fn query(&mut self, mut query: Query, message: &Incoming<'_>) -> Handled {
        if let Some(author) = query.author_mut()
            && (author.is_empty() || self.is_relayed)
        {
            author.clone_from(&self.name);
        }
        let gate = self.gate.clone();
        let link = self.link.clone();
        let id = message.id.clone();
        self.queries.spawn(async move {
            // A listing can be large, so it is not even made while the client is not reading.
            if !matches!(query, Query::Answer(_)) {
                link.outbox.room().await;
            }
            let outcome = query.put_to(gate.as_ref()).await.map_err(Error::from);
            if let Some(id) = id {
                link.outbox.push(&rpc::response(id, outcome));
            }
        });
        Ok(None)
    }
}
