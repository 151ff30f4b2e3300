//! A home and a project as on a real machine: outside the temporary folder, which the sandbox opens, and a user's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::{POLICY, SAYSO_RUN};
pub use crate::support::skip;
use crate::support::{SAYSO, Sandbox, text};

const NOBODY: u32 = 65534;
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// A compiler on a busy machine may be silent for long.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const GIT_SETTINGS: &str = "[user]\n\tname = Tess\n\temail = tess@example.test\n[init]\n\tdefaultBranch = main\n";

pub struct Site(Sandbox);

impl Deref for Site {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

/// One site of an ordinary user's, and then one of root's if the tests run as root.
pub fn sites() -> impl Iterator<Item = Site> {
    let owners = if rustix::process::geteuid().is_root() { vec![Some(NOBODY), None] } else { vec![None] };
    owners.into_iter().filter_map(Site::new)
}

/// Gives the files a second name in the folder, or else copies them. Nothing may write to them there.
fn bring(files: &[PathBuf], folder: &Path) {
    std::fs::create_dir_all(folder).unwrap();
    let copy = |how: &str| Command::new("cp").args([how, "--remove-destination"]).args(files).arg(folder).output();
    assert!(copy("-al").unwrap().status.success() || copy("-a").unwrap().status.success());
}

impl Site {
    fn new(owner: Option<u32>) -> Option<Self> {
        eprintln!("as user {}", owner.unwrap_or(rustix::process::geteuid().as_raw()));
        let mut sandbox = Sandbox::under("/var/tmp".as_ref(), "home");
        sandbox.owner = owner;
        sandbox.hand_over(&sandbox.work);
        sandbox.policy(POLICY);
        sandbox.write("~/.gitconfig", GIT_SETTINGS);

        let programs = sandbox.path("~/.local/bin");
        bring(&[SAYSO.into(), SAYSO_RUN.into()], &programs);
        sandbox.hand_over(&programs);
        sandbox.sayso = programs.join("sayso").to_str().unwrap().to_owned();
        sandbox.search_path = format!("{}:{SYSTEM_PATH}", programs.display()).into();

        let probed = sandbox.program("sayso-run", &["--probe"]).output().unwrap();
        if !probed.status.success() {
            skip(&format!("no sandbox can start: {}", text(&probed.stderr)));
            return None;
        }
        Some(Self(sandbox))
    }

    /// Puts this machine's program on `PATH`. One from a private folder is installed in the home, as `mise` would.
    pub fn install(&mut self, program: &str) -> Option<()> {
        let Some(mut folder) = folder_of(program) else {
            skip(&format!("{program} is not installed"));
            return None;
        };
        if !folder.starts_with("/usr") {
            let mut parts = vec![folder.clone(), folder.with_file_name("lib")];
            parts.retain(|part| part.exists());
            let installation = self.path("~/.local/share/mise/installs").join(program);
            bring(&parts, &installation);
            self.hand_over(&installation);
            folder = installation.join(folder.file_name().unwrap());
        }
        self.0.search_path = format!("{}:{}", folder.display(), self.search_path.display()).into();
        Some(())
    }

    /// Makes a folder of the site's user in `/tmp`, which the sandbox opens.
    pub fn temporary_folder(&self) -> tempfile::TempDir {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        std::os::unix::fs::chown(&folder, self.owner, self.owner).unwrap();
        folder
    }

    /// The lines come after `default = "sandbox"`.
    pub fn rules(&self, lines: &str) {
        self.policy(&format!("{POLICY}{lines}\n"));
    }

    /// Makes a program on `PATH`, which no analyser reads, and which leaves the project as it is.
    pub fn add_program(&self, name: &str, script: &str) {
        let file = self.write(&format!("~/.local/bin/{name}"), &format!("#!/bin/bash\n{script}\n"));
        std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// `where NAME` says what it has of the user's: a file in the home, and a secret variable.
    pub fn add_where(&self) {
        self.write("~/note", "note");
        self.add_program("where", "echo \"$1: [$(cat ~/note 2>/dev/null)] [$GH_TOKEN]$PLANTED\"");
    }

    /// Starts a command line that the gate reads, for a user who has that secret variable.
    pub fn start_line(&self, line: &str) -> Running {
        Running::start(self.exec(&["bash", "-c", line]).env("GH_TOKEN", "token"))
    }

    pub fn exec(&self, words: &[&str]) -> Command {
        let mut command = self.command(&["exec", "--session", "s", "--"]);
        command.args(words);
        command
    }

    /// The script as a confined command, which the gate knows only by a name.
    pub fn confined(&self, script: &str) -> Command {
        let name = format!("job-{}", &sayso_policy::digest(script)[..12]);
        if !self.path("~/.local/bin").join(&name).exists() {
            self.add_program(&name, script);
        }
        self.exec(&[&name])
    }

    pub fn unconfined(&self, script: &str) -> Command {
        self.program("bash", &["-c", script])
    }

    /// All that the script says in the sandbox, where each of its commands must succeed.
    #[track_caller]
    pub fn inside(&self, script: &str) -> String {
        Running::start(&mut self.confined(&format!("set -e\n{script}"))).succeed()
    }

    /// All that the script says in the sandbox, however it ends.
    #[track_caller]
    pub fn attempt(&self, script: &str) -> String {
        Running::start(&mut self.confined(script)).finish().said
    }

    /// As [`Self::inside`], with no sandbox.
    #[track_caller]
    pub fn outside(&self, script: &str) -> String {
        Running::start(&mut self.unconfined(&format!("set -e\n{script}"))).succeed()
    }

    /// The processes that were started at this site, and have not ended.
    pub fn processes(&self) -> Vec<u32> {
        let mark = format!("HOME={}", self.home.display());
        let entries = std::fs::read_dir("/proc").unwrap().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let is_marked = |pid: &u32| {
            let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            variables.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes())
        };
        pids.filter(is_marked).collect()
    }
}

/// A test that fails may leave its servers running.
impl Drop for Site {
    fn drop(&mut self) {
        for pid in self.processes() {
            crate::support::kill("KILL", pid);
        }
    }
}

fn folder_of(program: &str) -> Option<PathBuf> {
    // The cargo on `PATH` is often rustup's, which needs the real home.
    if program == "cargo" {
        return Some(Path::new(env!("CARGO")).parent()?.to_owned());
    }
    let search_path = format!("{SYSTEM_PATH}:{}", std::env::var("PATH").unwrap());
    std::env::split_paths(&search_path).find(|folder| folder.join(program).is_file())
}

/// A command in a process group of its own, whose output and errors are read as they come.
pub struct Running {
    pub child: Child,
    lines: mpsc::Receiver<String>,
    said: String,
}

pub struct Ended {
    pub status: ExitStatus,
    pub said: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer);
        let child = command.process_group(0).spawn().unwrap();
        // The command holds the pipe open.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || send_lines(reader, &sender));
        Self { child, lines, said: String::new() }
    }

    /// `None` once nothing holds its output open.
    #[track_caller]
    pub fn next_line(&mut self) -> Option<String> {
        match self.lines.recv_timeout(LONGEST_SILENCE) {
            Ok(line) => {
                eprintln!("| {line}");
                self.said += &format!("{line}\n");
                Some(line)
            }
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("it hangs"),
        }
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        self.next_line().expect("it has ended")
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Ended {
        drop(self.child.stdin.take());
        while self.next_line().is_some() {}
        Ended { status: self.child.wait().unwrap(), said: self.said }
    }

    #[track_caller]
    pub fn succeed(self) -> String {
        let ended = self.finish();
        assert!(ended.status.success(), "{}", ended.status);
        ended.said
    }
}

fn send_lines(output: impl Read, lines: &mpsc::Sender<String>) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        // The test may have ended.
        let _ = lines.send(text(&line));
    }
}
