//! History and Grants.

use super::*;

fn grant(id: &str) -> Grant {
    let stored = serde_json::json!({ "id": id, "rule": id, "scope": "always", "holder": "", "granted_at": 0 });
    serde_json::from_value(stored).unwrap()
}

#[test]
fn no_grant_takes_the_place_of_a_revoked_one() {
    let mut desk = Desk::new();
    desk.press("3", 600);
    desk.report(Report::Grants(vec![grant("a"), grant("b")]));
    desk.report(Report::Grants(vec![grant("new"), grant("a"), grant("b")]));
    desk.press("x", 600);
    desk.report(Report::Grants(vec![grant("new"), grant("b")]));
    desk.press("x", 5000);
    let revoked = desk.sent(|errand| if let Errand::Revoke(it) = errand { Some(it.id.clone()) } else { None });
    assert_eq!(revoked, ["a"]);
}

#[test]
fn history_grows_at_both_ends_under_a_steady_selection() {
    let mut desk = Desk::new();
    desk.press("2", 600);
    desk.give_history((401..=600).rev(), Some(401));
    desk.assert_shows("1 of 200 calls, and older ones below");
    desk.press("JJJJJJJJ", 100);
    assert_eq!(desk.give_history((301..=400).rev(), None).before, Some(401));
    desk.report(Report::Status(Ok(Status { revision: 1, away: None })));
    assert_eq!(desk.give_history((601..=602).rev(), None).filter.after, 600);
    desk.assert_shows("163 of 302 calls ");
    desk.assert_shows("│ call 440.");
}

#[test]
fn only_the_changes_on_show_are_undone_and_only_when_confirmed() {
    let mut desk = Desk::new();
    desk.press("2", 600);
    desk.give_history([2, 1].into_iter(), None);
    let step = Step {
        id: "r2".to_owned(),
        cause: Cause::Call,
        agent: String::new(),
        session: String::new(),
        description: String::new(),
        time: 0,
        paths: 1,
        is_running: false,
        undone_by: None,
    };
    let diff = Diff { steps: vec![step], display: diff_blocks("a.md", "mine\n", "theirs\n"), undone_by: None };
    desk.report(Report::Diff(Pick::of_call(&record(2)), diff));
    desk.assert_shows("- mine");
    desk.assert_shows("U undo");

    let undone = |errand: &Errand| if let Errand::Undo(undo) = errand { Some(undo.clone()) } else { None };
    desk.press("jU\nkUU", 1000);
    assert_eq!(desk.sent(undone), []);
    desk.press("\nU\n", 1000);
    let sent = desk.sent(undone);
    assert_eq!(sent.len(), 1);
    assert_eq!(sent[0].pick.which, Which::Id("r2".to_owned()));
    assert_eq!(sent[0].shown, Some(vec!["r2".to_owned()]));
}

#[test]
fn a_narrow_history_keeps_the_name_of_the_worktree() {
    let mut desk = Desk::new();
    desk.press("2", 600);
    let query = desk.sent(|errand| if let Errand::FetchHistory(it) = errand { Some(it.clone()) } else { None });
    let worktree = Some("/srv/checkout".into());
    let entry = Record { project: "/srv/shop".into(), worktree, description: "long ".repeat(30), ..record(1) };
    desk.report(Report::History(query[0].clone(), History { entries: vec![entry], ..History::default() }));
    desk.assert_shows("› checkout");
}
