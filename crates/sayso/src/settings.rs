//! The daemon's part of `config.toml`. The agent reads its own part of the same file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use reqwest::header::{HeaderMap, HeaderName};
use sayso_gate::{Home, PolicyFiles};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::network::web_url;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The gate reads this by itself. It is here so that a wrong value is reported.
    #[serde(rename = "checkpoints")]
    _checkpoints: bool,
    pub network: Network,
    pub notify: Notify,
    pub otlp: Option<Otlp>,
    pub web: Web,
}

/// How the collector and the webhook are reached. What is not set here comes from the person's login shell.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// An empty one means none.
    pub proxy: Option<String>,
    /// Hosts that are reached directly, as in `NO_PROXY`.
    pub no_proxy: Option<String>,
    /// Certificates to trust beside the system's, in PEM.
    pub ca_file: Option<PathBuf>,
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
    /// Whether the webhook gets each call's text, masked, and not only what the call does.
    pub webhook_text: bool,
    /// Without one, it is guessed from the webhook's URL.
    pub format: Option<WebhookFormat>,
}

impl Default for Notify {
    fn default() -> Self {
        Self { desktop: true, command: Vec::new(), webhook: None, webhook_text: false, format: None }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WebhookFormat {
    Ntfy,
    Slack,
}

/// The OpenTelemetry collector that the log is exported to.
#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Otlp {
    pub endpoint: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

impl Otlp {
    pub fn url(&self) -> Result<Url> {
        web_url(&self.endpoint).context("`otlp.endpoint`")
    }

    pub fn header_map(&self) -> Result<HeaderMap> {
        let mut map = HeaderMap::new();
        for (name, value) in &self.headers {
            let name: HeaderName = name.parse().context("`otlp.headers`")?;
            map.append(name, value.parse().context("`otlp.headers`")?);
        }
        Ok(map)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    /// The https:// address of the person's own tunnel to the web inbox.
    pub public_url: Option<String>,
}

impl Settings {
    pub fn read(home: &Home) -> Result<Self> {
        read_as(home)
    }
}

/// Gives the default if there is no file.
pub fn read_as<T: Default + DeserializeOwned>(home: &Home) -> Result<T> {
    let file = home.config_file();
    let text = PolicyFiles::read(&file).map_err(|why| anyhow!("cannot read {}: {why}", file.display()))?;
    let Some(text) = text else { return Ok(T::default()) };
    Ok(sayso_common::parse_config(&file.to_string_lossy(), &text)?)
}
