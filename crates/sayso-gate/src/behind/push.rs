//! The commits that a push sends and drops, as far as the remote's branches have been fetched.

use std::collections::HashMap;
use std::path::Path;

use sayso_policy::Push;

use super::Look;
use crate::context::Behind;
use crate::masking::excerpt;

const MAX_COMMITS: &str = "--max-count=10";
const MAX_LINE_BYTES: usize = 200;
const BRANCHES: &str = "refs/heads/";
const REF_STARTS: &[&str] = &["refs/", "heads/", "tags/", "remotes/"];

/// Git's settings for pushes, by their names.
struct Settings {
    values: HashMap<String, String>,
}

/// One branch of a remote, and what it is to become.
struct Update {
    remote: String,
    branch: String,
    /// `None` if the branch is deleted.
    commit: Option<String>,
    is_forced: bool,
}

impl Look<'_> {
    pub(super) fn add_push(&mut self, push: &Push) {
        let Some(settings) = self.push_settings(&push.folder) else { return };
        let mut refspecs: Vec<&str> = push.refspecs.iter().map(String::as_str).collect();
        if refspecs.is_empty() && !matches!(settings.get("push.default"), Some("matching" | "nothing")) {
            refspecs.push("HEAD");
        }
        for refspec in refspecs {
            if !self.is_late()
                && let Some(update) = self.update_of(push, refspec, &settings)
                && let Some(behind) = self.commits_of(push, &update)
            {
                self.found.behind.push(behind);
            }
        }
    }

    fn push_settings(&self, folder: &Path) -> Option<Settings> {
        let listed = self.git_text(folder, &["config", "--null", "--get-regexp", r"^(push|remote|branch)\."])?;
        let entries = listed.split('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "")));
        Some(Settings { values: entries.map(|(name, value)| (name.to_owned(), value.to_owned())).collect() })
    }

    /// `None` unless it goes to a branch of a remote that has a name and the usual settings.
    fn update_of(&self, push: &Push, refspec: &str, settings: &Settings) -> Option<Update> {
        let is_forced = push.is_forced || refspec.starts_with('+');
        let refspec = refspec.trim_start_matches('+');
        let (source, destination) = refspec.split_once(':').unwrap_or((refspec, ""));
        let local = self.parsed(&push.folder, "--symbolic-full-name", source);
        let local_branch = local.as_deref().and_then(|name| name.strip_prefix(BRANCHES));
        let remote = match &push.remote {
            Some(remote) => remote,
            None => settings.remote_of(local_branch?),
        };
        let has = |setting: &str| settings.get(&format!("remote.{remote}.{setting}")).is_some();
        let is_tag = local.as_deref().is_some_and(|name| name.starts_with("refs/tags/"));
        if !has("url") || has("push") || has("mirror") || is_tag {
            return None;
        }
        let is_bare_head = matches!(source, "HEAD" | "@") && !push.refspecs.is_empty();
        let branch = match destination {
            "" if is_bare_head => local_branch?,
            "" if source.contains("@{") => return None,
            "" => settings.destination_of(local_branch?)?,
            named => named.strip_prefix(BRANCHES).unwrap_or(named),
        };
        if !self.is_surely_branch(&push.folder, branch) {
            return None;
        }
        let commit = match source {
            "" => None,
            source => Some(self.commit_named(&push.folder, source)?),
        };
        Some(Update { remote: remote.to_owned(), branch: branch.to_owned(), commit, is_forced })
    }

    /// The remote completes a short name to any ref that it has, so `heads/main` may be `main`, and `v1` a tag.
    fn is_surely_branch(&self, folder: &Path, name: &str) -> bool {
        let is_partial_ref = REF_STARTS.iter().any(|start| name.starts_with(start));
        let is_special = name.contains('*') || matches!(name, "HEAD" | "@");
        !is_partial_ref && !is_special && self.commit_named(folder, &format!("refs/tags/{name}")).is_none()
    }

    fn commits_of(&self, push: &Push, Update { remote, branch, commit, is_forced }: &Update) -> Option<Behind> {
        let folder = &push.folder;
        let destination = format!("{remote}/{branch}");
        let there = self.commit_named(folder, &format!("refs/remotes/{destination}"));
        let of_remote = format!("--remotes={remote}");
        let mut count = 0;
        let mut listed = String::new();
        if let Some(commit) = commit {
            let sent = [commit, "--not", there.as_deref().unwrap_or(&of_remote)];
            count = self.count(folder, &sent)?;
            listed = self.revisions(folder, &["--oneline", MAX_COMMITS], &sent)?;
        }
        let dropped = match (commit, &there) {
            (Some(commit), Some(there)) if *is_forced => self.count(folder, &[there, "--not", commit])?,
            (Some(_), _) => 0,
            (None, Some(there)) => {
                self.count(folder, &[there, "--not", &format!("--exclude={destination}"), &of_remote])?
            }
            (None, None) => return None,
        };
        let shown = |line: &str| excerpt(line, self.secrets, MAX_LINE_BYTES);
        Some(Behind::Push {
            destination: shown(&destination),
            count,
            commits: listed.lines().map(shown).collect(),
            dropped,
            follows_commit: push.follows_commit,
        })
    }

    fn commit_named(&self, folder: &Path, name: &str) -> Option<String> {
        self.parsed(folder, "--quiet", &format!("{name}^{{commit}}"))
    }

    fn parsed(&self, folder: &Path, flag: &str, name: &str) -> Option<String> {
        self.git_text(folder, &["rev-parse", "--verify", flag, "--end-of-options", name])
    }

    fn count(&self, folder: &Path, range: &[&str]) -> Option<usize> {
        self.revisions(folder, &["--count"], range)?.parse().ok()
    }

    fn revisions(&self, folder: &Path, flags: &[&str], range: &[&str]) -> Option<String> {
        self.git_text(folder, &[&["rev-list"], flags, range, &["--"]].concat())
    }
}

impl Settings {
    fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    fn remote_of(&self, branch: &str) -> &str {
        let names = [&format!("branch.{branch}.pushremote"), "remote.pushdefault", &format!("branch.{branch}.remote")];
        names.iter().find_map(|name| self.get(name)).unwrap_or("origin")
    }

    fn destination_of<'a>(&'a self, branch: &'a str) -> Option<&'a str> {
        let upstream = self.get(&format!("branch.{branch}.merge"));
        match (self.get("push.default"), upstream) {
            (Some("upstream" | "tracking"), Some(upstream)) => upstream.strip_prefix(BRANCHES),
            _ => Some(branch),
        }
    }
}
