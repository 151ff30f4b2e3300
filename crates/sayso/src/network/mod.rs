//! How a collector, a webhook or an MCP server is reached: through the person's proxy, and trusting their certificates.

mod variables;

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy};
use sayso_gate::Home;
use url::{Host, Url};

pub use self::variables::Variables;
use self::variables::{CERTIFICATES, HTTP_PROXY, HTTPS_PROXY, NO_PROXY};
use crate::settings::Network;

const TIMEOUT: Duration = Duration::from_secs(10);

/// A client for one address.
pub struct Route {
    pub client: Client,
    /// Which proxy it knows of, for an error to say.
    way: String,
}

impl Route {
    pub async fn to(url: &Url, settings: &Network, home: &Home) -> Result<Self> {
        let builder = sayso_common::http_client().timeout(TIMEOUT);
        // Finding the variables can take a shell, and this address needs none of them.
        if url.scheme() == "http" && is_loopback(url) {
            return Self::from_builder(builder, url, settings, &Variables::default());
        }
        Self::from_builder(builder, url, settings, Variables::of_person(home).await)
    }

    pub fn from_builder(builder: ClientBuilder, url: &Url, settings: &Network, variables: &Variables) -> Result<Self> {
        let mut builder = builder.no_proxy();
        let is_secure = url.scheme() == "https";
        if is_secure {
            builder = with_certificates(builder, settings, variables)?;
        }
        // A proxy would reach its own machine, and not this one.
        if is_loopback(url) {
            return Ok(Self { client: builder.build()?, way: "on this machine".to_owned() });
        }
        let names = if is_secure { HTTPS_PROXY } else { HTTP_PROXY };
        let address = settings.proxy.as_deref().or(variables.first(names));
        let Some(address) = address.filter(|address| !address.is_empty()) else {
            let way = "with no proxy; [network] in config.toml can name one".to_owned();
            return Ok(Self { client: builder.build()?, way });
        };
        let address = proxy_url(address)?;
        let way = format!("the proxy is {}", address.origin().ascii_serialization());
        let exceptions = settings.no_proxy.as_deref().or(variables.first(NO_PROXY));
        let proxy = Proxy::all(address)?.no_proxy(exceptions.and_then(NoProxy::from_string));
        Ok(Self { client: builder.proxy(proxy).build()?, way })
    }

    /// Leaves out the URL, which can be a secret.
    pub fn explain(&self, error: reqwest::Error) -> String {
        format!("it cannot be reached ({}): {:#}", self.way, anyhow!(error.without_url()))
    }
}

/// An error does not repeat the text, which can be a secret.
pub fn web_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("it is no URL that starts with http:// or https://")
}

/// As for curl, `host:port` alone is an HTTP proxy.
pub fn proxy_url(text: &str) -> Result<Url> {
    let url = if text.contains("://") { web_url(text) } else { web_url(&format!("http://{text}")) };
    url.context("the proxy cannot be used")
}

/// The certificates in a PEM file, or in a folder of them.
pub fn certificates_in(path: &Path) -> Result<Vec<Certificate>> {
    let found = if path.is_dir() {
        rustls_native_certs::load_certs_from_paths(None, Some(path))
    } else {
        rustls_native_certs::load_certs_from_paths(Some(path), None)
    };
    ensure!(!found.certs.is_empty(), "no certificate can be read from {}", path.display());
    found.certs.iter().map(|certificate| Ok(Certificate::from_der(certificate)?)).collect()
}

/// They are trusted beside the system's.
fn with_certificates(mut builder: ClientBuilder, settings: &Network, variables: &Variables) -> Result<ClientBuilder> {
    if let Some(file) = &settings.ca_file {
        builder = builder.tls_certs_merge(certificates_in(file)?);
    }
    for name in CERTIFICATES {
        for path in variables.get(name).into_iter().flat_map(std::env::split_paths) {
            match certificates_in(&path) {
                Ok(certificates) => builder = builder.tls_certs_merge(certificates),
                // It may be left over from another program, and fewer certificates are never less safe.
                Err(why) => tracing::warn!("{name}: {why}"),
            }
        }
    }
    Ok(builder)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        // Under a scheme that is not the web's, an IPv4 address is left as a name.
        Some(Host::Domain(name)) => name == "localhost" || name.parse().is_ok_and(|ip: Ipv4Addr| ip.is_loopback()),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
