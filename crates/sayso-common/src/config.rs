//! Reads a configuration, with errors that say where the fault is.

use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

struct Fault {
    line: usize,
    key: String,
    why: String,
}

/// Reads TOML, or JSON if it starts with a brace. An error names the source, the line and the key.
pub fn parse_config<T: DeserializeOwned>(source: &str, text: &str) -> Result<T, ConfigError> {
    let text = text.trim_start_matches('\u{feff}');
    let parsed = if text.trim_start().starts_with('{') { from_json(text) } else { from_toml(text) };
    parsed.map_err(|Fault { line, key, why }| {
        let is_at_top = matches!(key.as_str(), "" | "." | "?");
        let place = if is_at_top { String::new() } else { format!(" at `{key}`") };
        ConfigError(format!("{source}:{line}:{place} {why}"))
    })
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let fault = |error: &serde_json::Error, key: String| Fault { line: error.line(), key, why: error.to_string() };
    let mut json = serde_json::Deserializer::from_str(text);
    let value =
        serde_path_to_error::deserialize(&mut json).map_err(|error| fault(error.inner(), error.path().to_string()))?;
    json.end().map_err(|error| fault(&error, String::new()))?;
    Ok(value)
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let toml = toml::Deserializer::parse(text).map_err(|error| syntax_fault(text, &error))?;
    serde_path_to_error::deserialize(toml)
        .map_err(|error| Fault { key: error.path().to_string(), ..toml_fault(text, error.inner()) })
}

/// The parser takes a bare word for a slip in `nan`, `inf`, `true` or `false`.
fn syntax_fault(text: &str, error: &toml::de::Error) -> Fault {
    let fault = toml_fault(text, error);
    let line = text.lines().nth(fault.line - 1).unwrap_or_default();
    let is_bare = line.split_once('=').is_some_and(|(_, value)| value.trim_start().starts_with(char::is_alphabetic));
    if !is_bare {
        return fault;
    }
    Fault { why: format!("{}. If it is text, put it in quotes", fault.why), ..fault }
}

/// Its key is the one on the same line, if any.
fn toml_fault(text: &str, error: &toml::de::Error) -> Fault {
    let offset = error.span().map_or(0, |span| span.start);
    let before = text.get(..offset).unwrap_or_default();
    let start_of_line = before.rsplit('\n').next().unwrap_or_default();
    let key = start_of_line.split_once('=').map_or("", |(key, _)| key.trim());
    Fault { line: before.matches('\n').count() + 1, key: key.to_owned(), why: error.message().to_owned() }
}
