//! Draws the inbox.

use crate::inboxes::view;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};
use sayso_common::{one_line, visible};
use sayso_gate::{Record, Request, Scope, SessionInfo};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::app::{App, Dialog, Tab};
use super::keys::TABS;
use crate::inboxes::terminal::prompt::describe;
use crate::inboxes::view::stored::{decider, reach, result_of, what};
use crate::output::{folder_name, span};

const SIDE_BY_SIDE: u16 = 110;

const EMPTY: &str = "Nothing is waiting.\n\nConnect an agent:\n  sayso install claude     (or codex, gemini, kimi, opencode)\n\nOr try it from another terminal:\n  sayso exec -- touch hello.txt";

const HELP: &str = "\
j k ↓ ↑        move                 d u PgDn PgUp  scroll the request
y              approve once         g G            its top, its end
s p a          approve for the session, the project, always
n              reject               f              reject with feedback
Space  *  Esc  mark one, mark its group, clear the marks
1-4 Tab        inbox, history, grants, sessions
x              revoke a grant       Y A P M        yolo, afk, plan, manual
q              quit

For half a second after a request appears, keys decide nothing.";

pub fn draw(frame: &mut Frame<'_>, app: &mut App, now_ms: i64) {
    let notices = if frame.area().height >= 30 { app.notices.len() } else { app.notices.len().min(1) };
    let [top, body, recent, bottom] =
        Layout::vertical([Length(1), Fill(1), Length(notices as u16), Length(1)]).areas(frame.area());
    frame.render_widget(tabs(app), top);
    let (rows, selected) = rows(app, now_ms, body.height.into());
    let [list, detail] = match app.tab {
        _ if rows.is_empty() => [Rect::ZERO, body],
        Tab::Inbox if body.width >= SIDE_BY_SIDE => Layout::horizontal([Percentage(36), Fill(1)]).areas(body),
        Tab::Inbox => Layout::vertical([Length((rows.len() as u16 + 2).min(body.height / 3 + 1)), Fill(1)]).areas(body),
        _ => Layout::vertical([Fill(3), Fill(2)]).areas(body),
    };
    let first = selected
        .saturating_sub(usize::from(list.height.saturating_sub(2)) * 2 / 3)
        .min(rows.len().saturating_sub(list.height.saturating_sub(2).into()));
    frame.render_widget(Paragraph::new(rows.into_iter().skip(first).collect::<Vec<_>>()).block(pane()), list);
    draw_detail(frame, app, detail);
    frame.render_widget(
        Paragraph::new(app.notices.iter().map(|notice| Line::from(format!(" {notice}")).italic()).collect::<Vec<_>>()),
        recent,
    );
    frame.render_widget(hints(app), bottom);
    if let Some(dialog) = &app.dialog {
        draw_dialog(frame, dialog, body);
    }
    if !app.has_colour {
        frame.buffer_mut().content.iter_mut().for_each(|cell| _ = cell.set_fg(Color::Reset).set_bg(Color::Reset));
    }
}

fn pane<'a>() -> Block<'a> {
    Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim()).padding(Padding::horizontal(1))
}

fn tabs(app: &App) -> Line<'static> {
    let tab = |(index, tab): (usize, Tab)| {
        let count = if tab == Tab::Inbox && !app.requests.is_empty() {
            format!(" ({})", app.requests.len())
        } else {
            String::new()
        };
        let label = Span::from(format!(" {} {tab:?}{count} ", index + 1));
        if tab == app.tab { label.bold().reversed() } else { label }
    };
    [" Sayso  ".bold().cyan()].into_iter().chain(TABS.into_iter().enumerate().map(tab)).collect()
}

fn hints(app: &App) -> Line<'static> {
    let keys: &[(&str, &str)] = match app.tab {
        Tab::Inbox if !app.requests.is_empty() => {
            &[("y", "once"), ("s", "session"), ("p", "project"), ("a", "always"), ("n", "reject"), ("f", "feedback")]
        }
        Tab::Grants => &[("x", "revoke")],
        Tab::Sessions => &[("Y", "yolo"), ("A", "afk"), ("P", "plan"), ("M", "manual")],
        _ => &[("Tab", "next view")],
    };
    keys.iter()
        .chain(&[("?", "help"), ("q", "quit")])
        .flat_map(|(key, label)| [format!(" {key}").bold().cyan(), format!(" {label} ").into()])
        .collect()
}

/// The list's rows around the selection, and which of them is selected. Only so many are made, however long it is.
fn rows(app: &App, now_ms: i64, around: usize) -> (Vec<Line<'static>>, usize) {
    let age = |since: i64| Span::from(format!("{:>4} ", span(now_ms - since))).dim();
    let text = |text: &str, width: usize| Span::from(format!("{:width$} ", one_line(text, width)));
    let (mut rows, mut selected): (Vec<Line<'static>>, _) = (Vec::new(), app.row);
    match (app.tab, &app.selected) {
        (Tab::Inbox, None) => {}
        (Tab::Inbox, Some(chosen)) => {
            let before: Vec<_> = app.requests.range(..chosen).rev().take(around).collect();
            let mut group = None;
            for (place, request) in before.into_iter().rev().chain(app.requests.range(chosen..).take(around)) {
                if group.replace((&place.0, &place.1)) != Some((&place.0, &place.1)) {
                    rows.push(Line::from_iter([
                        one_line(&folder_name(&place.0), 40).bold(),
                        format!(" · {}", place.1).cyan(),
                    ]));
                }
                selected = if place == chosen { rows.len() } else { selected };
                let mark = if app.marked.contains(&request.id) { "●".yellow() } else { " ".into() };
                rows.push(Line::from_iter([mark, age(request.asked_at), view::summary(request).into()]));
            }
        }
        (Tab::History, _) => rows.extend(app.history.iter().map(|record| {
            let colour = if record.result.is_some_and(sayso_gate::Ending::may_run) { Color::Green } else { Color::Red };
            let result = text(&result_of(record).replace("approved_for_session", "granted"), 9).fg(colour);
            Line::from_iter([
                age(record.time.as_millisecond()),
                text(&record.agent, 8),
                result,
                text(&decider(record), 18).dim(),
                one_line(&what(record), 200).into(),
            ])
        })),
        (Tab::Grants, _) => rows.extend(app.grants.iter().map(|grant| {
            Line::from_iter([
                age(grant.granted_at),
                text(grant.holder.scope().name(), 8),
                one_line(&grant.rule, 200).into(),
            ])
        })),
        (Tab::Sessions, _) => rows.extend(app.sessions.iter().map(|info| {
            let mode = text(&SessionInfo::mode_name(info.mode), 10).bold();
            Line::from_iter([
                age(info.started_at),
                text(&info.key.agent, 9),
                text(&info.key.session, 10),
                mode,
                one_line(&folder_name(&info.cwd), 60).into(),
            ])
        })),
    }
    if let Some(row) = rows.get_mut(selected) {
        row.style = Style::new().reversed();
    }
    (rows, selected)
}

fn plain(text: &str) -> Vec<Line<'static>> {
    visible(text).replace('\t', "    ").lines().map(|line| Line::from(line.to_owned())).collect()
}

fn request_lines(request: &Request) -> Vec<Line<'static>> {
    let mut lines = describe(request);
    lines.insert(1, Line::from(one_line(&format!("in {}", request.session.cwd.display()), 400)).dim());
    let grant = match &request.decision.suggested[..] {
        [] if request.decision.once_only() => "It must be answered each time.".to_owned(),
        [] => return lines,
        rules => format!("A grant would allow: {}", rules.join(", ")),
    };
    lines.extend(plain(&grant).into_iter().map(Line::cyan));
    lines
}

fn record_lines(record: &Record) -> Vec<Line<'static>> {
    let fields = [
        ("Why", Some(&record.reason)),
        ("Rule", record.policy_name.as_ref()),
        ("By", record.answered_by.as_ref()),
        ("Feedback", Some(&record.feedback)),
    ];
    let given = fields
        .into_iter()
        .filter_map(|(name, value)| Some(format!("\n{name}: {}", value.filter(|value| !value.is_empty())?)));
    plain(&format!("{}\nin {}{}", what(record), record.cwd.display(), given.collect::<String>()))
}

fn detail_lines(app: &App) -> Vec<Line<'static>> {
    match app.tab {
        Tab::Inbox if app.requests.is_empty() => plain(EMPTY),
        Tab::Inbox => app
            .targets()
            .into_iter()
            .flat_map(|request| request_lines(request).into_iter().chain([Line::default()]))
            .collect(),
        Tab::History => app.history.get(app.row).map_or_else(|| plain("No decision yet."), record_lines),
        Tab::Grants => plain(
            &app.grants
                .get(app.row)
                .map_or("There are no grants.".to_owned(), |grant| format!("{}\nfor {}", grant.rule, reach(grant))),
        ),
        Tab::Sessions => plain(&app.sessions.get(app.row).map_or("No session yet.".to_owned(), |info| {
            format!("{} {}\nin {}", info.key.agent, info.key.session, info.cwd.display())
        })),
    }
}

fn draw_detail(frame: &mut Frame<'_>, app: &mut App, area: Rect) {
    let inner = pane().inner(area);
    // A long diff is laid out once. The other tabs' contents change under it.
    let kept = app.laid_out.take().filter(|(width, _)| *width == inner.width && app.tab == Tab::Inbox);
    let lines = kept.map_or_else(
        || detail_lines(app).iter().flat_map(|line| wrapped(line, inner.width.into())).collect(),
        |(_, lines)| lines,
    );
    let height = usize::from(inner.height);
    (app.page, app.scroll) = (height.saturating_sub(1).max(1), app.scroll.min(lines.len().saturating_sub(height)));
    let below = lines.len().saturating_sub(app.scroll + height);
    let mut block = pane();
    if below > 0 {
        block = block.title_bottom(
            Line::from(format!(" {below} more lines below: d scrolls ")).yellow().bold().not_dim().right_aligned(),
        );
    }
    if app.tab == Tab::Inbox && !app.marked.is_empty() {
        block = block.title(
            Line::from(format!(" {} marked: an answer goes to all ", app.marked.len())).yellow().bold().not_dim(),
        );
    }
    frame.render_widget(
        Paragraph::new(lines.iter().skip(app.scroll).take(height).cloned().collect::<Vec<_>>()).block(block),
        area,
    );
    app.laid_out = Some((inner.width, lines));
}

/// Breaks at the edge and drops nothing, not even a space, since every character of a command counts.
fn wrapped(line: &Line<'_>, width: usize) -> Vec<Line<'static>> {
    let (mut rows, mut row, mut used) = (Vec::new(), Line::default().style(line.style), 0);
    for span in &line.spans {
        let mut piece = String::new();
        for c in span.content.chars() {
            let needed = c.width().unwrap_or(0);
            if used + needed > width.max(2) {
                row.push_span(Span::styled(std::mem::take(&mut piece), span.style));
                rows.push(std::mem::replace(&mut row, Line::default().style(line.style)));
                used = 0;
            }
            piece.push(c);
            used += needed;
        }
        row.push_span(Span::styled(piece, span.style));
    }
    rows.push(row);
    rows
}

fn draw_dialog(frame: &mut Frame<'_>, dialog: &Dialog, body: Rect) {
    let (title, keys, ids, editor) = match dialog {
        Dialog::Help => ("Keys", "any key closes", None, None),
        Dialog::Feedback(ids, editor) => {
            ("What should it do instead?", "Enter rejects, Esc goes back", Some(ids), Some(editor))
        }
        Dialog::Grant { ids, scope, editor, is_editable } => {
            let title = match scope {
                Scope::Session => "Approve, and allow for this session",
                Scope::Project => "Approve, and allow for this project",
                Scope::Always => "Approve, and allow in every project",
            };
            (
                title,
                if *is_editable { "type to edit, Enter saves, Esc goes back" } else { "Enter saves, Esc goes back" },
                Some(ids),
                Some(editor),
            )
        }
    };
    let title = if ids.is_some_and(Vec::is_empty) { "It was answered elsewhere" } else { title };
    let width = usize::from(body.width.saturating_sub(4)).max(2);
    let rows = |text: &str| plain(&format!("{text} ")).iter().flat_map(|line| wrapped(line, width)).collect::<Vec<_>>();
    let lines: Vec<Line<'_>> =
        editor.map_or_else(|| rows(HELP), |editor| editor.lines.iter().flat_map(|line| rows(line)).collect());
    let [_, area] = Layout::vertical([Fill(1), Length(lines.len().min(1000) as u16 + 2)]).areas(body);
    let block = pane()
        .border_style(Style::new().yellow())
        .title(format!(" {title} ").bold())
        .title_bottom(Line::from(format!(" {keys} ")).right_aligned());
    let inner = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).block(block), area);
    if let Some(editor) = editor {
        let above: usize = editor.lines[..editor.line].iter().map(|line| rows(line).len()).sum();
        let column = visible(&editor.lines[editor.line][..editor.cursor]).width();
        frame.set_cursor_position((
            inner.x + (column % width) as u16,
            inner.y.saturating_add((above + column / width) as u16),
        ));
    }
}
