//! Finds the person's own variables: their proxy and certificates, and what a link's command needs.
//!
//! The client that starts the daemon may have an agent's or a project's variables, so it passes none on. The person's
//! own are those that they get by logging in: the daemon asks their login shell, as editors do.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sayso_gate::Home;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::OnceCell;
use uzers::os::unix::UserExt;

// In each list the first that is set wins.
pub(super) const HTTP_PROXY: &[&str] = &["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
pub(super) const HTTPS_PROXY: &[&str] = &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
pub(super) const NO_PROXY: &[&str] = &["no_proxy", "NO_PROXY"];
/// Each of these that is set adds its certificates.
pub(super) const CERTIFICATES: &[&str] =
    &["SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];

/// On Linux, logging in sets these before any shell starts.
const SYSTEM_FILE: &str = "/etc/environment";
const LOGIN_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
const SHELL_TIMEOUT: Duration = Duration::from_secs(5);
const END: &str = "sayso-end-of-variables";

#[derive(Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    /// They are looked for once in a daemon's life.
    pub async fn of_person(home: &Home) -> &'static Self {
        static FOUND: OnceCell<Variables> = OnceCell::const_new();
        FOUND.get_or_init(|| Self::find(&home.user)).await
    }

    pub fn of_process() -> Self {
        let mut own = Self::default();
        for (name, value) in std::env::vars_os() {
            own.set(&name.to_string_lossy(), &value.to_string_lossy());
        }
        own
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn all(&self) -> &HashMap<String, String> {
        &self.0
    }

    pub fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    async fn find(user_folder: &Path) -> Self {
        // Only `sayso daemon run`, by hand or as a service, has a terminal or variables.
        let own = Self::of_process();
        if own.tell_of_network() || File::open("/dev/tty").is_ok() {
            return own;
        }
        let mut system = Self::default();
        for line in std::fs::read_to_string(SYSTEM_FILE).unwrap_or_default().lines() {
            system.read_line(line.trim().trim_start_matches("export "));
        }
        let asked = tokio::time::timeout(SHELL_TIMEOUT, system.after_login(user_folder)).await;
        asked.context("it took too long").flatten().unwrap_or_else(|why| {
            tracing::warn!("the login shell gave no variables: {why:#}. For a proxy, set [network] in config.toml");
            system
        })
    }

    async fn after_login(&self, user_folder: &Path) -> Result<Self> {
        let user = uzers::get_user_by_uid(uzers::get_current_uid()).context("this user has no account")?;
        let mut login = Command::new(user.shell());
        // Interactive too, since many set their variables in `.bashrc` or `.zshrc`.
        login.args(["-l", "-i", "-c", &format!("echo; /usr/bin/env; echo {END}")]).current_dir(user_folder);
        login.env_clear().envs(&self.0).env("HOME", user_folder).env("PATH", LOGIN_PATH).env("TERM", "dumb");
        login.env("USER", user.name()).env("LOGNAME", user.name()).env("SHELL", user.shell());
        let mut shell =
            login.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn()?;
        let mut lines = BufReader::new(shell.stdout.take().context("it has no output")?).split(b'\n');
        let mut found = Self::default();
        // A program that the profile starts can hold the pipe open, so its end is not waited for.
        while let Some(line) = lines.next_segment().await? {
            if line == END.as_bytes() {
                return Ok(found);
            }
            found.read_line(&String::from_utf8_lossy(&line));
        }
        bail!("it ended early")
    }

    fn read_line(&mut self, line: &str) {
        if let Some((name, value)) = line.split_once('=') {
            self.set(name, value.trim_matches(['"', '\'']));
        }
    }

    fn tell_of_network(&self) -> bool {
        [HTTP_PROXY, HTTPS_PROXY, NO_PROXY, CERTIFICATES].iter().any(|names| self.first(names).is_some())
    }

    /// A line with no plain name is a comment, a function or a part of a longer value.
    fn set(&mut self, name: &str, value: &str) {
        let is_plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_plain && !value.is_empty() && !value.contains('\0') {
            self.0.insert(name.to_owned(), value.to_owned());
        }
    }
}
