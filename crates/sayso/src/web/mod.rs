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
use pairing::Pairing;
use routes::Site;
use sayso_gate::{Gate, Home};
use sayso_wire::WireServer;
use tokio::net::TcpListener;
use url::Url;

use crate::cli::Listing;
use crate::process::{Input, Output, termination};
use crate::settings::Settings;
use crate::terminal::{age, print_json, print_line, print_table, say};

/// A browser keeps its pairing for one address, so the port should stay the same.
const USUAL_PORT: u16 = 7420;
const ADDRESS_FILE: &str = "web/address";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
    /// The port on loopback. By default 7420, or any free one if that is taken
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The https:// address of your own tunnel or reverse proxy to that port
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a new one-time link to the running inbox
    Pair,
    /// List the paired devices
    Devices(Listing),
    /// Unpair a device, and close its connections
    Revoke {
        /// As `sayso web devices` shows it
        id: String,
    },
}

/// Where the inbox is being served. A server holds a lock on the file for as long as it runs.
pub fn address(home: &Home) -> Option<String> {
    let file = File::open(home.data.join(ADDRESS_FILE)).ok().filter(|file| file.try_lock().is_err())?;
    std::io::read_to_string(file).ok()
}

pub async fn run(args: Args, home: Home) -> Result<()> {
    let pairing = Pairing::new(&home)?;
    match args.command {
        Some(Command::Pair) => {
            return show_link(
                &pairing.link(&address(&home).context("the web inbox is not running. Start it with `sayso web`")?)?,
            );
        }
        Some(Command::Devices(listing)) if listing.json => return pairing.devices()?.iter().try_for_each(print_json),
        Some(Command::Devices(_)) => {
            return Ok(print_table(
                ["ID", "AGE", "DEVICE"],
                pairing.devices()?.into_iter().map(|device| [device.id, age(device.paired_at), device.name]),
            )?);
        }
        Some(Command::Revoke { id }) => {
            say!("{} is unpaired.", pairing.revoke(&id)?.name);
            return Ok(());
        }
        None => {}
    }
    let public = args.public_url.or(Settings::read(&home)?.web.public_url).map(|text| public_url(&text)).transpose()?;
    let listener = match (listen(args.port.unwrap_or(USUAL_PORT)).await, args.port) {
        (Err(_), None) => listen(0).await?,
        (bound, _) => bound?,
    };
    let (local, daemon_home) = (format!("http://{}/", listener.local_addr()?), home.clone());
    let address = public.as_ref().map_or(local.clone(), Url::to_string);
    std::fs::write(home.data.join(ADDRESS_FILE), &address)?;
    let while_serving = File::open(home.data.join(ADDRESS_FILE))?;
    while_serving.lock_shared()?;
    let terminated = termination(true);
    let link = pairing.link(&address)?;
    show_link(&link)?;
    say!("The link pairs one browser, within ten minutes. `sayso web pair` makes another. Ctrl-C stops.");
    if !args.no_open {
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
    let connect = move || {
        let home = daemon_home.clone();
        async move { crate::daemon::connect(&home).await.ok().map(|stream| boxed(stream.into_split())) }.boxed()
    };
    tokio::select! {
        served = Site::new(pairing, &listener, public, Box::new(connect))?.serve(listener) => Ok(served?),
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
        tokio::spawn(WireServer::for_gate(gate.clone()).serve(input, output));
        std::future::ready(Some(boxed(tokio::io::split(ours)))).boxed()
    };
    tokio::spawn(Site::new(pairing, &listener, None, Box::new(connect))?.serve(listener));
    Ok(link)
}

fn boxed(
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
fn show_link(link: &str) -> Result<()> {
    say!("{link}");
    if link.starts_with("https://") {
        use qrcode::render::unicode::Dense1x2;
        print_line(
            &qrcode::QrCode::new(link)?.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build(),
        )?;
    }
    Ok(())
}
