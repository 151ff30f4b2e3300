//! What an MCP tool returns, in Wire's shape.

use rmcp::model::{CallToolResult, ContentBlock};
use sayso_wire::{Content, ContentPart, Media, ToolReturn};
use serde_json::json;

use crate::tools::MAX_OUTPUT_BYTES;

pub(super) fn returned(result: CallToolResult) -> ToolReturn {
    let mut parts: Vec<ContentPart> = result.content.into_iter().map(part).collect();
    truncate(&mut parts);
    let is_error = result.is_error.unwrap_or_default();
    ToolReturn { is_error, output: Content::Parts(parts), ..ToolReturn::ok("", "") }
}

fn part(block: ContentBlock) -> ContentPart {
    match block {
        ContentBlock::Text(text) => ContentPart::Text { text: text.text },
        ContentBlock::Image(image) => ContentPart::ImageUrl { image_url: media(&image.mime_type, &image.data) },
        ContentBlock::Audio(audio) => ContentPart::AudioUrl { audio_url: media(&audio.mime_type, &audio.data) },
        other => ContentPart::Text { text: json!(other).to_string() },
    }
}

fn media(mime_type: &str, base64: &str) -> Media {
    Media { url: format!("data:{mime_type};base64,{base64}"), id: None }
}

/// The texts share one limit. Media do not count.
fn truncate(parts: &mut [ContentPart]) {
    let mut room = MAX_OUTPUT_BYTES;
    for part in parts {
        let ContentPart::Text { text } = part else { continue };
        let kept = text.floor_char_boundary(room);
        room -= kept;
        if kept < text.len() {
            *text = format!("{}[… truncated]", &text[..kept]);
        }
    }
}
