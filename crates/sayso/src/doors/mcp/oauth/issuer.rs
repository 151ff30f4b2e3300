//! Talks to a server's authorisation server, through the official SDK.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore, InMemoryCredentialStore,
    OAuthClientConfig, StoredCredentials,
};
use url::Url;

use super::Settings;
use super::courier::{Courier, is_private_way};
use super::redirect::Redirect;
use super::store::Login;
use crate::browser;
use crate::output::warn;

const CLIENT_NAME: &str = "Sayso";
/// OAuth's errors for a client that is no longer known. The SDK passes them on only as text.
const LOST_CLIENT: [&str; 2] = ["invalid_client", "unauthorized_client"];

pub(super) struct Issuer {
    manager: AuthorizationManager,
    metadata: AuthorizationMetadata,
    /// Where the manager finds and leaves tokens.
    credentials: InMemoryCredentialStore,
    challenge: Option<String>,
}

impl Issuer {
    /// `None` if the server names no authorisation server.
    pub async fn discover(server: &Url, challenge: Option<&str>, settings: &Settings) -> Result<Option<Self>> {
        ensure!(
            is_private_way(server, server),
            "a token would cross the network in the clear. Use an https:// address"
        );
        // A query can hold a key, which is not for the authorisation server or an error's text.
        let mut resource = server.clone();
        resource.set_query(None);
        resource.set_fragment(None);
        let courier =
            Courier { server: resource.clone(), issuer: settings.issuer.clone(), network: settings.network.clone() };
        let mut manager = AuthorizationManager::new_with_oauth_http_client(resource, Arc::new(courier)).await?;
        let found = manager.resolve_metadata_from_challenge(challenge).await?;
        if !found.source.is_discovered() {
            return Ok(None);
        }
        let metadata = found.metadata;
        check(&metadata, server)?;
        if let Some(wanted) = &settings.issuer {
            // The SDK has checked that the metadata came from the issuer that it names.
            let named = metadata.issuer.as_deref().unwrap_or_default();
            ensure!(
                Url::parse(named).is_ok_and(|named| named == *wanted),
                "the server names another authorisation server than --issuer: {named}"
            );
        }
        let credentials = InMemoryCredentialStore::new();
        manager.set_credential_store(credentials.clone());
        manager.set_metadata(metadata.clone());
        Ok(Some(Self { manager, metadata, credentials, challenge: challenge.map(str::to_owned) }))
    }

    pub fn issued(&self, login: &Login) -> bool {
        login.credentials.issuer == self.metadata.issuer
    }

    /// Sends the person to the browser, and waits. It asks for the server's scopes and those in `kept`.
    pub async fn log_in(mut self, settings: &Settings, kept: &[String]) -> Result<Login> {
        let mut scopes = self.manager.select_initial_scopes(&[]).await;
        scopes.extend_from_slice(kept);
        scopes.sort();
        scopes.dedup();
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();

        let redirect = Redirect::listen(settings.callback_port).await?;
        let registered_secret = self.introduce(settings, &redirect.address, &scopes).await?;
        let page = Url::parse(&self.manager.get_authorization_url(&scopes).await?)?;
        let state = state_in(&page).context("the login's address has no state")?;
        warn(format_args!("to log in to the MCP server, open {page}"));
        browser::open(page.as_str());

        let waited = tokio::time::timeout(settings.time_limit, redirect.answer_with(state.clone())).await;
        let answer = waited.ok().context("nobody finished the login in the browser in time")??;
        let code = answer.code(self.metadata.issuer.as_deref())?;
        let named_issuer = answer.field("iss");
        let traded = self.manager.exchange_code_for_token_with_issuer(&code, &state, named_issuer.as_deref()).await;
        let secrets = [Some(code.as_str()), settings.client_secret.as_deref(), registered_secret.as_deref()];
        traded.map_err(|error| without(&secrets, &error))?;
        let credentials = self.new_credentials().await?;
        Ok(Login { challenge: self.challenge, registered_secret, credentials })
    }

    /// Returns the secret of a new registration. Each login registers anew, since a client that the authorisation
    /// server has forgotten would strand the person on an error page, with no word to us.
    async fn introduce(&mut self, settings: &Settings, redirect: &str, scopes: &[&str]) -> Result<Option<String>> {
        if let Some(id) = &settings.client_id {
            self.use_client(id, settings.client_secret.as_deref(), redirect)?;
            return Ok(None);
        }
        ensure!(
            self.metadata.registration_endpoint.is_some(),
            "the authorisation server registers no clients by itself. Register one there, and give it as --client-id"
        );
        let registered = self.manager.register_client(CLIENT_NAME, redirect, scopes).await?;
        Ok(registered.client_secret)
    }

    fn use_client(&mut self, id: &str, secret: Option<&str>, redirect: &str) -> Result<()> {
        let mut client = OAuthClientConfig::new(id, redirect);
        client.client_secret = secret.map(str::to_owned);
        Ok(self.manager.configure_client(client)?)
    }

    /// `None` if only a new login can help. The SDK sends a refresh token to none but its own issuer.
    pub async fn refresh(mut self, login: &Login, settings: &Settings) -> Result<Option<StoredCredentials>> {
        let secret = login.registered_secret.as_deref().or(settings.client_secret.as_deref());
        // The SDK wants a redirect address, which a refresh does not use.
        self.use_client(&login.credentials.client_id, secret, "http://127.0.0.1/")?;
        self.credentials.save(login.credentials.clone()).await?;
        match self.manager.refresh_token().await {
            Ok(_) => Ok(Some(self.new_credentials().await?)),
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => Ok(None),
            Err(AuthError::TokenRefreshFailed(why)) if LOST_CLIENT.iter().any(|code| why.contains(code)) => Ok(None),
            Err(error) => Err(without(&[login.refresh_token(), login.access_token(), secret], &error)),
        }
    }

    async fn new_credentials(&self) -> Result<StoredCredentials> {
        self.credentials.load().await?.context("the authorisation server gave no token")
    }
}

/// What the specification demands and the SDK lets pass.
fn check(metadata: &AuthorizationMetadata, server: &Url) -> Result<()> {
    let mut addresses = vec![&metadata.authorization_endpoint, &metadata.token_endpoint];
    addresses.extend(&metadata.registration_endpoint);
    addresses.extend(&metadata.issuer);
    for address in addresses {
        let is_private = Url::parse(address).is_ok_and(|url| is_private_way(&url, server));
        ensure!(is_private, "the authorisation server names an address that is not https: {address}");
    }
    let mut methods = metadata.code_challenge_methods_supported.iter().flatten();
    ensure!(methods.any(|method| method == "S256"), "the authorisation server does not offer PKCE with S256");
    Ok(())
}

/// Ours comes after any that the authorisation server wrote into its own address.
fn state_in(page: &Url) -> Option<String> {
    let (_, state) = page.query_pairs().filter(|(name, _)| name == "state").last()?;
    Some(state.into_owned())
}

/// An authorisation server's error may quote what it was sent.
fn without(secrets: &[Option<&str>], error: &AuthError) -> anyhow::Error {
    let mut text = error.to_string();
    for secret in secrets.iter().flatten().filter(|secret| !secret.is_empty()) {
        text = text.replace(secret, "…");
    }
    anyhow!(text)
}
