//! What the sandbox's processes tell one another.

use std::ffi::OsString;
use std::net::IpAddr;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use nix::sys::signal::{SigSet, Signal};
use serde::{Deserialize, Serialize};

use super::sys;
use crate::Writes;

/// A shell adds a signal's number to this.
const SIGNALLED: i32 = 128;

/// From inside to the front.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// Nothing has run.
    CouldNotStart(String),
    /// The command's first process has ended. `notes` say which bounds it met.
    Ended { ending: Ending, notes: Vec<String>, writes: Option<Writes> },
}

/// From the warden to the liaison.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    /// With the socket, and a channel for the [`Connected`].
    Connect { host: Host, port: u16 },
    /// With a channel on which a program sends its [`ExitRequest`].
    Exit,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

#[derive(Serialize, Deserialize)]
pub enum Connected {
    Done,
    /// With the number of the error. A socket that does not block is still on its way.
    Failed(i32),
    Refused(String),
}

/// With the three standard files.
#[derive(Serialize, Deserialize)]
pub struct ExitRequest {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub is_exec: bool,
}

#[derive(Serialize, Deserialize)]
pub enum ExitReply {
    Ran(Ending),
    /// It is an ordinary use of the program, which runs inside.
    Stay,
    Refused(String),
    /// With a channel on which a [`Task`] comes. Another reply follows.
    CallsBack,
}

/// What a git outside wants to start. The liaison answers with a [`Side`].
#[derive(Serialize, Deserialize)]
pub struct Callback {
    pub purpose: Purpose,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Purpose {
    Hook {
        file: PathBuf,
    },
    /// Taking a push into a folder of this machine.
    Receive {
        repository: PathBuf,
    },
}

impl Purpose {
    /// The program, and the arguments that come before git's.
    pub fn start(&self) -> (&'static str, Vec<OsString>) {
        match self {
            // Like git, the shell takes a file with no `#!` for a script.
            Self::Hook { file } => ("/bin/sh", vec!["-c".into(), r#"exec "$0" "$@""#.into(), file.into()]),
            Self::Receive { .. } => ("git", vec!["receive-pack".into()]),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Side {
    Inside,
    Outside,
}

/// With the three standard files. The shim runs it, and answers with its [`Ending`].
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub callback: Callback,
    pub variables: Vec<(String, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Killed(i32),
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Killed(status.signal().unwrap_or_default()), Self::Exited)
    }
}

impl Ending {
    /// Ends this process in the same way.
    pub fn repeat(self) -> ! {
        match self {
            Self::Exited(status) => sys::exit(status),
            Self::Killed(number) => {
                if let Ok(signal) = Signal::try_from(number) {
                    // The crash was another program's, so a core file of this one would only mislead.
                    let _ = nix::sys::prctl::set_dumpable(false);
                    let _ = SigSet::from(signal).thread_unblock();
                    let _ = nix::sys::signal::raise(signal);
                }
                sys::exit(SIGNALLED + number)
            }
        }
    }
}
