//! What the server says of its tools.
//!
//! A client may call a tool from a list that it kept, but a grant is bound to what the server says now. So we note
//! the lists that pass by, and ask for one ourselves when a tool is in none of them.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use sayso_policy::tool_fingerprint;
use sayso_wire::Outbox;
use sayso_wire::rpc::{self, Incoming};
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::sync::{Mutex, oneshot};

use crate::doors::proxy::key;

const LISTING_TIMEOUT: Duration = Duration::from_secs(3);
/// The ids of our own requests start with this.
const OWN_ID: &str = "sayso-tools-";
/// A call's headers did not fit its tool's schema, so that has changed since it was listed.
const HEADER_MISMATCH: i64 = -32020;
/// Tools past these limits count as not listed.
const MAX_TOOLS: usize = 10_000;
const MAX_NAME_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Catalogue {
    /// By name.
    tools: RefCell<HashMap<String, Tool>>,
    /// The ids of the client's `tools/list` requests.
    client_listings: RefCell<HashSet<String>>,
    one_listing_at_a_time: Mutex<()>,
    /// We have asked for the whole list since it last changed.
    is_listed: Cell<bool>,
    own_listing: RefCell<Option<OwnListing>>,
}

/// The page that we have asked for.
struct OwnListing {
    id: String,
    /// Who waits to hear the cursor of the next.
    waiting: oneshot::Sender<Value>,
}

#[derive(Clone)]
pub(super) struct Tool {
    pub fingerprint: String,
    /// The server says that it only reads.
    pub claims_read_only: bool,
}

/// The parameters of our own `tools/list`.
#[derive(Serialize)]
struct PageRequest {
    #[serde(rename = "_meta")]
    meta: Map<String, Value>,
    /// Null for the first page.
    #[serde(skip_serializing_if = "Value::is_null")]
    cursor: Value,
}

impl Catalogue {
    /// The client has asked for a page under this id.
    pub fn expect_page(&self, id: Option<&Value>) {
        self.client_listings.borrow_mut().insert(key(id));
    }

    /// Returns whether a response to the client is a page of tools, and notes them if so.
    pub fn overhear(&self, response: &Incoming<'_>) -> bool {
        if response.error.is_some() && response.outcome::<()>().is_err_and(|error| error.code == HEADER_MISMATCH) {
            self.forget();
        }
        let is_page = self.client_listings.borrow_mut().remove(&key(response.id.as_ref()));
        if is_page {
            self.note_tools(&response.outcome().unwrap_or_default());
        }
        is_page
    }

    pub fn has_asked_for(response: &Incoming<'_>) -> bool {
        response.id.as_ref().and_then(Value::as_str).is_some_and(|id| id.starts_with(OWN_ID))
    }

    /// Any but the page that we last asked for is dropped.
    pub fn take_own_page(&self, response: &Incoming<'_>) {
        let id = response.id.as_ref().and_then(Value::as_str);
        let Some(listing) = self.own_listing.borrow_mut().take_if(|listing| id == Some(listing.id.as_str())) else {
            return;
        };
        let page: Value = response.outcome().unwrap_or_default();
        self.note_tools(&page);
        let _ = listing.waiting.send(page["nextCursor"].clone());
    }

    /// A page is read loosely, so that one odd tool does not hide the others.
    fn note_tools(&self, page: &Value) {
        let Some(listed) = page["tools"].as_array() else { return };
        let mut tools = self.tools.borrow_mut();
        for description in listed {
            let Some(name) = description["name"].as_str() else { continue };
            if !has_room_for(name, &tools) {
                continue;
            }
            let claims_read_only = description["annotations"]["readOnlyHint"] == true;
            tools.insert(name.to_owned(), Tool { fingerprint: tool_fingerprint(description), claims_read_only });
        }
    }

    /// After the server has said that its list changed.
    pub fn forget(&self) {
        self.tools.borrow_mut().clear();
        self.is_listed.set(false);
    }

    /// `meta` is that of the call, and goes with any request that we make for it.
    pub async fn describe(&self, name: &str, meta: &Value, server: &Outbox) -> Tool {
        if !self.knows(name) {
            let listed = tokio::time::timeout(LISTING_TIMEOUT, self.list_until_known(name, meta, server)).await;
            if listed.is_err() {
                self.is_listed.set(true);
            }
        }
        let known = self.tools.borrow().get(name).cloned();
        known.unwrap_or_else(|| Tool { fingerprint: "not listed".to_owned(), claims_read_only: false })
    }

    fn knows(&self, name: &str) -> bool {
        self.tools.borrow().contains_key(name)
    }

    async fn list_until_known(&self, name: &str, meta: &Value, server: &Outbox) {
        let _alone = self.one_listing_at_a_time.lock().await;
        let mut meta = meta.as_object().cloned().unwrap_or_default();
        meta.remove("progressToken");
        let mut request = PageRequest { meta, cursor: Value::Null };
        while !self.knows(name) && !self.is_listed.get() {
            let (waiting, next_cursor) = oneshot::channel();
            let id = format!("{OWN_ID}{}", uuid::Uuid::new_v4());
            self.own_listing.replace(Some(OwnListing { id: id.clone(), waiting }));
            server.push(&rpc::request(id, "tools/list", &request));
            request.cursor = next_cursor.await.unwrap_or_default();
            self.is_listed.set(request.cursor.is_null());
        }
    }
}

/// Whether a map by the names of tools may take this one. A server could list new ones for ever.
pub(super) fn has_room_for<T>(name: &str, tools: &HashMap<String, T>) -> bool {
    name.len() <= MAX_NAME_BYTES && (tools.len() < MAX_TOOLS || tools.contains_key(name))
}
