//! The decision table of `docs/rules.md`, for one effect.

use super::administrator::refused_for_doubt;
use super::agents_checks::INSISTS;
use super::refusing::Completed;
use super::{Case, Pass};
use crate::decision::{Basis, Verdict};
use crate::effect::{Access, Effect, Kind};
use crate::rules::{Fit, McpName, Rule};
use crate::run::Nature;
use crate::sensitive::{is_gate_file, may_be_gate_file};

pub(super) struct Ruling<'a> {
    pub verdict: Verdict,
    pub basis: Basis,
    pub reason: String,
    pub rule: Option<&'a Rule>,
}

pub(super) fn ruling<'a>(verdict: Verdict, basis: Basis, reason: impl Into<String>) -> Ruling<'a> {
    Ruling { verdict, basis, reason: reason.into(), rule: None }
}

/// The rule's own reason, if it has one, takes the place of `usual_reason`.
fn by_rule<'a>(rule: &'a Rule, basis: Basis, usual_reason: &str) -> Ruling<'a> {
    let reason = rule.reason.as_deref().unwrap_or(usual_reason);
    Ruling { verdict: rule.verdict, basis, reason: reason.to_owned(), rule: Some(rule) }
}

fn refused_by(rule: &Rule) -> Ruling<'_> {
    match rule.verdict {
        Verdict::Deny => by_rule(rule, Basis::DenyRule, "a deny rule matches"),
        Verdict::Allow | Verdict::Ask => by_rule(rule, Basis::AskRule, "an ask rule matches"),
    }
}

impl<'a> Case<'a> {
    /// Adds what a refusal says that speaks of more than one effect, at the effect that completes it.
    pub(super) fn weigh_whole_command(&mut self, verdict: Verdict) {
        let Some(Completed { rule, at, fit }) = self.refusing_whole_command(verdict) else { return };
        let nothing = Effect::bare(Kind::not_understood("it does nothing"));
        let ruling = match fit {
            Fit::Yes => refused_by(rule),
            Fit::Maybe if rule.is_admins_denial() => refused_for_doubt("a part of it cannot be told"),
            _ => ruling(Verdict::Ask, Basis::Doubt, "a deny or ask rule might match"),
        };
        self.add_part(self.effects.get(at).unwrap_or(&nothing), ruling);
    }

    /// `covering` is the grant or allow rule that covers the effect.
    pub(super) fn rule_on(&self, effect: &Effect<'_>, covering: Option<&'a Rule>) -> Ruling<'a> {
        let mode = self.judge.mode;
        let kind = &effect.kind;
        let denial = self.refusing(Verdict::Deny, effect, covering);
        if let Some(rule) = denial.rule {
            return refused_by(rule);
        }
        if mode.plan && !self.only_looks(kind) {
            return ruling(Verdict::Deny, Basis::Plan, "plan mode allows only reads");
        }
        if denial.might_match && !self.enforces_refusals_on(effect) && self.may_hide_what_admin_denies(effect) {
            let why = if matches!(kind, Kind::Run(_)) { "an argument cannot be told" } else { self.gap(kind) };
            return refused_for_doubt(why);
        }
        if self.changes_gate(kind) {
            return ruling(Verdict::Ask, Basis::ChangesGate, "that can change the gate itself");
        }
        let question = self.refusing(Verdict::Ask, effect, covering);
        if let Some(rule) = question.rule {
            return refused_by(rule);
        }
        if (denial.might_match || question.might_match) && !self.enforces_refusals_on(effect) {
            return self.doubt(kind);
        }
        if let Some(check) = self.agents_check(kind, covering) {
            return check;
        }
        if needs_nothing(kind) {
            return ruling(Verdict::Allow, Basis::NoEffect, "it has no effect of its own");
        }
        if let Some(why) = self.held_in(effect) {
            return ruling(Verdict::Allow, Basis::Sandbox, why);
        }
        if let Some(why) = self.needs_spelled_leave(effect).filter(|_| covering.is_none()) {
            let verdict = if self.denies_by_default() { Verdict::Deny } else { Verdict::Ask };
            return ruling(verdict, Basis::Default, why);
        }
        let below_floor = if mode.yolo || mode.afk { self.below_floor(effect) } else { None };
        let modes_count = !matches!(kind, Kind::LiftSandbox) && !self.agent_insists() && below_floor.is_none();
        if mode.afk && modes_count {
            return ruling(Verdict::Allow, Basis::Afk, "the session is in afk mode");
        }
        if mode.yolo && modes_count {
            return ruling(Verdict::Allow, Basis::Yolo, "the session is in yolo mode");
        }
        match covering {
            Some(rule) if rule.is_grant() => return by_rule(rule, Basis::Grant, "a grant covers it"),
            Some(rule) => return by_rule(rule, Basis::AllowRule, "an allow rule covers it"),
            None => {}
        }
        let needs_rule_to_read = mode.strict && self.call.command().is_some();
        if self.is_harmless(kind) && !needs_rule_to_read {
            return ruling(Verdict::Allow, Basis::ReadOnly, "it only reads");
        }
        if self.is_own_business(kind) {
            return ruling(Verdict::Allow, Basis::NoEffect, "that is the agent's own folder");
        }
        if self.agent_insists() {
            return ruling(Verdict::Ask, Basis::Default, INSISTS);
        }
        // The second pass comes only if the first did not deny.
        if self.pass == Pass::Rules && self.denies_by_default() {
            return ruling(Verdict::Deny, Basis::Default, format!("{}, and the default is to deny", self.gap(kind)));
        }
        match below_floor {
            Some(why) => ruling(Verdict::Ask, Basis::Default, format!("{why}, which no mode covers")),
            None => ruling(Verdict::Ask, Basis::Default, self.lack_of_cover(effect).unwrap_or_else(|| self.gap(kind))),
        }
    }

    pub(super) fn doubt(&self, kind: &Kind<'_>) -> Ruling<'a> {
        ruling(Verdict::Ask, Basis::Doubt, format!("{}, and a deny or ask rule might match", self.gap(kind)))
    }

    fn changes_gate(&self, kind: &Kind<'_>) -> bool {
        let place = self.judge.place;
        match kind {
            Kind::Run(run) if run.nature == Nature::ChangesGate => true,
            Kind::Run(run) => run.invocation.runs_inline_code && self.mentions_gate(),
            Kind::Path(Access::Write, target, walk) => {
                let reaches_gate = walk.is_some() && place.gate_paths.iter().any(|own| own.starts_with(&target.real));
                let reaches_rules = place.rule_files.iter().any(|file| file.is_reached_from(target, walk.as_ref()));
                reaches_gate || reaches_rules || target.any(|path| is_gate_file(path, place))
            }
            Kind::UntoldPath(path) if path.access.changes() => self.mentions_gate() || may_be_gate_file(path, place),
            Kind::UntoldPath(_) | Kind::NotUnderstood { .. } => self.mentions_gate(),
            _ => false,
        }
    }

    fn mentions_gate(&self) -> bool {
        let Some(command) = self.call.command() else { return false };
        *self.mentions_gate.get_or_init(|| {
            let place = self.judge.place;
            place.glossary.mentions_gate(command) || place.rule_files.iter().any(|file| file.is_named_in(command))
        })
    }

    pub(super) fn only_looks(&self, kind: &Kind<'_>) -> bool {
        match kind {
            Kind::Run(run) => !run.acts(),
            Kind::Path(access, ..) => !access.changes(),
            Kind::Tool(tool) => tool.inert || self.is_harmless(kind),
            Kind::Fetch { .. } | Kind::Variable(_) => true,
            Kind::UntoldPath(_) | Kind::Action(_) | Kind::LiftSandbox | Kind::NotUnderstood { .. } => false,
        }
    }

    fn is_harmless(&self, kind: &Kind<'_>) -> bool {
        let place = self.judge.place;
        match kind {
            Kind::Run(run) => matches!(run.nature, Nature::ReadOnly | Nature::Fetches),
            Kind::Path(access, target, _) => {
                !access.changes() && place.is_free_to_read(&target.real) && !place.is_sensitive(*access, target)
            }
            Kind::Tool(tool) if tool.claims_read_only => {
                let Some(McpName { server, .. }) = McpName::parse(tool.name) else { return false };
                let mut trusted = self.judge.policies.iter().flat_map(|policy| &policy.trusted_servers);
                trusted.any(|name| name == server)
            }
            _ => false,
        }
    }

    /// Why nothing allowed this effect, in plain words.
    pub(super) fn gap<'kind>(&self, kind: &'kind Kind<'_>) -> &'kind str {
        let place = self.judge.place;
        match kind {
            Kind::NotUnderstood { why, .. } => why,
            Kind::UntoldPath(path) => &path.why,
            Kind::Run(run) => match run.risks.first() {
                Some(risk) => &risk.what,
                None if !run.acts() => "strict mode asks about every command",
                None => "no rule covers that",
            },
            Kind::Path(access, target, _) if place.is_sensitive(*access, target) => {
                if target.any(|path| place.is_secret_file(path)) {
                    "that file may hold secrets"
                } else {
                    "that file can make later commands run code"
                }
            }
            Kind::Path(_, target, _) if !place.contains(&target.real) => "that is outside the workspace",
            Kind::Variable(_) => "that variable may hold a secret",
            Kind::Tool(tool) if tool.claims_read_only => "the server says that it only reads, but no rule covers it",
            Kind::LiftSandbox => "only a person can allow that",
            _ => "no rule covers that",
        }
    }
}

fn needs_nothing(kind: &Kind<'_>) -> bool {
    match kind {
        Kind::Run(run) => run.nature == Nature::Transparent,
        Kind::Tool(tool) => tool.inert,
        _ => false,
    }
}
