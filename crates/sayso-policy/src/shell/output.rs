//! What a program prints, in the few cases where that can be told.

use super::Analysis;
use super::feeds::{listed_paths, lists_paths};
use super::state::{State, Stream};
use super::temporary::{FRESH_PATH, makes_fresh_path};
use crate::effect::{Effect, Kind};
use crate::place::git_root;
use crate::programs::{Entry, Invocation, Role, Shape};
use crate::repository::current_branch;
use crate::run::Nature;

/// What `date` turns into digits, with at most `-` or `:` between them.
const NUMERIC_CONVERSIONS: &str = "YymdHMSsFTRjN";

impl Analysis<'_, '_> {
    /// What the run at `at` prints.
    pub(super) fn output_of(&mut self, at: usize, call: &Invocation, state: &State, input: &Stream) -> Option<Stream> {
        let entry = call.entry?;
        if self.run_at(at)?.nature != Nature::ReadOnly {
            return output_of_acting(call, state);
        }
        if keeps_lines(call, entry) {
            return kept_lines(entry, input);
        }
        if self.may_use_paths && lists_paths(call, entry) {
            return listed_paths(call, state);
        }
        if prints_current_branch(call) {
            return self.branch_name(state);
        }
        if let Some(shape) = shape_printed(call) {
            return Some(Stream::Plain(shape));
        }
        printed_text(call, state).map(Stream::Text)
    }

    fn branch_name(&self, state: &State) -> Option<Stream> {
        let branch = current_branch(&state.only_folder()?.real);
        if let Some(name) = &branch
            && !self.disk_may_differ
        {
            return Some(Stream::Text(name.clone()));
        }
        // git allows a branch `+main`, and to push that is to force `main`.
        let is_odd = branch.is_some_and(|name| name.starts_with(['+', '-']));
        (!is_odd && !self.effects.iter().any(may_name_odd_branch)).then_some(Stream::Plain(Shape::Word))
    }
}

fn may_name_odd_branch(effect: &Effect<'_>) -> bool {
    let Kind::Run(run) = &effect.kind else { return false };
    let is_odd = |word: &String| word.contains('+') && !word.contains([' ', '\n']);
    run.invocation.program == "git" && run.words.iter().any(is_odd)
}

/// These need a rule, but what they print is still of a known kind.
fn output_of_acting(call: &Invocation, state: &State) -> Option<Stream> {
    if !call.is_system_program() || call.may_hide_flags || !state.exported.is_empty() {
        return None;
    }
    match call.program.as_str() {
        "mktemp" if makes_fresh_path(call) => Some(Stream::Text(FRESH_PATH.to_owned())),
        "lsof" if call.has_any("-t") && has_only_flags(call, "-t -i -n -P -s") => Some(Stream::Plain(Shape::Several)),
        _ => None,
    }
}

fn has_only_flags(call: &Invocation, allowed: &str) -> bool {
    call.own_flags().all(|flag| flag.is_among(allowed))
}

/// Whether it only passes on whole lines of its input.
fn keeps_lines(call: &Invocation, entry: &Entry) -> bool {
    let Some(allowed) = &entry.keeps_lines else { return false };
    // `rev` and `zcat` share the entry of `cat`.
    let changes_lines = entry.is("cat") && call.program != "cat";
    if changes_lines || !has_only_flags(call, allowed) {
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
        Stream::Plain(_) if !entry.is("rg") && !entry.is("grep") => Some(input.clone()),
        Stream::Text(_) if keeps_all => Some(input.clone()),
        _ => None,
    }
}

/// The operands, if all are known.
fn known_operands(call: &Invocation) -> Option<Vec<&str>> {
    call.operands().map(|word| word.arg.literal()).collect()
}

fn prints_current_branch(call: &Invocation) -> bool {
    let [flag] = &call.flags[..] else { return false };
    let Some(operands) = known_operands(call) else { return false };
    match flag.name.as_str() {
        "--show-current" => call.is("git branch") && operands.is_empty(),
        "--abbrev-ref" => call.name() == "git rev-parse" && operands == ["HEAD"],
        "--short" => call.is("git symbolic-ref") && operands == ["HEAD"],
        _ => false,
    }
}

/// What kind of value it prints, if that is harmless as a word.
fn shape_printed(call: &Invocation) -> Option<Shape> {
    let name = call.name();
    if name == "git merge-base" {
        return has_only_flags(call, "--fork-point").then_some(Shape::Word);
    }
    let has_one_flag_of = |allowed| call.flags.len() == 1 && has_only_flags(call, allowed);
    match (name.as_str(), &known_operands(call)?[..]) {
        ("nproc", []) if has_only_flags(call, "--all") => Some(Shape::Number),
        ("getconf", ["_NPROCESSORS_ONLN"]) if call.flags.is_empty() => Some(Shape::Number),
        ("id", []) if has_one_flag_of("-u -g") => Some(Shape::Number),
        ("wc", []) if has_one_flag_of("-l -w -c -m") => Some(Shape::Number),
        ("git rev-list", _) if has_one_flag_of("--count") => Some(Shape::Number),
        ("whoami" | "arch" | "uname" | "hostname" | "uuidgen", []) if call.flags.is_empty() => Some(Shape::Word),
        ("uname", []) if has_one_flag_of("-m -s -r") => Some(Shape::Word),
        ("git rev-parse", [revision]) if prints_hash(call, revision) => Some(Shape::Word),
        ("date", [format]) if has_only_flags(call, "-u") => shape_of_date(format),
        ("pgrep", _) if !call.flags.iter().any(|flag| flag.asks_for_help()) => Some(Shape::Several),
        _ => None,
    }
}

/// `git rev-parse` prints a word that is no revision as it is, unless it is told to verify it.
fn prints_hash(call: &Invocation, revision: &str) -> bool {
    let is_head = revision.trim_end_matches(|c: char| c.is_ascii_digit() || "~^".contains(c)) == "HEAD";
    has_only_flags(call, "--short --verify -q") && (is_head || call.has_any("--short --verify"))
}

/// Each word of the format must start with a number, so that it cannot spell anything.
fn shape_of_date(format: &str) -> Option<Shape> {
    let format = format.strip_prefix('+')?;
    let is_numeric = |conversion: &str| {
        let mut chars = conversion.chars();
        chars.next().is_some_and(|c| NUMERIC_CONVERSIONS.contains(c)) && chars.all(|c| "-_.:TZ".contains(c))
    };
    let is_fit = |word: &str| word.strip_prefix('%').is_some_and(|rest| rest.split('%').all(is_numeric));
    if !format.split(' ').all(is_fit) {
        return None;
    }
    Some(if format.contains(' ') { Shape::Several } else { Shape::Word })
}

/// The one line that it prints.
fn printed_text(call: &Invocation, state: &State) -> Option<String> {
    let operands = known_operands(call)?;
    let has_flags = !call.flags.is_empty() || operands.iter().any(|word| word.starts_with('-'));
    let text = match (call.name().as_str(), &operands[..]) {
        ("pwd", _) if !has_flags => state.only_folder()?.logical.to_str()?,
        ("git rev-parse", []) if call.flags.len() == 1 && call.has_any("--show-toplevel") => {
            git_root(&state.only_folder()?.real)?.to_str()?
        }
        ("basename", [path]) if !has_flags => basename(path, "")?,
        ("basename", [path, suffix]) if !has_flags => basename(path, suffix)?,
        ("dirname", [path]) if !has_flags => dirname(path)?,
        _ => return None,
    };
    Some(text.to_owned())
}

/// `None` for the root, or no path at all.
fn basename<'path>(path: &'path str, suffix: &str) -> Option<&'path str> {
    let name = path.trim_end_matches('/').rsplit('/').next().filter(|name| !name.is_empty())?;
    Some(name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name))
}

/// `None` for the root, or no path at all.
fn dirname(path: &str) -> Option<&str> {
    let name = basename(path, "")?;
    let folder = path.trim_end_matches('/').strip_suffix(name)?;
    Some(match folder.trim_end_matches('/') {
        "" if folder.is_empty() => ".",
        "" => "/",
        trimmed => trimmed,
    })
}
