//! Requests from other machines, and those that others must approve.

use ratatui::style::Modifier;

use super::*;
use crate::inboxes::view::tests::samples::{arbitrary, linked, local, teams, under_by};

const SEEDS: u64 = 100;

impl Desk {
    fn with(requests: impl IntoIterator<Item = Request>) -> Self {
        let mut desk = Self::new();
        for request in requests {
            desk.take(request);
        }
        desk
    }

    fn take(&mut self, request: Request) {
        self.app.take_update(Update::Requested(Arc::new(request)), self.now);
    }

    fn lose_link(&mut self, id: &str) {
        self.app.take_update(Update::Settled(Outcome::unreachable(id, "the link to box is down").into()), self.now);
    }

    /// All that is in the style of a machine's name.
    fn badges(&mut self) -> String {
        let screen = self.screen(80, 24);
        let cells = screen.buffer().content.iter();
        let badged = cells.filter(|cell| cell.fg == Color::Magenta && cell.modifier.contains(Modifier::REVERSED));
        badged.map(|cell| cell.symbol()).collect()
    }
}

#[test]
fn screens() {
    let mut desk = Desk::with([linked("a", "box", "make a"), local("b", "make b"), teams("c", "make c")]);
    insta::assert_snapshot!("linked", desk.screen(80, 24));
    desk.press("k", 600);
    insta::assert_snapshot!("team", desk.screen(120, 16));
    insta::assert_snapshot!("under_by", Desk::with([under_by("a", "make a")]).screen(80, 12));
}

#[test]
fn no_text_of_a_request_looks_like_a_machine() {
    let mut imitation = local("a", "$on box");
    imitation.session.key.agent = " on box ".to_owned();
    imitation.context.worktree = Some("/ on box ".into());
    assert_eq!(Desk::with([imitation]).badges(), "");
}

#[test]
fn the_machine_stays_in_sight_of_a_long_request() {
    let mut desk = Desk::with([linked("a", "box", &format!("{}make", "echo step\n".repeat(80)))]);
    desk.screen(80, 11);
    desk.press("G", 600);
    assert!(desk.screen(80, 11).to_string().contains("╭ on box "));
}

#[test]
fn a_group_is_of_one_machine() {
    let mut desk = Desk::with([linked("a", "box", "make"), linked("b", "dev", "make"), local("c", "make")]);
    desk.press("*", 600);
    desk.screen(80, 24);
    assert_eq!(desk.press("y", 600), [Answer::approve("a")]);
}

#[test]
fn marks_on_several_machines_are_listed_before_they_are_answered() {
    let mut desk = Desk::with([local("a", "make a"), linked("b", "box", "make b")]);
    desk.press(" j ", 600);
    desk.screen(120, 50);
    assert_eq!(desk.press("y", 600), []);
    desk.assert_shows(" on 2 machines  Approve once (2 marked)");
    desk.assert_shows(" on box  ● shop-fix make b");
    assert_eq!(desk.press("\n", 600), [Answer::approve("a"), Answer::approve("b")]);
}

#[test]
fn a_grant_says_where_it_is_stored() {
    let mut desk = Desk::with([linked("a", "box", "make a")]);
    desk.press("a", 600);
    desk.assert_shows("Approve, and allow in every project, stored on box");
}

#[test]
fn a_teams_request_takes_only_yes_or_no() {
    for key in ["s", "p", "a", "t", "e", "S", "P", "A"] {
        let mut desk = Desk::with([teams("a", "make a")]);
        assert_eq!(desk.press(&format!("{key}\n"), 600), [], "{key}");
        desk.assert_shows("takes only yes or no");
    }
    assert_eq!(Desk::with([teams("a", "make a")]).press("y", 600), [Answer::approve("a")]);
    assert_eq!(Desk::with([teams("a", "make a")]).press("fno\n", 600), [Answer::reject("a", Some("no".into()))]);
}

#[test]
fn ones_own_request_under_by_can_only_be_rejected() {
    for key in ["y", "s", "e"] {
        let mut desk = Desk::with([under_by("a", "make a")]);
        assert_eq!(desk.press(&format!("{key}\n"), 600), [], "{key}");
        desk.assert_shows("Others must approve that");
    }
    assert_eq!(Desk::with([under_by("a", "make a")]).press("n", 600), [Answer::reject("a", None)]);
}

#[test]
fn a_request_whose_link_is_down_keeps_its_place_and_comes_back() {
    let mut desk = Desk::with([linked("a", "box", "make a"), local("b", "make b")]);
    desk.wait(1000);
    desk.lose_link("a");
    desk.assert_shows("It is out of reach: the link to box is down.");
    assert!(!desk.screen(80, 24).to_string().contains("ended"));
    assert_eq!(desk.press("y", 1000), [], "nothing takes its place");

    desk.wait(1000);
    desk.take(linked("a", "box", "make a"));
    assert_eq!(desk.press("y", 100), [], "it has only just come back");
    assert_eq!(desk.press("y", 1000), [Answer::approve("a")]);
}

#[test]
fn a_draft_finds_its_far_request_again_only_if_that_looks_the_same() {
    let mut desk = Desk::with([linked("a", "box", "make a")]);
    desk.press("fno", 600);
    desk.lose_link("a");
    desk.assert_shows("This request has left");
    let mut other = linked("a", "box", "make a");
    other.ask.display = vec![DisplayBlock::shell("make b")];
    desk.take(other);
    assert_eq!(desk.press("\n", 1000), []);

    desk.lose_link("a");
    desk.take(linked("a", "box", "make a"));
    assert_eq!(desk.press("\n", 1000), [Answer::reject("a", Some("no".into()))]);
}

#[test]
fn a_request_that_comes_back_to_a_form_holds_enter_back() {
    let mut desk = Desk::with([local("a", "make a"), linked("b", "box", "make b")]);
    desk.press(" j y", 600);
    desk.lose_link("b");
    desk.wait(5000);
    desk.take(linked("b", "box", "make b"));
    assert_eq!(desk.press("\n", 100), []);
    assert_eq!(desk.press("\n", 1000), [Answer::approve("a"), Answer::approve("b")]);
}

#[test]
fn an_approval_that_is_counted_says_so() {
    let mut desk = Desk::with([teams("a", "make a")]);
    desk.press("y", 600);
    let outcome = Outcome::new("a", Ending::Counted, ApprovalMode::Manual, "");
    desk.app.take_update(Update::Settled(outcome.into()), desk.now);
    desk.assert_shows("make a: your approval is counted; it waits for others");
}

#[test]
fn the_history_has_no_filter_for_counted() {
    assert!(Desk::new().app.history.results().iter().all(|choice| choice.label != "counted"));
}

#[test]
fn any_request_is_drawn_as_plain_text_under_its_machine() {
    for seed in 0..SEEDS {
        let mut desk = Desk::with([arbitrary(seed)]);
        for key in ["G", "m", "p", "\u{1b}", "e"] {
            assert!(!desk.badges().is_empty(), "seed {seed}");
            let screen = desk.screen(40, 12);
            let is_plain = |cell: &ratatui::buffer::Cell| !cell.symbol().contains(sayso_common::is_hidden);
            assert!(screen.buffer().content.iter().all(is_plain), "seed {seed}");
            match key {
                "\u{1b}" => desk.key(KeyCode::Esc),
                key => assert_eq!(desk.press(key, 600), [], "seed {seed}"),
            }
        }
    }
}
