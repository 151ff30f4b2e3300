//! A git that runs outside starts its hooks, and the receiving end of a push to a folder. Either may be code that a
//! confined command wrote. So git finds this program in their place, which has them run inside.
//!
//! The liaison sets that up, and says on which side each belongs. The shim that waits for git inside then starts it.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use rustix::fs::{Access, access};

use super::channel::Channel;
use super::message::{Callback, Ending, Purpose, Side, Task};
use super::{refuse, sys};

/// The programs whose exits start git.
pub const RUN_GIT: &[&str] = &["git", "gh", "glab", "hub", "gt"];
pub const RECEIVER: &str = "git-receive-pack";
pub const LFS: &str = "git-lfs";
/// These put the hooks of Git LFS in place, without which a push would leave its large files behind. They start none.
const LFS_INSTALLERS: &[&str] =
    &["install", "uninstall", "update", "track", "untrack", "clean", "smudge", "filter-process"];
#[rustfmt::skip]
pub const HOOKS: &[&str] = &[
    "applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg",
    "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-auto-gc", "post-rewrite",
    "sendemail-validate",
];
/// A fetch starts these for each ref, so they get a stand-in only where the repository has them.
pub const FREQUENT_HOOKS: &[&str] = &["reference-transaction", "post-index-change"];

/// Holds the path at which the liaison listens.
pub const SOCKET_VARIABLE: &str = "SAYSO_CALLBACK_SOCKET";
/// Holds the folder of git's own programs, which git puts first on `PATH`.
pub const PROGRAMS_VARIABLE: &str = "GIT_EXEC_PATH";
/// Holds what `git -c` has set. Unlike `GIT_CONFIG_COUNT`, every version of git heeds it.
pub const SETTINGS_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";
/// Holds the part of those settings that leads git to the stand-ins.
pub const DETOUR_VARIABLE: &str = "SAYSO_CALLBACK_DETOUR";

/// What git tells the programs that it starts. All else in this process's environment is the user's, and stays outside.
#[rustfmt::skip]
const TOLD_BY_GIT: &[&str] = &[
    "GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_PROTOCOL", "GIT_REFLOG_ACTION",
    "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE",
];

/// `Some` if git has started this program in the place of another, whose work it has then seen to.
pub fn as_callback() -> Option<ExitCode> {
    let socket = PathBuf::from(std::env::var_os(SOCKET_VARIABLE)?);
    let called = PathBuf::from(std::env::args_os().next()?);
    if called.ends_with(LFS) {
        let Err(error) = start_lfs();
        return Some(refuse(&format!("cannot run {LFS}: {error}")));
    }
    let mut names = HOOKS.iter().chain(FREQUENT_HOOKS).chain([&RECEIVER]);
    let name = names.find(|name| called.ends_with(name))?;
    let Err(error) = stand_in_for(name, &socket);
    Some(refuse(&format!("cannot run git's {name} in the sandbox: {error}")))
}

fn stand_in_for(name: &str, socket: &Path) -> io::Result<Infallible> {
    let folder = std::env::current_dir()?;
    let arguments: Vec<String> = std::env::args_os().skip(1).map(text_of).collect::<io::Result<_>>()?;
    let purpose = if name == RECEIVER {
        Purpose::Receive { repository: arguments.last().ok_or(io::ErrorKind::InvalidInput)?.into() }
    } else {
        let file = hooks_folder(without_detour("git"), &folder)?.join(name);
        if access(&file, Access::EXEC_OK).is_err() {
            Ending::Exited(0).repeat();
        }
        Purpose::Hook { file }
    };
    let shown_arguments = arguments.iter().map(|argument| without_login(argument)).collect();
    let callback = Callback { purpose, arguments: shown_arguments, folder };

    let liaison = connect(socket)?;
    liaison.send(&callback, &[])?;
    let (program, first_arguments) = callback.purpose.start();
    match liaison.receive()?.message {
        Side::Outside => Err(without_detour(program).args(first_arguments).args(arguments).exec()),
        Side::Inside => {
            // The shim has the other end from here on.
            liaison.send(&Task { callback, variables: told_by_git() }, &sys::standard_files())?;
            liaison.receive::<Ending>()?.message.repeat()
        }
    }
}

/// Git LFS stays outside. Where it installs its hooks, it must find their real folder.
fn start_lfs() -> io::Result<Infallible> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let installs = arguments.first().is_some_and(|first| LFS_INSTALLERS.iter().any(|name| first == name));
    let mut command = if installs { without_detour(LFS) } else { Command::new(LFS) };

    let own_folder = PathBuf::from(std::env::var_os(PROGRAMS_VARIABLE).ok_or(io::ErrorKind::NotFound)?);
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let other_folders = std::env::split_paths(&search_path).filter(|folder| *folder != own_folder);
    command.env("PATH", std::env::join_paths(other_folders).map_err(io::Error::other)?);
    Err(command.args(arguments).exec())
}

/// Where `git` takes its hooks from when it is started in `folder`.
pub fn hooks_folder(mut git: Command, folder: &Path) -> io::Result<PathBuf> {
    git.args(["rev-parse", "--git-path", "hooks"]).current_dir(folder);
    Ok(folder.join(printed_path(git)?))
}

pub fn printed_path(mut git: Command) -> io::Result<PathBuf> {
    let mut output = git.stdin(Stdio::null()).output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    output.stdout.pop_if(|last| *last == b'\n');
    Ok(OsString::from_vec(output.stdout).into())
}

/// A command for which git's hooks are the real ones.
fn without_detour(program: &str) -> Command {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let settings = variable(SETTINGS_VARIABLE).replace(&variable(DETOUR_VARIABLE), "");
    let mut command = Command::new(program);
    command.env(SETTINGS_VARIABLE, settings.trim());
    command
}

fn connect(socket: &Path) -> io::Result<Channel> {
    let (folder, name) = socket.parent().zip(socket.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let folder = File::open(folder)?;
    // A socket's path must be short.
    Ok(UnixStream::connect(sys::own_descriptor(&folder).join(name))?.into())
}

fn told_by_git() -> Vec<(String, String)> {
    TOLD_BY_GIT.iter().filter_map(|name| Some(((*name).to_owned(), std::env::var(name).ok()?))).collect()
}

/// `pre-push` is given the remote's address, in which the user is often a token.
fn without_login(argument: &str) -> String {
    let Some((scheme, rest)) = argument.split_once("://").filter(|(scheme, _)| !scheme.contains("ssh")) else {
        return argument.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or_default();
    let host_at = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_at..])
}

fn text_of(argument: OsString) -> io::Result<String> {
    argument.into_string().map_err(|argument| io::Error::other(format!("{} is not UTF-8", argument.display())))
}

#[cfg(test)]
mod tests {
    use super::without_login;

    #[test]
    fn only_a_login_is_taken_from_an_address() {
        assert_eq!(without_login("https://me:secret@host.test/a@b.git"), "https://host.test/a@b.git");
        for plain in ["origin", "git@host.test:a.git", "ssh://git@host.test/a", "https://host.test/a@b"] {
            assert_eq!(without_login(plain), plain);
        }
    }
}
