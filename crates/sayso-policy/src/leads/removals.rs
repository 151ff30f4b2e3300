//! What a call removes.

use std::path::{Path, PathBuf};

use super::{Removal, Removed, Step};
use crate::call::Call;
use crate::effect::{Access, Effect, Kind};
use crate::place::Target;
use crate::programs::Arg;

/// The words of `find` that only choose among files, without a value and with one.
const BARE_TESTS: &[&str] = &["!", "(", ")", "-a", "-and", "-depth", "-empty", "-not", "-o", "-or", "-xdev"];
#[rustfmt::skip]
const VALUED_TESTS: &[&str] = &[
    "-amin", "-atime", "-cmin", "-ctime", "-iname", "-ipath", "-maxdepth", "-mindepth", "-mmin", "-mtime", "-name",
    "-newer", "-path", "-perm", "-regex", "-size", "-type", "-user", "-wholename",
];

const UNTOLD: Removal = Removal { command: None, of: Removed::Paths(Vec::new()), takes_trees: false, is_partial: true };

/// That of a tool which deletes files, alone or in a patch.
pub(super) fn of_tool(call: &Call, effects: &[Effect<'_>]) -> Option<Removal> {
    let named = deleted_by(call);
    let mut paths = Vec::new();
    for effect in effects {
        if let Kind::Path(Access::Write, target, _) = &effect.kind
            && named.iter().any(|path| target.written.ends_with(path))
        {
            paths.push(target.entry.clone());
        }
    }
    let is_partial = paths.len() < named.len();
    (!paths.is_empty()).then_some(Removal { command: None, of: Removed::Paths(paths), takes_trees: true, is_partial })
}

fn deleted_by(call: &Call) -> Vec<&PathBuf> {
    match call.inner() {
        Call::Delete { paths } => paths.iter().collect(),
        Call::Several { calls } => calls.iter().flat_map(deleted_by).collect(),
        _ => Vec::new(),
    }
}

impl Step<'_> {
    pub(super) fn removal(&self) -> Option<Removal> {
        match self.run.invocation.program.as_str() {
            "rm" if self.is_run_by_told_search() => None,
            "rm" | "unlink" => Some(self.removal_by_name()),
            "find" if self.run.deletes_trees => Some(self.removal_by_search().unwrap_or(UNTOLD)),
            "find" => self.removal_by_search(),
            "git" if self.run.deletes_trees && self.run.acts() => Some(self.removal_by_git().unwrap_or(UNTOLD)),
            _ => None,
        }
    }

    fn command(&self) -> Option<String> {
        Some(self.effects[self.at].source.to_string())
    }

    /// Whether this is the `-exec` of a search, whose own lead covers it.
    fn is_run_by_told_search(&self) -> bool {
        let Some(previous) = self.previous() else { return false };
        let is_same_command = self.effects[previous.at].source == self.effects[self.at].source;
        is_same_command && previous.removal_by_search().is_some()
    }

    fn previous(&self) -> Option<Step<'_>> {
        for at in (0..self.at).rev() {
            if let Kind::Run(run) = &self.effects[at].kind {
                return Some(Step { run, at, effects: self.effects });
            }
        }
        None
    }

    fn removal_by_git(&self) -> Option<Removal> {
        let is_partial = self.follows_write_to(self.folder()?);
        Some(Removal { command: self.command(), of: self.cleaned()?, takes_trees: true, is_partial })
    }

    fn removal_by_name(&self) -> Removal {
        let call = &self.run.invocation;
        let mut paths = Vec::new();
        // The effects of a search reach further than what it finds.
        let is_told = !call.removes_found() && self.folder().is_some();
        let mut is_partial = !is_told || call.may_hide_flags;
        for effect in self.effects.iter().filter(|effect| is_told && effect.operand_of == Some(self.at)) {
            match &effect.kind {
                Kind::Path(Access::Write, target, _) => {
                    is_partial |= self.follows_write_to(&target.entry);
                    paths.push(if self.names_as_folder(target) { target.real.clone() } else { target.entry.clone() });
                }
                Kind::UntoldPath(_) | Kind::NotUnderstood { .. } => is_partial = true,
                _ => {}
            }
        }
        Removal { command: self.command(), of: Removed::Paths(paths), takes_trees: call.has_any("-r"), is_partial }
    }

    /// `rm -r link/` empties the folder that the link leads to.
    fn names_as_folder(&self, target: &Target) -> bool {
        let mut operands = self.run.invocation.operands().map(|word| word.arg.text.as_str());
        operands.any(|text| text.ends_with('/') && Path::new(text).file_name() == target.entry.file_name())
    }

    /// For a search whose only action is `-delete` or `-exec rm`.
    fn removal_by_search(&self) -> Option<Removal> {
        let folder = self.folder()?;
        let call = &self.run.invocation;
        let values = call.flags.iter().filter_map(|flag| flag.value.as_ref());
        let is_told = call.positionals.iter().map(|word| &word.arg).chain(values).all(Arg::is_known);
        if !is_told || call.may_hide_flags || self.run.words.first()? != "find" {
            return None;
        }
        let words: Vec<&str> = self.run.words[1..].iter().map(String::as_str).collect();
        let roots = words.iter().take_while(|word| !word.starts_with('-') && !BARE_TESTS.contains(word)).count();
        let (chosen, takes_trees) = match &words[..] {
            [chosen @ .., "-delete"] => (chosen, false),
            [chosen @ .., "-exec", "rm", "{}", "+" | ";"] => (chosen, false),
            [chosen @ .., "-exec", "rm", flags, "{}", "+" | ";"] => (chosen, flags.contains(['r', 'R'])),
            _ => return None,
        };
        if !only_chooses(chosen.get(roots..)?) {
            return None;
        }
        let arguments = chosen.iter().chain(&["-print0"]).map(|word| (*word).to_owned()).collect();
        let of = Removed::Found { folder: folder.to_owned(), arguments };
        Some(Removal { command: self.command(), of, takes_trees, is_partial: self.follows_write_to(folder) })
    }
}

fn only_chooses(mut expression: &[&str]) -> bool {
    loop {
        expression = match expression {
            [] => return true,
            [test, rest @ ..] if BARE_TESTS.contains(test) => rest,
            [test, _value, rest @ ..] if VALUED_TESTS.contains(test) => rest,
            _ => return false,
        };
    }
}
