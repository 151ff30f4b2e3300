//! The `sayso/…` methods, for clients that ask for them in `initialize`.

use sayso_gate::{Query, Question};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Handled, WireServer};
use crate::rpc::{self, Error, Incoming};

impl WireServer {
    pub(super) fn extension(&mut self, method: &str, message: &Incoming<'_>) -> Handled {
        let unknown = || Error::new(Error::UNKNOWN_METHOD, format!("Unexpected method received: {method}"));
        match method {
            // A relay says who is behind it before that client can speak, and only the first word counts.
            "sayso/identify" if self.approval.is_none() && self.name.1 => {
                self.name = (message.params::<Named>()?.name, false);
                Ok(Some(json!({})))
            }
            _ if !method.starts_with("sayso/") || self.link.peer.lock().capabilities.sayso.is_none() => Err(unknown()),
            "sayso/ask" => self.ask(message),
            "sayso/withdraw" => {
                self.withdrawals.remove(&message.params::<Withdrawn>()?.id).inspect(|asking| asking.abort());
                Ok(Some(json!({})))
            }
            _ => {
                let query = serde_json::from_value(json!({ "method": method, "params": message.params::<Value>()? }));
                self.query(
                    query.map_err(|why| match why.to_string() {
                        why if why.starts_with("unknown variant `sayso/") => unknown(),
                        why => Error::new(
                            Error::INVALID_PARAMS,
                            format!("Invalid parameters for method `{method}`: {why}"),
                        ),
                    })?,
                    message,
                )
            }
        }
    }

    fn ask(&mut self, message: &Incoming<'_>) -> Handled {
        let question: Question = message.params()?;
        while let Some(done) = self.questions.try_join_next() {
            done.map(|id| self.withdrawals.remove(&id)).ok();
        }
        let (gate, link, id, key) = (self.gate.clone(), self.link.clone(), message.id.clone(), question.id.clone());
        let asking = self.questions.spawn(async move {
            let outcome = gate.ask(question).await;
            link.outbox.push(&rpc::response(id, Ok(&outcome)));
            outcome.request_id
        });
        self.withdrawals.insert(key, asking);
        Ok(None)
    }

    fn query(&mut self, mut query: Query, message: &Incoming<'_>) -> Handled {
        if let Query::Answer(sayso_gate::Answer { by, .. }) | Query::Revoke { by, .. } | Query::Mode { by, .. } =
            &mut query
            && (by.is_empty() || !self.name.1)
        {
            by.clone_from(&self.name.0);
        }
        let (gate, link, id) = (self.gate.clone(), self.link.clone(), message.id.clone());
        self.queries.spawn(async move {
            // A listing can be large, so it is not even made while the client is not reading.
            if !matches!(query, Query::Answer(_)) {
                link.outbox.room().await;
            }
            let outcome = gate.query(query).await.map_err(Error::from);
            id.inspect(|id| link.outbox.push(&rpc::response(id, outcome)));
        });
        Ok(None)
    }
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Withdrawn {
    id: String,
}
