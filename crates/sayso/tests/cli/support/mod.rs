//! What the tests and the benchmarks share.

pub mod http;
pub mod nats;
pub mod peer;
pub mod pty;
mod remote;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const SAYSO: &str = env!("CARGO_BIN_EXE_sayso");
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const AGENTS: [&str; 6] = ["claude", "codex", "gemini", "kimi", "opencode", "copilot"];
/// With this variable, a test fails where it would skip.
const NO_SKIPPING: &str = "SAYSO_TEST_NO_SKIPPING";
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(5);

/// A home and a project folder that last for one test.
pub struct Sandbox {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    pub work: PathBuf,
    /// The binary under test.
    pub sayso: String,
    /// The `PATH` of its programs.
    pub search_path: OsString,
    /// The user and group of its programs and files, if not the test's own.
    pub owner: Option<u32>,
}

pub fn skip(why: &str) {
    assert!(std::env::var_os(NO_SKIPPING).is_none(), "{why}");
    eprintln!("skipped, since {why}");
}

/// Waits for something that another process does.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(PAUSE_BETWEEN_LOOKS);
    }
}

#[track_caller]
pub fn wait_until(mut has_happened: impl FnMut() -> bool) {
    eventually(|| has_happened().then_some(()));
}

#[track_caller]
pub fn assert_contains(said: &str, wanted: &str) {
    assert!(said.contains(wanted), "{wanted:?} is not in:\n{said}");
}

/// The text that a JSON value must be.
#[track_caller]
pub fn string(value: &Value) -> &str {
    let Some(text) = value.as_str() else { panic!("{value} is no string") };
    text
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// One field of each row, with `-` where it is no string.
pub fn column<'a>(rows: &'a [Value], field: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[field].as_str().unwrap_or("-")).collect()
}

pub fn kill(signal: &str, pid: impl ToString) -> bool {
    let output = Command::new("sh").args(["-c", "kill -s $0 $1", signal, &pid.to_string()]).output().unwrap();
    output.status.success()
}

pub fn is_running(pid: &str) -> bool {
    let stat = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    let is_zombie = text(&stat).contains('Z');
    !stat.is_empty() && !is_zombie
}

pub fn start_with_input(command: &mut Command, input: &str) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // It may end without reading.
    let _ = stdin.write_all(input.as_bytes());
    child
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_home("home")
    }

    pub fn with_home(name: &str) -> Self {
        Self::under(&std::env::temp_dir(), name)
    }

    pub fn under(parent: &Path, name: &str) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let real = folder.path().canonicalize().unwrap();
        let home = real.join(name);
        let work = real.join("work");
        std::fs::create_dir(&home).unwrap();
        std::fs::create_dir(&work).unwrap();
        let search_path = std::env::var_os("PATH").unwrap();
        Self { _folder: folder, home, work, sayso: SAYSO.to_owned(), search_path, owner: None }
    }

    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.work).stdin(Stdio::null());
        command.env_clear();
        command.env("HOME", &self.home);
        command.env("TZ", "UTC");
        command.env("PATH", &self.search_path);
        command.env("SAYSO_IDLE_EXIT_SECS", "20");
        if let Some(owner) = self.owner {
            command.uid(owner).gid(owner);
        }
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(&self.sayso, args)
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    /// The output of a command that must succeed.
    pub fn ok(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "{args:?}: {}{}", text(&output.stdout), text(&output.stderr));
        text(&output.stdout)
    }

    /// All that a command that must fail says.
    pub fn fails(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(!output.status.success(), "{args:?} succeeded");
        text(&[output.stdout, output.stderr].concat())
    }

    /// What a command prints with `--json`.
    pub fn rows(&self, args: &[&str]) -> Vec<Value> {
        let mut args = args.to_vec();
        args.insert(1, "--json");
        self.ok(&args).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `~/` is the home, and anything else is in the project.
    pub fn path(&self, name: &str) -> PathBuf {
        match name.strip_prefix("~/") {
            Some(rest) => self.home.join(rest),
            None => self.work.join(name),
        }
    }

    /// Returns the path of the file.
    pub fn write(&self, name: &str, text: &str) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        self.hand_over(&path);
        path.to_str().unwrap().to_owned()
    }

    /// Gives the owner a path, and the test's folders above it.
    pub fn hand_over(&self, path: &Path) {
        let Some(owner) = self.owner else { return };
        for part in path.ancestors().take_while(|part| part.starts_with(self.home.parent().unwrap())) {
            std::os::unix::fs::chown(part, Some(owner), Some(owner)).unwrap();
        }
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn policy(&self, text: &str) {
        self.write("~/.config/sayso/policy.toml", text);
    }

    pub fn configure(&self, text: &str) {
        self.write("~/.config/sayso/config.toml", text);
    }

    pub fn store(&self) -> PathBuf {
        self.path("~/.local/share/sayso/sayso.db")
    }

    /// Changes the store behind the daemon's back.
    pub fn sql(&self, statements: &str) {
        rusqlite::Connection::open(self.store()).unwrap().execute_batch(statements).unwrap();
    }

    /// Runs git in the project. Spaces part its words.
    #[track_caller]
    pub fn git(&self, words: &str) {
        let mut git = self.program("git", &["-c", "user.name=a", "-c", "user.email=a@example.test"]);
        let output = git.args(words.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {words}: {}", text(&output.stderr));
    }

    /// What `sayso check` says of a command.
    pub fn checked(&self, command: &str) -> String {
        string(&self.rows(&["check", "--", command])[0]["verdict"]).to_owned()
    }

    pub fn team_key(&self) -> String {
        self.ok(&["team", "key"]).split_whitespace().next().unwrap().to_owned()
    }

    pub fn socket(&self) -> PathBuf {
        self.store().with_extension("sock")
    }

    pub fn daemon_pid(&self) -> Option<u64> {
        let output = self.run(&["daemon", "status", "--json"]);
        let status: Value = serde_json::from_slice(&output.stdout).ok()?;
        status["pid"].as_u64()
    }

    /// Waits until just so many requests are waiting, and returns them.
    #[track_caller]
    pub fn pending(&self, count: usize) -> Vec<Value> {
        eventually(|| {
            let rows = self.rows(&["pending"]);
            (rows.len() == count).then_some(rows)
        })
    }

    /// Answers the one request that is waiting, and returns it.
    pub fn answer(&self, words: &[&str]) -> Value {
        let request = self.pending(1).remove(0);
        let mut args = words.to_vec();
        args.insert(1, string(&request["id"]));
        self.ok(&args);
        request
    }

    pub fn event(&self, name: &str, tool: &str, input: Value) -> Value {
        json!({
            "hook_event_name": name,
            "session_id": "s1",
            "cwd": self.work,
            "permission_mode": "default",
            "tool_name": tool,
            "tool_input": input,
        })
    }

    pub fn bash(&self, command: &str) -> Value {
        self.event("PreToolUse", "Bash", json!({ "command": command }))
    }

    pub fn hook(&self, args: &[&str], event: &Value) -> Child {
        start_with_input(self.command(&["hook"]).args(args), &event.to_string())
    }

    /// Makes a call through Claude's hook. With an answer, the call waits for it.
    pub fn call(&self, command: &str, answer: &[&str]) -> String {
        let event = self.bash(command);
        if answer.is_empty() {
            return verdict(self.hook(&["claude"], &event));
        }
        let hook = self.hook(&["claude", "--wait"], &event);
        self.answer(answer);
        verdict(hook)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.run(&["daemon", "stop"]);
    }
}

/// What a hook told its agent: `allow`, `deny`, `ask`, `silence` or `exit 2`.
pub fn verdict(hook: Child) -> String {
    let output = hook.wait_with_output().unwrap();
    if !output.status.success() {
        let Some(code) = output.status.code() else { panic!("the hook died: {}", output.status) };
        assert!(!output.stderr.is_empty(), "a refusal with no message lets some agents run the tool");
        return format!("exit {code}");
    }
    let said: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let places = [
        "/hookSpecificOutput/permissionDecision",
        "/hookSpecificOutput/decision/behavior",
        "/decision",
        "/permissionDecision",
    ];
    places.iter().find_map(|place| said.pointer(place)?.as_str()).unwrap_or("silence").to_owned()
}
