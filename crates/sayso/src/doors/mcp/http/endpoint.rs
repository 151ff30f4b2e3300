//! The server's address, and the one way of sending anything there.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Method, Response, StatusCode};
use url::{Position, Url};

use crate::doors::mcp::oauth::{Authoriser, Browser};
use crate::network::{Route, Variables};
use crate::settings::Network;

const MAX_REDIRECTS: usize = 5;

pub struct Endpoint {
    client: reqwest::Client,
    url: Url,
    /// The person's own.
    headers: HeaderMap,
    authoriser: Arc<Authoriser>,
    time_limit: Duration,
}

impl Endpoint {
    /// The time limit is for a handshake, and for taking a message that gets no response.
    pub fn new(
        url: Url,
        mut headers: HeaderMap,
        network: &Network,
        authoriser: Arc<Authoriser>,
        time_limit: Duration,
    ) -> Result<Self> {
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let route = Route::from_builder(sayso_common::http_client(), &url, network, &Variables::of_process())?;
        Ok(Self { client: route.client, url, headers, authoriser, time_limit })
    }

    /// Ends `work` at the time limit. The time that the person takes to log in does not count.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            outcome = work => outcome,
            () = self.authoriser.no_login_for(self.time_limit) => {
                bail!("it did not answer within {:?}. If it is only slow, raise --server-timeout", self.time_limit)
            }
        }
    }

    /// Every HTTP request to the server goes through here. A reply of any status is `Ok`.
    ///
    /// Only 307 and 308 are followed, since the other redirects drop the body.
    pub(super) async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Option<&[u8]>,
        browser: Browser,
    ) -> Result<Response> {
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.client.request(method.clone(), url.clone());
            request = request.headers(self.headers.clone()).headers(headers.clone());
            if let Some(body) = body {
                request = request.header(CONTENT_TYPE, "application/json").body(body.to_vec());
            }
            // The address may hold a key.
            let request = request.build().map_err(reqwest::Error::without_url)?;
            let reply = self.authoriser.execute(&self.client, request, browser).await?;
            if !matches!(reply.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
                return Ok(reply);
            }
            url = redirected(&url, &reply)?;
        }
        bail!("it redirected more than {MAX_REDIRECTS} times")
    }
}

/// Any header may be a credential, as may the session's id and a call's arguments. So none leaves the origin.
fn redirected(from: &Url, reply: &Response) -> Result<Url> {
    let location = reply.headers().get(LOCATION).and_then(|location| location.to_str().ok());
    let to = location.and_then(|location| from.join(location).ok()).context("it redirected to no address")?;
    ensure!(
        to.origin() == from.origin(),
        "it redirected to another origin, {}://{}. If you trust that, give it as --url",
        to.scheme(),
        &to[Position::BeforeHost..Position::AfterPath],
    );
    Ok(to)
}
