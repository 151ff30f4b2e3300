//! The providers that need no configuration: a key or an address in the environment is enough.

use std::collections::BTreeMap;

use super::{Choice, ModelConfig, usual_context_size, variable};
use crate::model::{Provider, ProviderKind};

const NO_MODEL: &str = "No model is set. Set a key such as ANTHROPIC_API_KEY and pass --model, or try `sayso demo`";

struct Vendor {
    /// As in `VENDOR/MODEL`.
    name: &'static str,
    kind: ProviderKind,
    /// What it speaks at an address that the person has set.
    kind_elsewhere: ProviderKind,
    /// How the names of its models start.
    model_prefixes: &'static [&'static str],
    url_variable: &'static str,
    usual_url: &'static str,
    takes_key: bool,
}

/// In the order in which they are guessed.
const VENDORS: &[Vendor] = &[
    Vendor {
        name: "kimi",
        kind: ProviderKind::Kimi,
        kind_elsewhere: ProviderKind::Kimi,
        model_prefixes: &["kimi", "moonshot"],
        url_variable: "KIMI_BASE_URL",
        usual_url: "https://api.moonshot.ai/v1",
        takes_key: true,
    },
    Vendor {
        name: "openai",
        kind: ProviderKind::OpenaiResponses,
        kind_elsewhere: ProviderKind::OpenaiLegacy,
        model_prefixes: &["gpt", "o1", "o3", "o4"],
        url_variable: "OPENAI_BASE_URL",
        usual_url: "https://api.openai.com/v1",
        takes_key: true,
    },
    Vendor {
        name: "anthropic",
        kind: ProviderKind::Anthropic,
        kind_elsewhere: ProviderKind::Anthropic,
        model_prefixes: &["claude"],
        url_variable: "ANTHROPIC_BASE_URL",
        usual_url: "https://api.anthropic.com",
        takes_key: true,
    },
    Vendor {
        name: "gemini",
        kind: ProviderKind::Gemini,
        kind_elsewhere: ProviderKind::Gemini,
        model_prefixes: &["gemini"],
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        usual_url: "https://generativelanguage.googleapis.com",
        takes_key: true,
    },
    Vendor {
        name: "ollama",
        kind: ProviderKind::OpenaiLegacy,
        kind_elsewhere: ProviderKind::OpenaiLegacy,
        model_prefixes: &[],
        url_variable: "OLLAMA_BASE_URL",
        usual_url: "http://127.0.0.1:11434/v1",
        takes_key: false,
    },
];

/// A model named `PROVIDER/MODEL`, or one whose name or key shows its provider.
pub(super) fn from_environment(name: &str) -> Result<Choice, String> {
    if name.is_empty() {
        let model = variable("KIMI_MODEL_NAME").ok_or(NO_MODEL)?;
        return from_environment(&format!("kimi/{model}"));
    }
    if let Some((prefix, model)) = name.split_once('/')
        && let Some(vendor) = VENDORS.iter().find(|vendor| vendor.name == prefix)
    {
        return vendor.choose(name, model);
    }
    match guess(name) {
        Some(vendor) => vendor.choose(name, name),
        None => Err(format!(
            "The model `{name}` is not configured. Name its provider, as in `ollama/{name}`, or add it to config.toml"
        )),
    }
}

fn guess(model: &str) -> Option<&'static Vendor> {
    let by_name = VENDORS.iter().find(|vendor| vendor.model_prefixes.iter().any(|prefix| model.starts_with(prefix)));
    if by_name.is_some_and(Vendor::is_set_up) {
        return by_name;
    }
    let by_address = VENDORS.iter().find(|vendor| vendor.address().is_some());
    let by_key = VENDORS.iter().find(|vendor| vendor.key().is_some());
    by_address.or(by_name).or(by_key)
}

impl Vendor {
    fn key(&self) -> Option<String> {
        if !self.takes_key {
            return None;
        }
        self.kind.key_variables().iter().find_map(|name| variable(name))
    }

    /// The one that the person has set.
    fn address(&self) -> Option<String> {
        variable(self.url_variable)
    }

    fn is_set_up(&self) -> bool {
        self.key().is_some() || self.address().is_some()
    }

    /// `written` is the name as the person gave it.
    fn choose(&self, written: &str, model: &str) -> Result<Choice, String> {
        if self.takes_key && !self.is_set_up() {
            return Err(format!("The model `{written}` needs a key. Set {}", self.kind.key_variables().join(" or ")));
        }
        let address = self.address();
        let provider = Provider {
            kind: if address.is_some() { self.kind_elsewhere } else { self.kind },
            base_url: address.unwrap_or_else(|| self.usual_url.to_owned()),
            api_key: self.key().unwrap_or_default(),
            env: BTreeMap::new(),
            custom_headers: BTreeMap::new(),
        };
        let model = ModelConfig {
            provider: String::new(),
            model: model.to_owned(),
            max_context_size: usual_context_size(),
            capabilities: Some(vec!["image_in".to_owned()]),
        };
        Ok(Choice { provider, model })
    }
}
