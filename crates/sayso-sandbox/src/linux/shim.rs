//! A program inside that asks to run outside.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use super::callback::as_callback;
use super::channel::{Channel, Received};
use super::message::{Ending, ExitReply, ExitRequest, Task};
use super::view::kept_program;
use super::{EXIT_SOCKET, refuse, sys};
use crate::REFUSED;

/// How a program has come to ask.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Shim,
    Exec,
}

pub fn is_inside() -> bool {
    std::env::var_os("SAYSO_SANDBOX").is_some() && Path::new(EXIT_SOCKET).exists()
}

/// `Some` if this program stands in the place of another, whose work it has then seen to.
pub fn as_shim() -> Option<ExitCode> {
    as_callback().or_else(as_mounted_program)
}

fn as_mounted_program() -> Option<ExitCode> {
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
    if let Some(refusal) = words.and_then(|words| request(words, Way::Shim)) {
        return Some(refusal);
    }
    let error = Command::new(real).arg0(&own_name).args(arguments).exec();
    Some(refuse(&format!("cannot run {}: {error}", own_name.display())))
}

/// Asks to run any command outside, and ends as that does.
pub fn leave(words: &[String]) -> ExitCode {
    request(words.to_vec(), Way::Exec).unwrap_or(REFUSED.into())
}

/// `None` if the program is to run inside. If it has run outside, this process ends as it did.
fn request(words: Vec<String>, way: Way) -> Option<ExitCode> {
    match exchange(words, way) {
        Ok(refusal) => refusal.map(|why| refuse(&format!("not run outside the sandbox: {why}"))),
        Err(error) => Some(refuse(&format!("cannot ask to leave the sandbox: {error}"))),
    }
}

/// Gives the reason if it is refused.
fn exchange(words: Vec<String>, way: Way) -> io::Result<Option<String>> {
    let liaison = Channel::from(UnixStream::connect(EXIT_SOCKET)?);
    let request = ExitRequest { words, folder: std::env::current_dir()?, is_exec: way == Way::Exec };
    liaison.send(&request, &sys::standard_files())?;
    loop {
        let Received { message, mut files } = liaison.receive()?;
        match message {
            ExitReply::Ran(ending) => ending.repeat(),
            ExitReply::Stay => return Ok(None),
            ExitReply::Refused(why) => return Ok(Some(why)),
            ExitReply::CallsBack => {
                let caller = Channel::from(files.pop().ok_or(io::ErrorKind::InvalidData)?);
                // A hook runs while the receiving end of its push does.
                std::thread::Builder::new().spawn(move || serve(&caller))?;
            }
        }
    }
}

/// Runs here, and so confined, what the git outside has started.
fn serve(caller: &Channel) {
    let ending = caller.receive().and_then(run_task).unwrap_or_else(|error| {
        eprintln!("sayso: cannot start a program for git: {error}. `sayso exec -- git …` asks to run it outside");
        Ending::Exited(REFUSED.into())
    });
    // It fails only if git has gone.
    let _ = caller.send(&ending, &[]);
}

fn run_task(Received { message: Task { callback, variables }, files }: Received<Task>) -> io::Result<Ending> {
    let [input, output, errors] = <[OwnedFd; 3]>::try_from(files).map_err(|_| io::ErrorKind::InvalidData)?;
    let (program, first_arguments) = callback.purpose.start();
    let mut command = Command::new(program);
    command.args(first_arguments).args(callback.arguments).envs(variables);
    command.current_dir(&callback.folder).env("PWD", &callback.folder);
    command.stdin(input).stdout(output).stderr(errors);
    sys::as_ordinary_child(&mut command);
    Ok(command.status()?.into())
}
