//! A recursive command counts as touching the secret, denied and protected files under its folder.

use std::cmp::Reverse;
use std::path::Path;

use super::Case;
use super::table::Ruling;
use crate::decision::Verdict;
use crate::effect::{Access, Effect, Kind};
use crate::place::Target;
use crate::sensitive::is_gate_file;

const MOST_REPORTED: usize = 20;

/// A file that is not simply allowed.
struct Finding<'a> {
    file: Effect<'static>,
    ruling: Ruling<'a>,
}

impl<'a> Case<'a> {
    pub(super) fn weigh_files_under(&mut self, effect: &Effect<'_>, all: &[Effect<'_>]) {
        let Kind::Path(access, root, Some(walk)) = &effect.kind else { return };
        let mut findings = Vec::new();
        let mut visited = self.visited;
        let looked = walk.each(&root.real, &mut visited, |path, is_link| {
            let finding = if is_link {
                let target = self.judge.place.target(Path::new("/"), path);
                self.finding(effect.beside(Kind::Path(*access, target, None)))
            } else {
                self.look_at(effect, *access, path)
            };
            findings.extend(finding);
        });
        self.visited = visited;

        findings.sort_by_key(|finding| Reverse((finding.ruling.verdict, finding.ruling.basis)));
        if findings.len() > MOST_REPORTED {
            // Rules for the reported ones would not cover the rest.
            self.suggested.push(None);
        }
        for Finding { file, ruling } in findings.into_iter().take(MOST_REPORTED) {
            self.add_part(&file, ruling, all);
        }
        if let Err(why) = looked {
            let unseen = effect.beside(Kind::not_understood(why));
            let mut ruling = self.rule_on(&unseen, self.allowing(&unseen));
            if ruling.verdict == Verdict::Allow && self.guards_paths() {
                ruling = self.doubt(&unseen.kind);
            }
            self.add_part(&unseen, ruling, all);
        }
    }

    fn guards_paths(&self) -> bool {
        self.judge.policies.iter().any(|policy| policy.guards_paths())
    }

    /// An ordinary file goes with its folder, unless a deny or ask rule matches it.
    fn look_at(&self, folder: &Effect<'_>, access: Access, path: &Path) -> Option<Finding<'a>> {
        let stands_out = self.stands_out(access, path);
        if !stands_out && !self.guards_paths() {
            return None;
        }
        let file = folder.beside(Kind::Path(access, Target::plain(path), None));
        let is_refused = |verdict| self.refusing(verdict, &file).rule.is_some();
        if stands_out || is_refused(Verdict::Deny) || is_refused(Verdict::Ask) { self.finding(file) } else { None }
    }

    fn stands_out(&self, access: Access, path: &Path) -> bool {
        let place = self.judge.place;
        match access {
            Access::Write => is_gate_file(path, place) || place.glossary.runs_later(path),
            Access::List | Access::Read | Access::WorkIn => place.glossary.is_secret_file(path) && !path.is_dir(),
        }
    }

    fn finding(&self, file: Effect<'static>) -> Option<Finding<'a>> {
        let ruling = self.rule_on(&file, self.allowing(&file));
        (ruling.verdict != Verdict::Allow).then_some(Finding { file, ruling })
    }
}
