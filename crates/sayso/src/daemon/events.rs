//! Feeds the daemon's log and its health with `tracing` events, panics, starts and stops.

use std::fmt::Debug;
use std::panic::PanicHookInfo;

use sayso_gate::{Home, STORE_TARGET};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};

use crate::daemon_log;
use crate::health::{self, Part};

struct Listener;

pub(super) fn started(home: &Home) {
    daemon_log::open(home);
    health::resume(home);
    let wanted = Targets::new()
        .with_default(Level::WARN)
        .with_target(STORE_TARGET, Level::DEBUG)
        // It would repeat itself at each attempt to connect. `Part::Team` says it once.
        .with_target("async_nats", LevelFilter::OFF)
        .with_target("sayso::telemetry", LevelFilter::OFF);
    // It fails only if there is a subscriber already.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Listener).with(wanted));
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        log_panic(panic);
        print_panic(panic);
    }));
    daemon_log::write_own_words("INFO", &format!("started, version {}", sayso_relay::VERSION));
}

pub(super) fn stopped() {
    daemon_log::write_own_words("INFO", "stopped");
}

/// Only the place is logged, since a panic's message can quote the text that it was working on.
fn log_panic(panic: &PanicHookInfo<'_>) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    daemon_log::write_own_words("ERROR", &format!("panicked at {place}"));
}

impl<S: Subscriber> Layer<S> for Listener {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = *event.metadata().level();
        let target = event.metadata().target();
        if target != STORE_TARGET {
            daemon_log::write(level.as_str(), &format!("{target}: {}", words_of(event)));
        } else if level == Level::DEBUG {
            health::works(Part::Store);
        } else {
            health::failed(Part::Store, &words_of(event));
        }
    }
}

fn words_of(event: &Event<'_>) -> String {
    let mut words = Vec::new();
    event.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
        "message" => words.push(format!("{value:?}")),
        name => words.push(format!("{name}={value:?}")),
    });
    words.join(" ")
}
