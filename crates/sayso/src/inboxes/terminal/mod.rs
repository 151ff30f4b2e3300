//! `sayso inbox`: the terminal front-end.

mod app;
mod draw;
mod editor;
mod errand;
mod keys;
pub mod paint;
pub mod prompt;
#[cfg(test)]
mod tests;

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use app::App;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event, EventStream, KeyEventKind};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use sayso_gate::{Gate, Watch};

use crate::process::termination;

/// Puts the terminal back, however the inbox ends. ratatui's panic hook does so before the message is printed.
struct Screen(ratatui::DefaultTerminal);

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = crossterm::execute!(std::io::stdout(), DisableBracketedPaste);
        let _ = ratatui::try_restore();
    }
}

pub async fn run(gate: std::sync::Arc<dyn Gate>) -> Result<()> {
    ensure!(
        std::io::stdout().is_terminal(),
        "the inbox needs a terminal. In a script, use `sayso pending` and `sayso approve`"
    );
    gate.grants().await?;
    let (mut updates, mut terminated) = (gate.watch(Watch::Everything), std::pin::pin!(termination(true)));
    let mut screen = Screen(ratatui::try_init()?);
    // Pasted text then arrives as one event, and cannot press keys.
    crossterm::execute!(std::io::stdout(), EnableBracketedPaste)?;
    let (mut app, mut events, mut queries) =
        (App::new(crate::output::wants_colour()), EventStream::new(), FuturesUnordered::new());
    let mut ticks = tokio::time::interval(Duration::from_secs(1));
    while !app.wants_to_quit {
        screen.0.draw(|frame| draw::draw(frame, &mut app, jiff::Timestamp::now().as_millisecond()))?;
        tokio::select! {
            biased;
            _ = &mut terminated => break,
            event = events.next() => match event {
                Some(Ok(Event::Key(key))) if key.kind == KeyEventKind::Press => app.press(key, Instant::now()),
                Some(Ok(Event::Paste(text))) => app.paste(&text),
                Some(Ok(_)) => {}
                _ => break,
            },
            Some(report) = queries.next() => app.take_report(report),
            Some(first) = updates.next() => {
                // A burst is drawn once.
                let burst = std::iter::from_fn(|| updates.next().now_or_never().flatten()).take(5000);
                std::iter::once(first).chain(burst).for_each(|update| app.take_update(update, Instant::now()));
            }
            _ = ticks.tick() => app.refresh(),
        }
        queries.extend(app.outgoing.drain(..).map(|errand| errand.run(gate.as_ref())));
        if std::mem::take(&mut app.wants_bell) {
            std::io::stdout().write_all(b"\x07")?;
        }
    }
    Ok(())
}
