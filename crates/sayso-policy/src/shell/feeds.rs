//! The programs that print only paths, which `xargs` or a substitution can then pass on.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::recursion::walk_of;
use super::state::{State, Stream};
use super::uses::Uses;
use crate::disk;
use crate::place::{git_root, lexical};
use crate::programs::{Arg, Class, Entry, Feed, Flag, Invocation, Role, Value};
use crate::walk::{Source, Walk, would_split};

/// With more names than this, what `ls` prints is not followed.
const MAX_NAMES: usize = 200;

/// Working out the paths takes a look through a folder, which a bare `ls` must not cost. A wrong no only asks.
pub(super) fn may_use_paths(command: &str) -> bool {
    ["xargs", "$(", "`", "read "].iter().any(|taker| command.contains(taker))
}

/// Whether its flags make it print paths and nothing else.
pub(super) fn lists_paths(call: &Invocation, entry: &Entry) -> bool {
    let Some(allowed) = &entry.lists else { return false };
    let keeps_paths_whole = |flag: &Flag| {
        let is_global = flag.class() == Some(Class::Global) && flag.role().is_none();
        is_global || flag.is_among(allowed) || flag.is_among(&entry.lists_with)
    };
    let is_told_to = entry.lists_with.is_empty() || call.has_any(&entry.lists_with);
    is_told_to && call.own_flags().all(keeps_paths_whole)
}

pub(super) fn listed_paths(call: &Invocation, state: &State) -> Option<Stream> {
    let cwd = state.only_folder()?.real.as_path();
    let uses = Uses::of(call);
    let is_path = |role| matches!(role, Role::List | Role::Read | Role::Rev);
    let paths: Vec<&Arg> = uses.all.iter().filter(|used| is_path(used.role)).map(|used| used.arg).collect();
    let own_walk = walk_of(call, &uses.operands, &state.folders);
    let null_separated = call.has_any("-z -0 --null");
    let feed = match &paths[..] {
        // `xargs grep -l` picks among the paths that it is fed.
        [Arg { value: Value::Found(feed), .. }, ..] if call.is("grep") && own_walk.is_none() => {
            let is_alone = uses.operands.iter().filter(|arg| arg.is_found()).count() == 1;
            let is_all = paths.iter().all(|arg| arg.is_found());
            (is_alone && is_all).then(|| Feed { null_separated, ..Feed::clone(feed) })?
        }
        _ => {
            let paths: Vec<&str> = paths.iter().map(|arg| arg.literal()).collect::<Option<_>>()?;
            let Listed { roots, walk } = listed(call, cwd, &paths, own_walk)?;
            Feed { roots, cwd: cwd.to_owned(), walk, null_separated }
        }
    };
    Some(Stream::Paths(Rc::new(feed)))
}

/// Where the paths that a program prints can be.
struct Listed {
    roots: Vec<PathBuf>,
    walk: Walk,
}

fn listed(call: &Invocation, cwd: &Path, paths: &[&str], own_walk: Option<Walk>) -> Option<Listed> {
    // These programs print no `./`, so the next one could take a name for a flag.
    let may_pass_for_flag = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b"-");
    let is_unfit = |path: &&str| path.starts_with([':', '-']) || would_split(path.as_ref());
    let is_git = call.program == "git";
    // git expands a pattern itself, and does not print it.
    if paths.iter().filter(|path| !(is_git && path.starts_with('*'))).any(is_unfit) {
        return None;
    }
    if disk::list(cwd).any(|(name, _)| may_pass_for_flag(&name)) {
        return None;
    }
    let mut roots: Vec<PathBuf> = paths.iter().map(|path| cwd.join(path)).collect();
    if is_git {
        return listed_by_git(call, cwd, paths);
    }
    if call.is("ls") {
        return listed_by_ls(call, cwd, roots);
    }
    let walk = if call.is("fd") { walk_of_fd(call) } else { own_walk.unwrap_or_default() };
    if roots.is_empty() {
        roots.push(cwd.to_owned());
    }
    Some(Listed { roots, walk })
}

fn listed_by_git(call: &Invocation, cwd: &Path, paths: &[&str]) -> Option<Listed> {
    let walk = Walk { skip_ignored: true, opens_links: true, source: Source::DiskAndIndex, ..Walk::default() };
    let here = vec![cwd.to_owned()];
    // A revision's name is printed before each path by `git grep`, and a tree's own is left out by `git diff`.
    let is_all_there = paths.iter().all(|path| disk::exists(&cwd.join(path)));
    if paths.iter().any(|path| path.contains(':')) || (call.is("git grep") && !is_all_there) {
        return None;
    }
    if call.is("git diff") {
        // It prints paths from the repository's top.
        let stays_inside = paths.iter().all(|path| lexical(cwd, path.as_ref()).starts_with(cwd));
        let is_plain = call.name() == "git diff" && git_root(cwd) == Some(cwd) && stays_inside;
        return is_plain.then_some(Listed { roots: here, walk });
    }
    let mut roots: Vec<PathBuf> = paths.iter().map(|path| cwd.join(path)).collect();
    // An operand may be a pattern, which can match anywhere below.
    if roots.is_empty() || !is_all_there {
        roots.extend(here);
    }
    Some(Listed { roots, walk })
}

fn listed_by_ls(call: &Invocation, cwd: &Path, mut roots: Vec<PathBuf>) -> Option<Listed> {
    // Given a folder, it prints names that mean other files from here.
    let prints_operands = call.has_any("-d") || roots.iter().all(|root| disk::is_file(root));
    if !prints_operands || (roots.is_empty() && call.has_any("-d")) {
        return None;
    }
    if roots.is_empty() {
        for (name, _) in disk::list(cwd).filter(|(name, _)| !name.as_encoded_bytes().starts_with(b".")) {
            if would_split(&name) || roots.len() == MAX_NAMES {
                return None;
            }
            roots.push(cwd.join(name));
        }
    }
    let nothing_under_them = Walk { globs: vec!["!*".to_owned()], ..Walk::default() };
    Some(Listed { roots, walk: nothing_under_them })
}

fn walk_of_fd(call: &Invocation) -> Walk {
    let skips = !call.has_any("-H -I -u");
    let extensions = call.own_flags().filter(|flag| flag.is_among("-e"));
    let globs: Option<Vec<String>> =
        extensions.map(|flag| glob_of_extension(flag.value.as_ref()?.literal()?)).collect();
    Walk {
        skip_hidden: skips,
        skip_ignored: skips,
        opens_links: true,
        yields_folders: true,
        globs: globs.unwrap_or_default(),
        ..Walk::default()
    }
}

/// fd takes an extension in either case.
fn glob_of_extension(extension: &str) -> Option<String> {
    if extension.is_empty() || !extension.chars().all(|c| c.is_ascii_alphanumeric()) {
        return None;
    }
    let either_case = |c: char| format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase());
    Some(format!("*.{}", extension.chars().map(either_case).collect::<String>()))
}
