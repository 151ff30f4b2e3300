//! Names what a confined command must not make, change or remove.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::PathRule;
use crate::bounds::{Bounds, Paths, Protected, folders};
use crate::decision::Verdict;
use crate::effect::{Access, Kind};
use crate::judge::Case;
use crate::place::{Target, resolve};
use crate::rules::Pattern;
use crate::sensitive::{GATE_FILES, RUN_LATER, is_gate_file};
use crate::{disk, repository};

/// The entry of the files that run code later which stands for git's folder. Git has to work in that.
const GIT_FOLDER: &str = "/.git/";
/// What runs code later in the folder of any repository.
const IN_GIT_FOLDER: &[&str] = &["/.git/hooks/", "/.git/config", "/.git/commondir/", "/.git/modules/"];

impl Case<'_> {
    /// `changeable` are the folders that the workspace, the rules and the call have opened for writing.
    pub(super) fn protect(&self, bounds: &mut Bounds, changeable: &[PathBuf]) {
        let place = self.judge.place;
        self.protect_refused(bounds);

        let mut tops: Vec<&Path> = place.lasting_roots().chain([place.start.as_path(), &place.home]).collect();
        tops.sort_unstable();
        tops.dedup();
        let entered_folders = bounds.entries.iter().filter(|entry| disk::is_dir(entry));
        let mut others: Vec<PathBuf> = changeable.iter().chain(entered_folders).cloned().collect();
        others.retain(|folder| !place.contains(folder) && folder != folders::temporary());
        others.retain(|folder| !bounds.repositories.contains(folder));
        for folder in &others {
            if let Some(shared) = repository::shared_folder(folder).filter(|shared| shared.starts_with(folder)) {
                bounds.repositories.push(shared);
                bounds.checkouts.push(folder.clone());
            }
        }

        let glossary = place.glossary;
        let run_later = RUN_LATER.iter().chain(&glossary.run_later).copied().filter(|name| *name != GIT_FOLDER);
        let run_later: Vec<&str> = run_later.collect();
        let mut later = self.named_in(&run_later, &tops, &others);
        later.extend(self.named_in(IN_GIT_FOLDER, &[], &others));
        later.extend(self.git_links(bounds, &tops).into_iter().map(Protected::path));
        let mut named = self.opened_where(|target| target.any(|path| glossary.runs_later(path)));
        for PathRule { rule, is_edit, pattern } in self.path_rules(Verdict::Allow) {
            if is_edit && pattern.names_sensitive && rule.exceptions.is_empty() {
                named.extend(pattern.paths(place));
            }
        }
        bounds.protected.extend(with_exceptions(later, &named));

        let gate_names: Vec<&str> = GATE_FILES.iter().chain(&glossary.hook_settings).copied().collect();
        let mut gate = self.named_in(&gate_names, &tops, &others);
        let own_files: BTreeSet<PathBuf> = place.gate_paths.iter().cloned().chain(self.own_programs()).collect();
        gate.extend(own_files.into_iter().map(Protected::path));
        for file in &place.rule_files {
            gate.push(Protected::path(&file.real));
            gate.extend(file.links.iter().map(|link| link_alone(link)));
        }
        let approved = self
            .openings
            .iter()
            .filter(|opening| opening.access == Access::Write && opening.target.any(|path| is_gate_file(path, place)));
        let approved: Vec<Paths> = approved.flat_map(|opening| spellings(&opening.target)).collect();
        bounds.protected.extend(with_exceptions(gate, &approved));

        bounds.protected.extend(self.decoys().into_iter().map(Protected::path));
    }

    /// What may not be read may not be changed either.
    fn protect_refused(&self, bounds: &mut Bounds) {
        let place = self.judge.place;
        for PathRule { rule, pattern, .. } in self.refusals() {
            let mut except = Vec::new();
            for exception in &rule.exceptions {
                if let Pattern::Path { pattern, .. } = &exception.pattern {
                    except.extend(pattern.paths(place));
                }
            }
            if rule.verdict == Verdict::Ask {
                let written = self.openings.iter().filter(|opening| opening.access == Access::Write);
                let asked_about = written.filter(|opening| {
                    let target = &opening.target;
                    target.any(|path| pattern.matches(path, place))
                        || pattern.matches_through_links(&target.real, place)
                });
                except.extend(asked_about.flat_map(|opening| spellings(&opening.target)));
            }
            let all = pattern.paths(place).into_iter().flat_map(with_real_start);
            bounds.protected.extend(all.map(|paths| Protected { paths, except: except.clone() }));
        }
        if self.refusing_all(Access::Write).is_some() {
            let mut except = vec![whole("/dev".as_ref())];
            for effect in self.effects {
                if let Kind::Path(Access::Write, target, _) = &effect.kind {
                    except.extend(spellings(target));
                }
            }
            bounds.protected.push(Protected { except, ..Protected::path("/") });
        }
    }

    /// The paths that the call opens for a change, and that pass the test.
    fn opened_where(&self, test: impl Fn(&Target) -> bool) -> Vec<Paths> {
        let changed = self.openings.iter().filter(|opening| matches!(opening.access, Access::Write | Access::Mention));
        changed.filter(|opening| test(&opening.target)).flat_map(|opening| spellings(&opening.target)).collect()
    }

    /// The files of these names right in each of `tops`, and at any depth in each of `trees`.
    fn named_in(&self, names: &[&str], tops: &[&Path], trees: &[PathBuf]) -> Vec<Protected> {
        let mut found = Vec::new();
        for top in tops {
            let paths = names.iter().flat_map(|name| with_real_start(right_in(top, name)));
            found.extend(paths.map(|paths| Protected { paths, except: Vec::new() }));
        }
        for tree in trees {
            let globs = names.iter().flat_map(|name| globs_for(&format!("**{name}"))).collect();
            // Packages that are installed in the workspace bring files of such names.
            let roots = self.judge.place.lasting_roots().filter(|root| root.starts_with(tree));
            let except = roots.map(whole).collect();
            found.push(Protected { paths: Paths { start: tree.clone(), globs }, except });
        }
        found
    }

    /// Each `.git` that is no folder of a repository: a file that leads to one, or a name that is still free.
    fn git_links(&self, bounds: &Bounds, tops: &[&Path]) -> Vec<PathBuf> {
        let mut links: Vec<PathBuf> = tops.iter().map(|top| top.join(".git")).collect();
        links.retain(|git| !bounds.repositories.contains(git));
        if let Some(shared) = &self.judge.place.repository {
            links.extend(repository::worktree_links(shared).into_iter().filter(|link| disk::is_file(link)));
        }
        links
    }
}

fn whole(path: &Path) -> Paths {
    Paths { start: path.to_owned(), globs: Vec::new() }
}

/// Not the folder that it leads to, which may hold the whole workspace.
fn link_alone(link: &Path) -> Protected {
    let leads_to = disk::unless_closed(|| whole(&resolve(link)));
    Protected { paths: whole(link), except: leads_to.into_iter().collect() }
}

fn spellings(target: &Target) -> Vec<Paths> {
    let mut paths = vec![whole(&target.real), whole(&target.entry)];
    paths.dedup();
    paths
}

/// `name` is from one of the lists of `sensitive`, in which one without a final `/` is the start of a name.
fn right_in(top: &Path, name: &str) -> Paths {
    let name = name.trim_start_matches('/');
    if let Some(whole_name) = name.strip_suffix('/') {
        return whole(&top.join(whole_name));
    }
    match name.rsplit_once('/') {
        Some((folder, start)) => Paths { start: top.join(folder), globs: globs_for(start) },
        None => Paths { start: top.to_owned(), globs: globs_for(name) },
    }
}

fn globs_for(name: &str) -> Vec<String> {
    let glob = name.strip_suffix('/').map_or_else(|| format!("{name}*"), str::to_owned);
    vec![format!("{glob}/**"), glob]
}

/// The paths as they are written, and where they lead if that is through a link.
fn with_real_start(paths: Paths) -> Vec<Paths> {
    // What cannot be looked at from here cannot be reached from inside either.
    match disk::unless_closed(|| resolve(&paths.start)) {
        Some(real) if real != paths.start => vec![Paths { start: real, globs: paths.globs.clone() }, paths],
        _ => vec![paths],
    }
}

fn with_exceptions(mut all: Vec<Protected>, exceptions: &[Paths]) -> Vec<Protected> {
    for protected in &mut all {
        let start = &protected.paths.start;
        let overlaps = |paths: &&Paths| paths.start.starts_with(start) || start.starts_with(&paths.start);
        protected.except.extend(exceptions.iter().filter(overlaps).cloned());
    }
    all
}
