//! Derives the bounds of a command from the policy and from what the command plainly needs.

mod hiding;
mod protecting;

use std::path::{Path, PathBuf};

use super::Case;
use super::sandbox::is_told;
use crate::bounds::{Bounds, folders, is_secret_variable};
use crate::conduct::Confinement;
use crate::decision::{Basis, Danger, Part, Verdict};
use crate::effect::{Access, Effect, Kind};
use crate::place::{Target, depends_on_process, resolve};
use crate::rules::{PathPattern, Pattern, Rule, Shelf, is_loopback, wildcard_matches};
use crate::sensitive::is_gate_file;
use crate::{disk, repository};

const OWN_PROGRAMS: &[&str] = &["sayso", "sayso-hook", "sayso-run"];
/// A worktree may take its hooks from these, in the main checkout.
const HOOK_FOLDERS: [&str; 2] = [".husky", ".githooks"];

/// A path that a command plainly needs, and that the usual bounds would keep from it.
pub(super) struct Opening {
    access: Access,
    target: Target,
}

/// A `Read` or `Edit` rule.
struct PathRule<'a> {
    rule: &'a Rule,
    is_edit: bool,
    pattern: &'a PathPattern,
}

impl<'a> Case<'a> {
    pub(super) fn note_opening(&mut self, effect: &Effect<'_>) {
        let Kind::Path(access, target, _) = &effect.kind else { return };
        if !self.enforces_refusals_on(effect) || depends_on_process(&target.real) {
            return;
        }
        let changes_gate = *access == Access::Write && target.any(|path| is_gate_file(path, self.judge.place));
        let is_asked_about = self.refusing_path(Verdict::Ask, *access, target).is_some();
        if changes_gate || is_asked_about || !self.is_within_bounds(*access, target) {
            self.openings.push(Opening { access: *access, target: target.clone() });
        }
    }

    /// If they cannot be made, only a person can let the command run, and nothing confines it.
    pub(super) fn bounds_or_doubt(&mut self) -> Option<Bounds> {
        // Where no folder may be listed, the call is judged again later.
        if !self.is_in_own_sandbox() || !disk::may_list() {
            return None;
        }
        let failures_before = disk::failure_count();
        let bounds = self.bounds().and_then(|bounds| match disk::failure() {
            Some(failure) if disk::failure_count() > failures_before => Err(failure.why),
            _ => Ok(bounds),
        });
        match bounds {
            Ok(bounds) => Some(bounds),
            Err(why) => {
                self.confinement = Confinement::None;
                // It comes first, so that it speaks for the call among other doubts.
                self.parts.insert(0, unconfined(&why));
                None
            }
        }
    }

    fn bounds(&self) -> Result<Bounds, String> {
        let place = self.judge.place;
        if let Some(rule) = self.refusing_all(Access::Read) {
            return Err(format!("the rule {} covers every file", rule.reference()));
        }
        if let Some(opening) = self.openings.iter().find(|opening| self.is_in_gate_folder(&opening.target.real)) {
            return Err(format!("{} is Sayso's own", opening.target.real.display()));
        }
        let mut bounds = Bounds { home: place.home.clone(), project: self.project(), ..Bounds::default() };
        self.open_workspace(&mut bounds);
        self.open_by_rules(&mut bounds);
        self.open_for_call(&mut bounds);
        let mut chosen: Vec<PathBuf> =
            bounds.read.iter().chain(&bounds.write).chain(&bounds.entries).cloned().collect();
        // This comes first, so that no link is followed that a command has left there in place of an agent's folder.
        bounds.write.push(folders::temporary().to_owned());
        for folder in self.conduct.own_folders.iter().chain(&self.conduct.notes_folders) {
            let Some(real) = bounds.reach(folder) else { continue };
            chosen.push(real.clone());
            bounds.read.push(real);
        }
        let changeable = bounds.write.clone();
        bounds.add_usual_folders();
        bounds.read.extend(self.own_programs());
        self.hide(&mut bounds, &chosen)?;
        self.protect(&mut bounds, &changeable);
        self.name_variables(&mut bounds);
        self.name_hosts_and_exits(&mut bounds);
        bounds.tidy();
        Ok(bounds)
    }

    /// The same for all of a repository's checkouts, as a project's grants are.
    fn project(&self) -> PathBuf {
        let place = self.judge.place;
        let main_checkout =
            place.repository.as_deref().filter(|shared| shared.ends_with(".git")).and_then(Path::parent);
        main_checkout.unwrap_or(place.root()).to_owned()
    }

    /// The deny or ask rule that names the whole tool.
    fn refusing_all(&self, access: Access) -> Option<&'a Rule> {
        let any_file = Effect::bare(Kind::Path(access, Target::plain(&self.judge.place.root().join("any")), None));
        self.naming(Verdict::Deny, &any_file).or_else(|| self.naming(Verdict::Ask, &any_file))
    }

    fn path_rules(&self, verdict: Verdict) -> impl Iterator<Item = PathRule<'a>> {
        self.on(verdict, Shelf::Paths).filter_map(|rule| match &rule.pattern {
            Pattern::Path { edit, pattern } => Some(PathRule { rule, is_edit: *edit, pattern }),
            _ => None,
        })
    }

    fn refusals(&self) -> impl Iterator<Item = PathRule<'a>> {
        self.path_rules(Verdict::Deny).chain(self.path_rules(Verdict::Ask))
    }

    fn open_workspace(&self, bounds: &mut Bounds) {
        for root in self.judge.place.lasting_roots() {
            bounds.write.push(root.to_owned());
            bounds.checkouts.push(root.to_owned());
            if let Some(shared) = repository::shared_folder(root).or_else(|| repository::module_folder(root)) {
                if !shared.starts_with(root) {
                    bounds.write.push(shared.clone());
                }
                bounds.repositories.push(shared);
            }
        }
        let hook_folders = HOOK_FOLDERS.map(|name| bounds.project.join(name));
        let is_elsewhere = |folder: &PathBuf| !self.judge.place.contains(folder) && disk::read_link(folder).is_none();
        bounds.read.extend(hook_folders.into_iter().filter(|folder| is_elsewhere(folder) && disk::is_dir(folder)));
        // A program outside may make the repository, and the rest of the command then work in it.
        let own = self.judge.place.root().join(".git");
        let has_exit = self.effects.iter().any(|effect| matches!(&effect.kind, Kind::Run(run) if run.exit.is_some()));
        if has_exit && !disk::has_entry(&own) {
            bounds.repositories.push(own);
        }
    }

    /// A rule with a wildcard or an exception, or one for the whole home, opens only what a command plainly names.
    fn open_by_rules(&self, bounds: &mut Bounds) {
        let place = self.judge.place;
        for PathRule { rule, is_edit, pattern } in self.path_rules(Verdict::Allow) {
            for paths in pattern.paths(place) {
                let start = &paths.start;
                let is_plain = paths.globs.is_empty() && rule.exceptions.is_empty();
                let access = if is_edit { Access::Write } else { Access::Read };
                if !is_plain || place.home.starts_with(start) || self.is_within_bounds(access, &Target::plain(start)) {
                    continue;
                }
                // An allow rule does not follow a link.
                let (real, failure) = disk::aside(|| resolve(start));
                if failure.is_none() && real == *start {
                    self.open(bounds, access, start);
                }
            }
        }
    }

    fn open_for_call(&self, bounds: &mut Bounds) {
        for Opening { access, target } in &self.openings {
            let is_only_link_changed = *access == Access::Write && self.only_removes();
            if !is_only_link_changed || target.entry == target.real {
                self.open(bounds, *access, &target.real);
            }
            if target.entry != target.real && *access == Access::Write {
                bounds.entries.push(target.entry.clone());
            } else if target.written != target.real {
                bounds.reach(&target.written);
            }
        }
    }

    fn open(&self, bounds: &mut Bounds, access: Access, real: &Path) {
        if self.judge.place.contains(real) || self.judge.place.is_temporary(real) || folders::is_made_anew(real) {
            // The sandbox would keep a repository's own files as they are.
            let is_in_repository = bounds.repositories.iter().any(|shared| real.starts_with(shared) && real != shared);
            let is_in_nested = real.ancestors().skip(1).any(|folder| folder.ends_with(".git"));
            if access == Access::Write && (is_in_repository || is_in_nested) {
                bounds.entries.push(real.to_owned());
            }
            return;
        }
        // `cp a ~` is no reason to open the whole home. The copy is named too.
        if access.changes() && self.judge.place.home.starts_with(real) {
            return;
        }
        let is_folder = disk::is_dir(real);
        match access {
            Access::List | Access::Read => bounds.read.push(real.to_owned()),
            Access::Mention | Access::WorkIn if is_folder => bounds.write.push(real.to_owned()),
            Access::Write if is_folder && !self.may_remove(real) => bounds.write.push(real.to_owned()),
            Access::Write | Access::Mention | Access::WorkIn => bounds.entries.push(first_missing(real).to_owned()),
        }
    }

    /// Whether the call names this folder as one to remove, move or replace.
    fn may_remove(&self, folder: &Path) -> bool {
        self.effects.iter().any(|effect| {
            let Kind::Path(Access::Write, target, _) = &effect.kind else { return false };
            let owner = effect.operand_of.and_then(|at| self.effects.get(at));
            let Some(Effect { kind: Kind::Run(run), .. }) = owner else { return false };
            let removes = run.deletes_trees || ["rm", "rmdir", "mv"].contains(&run.invocation.program.as_str());
            removes && target.real == folder
        })
    }

    /// Whether the call does nothing but remove files, so that it cannot read one.
    fn only_removes(&self) -> bool {
        self.effects.iter().all(|effect| match &effect.kind {
            Kind::Run(run) => {
                let call = &run.invocation;
                call.is_system_program()
                    && ["rm", "cd"].contains(&call.program.as_str())
                    && run.words.first() == Some(&call.program)
            }
            Kind::Path(access, ..) => *access != Access::Read,
            _ => false,
        })
    }

    fn own_programs(&self) -> Vec<PathBuf> {
        let is_program = |path: &&PathBuf| OWN_PROGRAMS.iter().any(|name| path.ends_with(name)) && disk::is_file(path);
        let Some(one) = self.judge.place.gate_paths.iter().find(is_program) else { return Vec::new() };
        OWN_PROGRAMS.iter().map(|name| resolve(&one.with_file_name(name))).collect()
    }

    fn name_variables(&self, bounds: &mut Bounds) {
        let name_in = |rule: &Rule| match &rule.pattern {
            Pattern::Variable(name) => Some(name.clone()),
            _ => None,
        };
        let refusals = self.on(Verdict::Deny, Shelf::Others).chain(self.on(Verdict::Ask, Shelf::Others));
        bounds.withheld.extend(refusals.filter_map(name_in));
        for rule in self.on(Verdict::Allow, Shelf::Others) {
            bounds.variables.extend(name_in(rule));
            bounds.withheld.extend(rule.exceptions.iter().filter_map(name_in));
        }
        let withheld = &bounds.withheld;
        bounds.variables.retain(|name| !withheld.iter().any(|pattern| wildcard_matches(pattern, name)));
        for effect in self.effects.iter().filter(|effect| self.is_inside(effect)) {
            if let Kind::Variable(name) = &effect.kind
                && (is_secret_variable(name) || self.naming(Verdict::Ask, effect).is_some())
            {
                bounds.variables.push(name.clone());
            }
        }
    }

    fn name_hosts_and_exits(&self, bounds: &mut Bounds) {
        for effect in self.effects {
            match &effect.kind {
                Kind::Run(run) => bounds.exits.extend(run.exit.clone()),
                Kind::Fetch { host, port: Some(port) } if self.is_inside(effect) && is_told(host) => {
                    if !is_loopback(host) {
                        bounds.hosts.push(format!("{host}:{port}"));
                    } else if self.naming(Verdict::Ask, effect).is_some() {
                        bounds.hosts.push(format!("localhost:{port}"));
                    }
                }
                _ => {}
            }
        }
    }
}

/// The path itself, or the highest folder on the way to it that is still to be made.
fn first_missing(path: &Path) -> &Path {
    path.ancestors().take_while(|above| !disk::has_entry(above)).last().unwrap_or(path)
}

fn unconfined(why: &str) -> Part {
    Part {
        source: String::new(),
        effect: "would run without the sandbox".to_owned(),
        verdict: Verdict::Ask,
        basis: Basis::Doubt,
        reason: why.to_owned(),
        rule: None,
        range: None,
        danger: Danger::Risky,
        on_path: None,
    }
}
