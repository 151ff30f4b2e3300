//! Where to look for what a command stands for, such as its script. It is told from the effects alone.

mod bodies;
mod git;
mod removals;

use std::path::{Path, PathBuf};

use crate::call::Call;
use crate::effect::{Access, Effect, Kind};
use crate::run::{Nature, Run};

/// These may change any file of the checkout.
#[rustfmt::skip]
const GIT_REWRITES: &[&str] = &[
    "am", "apply", "checkout", "cherry-pick", "merge", "pull", "rebase", "reset", "restore", "revert", "stash", "switch",
];
const UNPACKERS: &[&str] = &["patch", "tar", "unzip"];
const ADD_NO_CONTENTS: &[&str] = &["chmod", "mkdir", "rm"];

#[derive(Debug, Clone, PartialEq)]
pub enum Lead {
    Script(Script),
    PackageScript(PackageScript),
    Targets(Targets),
    Removal(Removal),
    Push(Push),
}

/// A file that is run.
#[derive(Debug, Clone, PartialEq)]
pub struct Script {
    /// As the command spells it.
    pub name: String,
    pub file: PathBuf,
    /// The shell itself reads it, as it does files of settings.
    pub is_sourced: bool,
    /// Another program runs first, and may change the file.
    pub follows_program: bool,
}

/// An entry of the `package.json` that is nearest to the folder.
#[derive(Debug, Clone, PartialEq)]
pub struct PackageScript {
    pub runner: String,
    pub entry: String,
    pub folder: PathBuf,
    /// The command writes in the folder first, so the scripts that the entry runs may differ by then.
    pub follows_write: bool,
    /// Another program runs first, and may change the file.
    pub follows_program: bool,
}

/// The work that make or just is given.
#[derive(Debug, Clone, PartialEq)]
pub struct Targets {
    pub runner: Runner,
    pub folder: PathBuf,
    /// The file of rules, if the command names one.
    pub file: Option<PathBuf>,
    /// Empty for the default one.
    pub names: Vec<String>,
    /// Another program runs first, and may change the file.
    pub follows_program: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Runner {
    Make,
    Just,
}

impl Runner {
    /// In the order that they are looked for.
    pub fn file_names(self) -> &'static [&'static str] {
        match self {
            Self::Make => &["GNUmakefile", "makefile", "Makefile"],
            Self::Just => &["justfile", "Justfile", ".justfile"],
        }
    }

    /// Where it looks for its rules, in order.
    pub fn files_from(self, folder: &Path) -> Vec<PathBuf> {
        let depth = if self == Self::Just { usize::MAX } else { 1 };
        let folders = folder.ancestors().take(depth);
        folders.flat_map(|above| self.file_names().iter().map(|name| above.join(name))).collect()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Removal {
    /// The piece of the command that does it. `None` for a tool.
    pub command: Option<String>,
    pub of: Removed,
    /// A folder goes with all that is in it.
    pub takes_trees: bool,
    /// It may remove more, which cannot be told beforehand.
    pub is_partial: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Removed {
    Paths(Vec<PathBuf>),
    /// What `find` prints with these arguments, each ended by NUL. They hold no other action.
    Found {
        folder: PathBuf,
        arguments: Vec<String>,
    },
    /// What `git clean` removes with these arguments.
    Cleaned {
        folder: PathBuf,
        arguments: Vec<String>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Push {
    pub folder: PathBuf,
    pub remote: Option<String>,
    /// Empty for the current branch.
    pub refspecs: Vec<String>,
    pub is_forced: bool,
    /// The command may commit before it pushes.
    pub follows_commit: bool,
}

/// One program of a command, among the command's effects.
struct Step<'a> {
    run: &'a Run,
    at: usize,
    effects: &'a [Effect<'a>],
}

/// A script that the command itself may change before it runs gives no lead.
pub(crate) fn leads_of(call: &Call, effects: &[Effect<'_>]) -> Vec<Lead> {
    if call.command().is_none() {
        return removals::of_tool(call, effects).map(Lead::Removal).into_iter().collect();
    }
    let mut leads = Vec::new();
    for (at, effect) in effects.iter().enumerate() {
        let Kind::Run(run) = &effect.kind else { continue };
        if run.nature == Nature::Transparent || run.is_remote || run.is_guess {
            continue;
        }
        let step = Step { run, at, effects };
        leads.extend(step.removal().map(Lead::Removal));
        if !run.acts() {
            continue;
        }
        leads.extend(step.scripts().into_iter().map(Lead::Script));
        leads.extend(step.package_script().map(Lead::PackageScript));
        leads.extend(step.targets().map(Lead::Targets));
        leads.extend(step.push().map(Lead::Push));
    }
    leads
}

impl Step<'_> {
    /// `None` unless there is just one that it can run in.
    fn folder(&self) -> Option<&Path> {
        match &self.run.folders[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// `None` if one cannot be told.
    fn operands(&self) -> Option<Vec<String>> {
        self.run.invocation.operands().map(|word| word.arg.literal().map(str::to_owned)).collect()
    }

    fn earlier_runs(&self) -> impl Iterator<Item = &Run> {
        self.effects[..self.at].iter().filter_map(Effect::run).filter(|run| run.nature != Nature::Transparent)
    }

    /// The earlier programs that may write files which they do not name. A wrapper of this one is none.
    fn earlier_programs(&self) -> impl Iterator<Item = &Run> {
        let own = &self.effects[self.at].source;
        let of_other_commands = self.effects[..self.at].iter().filter(move |effect| effect.source != *own);
        of_other_commands.filter_map(Effect::run).filter(|run| run.acts() && !adds_no_contents(run))
    }

    fn follows_program(&self) -> bool {
        self.earlier_programs().next().is_some()
    }

    /// Whether an earlier part of the command plainly writes this path, a folder above it or a file in it.
    fn follows_write_to(&self, path: &Path) -> bool {
        let mut earlier = self.effects[..self.at].iter().filter(|effect| !self.adds_no_contents(effect));
        earlier.any(|effect| writes(effect, path)) || self.earlier_runs().any(rewrites_unnamed_files)
    }

    /// The same for any other part: in a loop, a pipe or the background, a later one can come first.
    fn is_beside_write_to(&self, path: &Path) -> bool {
        let is_others = |effect: &&Effect<'_>| effect.operand_of != Some(self.at) && !self.adds_no_contents(effect);
        let mut later = self.effects[self.at..].iter().filter(is_others);
        self.follows_write_to(path) || later.any(|effect| writes(effect, path))
    }

    /// For a file that is searched for: if it is removed, another takes its place.
    fn may_find_another(&self, file: &Path) -> bool {
        self.is_beside_write_to(file) || self.effects[..self.at].iter().any(|effect| writes(effect, file))
    }

    fn adds_no_contents(&self, effect: &Effect<'_>) -> bool {
        effect.owner(self.effects).is_some_and(adds_no_contents)
    }
}

fn adds_no_contents(run: &Run) -> bool {
    ADD_NO_CONTENTS.contains(&run.invocation.program.as_str())
}

fn writes(effect: &Effect<'_>, path: &Path) -> bool {
    let overlaps = |written: &Path| path.starts_with(written) || written.starts_with(path);
    match &effect.kind {
        Kind::Path(Access::Write, target, _) => target.any(overlaps),
        Kind::Path(Access::Mention, target, _) => target.any(|named| named == path),
        Kind::UntoldPath(untold) => untold.access == Access::Write && untold.folder.as_deref().is_none_or(overlaps),
        _ => false,
    }
}

fn rewrites_unnamed_files(run: &Run) -> bool {
    let is_unpacker = UNPACKERS.contains(&run.invocation.program.as_str());
    let is_git_rewrite = git::subcommand_of(run).is_some_and(|name| GIT_REWRITES.contains(&name));
    run.acts() && (is_unpacker || is_git_rewrite)
}
