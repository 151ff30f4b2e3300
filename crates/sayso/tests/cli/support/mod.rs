pub mod http;
pub mod peer;
pub mod pty;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const SAYSO: &str = env!("CARGO_BIN_EXE_sayso");
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A home and a project folder that last for one test.
pub struct Sandbox {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    pub work: PathBuf,
}

/// Waits for something that another process does.
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn column<'a>(rows: &'a [Value], field: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[field].as_str().unwrap_or("-")).collect()
}

pub fn kill(signal: &str, pid: impl ToString) -> bool {
    Command::new("sh").args(["-c", "kill -s $0 $1", signal, &pid.to_string()]).output().unwrap().status.success()
}

pub fn is_running(pid: &str) -> bool {
    let stat = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !stat.is_empty() && !text(&stat).contains('Z')
}

pub fn start_with_input(command: &mut Command, input: &str) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_home("home")
    }

    pub fn with_home(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [home, work] = [name, "work"].map(|name| folder.path().canonicalize().unwrap().join(name));
        [&home, &work].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        Self { _folder: folder, home, work }
    }

    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.work).env_clear().env("HOME", &self.home).env("TZ", "UTC");
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("SAYSO_IDLE_EXIT_SECS", "20").stdin(Stdio::null());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(SAYSO, args)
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

    pub fn rows(&self, args: &[&str]) -> Vec<Value> {
        let args = [&args[..1], &["--json"], &args[1..]].concat();
        self.ok(&args).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `~/` is the home, and anything else is in the project.
    pub fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.work.join(name), |rest| self.home.join(rest))
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn policy(&self, text: &str) {
        self.write("~/.config/sayso/policy.toml", text);
    }

    pub fn store(&self) -> PathBuf {
        self.path("~/.local/share/sayso/sayso.db")
    }

    pub fn daemon_pid(&self) -> Option<u64> {
        serde_json::from_slice::<Value>(&self.run(&["daemon", "status", "--json"]).stdout).ok()?["pid"].as_u64()
    }

    pub fn pending(&self, count: usize) -> Vec<Value> {
        eventually(|| Some(self.rows(&["pending"])).filter(|rows| rows.len() == count))
    }

    /// Answers the one request that is waiting, and returns it.
    pub fn answer(&self, words: &[&str]) -> Value {
        let request = self.pending(1).remove(0);
        self.ok(&[&[words[0], request["id"].as_str().unwrap()], &words[1..]].concat());
        request
    }

    pub fn event(&self, name: &str, tool: &str, input: Value) -> Value {
        json!({ "hook_event_name": name, "session_id": "s1", "cwd": self.work, "permission_mode": "default", "tool_name": tool, "tool_input": input })
    }

    pub fn bash(&self, command: &str) -> Value {
        self.event("PreToolUse", "Bash", json!({ "command": command }))
    }

    pub fn hook(&self, args: &[&str], event: &Value) -> Child {
        start_with_input(&mut self.command(&[&["hook"], args].concat()), &event.to_string())
    }

    /// Makes a call through Claude's hook. With an answer, the call waits for it.
    pub fn call(&self, command: &str, answer: &[&str]) -> String {
        let hook = self.hook(if answer.is_empty() { &["claude"] } else { &["claude", "--wait"] }, &self.bash(command));
        (!answer.is_empty()).then(|| self.answer(answer));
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
        assert!(!output.stderr.is_empty(), "a refusal with no message lets some agents run the tool");
        return format!("exit {}", output.status.code().unwrap());
    }
    let said: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let places = ["/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/decision/behavior", "/decision"];
    places.iter().find_map(|place| said.pointer(place)?.as_str()).unwrap_or("silence").to_owned()
}
