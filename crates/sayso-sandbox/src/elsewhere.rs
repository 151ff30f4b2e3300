//! What is left where there is no sandbox.

use std::path::Path;
use std::process::ExitCode;

use crate::{Error, Gatekeeper, Job, REFUSED};

fn unsupported() -> Error {
    Error("Sayso has a sandbox only on Linux".to_owned())
}

pub fn run(_: Job, _: impl Gatekeeper) -> Error {
    unsupported()
}

pub fn probe(_: &Path) -> Result<(), Error> {
    Err(unsupported())
}

pub fn as_shim() -> Option<ExitCode> {
    None
}

pub fn is_inside() -> bool {
    false
}

pub fn leave(_: &[String]) -> ExitCode {
    REFUSED.into()
}
