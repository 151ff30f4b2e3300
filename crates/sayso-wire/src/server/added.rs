//! The methods that the program which runs the server adds to it.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use tokio::task::JoinSet;

use super::extensions::unknown;
use super::{Handled, Response};
use crate::outbox::Outbox;
use crate::rpc::{self, Error, Incoming};

/// Yields the result as it is sent.
type Work = BoxFuture<'static, Result<Box<RawValue>, Error>>;
/// Hands back work that has not started.
type Method = Box<dyn Fn(&Incoming<'_>) -> Work + Send + Sync>;

#[derive(Default)]
pub(super) struct AddedMethods {
    methods: HashMap<&'static str, Method>,
    calls: JoinSet<()>,
}

impl AddedMethods {
    pub fn insert<Params, Output>(
        &mut self,
        name: &'static str,
        handler: impl Fn(Params) -> BoxFuture<'static, Output> + Send + Sync + 'static,
    ) where
        Params: DeserializeOwned + Send + 'static,
        Output: Serialize + 'static,
    {
        let handler = Arc::new(handler);
        let method: Method = Box::new(move |message| {
            let params = message.params_apart::<Params>();
            let handler = handler.clone();
            let work = async move {
                let output = handler(params.await?).await;
                to_raw_value(&output).map_err(Error::internal)
            };
            work.boxed()
        });
        self.methods.insert(name, method);
    }

    pub fn call(&mut self, name: &str, message: &Incoming<'_>, outbox: &Outbox) -> Handled {
        let method = self.methods.get(name).ok_or_else(|| unknown(name))?;
        let work = method(message);
        while self.calls.try_join_next().is_some() {}
        let outbox = outbox.clone();
        let id = message.id.clone();
        self.calls.spawn(async move {
            let outcome = work.await;
            if let Some(id) = id {
                outbox.push(&rpc::response(id, outcome));
            }
        });
        Ok(Response::Apart)
    }

    pub async fn drop_calls(&mut self) {
        self.calls.shutdown().await;
    }
}
