//! Carries the SDK's requests for a login: by the person's network settings, and only where a server may send Sayso.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use oauth2::{HttpRequest, HttpResponse};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, Request};
use rmcp::transport::auth::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRedirectPolicy, OAuthHttpRequest,
};
use url::Url;

use crate::network::{Route, Variables, is_loopback};
use crate::settings::Network;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 5;
const MAX_BODY_BYTES: usize = 1 << 20;

pub(super) struct Courier {
    pub server: Url,
    /// The authorisation server that the person named.
    pub issuer: Option<Url>,
    pub network: Arc<Network>,
}

/// Looks up names, and refuses one host's private addresses. The only other name that it meets is the proxy's.
#[derive(Clone)]
struct Screen {
    host: String,
    policy: OAuthAddressPolicy,
}

impl OAuthHttpClient for Courier {
    fn execute(&self, asked: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            // The SDK shows no error's causes.
            self.send(asked.request, asked.redirect_policy).await.map_err(|why| format!("{why:#}").into())
        })
    }
}

impl Courier {
    async fn send(&self, request: HttpRequest, redirects: OAuthHttpRedirectPolicy) -> Result<HttpResponse> {
        let request = Request::try_from(request)?;
        let mut reply = self.client_for(request.url(), redirects)?.execute(request).await?;
        let mut response = HttpResponse::default();
        *response.status_mut() = reply.status();
        *response.headers_mut() = reply.headers().clone();
        while let Some(chunk) = reply.chunk().await? {
            response.body_mut().extend(chunk);
            ensure!(response.body().len() <= MAX_BODY_BYTES, "the reply is over the limit of 1 MiB");
        }
        Ok(response)
    }

    fn client_for(&self, url: &Url, redirects: OAuthHttpRedirectPolicy) -> Result<Client> {
        // A server can point its own name at any machine, but that one then has no certificate for it.
        ensure!(is_private_way(url, &self.server), "the server names an address that is not https: {url}");
        let mut builder = sayso_common::http_client().timeout(TIMEOUT);
        if redirects == OAuthHttpRedirectPolicy::Follow {
            builder = builder.redirect(Policy::custom(within_origin));
        }
        if !self.was_named(url) {
            let host = url.host_str().unwrap_or_default().to_owned();
            let policy = OAuthAddressPolicy::new(&self.server);
            ensure!(policy.allows_url(url), refusal_of(&host));
            builder = builder.dns_resolver(Screen { host, policy });
        }
        Ok(Route::from_builder(builder, url, &self.network, &Variables::of_process())?.client)
    }

    /// Whether the person chose that host, and not the server.
    fn was_named(&self, url: &Url) -> bool {
        self.issuer.iter().chain([&self.server]).any(|named| named.host() == url.host())
    }
}

impl Resolve for Screen {
    fn resolve(&self, name: Name) -> Resolving {
        let Self { host, policy } = self.clone();
        Box::pin(async move {
            let mut found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if name.as_str() == host {
                found.retain(|address| policy.allows_resolved_ip(address.ip()));
            }
            if found.is_empty() {
                return Err(refusal_of(&host).into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

fn refusal_of(host: &str) -> String {
    format!("{host} is on a private network. If it is your authorisation server, give its address as --issuer")
}

fn within_origin(attempt: Attempt<'_>) -> Action {
    let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
    if stays && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

/// Only a server on this machine may name plain HTTP, and only on this machine.
pub(super) fn is_private_way(url: &Url, server: &Url) -> bool {
    let stays_here = url.scheme() == "http" && is_loopback(url) && is_loopback(server);
    url.scheme() == "https" || stays_here
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    const FAR_SERVER: &str = "https://mcp.invalid/";

    /// Asks a listener on this machine under the name `host`. An error says why the request did not get there.
    async fn reach(host: &str, server: &str, issuer: Option<&str>) -> Result<(), String> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{host}:{}/", listener.local_addr().unwrap().port());
        let issuer = issuer.map(|issuer| issuer.parse().unwrap());
        let courier = Courier { server: server.parse().unwrap(), issuer, network: Arc::default() };
        let request = oauth2::http::Request::get(url).body(Vec::new()).unwrap();
        tokio::select! {
            _ = listener.accept() => Ok(()),
            sent = courier.send(request, OAuthHttpRedirectPolicy::Stop) => Err(format!("{:#}", sent.unwrap_err())),
        }
    }

    #[tokio::test]
    async fn a_private_host_is_reached_only_if_the_person_named_it() {
        for host in ["localhost", "127.0.0.1"] {
            let named = format!("https://{host}/");
            assert_eq!(reach(host, &named, None).await, Ok(()), "{host} as the server");
            assert_eq!(reach(host, FAR_SERVER, Some(&named)).await, Ok(()), "{host} as the issuer");
            let refusal = reach(host, FAR_SERVER, None).await.unwrap_err();
            assert!(refusal.contains("--issuer"), "{refusal}");
        }
    }

    #[test]
    fn plain_http_is_only_for_a_server_on_this_machine() {
        for (address, server, expected) in [
            ("https://login.example/", "https://mcp.example/", true),
            ("http://127.0.0.1:1/", "http://localhost:2/", true),
            ("http://127.0.0.1:1/", "https://mcp.example/", false),
            ("http://login.example/", "http://localhost:2/", false),
            ("http://mcp.example/", "http://mcp.example/", false),
            ("file://localhost/tmp/page", "http://localhost:2/", false),
        ] {
            let found = is_private_way(&address.parse().unwrap(), &server.parse().unwrap());
            assert_eq!(found, expected, "{address} for {server}");
        }
    }
}
