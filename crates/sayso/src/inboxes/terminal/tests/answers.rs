//! The answers that are written in a dialog.

use super::*;

#[test]
fn a_rule_that_does_not_cover_the_call_needs_a_second_enter() {
    let mut desk = waiting("make a");
    assert_eq!(desk.press("p\n", 600), []);
    assert_eq!(desk.preview(Fit::Partial), []);
    desk.assert_shows("! so says the gate");
    assert_eq!(desk.press("\n", 200), []);
    assert_eq!(desk.press("\n", 1000), [Answer::grant("a", Scope::Project)]);
}

#[test]
fn no_grant_is_offered_where_none_could_cover_the_call() {
    waiting("make a").assert_shows("y approve once  s session");
    waiting("sayso approve 1234").assert_shows("y approve once  e edit first");
}

#[test]
fn a_refused_answer_keeps_its_text() {
    let mut desk = waiting("make a");
    desk.press("e -n\n", 600);
    assert_eq!(desk.preview(Fit::Refused), []);
    desk.press("\n", 1000);
    assert_eq!(desk.preview(Fit::Whole).len(), 1);
    let receipt = Err(GateError::Invalid("a rule denies it".to_owned()));
    desk.report(Report::Answered { request_id: "a".to_owned(), receipt });
    desk.assert_shows("✗ a rule denies it");
    desk.assert_shows("│ make a -n ");
}

#[test]
fn a_command_of_several_lines_can_be_amended() {
    let mut desk = waiting("make a\n\tmake b\nmake c");
    desk.press("e", 600);
    for key in [KeyCode::Down, KeyCode::Delete] {
        desk.key(key);
    }
    desk.press("; ", 600);
    desk.key(KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL));
    desk.app.take_input(Input::Paste("x\r\ny && \n".to_owned()), desk.now);
    desk.press("\n", 600);
    let command = Some("make a\n\tmake b; \nx\ny && make c".to_owned());
    assert_eq!(desk.preview(Fit::Whole), [Answer { command, ..Answer::approve("a") }]);
}

#[test]
fn a_grant_for_a_time_needs_a_span() {
    let mut desk = waiting("make a");
    desk.press("t3\n", 600);
    assert_eq!(desk.preview(Fit::Whole), []);
    desk.assert_shows("✗ ");
    desk.press("0m\n", 600);
    assert_eq!(desk.preview(Fit::Whole), [Answer { lasts_ms: Some(5_400_000), ..Answer::grant("a", Scope::Project) }]);
}

#[test]
fn a_verdict_is_shown_only_for_the_present_text() {
    let mut desk = waiting("make a");
    desk.press("e", 600);
    desk.preview(Fit::Whole);
    assert_eq!(desk.press("b\n", 600), []);
    desk.assert_shows("checking…");
    assert_eq!(desk.preview(Fit::Partial), []);
    desk.assert_shows("Enter again");
}

#[test]
fn enter_is_never_too_soon_for_a_rule_that_is_refused() {
    let mut desk = waiting("make a");
    desk.press("p", 600);
    desk.preview(Fit::Refused);
    desk.press("\n", 600);
    desk.preview(Fit::Refused);
    desk.press("\n", 200);
    assert!(!desk.app.was_too_soon);
}

#[test]
fn a_long_notice_is_wrapped() {
    let mut desk = Desk::new();
    desk.app.notice(&format!("{}finally", "word ".repeat(30)));
    desk.assert_shows("finally");
}
