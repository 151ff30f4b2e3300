//! Leads a git that runs outside to the stand-ins of [`crate::linux::callback`], and says where each of them runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use sayso_policy::bounds::{Exit, ExitWord};
use sayso_policy::{digest, lexical, resolve};
use tempfile::NamedTempFile;

use super::Liaison;
use crate::Leaving;
use crate::linux::callback::{
    DETOUR_VARIABLE, FREQUENT_HOOKS, HOOKS, LFS, PROGRAMS_VARIABLE, RECEIVER, RUN_GIT, SETTINGS_VARIABLE,
    SOCKET_VARIABLE, hooks_folder, printed_path,
};
use crate::linux::channel::Channel;
use crate::linux::message::{Callback, ExitReply, Purpose, Side};
use crate::linux::{keeper, sys};

/// A new clone has only the user's own hooks.
const CLONES: &[&[&str]] = &[&["git", "clone"], &["gh", "repo", "clone"]];
/// What git adds to a remote's path as it looks for the repository.
const REPOSITORY_ENDINGS: [&str; 4] = ["", ".git", "/.git", ".git/.git"];

/// By name, what each link in a folder leads to.
type Links = BTreeMap<OsString, PathBuf>;

/// Where the stand-ins of one exit call.
pub(super) struct Callbacks {
    listener: NamedTempFile<UnixListener>,
    /// A socket's path must be short, so the listener's leads through this descriptor.
    _folder: File,
}

impl AsFd for Callbacks {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_file().as_fd()
    }
}

impl Liaison {
    /// `None` if the exit starts no git, or if all of it was allowed to run outside.
    pub(super) fn divert_git(&self, leaving: &Leaving, command: &mut Command) -> io::Result<Option<Callbacks>> {
        let words: Vec<&str> = leaving.words.iter().map(String::as_str).collect();
        let runs_git = words.first().is_some_and(|name| RUN_GIT.contains(name));
        if leaving.is_exec || !runs_git || CLONES.iter().any(|start| words.starts_with(start)) {
            return Ok(None);
        }
        let Some(git) = self.launch.view.programs_named("git".as_ref()).into_iter().next() else { return Ok(None) };
        // This fails if the program has gone. Git would pass over a link to it.
        let stand_in = std::env::current_exe()?.canonicalize()?;
        let hooks = self.folder_with(&hook_links(&git, &working_folder(leaving), &stand_in))?;
        let mut programs = program_links(&git, &stand_in)?;
        if !self.launch.view.programs_named(LFS.as_ref()).is_empty() {
            programs.insert(LFS.into(), stand_in);
        }
        let programs = self.folder_with(&programs)?;

        let place = keeper::project_folder(&self.launch.job);
        let folder = File::open(&place)?;
        let bind = |path: &Path| UnixListener::bind(path);
        let listener = tempfile::Builder::new().prefix("callbacks-").make_in(sys::own_descriptor(&folder), bind)?;
        command.env(SOCKET_VARIABLE, place.join(listener.path().file_name().unwrap_or_default()));
        // Git puts this folder first on `PATH`, so its name must be fit for that.
        command.env(PROGRAMS_VARIABLE, std::env::join_paths([programs]).map_err(io::Error::other)?);
        set_hooks_folder(command, &hooks);
        Ok(Some(Callbacks { listener, _folder: folder }))
    }

    /// Takes one call, and hands it to the `asker` if it is to run inside.
    pub(super) fn take_callback(&self, callbacks: &Callbacks, asker: &Channel, variables: &[String]) -> io::Result<()> {
        let caller = Channel::from(callbacks.listener.as_file().accept()?.0);
        let callback: Callback = caller.receive()?.message;
        let side = self.side_for(&callback);
        caller.send(&side, &[])?;
        if side == Side::Inside {
            self.exits.extend(upload_for(&callback, variables));
            asker.send(&ExitReply::CallsBack, &[caller.as_fd()])?;
        }
        Ok(())
    }

    fn side_for(&self, Callback { purpose, folder, .. }: &Callback) -> Side {
        let view = &self.launch.view;
        let bounds = &self.launch.job.bounds;
        let spellings = |path: &Path| [lexical(folder, path), resolve(&folder.join(path))];
        let belongs_inside = match purpose {
            // Any other is the user's own, for all their repositories.
            Purpose::Hook { file } => {
                spellings(file).iter().any(|path| view.shows(path) || path.starts_with(&bounds.project))
            }
            Purpose::Receive { repository } => {
                let in_home = repository.strip_prefix("~").map(|rest| bounds.home.join(rest));
                let repository = in_home.as_ref().unwrap_or(repository);
                let candidates = REPOSITORY_ENDINGS.map(|ending| format!("{}{ending}", repository.display()));
                candidates.iter().flat_map(|path| spellings(path.as_ref())).any(|path| view.is_shared(&path))
            }
        };
        if belongs_inside { Side::Inside } else { Side::Outside }
    }

    /// The folder stays, since a git that outlives its exit would otherwise find the real programs.
    fn folder_with(&self, links: &Links) -> io::Result<PathBuf> {
        let all = self.launch.job.state.join("git");
        let folder = all.join(&digest(&format!("{links:?}"))[..16]);
        if folder.exists() {
            return Ok(folder);
        }
        std::fs::create_dir_all(&all)?;
        let draft = tempfile::tempdir_in(&all)?;
        for (name, leads_to) in links {
            std::os::unix::fs::symlink(leads_to, draft.path().join(name))?;
        }
        match std::fs::rename(draft.path(), &folder) {
            // Another command may have been quicker.
            Err(error) if !folder.exists() => Err(error),
            _ => Ok(folder),
        }
    }
}

/// Where git works, once it has followed each `-C` among its first options.
fn working_folder(leaving: &Leaving) -> PathBuf {
    let mut folder = leaving.folder.clone();
    let mut words = leaving.words.iter().skip(1);
    while let Some(option) = words.next().filter(|word| word.starts_with('-')) {
        match option.as_str() {
            "-C" => folder.extend(words.next()),
            "-c" => _ = words.next(),
            _ => {}
        }
    }
    folder
}

fn hook_links(git: &Path, folder: &Path, stand_in: &Path) -> Links {
    // Outside a repository there is none.
    let real = hooks_folder(Command::new(git), folder).ok();
    let frequent = FREQUENT_HOOKS.iter().filter(|name| real.as_ref().is_some_and(|real| real.join(name).exists()));
    HOOKS.iter().chain(frequent).map(|name| (name.into(), stand_in.to_owned())).collect()
}

/// Git's own programs, but for the one that receives a push.
fn program_links(git: &Path, stand_in: &Path) -> io::Result<Links> {
    let mut query = Command::new(git);
    query.arg("--exec-path");
    let mut links = Links::new();
    for entry in printed_path(query)?.read_dir()? {
        let entry = entry?;
        links.insert(entry.file_name(), entry.path());
    }
    links.insert(RECEIVER.into(), stand_in.to_owned());
    Ok(links)
}

/// Adds to the settings that the command has already.
fn set_hooks_folder(command: &mut Command, hooks: &Path) {
    let detour = format!("'core.hooksPath={}'", hooks.to_string_lossy().replace('\'', r"'\''"));
    let of_line = command.get_envs().find(|(name, _)| *name == SETTINGS_VARIABLE).and_then(|(_, value)| value);
    let earlier = of_line.map(OsString::from).or_else(|| std::env::var_os(SETTINGS_VARIABLE)).unwrap_or_default();
    let settings = format!("{} {detour}", earlier.display());
    command.env(SETTINGS_VARIABLE, settings.trim()).env(DETOUR_VARIABLE, detour);
}

/// Git LFS sends a push's large files from `pre-push`, and needs the user's credentials for that as the push does.
fn upload_for(callback: &Callback, variables: &[String]) -> Option<Exit> {
    if !matches!(&callback.purpose, Purpose::Hook { file } if file.ends_with("pre-push")) {
        return None;
    }
    let words = ["git", "lfs", "pre-push"].map(str::to_owned).into_iter().chain(callback.arguments.clone());
    let words = words.map(ExitWord::Known).collect();
    Some(Exit { words, folders: vec![callback.folder.clone()], variables: variables.to_vec() })
}
