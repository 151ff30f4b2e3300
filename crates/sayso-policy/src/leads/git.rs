//! What `git push` and `git clean` are told to do.

use std::path::Path;

use super::{Push, Removed, Step};
use crate::run::Run;

/// With one of these, git works on another repository or by other settings.
const REDIRECTING_FLAGS: &str = "-c --config-env --git-dir --work-tree --namespace";
/// These move no branch that a push may send.
const KEEP_BRANCHES: &[&str] = &["add", "clean", "mv", "push", "restore", "rm", "stash", "tag"];

pub(super) fn subcommand_of(run: &Run) -> Option<&str> {
    let first = run.invocation.positionals.first().filter(|_| run.invocation.program == "git")?;
    Some(&first.arg.text)
}

/// Whether it is git, and may do more to a branch than add a commit.
fn rewrites_branches(run: &Run) -> bool {
    match subcommand_of(run) {
        Some("commit") => run.words.iter().any(|word| word == "--amend"),
        Some(name) => run.acts() && !KEEP_BRANCHES.contains(&name),
        None => false,
    }
}

/// Any other program may run git, as `npm version` does.
fn may_commit(run: &Run) -> bool {
    subcommand_of(run).is_none_or(|name| name == "commit")
}

impl Step<'_> {
    /// The folder of this subcommand of git, if its words say all that it does there.
    fn folder_of_plain(&self, command: &str) -> Option<&Path> {
        let call = &self.run.invocation;
        let mut variables = self.run.words.iter().take_while(|word| **word != call.written_program);
        let is_redirected = call.has_any(REDIRECTING_FLAGS) || variables.any(|word| word.starts_with("GIT_"));
        let is_plain = call.is(command) && !is_redirected && !call.may_hide_flags && !call.has_unknown_flag();
        self.folder().filter(|_| is_plain)
    }

    pub(super) fn push(&self) -> Option<Push> {
        let call = &self.run.invocation;
        let folder = self.folder_of_plain("git push")?;
        if self.earlier_runs().any(rewrites_branches) || call.has_any("--all --mirror --prune -n") {
            return None;
        }
        let mut operands = self.operands()?.into_iter();
        let remote = operands.next();
        let mut refspecs: Vec<String> = operands.collect();
        if refspecs.is_empty() && call.has_any("--tags -d") {
            return None;
        }
        if call.has_any("-d") {
            refspecs = refspecs.iter().map(|branch| format!(":{branch}")).collect();
        }
        let is_forced = call.has_any("-f --force-with-lease");
        let follows_commit = self.earlier_programs().any(may_commit);
        Some(Push { folder: folder.to_owned(), remote, refspecs, is_forced, follows_commit })
    }

    /// Only the flags that choose files are kept.
    pub(super) fn cleaned(&self) -> Option<Removed> {
        let folder = self.folder_of_plain("git clean")?;
        let mut arguments = Vec::new();
        for flag in self.run.invocation.own_flags() {
            if flag.is_among("-e") {
                arguments.push(format!("--exclude={}", flag.value.as_ref()?.literal()?));
            }
            let choosing = ["-d", "-f", "-x", "-X"].into_iter().find(|name| flag.is_among(name));
            arguments.extend(choosing.map(str::to_owned));
        }
        arguments.push("--".to_owned());
        arguments.extend(self.operands()?);
        Some(Removed::Cleaned { folder: folder.to_owned(), arguments })
    }
}
