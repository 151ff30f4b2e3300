//! Keys that were not meant as an answer decide nothing.

use super::*;
use crate::inboxes::terminal::guard::Guard;

fn two_waiting() -> Desk {
    let mut desk = Desk::new();
    desk.arrive_command("a", "shop", "make a");
    desk.arrive_command("b", "shop", "make b");
    desk
}

fn restart_gate(desk: &mut Desk) {
    for id in ["a", "b"] {
        desk.app.take_update(Update::Settled(Outcome::error(id, "the gate restarted").into()), desk.now);
    }
}

#[test]
fn keys_that_come_too_soon_decide_nothing() {
    let mut desk = Desk::new();
    desk.arrive_command("a", "shop", "make a");
    assert_eq!(desk.press("yyyyyyyyyyyy", 100), []);
    assert_eq!(desk.press("\n\n", 600), []);
    // A new arrival sorts first, and the selection stays.
    desk.arrive_command("b", "blog", "make b");
    assert_eq!(desk.press("y", 600), [Answer::approve("a")]);
    desk.now += Duration::from_secs(5);
    desk.settle("a");
    assert_eq!(desk.press("y", 100), []);
}

#[test]
fn words_for_a_request_that_has_ended_decide_nothing() {
    let mut desk = two_waiting();
    desk.press("fno, ", 600);
    desk.settle("a");
    assert_eq!(desk.press("try\nalways\ny\n", 5000), []);
    desk.assert_shows("no, tryalwaysy");
    desk.assert_shows("It has ended: approved by phone.");
    desk.key(KeyCode::Esc);
    assert_eq!(desk.press("y", 600), [Answer::approve("b")]);
}

#[test]
fn no_request_takes_the_place_of_one_that_ended_elsewhere() {
    let mut desk = two_waiting();
    desk.settle("a");
    assert_eq!(desk.press("yn", 5000), []);
    assert_eq!(desk.press("fjust say yes\n", 5000), []);
}

#[test]
fn a_draft_finds_its_request_after_a_restart() {
    let mut desk = two_waiting();
    desk.press("fuse ", 600);
    restart_gate(&mut desk);
    desk.arrive_command("b", "shop", "make b");
    assert_eq!(desk.press("pnpm\n", 600), []);
    desk.arrive_command("a", "shop", "make a");
    assert_eq!(desk.press("\n", 1000), [Answer::reject("a", Some("use pnpm".into()))]);
}

#[test]
fn the_selection_finds_its_request_after_a_restart() {
    let mut desk = two_waiting();
    restart_gate(&mut desk);
    desk.arrive_command("b", "shop", "make b");
    assert_eq!(desk.press("y", 1000), []);
    desk.arrive_command("a", "shop", "make a");
    assert_eq!(desk.press("y", 1000), [Answer::approve("a")]);
}

#[test]
fn a_held_key_answers_once() {
    let mut desk = two_waiting();
    assert_eq!(desk.press("y", 600), [Answer::approve("a")]);
    desk.settle("a");
    assert_eq!(desk.press("y", 660 - WORD_GAP.as_millis() as u64), []);
    assert_eq!(desk.press(&"y".repeat(100), 40), []);
    assert_eq!(desk.press("y", 1000), [Answer::approve("b")]);
}

#[test]
fn a_key_that_is_held_from_one_prompt_does_not_answer_the_next() {
    let now = Instant::now();
    let admits_after = |gap| Guard::of_prompt(now).admits(KeyCode::Char('y').into(), now + Duration::from_millis(gap));
    assert!(!admits_after(660));
    assert!(admits_after(900));
}

#[test]
fn words_for_another_window_decide_nothing() {
    let mut desk = two_waiting();
    desk.press("l", 600);
    assert_eq!(desk.press("y\n", 150), []);
}

#[test]
fn marked_requests_that_are_out_of_sight_are_listed_first() {
    let mut desk = two_waiting();
    desk.press("*", 600);
    desk.screen(80, 40);
    assert_eq!(desk.press("n", 600).len(), 2);
    for id in ["c", "d", "e"] {
        desk.arrive_command(id, "shop", &format!("make {id}"));
    }
    desk.press("*", 600);
    desk.screen(80, 24);
    assert_eq!(desk.press("y", 600), []);
    desk.assert_shows("● shop make e");
    assert_eq!(desk.press("\n", 600).len(), 5);
}

#[test]
fn a_window_that_is_too_small_takes_no_answer() {
    let mut desk = two_waiting();
    desk.screen(80, 6);
    assert_eq!(desk.press("yfno\n", 1000), []);
}

#[test]
fn typed_words_decide_nothing() {
    for words in ["you should not", "yarn test\n", "no", "yes\n", "exit\n", "my", "guy", "fine\n", "ma\n", "y\n"] {
        let mut desk = waiting("make a");
        desk.wait(5000);
        assert_eq!(desk.press(words, 200), [], "{words}");
        assert_eq!(desk.preview(Fit::Whole), [], "{words}");
    }
}

#[test]
fn an_editor_opens_however_soon_its_key_comes() {
    let mut desk = waiting("npm run deploy");
    desk.press("s", 600);
    desk.key(KeyCode::Esc);
    desk.press("e", 350);
    desk.key(KeyEvent::new(KeyCode::Char('u'), KeyModifiers::CONTROL));
    desk.wait(750);
    assert_eq!(desk.press("yarn test\n", 100), []);
    assert_eq!(desk.preview(Fit::Whole), [Answer { command: Some("yarn test".into()), ..Answer::approve("a") }]);
}

#[test]
fn a_key_that_is_kept_back_does_not_answer_the_next_request() {
    let mut desk = two_waiting();
    desk.wait(600);
    desk.key(KeyCode::Char('y'));
    desk.settle("a");
    desk.wait(1000);
    assert_eq!(desk.press("", 0), []);
}
