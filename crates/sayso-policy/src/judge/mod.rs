//! Decides a call: each effect takes the first line of the table that fits, and the call takes its strictest effect.

mod conclusion;
mod files_under;
mod lookup;
mod table;

use std::cell::OnceCell;
use std::path::Path;

use table::Ruling;

use crate::call::{Call, Mode};
use crate::conduct::Conduct;
use crate::decision::{Decision, Part, Verdict};
use crate::effect::{Effect, Kind, Nature, effects_of};
use crate::file::digest;
use crate::place::{Place, resolve};
use crate::rules::{Policy, Rule};
use crate::suggest::suggest;

/// How much of its command a part quotes.
const MAX_SOURCE_BYTES: usize = 2000;

/// Everything that a decision depends on, besides the call.
pub struct Judge<'a> {
    pub place: &'a Place,
    /// Policy files and sets of grants. Their order does not matter.
    pub policies: &'a [&'a Policy],
    pub mode: Mode,
}

/// One call while it is being judged.
pub(crate) struct Case<'a> {
    pub judge: &'a Judge<'a>,
    pub call: &'a Call,
    pub conduct: &'a Conduct,
    /// By the index of each run: the rule that covers it, and with it its operands.
    covering: Vec<Option<&'a Rule>>,
    /// How many files its walks have looked at.
    visited: usize,
    parts: Vec<Part>,
    /// For each part that asks, the rule that would cover it, if one is narrow enough.
    suggested: Vec<Option<String>>,
    /// Some rule that decided a part is no grant for this session.
    used_lasting_rule: bool,
    digest: OnceCell<String>,
    mentions_gate: OnceCell<bool>,
    pub exact_rule: OnceCell<String>,
}

impl Judge<'_> {
    /// Decides a call that is made in the folder `cwd`.
    pub fn decide(&self, call: &Call, cwd: &Path) -> Decision {
        self.decide_for(&Conduct::default(), call, cwd)
    }

    /// The same for an agent that has checks of its own.
    pub fn decide_for(&self, conduct: &Conduct, call: &Call, cwd: &Path) -> Decision {
        let effects = if cwd == self.place.start {
            effects_of(call, cwd, self.place)
        } else {
            effects_of(call, &resolve(&self.place.start.join(cwd)), self.place)
        };
        let mut case = Case {
            judge: self,
            call,
            conduct,
            covering: vec![None; effects.len()],
            visited: 0,
            parts: Vec::new(),
            suggested: Vec::new(),
            used_lasting_rule: false,
            digest: OnceCell::new(),
            mentions_gate: OnceCell::new(),
            exact_rule: OnceCell::new(),
        };
        // Runs come first, since the rule for one covers its operands too.
        for (at, effect) in effects.iter().enumerate() {
            if matches!(effect.kind, Kind::Run(_)) {
                case.covering[at] = case.allowing(effect);
            }
        }
        for (at, effect) in effects.iter().enumerate() {
            let covering = match effect.kind {
                Kind::Run(_) => case.covering[at],
                _ => case.allowing(effect),
            };
            let ruling = case.rule_on(effect, covering);
            case.add_part(effect, ruling, &effects);
            case.weigh_files_under(effect, &effects);
        }
        case.conclude()
    }
}

impl<'a> Case<'a> {
    fn digest(&self) -> &str {
        self.digest.get_or_init(|| digest(&self.call.identity()))
    }

    fn add_part(&mut self, effect: &Effect<'_>, ruling: Ruling<'a>, all: &[Effect<'_>]) {
        let Ruling { verdict, basis, reason, rule } = ruling;
        let is_wrapper = matches!(&effect.kind, Kind::Run(run) if run.nature == Nature::Transparent);
        if is_wrapper && verdict == Verdict::Allow {
            return;
        }
        if verdict == Verdict::Ask {
            self.suggested.push(suggest(effect, all, self));
        }
        self.used_lasting_rule |= rule.is_some_and(|rule| !rule.is_session_grant());
        let source = &effect.source[..effect.source.floor_char_boundary(MAX_SOURCE_BYTES)];
        self.parts.push(Part {
            source: source.to_owned(),
            effect: effect.kind.to_string(),
            verdict,
            basis,
            reason,
            rule: rule.map(Rule::reference),
        });
    }
}
