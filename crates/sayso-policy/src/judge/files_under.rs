//! A recursive command counts as touching the secret, denied and protected files under its folder.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::path::Path;

use super::Case;
use super::administrator::refused_for_doubt;
use super::table::Ruling;
use super::way_round::way_round;
use crate::decision::Verdict;
use crate::disk;
use crate::effect::{Access, Effect, Kind};
use crate::place::{Target, depends_on_process};
use crate::rules::{PathPattern, Pattern, Rule, Shelf};
use crate::sensitive::is_gate_file;
use crate::toolchains;
use crate::walk::{Sieve, Source, Visit, Walk, Zone};

const MOST_REPORTED: usize = 20;

/// A file that is not simply allowed.
struct Finding<'a> {
    file: Effect<'static>,
    ruling: Ruling<'a>,
}

pub(super) struct RefusingPattern<'a> {
    pub rule: &'a Rule,
    pub pattern: &'a PathPattern,
}

impl<'a> Case<'a> {
    pub(super) fn weigh_files_under(&mut self, effect: &Effect<'_>) {
        let Kind::Path(access, root, Some(walk)) = &effect.kind else { return };
        let mut findings = Vec::new();
        let mut is_denied = false;
        let mut visited = self.visited;
        let looked = self.with_sieve(*access, |sieve| {
            walk.each(&root.real, sieve, &mut visited, |visit| {
                if let Some(finding) = self.look_at(effect, *access, visit) {
                    is_denied |= finding.ruling.verdict == Verdict::Deny;
                    findings.push(finding);
                }
                let has_seen_enough = is_denied && findings.len() > MOST_REPORTED;
                if has_seen_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        });
        self.visited = visited;

        findings.sort_by_key(|finding| Reverse((finding.ruling.verdict, finding.ruling.basis)));
        if findings.len() > MOST_REPORTED {
            // Rules for the reported ones would not cover the rest.
            self.suggested.push(None);
        }
        if *access == Access::Read {
            add_way_round(&mut findings, walk, &root.real);
        }
        for Finding { mut file, ruling } in findings.into_iter().take(MOST_REPORTED) {
            if matches!(walk.source, Source::Index(_) | Source::Added(_)) {
                // The same file stops every diff, so a rule for it is what helps, and not one for this command.
                file.operand_of = None;
            }
            self.add_part(&file, ruling);
        }
        if let Err(why) = looked {
            let unseen = effect.beside(Kind::not_understood(why));
            let mut ruling = self.rule_on(&unseen, self.allowing(&unseen));
            if ruling.verdict == Verdict::Allow && self.guards_paths() {
                ruling = self.doubt(&unseen.kind);
            }
            if ruling.verdict == Verdict::Ask && self.may_reach_what_admin_denies(effect) {
                ruling = refused_for_doubt(self.gap(&unseen.kind));
            }
            self.add_part(&unseen, ruling);
        }
    }

    /// Lends `look` the sieve that catches what may matter to this access.
    pub(super) fn with_sieve<T>(&self, access: Access, look: impl FnOnce(&Sieve<'_>) -> T) -> T {
        look(&Sieve {
            place: self.judge.place,
            catches: &|target, zone| self.catches(access, target, zone),
            identity: self.sieve_identity(access),
            enters_bulk: self.refusing_patterns(access).next().is_some(),
        })
    }

    fn guards_paths(&self) -> bool {
        self.judge.policies.iter().any(|policy| policy.guards_paths())
    }

    /// The patterns of the deny and ask rules that speak of this access.
    pub(super) fn refusing_patterns(&self, access: Access) -> impl Iterator<Item = RefusingPattern<'a>> {
        let rules = self.on(Verdict::Deny, Shelf::Paths).chain(self.on(Verdict::Ask, Shelf::Paths));
        rules.filter_map(move |rule| match &rule.pattern {
            Pattern::Path { edit, pattern } if !edit || access == Access::Write => {
                Some(RefusingPattern { rule, pattern })
            }
            _ => None,
        })
    }

    /// An ordinary file goes with its folder. Whatever this depends on must be in `sieve_identity`.
    pub(super) fn catches(&self, access: Access, target: &Target, zone: Zone) -> bool {
        (zone == Zone::Own && self.stands_out(access, target)) || self.is_refused(access, target)
    }

    pub(super) fn sieve_identity(&self, access: Access) -> u64 {
        let place = self.judge.place;
        let mut hasher = DefaultHasher::new();
        access.hash(&mut hasher);
        place.hash(&mut hasher);
        for RefusingPattern { rule, pattern } in self.refusing_patterns(access) {
            rule.text.hash(&mut hasher);
            for exception in &rule.exceptions {
                exception.text.hash(&mut hasher);
            }
            pattern.through_links(place).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub(super) fn is_refused(&self, access: Access, target: &Target) -> bool {
        [Verdict::Deny, Verdict::Ask].into_iter().any(|verdict| self.refusing_path(verdict, access, target).is_some())
    }

    fn stands_out(&self, access: Access, target: &Target) -> bool {
        let place = self.judge.place;
        match access {
            Access::Write => target.any(|path| is_gate_file(path, place) || place.glossary.runs_later(path)),
            Access::List | Access::Read | Access::Mention | Access::WorkIn => {
                let is_secret = target.any(|path| place.is_secret_file(path));
                is_secret || toolchains::is_kept_back(&target.real, &place.home)
            }
        }
    }

    fn look_at(&self, folder: &Effect<'_>, access: Access, visit: Visit) -> Option<Finding<'a>> {
        let Visit { target, zone, leads_on } = visit;
        let counts = match zone {
            Zone::Bulk => depends_on_process(&target.real),
            // A folder with a secret's name, such as a virtual environment in `.env`, is no secret itself.
            Zone::Own => leads_on || access == Access::Write || !disk::is_dir(&target.real),
        };
        let counts = counts && !self.hides_secrets_from(folder);
        if !counts && !self.is_refused(access, &target) {
            return None;
        }
        let file = folder.beside(Kind::Path(access, target, None));
        let ruling = self.rule_on(&file, self.allowing(&file));
        (ruling.verdict != Verdict::Allow).then_some(Finding { file, ruling })
    }
}

/// The first finding speaks for the call, so its reason tells the model what would pass.
fn add_way_round(findings: &mut [Finding<'_>], walk: &Walk, root: &Path) {
    let mut stopping = Vec::new();
    for finding in findings.iter() {
        if let Kind::Path(_, target, _) = &finding.file.kind {
            stopping.push(target.written.clone());
        }
    }
    let Some(first) = findings.first_mut() else { return };
    let stopping: Vec<&Path> = stopping.iter().take(MOST_REPORTED).map(AsRef::as_ref).collect();
    let reason = first.ruling.reason.trim_end_matches('.');
    first.ruling.reason = format!("{reason}; {}", way_round(walk.skipping, root, &stopping));
}
