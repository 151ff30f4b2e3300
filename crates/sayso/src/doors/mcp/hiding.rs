//! Takes the tools that can never be called out of a page of `tools/list`. All else in it keeps its text.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use sayso_gate::ToolsQuery;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::Gateway;

/// Hiding is a courtesy, since each call is still judged. So a gate that fails or is slow hides nothing.
const GATE_TIMEOUT: Duration = Duration::from_secs(2);

type Fields<'text> = BTreeMap<String, &'text RawValue>;

/// A response to `tools/list`.
pub(super) struct Listing<'text> {
    message: Fields<'text>,
    page: Fields<'text>,
    tools: Vec<&'text RawValue>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl<'text> Listing<'text> {
    pub fn read(response: &'text [u8]) -> Option<Self> {
        let message: Fields<'text> = serde_json::from_slice(response).ok()?;
        let page: Fields<'text> = serde_json::from_str(message.get("result").copied()?.get()).ok()?;
        let tools = serde_json::from_str(page.get("tools").copied()?.get()).ok()?;
        Some(Self { message, page, tools })
    }

    /// The response without the tools that have such a name. `None` if it is to stay as it is.
    pub fn without(self, is_hidden: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
        let Listing { mut message, mut page, mut tools } = self;
        let count = tools.len();
        tools.retain(|tool| name_of(tool).is_none_or(|name| !is_hidden(&name)));
        if tools.len() == count {
            return None;
        }
        let tools = to_raw_value(&tools).ok()?;
        page.insert("tools".to_owned(), &tools);
        let page = to_raw_value(&page).ok()?;
        message.insert("result".to_owned(), &page);
        serde_json::to_vec(&message).ok()
    }
}

fn name_of(tool: &RawValue) -> Option<String> {
    let Named { name } = serde_json::from_str(tool.get()).ok()?;
    Some(name)
}

impl Gateway {
    /// `None` if the response is to stay as it is.
    pub(super) async fn without_denied_tools(&self, response: &[u8]) -> Option<Vec<u8>> {
        let listing = Listing::read(response)?;
        let names = listing.tools.iter().filter_map(|tool| name_of(tool)).map(|name| self.name_in_rules(&name));
        let asking = self.gate.denied_tools(ToolsQuery { session: self.session.clone(), names: names.collect() });
        let denied = tokio::time::timeout(GATE_TIMEOUT, asking).await.ok()?.ok()?;
        let denied: HashSet<String> = denied.into_iter().collect();
        listing.without(|name| denied.contains(&self.name_in_rules(name)))
    }
}
