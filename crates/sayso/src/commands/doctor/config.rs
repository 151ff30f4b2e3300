//! Finds what in `config.toml` would be ignored, or cannot work.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use sayso_gate::Home;
use serde::de::IgnoredAny;

use crate::doors::setup::Finding;
use crate::inboxes::web::parse_public_url;
use crate::network::{certificates_in, proxy_url};
use crate::settings::{self, Settings};

const DAEMONS_KEYS: &[&str] = &["checkpoints", "network", "notify", "otlp", "team", "web"];
const AGENTS_KEYS: &[&str] = &["default_model", "default_thinking", "loop_control", "models", "providers"];
const MOST_SLIPS: usize = 2;

pub(super) fn check(home: &Home) -> Result<Vec<Finding>> {
    let settings = Settings::read(home)?;
    let mut findings = unknown_keys(&settings::read_as(home)?);
    for fault in check_values(&settings).into_iter().filter_map(Result::err) {
        findings.push(Finding::Wrong(format!("{fault:#}. Fix it in {}", home.config_file().display())));
    }
    if findings.is_empty() {
        findings.push(Finding::Fine("in order".to_owned()));
    }
    Ok(findings)
}

pub fn has_mistyped_key(home: &Home) -> Result<bool> {
    let findings = unknown_keys(&settings::read_as(home)?);
    Ok(findings.iter().any(|finding| matches!(finding, Finding::Wrong(_))))
}

/// Only the top of the file is open to them. Inside the daemon's sections, an unknown key fails the reading.
fn unknown_keys(top: &BTreeMap<String, IgnoredAny>) -> Vec<Finding> {
    let known = [DAEMONS_KEYS, AGENTS_KEYS].concat();
    // A file with models may be a copy of Kimi CLI's, which has many more settings.
    let may_be_kimis = top.contains_key("models");
    let mut findings = Vec::new();
    for key in top.keys().filter(|key| !known.contains(&key.as_str())) {
        let ignored = format!("`{key}` is no section or key of Sayso's, so it is ignored");
        let meant = known.iter().find(|name| strsim::osa_distance(name, &key.to_lowercase()) <= MOST_SLIPS);
        findings.push(match meant {
            Some(name) => Finding::Wrong(format!("{ignored}. Did you mean `{name}`?")),
            None if may_be_kimis => Finding::Note(ignored),
            None => Finding::Wrong(format!("{ignored}. The daemon's sections are {}", DAEMONS_KEYS.join(", "))),
        });
    }
    findings
}

fn check_values(settings: &Settings) -> Vec<Result<()>> {
    let mut checked = Vec::new();
    if let Some(otlp) = &settings.otlp {
        checked.push(otlp.url().map(drop));
        checked.push(otlp.header_map().map(drop));
    }
    if let Some(url) = settings.notify.webhook_url() {
        checked.push(url.map(drop));
    }
    if let Some(address) = &settings.web.public_url {
        checked.push(parse_public_url(address).map(drop).context("`web.public_url`"));
    }
    if let Some(proxy) = settings.network.proxy.as_ref().filter(|proxy| !proxy.is_empty()) {
        checked.push(proxy_url(proxy).map(drop).context("`network.proxy`"));
    }
    if let Some(file) = &settings.network.ca_file {
        checked.push(certificates_in(file).map(drop).context("`network.ca_file`"));
    }
    checked
}
