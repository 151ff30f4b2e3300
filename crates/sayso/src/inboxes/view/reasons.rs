//! Why a request asks, the worst reason first.

use std::cmp::Reverse;

use sayso_common::one_line;
use sayso_gate::{Request, rule_in_words};
use sayso_policy::{Danger, Decision, Part, PathEffect, Verdict};

use super::far;
use super::paths::Whereabouts;

/// Past this many, only grave reasons are given.
const USUAL_REASONS: usize = 8;
const MOST_GRAVE_REASONS: usize = 100;
/// Each takes some work, though it may only repeat a reason.
const MOST_READ_PARTS: usize = 10_000;
const MOST_NAMED_PATHS: usize = 4;
const REASON_WIDTH: usize = 400;

/// The parts that need approval. Of equally bad ones, the earlier comes first.
pub(super) fn worst_first(decision: &Decision) -> Vec<&Part> {
    let mut asking: Vec<&Part> = decision.parts.iter().filter(|part| part.verdict != Verdict::Allow).collect();
    asking.sort_by_key(|part| Reverse(part.gravity()));
    asking
}

pub fn reasons(request: &Request) -> Vec<String> {
    let decision = &request.decision;
    let whereabouts = Whereabouts::of_request(request);
    let asking = worst_first(decision);
    let mut reasons = Vec::new();
    let read = &asking[..asking.len().min(MOST_READ_PARTS)];
    let mut has_more = read.len() < asking.len();
    for alike in read.chunk_by(|one, next| are_alike(one, next)) {
        let part = alike[0];
        let reason = reason_for(alike, &whereabouts);
        if reasons.contains(&reason) {
            continue;
        }
        let room = if part.danger == Danger::Grave { MOST_GRAVE_REASONS } else { USUAL_REASONS };
        if reasons.len() >= room {
            has_more = true;
            break;
        }
        reasons.push(reason);
    }
    let a_part_explains = asking.iter().any(|part| part.verdict == decision.verdict && part.basis == decision.basis);
    if !a_part_explains {
        reasons.insert(0, one_line(&capitalised(&decision.reason), REASON_WIDTH));
    }
    reasons.extend(exits(request));
    if has_more {
        reasons.push("And more reasons, none of them worse".to_owned());
    }
    reasons
}

/// No limit on their number: each is something that the person allows.
fn exits(request: &Request) -> impl Iterator<Item = String> {
    let whose = if far::is_teams(request) { "its asker's" } else { "your" };
    let line =
        move |exit| one_line(&format!("This runs outside the sandbox, with {whose} rights: {exit}"), REASON_WIDTH);
    request.runs_outside.iter().map(line)
}

/// Operands of one command that ask for the same reason. A grave one is always named.
fn are_alike(one: &Part, next: &Part) -> bool {
    let (Some(one_path), Some(next_path)) = (&one.on_path, &next.on_path) else { return false };
    let is_same_act = one.source == next.source && one_path.verb == next_path.verb;
    let is_same_reason = one.reason == next.reason && one.rule == next.rule && one.danger == next.danger;
    is_same_act && is_same_reason && one.danger != Danger::Grave
}

/// Such as `a, b and 3 more`.
pub(super) fn listed(names: &[String], most: usize) -> String {
    if names.len() <= most {
        return names.join(", ");
    }
    format!("{} and {} more", names[..most].join(", "), names.len() - most)
}

fn reason_for(alike: &[&Part], whereabouts: &Whereabouts<'_>) -> String {
    let part = alike[0];
    let on_paths = alike.iter().filter_map(|part| part.on_path.as_ref());
    let mut paths: Vec<String> = on_paths.map(|effect| whereabouts.spell(&effect.path)).collect();
    paths.dedup();
    let effect = match &part.on_path {
        Some(PathEffect { verb, .. }) => &format!("{verb} {}", listed(&paths, MOST_NAMED_PATHS)),
        None => &part.effect,
    };
    let rule = match &part.rule {
        Some(rule) => format!(" [{} ({})]", rule_in_words(&rule.rule, None), rule.origin),
        None => String::new(),
    };
    one_line(&format!("It {effect}: {}{rule}", part.reason), REASON_WIDTH)
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}
