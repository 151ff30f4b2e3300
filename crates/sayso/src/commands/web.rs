//! `sayso web`.

use anyhow::{Context, Result};
use futures_util::FutureExt;
use sayso_gate::Home;

use super::shared::Listing;
use crate::daemon;
use crate::inboxes::web::{self, Options, Pairing, address, boxed, show_link};
use crate::output::{age, print_json, print_table, say};

pub const EXAMPLES: &str = "\
Examples:
  sayso web
  sayso web --port 7420 --public-url https://sayso.example.net
  sayso web devices";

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
    #[command(after_help = "Example:\n  sayso web pair")]
    Pair,
    /// List the paired devices
    #[command(after_help = "Example:\n  sayso web devices")]
    Devices(Listing),
    /// Unpair a device, and close its connections
    #[command(after_help = "Example:\n  sayso web revoke 9b1f04c7")]
    Revoke {
        /// As `sayso web devices` shows it
        id: String,
    },
}

pub async fn run(args: Args, home: Home) -> Result<()> {
    let pairing = Pairing::new(&home)?;
    match &args.command {
        Some(Command::Pair) => pair(&pairing, &home),
        Some(Command::Devices(listing)) => list_devices(&pairing, listing),
        Some(Command::Revoke { id }) => unpair(&pairing, id),
        None => serve(args, &home).await,
    }
}

fn pair(pairing: &Pairing, home: &Home) -> Result<()> {
    let address = address(home).context("the web inbox is not running. Start it with `sayso web`")?;
    show_link(&pairing.link(&address)?)
}

fn list_devices(pairing: &Pairing, listing: &Listing) -> Result<()> {
    let devices = pairing.devices()?;
    if listing.json {
        for device in &devices {
            print_json(device)?;
        }
    } else if devices.is_empty() {
        say!("No device is paired. `sayso web` opens a link that pairs one.");
    } else {
        let rows = devices.into_iter().map(|device| [device.id, age(device.paired_at), device.name]);
        print_table(["ID", "AGE", "DEVICE"], rows)?;
    }
    Ok(())
}

fn unpair(pairing: &Pairing, id: &str) -> Result<()> {
    let device = pairing.revoke(id)?;
    say!("{} is unpaired.", device.name);
    // A browser keeps each address's data apart, so nothing shows that two pairings are of the same one.
    for other in pairing.devices()?.iter().filter(|other| other.name == device.name) {
        say!("{} has the same name, and is still paired. It may be that browser under another address.", other.id);
    }
    Ok(())
}

async fn serve(args: Args, home: &Home) -> Result<()> {
    let daemon_home = home.clone();
    let connect = move || {
        let home = daemon_home.clone();
        async move {
            let stream = daemon::connect(&home).await.ok()?;
            Some(boxed(tokio::io::split(stream)))
        }
        .boxed()
    };
    let options = Options { opens_browser: !args.no_open, port: args.port, public_url: args.public_url };
    web::serve(options, home, Box::new(connect)).await
}
