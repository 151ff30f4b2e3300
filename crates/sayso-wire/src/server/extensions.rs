//! The `sayso/…` methods, for clients that ask for them in `initialize`.

use sayso_gate::{Outcome, Question};
use serde::Deserialize;
use tokio::task::AbortHandle;

use super::{Handled, Response, Route, WireServer};
use crate::query::{Found, Query, ViewQuery, Withdraw};
use crate::rpc::{self, Error, Incoming};
use crate::view::Extent;

/// How many questions of a client that has gone are withdrawn before other clients get a turn.
const WITHDRAWN_AT_ONCE: usize = 128;

/// The parameters of `sayso/identify`.
#[derive(Deserialize)]
struct Identify {
    name: String,
}

impl WireServer {
    pub(super) async fn extension(&mut self, method: &str, message: &Incoming<'_>) -> Handled {
        // A relay says who is behind it before that client can speak, and only the first word counts.
        let may_identify = self.approval.is_none() && !self.is_relayed;
        if method == "sayso/identify" && may_identify {
            return self.identify(message);
        }
        if !self.link.is_extended() {
            return Err(unknown(method));
        }
        match method {
            "sayso/ask" => self.ask(message).await,
            "sayso/withdraw" => self.withdraw(message),
            "sayso/view" => self.view(message),
            _ if Query::has_method(method) => self.query(message),
            // Whoever is behind a relay may be on another machine.
            _ if self.is_relayed => Err(unknown(method)),
            _ => self.added.call(method, message, &self.link.outbox),
        }
    }

    fn identify(&mut self, message: &Incoming<'_>) -> Handled {
        let Identify { name } = message.params()?;
        self.name = name;
        self.is_relayed = true;
        Response::empty()
    }

    async fn ask(&mut self, message: &Incoming<'_>) -> Handled {
        let question: Question = message.params_apart().await?;
        let route = if self.is_relayed { Route::Relayed } else { Route::Direct };
        if let Some(screen) = &self.screen
            && let Err(why) = screen(&question, route)
        {
            return Response::now(&Outcome::error(&question.id, why));
        }
        self.forget_ended_questions();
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
        Ok(Response::Apart)
    }

    fn forget_ended_questions(&mut self) {
        while let Some(done) = self.questions.try_join_next() {
            // Its id may have been asked again, and that question must still be withdrawable.
            if let Ok(question_id) = done
                && self.withdrawals.get(&question_id).is_some_and(AbortHandle::is_finished)
            {
                self.withdrawals.remove(&question_id);
            }
        }
    }

    fn withdraw(&mut self, message: &Incoming<'_>) -> Handled {
        let Withdraw { id } = message.params()?;
        if let Some(asking) = self.withdrawals.remove(&id) {
            asking.abort();
        }
        Response::empty()
    }

    pub(super) async fn withdraw_all(&mut self) {
        for (count, asking) in self.withdrawals.values().enumerate() {
            if count > 0 && count % WITHDRAWN_AT_ONCE == 0 {
                tokio::task::yield_now().await;
            }
            asking.abort();
        }
        self.questions.shutdown().await;
    }

    fn view(&self, message: &Incoming<'_>) -> Handled {
        let ViewQuery { id: request_id, from } = message.params()?;
        let Some(&lay_out) = self.link.layout.get() else { return Err(unknown("sayso/view")) };
        let Some(request) = self.link.approvals.lock().shown.get(&request_id).cloned() else {
            return Err(Error::new(Error::INVALID_PARAMS, "That request is not waiting"));
        };
        if let Some(id) = message.id.clone() {
            self.link.outbox.push_large(id.clone(), move || {
                serde_json::to_vec(&rpc::response(id, Ok(lay_out(&request, Extent::Part { from }))))
            });
        }
        Ok(Response::Apart)
    }

    fn query(&mut self, message: &Incoming<'_>) -> Handled {
        let mut query: Query = message.method_and_params()?;
        if let Some(author) = query.author_mut()
            && (author.is_empty() || self.is_relayed)
        {
            author.clone_from(&self.name);
        }
        let gate = self.gate.clone();
        let link = self.link.clone();
        let id = message.id.clone();
        let needs_all_in = match &query {
            Query::Answer(answer) => answer.request_id.starts_with(sayso_gate::FAR),
            other => matches!(other, Query::Pending { .. } | Query::PendingPage(_)),
        };
        let restored = self.restored.clone().filter(|_| needs_all_in);
        let layout = self.stored_layout.filter(|_| link.wants_views());
        self.queries.spawn(async move {
            if let Some(restored) = restored {
                restored.await;
            }
            // A listing can be large, so it is not even made while the client is not reading.
            if !matches!(query, Query::Answer(_)) {
                link.outbox.room().await;
            }
            let outcome = query.put_to(gate.as_ref(), layout).await.map_err(Error::from);
            let Some(id) = id else { return };
            if outcome.as_ref().is_ok_and(Found::may_be_large) {
                link.outbox.push_large(id.clone(), move || serde_json::to_vec(&rpc::response(id, outcome)));
            } else {
                link.outbox.push(&rpc::response(id, outcome));
            }
        });
        Ok(Response::Apart)
    }
}

pub(super) fn unknown(method: &str) -> Error {
    Error::new(Error::UNKNOWN_METHOD, format!("Unexpected method received: {method}"))
}
