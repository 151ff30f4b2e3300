//! The waiting requests, a page at a time.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::display::{Block, DisplayBlock};
use crate::fitness::Contents;
use crate::request::Request;

const MAX_REQUESTS: usize = 2000;
/// A page ends with the request that takes it past this weight.
const MAX_WEIGHT: usize = 4 << 20;
/// What one item of a list adds to the weight, besides its text.
const ITEM_WEIGHT: usize = 16;

/// Which of the waiting requests to give.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PageQuery {
    /// The `next` of the page before.
    pub after: Option<Cursor>,
    /// Only requests whose id ends in this.
    pub id_ends_with: String,
}

/// A place among the waiting requests, which holds while others come and go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Cursor {
    pub asked_at: i64,
    pub arrival: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    /// The oldest first.
    pub requests: Vec<Arc<Request>>,
    /// Null on the last page.
    pub next: Option<Cursor>,
}

pub struct Placed<'a> {
    pub place: Cursor,
    pub request: &'a Arc<Request>,
}

impl PageQuery {
    /// `waiting` may come in any order.
    pub(crate) fn page_of<'a>(&self, waiting: impl Iterator<Item = Placed<'a>>) -> Page {
        let later = waiting.filter(|placed| Some(placed.place) > self.after);
        let mut wanted: Vec<_> = later.filter(|placed| placed.request.id.ends_with(&self.id_ends_with)).collect();
        let count = wanted.len();
        if count > MAX_REQUESTS {
            wanted.select_nth_unstable_by_key(MAX_REQUESTS, |placed| placed.place);
            wanted.truncate(MAX_REQUESTS);
        }
        wanted.sort_unstable_by_key(|placed| placed.place);

        let mut requests = Vec::new();
        let mut last = None;
        let mut weight = 0;
        for Placed { place, request } in wanted {
            requests.push(request.clone());
            last = Some(place);
            weight += request.weight();
            if weight > MAX_WEIGHT {
                break;
            }
        }
        let next = if requests.len() < count { last } else { None };
        Page { requests, next }
    }
}

impl Request {
    /// Roughly how many bytes it has to show, found without reading them.
    pub fn weight(&self) -> usize {
        let mut weight = self.ask.sender.len() + self.ask.action.len() + self.ask.description.len();
        weight += self.ask.display.iter().map(block_weight).sum::<usize>();
        if let Some(call) = &self.ask.call {
            let mut contents = Contents::default();
            contents.add(call);
            weight += contents.values.into_iter().map(value_weight).sum::<usize>();
            weight += call.command().map_or(0, str::len);
        }
        weight
    }
}

fn block_weight(block: &DisplayBlock) -> usize {
    let text = match block {
        DisplayBlock::Known(Block::Shell { command, .. }) => command.len(),
        DisplayBlock::Known(Block::Diff { old_text, new_text, .. }) => old_text.len() + new_text.len(),
        DisplayBlock::Known(Block::Todo { items }) => items.iter().map(|item| ITEM_WEIGHT + item.title.len()).sum(),
        DisplayBlock::Known(Block::Brief { text }) => text.len(),
        DisplayBlock::Known(Block::BackgroundTask { description, .. }) => description.len(),
        DisplayBlock::Other(value) => value_weight(value),
    };
    ITEM_WEIGHT + text
}

fn value_weight(value: &Value) -> usize {
    let inside = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(value_weight).sum(),
        Value::Object(fields) => fields.iter().map(|(name, field)| name.len() + value_weight(field)).sum(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    };
    ITEM_WEIGHT + inside
}
