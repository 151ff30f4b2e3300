//! Tells whether a caller sees the daemon's file system. A call is judged by the files that it will touch.

use sayso_gate::Question;
use sayso_wire::Route;

/// The process at the other end of a connection.
#[derive(Clone, Copy)]
pub struct Caller {
    /// `None` or 0 if it is outside the daemon's process namespace.
    pub pid: Option<i32>,
}

impl Caller {
    /// The error is for the asker.
    pub fn check_files(self, question: &Question, route: Route) -> Result<(), String> {
        let cwd = &question.session.cwd;
        let differing = question.landmarks.iter().find(|landmark| !landmark.is_seen_here());
        let marks_cwd = question.landmarks.iter().any(|landmark| cwd.starts_with(&landmark.path));
        if differing.is_none() && marks_cwd {
            return Ok(());
        }
        // Of a relay's client, the process tells nothing.
        if route == Route::Direct && self.shares_our_mounts() {
            return Ok(());
        }
        let doubt = match differing {
            Some(landmark) => format!("finds other files at {} than the caller does", landmark.path.display()),
            None => format!("has no landmark to show that it sees {} as the caller does", cwd.display()),
        };
        Err(format!(
            "the daemon {doubt}, so it cannot judge the call. Give a container a data folder of its own (SAYSO_HOME), \
             or mount the project and the home folder at their usual paths. If the daemon was started inside a \
             container, run `sayso daemon stop` outside it"
        ))
    }

    #[cfg(target_os = "linux")]
    fn shares_our_mounts(self) -> bool {
        use std::os::unix::fs::MetadataExt;

        let Some(pid) = self.pid else { return false };
        // The /proc of another process namespace has other processes under the same numbers.
        let own_number = std::process::id().to_string();
        if !std::fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == own_number.as_str()) {
            return false;
        }
        let is_shared = |entry: &str| {
            let theirs = std::fs::metadata(format!("/proc/{pid}/{entry}"));
            let ours = std::fs::metadata(format!("/proc/self/{entry}"));
            let (Ok(theirs), Ok(ours)) = (theirs, ours) else { return false };
            theirs.dev() == ours.dev() && theirs.ino() == ours.ino()
        };
        is_shared("ns/mnt") && is_shared("root")
    }

    /// Only Linux gives processes mounts of their own.
    #[cfg(not(target_os = "linux"))]
    fn shares_our_mounts(self) -> bool {
        self.pid.is_some()
    }
}
