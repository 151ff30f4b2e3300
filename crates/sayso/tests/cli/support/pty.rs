//! Runs the binary on a real pseudo-terminal, and reads its screen.

use std::io::{Read, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{SAYSO, Sandbox, eventually};

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    pub screen: Arc<Mutex<vt100::Parser>>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        let pair =
            portable_pty::native_pty_system().openpty(PtySize { rows: 40, cols: 100, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(SAYSO);
        command.env_clear();
        sandbox.command(&[]).get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));
        command.args(args);
        command.cwd(&sandbox.work);
        let (keyboard, screen) = (
            Arc::new(Mutex::new(pair.master.take_writer().unwrap())),
            Arc::new(Mutex::new(vt100::Parser::new(40, 100, 0))),
        );
        let (mut output, keys, parser) = (pair.master.try_clone_reader().unwrap(), keyboard.clone(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                parser.lock().process(&bytes[..count]);
                // The line editor asks where the cursor is.
                for _ in bytes[..count].windows(4).filter(|window| window == b"\x1b[6n") {
                    let (row, column) = parser.lock().screen().cursor_position();
                    let _ = write!(keys.lock(), "\x1b[{};{}R", row + 1, column + 1);
                }
            }
        });
        Self { child: pair.slave.spawn_command(command).unwrap(), keyboard, screen, _master: pair.master }
    }

    pub fn shows(&self, wanted: &str) -> bool {
        self.screen.lock().screen().contents().contains(wanted)
    }

    pub fn wait_for(&self, wanted: &str) {
        eventually(|| self.shows(wanted).then_some(()));
    }

    pub fn press(&self, keys: &str) {
        self.keyboard.lock().write_all(keys.as_bytes()).unwrap();
    }

    /// Presses a key as a person who has read the screen would: again, if it came too soon to count.
    pub fn press_until(&self, key: &str, has_counted: impl Fn() -> bool) {
        let mut pressed = std::time::Instant::now();
        eventually(|| {
            if !has_counted() && pressed.elapsed().as_millis() > 900 {
                self.press(key);
                pressed = std::time::Instant::now();
            }
            has_counted().then_some(())
        });
    }

    pub fn exit_code(&mut self) -> u32 {
        eventually(|| self.child.try_wait().unwrap()).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
