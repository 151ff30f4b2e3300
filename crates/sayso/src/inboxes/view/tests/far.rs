//! What a view says of a far request, which may be anything.

use sayso_gate::{ApprovalMode, Block};
use sayso_policy::Link;
use serde_json::{Value, json};

use super::samples::{arbitrary, linked, local, teams, two_of_ops, under_by};
use super::*;

const SEEDS: u64 = 400;

#[test]
fn a_linked_request_names_its_machine_and_takes_every_answer() {
    let view = without_lines(&linked("a", "box", "make"));
    assert_eq!(view.machine.as_deref(), Some("on box"));
    assert_eq!(View { machine: None, ..view }, without_lines(&local("a", "make")));
}

#[test]
fn a_teams_request_takes_only_yes_or_no() {
    let view = without_lines(&teams("a", "make"));
    assert_eq!(view.machine.as_deref(), Some("from the team: bob"));
    assert_eq!(view.needs.as_deref(), Some("It needs 2 of ops. One rejection ends it."));
    assert_eq!(view.answers, Answers::YesOrNo);
    assert_eq!(view.grants, [""; 0]);
    assert_eq!(view.amendable, None);
    assert!(view.once_only);
}

#[test]
fn ones_own_request_under_by_names_its_approvers_once_each() {
    let view = without_lines(&under_by("a", "make"));
    assert_eq!(view.needs.unwrap(), "It needs 2 of ops (ann, UCCCC123…). It is your own, so you can only reject it.");
    assert_eq!(view.answers, Answers::OnlyNo);
}

#[test]
fn a_group_that_is_asked_too_takes_no_answer_away() {
    let view = without_lines(&Request { also_asks: Some(two_of_ops()), ..local("a", "make") });
    assert_eq!(view.needs.unwrap(), "The group ops is asked too. The first answer counts.");
    assert_eq!(view.answers, Answers::Any);
}

#[test]
fn a_counted_approval_is_no_ending() {
    let outcome = Outcome::new("a", Ending::Counted, ApprovalMode::Manual, "");
    assert_eq!(ending(&outcome), "your approval is counted; it waits for others");
}

fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn any_request_is_laid_out_as_lines_of_plain_text() {
    for seed in 0..SEEDS {
        let request = arbitrary(seed);
        for extent in [Extent::Whole, Extent::Part { from: 0 }] {
            let view = of(&request, extent);
            assert!(view.machine.is_some(), "seed {seed}");
            assert!(!view.amendable.as_deref().unwrap_or_default().contains(is_hidden), "seed {seed}");
            let fields = json!(View { amendable: None, ..view });
            for text in texts_in(&fields) {
                assert!(!text.contains(is_hidden) && !text.contains(['\n', '\t']), "seed {seed}: {text:?}");
            }
        }
    }
}

/// Each of these would take hours, or all memory, if one of its lists were gone through for each item of another.
#[test]
fn long_lists_do_not_multiply() {
    const MANY: usize = 100_000;
    let command = "x".repeat(1 << 20);
    let mut request = linked("a", "box", "rm a");
    let mut part = request.decision.parts.iter().find(|part| part.on_path.is_some()).unwrap().clone();
    part.danger = sayso_policy::Danger::Grave;
    request.ask = Ask::about("Bash", Call::shell(&command));
    request.session.cwd = format!("/{command}").into();
    request.decision.parts =
        (0..MANY).map(|at| sayso_policy::Part { range: Some(at..1 << 20), ..part.clone() }).collect();
    request.decision.links = vec![Link { written: "b".into(), real: "/c".into() }; MANY];
    let body = Behind::Body {
        name: "make".into(),
        file: "a".into(),
        text: "\n".repeat(MANY) + "x",
        is_cut: false,
        has_other_rules: false,
        may_change: false,
    };
    request.context.behind = vec![body; 100];
    let view = of(&request, Extent::Part { from: 0 });
    assert_eq!(view.reasons.last().unwrap(), "And more reasons, none of them worse");
    assert!(view.behind.len() < MANY);
    assert_eq!(text_of(&view.behind[view.behind.len() - 1..]), "… and more, which is not shown");
}

#[test]
fn many_long_hunks_are_shown_without_comparing_them_all() {
    let same = "same\n".repeat(4990);
    let hunk = DisplayBlock::Known(Block::Diff {
        path: "a".into(),
        old_text: format!("a\n{same}b"),
        new_text: format!("c\n{same}d"),
        old_start: 1,
        new_start: 1,
        is_summary: false,
    });
    let blocks = vec![hunk; 5];
    let unchanged = block_lines(&blocks, None).filter(|line| line.kind == LineKind::Context);
    assert_eq!(unchanged.count(), 2 * 4990);
}
