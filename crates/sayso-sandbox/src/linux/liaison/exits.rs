//! Runs a program outside for the command, with the user's environment.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use sayso_policy::bounds::{EXEC_WORDS, Exit, ExitWord};

use super::Liaison;
use crate::Leaving;
use crate::linux::channel::{Channel, Received};
use crate::linux::message::{Ending, ExitReply, ExitRequest};
use crate::linux::sys;

/// The exits that were allowed with the command and have not run yet. A second run is put to the gate.
pub(super) struct Unused(Mutex<Vec<Exit>>);

impl Unused {
    pub fn new(exits: Vec<Exit>) -> Self {
        Self(Mutex::new(exits))
    }

    pub fn extend(&self, exits: impl IntoIterator<Item = Exit>) {
        self.0.lock().extend(exits);
    }

    fn has(&self, is_it: impl Fn(&Exit) -> bool) -> bool {
        self.0.lock().iter().any(is_it)
    }

    fn take(&self, is_it: impl Fn(&Exit) -> bool) -> Option<Exit> {
        let mut unused = self.0.lock();
        let at = unused.iter().position(is_it)?;
        Some(unused.remove(at))
    }
}

/// Whether the words can be those that the exit foresees.
fn fits(exit: &Exit, words: &[String]) -> bool {
    // is_reached[n]: the foreseen words so far can stand for the first n.
    let mut is_reached: Vec<bool> = (0..=words.len()).map(|count| count == 0).collect();
    for foreseen in &exit.words {
        let mut next = vec![false; is_reached.len()];
        for count in 0..next.len() {
            let after_one = count > 0 && is_reached[count - 1];
            next[count] = match foreseen {
                ExitWord::Known(word) => after_one && words[count - 1] == *word,
                ExitWord::One => after_one,
                ExitWord::Many => is_reached[count] || (count > 0 && next[count - 1]),
            };
        }
        is_reached = next;
    }
    is_reached[words.len()]
}

impl Liaison {
    pub(super) fn exit(&self, request: Received<ExitRequest>, asker: &Channel) -> ExitReply {
        let Received { message: ExitRequest { words, folder, is_exec }, files } = request;
        let (Ok(folder), Ok(standard_files)) = (folder.canonicalize(), <[OwnedFd; 3]>::try_from(files)) else {
            return ExitReply::Refused("its folder is not there outside".to_owned());
        };
        let prefix = if is_exec { &EXEC_WORDS[..] } else { &[] };
        let as_written: Vec<String> =
            prefix.iter().map(|word| (*word).to_owned()).chain(words.iter().cloned()).collect();
        let job = &self.launch.job;
        let has_its_words = |exit: &Exit| fits(exit, &as_written);
        if !is_exec && !job.bounds.exits.iter().any(has_its_words) && !self.exits.has(has_its_words) {
            return ExitReply::Stay;
        }
        let leaving = Leaving { words, folder, is_exec };
        let is_foreseen = |exit: &Exit| {
            let is_spelled = exit.words.iter().all(|word| matches!(word, ExitWord::Known(_)));
            has_its_words(exit) && exit.folders.contains(&leaving.folder) && (is_spelled || job.is_approved_by_person)
        };
        let foreseen = self.exits.take(is_foreseen).filter(|_| !self.names_planted_link(&leaving));
        if foreseen.is_none()
            && let Err(why) = self.gate.may_leave(&leaving)
        {
            return ExitReply::Refused(why);
        }
        let variables = foreseen.map(|exit| exit.variables).unwrap_or_default();
        match self.run_outside(&leaving, &variables, standard_files, asker) {
            Ok(ending) => ExitReply::Ran(ending),
            Err(error) => ExitReply::Refused(error.to_string()),
        }
    }

    /// The command may have made a link since it was judged, so that the program would read or write somewhere else.
    fn names_planted_link(&self, leaving: &Leaving) -> bool {
        let view = &self.launch.view;
        let paths = leaving.words.iter().skip(1).flat_map(|word| word.split(['=', '@', ':', ',']));
        paths.map(|path| leaving.folder.join(path)).any(|path| {
            let is_planted =
                |above: &Path| above.is_symlink() && view.is_writable(&sayso_policy::lexical("/".as_ref(), above));
            path.ancestors().any(is_planted)
        })
    }

    fn run_outside(
        &self,
        leaving: &Leaving,
        variables: &[String],
        [input, output, errors]: [OwnedFd; 3],
        asker: &Channel,
    ) -> io::Result<Ending> {
        let mut command = self.command_for(leaving, variables)?;
        let callbacks = self.divert_git(leaving, &mut command)?;
        let mut child = command.stdin(input).stdout(output).stderr(errors).spawn()?;
        // Whoever reads the output must see it end with the program.
        drop(command);

        let process = pidfd_open(Pid::from_child(&child), PidfdFlags::empty())?;
        loop {
            let watched = [Some(process.as_fd()), Some(asker.as_fd()), callbacks.as_ref().map(AsFd::as_fd)];
            // The asker sends nothing more, so it can be read only once it has died.
            let [has_ended, has_asker_died, _] = sys::wait_for_any(watched)?;
            if has_ended {
                break;
            }
            if has_asker_died {
                let _ = pidfd_send_signal(&process, Signal::TERM);
                break;
            }
            if let Some(callbacks) = &callbacks {
                // A stand-in that gets no answer fails, and says so.
                let _ = self.take_callback(callbacks, asker, variables);
            }
        }
        // One that calls now would wait for ever, and git with it.
        drop(callbacks);
        Ok(child.wait()?.into())
    }

    fn command_for(&self, leaving: &Leaving, variables: &[String]) -> io::Result<Command> {
        let (name, arguments) = leaving.words.split_first().ok_or_else(|| io::Error::other("it names no program"))?;
        let mut command = Command::new(self.program_for(name, leaving)?);
        command.arg0(name).args(arguments).current_dir(&leaving.folder).env("PWD", &leaving.folder);
        command.env("PATH", std::env::join_paths(self.launch.view.safe_path()).map_err(io::Error::other)?);
        command.envs(variables.iter().filter_map(|variable| variable.split_once('=')));
        sys::as_ordinary_child(&mut command);
        Ok(command)
    }

    /// Only `sayso exec` can name a program by its path, and then that is what was allowed.
    fn program_for(&self, name: &str, leaving: &Leaving) -> io::Result<PathBuf> {
        if name.contains('/') && leaving.is_exec {
            return Ok(leaving.folder.join(name));
        }
        let found = self.launch.view.programs_named(name.as_ref()).into_iter().next().filter(|_| !name.contains('/'));
        found.ok_or_else(|| {
            io::Error::other(format!("no {name} is on PATH, outside the folders that the sandbox can write"))
        })
    }
}
