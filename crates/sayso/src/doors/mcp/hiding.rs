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

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Gateway {
    /// `None` if the response is to stay as it is.
    pub(super) async fn without_denied_tools(&self, response: &[u8]) -> Option<Vec<u8>> {
        let mut message: Fields<'_> = serde_json::from_slice(response).ok()?;
        let mut page: Fields<'_> = serde_json::from_str(message.get("result")?.get()).ok()?;
        let mut tools: Vec<&RawValue> = serde_json::from_str(page.get("tools")?.get()).ok()?;

        let names = tools.iter().filter_map(|tool| self.name_of_listed(tool)).collect();
        let asking = self.gate.denied_tools(ToolsQuery { session: self.session.clone(), names });
        let denied = tokio::time::timeout(GATE_TIMEOUT, asking).await.ok()?.ok()?;
        if denied.is_empty() {
            return None;
        }
        let denied: HashSet<String> = denied.into_iter().collect();
        tools.retain(|tool| self.name_of_listed(tool).is_none_or(|name| !denied.contains(&name)));

        let tools = to_raw_value(&tools).ok()?;
        page.insert("tools".to_owned(), &tools);
        let page = to_raw_value(&page).ok()?;
        message.insert("result".to_owned(), &page);
        serde_json::to_vec(&message).ok()
    }

    fn name_of_listed(&self, tool: &RawValue) -> Option<String> {
        let Named { name } = serde_json::from_str(tool.get()).ok()?;
        Some(self.name_in_rules(&name))
    }
}
