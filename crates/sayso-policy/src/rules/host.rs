//! The pattern of a `WebFetch` rule.

use url::Host;

use super::wildcard::matches;
use crate::decision::Verdict;

const LOOPBACK_NAMES: &[&str] = &["localhost", "127.0.0.1", "[::1]"];

#[derive(Debug, Clone)]
pub(crate) struct HostPattern {
    host: String,
    /// `None` stands for every port.
    port: Option<u16>,
}

impl HostPattern {
    /// An error is the likely fix.
    pub fn parse(inside: &str) -> Result<Self, &'static str> {
        let Some(text) = inside.strip_prefix("domain:").map(str::trim).filter(|text| !text.contains('/')) else {
            return Err("name a host, as in WebFetch(domain:docs.rs)");
        };
        if text.parse::<std::net::Ipv6Addr>().is_ok() {
            return Ok(Self { host: format!("[{}]", text.to_lowercase()), port: None });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, "*")) => (host, None),
            Some((host, port)) => {
                let port = port.parse().or(Err("give the port as a number, as in WebFetch(domain:localhost:5432)"))?;
                (host, Some(port))
            }
            None => (text, None),
        };
        Ok(Self { host: host.trim_end_matches('.').to_lowercase(), port })
    }

    /// A port that cannot be told matches a refusal, and no allow rule that names one.
    pub fn matches(&self, host: &str, port: Option<u16>, verdict: Verdict) -> bool {
        let fits_port = match (self.port, port) {
            (None, _) => true,
            (Some(wanted), Some(port)) => wanted == port,
            (Some(_), None) => verdict != Verdict::Allow,
        };
        let names_loopback =
            || is_loopback(&self.host) || LOOPBACK_NAMES.iter().any(|name| host_matches(&self.host, name));
        fits_port && (host_matches(&self.host, host) || (is_loopback(host) && names_loopback()))
    }
}

/// Whether a host, as a URL gives it, is this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    match Host::parse(host) {
        Ok(Host::Domain(name)) => name == "localhost",
        Ok(Host::Ipv4(address)) => address.is_loopback(),
        Ok(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        Err(_) => false,
    }
}

fn host_matches(pattern: &str, host: &str) -> bool {
    let mut wanted = pattern.rsplit('.').peekable();
    let mut labels = host.rsplit('.');
    while let Some(part) = wanted.next() {
        let Some(label) = labels.next() else { return false };
        if !matches(part, label) {
            return false;
        }
        // A leading `*` stands for subdomains at any depth.
        if part == "*" && wanted.peek().is_none() {
            return !label.is_empty();
        }
    }
    labels.next().is_none()
}
