//! The process that keeps the user's rights, and uses them for the command as far as the gate allows.

mod callbacks;
mod exits;
mod network;
mod proxy;

pub(super) use network::is_loopback;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use nix::sys::wait::wait;

use super::channel::{Channel, Received};
use super::front::Launch;
use super::message::{Errand, Report};
use super::{Doing, keeper, sys, warden};
use crate::{Error, Gatekeeper};

struct Liaison {
    launch: Launch,
    gate: Arc<dyn Gatekeeper>,
    hosts: network::Answers,
    exits: exits::Unused,
}

/// Lives for as long as the warden does, which is until the command's last process has ended.
pub fn run(launch: Launch, front: Channel, gate: Arc<dyn Gatekeeper>) -> i32 {
    let Ok((warden, far_end)) = Channel::pair() else { return libc::EXIT_FAILURE };
    let mut warden = Some(warden);
    let usher = sys::fork(|| {
        // Only then does the warden see it close when the liaison dies.
        warden = None;
        if let Err(error) = usher(&launch, &front, &far_end) {
            let _ = front.send(&Report::CouldNotStart(error.to_string()), &[]);
        }
        0
    });
    if let Err(error) = usher.doing("start a process") {
        let _ = front.send(&Report::CouldNotStart(error.to_string()), &[]);
    }
    drop((front, far_end));
    let Some(warden) = warden.filter(|warden| sys::keep_only(&[warden.as_fd()]).is_ok()) else {
        return libc::EXIT_FAILURE;
    };
    let exits = exits::Unused::new(launch.job.bounds.exits.clone());
    let liaison = Arc::new(Liaison { launch, gate, hosts: network::Answers::default(), exits });
    while let Ok(errand) = warden.receive() {
        let liaison = liaison.clone();
        // Without a thread the errand's channel closes, which refuses it.
        let _ = std::thread::Builder::new().spawn(move || liaison.carry_out(errand));
    }
    0
}

/// Entering the project's namespaces cannot be undone, and only puts a process's children among its processes.
fn usher(launch: &Launch, front: &Channel, liaison: &Channel) -> Result<(), Error> {
    let membership = keeper::join(&keeper::project_folder(&launch.job))?;
    sys::fork(|| warden::run(launch, front, liaison, &membership)).doing("start the warden")?;
    // Or it would be closed twice.
    drop(membership);
    sys::keep_only(&[]).doing("close files")?;
    // It must outlast a signal to the command's group, since the namespace ends only once its children are reaped.
    let _ = rustix::process::setsid();
    let _ = std::env::set_current_dir("/");
    while wait() != Err(nix::Error::ECHILD) {}
    Ok(())
}

impl Liaison {
    /// A send fails only if the asker has gone.
    fn carry_out(&self, Received { message, mut files }: Received<Errand>) {
        let Some(asker) = files.pop().map(Channel::from) else { return };
        match (message, <[OwnedFd; 1]>::try_from(files)) {
            (Errand::Connect { host, port }, Ok([socket])) => {
                let _ = asker.send(&self.connect(&socket.into(), &host, port), &[]);
            }
            (Errand::Exit, _) => {
                if let Ok(request) = asker.receive() {
                    let _ = asker.send(&self.exit(request, &asker), &[]);
                }
            }
            (Errand::Connect { .. }, Err(_)) => {}
        }
    }
}
