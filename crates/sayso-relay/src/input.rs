//! Reads what the agent gives its hook.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Deserialize;

const MAX_INPUT_BYTES: usize = 32 << 20;
/// Of a larger input this much is kept, which is enough to tell what kind of event it is.
const START_BYTES: usize = 64 << 10;
const CHUNK_BYTES: usize = 4096;
const SECRET_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"];

pub struct Input {
    pub text: String,
    /// It is over the limit, and `text` is only its start.
    pub is_cut: bool,
}

pub fn read(deadline: Instant) -> io::Result<Input> {
    let mut bytes = Vec::new();
    while read_more(&mut bytes, deadline)? > 0 {
        if bytes.len() > MAX_INPUT_BYTES {
            return Ok(Input { text: String::from_utf8_lossy(&bytes[..START_BYTES]).into_owned(), is_cut: true });
        }
    }
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("its input is not UTF-8"))?;
    Ok(Input { text, is_cut: false })
}

/// An agent may take it for a failure if its hook leaves input unread.
pub fn skip_rest(deadline: Instant) {
    let mut bytes = Vec::with_capacity(START_BYTES);
    while read_more(&mut bytes, deadline).is_ok_and(|count| count > 0) {
        bytes.clear();
    }
}

fn read_more(bytes: &mut Vec<u8>, deadline: Instant) -> io::Result<usize> {
    let stdin = rustix::stdio::stdin();
    let left = deadline.saturating_duration_since(Instant::now());
    // macOS takes no time-out of more than 24 days.
    let left = Timespec::try_from(left.min(std::time::Duration::from_secs(86_400))).map_err(io::Error::other)?;
    if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&left))? == 0 {
        return Err(io::Error::new(ErrorKind::TimedOut, "its input did not end in time"));
    }
    bytes.try_reserve(CHUNK_BYTES)?;
    Ok(rustix::io::read(stdin, rustix::buffer::spare_capacity(bytes))?)
}

/// The folder that the event says it is about. It need not be the one that the hook was started in.
pub fn folder_in(text: &str) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Event {
        cwd: PathBuf,
    }
    serde_json::from_str(text).ok().map(|event: Event| event.cwd)
}

/// The variables that set up an agent. A hook inherits its keys too, which the daemon has no use for.
pub fn settings_of(agent: &str) -> BTreeMap<String, String> {
    let own_prefix = format!("{}_", agent.to_uppercase());
    let mut variables = BTreeMap::new();
    for (name, value) in std::env::vars_os() {
        let Some(name) = name.to_str() else { continue };
        let is_setting = name.starts_with(&own_prefix) || name.starts_with("XDG_") || name == "SHELL";
        if is_setting
            && !SECRET_WORDS.iter().any(|word| name.contains(word))
            && let Ok(value) = value.into_string()
        {
            variables.insert(name.to_owned(), value);
        }
    }
    variables
}
