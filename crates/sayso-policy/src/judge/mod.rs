//! The decision table: each effect takes the first line that fits, and the call takes its strictest effect.

use std::cell::OnceCell;
use std::path::Path;

use crate::call::{Call, Mode};
use crate::decision::{Basis, Decision, Part, Verdict};
use crate::effect::{Access, Effect, Kind, Nature, effects_of};
use crate::file::digest;
use crate::mask::mask_secrets;
use crate::place::{Place, Target, resolve};
use crate::rules::{Policy, Rule};
use crate::sensitive::{is_gate_file, is_secret_file, mentions_gate, runs_later};
use crate::suggest::suggest;

mod lookup;

/// How much of its command a part quotes.
const MAX_SOURCE_BYTES: usize = 2000;
/// Nobody reviews a longer list.
const MOST_SUGGESTED: usize = 24;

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
    digest: OnceCell<String>,
    /// The rule that covers each run, and with it its operands.
    covering: Vec<Option<&'a Rule>>,
    visited: usize,
    mentions_gate: OnceCell<bool>,
    pub exact_rule: OnceCell<Option<String>>,
    parts: Vec<Part>,
    suggested: Vec<Option<String>>,
}

struct Ruling<'a> {
    verdict: Verdict,
    basis: Basis,
    reason: String,
    rule: Option<&'a Rule>,
}

fn ruling<'a>(verdict: Verdict, basis: Basis, reason: impl Into<String>) -> Ruling<'a> {
    Ruling { verdict, basis, reason: reason.into(), rule: None }
}

impl Judge<'_> {
    /// Decides a call that is made in the folder `cwd`.
    pub fn decide(&self, call: &Call, cwd: &Path) -> Decision {
        let resolved = (cwd != self.place.start).then(|| resolve(&self.place.start.join(cwd)));
        let effects = effects_of(call, resolved.as_deref().unwrap_or(cwd), self.place);
        let (digest, covering) = (OnceCell::new(), vec![None; effects.len()]);
        let mut case = Case {
            judge: self,
            call,
            digest,
            covering,
            visited: 0,
            mentions_gate: OnceCell::new(),
            exact_rule: OnceCell::new(),
            parts: Vec::new(),
            suggested: Vec::new(),
        };
        for (at, effect) in effects.iter().enumerate().filter(|(_, effect)| matches!(effect.kind, Kind::Run(_))) {
            case.covering[at] = case.allowing(effect);
        }
        for (at, effect) in effects.iter().enumerate() {
            let covering = if matches!(effect.kind, Kind::Run(_)) { case.covering[at] } else { case.allowing(effect) };
            case.weigh(effect, covering, &effects);
            case.weigh_files_under(effect, &effects);
        }
        case.conclude()
    }
}

impl<'a> Case<'a> {
    fn digest(&self) -> &str {
        self.digest.get_or_init(|| digest(&self.call.identity()))
    }

    fn weigh(&mut self, effect: &Effect<'_>, covering: Option<&'a Rule>, all: &[Effect<'_>]) {
        let ruling = self.rule_on(effect, covering);
        if ruling.verdict == Verdict::Ask {
            self.suggested.push(suggest(effect, all, self));
        }
        let is_wrapper = matches!(&effect.kind, Kind::Run(run) if run.nature == Nature::Transparent);
        if !is_wrapper || ruling.verdict != Verdict::Allow {
            let Ruling { verdict, basis, reason, rule } = ruling;
            let (source, effect) = (
                effect.source[..effect.source.floor_char_boundary(MAX_SOURCE_BYTES)].to_owned(),
                effect.kind.to_string(),
            );
            self.parts.push(Part { source, effect, verdict, basis, reason, rule: rule.map(Rule::reference) });
        }
    }

    fn rule_on(&self, effect: &Effect<'_>, covering: Option<&'a Rule>) -> Ruling<'a> {
        let (mode, kind) = (self.judge.mode, &effect.kind);
        let by_rule = |rule: &'a Rule, basis, words: &str| Ruling {
            rule: Some(rule),
            ..ruling(rule.verdict, basis, rule.reason.as_deref().unwrap_or(words))
        };
        let (denying, might_deny) = self.refusing(Verdict::Deny, effect);
        if let Some(rule) = denying {
            return by_rule(rule, Basis::DenyRule, "a deny rule matches");
        }
        if mode.plan && !self.only_looks(kind) {
            return ruling(Verdict::Deny, Basis::Plan, "plan mode allows only reads");
        }
        if self.changes_gate(kind) {
            return ruling(Verdict::Ask, Basis::ChangesGate, "that can change the gate itself");
        }
        let (asking, might_ask) = self.refusing(Verdict::Ask, effect);
        if let Some(rule) = asking {
            return by_rule(rule, Basis::AskRule, "an ask rule matches");
        }
        if might_deny || might_ask {
            return ruling(
                Verdict::Ask,
                Basis::Doubt,
                format!("{}, and a deny or ask rule might match", self.gap(kind)),
            );
        }
        let needs_nothing = match kind {
            Kind::Run(run) => run.nature == Nature::Transparent,
            Kind::Tool(tool) => tool.inert,
            _ => false,
        };
        if needs_nothing {
            return ruling(Verdict::Allow, Basis::NoEffect, "it has no effect of its own");
        }
        match (mode.afk, mode.yolo, kind) {
            (_, _, Kind::LiftSandbox) | (false, false, _) => {}
            (true, ..) => return ruling(Verdict::Allow, Basis::Afk, "the session is in afk mode"),
            (_, true, _) => return ruling(Verdict::Allow, Basis::Yolo, "the session is in yolo mode"),
        }
        match covering {
            Some(rule) if rule.is_grant => by_rule(rule, Basis::Grant, "a grant covers it"),
            Some(rule) => by_rule(rule, Basis::AllowRule, "an allow rule covers it"),
            None if self.is_harmless(kind) && !(mode.strict && self.call.command().is_some()) => {
                ruling(Verdict::Allow, Basis::ReadOnly, "it only reads")
            }
            None if self.judge.policies.iter().any(|policy| policy.denies_by_default) => {
                ruling(Verdict::Deny, Basis::Default, format!("{}, and the default is to deny", self.gap(kind)))
            }
            None => ruling(Verdict::Ask, Basis::Default, self.gap(kind)),
        }
    }

    /// A recursive command counts as touching the secret, denied and protected files under its folder.
    fn weigh_files_under(&mut self, effect: &Effect<'_>, all: &[Effect<'_>]) {
        const MOST_REPORTED: usize = 20;
        let Kind::Path(access, root, Some(walk)) = &effect.kind else { return };
        let (place, mut found) = (self.judge.place, Vec::new());
        let guarded = self.judge.policies.iter().any(|policy| policy.guards_paths());
        let sibling = |kind| Effect { kind, source: effect.source.clone(), operand_of: effect.operand_of };
        let mut visited = self.visited;
        let looked = walk.each(&root.real, &mut visited, |path, is_link| {
            let target = if is_link { place.target("/".as_ref(), path) } else { Target::plain(path) };
            let stands_out = is_link
                || match access {
                    Access::Write => is_gate_file(path, place) || runs_later(path),
                    _ => is_secret_file(path) && !path.is_dir(),
                };
            if stands_out || guarded {
                let file = sibling(Kind::Path(*access, target, None));
                let refused = || [Verdict::Deny, Verdict::Ask].iter().any(|v| self.refusing(*v, &file).0.is_some());
                if stands_out || refused() {
                    found.push((self.rule_on(&file, self.allowing(&file)), file));
                }
            }
        });
        self.visited = visited;
        found.retain(|(ruling, _)| ruling.verdict != Verdict::Allow);
        found.sort_by_key(|(ruling, _)| std::cmp::Reverse((ruling.verdict, ruling.basis)));
        if found.len() > MOST_REPORTED {
            self.suggested.push(None);
        }
        for (_, file) in found.iter().take(MOST_REPORTED) {
            self.weigh(file, self.allowing(file), all);
        }
        if let Err(why) = looked {
            let unseen = sibling(Kind::not_understood(why));
            self.weigh(&unseen, self.allowing(&unseen), all);
            let gap = self.gap(&unseen.kind);
            if let Some(part) = self.parts.last_mut().filter(|part| guarded && part.verdict == Verdict::Allow) {
                (part.verdict, part.basis) = (Verdict::Ask, Basis::Doubt);
                part.reason = format!("{gap}, and a deny or ask rule might match");
            }
        }
    }

    fn changes_gate(&self, kind: &Kind<'_>) -> bool {
        let place = self.judge.place;
        let code_mentions_gate = || *self.mentions_gate.get_or_init(|| self.call.command().is_some_and(mentions_gate));
        match kind {
            Kind::Run(run) => {
                run.nature == Nature::ChangesGate || run.invocation.runs_inline_code && code_mentions_gate()
            }
            Kind::Path(Access::Write, target, walk) => {
                let holds_gate = || place.gate_paths.iter().any(|own| own.starts_with(&target.real));
                target.any(|path| is_gate_file(path, place)) || walk.is_some() && holds_gate()
            }
            Kind::NotUnderstood { .. } => code_mentions_gate(),
            _ => false,
        }
    }

    fn only_looks(&self, kind: &Kind<'_>) -> bool {
        match kind {
            Kind::Run(run) => matches!(run.nature, Nature::Transparent | Nature::ReadOnly),
            Kind::Path(access, ..) => matches!(access, Access::List | Access::Read),
            Kind::Tool(tool) => tool.inert || self.is_harmless(kind),
            Kind::Fetch { .. } | Kind::Variable(_) => true,
            Kind::Action(_) | Kind::LiftSandbox | Kind::NotUnderstood { .. } => false,
        }
    }

    pub fn is_harmless(&self, kind: &Kind<'_>) -> bool {
        match kind {
            Kind::Run(run) => run.nature == Nature::ReadOnly,
            Kind::Path(access @ (Access::List | Access::Read), target, _) => {
                (self.judge.place.contains(&target.real) || target.real.starts_with("/usr"))
                    && !is_sensitive(*access, target)
            }
            Kind::Tool(tool) if tool.claims_read_only => {
                let server = tool.name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
                let mut trusted = self.judge.policies.iter().flat_map(|policy| &policy.trusted_servers);
                server.is_some_and(|(server, _)| trusted.any(|name| name == server))
            }
            _ => false,
        }
    }

    /// Why nothing allowed this effect, in plain words.
    fn gap(&self, kind: &Kind<'_>) -> String {
        match kind {
            Kind::NotUnderstood { why, .. } => why,
            Kind::Run(run) => match run.risks.first() {
                Some(risk) => &risk.what,
                None if run.nature == Nature::ReadOnly => "strict mode asks about every command",
                None => "no rule covers that",
            },
            Kind::Path(access, target, _) if is_sensitive(*access, target) => match target.any(is_secret_file) {
                true => "that file may hold secrets",
                false => "that file can make later commands run code",
            },
            Kind::Path(_, target, _) if !self.judge.place.contains(&target.real) => "that is outside the workspace",
            Kind::Variable(_) => "that variable may hold a secret",
            Kind::Tool(tool) if tool.claims_read_only => "the server says that it only reads, but no rule covers it",
            Kind::LiftSandbox => "only a person can allow that",
            _ => "no rule covers that",
        }
        .to_owned()
    }

    fn conclude(mut self) -> Decision {
        let strictest = self.parts.iter().rev().max_by_key(|part| (part.verdict, part.basis));
        let (mut verdict, mut basis, mut reason, mut rule) = match strictest {
            Some(part) if part.verdict == Verdict::Allow => {
                (part.verdict, part.basis, part.reason.clone(), part.rule.clone())
            }
            Some(part) => (part.verdict, part.basis, format!("it {}: {}", part.effect, part.reason), part.rule.clone()),
            None => (Verdict::Allow, Basis::NoEffect, "it does nothing".to_owned(), None),
        };
        let problem = self.judge.policies.iter().find_map(|policy| policy.problems.first());
        if let Some(problem) = problem.filter(|_| verdict != Verdict::Deny) {
            (verdict, basis, rule) = (Verdict::Ask, Basis::BrokenPolicy, None);
            reason = format!("the policy file is broken: {problem}");
        }
        if self.judge.mode.afk && verdict == Verdict::Ask {
            (verdict, basis) = (Verdict::Deny, Basis::Afk);
            reason.push_str("; nobody is there to ask in afk mode");
        }
        let mut seen = std::collections::HashSet::new();
        if self.parts.len() > 1 {
            let fresh: Vec<bool> =
                self.parts.iter().map(|part| seen.insert((&part.source, &part.effect, part.verdict))).collect();
            let mut fresh = fresh.into_iter();
            self.parts.retain(|_| fresh.next().unwrap_or(true));
        }
        let mut suggested = Vec::new();
        if (verdict, basis) == (Verdict::Ask, Basis::Default) {
            for rule in self.suggested.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default() {
                if suggested.len() <= MOST_SUGGESTED && !suggested.contains(&rule) {
                    suggested.push(rule);
                }
            }
        }
        if suggested.len() > MOST_SUGGESTED
            || suggested.iter().any(|rule| mask_secrets(rule) != *rule || Rule::parse(rule, Verdict::Allow).is_err())
        {
            suggested.clear();
        }
        Decision { verdict, basis, reason, rule, suggested, parts: self.parts }
    }
}

/// Whether only a rule that names the file can cover this access.
pub(crate) fn is_sensitive(access: Access, target: &Target) -> bool {
    match access {
        Access::List => false,
        Access::Read => target.any(is_secret_file),
        Access::Write | Access::WorkIn => target.any(|path| is_secret_file(path) || runs_later(path)),
    }
}
