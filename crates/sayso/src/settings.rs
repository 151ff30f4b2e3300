//! The daemon's part of `config.toml`. The agent reads its own part of the same file.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use sayso_gate::{Home, PolicyFiles};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub notify: Notify,
    pub otlp: Option<Otlp>,
    pub web: Web,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// Whether to run a notifier, be it the desktop's own or `command`.
    pub desktop: bool,
    /// Run in place of the desktop's own notifier, with the title and the text as two more arguments.
    pub command: Vec<String>,
    /// A URL to post each notification to.
    pub webhook: Option<String>,
    /// Without one, it is guessed from the webhook's URL.
    pub format: Option<WebhookFormat>,
}

impl Default for Notify {
    fn default() -> Self {
        Self { desktop: true, command: Vec::new(), webhook: None, format: None }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WebhookFormat {
    Ntfy,
    Slack,
}

/// The OpenTelemetry collector that the log is exported to.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Otlp {
    pub endpoint: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    /// The https:// address of the person's own tunnel to the web inbox.
    pub public_url: Option<String>,
}

impl Settings {
    pub fn read(home: &Home) -> Result<Self> {
        let file = home.config_file();
        let text = PolicyFiles::read(&file).map_err(|why| anyhow!("cannot read {}: {why}", file.display()))?;
        let Some(text) = text else { return Ok(Self::default()) };
        Ok(sayso_common::parse_config(&file.to_string_lossy(), &text)?)
    }
}
