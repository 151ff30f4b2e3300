//! Why a request asks, the worst reason first.

use std::cmp::Reverse;

use sayso_common::one_line;
use sayso_gate::{Request, rule_in_words};
use sayso_policy::{Danger, Decision, Part, PathEffect, Verdict};

use super::paths::Whereabouts;

/// Past this many, only grave reasons are given.
const USUAL_REASONS: usize = 8;
const MOST_GRAVE_REASONS: usize = 100;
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
    let mut more = None;
    for part in &asking {
        let reason = reason_for(part, whereabouts);
        if reasons.contains(&reason) {
            continue;
        }
        let room = if part.danger == Danger::Grave { MOST_GRAVE_REASONS } else { USUAL_REASONS };
        if reasons.len() >= room {
            more = Some("And more reasons, none of them worse".to_owned());
            break;
        }
        reasons.push(reason);
    }
    let a_part_explains = asking.iter().any(|part| part.verdict == decision.verdict && part.basis == decision.basis);
    if !a_part_explains {
        reasons.insert(0, one_line(&capitalised(&decision.reason), REASON_WIDTH));
    }
    reasons.extend(exits(request));
    reasons.extend(more);
    reasons
}

/// No limit on their number: each is something that the person allows.
fn exits(request: &Request) -> impl Iterator<Item = String> {
    let line =
        |exit: &String| one_line(&format!("This runs outside the sandbox, with your rights: {exit}"), REASON_WIDTH);
    request.runs_outside.iter().map(line)
}

fn reason_for(part: &Part, whereabouts: Whereabouts<'_>) -> String {
    let effect = match &part.on_path {
        Some(PathEffect { verb, path }) => &format!("{verb} {}", whereabouts.spell(path)),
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
