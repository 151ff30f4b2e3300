//! What `default = "sandbox"` allows unasked: all that the bounds hold in.

use std::path::Path;
use std::sync::Arc;

use super::Case;
use crate::bounds::{Bounds, folders, is_secret_variable};
use crate::call::Call;
use crate::conduct::Confinement;
use crate::decision::{Basis, Decision, Verdict};
use crate::disk;
use crate::effect::{Access, Effect, Kind, Side};
use crate::place::Target;
use crate::programs::shows_settings;
use crate::rules::{Pattern, Policy, Rule, Shelf, is_loopback};
use crate::run::Run;
use crate::walk::Source;

const HELD_IN: &str = "the sandbox holds it in";
const EDITS_WORKSPACE: &str = "it is an edit in the workspace";

/// The sandbox's own answer to what should be suggested, which may be that no rule is narrow enough.
pub(super) struct Suggestion {
    pub rule: Option<String>,
}

impl<'a> Case<'a> {
    pub(super) fn choose_confinement(&mut self) {
        let offered = self.conduct.confinement;
        let is_on = Policy::is_sandbox_on(self.judge.policies) && !self.call.leaves_sandbox();
        self.confinement = if is_on || offered == Confinement::Leaving { offered } else { Confinement::None };
        if !self.is_in_own_sandbox() {
            return;
        }
        let lifting = |verdict| self.spelling_call(verdict).find(|rule| rule.is_unsandboxed());
        let is_refused = lifting(Verdict::Deny).or_else(|| lifting(Verdict::Ask)).is_some();
        if let Some(rule) = lifting(Verdict::Allow).filter(|_| !is_refused) {
            self.taken_out_by = Some(rule);
            self.confinement = Confinement::None;
        }
    }

    /// Whether the call is a command, and some sandbox holds it in.
    pub(super) fn is_command_held(&self) -> bool {
        self.has_sandbox() && matches!(self.call, Call::Shell { .. })
    }

    /// The same for Sayso's sandbox, whose bounds are known.
    pub(super) fn is_in_own_sandbox(&self) -> bool {
        self.confinement == Confinement::Sayso && self.is_command_held()
    }

    fn has_sandbox(&self) -> bool {
        matches!(self.confinement, Confinement::Sayso | Confinement::Agent)
    }

    pub(super) fn is_inside(&self, effect: &Effect<'_>) -> bool {
        self.is_command_held() && matches!(effect.side, Side::Inside)
    }

    pub(super) fn denies_by_default(&self) -> bool {
        self.judge.policies.iter().any(|policy| policy.denies_by_default)
    }

    /// Why the effect needs no leave, if a sandbox makes it so.
    pub(super) fn held_in(&self, effect: &Effect<'_>) -> Option<&'static str> {
        if !self.has_sandbox() || self.agent_insists() || self.denies_by_default() {
            return None;
        }
        if !runs_command(self.call) {
            return self.edits_workspace(&effect.kind).then_some(EDITS_WORKSPACE);
        }
        let is_held = self.is_inside(effect)
            && !self.judge.mode.strict
            && self.stays_within(&effect.kind)
            && !self.destroys(effect);
        is_held.then_some(HELD_IN)
    }

    fn edits_workspace(&self, kind: &Kind<'_>) -> bool {
        let Kind::Path(Access::Write, target, _) = kind else { return false };
        target.all_reached(Access::Write, |path| self.judge.place.contains(path))
            && !self.needs_naming(Access::Write, target)
            && !disk::is_dir(&target.real)
    }

    fn stays_within(&self, kind: &Kind<'_>) -> bool {
        match kind {
            Kind::Run(run) => self.is_in_own_sandbox() || !prints_secrets(run),
            Kind::NotUnderstood { .. } => true,
            Kind::Path(access, target, _) => self.is_within_bounds(*access, target),
            Kind::UntoldPath(path) => {
                let is_secret = |path: &Path| self.judge.place.is_secret_file(path);
                let names_secret = is_secret(path.written.as_ref()) || path.folder.as_deref().is_some_and(is_secret);
                self.is_in_own_sandbox() || !names_secret
            }
            // These are asked about when they are connected to, unless the project's own server answers.
            Kind::Fetch { host, .. } => is_loopback(host) || !is_told(host),
            Kind::Variable(name) => !is_secret_variable(name),
            Kind::Tool(_) | Kind::Action(_) | Kind::LiftSandbox => false,
        }
    }

    /// Whether the bounds that every command has allow this access.
    pub(super) fn is_within_bounds(&self, access: Access, target: &Target) -> bool {
        let place = self.judge.place;
        if target.all_reached(access, |path| place.is_temporary(path)) {
            return access == Access::List || !target.any(|path| place.is_secret_file(path));
        }
        if place.is_sensitive(access, target) || self.is_in_gate_folder(&target.real) {
            return false;
        }
        let is_writable = |path: &Path| place.contains(path) || folders::is_writable(path, &place.home);
        let is_readable =
            |path: &Path| is_writable(path) || place.is_temporary(path) || folders::is_readable(path, &place.home);
        match access {
            Access::Write => target.all_reached(access, |path| is_writable(path) || place.is_temporary(path)),
            Access::Read => is_readable(&target.real),
            // The root is there too, with only what is open in it.
            Access::List | Access::Mention | Access::WorkIn => {
                is_readable(&target.real) || target.real.parent().is_none()
            }
        }
    }

    pub(super) fn is_in_gate_folder(&self, real: &Path) -> bool {
        self.judge.place.gate_paths.iter().any(|own| real.starts_with(own) && disk::is_dir(own))
    }

    /// Whether a deny or ask rule that might match the effect's path would hold all the same.
    pub(super) fn enforces_refusals_on(&self, effect: &Effect<'_>) -> bool {
        let is_path = matches!(effect.kind, Kind::Path(..) | Kind::UntoldPath(_));
        is_path && self.is_in_own_sandbox() && self.is_inside(effect)
    }

    /// Whether the effect reads the files under a folder, of which the secret ones will be hidden. What git has stored
    /// of a file is not.
    pub(super) fn hides_secrets_from(&self, effect: &Effect<'_>) -> bool {
        let Kind::Path(Access::Read, root, Some(walk)) = &effect.kind else { return false };
        let place = self.judge.place;
        let is_searched = place.contains(&root.real) || !folders::is_readable(&root.real, &place.home);
        let is_secret_itself = place.is_sensitive(Access::Read, root);
        let is_on_disk = matches!(walk.source, Source::Disk | Source::Added(_));
        self.enforces_refusals_on(effect) && is_on_disk && is_searched && !is_secret_itself
    }

    /// A rule for a command does not let a secret into the sandbox.
    pub(super) fn is_confined_variable(&self, effect: &Effect<'_>) -> bool {
        self.is_inside(effect) && matches!(&effect.kind, Kind::Variable(name) if is_secret_variable(name))
    }

    pub(super) fn naming_variable(&self, effect: &Effect<'_>) -> Option<&'a Rule> {
        let mut rules = self.on(Verdict::Allow, Shelf::Others);
        rules.find(|rule| {
            matches!(rule.pattern, Pattern::Variable(_))
                && rule.names(&effect.kind, self.judge.place.glossary)
                && !self.is_excepted(rule, effect)
        })
    }

    /// `None` if the suggestion is the same as without a sandbox.
    pub(super) fn sandbox_suggestion(&self, effect: &Effect<'_>) -> Option<Suggestion> {
        if self.needs_spelled_leave(effect).is_some() {
            return Some(Suggestion { rule: self.rule_for_exit(effect) });
        }
        let rule = match &effect.kind {
            Kind::Variable(name) if self.is_confined_variable(effect) => format!("Env({name})"),
            Kind::Fetch { host, .. } if self.is_inside(effect) && is_told(host) && !is_loopback(host) => {
                format!("WebFetch(domain:{host})")
            }
            _ => return None,
        };
        Some(Suggestion { rule: Some(rule) })
    }
}

/// Adds to a decision what holds its command in.
pub(super) fn with_confinement(mut decision: Decision, is_held: bool, bounds: Option<Bounds>) -> Decision {
    decision.sandboxed = is_held;
    decision.bounds = bounds.map(Arc::new);
    if is_held && decision.verdict == Verdict::Allow {
        decision.basis = Basis::Sandbox;
        // Only what crosses the bounds needs a rule or a mode, so that is what the record should name.
        let crossing = decision.parts.iter().filter(|part| part.basis != Basis::Sandbox).max_by_key(|part| part.basis);
        if let Some(part) = crossing.filter(|part| part.basis >= Basis::AllowRule) {
            decision.reason = format!("it {}: {}", part.effect, part.reason);
            decision.rule = part.rule.clone();
        }
    }
    decision
}

/// Whether it is a host's real name, and not the text of a variable or a pattern.
pub(super) fn is_told(host: &str) -> bool {
    host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c))
}

/// Only Sayso's sandbox is known to keep credentials out of the environment and of git's settings.
fn prints_secrets(run: &Run) -> bool {
    let call = &run.invocation;
    call.is("printenv") || call.is("env") || shows_settings(call)
}

fn runs_command(call: &Call) -> bool {
    match call {
        Call::Several { calls } => calls.iter().any(runs_command),
        other => other.command().is_some(),
    }
}
