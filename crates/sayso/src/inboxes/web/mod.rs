//! `sayso web`: the inbox in a browser, and Wire over WebSocket.

mod pairing;
mod routes;
mod socket;

use std::fs::File;
use std::net::Ipv4Addr;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
pub use pairing::Pairing;
use routes::{Connect, Site};
use sayso_gate::{Gate, Home};
use sayso_wire::WireServer;
use tokio::net::TcpListener;
use url::Url;

use crate::output::{print_line, say};
use crate::process::{Input, Output, termination};
use crate::settings::Settings;

/// A browser keeps its pairing for one address, so the port should stay the same.
const USUAL_PORT: u16 = 7420;
const ADDRESS_FILE: &str = "web/address";

/// Where the inbox is being served. A server holds a lock on the file for as long as it runs.
pub fn address(home: &Home) -> Option<String> {
    let file = File::open(home.data.join(ADDRESS_FILE)).ok().filter(|file| file.try_lock().is_err())?;
    std::io::read_to_string(file).ok()
}

/// How to serve the inbox.
pub struct Options {
    pub opens_browser: bool,
    pub port: Option<u16>,
    pub public_url: Option<String>,
}

/// Serves until the process is told to end. `connect` makes a connection to the gate for each page.
pub async fn serve(args: Options, home: &Home, connect: Connect) -> Result<()> {
    let pairing = Pairing::new(home)?;
    let public = args.public_url.or(Settings::read(home)?.web.public_url).map(|text| public_url(&text)).transpose()?;
    let listener = match (listen(args.port.unwrap_or(USUAL_PORT)).await, args.port) {
        (Err(_), None) => listen(0).await?,
        (bound, _) => bound?,
    };
    let local = format!("http://{}/", listener.local_addr()?);
    let address = public.as_ref().map_or(local.clone(), Url::to_string);
    std::fs::write(home.data.join(ADDRESS_FILE), &address)?;
    let while_serving = File::open(home.data.join(ADDRESS_FILE))?;
    while_serving.lock_shared()?;
    let terminated = termination(true);
    let link = pairing.link(&address)?;
    show_link(&link)?;
    say!("The link pairs one browser, within ten minutes. `sayso web pair` makes another. Ctrl-C stops.");
    if args.opens_browser {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        let link = if public.is_some() { pairing.link(&local)? } else { link };
        // Where there is no browser to open, the printed link is enough.
        let _ = tokio::process::Command::new(opener)
            .arg(link)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
    tokio::select! {
        served = Site::new(pairing, &listener, public, connect)?.serve(listener) => Ok(served?),
        _ = terminated => Ok(()),
    }
}

/// Serves a gate in this process, for as long as the process lives. Returns the link.
pub async fn serve_gate(gate: Arc<dyn Gate>, home: &Home) -> Result<String> {
    let (listener, pairing) = (listen(0).await?, Pairing::new(home)?);
    let link = pairing.link(&format!("http://{}/", listener.local_addr()?))?;
    let connect = move || {
        let (ours, theirs) = tokio::io::duplex(64 << 10);
        let (input, output) = tokio::io::split(theirs);
        tokio::spawn(WireServer::for_gate(gate.clone()).with_views(super::view::of).serve(input, output));
        std::future::ready(Some(boxed(tokio::io::split(ours)))).boxed()
    };
    tokio::spawn(Site::new(pairing, &listener, None, Box::new(connect))?.serve(listener));
    Ok(link)
}

pub fn boxed(
    (input, output): (
        impl tokio::io::AsyncRead + Send + Unpin + 'static,
        impl tokio::io::AsyncWrite + Send + Unpin + 'static,
    ),
) -> (Input, Output) {
    (Box::new(input), Box::new(output))
}

async fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}. Choose another with --port"))
}

fn public_url(text: &str) -> Result<Url> {
    let url = Url::parse(&format!("{}/", text.trim_end_matches('/')))
        .with_context(|| format!("{text} is not a URL. Write it as https://HOST"))?;
    ensure!(
        url.scheme() == "https",
        "the public URL must start with https://, or the pairing would cross the network in the clear"
    );
    ensure!(
        url.query().is_none() && url.fragment().is_none() && url.username().is_empty(),
        "give the public URL without a query or a user"
    );
    Ok(url)
}

/// A link for another device is also shown as a QR code.
pub fn show_link(link: &str) -> Result<()> {
    say!("{link}");
    if link.starts_with("https://") {
        use qrcode::render::unicode::Dense1x2;
        print_line(
            &qrcode::QrCode::new(link)?.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build(),
        )?;
    }
    Ok(())
}
