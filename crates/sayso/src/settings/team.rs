//! `[team]`: where the team's broker is, and how this gate gets in.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use sayso_gate::Home;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::network::is_loopback;

/// NATS keeps no more copies of a stream.
const MOST_REPLICAS: usize = 5;
const USUAL_INBOX: &str = "sayso";
const SHORTEST_KEEP: Duration = Duration::from_hours(1);

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    #[serde(rename = "url")]
    pub servers: Servers,
    /// The group that answers all of this gate's requests. The gate reads it by itself.
    pub ask: Option<String>,
    /// A NATS `.creds` file.
    pub credentials: Option<PathBuf>,
    /// Whether TLS is a must. It is by default, unless every server is on this machine.
    tls: Option<bool>,
    /// The only certificates to trust, in PEM.
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    /// Names the subjects on which the broker replies to this gate.
    inbox: Option<Inbox>,
    /// For streams that are yet to be made.
    pub replicas: Option<Replicas>,
    /// Likewise. Without it, the log is kept for ever.
    pub keep_log: Option<Keep>,
    /// On joining, the records that the gate has already go to the team's log too.
    #[serde(default)]
    pub send_earlier: bool,
}

impl Team {
    /// Makes the paths absolute: `~/` is the home, and others start beside `config.toml`.
    pub(super) fn anchor(&mut self, home: &Home) {
        let paths = [&mut self.credentials, &mut self.ca_file, &mut self.cert_file, &mut self.key_file];
        for path in paths.into_iter().flatten() {
            *path = home.path_in_config(path);
        }
    }

    /// What is wrong with the keys taken together.
    pub fn contradiction(&self) -> Option<&'static str> {
        if self.cert_file.is_some() != self.key_file.is_some() {
            return Some("`team.cert_file` and `team.key_file` go together");
        }
        if self.credentials.is_some() && self.servers.login.is_some() {
            return Some("give `team.credentials` or a login in `team.url`, and not both");
        }
        if self.tls == Some(false) && self.names_tls() {
            return Some("`team.tls` is false, but a tls:// URL or a certificate asks for TLS");
        }
        None
    }

    pub fn needs_tls(&self) -> bool {
        self.names_tls() || self.tls.unwrap_or(!self.servers.are_on_this_machine())
    }

    /// Whether only the default stands between this gate and a broker without TLS.
    pub fn needs_tls_by_default(&self) -> bool {
        self.tls.is_none() && !self.names_tls() && self.needs_tls()
    }

    fn names_tls(&self) -> bool {
        let has_tls_url = self.servers.urls.iter().any(|url| url.scheme() == "tls");
        has_tls_url || self.ca_file.is_some() || self.cert_file.is_some()
    }

    /// Each user has its own, so that the broker's permissions can keep one from the replies to another.
    pub fn inbox_prefix(&self) -> String {
        let name = match (&self.inbox, &self.servers.login) {
            (Some(Inbox(name)), _) => name.clone(),
            (None, Some(Login::User { name, .. })) => name.replace(|letter| !fits_subject(letter), "_"),
            (None, Some(Login::Token(_)) | None) => USUAL_INBOX.to_owned(),
        };
        format!("_INBOX.{name}")
    }
}

fn fits_subject(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_')
}

/// The servers of one cluster. The login is taken out of their URLs, so those can be shown. No error repeats it.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Servers {
    pub urls: Vec<Url>,
    pub login: Option<Login>,
}

/// It cannot be printed.
#[derive(Clone, PartialEq)]
pub enum Login {
    User { name: String, password: String },
    Token(String),
}

const MALFORMED_URL: &str = "write nats://HOST:PORT or tls://HOST:PORT in quotes, or a list of them. \
    USER:PASSWORD@ or TOKEN@ may stand before the host, with signs such as / and # percent-encoded";

impl Servers {
    fn are_on_this_machine(&self) -> bool {
        self.urls.iter().all(is_loopback)
    }

    fn add(&mut self, text: &str) -> Result<(), &'static str> {
        let mut url = Url::parse(text.trim()).map_err(|_| MALFORMED_URL)?;
        // Anything after the port may be the rest of a password.
        let has_tail = !matches!(url.path(), "" | "/") || url.query().is_some() || url.fragment().is_some();
        if has_tail || !url.has_host() || !matches!(url.scheme(), "nats" | "tls") {
            return Err(MALFORMED_URL);
        }
        if let Some(login) = Login::of(&url) {
            if self.login.as_ref().is_some_and(|known| *known != login) {
                return Err("the servers of one cluster take the same login");
            }
            self.login = Some(login);
        }
        url.set_password(None).and_then(|()| url.set_username("")).map_err(|()| MALFORMED_URL)?;
        self.urls.push(url);
        Ok(())
    }
}

impl TryFrom<Value> for Servers {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let texts: Vec<&str> = match &value {
            // NATS's own tools take a list with commas.
            Value::String(text) => text.split(',').collect(),
            Value::Array(items) if !items.is_empty() => {
                items.iter().map(Value::as_str).collect::<Option<_>>().ok_or(MALFORMED_URL)?
            }
            _ => return Err(MALFORMED_URL),
        };
        let mut servers = Self { urls: Vec::new(), login: None };
        for text in texts {
            servers.add(text)?;
        }
        Ok(servers)
    }
}

impl std::fmt::Display for Servers {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let urls: Vec<&str> = self.urls.iter().map(Url::as_str).collect();
        out.write_str(&urls.join(", "))
    }
}

impl Login {
    fn of(url: &Url) -> Option<Self> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        match (url.username(), url.password()) {
            ("", None) => None,
            (token, None) | ("", Some(token)) => Some(Self::Token(decoded(token))),
            (name, Some(password)) => Some(Self::User { name: decoded(name), password: decoded(password) }),
        }
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Inbox(String);

impl TryFrom<String> for Inbox {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if name.is_empty() || !name.chars().all(fits_subject) {
            return Err("write one word of letters, digits, - and _");
        }
        Ok(Self(name))
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "usize")]
pub struct Replicas(pub usize);

impl TryFrom<usize> for Replicas {
    type Error = &'static str;

    fn try_from(count: usize) -> Result<Self, Self::Error> {
        if !(1..=MOST_REPLICAS).contains(&count) {
            return Err("give a number from 1 to 5");
        }
        Ok(Self(count))
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Keep(pub Duration);

impl TryFrom<String> for Keep {
    type Error = &'static str;

    /// Counted from a fixed day, so that the same text is the same setting at every reading.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        const MALFORMED: &str = "give a span of an hour or more, such as 90d or 1y";
        let span: jiff::Span = text.trim().parse().map_err(|_| MALFORMED)?;
        let length = span.to_duration(jiff::civil::date(2000, 1, 1)).map_err(|_| MALFORMED)?;
        let length = Duration::try_from(length).map_err(|_| MALFORMED)?;
        if length < SHORTEST_KEEP {
            return Err(MALFORMED);
        }
        if i64::try_from(length.as_nanos()).is_err() {
            return Err("that span is too long. Leave it out to keep the log for ever");
        }
        Ok(Self(length))
    }
}
