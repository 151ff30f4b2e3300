//! Programs that the table does not describe in full, but whose words say that they copy files or take whole folders.

use super::arg::Arg;
use super::invocation::{Invocation, Positional};
use super::table::Does;

#[rustfmt::skip]
const COPY_VERBS: &[&str] = &[
    "bisync", "copy", "copyto", "cp", "mirror", "move", "moveto", "mv", "put", "rsync", "scp", "sync", "upload",
    "upload-batch",
];
const RECURSIVE_FLAGS: &[&str] = &["-r", "-R", "-recursive", "--recursive", "--recurse"];

/// Whether it may read every file under this word, if that is a folder.
pub(crate) fn reads_whole_folder(call: &Invocation, word: &Arg) -> bool {
    if call.is_open_ended() || call.program == "git" {
        return false;
    }
    let Some(operands) = copied(call) else {
        return call.own_flags().any(|flag| flag.spec.is_none() && RECURSIVE_FLAGS.contains(&flag.name.as_str()));
    };
    let is_download_folder = match operands {
        [source, destination] => is_remote(&source.arg) && std::ptr::eq(&destination.arg, word),
        _ => false,
    };
    !is_download_folder
}

/// The place on another machine that it may copy to.
pub(crate) fn upload_destination(call: &Invocation) -> Option<&Arg> {
    // A rule for `docker cp` has spelled that it reaches far.
    if call.is_open_ended() || call.entry.is_some_and(|entry| entry.does == Does::Risk) {
        return None;
    }
    let operands = copied(call)?;
    // `mc cp a store/bucket` does not show which side is remote.
    let is_cloud_tool = call.is("aws") || call.is("aws cp");
    if is_cloud_tool && !operands.iter().any(|word| is_remote(&word.arg)) {
        return operands.last().map(|word| &word.arg);
    }
    let last_sure = operands.iter().rposition(|word| !word.may_be_value).unwrap_or(0);
    let mut may_be_last = operands.iter().skip(last_sure.max(1)).map(|word| &word.arg);
    may_be_last.find(|arg| is_remote(arg) || !arg.is_known())
}

/// The words after a verb such as `cp`.
fn copied(call: &Invocation) -> Option<&[Positional]> {
    let verb = call.positionals.iter().position(|word| COPY_VERBS.contains(&word.arg.text.as_str()))?;
    Some(&call.positionals[verb + 1..])
}

/// As in `s3://bucket` and `host:path`.
fn is_remote(arg: &Arg) -> bool {
    arg.text.contains(':') && !arg.text.starts_with(['/', '.'])
}
