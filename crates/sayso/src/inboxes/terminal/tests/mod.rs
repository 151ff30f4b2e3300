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
use super::guard::WORD_GAP;
use super::input::Input;

mod answers;
mod far;
mod slips;
mod tabs;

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
        self.arrive_with(id, project, ask, Context::default());
    }

    fn arrive_with(&mut self, id: &str, project: &str, ask: Ask, context: Context) {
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
            also_asks: None,
            machine: None,
            context,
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
            self.wait(gap);
            let code = if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) };
            self.app.take_input(Input::Key(code.into()), self.now);
            self.app.follow_up();
        }
        if self.app.guard.due_at().is_some() {
            self.wait(WORD_GAP.as_millis() as u64);
        }
        self.sent(|errand| if let Errand::Answer(answer) = errand { Some(answer.clone()) } else { None })
    }

    fn wait(&mut self, milliseconds: u64) {
        self.now += Duration::from_millis(milliseconds);
        if let Some(due_at) = self.app.guard.due_at() {
            self.app.take_time(due_at.min(self.now));
        }
    }

    fn key(&mut self, key: impl Into<KeyEvent>) {
        self.app.take_input(Input::Key(key.into()), self.now);
        self.app.follow_up();
    }

    /// Takes the errands of one kind.
    fn sent<T>(&mut self, pick: impl Fn(&Errand) -> Option<T>) -> Vec<T> {
        let picked = self.app.outgoing.iter().filter_map(&pick).collect();
        self.app.outgoing.retain(|errand| pick(errand).is_none());
        picked
    }

    fn report(&mut self, report: Report) {
        self.app.take_report(Ok(report), self.now);
        self.app.follow_up();
    }

    /// Says so of each answer that is being checked, and returns the answers that then go out.
    fn preview(&mut self, fit: Fit) -> Vec<Answer> {
        let checked = |errand: &Errand| if let Errand::Preview(answer) = errand { Some(answer.clone()) } else { None };
        while let Some(answer) = self.sent(checked).pop() {
            self.report(Report::Preview(answer, Ok(Preview::new(fit, "so says the gate"))));
        }
        self.press("", 0)
    }

    /// Gives the History tab the page that it has asked for, and returns the query.
    fn give_history(&mut self, seqs: impl Iterator<Item = i64>, next: Option<i64>) -> HistoryQuery {
        let query = self.app.outgoing.iter().rev().find_map(|errand| match errand {
            Errand::FetchHistory(query) => Some(query.clone()),
            _ => None,
        });
        let query = query.unwrap();
        let entries = seqs.map(record).collect();
        self.report(Report::History(query.clone(), History { entries, next, ..History::default() }));
        query
    }

    #[track_caller]
    fn assert_shows(&mut self, wanted: &str) {
        let screen = self.screen(80, 24).to_string();
        assert!(screen.contains(wanted), "no {wanted:?} in\n{screen}");
    }

    fn screen(&mut self, width: u16, height: u16) -> TestBackend {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| super::draw::draw(frame, &mut self.app, 65_000)).unwrap();
        terminal.backend().clone()
    }
}

fn waiting(command: &str) -> Desk {
    let mut desk = Desk::new();
    let context = Context { may_be_amended: true, ..Context::default() };
    desk.arrive_with("a", "shop", Ask::about("Bash", Call::shell(command)), context);
    desk
}

fn record(seq: i64) -> Record {
    Record { seq, request_id: format!("r{seq}"), description: format!("call {seq}."), ..Record::default() }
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
    desk.press("j k p", 600);
    insta::assert_snapshot!("granting", desk.screen(120, 24));
}

#[test]
fn a_window_of_any_size_can_be_drawn() {
    let mut desk = waiting("make a");
    desk.press("p", 600);
    for (width, height) in [(0, 0), (1, 1), (5, 3), (20, 2)] {
        desk.screen(width, height);
        assert!(desk.app.is_too_small, "{width} by {height}");
    }
}

#[test]
fn colour_can_be_declined() {
    let mut desk = waiting("make a");
    desk.press("p", 600);
    desk.app.has_colour = false;
    assert!(desk.screen(80, 24).buffer().content.iter().all(|cell| cell.fg == Color::Reset));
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
    desk.key(KeyCode::Left);
    desk.app.take_input(Input::Paste("日\n本".to_owned()), desk.now);
    assert_eq!(desk.press("!\n", 600), [Answer::reject("a", Some("é日 本!z".into()))]);
}

#[test]
fn control_u_keeps_what_is_after_the_cursor() {
    let mut desk = Desk::new();
    desk.arrive_command("a", "shop", "make a");
    desk.press("fabc", 600);
    desk.key(KeyCode::Left);
    desk.key(KeyEvent::new(KeyCode::Char('u'), KeyModifiers::CONTROL));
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
fn a_request_says_where_why_and_how_long() {
    let mut desk = Desk::new();
    let context = Context {
        own_keys: Vec::new(),
        worktree: Some("/srv/none/shop-tax".into()),
        branch: Some("fix/vat".to_owned()),
        title: Some("Round VAT per line".to_owned()),
        prompt: Some("The totals are a cent off when an order has several lines. Find out why, and ship a fix.".into()),
        claim: Some("Build the release".to_owned()),
        behind: vec![Behind::Body {
            name: "npm run build".to_owned(),
            file: "/srv/none/shop-tax/package.json".into(),
            text: "tsc && vite build".to_owned(),
            is_cut: false,
            has_other_rules: false,
            may_change: false,
        }],
        bound_to: Vec::new(),
        deadline: Some(190_000),
        may_be_amended: true,
        hazards: Vec::new(),
    };
    desk.arrive_with("a", "shop", Ask::about("Bash", Call::shell("npm run build")), context);
    insta::assert_snapshot!("context", desk.screen(80, 24));
}

#[test]
fn a_long_script_opens_at_its_worst_part_and_jumps_to_the_others() {
    let mut desk = Desk::new();
    let filler = "echo step\n".repeat(40);
    desk.arrive_command("a", "shop", &format!("true\nmake first\n{filler}git push --force\n{filler}true"));
    insta::assert_snapshot!("worst", desk.screen(80, 24));
    desk.press("m", 600);
    desk.assert_shows("│ make first ");
    desk.press("m", 600);
    desk.assert_shows("│ git push --force ");
}

#[test]
fn the_help_fits_a_usual_screen() {
    let mut desk = Desk::new();
    desk.press("?", 600);
    desk.assert_shows("q quits.");
}

#[test]
fn a_long_list_keeps_its_heading_and_shows_where_it_cuts() {
    let mut desk = Desk::new();
    for number in 0..30 {
        desk.arrive_command(&number.to_string(), "shop", &format!("make {}", "a".repeat(100)));
    }
    desk.press("J", 600);
    desk.assert_shows("╭ shop · claude ─");
    desk.assert_shows("aaa… │");
}
