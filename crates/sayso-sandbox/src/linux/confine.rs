//! The command's own process, from the fork until it becomes the program.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use landlock::{
    ABI, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus,
};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use super::channel::Channel;
use super::front::Launch;
use super::view::DEVICES;
use super::{Doing, filter, sys};
use crate::{Error, Job, REFUSED};

/// What a shell returns for a command that it cannot find.
const NOT_FOUND: i32 = 127;
const NO_LANDLOCK: &str =
    "this kernel has no Landlock. It needs Linux 5.15 or later, with `landlock` in its `lsm=` list";

/// What git needs inside: it cannot remove objects, and a hidden file differs from its index in all but size and time.
const GIT_SETTINGS: &[(&str, &str)] =
    &[("gc.auto", "0"), ("maintenance.auto", "false"), ("core.checkStat", "minimal"), ("core.trustCtime", "false")];

/// Sends the warden the filter's descriptor, or why there is none. Returns only if the program does not start.
pub fn become_command(launch: &Launch, warden: &Channel) -> i32 {
    let confined = restrict().and_then(|()| sys::install_filter(&filter::program()).doing("filter calls with seccomp"));
    let sent = match &confined {
        Ok(listener) => warden.send(&Ok::<(), String>(()), &[listener.as_fd()]),
        Err(error) => warden.send(&Err::<(), String>(error.to_string()), &[]),
    };
    if confined.is_err() || sent.is_err() || launch.signal_mask.thread_set_mask().is_err() {
        return REFUSED.into();
    }
    let Some((program, arguments)) = launch.job.words.split_first() else { return 0 };
    let error = Command::new(program).args(arguments).env_clear().envs(variables(&launch.job)).exec();
    eprintln!("sayso: cannot run {}: {error}", program.display());
    if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { REFUSED.into() }
}

fn restrict() -> Result<(), Error> {
    sys::pass_on_only(&inherited_pipes());
    set_no_new_privs(true).doing("give up privileges")?;
    if forbid_writes().doing("forbid writes with Landlock")? == RulesetStatus::NotEnforced {
        return Err(Error(NO_LANDLOCK.to_owned()));
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
        .doing("drop capabilities")
}

/// As `<(…)` makes them. Any other descriptor could lead round the bounds.
fn inherited_pipes() -> Vec<RawFd> {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let pipes = entries.filter(|entry| entry.path().metadata().is_ok_and(|found| found.file_type().is_fifo()));
    pipes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Landlock also keeps the command from tracing, or looking into, any process but its own.
fn forbid_writes() -> Result<RulesetStatus, RulesetError> {
    // The filter deals with truncating, so the first version of Landlock does.
    let writes = AccessFs::from_write(ABI::V1);
    let mut rules = Ruleset::default().handle_access(writes)?.create()?;
    let devices = DEVICES.iter().copied().chain(["/dev/pts"]).filter_map(|path| PathFd::new(path).ok());
    for device in devices {
        rules = rules.add_rule(PathBeneath::new(device, AccessFs::WriteFile))?;
    }
    // `/dev/stdout` opens anew what the caller has given.
    for given in sys::standard_files() {
        let kind = fstat(given).map(|found| FileType::from_raw_mode(found.st_mode));
        let is_writable = fcntl_getfl(given).is_ok_and(|flags| flags.intersects(OFlags::WRONLY | OFlags::RDWR));
        let is_named = fstat(given).is_ok_and(|found| found.st_nlink > 0);
        if is_writable && is_named && matches!(kind, Ok(FileType::RegularFile | FileType::CharacterDevice)) {
            rules = rules.add_rule(PathBeneath::new(given, AccessFs::WriteFile))?;
        }
    }
    Ok(rules.restrict_self()?.ruleset)
}

fn variables(job: &Job) -> Vec<(OsString, OsString)> {
    let mut variables = job.variables.clone();
    let mut set = |name: String, value: &str| variables.push((name.into(), value.into()));
    let given = job.variables.iter().find(|(name, _)| name == "GIT_CONFIG_COUNT");
    let first: usize = given.and_then(|(_, count)| count.to_str()?.parse().ok()).unwrap_or(0);
    for (at, (key, value)) in GIT_SETTINGS.iter().enumerate() {
        set(format!("GIT_CONFIG_KEY_{}", first + at), key);
        set(format!("GIT_CONFIG_VALUE_{}", first + at), value);
    }
    set("GIT_CONFIG_COUNT".to_owned(), &(first + GIT_SETTINGS.len()).to_string());
    set("SAYSO_SANDBOX".to_owned(), "1");
    variables
}
