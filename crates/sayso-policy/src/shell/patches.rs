//! Which tracked files a git command prints, though it does not name them.

use std::path::{Path, PathBuf};

use super::Analysis;
use super::glob::WILDCARDS;
use super::state::State;
use crate::disk;
use crate::effect::{Access, Effect, Kind};
use crate::place::{Place, Target, git_root};
use crate::programs::{Arg, Class, Flag, Invocation, Positional};
use crate::repository::has_index;
use crate::run::Run;
use crate::walk::{Pathspecs, Skipping, Source, Walk};

/// With one of these, lines of files are printed.
const PATCH_FLAGS: &str =
    "-p -U -W -c --cc --binary --check --word-diff --word-diff-regex --color-words --patch-with-stat";
/// One of these takes the place of the patch that would be printed.
const SUMMARY_FLAGS: &str =
    "-s --quiet --stat --numstat --shortstat --dirstat --compact-summary --name-only --name-status --raw";

impl Analysis<'_, '_> {
    /// The run at `at` reads the tracked files whose lines it may print.
    pub(super) fn tracked_files(&mut self, at: usize, call: &Invocation, args: &[Arg], state: &State) {
        if call.program != "git" || !prints_files(call) {
            return;
        }
        for folder in state.folders.iter() {
            let Some(top) = git_root(&folder.real).filter(|top| has_index(top)) else { continue };
            let pathspecs = pathspecs_of(call, args, &folder.real, top);
            let root = if keeps_to_folder(call) { &folder.real } else { top };
            let source = Source::Index(pathspecs.clone());
            let walk = Walk { source, skipping: Skipping::Pathspec, ..Walk::default() };
            self.push(Kind::Path(Access::Read, Target::plain(root), Some(walk)), Some(at));
            self.added_files(at, top, &pathspecs);
        }
    }

    /// The same for the files that an earlier `git add` of the command takes in, which the index does not list yet.
    fn added_files(&mut self, at: usize, top: &Path, pathspecs: &Pathspecs) {
        let mut reads = Vec::new();
        for add in self.effects[..at].iter().filter_map(Effect::run).filter(|run| adds_new_files(run)) {
            let walk = Walk {
                source: Source::Added(pathspecs.clone()),
                skipping: Skipping::Pathspec,
                skip_ignored: !add.invocation.has_any("-f"),
                ..Walk::default()
            };
            for folder in folders_added(add, top, self.place) {
                reads.push(Kind::Path(Access::Read, Target::plain(&folder), Some(walk.clone())));
            }
        }
        self.spend(reads.len());
        for read in reads {
            self.push(read, Some(at));
        }
    }
}

fn adds_new_files(run: &Run) -> bool {
    run.invocation.is("git add") && run.acts() && !run.invocation.has_any("-u")
}

/// The folders of the checkout at `top` that `git add` takes whole. A file that it names is judged as its operand.
fn folders_added(add: &Run, top: &Path, place: &Place) -> Vec<PathBuf> {
    let is_plain = |name: &&str| !name.starts_with(':') && !name.contains(WILDCARDS);
    let names: Option<Vec<&str>> = add.invocation.operands().map(|word| word.arg.literal().filter(is_plain)).collect();
    let Some(names) = names.filter(|names| !names.is_empty() && !add.folders.is_empty()) else {
        return vec![top.to_owned()];
    };
    let mut folders = Vec::new();
    for cwd in &add.folders {
        folders.extend(names.iter().map(|name| place.target(cwd, name.as_ref()).real));
    }
    folders.retain(|folder| folder.starts_with(top) && disk::is_dir(folder));
    folders
}

/// Whether the word only tells git what to leave out.
pub(super) fn only_excludes(call: &Invocation, arg: &Arg) -> bool {
    let has_magic = call.program == "git" && !call.has_any("--literal-pathspecs");
    has_magic && arg.literal().and_then(Pathspecs::excluded_by).is_some()
}

fn subcommand(call: &Invocation) -> &str {
    call.subcommand().map_or("", |word| &word.arg.text)
}

fn prints_files(call: &Invocation) -> bool {
    let may_ask_for_patch = call.has_any(PATCH_FLAGS) || call.may_hide_flags || call.has_unknown_flag();
    let prints_unless_summary = may_ask_for_patch || !call.has_any(SUMMARY_FLAGS);
    match subcommand(call) {
        // Any option takes the place of its usual summary.
        "show" if call.is("git stash list") => prints_unless_summary && call.own_flags().any(is_option),
        "list" if call.is("git stash list") => may_ask_for_patch,
        "diff" => prints_unless_summary,
        "show" => prints_unless_summary && !names_only_files(call),
        "cat-file" => !call.has_any("-t -s -e") && !names_only_files(call),
        "log" | "whatchanged" | "reflog" | "diff-tree" | "diff-index" | "diff-files" => may_ask_for_patch,
        "status" => call.has_any("-v"),
        "format-patch" => call.own_flags().any(|flag| flag.name == "--stdout"),
        "grep" | "range-diff" => true,
        _ => false,
    }
}

fn is_option(flag: &Flag) -> bool {
    flag.class() != Some(Class::Global)
}

/// Whether every operand is `revision:path`, which is judged by its path.
fn names_only_files(call: &Invocation) -> bool {
    call.operands().next().is_some() && call.operands().all(|word| path_in_revision(&word.arg).is_some())
}

/// `:/text`, `HEAD^{/a:b}` and `HEAD@{10:00}` are commits, for all their colons, and `:api` may be a pathspec.
fn path_in_revision(arg: &Arg) -> Option<&str> {
    let (revision, path) = arg.literal()?.split_once(':')?;
    let is_in_conflict = ["1:", "2:", "3:"].iter().any(|stage| path.starts_with(stage));
    let is_commit_or_magic = revision.contains('{') || (revision.is_empty() && !is_in_conflict);
    (!is_commit_or_magic).then_some(path)
}

/// `git grep` looks only under the current folder, unless a pathspec leads out of it.
fn keeps_to_folder(call: &Invocation) -> bool {
    let stays = |word: &Positional| {
        word.arg.literal().is_some_and(|text| !text.starts_with([':', '/']) && !text.contains(".."))
    };
    call.is("git grep") && call.operands().all(stays)
}

fn pathspecs_of(call: &Invocation, args: &[Arg], cwd: &Path, top: &Path) -> Pathspecs {
    let mut pathspecs = Pathspecs::default();
    let takes_pathspecs = call.is("git diff") || call.is("git log") || call.is("git grep");
    // With a flag that is not known, as with `--full-diff`, they may not limit what is printed.
    let is_plain = !call.has_unknown_flag() && !call.has_any("--literal-pathspecs");
    if !takes_pathspecs || !is_plain || subcommand(call) == "range-diff" {
        return pathspecs;
    }
    let is_flags_value = |at: usize| call.flags.iter().any(|flag| flag.words.contains(&at));
    let dashes = (0..args.len()).find(|at| args[*at].literal() == Some("--") && !is_flags_value(*at));
    for word in revisions_and_paths(call) {
        let may_be_path = dashes.is_none_or(|dashes| word.at > dashes);
        let Some(text) = word.arg.literal() else {
            if may_be_path {
                pathspecs.include_all();
            }
            continue;
        };
        // In a tree such as `HEAD:api`, paths start from there.
        if !text.starts_with(':') && path_in_revision(&word.arg).is_some() {
            return trees_compared(call, cwd, top);
        }
        if may_be_path && (dashes.is_some() || is_surely_pathspec(text, cwd)) {
            pathspecs.add(text, cwd, top);
        }
    }
    pathspecs
}

fn revisions_and_paths(call: &Invocation) -> impl Iterator<Item = &Positional> {
    let starts_with_pattern = call.is("git grep") && !call.has_any("-e");
    call.operands().skip(usize::from(starts_with_pattern))
}

/// Without `--`, git refuses a word that is both a file and a revision.
fn is_surely_pathspec(text: &str, cwd: &Path) -> bool {
    let is_pattern = text.contains(WILDCARDS) && !text.contains("^{");
    text.starts_with(':') || is_pattern || disk::has_entry(&cwd.join(text))
}

/// What `git diff main:api HEAD:api` may print.
fn trees_compared(call: &Invocation, cwd: &Path, top: &Path) -> Pathspecs {
    let mut pathspecs = Pathspecs::default();
    for word in revisions_and_paths(call) {
        match path_in_revision(&word.arg) {
            Some(path) if path.starts_with("./") || path.starts_with("../") => pathspecs.add(path, cwd, top),
            Some(path) => pathspecs.add(path, top, top),
            None => pathspecs.include_all(),
        }
    }
    pathspecs
}
