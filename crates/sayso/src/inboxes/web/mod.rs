//! `sayso web`: the inbox in a browser, and Wire over WebSocket.

mod addresses;
mod page;
mod pairing;
mod routes;
mod sender;
mod socket;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use sayso_gate::{Gate, Home, USUAL_WEB_PORT};
use sayso_wire::WireServer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use url::Url;

use super::view;
use crate::browser;
use crate::output::{print_line, say};
use crate::process::{Input, Interrupt, Output, termination};
use crate::settings::Settings;
pub use addresses::address;
pub use pairing::Pairing;
use routes::{Connect, Site};

/// Asks the system for a port that is free.
const ANY_PORT: u16 = 0;
/// The buffer between a page and a gate in this process.
const PIPE_BYTES: usize = 64 * 1024;

/// How to serve the inbox.
pub struct Options {
    pub opens_browser: bool,
    /// Without one, the usual port, or any if that is taken.
    pub port: Option<u16>,
    /// Takes the place of the one in the settings.
    pub public_url: Option<String>,
}

/// Serves until the process is told to end. `connect` makes a connection to the gate for each page.
pub async fn serve(options: Options, home: &Home, connect: Connect) -> Result<()> {
    let pairing = Pairing::new(home)?;
    let settings = Settings::read(home)?;
    let public = options.public_url.or(settings.web.public_url).as_deref().map(parse_public_url).transpose()?;
    let listener = match options.port {
        Some(port) => listen(port).await?,
        None => listen_on_usual_port().await?,
    };
    let local = local_address(&listener)?;
    let address = public.as_ref().map_or(local.as_str(), Url::as_str);
    let _published = addresses::publish(home, listener.local_addr()?.port(), address)?;

    let terminated = termination(Interrupt::Ends);
    show_link(&pairing.link(address)?)?;
    say!("The link pairs one browser, within ten minutes. `sayso web pair` makes another. Ctrl-C stops.");
    if options.opens_browser {
        // Every user of the machine can read a browser's command line.
        let link = if sender::CAN_BE_TOLD { pairing.link_for_owner(&local)? } else { pairing.link(&local)? };
        browser::open(&link);
    }

    let site = Site::new(pairing, &listener, public, connect)?;
    tokio::select! {
        served = site.serve(listener) => Ok(served?),
        _ = terminated => Ok(()),
    }
}

/// Serves a gate in this process, for as long as the process lives. Returns the link.
pub async fn serve_gate(gate: Arc<dyn Gate>, home: &Home) -> Result<String> {
    let listener = listen(ANY_PORT).await?;
    let pairing = Pairing::new(home)?;
    let link = pairing.link(&local_address(&listener)?)?;
    let connect = move || {
        let connection = connect_in_process(gate.clone());
        std::future::ready(Some(connection)).boxed()
    };
    let site = Site::new(pairing, &listener, None, Box::new(connect))?;
    tokio::spawn(site.serve(listener));
    Ok(link)
}

fn connect_in_process(gate: Arc<dyn Gate>) -> (Input, Output) {
    let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
    let (input, output) = tokio::io::split(theirs);
    let server = WireServer::for_gate(gate).with_views(view::of).with_stored_views(view::stored::LAYOUT);
    tokio::spawn(server.serve(input, output));
    boxed(tokio::io::split(ours))
}

pub fn boxed<R, W>((input, output): (R, W)) -> (Input, Output)
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    (Box::new(input), Box::new(output))
}

async fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}. Choose another with --port"))
}

async fn listen_on_usual_port() -> Result<TcpListener> {
    match listen(USUAL_WEB_PORT).await {
        Ok(listener) => Ok(listener),
        Err(_) => listen(ANY_PORT).await,
    }
}

fn local_address(listener: &TcpListener) -> Result<String> {
    Ok(format!("http://{}/", listener.local_addr()?))
}

pub fn parse_public_url(text: &str) -> Result<Url> {
    let with_one_slash = format!("{}/", text.trim_end_matches('/'));
    let url = Url::parse(&with_one_slash).context("the public URL cannot be read. Write it as https://HOST")?;
    ensure!(
        url.scheme() == "https",
        "the public URL must start with https://, or the pairing would cross the network in the clear"
    );
    let is_bare = url.query().is_none() && url.fragment().is_none() && url.username().is_empty();
    ensure!(is_bare, "give the public URL without a query or a user");
    Ok(url)
}

/// A link for another device is also shown as a QR code.
pub fn show_link(link: &str) -> Result<()> {
    say!("{link}");
    if link.starts_with("https://") {
        let code = QrCode::new(link)?;
        let picture = code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
        print_line(&picture)?;
    }
    Ok(())
}
