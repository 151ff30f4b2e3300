//! What the gate needs of `[team]` in `config.toml`.

use std::path::PathBuf;

use sayso_policy::disk;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::home::Home;

#[derive(Default, Deserialize)]
pub(crate) struct TeamSettings {
    /// One broker, or a cluster's list.
    pub url: Option<IgnoredAny>,
    /// The group that every request goes to.
    pub ask: Option<String>,
    credentials: Option<PathBuf>,
    key_file: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Settings {
    team: Option<TeamSettings>,
}

enum Found {
    NoTeam,
    Team(TeamSettings),
    /// It has a team, and cannot be parsed.
    Broken {
        text: String,
    },
    /// On a machine that has been in a team.
    Unreadable {
        why: String,
    },
}

impl TeamSettings {
    /// A broken file is an error only if it may have meant to send requests to a group.
    pub fn read(home: Option<&Home>) -> Result<Self, String> {
        match home.map_or(Found::NoTeam, find) {
            Found::Team(team) => Ok(team),
            Found::Unreadable { why } => Err(why),
            Found::Broken { text } if has_key(&text, "ask") => {
                Err("config.toml is broken, so the team cannot be asked. `sayso doctor` says where".to_owned())
            }
            Found::Broken { .. } | Found::NoTeam => Ok(Self::default()),
        }
    }

    /// Whether this machine seems to be in a team, even if its settings are broken.
    pub fn may_be_set(home: Option<&Home>) -> bool {
        !matches!(home.map_or(Found::NoTeam, find), Found::NoTeam)
    }

    /// The files with which this gate gets into its broker, which may have any name. An error says why they cannot be
    /// told.
    pub fn secret_files(home: &Home) -> Result<Vec<PathBuf>, String> {
        match find(home) {
            Found::Team(team) => {
                let paths = team.credentials.into_iter().chain(team.key_file);
                Ok(paths.map(|path| home.path_in_config(&path)).collect())
            }
            Found::Unreadable { why } => Err(why),
            // The parser's complaint could quote a password.
            Found::Broken { text } if has_key(&text, "credentials") || has_key(&text, "key_file") => {
                Err(format!("{} is broken, so the team's secret files cannot be told", home.config_file().display()))
            }
            Found::Broken { .. } | Found::NoTeam => Ok(Vec::new()),
        }
    }
}

fn find(home: &Home) -> Found {
    let file = home.config_file();
    let bytes = match disk::read(&file) {
        Ok(bytes) => bytes.unwrap_or_default(),
        Err(_) if matches!(disk::entry_metadata(&home.team_key_file()), Ok(None)) => return Found::NoTeam,
        Err(error) => return Found::Unreadable { why: format!("{} could not be read: {error}", file.display()) },
    };
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    if !text.contains("team") {
        return Found::NoTeam;
    }
    match toml::from_str(text).or_else(|_| serde_json::from_str(text)) {
        Ok(Settings { team }) => team.map_or(Found::NoTeam, Found::Team),
        Err(_) if has_key(text, "team") => Found::Broken { text: text.to_owned() },
        Err(_) => Found::NoTeam,
    }
}

/// Whether a text that cannot be parsed has the word where a key or a table's name would stand, in TOML or JSON.
fn has_key(text: &str, key: &str) -> bool {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let pieces = lines.flat_map(|line| line.split(['[', '{', ',', '.']));
    let mut names = pieces.filter_map(|piece| piece.split(['=', ':', ']', ' ', '\t']).find(|word| !word.is_empty()));
    names.any(|name| name.trim_matches(['"', '\'']) == key)
}
