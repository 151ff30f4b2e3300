//! The forms in which a program that usually acts only tells what it would do, or what it is.

use crate::programs::{Class, Entry, Flag, Invocation, danger, lookup, without_version};

/// A flag with one of these in its name makes a formatter write after all.
const WRITING_WORDS: &[&str] = &["w", "o", "write", "fix", "out", "output", "cache", "apply"];

/// Whether it has its dry-run flag, and no flag that the table does not allow beside that.
pub(super) fn is_dry_run(call: &Invocation) -> bool {
    let Some(entry) = call.entry else { return false };
    let keeps_it_dry = |flag: &Flag| {
        let has_unexpected_value = flag.value.is_some() && flag.role().is_none();
        let is_listed = flag.is_among(&entry.dry_run) || flag.is_among(&entry.dry_run_with);
        (is_listed || flag.class() == Some(Class::Global)) && !has_unexpected_value
    };
    call.has_any(&entry.dry_run) && !call.may_hide_flags && call.own_flags().all(keeps_it_dry)
}

/// Whether it is a formatter that only reports what it would change.
pub(super) fn only_checks(call: &Invocation) -> bool {
    let Some(entry) = call.entry else { return false };
    let checks = |flag: &Flag| flag.is_among(&entry.checks_with) && flag.value.is_none();
    let writes = |flag: &Flag| danger::parts(&flag.name).any(|part| WRITING_WORDS.contains(&part));
    call.own_flags().any(checks) && !call.own_flags().any(writes) && !call.may_hide_flags
}

/// Whether the program is known to load nothing of the project's when its only flag asks for help or its version.
pub(super) fn answers_by_itself(call: &Invocation) -> bool {
    let Some(Entry { help, version, .. }) = lookup("@answers") else { return false };
    let versionless = without_version(&call.program);
    let is_among = |programs: &str| programs.split_whitespace().any(|program| program == versionless);
    let asks_for_version = call.flags.iter().all(|flag| flag.name == "--version");
    is_among(help) || (asks_for_version && is_among(version))
}
