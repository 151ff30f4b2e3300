//! The connection to the team's NATS server or cluster.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_nats::connection::State;
use async_nats::jetstream::context::CreateStreamErrorKind;
use async_nats::jetstream::{self, ErrorCode, stream};
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr, ServerError};
use tokio::sync::{broadcast, watch};

use crate::daemon::back_off::BackOff;
use crate::settings::{Login, Replicas, Team};

pub(super) const BACK_OFF: BackOff = BackOff { first: Duration::from_millis(50), longest: Duration::from_secs(4) };
/// For a connection to be made, and for each reply.
const PATIENCE: Duration = Duration::from_secs(3);
/// A connection that has missed three pings is given up.
const BETWEEN_PINGS: Duration = Duration::from_secs(5);
/// Enough to outlive the loss of one server.
const USUAL_REPLICAS: usize = 3;
const REFUSALS_KEPT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Contact {
    Up,
    Lost,
}

/// Once made, it reconnects by itself for ever, and renews its subscriptions. Its work is done on the runtime that
/// made it.
#[derive(Clone)]
pub struct Broker {
    pub client: Client,
    pub jetstream: jetstream::Context,
    replicas: Option<Replicas>,
    contact: watch::Receiver<Contact>,
    /// The server's words for each thing that its permissions forbade.
    refusals: broadcast::Sender<String>,
}

/// The broker's permissions do not let this user do that.
#[derive(Debug)]
pub struct Forbidden;

impl std::fmt::Display for Forbidden {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("the broker's permissions do not allow it for this user")
    }
}

impl std::error::Error for Forbidden {}

impl Broker {
    /// Tries each server once.
    pub async fn connect(team: &Team) -> Result<Self> {
        let (contact_sender, contact) = watch::channel(Contact::Up);
        let refusals = broadcast::Sender::new(REFUSALS_KEPT);
        let refusals_sender = refusals.clone();
        let options = options(team).await?.event_callback(move |event| {
            pass_on(event, &contact_sender, &refusals_sender);
            std::future::ready(())
        });
        let servers = team.servers.urls.iter().cloned().map(ServerAddr::from_url).collect::<Result<Vec<_>, _>>()?;
        let client = options.connect(servers).await.map_err(|error| explain(&error, team))?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(PATIENCE);
        Ok(Self { client, jetstream, replicas: team.replicas, contact, refusals })
    }

    /// Changes whenever the connection is lost or made again. What was sent in between may be lost.
    pub fn contact(&self) -> watch::Receiver<Contact> {
        let mut contact = self.contact.clone();
        contact.mark_unchanged();
        contact
    }

    pub fn check_connected(&self) -> Result<()> {
        ensure!(self.client.connection_state() == State::Connected, "the connection was lost");
        Ok(())
    }

    /// Counts a failure, and waits for longer with each, or until the connection is made again.
    pub async fn pause(&self, failures: &mut u32) {
        let pause = BACK_OFF.pause(*failures);
        *failures = failures.saturating_add(1);
        let _ = tokio::time::timeout(pause, self.contact().changed()).await;
    }

    /// Ends a request at once if the server forbids a subject that starts so. It would only time out otherwise.
    pub async fn unless_forbidden<T>(&self, subject: &str, request: impl Future<Output = T>) -> Result<T, Forbidden> {
        let mut refusals = self.refusals.subscribe();
        let quoted = format!("\"{subject}");
        let refused = async { while !refusals.recv().await.is_ok_and(|words| words.contains(&quoted)) {} };
        tokio::select! {
            reply = request => Ok(reply),
            () = refused => Err(Forbidden),
        }
    }

    /// Makes a stream, with the right number of replicas. One that exists is left as its administrator set it, and a
    /// user who may not make it relies on somebody who may.
    pub async fn make_stream(&self, config: stream::Config) -> Result<()> {
        let name = config.name.clone();
        match self.unless_forbidden("$JS.API.STREAM.", self.make_if_missing(config)).await {
            Ok(made) => made.with_context(|| format!("the stream {name} cannot be made")),
            Err(Forbidden) => Ok(()),
        }
    }

    async fn make_if_missing(&self, mut config: stream::Config) -> Result<()> {
        config.num_replicas = self.replicas.map_or(USUAL_REPLICAS, |Replicas(count)| count);
        loop {
            let Err(error) = self.jetstream.get_or_create_stream(config.clone()).await else { return Ok(()) };
            let refusal = match error.kind() {
                CreateStreamErrorKind::JetStream(refusal) => refusal,
                CreateStreamErrorKind::JetStreamUnavailable => bail!("JetStream is not enabled on the broker"),
                _ => bail!("{error}"),
            };
            let may_have_fewer = self.replicas.is_none() && config.num_replicas > 1;
            match refusal.error_code() {
                // Another gate was quicker.
                ErrorCode::STREAM_NAME_EXIST => return Ok(()),
                ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED if may_have_fewer => config.num_replicas = 1,
                _ => bail!("{refusal}, with `team.replicas` at {}", config.num_replicas),
            }
        }
    }
}

async fn options(team: &Team) -> Result<ConnectOptions> {
    if let Some(fault) = team.contradiction() {
        bail!(fault);
    }
    let mut options = ConnectOptions::new()
        .name("sayso")
        .custom_inbox_prefix(team.inbox_prefix())
        .require_tls(team.needs_tls())
        .connection_timeout(PATIENCE)
        .request_timeout(Some(PATIENCE))
        .ping_interval(BETWEEN_PINGS)
        .reconnect_delay_callback(pause_before);
    options = match team.servers.login.clone() {
        Some(Login::User { name, password }) => options.user_and_password(name, password),
        Some(Login::Token(token)) => options.token(token),
        None => options,
    };
    if let Some(file) = &team.credentials {
        let read = options.credentials_file(file).await;
        options = read.with_context(|| format!("`team.credentials`: {} cannot be used", file.display()))?;
    }
    for file in [&team.ca_file, &team.cert_file, &team.key_file].into_iter().flatten() {
        std::fs::File::open(file).with_context(|| format!("[team]: {} cannot be read", file.display()))?;
    }
    if let Some(file) = &team.ca_file {
        options = options.add_root_certificates(file.clone());
    }
    if let (Some(certificate), Some(key)) = (&team.cert_file, &team.key_file) {
        options = options.add_client_certificate(certificate.clone(), key.clone());
    }
    Ok(options)
}

/// Attempts count from 1.
fn pause_before(attempt: usize) -> Duration {
    match attempt.checked_sub(2) {
        Some(earlier) => BACK_OFF.pause(earlier.try_into().unwrap_or(u32::MAX)),
        None => Duration::ZERO,
    }
}

fn pass_on(event: Event, contact: &watch::Sender<Contact>, refusals: &broadcast::Sender<String>) {
    match event {
        // The first connection is no news.
        Event::Connected if *contact.borrow() == Contact::Lost => {
            contact.send_replace(Contact::Up);
        }
        Event::Disconnected => {
            contact.send_replace(Contact::Lost);
        }
        Event::ServerError(ServerError::Other(words)) if words.to_lowercase().contains("permissions violation") => {
            // Nobody may be waiting for it.
            let _ = refusals.send(words);
        }
        _ => {}
    }
}

fn explain(error: &ConnectError, team: &Team) -> anyhow::Error {
    let servers = &team.servers;
    match error.kind() {
        ConnectErrorKind::AuthorizationViolation => {
            anyhow!("the broker at {servers} refuses this login. Check [team] in config.toml")
        }
        ConnectErrorKind::Tls if team.needs_tls_by_default() => anyhow!(
            "the broker at {servers} is on another machine, so it must speak TLS, unless [team] has `tls = false`: \
             {error}"
        ),
        _ => anyhow!("the broker at {servers} cannot be reached: {error}"),
    }
}
