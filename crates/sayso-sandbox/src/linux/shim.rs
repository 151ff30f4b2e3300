//! A program inside that asks to run outside.

use std::io;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use super::EXIT_SOCKET;
use super::channel::Channel;
use super::message::{ExitReply, ExitRequest};
use super::view::kept_program;
use crate::REFUSED;

pub fn is_inside() -> bool {
    std::env::var_os("SAYSO_SANDBOX").is_some() && Path::new(EXIT_SOCKET).exists()
}

/// `Some` if this program is mounted in the place of another, whose work it has then seen to.
pub fn as_shim() -> Option<ExitCode> {
    let real = kept_program(&std::env::current_exe().ok()?);
    if !real.exists() {
        return None;
    }
    let mut arguments = std::env::args_os();
    let own_name = arguments.next()?;
    let arguments: Vec<_> = arguments.collect();
    let words = Path::new(&own_name).file_name().into_iter().chain(arguments.iter().map(AsRef::as_ref));
    // No rule can have spelled a word that is not UTF-8.
    let words: Option<Vec<String>> = words.map(|word| Some(word.to_str()?.to_owned())).collect();
    if let Some(refusal) = words.and_then(|words| request(words, false)) {
        return Some(refusal);
    }
    let error = Command::new(real).arg0(&own_name).args(arguments).exec();
    Some(refuse(&format!("cannot run {}: {error}", own_name.display())))
}

/// Asks to run any command outside, and ends as that does.
pub fn leave(words: &[String]) -> ExitCode {
    request(words.to_vec(), true).unwrap_or(REFUSED.into())
}

/// `None` if the program is to run inside. If it has run outside, this process ends as it did.
fn request(words: Vec<String>, is_exec: bool) -> Option<ExitCode> {
    match exchange(words, is_exec) {
        Ok(ExitReply::Ran(ending)) => ending.repeat(),
        Ok(ExitReply::Stay) => None,
        Ok(ExitReply::Refused(why)) => Some(refuse(&format!("not run outside the sandbox: {why}"))),
        Err(error) => Some(refuse(&format!("cannot ask to leave the sandbox: {error}"))),
    }
}

fn exchange(words: Vec<String>, is_exec: bool) -> io::Result<ExitReply> {
    let liaison = Channel::from(UnixStream::connect(EXIT_SOCKET)?);
    let request = ExitRequest { words, folder: std::env::current_dir()?, is_exec };
    liaison.send(&request, &[rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()])?;
    Ok(liaison.receive()?.message)
}

fn refuse(why: &str) -> ExitCode {
    eprintln!("sayso: {why}");
    REFUSED.into()
}
