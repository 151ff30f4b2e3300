//! Finds what a confined command must not read, in the folders that are open to it.

use std::path::{Path, PathBuf};

use crate::bounds::settings;
use crate::bounds::{Bounds, Protected, StandIn, folders};
use crate::decision::Verdict;
use crate::effect::{Access, Effect, Kind};
use crate::judge::Case;
use crate::place::{Target, resolve};
use crate::walk::{Found, Next, Sieve, Survey, Zone, is_stored};
use crate::{disk, repository};

/// The temporary folder is everybody's, and may be of any size. Only so many levels are searched for secret files.
const TEMPORARY_DEPTH: usize = 2;

impl Case<'_> {
    /// `chosen` is what the workspace, the rules and the call have opened.
    pub(super) fn hide(&self, bounds: &mut Bounds, chosen: &[PathBuf]) -> Result<(), String> {
        let place = self.judge.place;
        let mut searched = self.hide_refused(bounds);
        let enters_bulk = !searched.is_empty();
        searched.extend(self.effects.iter().filter_map(|effect| self.searched_by(effect)));
        for path in chosen {
            let is_caught = !place.roots.contains(path) && self.catches(Access::Read, &Target::plain(path), Zone::Own);
            let is_settled = is_caught && self.hide_caught(bounds, path, Zone::Own) == Next::Pass;
            if !is_settled && !bounds.repositories.contains(path) {
                searched.push(path.clone());
            }
        }

        let sieve = Sieve {
            place,
            catches: &|target, zone| self.catches(Access::Read, target, zone),
            identity: self.sieve_identity(Access::Read),
            enters_bulk,
        };
        searched.sort();
        searched.dedup();
        for root in &searched {
            self.search(bounds, root, &Survey { sieve: &sieve, depth: usize::MAX })?;
        }
        // What other programs keep there must not stop every command. Refusals have had a search of their own.
        let shallow = Survey { sieve: &sieve, depth: TEMPORARY_DEPTH };
        let _incomplete = disk::aside(|| self.search(bounds, folders::temporary(), &shallow));

        for file in &place.secret_files {
            if bounds.shows(file) {
                disk::unless_closed(|| self.hide_caught(bounds, file, Zone::Own));
            }
        }
        self.add_settings(bounds);
        self.mark_worktrees(bounds);
        let system_secrets = folders::system_secrets();
        bounds.hidden.extend(system_secrets.into_iter().filter(|path| !self.is_opened_under(path)));
        bounds.hidden.extend(place.gate_paths.iter().filter(|own| disk::is_dir(own)).cloned());
        Ok(())
    }

    /// The folder that the effect reads through, if the search of the workspace would not cover it.
    fn searched_by(&self, effect: &Effect<'_>) -> Option<PathBuf> {
        let Kind::Path(_, root, _) = &effect.kind else { return None };
        let is_root = self.judge.place.roots.contains(&root.real);
        (!is_root && self.hides_secrets_from(effect)).then(|| root.real.clone())
    }

    /// Hides what `Read` refusals name outright. Returns the folders to search for the rest of what they match.
    fn hide_refused(&self, bounds: &mut Bounds) -> Vec<PathBuf> {
        let refusals = self.refusals().filter(|refusal| !refusal.is_edit);
        let mut searched = Vec::new();
        for paths in refusals.flat_map(|refusal| refusal.pattern.paths(self.judge.place)) {
            // A rule may well name a folder that is closed to its author.
            let start = disk::unless_closed(|| Some(resolve(&paths.start)).filter(|start| disk::exists(start)));
            let Some(start) = start.flatten() else { continue };
            if paths.globs.is_empty() && self.hide_caught(bounds, &start, Zone::Bulk) == Next::Pass {
                continue;
            }
            if bounds.shows(&start) {
                searched.push(start);
                continue;
            }
            let open = bounds.write.iter().chain(&bounds.read).filter(|folder| folder.starts_with(&start));
            searched.extend(open.filter(|folder| !self.is_toolchain(folder)).cloned());
        }
        searched
    }

    fn is_toolchain(&self, real: &Path) -> bool {
        let place = self.judge.place;
        !place.contains(real) && folders::is_readable(real, &place.home)
    }

    fn search(&self, bounds: &mut Bounds, root: &Path, survey: &Survey<'_>) -> Result<(), String> {
        survey.each(root, |found| match found {
            Found::Caught(path, zone) => self.hide_caught(bounds, path, zone),
            Found::Closed(folder) => {
                // Its owner could open it again from inside.
                if folders::is_users_own(folder) {
                    bounds.hidden.push(folder.to_owned());
                }
                Next::Pass
            }
        })
    }

    fn hide_caught(&self, bounds: &mut Bounds, path: &Path, zone: Zone) -> Next {
        let place = self.judge.place;
        let Some(found) = disk::noting(path, disk::entry_metadata(path)) else { return Next::Pass };
        if found.is_dir() {
            return self.hide_folder(bounds, path, zone);
        }
        let target = place.target("/".as_ref(), path);
        let is_refused = self.is_refused(Access::Read, &target);
        let is_secret = zone == Zone::Own && place.is_secret_file(path);
        // A link with a secret's name often leads to a certificate of the system.
        let is_public = found.is_symlink() && self.is_toolchain(&target.real);
        if (!is_refused && (!is_secret || is_public)) || !disk::exists(&target.real) || self.is_removed(path) {
            return Next::Pass;
        }
        let is_named_by_rule = |access| {
            let effect = Effect::bare(Kind::Path(access, target.clone(), None));
            !is_refused && self.by_path_rule(&effect, access, &target).is_some()
        };
        let mut openings = self.openings.iter().filter(|opening| opening.target.real == target.real);
        let is_written = openings.clone().any(|opening| opening.access.changes());
        let is_read = openings.any(|opening| opening.access != Access::List) || self.is_read_whole(path);
        let is_denied = self.refusing_path(Verdict::Deny, Access::Read, &target).is_some();
        if !is_denied && (is_written || is_named_by_rule(Access::Write)) {
            return Next::Pass;
        }
        if !is_denied && (is_read || is_named_by_rule(Access::Read)) {
            bounds.protected.push(Protected::path(target.real));
        } else if !is_refused && path.ends_with(settings::NPMRC) {
            bounds.protected.push(Protected::path(&target.real));
            bounds.show_settings(target.real);
        } else if is_refused || !self.is_in_history(path) {
            bounds.hidden.push(target.real);
        }
        Next::Pass
    }

    /// Whether git inside can print the file anyway. Hiding it would then only make git take it for changed.
    fn is_in_history(&self, path: &Path) -> bool {
        let place = self.judge.place;
        let sieve = Sieve {
            place,
            catches: &|target, zone| self.catches(Access::Read, target, zone),
            identity: self.sieve_identity(Access::Read),
            enters_bulk: false,
        };
        let is_own_file = place.contains(path) && disk::read_link(path).is_none();
        // What cannot be told stays hidden.
        is_own_file && matches!(disk::aside(|| is_stored(path, &sieve)), (Some(true), None))
    }

    fn hide_folder(&self, bounds: &mut Bounds, folder: &Path, zone: Zone) -> Next {
        let place = self.judge.place;
        let any_file = Target::plain(&folder.join("any"));
        let is_refused = self.is_refused(Access::Read, &any_file);
        if !is_refused && disk::exists(&folder.join("pyvenv.cfg")) {
            return Next::EnterAsBulk;
        }
        let is_secret = zone == Zone::Own && place.is_secret_file(&any_file.real);
        let may_be_named = self
            .path_rules(Verdict::Allow)
            .any(|allowing| allowing.pattern.names_sensitive && allowing.pattern.may_match_under(folder, place));
        let has_exceptions = self
            .refusals()
            .any(|refusal| !refusal.rule.exceptions.is_empty() && refusal.pattern.matches(&any_file.real, place));
        let is_closed = if is_refused { !has_exceptions } else { is_secret && !may_be_named };
        if !is_closed || self.is_opened_under(folder) || self.is_removed(folder) {
            return Next::Enter;
        }
        bounds.hidden.push(folder.to_owned());
        Next::Pass
    }

    fn is_opened_under(&self, folder: &Path) -> bool {
        self.openings.iter().any(|opening| opening.target.real.starts_with(folder))
    }

    /// Whether the call reads all of a secret folder that the file is in, as `grep -r x ~/.aws` does.
    fn is_read_whole(&self, file: &Path) -> bool {
        self.openings.iter().any(|opening| {
            let folder = &opening.target;
            let is_secret = self.judge.place.is_secret_file(&folder.real.join("any"));
            opening.access == Access::Read && is_secret && file.starts_with(&folder.real)
        })
    }

    /// A hidden file cannot be removed with its folder.
    fn is_removed(&self, path: &Path) -> bool {
        let is_above = |effect: &Effect<'_>| match &effect.kind {
            Kind::Path(Access::Write, target, Some(_)) => path.starts_with(&target.real),
            _ => false,
        };
        self.effects.iter().any(is_above) && self.only_removes() && !self.is_refused(Access::Read, &Target::plain(path))
    }

    /// Git takes a worktree for gone unless its `.git` is there. With the real one, it would take all its files for gone.
    fn mark_worktrees(&self, bounds: &mut Bounds) {
        let Some(shared) = &self.judge.place.repository else { return };
        for link in repository::worktree_links(shared) {
            let is_real = || link.parent().is_some_and(|top| repository::is_checkout_of(top, shared));
            if !bounds.shows(&link) && link.ends_with(".git") && matches!(disk::aside(is_real), (true, None)) {
                let text = "This worktree is outside the sandbox.\n".to_owned();
                bounds.stand_ins.push(StandIn { path: link, text });
            }
        }
    }

    fn add_settings(&self, bounds: &mut Bounds) {
        let of_repositories: Vec<PathBuf> = bounds.repositories.iter().map(|shared| shared.join("config")).collect();
        for file in settings::files(&self.judge.place.home).chain(of_repositories) {
            let Some(real) = bounds.reach_existing(&file) else { continue };
            let target = Target { written: file.clone(), entry: file, real };
            let is_opened = self.openings.iter().any(|opening| opening.target.real == target.real);
            let as_read = Effect::bare(Kind::Path(Access::Read, target.clone(), None));
            let is_named = self.judge.place.is_sensitive(Access::Read, &target)
                && self.by_path_rule(&as_read, Access::Read, &target).is_some();
            if !is_opened && !is_named && !self.is_refused(Access::Read, &target) {
                bounds.show_settings(target.real);
            }
        }
    }
}
