//! What a program prints, in the few cases where that can be told.

use std::path::Path;
use std::rc::Rc;

use super::state::{State, Stream};
use crate::disk;
use crate::place::git_root;
use crate::programs::{Entry, Feed, Invocation, Role};
use crate::walk::Walk;

pub(super) fn output_of(call: &Invocation, state: &State, input: &Stream) -> Option<Stream> {
    let entry = call.entry?;
    if keeps_lines(call, entry) {
        return kept_lines(entry, input);
    }
    if lists_paths(call, entry) {
        return listed_paths(call, state);
    }
    let text = printed_text(call, state)?;
    Some(Stream::Text(text.to_owned()))
}

fn has_only_flags(call: &Invocation, allowed: &str) -> bool {
    call.own_flags().all(|flag| flag.is_among(allowed))
}

/// Whether it only passes on whole lines of its input.
fn keeps_lines(call: &Invocation, entry: &Entry) -> bool {
    let Some(allowed) = &entry.keeps_lines else { return false };
    if !has_only_flags(call, allowed) {
        return false;
    }
    let takes_pattern = entry.usual_roles().first() == Some(&Role::Pattern);
    let operands_without_file = if takes_pattern { 1 } else { 0 };
    call.operands().count() == operands_without_file
}

fn kept_lines(entry: &Entry, input: &Stream) -> Option<Stream> {
    let keeps_all = entry.is("cat");
    match input {
        Stream::Paths(feed) if keeps_all || !feed.null_separated => Some(input.clone()),
        Stream::Text(_) if keeps_all => Some(input.clone()),
        _ => None,
    }
}

/// Whether it only prints the workspace's paths, as `git ls-files` does.
fn lists_paths(call: &Invocation, entry: &Entry) -> bool {
    let Some(allowed) = &entry.lists else { return false };
    let only_lists = entry.roles(|flags| call.has_any(flags)) == [Role::List];
    only_lists && has_only_flags(call, allowed) && !call.has_any("-C")
}

fn listed_paths(call: &Invocation, state: &State) -> Option<Stream> {
    let cwd = state.only_folder()?.real.clone();
    let mut roots = Vec::new();
    for word in call.operands() {
        let path = word.arg.literal()?;
        let is_magic_pathspec = path.starts_with(':');
        if is_magic_pathspec {
            return None;
        }
        roots.push(cwd.join(path));
    }
    // An operand may be a pattern, which can match anywhere below.
    if roots.is_empty() || roots.iter().any(|root| !disk::exists(root)) {
        roots.push(cwd.clone());
    }
    let walk = Walk { skip_ignored: true, opens_links: true, ..Walk::default() };
    Some(Stream::Paths(Rc::new(Feed { roots, cwd, walk, null_separated: call.has_any("-z") })))
}

/// The one line that it prints, or a line that is judged the same.
fn printed_text<'state>(call: &Invocation, state: &'state State) -> Option<&'state str> {
    if !call.positionals.iter().all(|word| word.arg.is_known()) {
        return None;
    }
    let only_flag = match &call.flags[..] {
        [only] => Some(only.name.as_str()),
        _ => None,
    };
    let has_flags = !call.flags.is_empty();
    let has_operands = call.operands().next().is_some();
    match call.name().as_str() {
        "pwd" if !has_flags => state.only_folder()?.logical.to_str(),
        "git rev-parse" if only_flag == Some("--show-toplevel") && !has_operands => {
            git_root(&state.only_folder()?.real).and_then(Path::to_str)
        }
        "git merge-base" if only_flag.is_none() => Some("<commit>"),
        "mktemp" if !has_operands && (!has_flags || only_flag == Some("-d")) => Some("/tmp/tmp.XXXXXXXXXX"),
        _ => None,
    }
}
