//! `sayso web`.

use anyhow::{Context, Result};
use futures_util::FutureExt;
use sayso_gate::Home;

use super::Listing;
use crate::inboxes::web::{self, Options, Pairing, address, boxed, show_link};
use crate::output::{age, print_json, print_table, say};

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
    let daemon_home = home.clone();
    let connect = move || {
        let home = daemon_home.clone();
        async move { crate::daemon::connect(&home).await.ok().map(|stream| boxed(stream.into_split())) }.boxed()
    };
    let options = Options { opens_browser: !args.no_open, port: args.port, public_url: args.public_url };
    web::serve(options, &home, Box::new(connect)).await
}
