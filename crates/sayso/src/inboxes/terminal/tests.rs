use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Color;
use sayso_gate::*;
use sayso_policy::{Judge, Place};

use super::app::App;
use super::errand::{Errand, Report};

struct Desk {
    app: App,
    now: Instant,
}

impl Desk {
    fn new() -> Self {
        let mut app = App::default();
        app.has_colour = true;
        Self { app, now: Instant::now() }
    }

    fn arrive(&mut self, id: &str, project: &str, ask: Ask) {
        let project = std::path::Path::new("/srv/none").join(project);
        let judge = Judge { place: &Place::new(&project, "/home/dev".as_ref()), policies: &[], mode: Mode::default() };
        let decision = judge.decide(ask.call.as_ref().unwrap(), &project);
        let session = Session::new("claude", "s", &project);
        let request = Request {
            id: id.to_owned(),
            session,
            origin: Origin::default(),
            ask,
            project,
            asked_at: 0,
            decision,
            runs_outside: Vec::new(),
            context: Default::default(),
        };
        self.app.take_update(Update::Requested(Arc::new(request)), self.now);
    }

    fn arrive_command(&mut self, id: &str, project: &str, command: &str) {
        self.arrive(id, project, Ask::about("Bash", Call::shell(command)));
    }

    fn settle(&mut self, id: &str) {
        let outcome = Outcome {
            answered_by: Some("phone".into()),
            ..Outcome::new(id, Ending::Approved, ApprovalMode::Manual, "")
        };
        self.app.take_update(Update::Settled(outcome.into()), self.now);
    }

    /// Presses each key `gap` milliseconds after the last, and returns the requests that were answered.
    fn press(&mut self, keys: &str, gap: u64) -> Vec<Answer> {
        for key in keys.chars() {
            self.now += Duration::from_millis(gap);
            let code = if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) };
            self.app.press(code.into(), self.now);
        }
        let mut answers = Vec::new();
        for errand in self.app.outgoing.drain(..) {
            if let Errand::Answer(answer) = errand {
                answers.push(answer);
            }
        }
        answers
    }

    fn screen(&mut self, width: u16, height: u16) -> TestBackend {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| super::draw::draw(frame, &mut self.app, 65_000)).unwrap();
        terminal.backend().clone()
    }
}

#[test]
fn screens() {
    let mut desk = Desk::new();
    insta::assert_snapshot!("empty", desk.screen(80, 12));
    desk.arrive_command("a", "shop", "cd api && cargo test | tail # \u{1b}[2J\u{202e}");
    desk.arrive(
        "b",
        "blog",
        Ask::about("Edit", Call::edit("a.md")).showing(diff_blocks("a.md", "one\ntwo\n", "one\n2\n")),
    );
    desk.arrive("c", "shop", Ask::about("q", Call::mcp("mcp__db__query", serde_json::json!({ "sql": "select 1" }))));
    insta::assert_snapshot!("narrow", desk.screen(80, 24));
    desk.settle("a");
    desk.press(" k p", 600);
    insta::assert_snapshot!("granting", desk.screen(120, 24));
    for (width, height) in [(0, 0), (1, 1), (5, 3), (20, 2)] {
        desk.screen(width, height);
    }
    desk.app.has_colour = false;
    assert!(desk.screen(80, 24).buffer().content.iter().all(|cell| cell.fg == Color::Reset));
}

#[test]
fn no_key_decides_by_accident() {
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
    // The request that a dialog was opened for goes, and another takes its place.
    desk.press("s", 600);
    desk.arrive_command("c", "blog", "make c");
    desk.settle("b");
    assert_eq!(desk.press("\n", 600), []);
    assert_eq!(desk.press("fno\n", 600), [Answer::reject("c", Some("no".into()))]);
}

#[test]
fn a_long_command_can_be_read_in_full() {
    let mut desk = Desk::new();
    desk.arrive_command("a", "shop", &format!("make {}", "é".repeat(595)));
    let screen = desk.screen(80, 24).to_string();
    let below_the_list: String = screen.lines().skip(5).collect();
    assert!(below_the_list.matches('é').count() >= 595);
}

#[test]
fn a_long_diff_can_be_read_in_full() {
    let mut desk = Desk::new();
    let text: String = (1..=5000).map(|line| format!("line {line}.\n")).collect();
    desk.arrive("b", "shop", Ask::about("Write", Call::edit("a")).showing(diff_blocks("a", "", &text)));
    let mut seen = std::collections::HashSet::new();
    for _ in 0..400 {
        let screen = desk.screen(80, 24).to_string();
        for rest in screen.split("+ line ").skip(1) {
            let (number, _) = rest.split_once('.').unwrap();
            seen.insert(number.to_owned());
        }
        desk.press("d", 1);
    }
    assert_eq!(seen.len(), 5000);
}

#[test]
fn a_paste_goes_in_at_the_cursor_and_presses_no_key() {
    let mut desk = Desk::new();
    desk.arrive_command("a", "shop", "make a");
    desk.press("féz", 600);
    desk.app.press(KeyCode::Left.into(), desk.now);
    desk.app.paste("日\n本");
    assert_eq!(desk.press("!\n", 600), [Answer::reject("a", Some("é日 本!z".into()))]);
}

#[test]
fn control_u_keeps_what_is_after_the_cursor() {
    let mut desk = Desk::new();
    desk.arrive_command("a", "shop", "make a");
    desk.press("fabc", 600);
    desk.app.press(KeyCode::Left.into(), desk.now);
    desk.app.press(KeyEvent::new(KeyCode::Char('u'), KeyModifiers::CONTROL), desk.now);
    assert_eq!(desk.press("\n", 600), [Answer::reject("a", Some("c".into()))]);
}

#[test]
fn a_long_request_says_that_there_is_more_until_its_end_is_reached() {
    let mut desk = Desk::new();
    let text = "x\n".repeat(30_000) + "the end";
    desk.arrive("a", "shop", Ask::about("Write", Call::edit("a")).showing(diff_blocks("a", "", &text)));
    assert!(desk.screen(80, 24).to_string().contains(" over "));
    for _ in 0..2 {
        desk.press("G", 1000);
        desk.screen(80, 24);
    }
    assert!(desk.screen(80, 24).to_string().contains("30001 + the end"));
}

#[test]
fn only_the_changes_on_show_are_undone_and_only_once() {
    let mut desk = Desk::new();
    desk.press("2", 600);
    let record = |id: &str| Record { request_id: id.to_owned(), ..Record::default() };
    desk.app.take_report(Ok(Report::History(vec![record("first"), record("second")])));
    desk.app.follow_selection();
    let step = Step {
        id: "first".to_owned(),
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
    desk.app.take_report(Ok(Report::Diff(Pick::of_call(&record("first")), diff)));
    let screen = desk.screen(80, 30).to_string();
    assert!(screen.contains("- mine") && screen.contains("U undo"), "{screen}");

    for key in "jUkUU".chars() {
        desk.now += Duration::from_secs(1);
        desk.app.press(KeyCode::Char(key).into(), desk.now);
    }
    let undone = desk.app.outgoing.iter().filter_map(|errand| match errand {
        Errand::Undo(undo) => Some(&undo.pick.which),
        _ => None,
    });
    assert_eq!(Vec::from_iter(undone), [&Which::Id("first".to_owned())]);
}
