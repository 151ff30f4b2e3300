//! `sayso inbox`: the terminal front-end.

mod app;
mod changes;
mod dialog;
mod draw;
mod echo;
mod editor;
mod errand;
mod form;
mod guard;
mod history;
mod input;
mod keys;
pub mod paint;
pub mod prompt;
mod queue;
mod reports;
mod rows;
pub mod sheet;
#[cfg(test)]
mod tests;
mod wrap;

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, Stream, StreamExt};
use sayso_gate::{Gate, Watch};

use crate::output::wants_colour;
use crate::process::{Interrupt, termination};
use app::App;
use input::Input;

const REFRESH_EVERY: Duration = Duration::from_secs(1);
/// After this many updates or reports the screen is drawn, even if more are ready.
const LONGEST_BURST: usize = 5000;
const BELL: &[u8] = b"\x07";

/// Puts the terminal back, however the inbox ends. ratatui's panic hook does so before the message is printed.
struct Screen {
    terminal: ratatui::DefaultTerminal,
}

impl Screen {
    fn open() -> io::Result<Self> {
        let screen = Self { terminal: ratatui::try_init()? };
        // Pasted text then arrives as one event, and cannot press keys.
        crossterm::execute!(io::stdout(), EnableBracketedPaste)?;
        Ok(screen)
    }

    fn draw(&mut self, app: &mut App) -> io::Result<()> {
        let now_ms = jiff::Timestamp::now().as_millisecond();
        self.terminal.draw(|frame| draw::draw(frame, app, now_ms))?;
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = crossterm::execute!(io::stdout(), DisableBracketedPaste);
        let _ = ratatui::try_restore();
    }
}

pub async fn run(gate: Arc<dyn Gate>) -> Result<()> {
    ensure!(
        io::stdout().is_terminal(),
        "the inbox needs a terminal. In a script, use `sayso pending` and `sayso approve`"
    );
    // A gate that cannot be reached is reported before the screen is taken over.
    gate.grants().await?;
    let mut updates = gate.watch(Watch::Everything);
    let mut terminated = std::pin::pin!(termination(Interrupt::Ends));
    let mut screen = Screen::open()?;
    let mut app = App::default();
    app.has_colour = wants_colour();
    let mut inputs = input::inputs();
    let mut errands = FuturesUnordered::new();
    let mut ticks = tokio::time::interval(REFRESH_EVERY);

    while !app.wants_to_quit {
        screen.draw(&mut app)?;
        tokio::select! {
            biased;
            _ = &mut terminated => break,
            input = inputs.next() => app.take_input(input.unwrap_or(Input::Closed), Instant::now()),
            Some(first) = errands.next() => take_burst(first, &mut errands, |it| app.take_report(it, Instant::now())),
            Some(first) = updates.next() => take_burst(first, &mut updates, |it| app.take_update(it, Instant::now())),
            () = guard::wait_until(app.guard.due_at()) => app.take_time(Instant::now()),
            _ = ticks.tick() => app.poll(),
        }
        app.follow_up();
        for errand in app.outgoing.drain(..) {
            errands.push(errand.run(gate.as_ref()));
        }
        if app.wants_bell {
            app.wants_bell = false;
            io::stdout().write_all(BELL)?;
        }
    }
    Ok(())
}

/// Takes all that is ready, so that a burst is drawn once.
fn take_burst<T>(first: T, rest: &mut (impl Stream<Item = T> + Unpin), mut take: impl FnMut(T)) {
    take(first);
    for _ in 0..LONGEST_BURST {
        let Some(next) = rest.next().now_or_never().flatten() else { break };
        take(next);
    }
}
