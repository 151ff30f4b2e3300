//! What the gate needs of `[team]` in `config.toml`.

use serde::Deserialize;

use crate::home::Home;
use crate::policies::PolicyFiles;

#[derive(Default, Deserialize)]
pub(crate) struct TeamSettings {
    pub url: Option<String>,
    /// The group that every request goes to.
    pub ask: Option<String>,
}

impl TeamSettings {
    /// A broken file is an error only if it may have meant to send requests to a group.
    pub fn read(home: Option<&Home>) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Settings {
            #[serde(default)]
            team: TeamSettings,
        }
        let Some(text) = text_on_team(home) else { return Ok(Self::default()) };
        match toml::from_str(&text).or_else(|_| serde_json::from_str(&text)) {
            Ok(Settings { team }) => Ok(team),
            Err(_) if text.lines().any(|line| line.trim_start().starts_with("ask")) => {
                Err("config.toml is broken, so the team cannot be asked. `sayso doctor` says where".to_owned())
            }
            Err(_) => Ok(Self::default()),
        }
    }

    /// Whether this machine seems to be in a team, even if its settings are broken.
    pub fn may_be_set(home: Option<&Home>) -> bool {
        text_on_team(home).is_some()
    }
}

fn text_on_team(home: Option<&Home>) -> Option<String> {
    let text = PolicyFiles::read(&home?.config_file()).ok()??;
    text.contains("team").then_some(text)
}
