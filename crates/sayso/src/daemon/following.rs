//! Keeps a part of the daemon in step with `config.toml`.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;

const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// Serves what `read` gives, and starts afresh whenever that changes.
pub(super) async fn follow<T: PartialEq>(read: impl Fn() -> T, serve: impl AsyncFn(&T) -> Infallible) {
    loop {
        let settings = read();
        tokio::select! {
            () = changed(&read, &settings) => {}
            never = serve(&settings) => match never {},
        }
    }
}

async fn changed<T: PartialEq>(read: &impl Fn() -> T, known: &T) {
    loop {
        sleep(BETWEEN_LOOKS).await;
        if read() != *known {
            return;
        }
    }
}
