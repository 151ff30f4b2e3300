//! Decides a call: each effect takes the first line of the table that fits, and the call takes its strictest effect.

mod administrator;
mod agents_checks;
mod allowing;
mod bounding;
mod conclusion;
mod danger;
mod destroying;
mod exits;
mod files_under;
mod floor;
mod folder_above;
mod footprint;
mod hazards;
mod lookup;
mod quorums;
mod refusing;
mod sandbox;
mod showing;
mod table;
mod verbs;
mod way_round;

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use bounding::Opening;
use conclusion::{Denial, MOST_SUGGESTED};
use lookup::Digests;
use sandbox::Suggestion;
use table::{Ruling, ruling};

use crate::approvers::Demand;
use crate::call::{Call, Mode};
use crate::conduct::{Conduct, Confinement};
use crate::decision::{Basis, Danger, Decision, Part, Verdict};
use crate::disk::{self, Allowance, Failure};
use crate::effect::{Access, Effect, Kind, effects_of};
use crate::leads::leads_of;
use crate::place::{Place, resolve};
use crate::rule_files::guarding;
use crate::rules::{Policy, Rule};
use crate::run::Nature;
use crate::suggest::{denial, suggest};
use crate::walk::Visited;
use crate::workspace::widened;

/// How much of its command a part quotes.
const MAX_SOURCE_BYTES: usize = 2000;
/// A call whose commands and paths are longer than this is not decided at once.
const MAX_QUICK_BYTES: usize = 4096;

/// Everything that a decision depends on, besides the call.
pub struct Judge<'a> {
    pub place: &'a Place,
    /// Policy files and sets of grants. Their order matters only to which of them defines a group of approvers.
    pub policies: &'a [&'a Policy],
    pub mode: Mode,
}

/// One call while it is being judged.
pub(crate) struct Case<'a> {
    pub judge: &'a Judge<'a>,
    pub call: &'a Call,
    pub conduct: &'a Conduct,
    /// The folder in which the call is made, with no link in it.
    cwd: &'a Path,
    pub effects: &'a [Effect<'a>],
    pass: Pass,
    /// It sees only the rules with this demand.
    only: Option<&'a Demand>,
    /// What holds the call in, given the policies.
    confinement: Confinement,
    /// The `Unsandboxed` rule that takes the whole call out of Sayso's sandbox.
    taken_out_by: Option<&'a Rule>,
    /// The paths that the call plainly needs, and that the usual bounds would keep from it.
    openings: Vec<Opening>,
    /// By the index of each run: the rule that covers it, and with it its operands.
    covering: Vec<Option<&'a Rule>>,
    visited: Visited,
    parts: Vec<Part>,
    /// For each part that asks, the rule that would cover it, if one is narrow enough.
    suggested: Vec<Option<String>>,
    /// For each part that asks.
    denials: Vec<Denial>,
    digests: OnceCell<Digests>,
    mentions_gate: OnceCell<bool>,
    pub exact_rule: OnceCell<String>,
}

/// A call is judged by the person's rules. Unless they deny it, it is judged again if the agent's own checks apply.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Rules,
    AgentsChecks,
}

impl Judge<'_> {
    /// Decides a call that is made in the folder `cwd`.
    pub fn decide(&self, call: &Call, cwd: &Path) -> Decision {
        self.decide_for(&Conduct::default(), call, cwd)
    }

    /// The same for an agent that has checks of its own.
    pub fn decide_for(&self, conduct: &Conduct, call: &Call, cwd: &Path) -> Decision {
        let (decision, _) = disk::watched(Allowance::Unlimited, || self.weigh_call(conduct, call, cwd));
        decision
    }

    /// The same if it takes next to no time. `None` if the call is long, or a folder would have to be listed.
    pub fn decide_at_once(&self, conduct: &Conduct, call: &Call, cwd: &Path) -> Option<Decision> {
        if bytes_to_follow(call) > MAX_QUICK_BYTES {
            return None;
        }
        let (decision, unseen) = disk::watched(Allowance::NoListing, || self.weigh_call(conduct, call, cwd));
        (!unseen.needs_listing).then_some(decision)
    }

    /// The same, but whatever has not been looked at by the deadline is a doubt, which asks.
    pub fn decide_by(&self, deadline: Instant, conduct: &Conduct, call: &Call, cwd: &Path) -> Decision {
        let (decision, _) = disk::watched(Allowance::Until(deadline), || self.weigh_call(conduct, call, cwd));
        decision
    }

    fn weigh_call(&self, conduct: &Conduct, call: &Call, cwd: &Path) -> Decision {
        let guarded = guarding(self.place, self.policies);
        Judge { place: guarded.as_ref().unwrap_or(self.place), ..*self }.weigh_guarded(conduct, call, cwd)
    }

    fn weigh_guarded(&self, conduct: &Conduct, call: &Call, cwd: &Path) -> Decision {
        let start = &self.place.start;
        let cwd = if cwd == start { start.clone() } else { resolve(&start.join(cwd)) };
        let effects = effects_of(call, conduct.shell, &cwd, self.place);
        let Some(place) = widened(self.place, &cwd, &effects) else {
            return self.weigh_in_folder(conduct, call, &cwd, &effects);
        };
        let effects = effects_of(call, conduct.shell, &cwd, &place);
        Judge { place: &place, ..*self }.weigh_in_folder(conduct, call, &cwd, &effects)
    }

    fn weigh_in_folder(&self, conduct: &Conduct, call: &Call, cwd: &Path, effects: &[Effect<'_>]) -> Decision {
        if let Some(why) = self.place.doubt() {
            disk::note(Failure { kind: ErrorKind::Other, why: why.to_owned() });
        }
        let decision = self.weigh_effects(conduct, call, cwd, effects);
        // A shell stays in a folder that was moved, and one that cannot start there starts somewhere else.
        let depends_on_folder = effects.iter().any(|effect| matches!(effect.kind, Kind::Run(_) | Kind::Path(..)));
        if decision.verdict == Verdict::Allow && depends_on_folder && !disk::is_dir(cwd) {
            let why = format!("the working folder {} is not there", cwd.display());
            disk::note(Failure { kind: ErrorKind::NotFound, why });
            return self.weigh_effects(conduct, call, cwd, effects);
        }
        decision
    }

    fn weigh_effects(&self, conduct: &Conduct, call: &Call, cwd: &Path, effects: &[Effect<'_>]) -> Decision {
        let by_rules = Case::new(self, call, conduct, cwd, effects);
        let decision = by_rules.weigh();
        let checks = Case { pass: Pass::AgentsChecks, ..Case::new(self, call, conduct, cwd, effects) };
        if decision.verdict != Verdict::Deny && checks.applies_to(&decision) {
            return checks.weigh();
        }
        decision
    }

    /// Whether the call's effects of some kinds are all allowed, in the folder that the session started in.
    pub(crate) fn covers_all(&self, call: &Call, counts: impl Fn(&Kind<'_>) -> bool) -> bool {
        let cwd = &self.place.start;
        let conduct = Conduct::default();
        let (is_covered, _) = disk::watched(Allowance::NoListing, || {
            let effects = effects_of(call, conduct.shell, cwd, self.place);
            let mut case = Case::new(self, call, &conduct, cwd, &effects);
            case.cover_runs();
            let mut counted = effects.iter().enumerate().filter(|(_, effect)| counts(&effect.kind));
            counted.all(|(at, effect)| case.rule_on(effect, case.covering_at(at)).basis != Basis::Default)
        });
        is_covered
    }
}

fn bytes_to_follow(call: &Call) -> usize {
    match call {
        Call::Shell { command } => command.len(),
        Call::Unsandboxed { call } => bytes_to_follow(call),
        Call::Several { calls } => calls.iter().map(bytes_to_follow).sum(),
        Call::Edit { paths } | Call::Delete { paths } => paths.iter().map(|path| path.as_os_str().len()).sum(),
        Call::Read { path } | Call::List { path } | Call::Search { path, .. } => path.as_os_str().len(),
        Call::Fetch { .. }
        | Call::Mcp { .. }
        | Call::Tool { .. }
        | Call::Inert { .. }
        | Call::Action { .. }
        | Call::Opaque { .. } => 0,
    }
}

impl<'a> Case<'a> {
    fn new(
        judge: &'a Judge<'a>,
        call: &'a Call,
        conduct: &'a Conduct,
        cwd: &'a Path,
        effects: &'a [Effect<'a>],
    ) -> Self {
        Self {
            judge,
            call,
            conduct,
            cwd,
            effects,
            pass: Pass::Rules,
            only: None,
            confinement: Confinement::None,
            taken_out_by: None,
            openings: Vec::new(),
            covering: Vec::new(),
            visited: Visited::default(),
            parts: Vec::new(),
            suggested: Vec::new(),
            denials: Vec::new(),
            digests: OnceCell::new(),
            mentions_gate: OnceCell::new(),
            exact_rule: OnceCell::new(),
        }
    }

    /// Runs come first, since the rule for one covers its operands too.
    fn cover_runs(&mut self) {
        self.covering = vec![None; self.effects.len()];
        for (at, effect) in self.effects.iter().enumerate() {
            if matches!(effect.kind, Kind::Run(_)) {
                self.covering[at] = self.allowing(effect);
            }
        }
    }

    fn covering_at(&self, at: usize) -> Option<&'a Rule> {
        let effect = &self.effects[at];
        if matches!(effect.kind, Kind::Run(_)) { self.covering[at] } else { self.allowing(effect) }
    }

    fn weigh(mut self) -> Decision {
        self.choose_confinement();
        self.cover_runs();
        self.weigh_whole_command(Verdict::Deny);
        self.weigh_whole_command(Verdict::Ask);
        for (at, effect) in self.effects.iter().enumerate() {
            let ruling = self.rule_on(effect, self.covering_at(at));
            self.add_part(effect, ruling);
            self.weigh_files_under(effect);
        }
        let footprint = self.footprint().map(Arc::new);
        let bounds = self.bounds_or_doubt();
        if let Some(failure) = disk::failure() {
            self.add_doubt(failure.why);
        }
        let quorums = self.find_quorums();
        let is_held = self.is_command_held();
        let call = self.call;
        let effects = self.effects;
        let mut decision = sandbox::with_confinement(Decision { footprint, ..self.conclude(quorums) }, is_held, bounds);
        if decision.verdict == Verdict::Ask {
            decision.leads = leads_of(call, effects);
        }
        if call.command().is_none() {
            decision.links = effects.iter().filter_map(|effect| effect.kind.link()).collect();
        }
        decision
    }

    /// Anything may be where a look failed, so no rule or mode covers it.
    fn add_doubt(&mut self, why: String) {
        let unseen = Effect::bare(Kind::not_understood(&why));
        if self.is_too_late_for_admins_denials() {
            return self.add_part(&unseen, administrator::refused_for_doubt(&why));
        }
        self.add_part(&unseen, ruling(Verdict::Ask, Basis::Doubt, why));
    }

    fn add_part(&mut self, effect: &Effect<'_>, ruling: Ruling<'a>) {
        let Ruling { verdict, basis, reason, rule } = ruling;
        self.note_opening(effect);
        let is_wrapper = matches!(&effect.kind, Kind::Run(run) if run.nature == Nature::Transparent);
        let is_mention = matches!(&effect.kind, Kind::Path(Access::Mention, ..));
        if (is_wrapper || is_mention) && verdict == Verdict::Allow {
            return;
        }
        if verdict == Verdict::Ask {
            let rule = match self.sandbox_suggestion(effect) {
                Some(Suggestion { rule }) => rule,
                None => suggest(effect, self),
            };
            self.suggested.push(rule);
        }
        let source = &effect.source[..effect.source.floor_char_boundary(MAX_SOURCE_BYTES)];
        let mut part = Part {
            source: source.to_owned(),
            effect: effect.kind.to_string(),
            verdict,
            basis,
            reason,
            rule: rule.map(Rule::reference),
            range: None,
            danger: Danger::Usual,
            on_path: None,
        };
        if verdict != Verdict::Allow {
            part.range = effect.range.clone();
            part.danger = if basis == Basis::ChangesGate { Danger::Grave } else { self.danger_of(effect) };
            part.on_path = self.on_path(effect);
        }
        if verdict == Verdict::Ask && self.conduct.wants_denials && self.denials.len() <= MOST_SUGGESTED {
            self.denials.push(Denial { basis, danger: part.danger, rule: denial(effect, self) });
        }
        self.parts.push(part);
    }
}
