//! The start of every HTTP client in Sayso.

use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// It follows no redirect, since that could carry a key elsewhere.
pub fn http_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
}
