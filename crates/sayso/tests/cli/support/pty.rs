//! Runs the binary on a real pseudo-terminal, and reads its screen.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{SAYSO, Sandbox, eventually, wait_until};

const ROWS: u16 = 40;
const COLUMNS: u16 = 100;
/// The line editor sends this, and waits for the answer.
const WHERE_IS_THE_CURSOR: &[u8] = b"\x1b[6n";
/// Longer than a prompt ignores keys for.
const READING_TIME: Duration = Duration::from_millis(900);
const TYPING_GAP: Duration = Duration::from_millis(100);

type Keyboard = Mutex<Box<dyn Write + Send>>;

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Arc<Keyboard>,
    pub screen: Arc<Mutex<vt100::Parser>>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        Self::of_size(sandbox, args, COLUMNS, ROWS)
    }

    pub fn of_size(sandbox: &Sandbox, args: &[&str], cols: u16, rows: u16) -> Self {
        Self::running(command_in(sandbox, args), cols, rows)
    }

    /// Its standard input is a pipe that holds this text.
    pub fn with_input(sandbox: &Sandbox, args: &[&str], text: &str) -> Self {
        let mut command = command_in(sandbox, args);
        let shell = ["sh", "-c", r#"printf %s "$0" | "$@""#, text];
        command.get_argv_mut().splice(..0, shell.map(Into::into));
        Self::running(command, COLUMNS, ROWS)
    }

    fn running(command: CommandBuilder, cols: u16, rows: u16) -> Self {
        let size = PtySize { rows, cols, ..PtySize::default() };
        let pair = portable_pty::native_pty_system().openpty(size).unwrap();
        let output = pair.master.try_clone_reader().unwrap();
        let keyboard = Arc::new(Mutex::new(pair.master.take_writer().unwrap()));
        let screen = Arc::new(Mutex::new(vt100::Parser::new(rows, cols, 0)));
        std::thread::spawn({
            let keyboard = keyboard.clone();
            let screen = screen.clone();
            move || emulate(output, &screen, &keyboard)
        });
        let child = pair.slave.spawn_command(command).unwrap();
        Self { child, keyboard, screen, _master: pair.master }
    }

    pub fn shows(&self, wanted: &str) -> bool {
        self.screen.lock().screen().contents().contains(wanted)
    }

    #[track_caller]
    pub fn wait_for(&self, wanted: &str) {
        wait_until(|| self.shows(wanted));
    }

    /// Presses a key until its effect shows.
    #[track_caller]
    pub fn press_for(&self, key: &str, wanted: &str) {
        self.press_until(key, || self.shows(wanted));
    }

    pub fn press(&self, keys: &str) {
        self.keyboard.lock().write_all(keys.as_bytes()).unwrap();
    }

    /// Reads the screen and then types, at a person's pace.
    pub fn type_out(&self, text: &str) {
        std::thread::sleep(READING_TIME);
        for letter in text.chars() {
            self.press(&letter.to_string());
            std::thread::sleep(TYPING_GAP);
        }
    }

    /// Presses a key as a person who has read the screen would: again, if it came too soon to count.
    #[track_caller]
    pub fn press_until(&self, key: &str, has_counted: impl Fn() -> bool) {
        let mut pressed = Instant::now();
        wait_until(|| {
            if has_counted() {
                return true;
            }
            if pressed.elapsed() > READING_TIME {
                self.press(key);
                pressed = Instant::now();
            }
            false
        });
    }

    pub fn exit_code(&mut self) -> u32 {
        eventually(|| self.child.try_wait().unwrap()).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The terminal showed:\n{}", self.screen.lock().screen().contents());
        }
        let _ = self.child.kill();
    }
}

/// The same as [`Sandbox::command`], for a pseudo-terminal.
fn command_in(sandbox: &Sandbox, args: &[&str]) -> CommandBuilder {
    let mut command = CommandBuilder::new(SAYSO);
    command.env_clear();
    for (name, value) in sandbox.command(&[]).get_envs() {
        command.env(name, value.unwrap());
    }
    command.args(args);
    command.cwd(&sandbox.work);
    command
}

/// Draws what the program prints, and answers its questions as a terminal would.
fn emulate(mut output: impl Read, screen: &Mutex<vt100::Parser>, keyboard: &Keyboard) {
    let mut buffer = [0; 4096];
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        let printed = &buffer[..count];
        screen.lock().process(printed);
        for window in printed.windows(WHERE_IS_THE_CURSOR.len()) {
            if window == WHERE_IS_THE_CURSOR {
                let (row, column) = screen.lock().screen().cursor_position();
                let _ = write!(keyboard.lock(), "\x1b[{};{}R", row + 1, column + 1);
            }
        }
    }
}
