//! Finds the model to use, from a configuration in Kimi CLI's format or from the environment.

use std::collections::BTreeMap;
use std::path::Path;

use sayso_common::{ConfigError, parse_config};
use serde::Deserialize;

use crate::model::{Model, Provider, ProviderKind};

/// Commands never inherit these.
pub const KEY_VARIABLES: &[&str] = &[
    "KIMI_API_KEY",
    "MOONSHOT_API_KEY",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
];

/// Unknown keys are ignored.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    default_model: String,
    default_thinking: bool,
    providers: BTreeMap<String, Provider>,
    models: BTreeMap<String, ModelConfig>,
    pub loop_control: LoopControl,
}

#[derive(Debug, Clone, Deserialize)]
struct ModelConfig {
    provider: String,
    model: String,
    #[serde(default = "usual_context_size")]
    max_context_size: std::num::NonZeroU64,
    capabilities: Option<Vec<String>>,
}

fn usual_context_size() -> std::num::NonZeroU64 {
    std::num::NonZeroU64::MIN.saturating_add(127_999)
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct LoopControl {
    #[serde(alias = "max_steps_per_run")]
    pub max_steps_per_turn: u32,
    /// Attempts in all, the first included.
    pub max_retries_per_step: u32,
}

impl Default for LoopControl {
    fn default() -> Self {
        Self { max_steps_per_turn: 1000, max_retries_per_step: 3 }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| ConfigError(format!("cannot read {}: {error}", path.display())))?;
        parse_config(&path.to_string_lossy(), &text)
    }

    /// Sayso's own file if it has a model, else Kimi CLI's.
    pub fn find(own: &Path, home: &Path) -> Result<Self, ConfigError> {
        let kimi = variable("KIMI_SHARE_DIR").map_or_else(|| home.join(".kimi"), Into::into).join("config.toml");
        let config = if own.exists() { Self::read(own)? } else { Self::default() };
        if config.models.is_empty() && kimi.exists() { Self::read(&kimi) } else { Ok(config) }
    }

    /// The model called `name`, or the default one. An error says why there is none; a server still starts.
    pub fn model(&self, name: Option<&str>, thinking: Option<bool>) -> Result<Model, String> {
        let name = name.unwrap_or(&self.default_model);
        let (mut provider, mut model) = match self.models.get(name) {
            Some(model) => {
                let missing =
                    || format!("The model `{name}` names the provider `{}`, which is not configured", model.provider);
                (self.providers.get(&model.provider).ok_or_else(missing)?.clone(), model.clone())
            }
            None => from_environment(name)?,
        };
        if provider.kind == ProviderKind::Kimi {
            provider.api_key = variable("KIMI_API_KEY").unwrap_or(provider.api_key);
            provider.base_url = variable("KIMI_BASE_URL").unwrap_or(provider.base_url);
            model.model = variable("KIMI_MODEL_NAME").filter(|_| self.models.contains_key(name)).unwrap_or(model.model);
        }
        if provider.api_key.is_empty() {
            provider.api_key = provider
                .kind
                .key_variables()
                .iter()
                .find_map(|name| provider.env.get(*name).cloned())
                .unwrap_or_default();
        }
        let capabilities = model.capabilities.unwrap_or_default();
        let can_think = capabilities.iter().any(|capability| capability.ends_with("thinking"));
        let thinking = can_think.then(|| thinking.unwrap_or(self.default_thinking));
        Model::new(provider, model.model, model.max_context_size.get(), capabilities, thinking)
    }
}

/// A model named `PROVIDER/MODEL`, or one whose name or key shows its provider.
fn from_environment(name: &str) -> Result<(Provider, ModelConfig), String> {
    use ProviderKind::{Anthropic, Gemini, Kimi, OpenaiLegacy, OpenaiResponses};
    let openai = if variable("OPENAI_BASE_URL").is_some() { OpenaiLegacy } else { OpenaiResponses };
    let vendors: [(&str, ProviderKind, &[&str], &str, &str); 5] = [
        ("kimi", Kimi, &["kimi", "moonshot"], "KIMI_BASE_URL", "https://api.moonshot.ai/v1"),
        ("openai", openai, &["gpt", "o1", "o3", "o4"], "OPENAI_BASE_URL", "https://api.openai.com/v1"),
        ("anthropic", Anthropic, &["claude"], "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
        ("gemini", Gemini, &["gemini"], "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
        ("ollama", OpenaiLegacy, &[], "OLLAMA_BASE_URL", "http://127.0.0.1:11434/v1"),
    ];
    let no_model = "No model is set. Set a key such as ANTHROPIC_API_KEY and pass --model, or try `sayso demo`";
    let name = if name.is_empty() {
        format!("kimi/{}", variable("KIMI_MODEL_NAME").ok_or(no_model)?)
    } else {
        name.to_owned()
    };
    let key_of = |kind: ProviderKind| kind.key_variables().iter().find_map(|name| variable(name));
    let named = vendors.iter().find_map(|vendor| Some((vendor, name.strip_prefix(vendor.0)?.strip_prefix('/')?)));
    let is_ready = |vendor: &&(&str, ProviderKind, &[&str], &str, &str)| {
        vendor.0 != "ollama" && (key_of(vendor.1).is_some() || variable(vendor.3).is_some())
    };
    let by_name = vendors.iter().find(|vendor| vendor.2.iter().any(|start| name.starts_with(start)));
    let by_address = || vendors.iter().find(|vendor| variable(vendor.3).is_some());
    let guessed = by_name.filter(is_ready).or_else(by_address).or(by_name).or_else(|| vendors.iter().find(is_ready));
    let unknown = || {
        format!(
            "The model `{name}` is not configured. Name its provider, as in `ollama/{name}`, or add it to config.toml"
        )
    };
    let (&(vendor, kind, _, url_variable, url), model) =
        named.or(guessed.map(|vendor| (vendor, name.as_str()))).ok_or_else(unknown)?;
    let api_key = key_of(kind).filter(|_| vendor != "ollama").unwrap_or_default();
    if api_key.is_empty() && vendor != "ollama" && variable(url_variable).is_none() {
        return Err(format!("The model `{name}` needs a key. Set {}", kind.key_variables().join(" or ")));
    }
    let base_url = variable(url_variable).unwrap_or_else(|| url.to_owned());
    let capabilities = Some(vec!["image_in".to_owned()]);
    let model = ModelConfig {
        provider: String::new(),
        model: model.to_owned(),
        max_context_size: usual_context_size(),
        capabilities,
    };
    Ok((Provider { kind, base_url, api_key, env: BTreeMap::new(), custom_headers: BTreeMap::new() }, model))
}
