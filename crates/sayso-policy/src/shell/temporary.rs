//! What `mktemp` makes is new and private, so it is part of the workspace for the command that made it.

use std::path::PathBuf;

use crate::disk;
use crate::effect::{Effect, Kind};
use crate::place::resolve;
use crate::programs::Invocation;

/// Stands for the name that `mktemp` will choose.
pub(crate) const FRESH_PATH: &str = "/tmp/tmp.XXXXXXXXXX";
/// A much longer name could not be made.
const MAX_TEMPLATE_BYTES: usize = 100;

/// Whether it makes something in the temporary folder. It must not be able to fail at will, since `$d/x` would be `/x`.
pub(super) fn makes_fresh_path(call: &Invocation) -> bool {
    if !call.own_flags().all(|flag| flag.is_among("-d -q -t") && flag.value.is_none()) {
        return false;
    }
    let mut operands = call.operands();
    let Some(template) = operands.next() else { return !call.has_any("-t") };
    let Some(template) = template.arg.literal() else { return false };
    let name = if call.has_any("-t") { Some(template) } else { template.strip_prefix("/tmp/") };
    let is_fit = |name: &str| name.ends_with("XXX") && !name.contains('/') && name.len() <= MAX_TEMPLATE_BYTES;
    operands.next().is_none() && name.is_some_and(is_fit)
}

/// Where [`FRESH_PATH`] is, if these effects make it.
pub(crate) fn fresh_path(effects: &[Effect<'_>]) -> Option<PathBuf> {
    first_mktemp(effects)?;
    // If something really has that name, a command may mean it.
    (!disk::has_entry(FRESH_PATH.as_ref())).then(|| resolve(FRESH_PATH.as_ref()))
}

/// Lets the rule for `mktemp` cover the redirects to what it made.
pub(super) fn link_to_mktemp(effects: &mut [Effect<'_>]) {
    let Some(mktemp) = first_mktemp(effects) else { return };
    let Some(fresh) = fresh_path(effects) else { return };
    for effect in &mut effects[mktemp..] {
        if matches!(&effect.kind, Kind::Path(_, target, _) if target.real.starts_with(&fresh)) {
            effect.operand_of.get_or_insert(mktemp);
        }
    }
}

fn first_mktemp(effects: &[Effect<'_>]) -> Option<usize> {
    effects.iter().position(|effect| matches!(&effect.kind, Kind::Run(run) if run.invocation.is("mktemp")))
}
