//! Queues lines for one writer, in order.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

const ROOM_BYTES: usize = 256 << 10;

/// Adding a line never waits, so order is kept. Producers wait for [`Outbox::room`], which bounds the memory that a
/// stalled reader costs.
#[derive(Clone, Default)]
pub struct Outbox {
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    filled: Notify,
    emptied: Notify,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    is_closed: bool,
}

impl Outbox {
    /// A message that cannot be written as JSON is left out.
    pub fn push(&self, message: &impl Serialize) {
        self.add(|bytes| serde_json::to_writer(bytes, message));
    }

    /// `line` has no newline in it.
    pub fn push_line(&self, line: &[u8]) {
        self.add(|bytes| {
            bytes.extend_from_slice(line);
            Ok(())
        });
    }

    fn add(&self, write: impl FnOnce(&mut Vec<u8>) -> serde_json::Result<()>) {
        let mut queue = self.shared.queue.lock();
        if queue.is_closed {
            return;
        }
        let start = queue.bytes.len();
        match write(&mut queue.bytes) {
            Ok(()) => {
                queue.bytes.push(b'\n');
                self.shared.filled.notify_one();
            }
            Err(_) => queue.bytes.truncate(start),
        }
    }

    pub async fn room(&self) {
        self.below(ROOM_BYTES).await;
    }

    /// Waits until fewer bytes than this are queued, or nothing will be written any more.
    pub async fn below(&self, bytes: usize) {
        loop {
            let emptied = self.shared.emptied.notified();
            if self.is_below(bytes) {
                return;
            }
            emptied.await;
        }
    }

    fn is_below(&self, bytes: usize) -> bool {
        let queue = self.shared.queue.lock();
        queue.is_closed || queue.bytes.len() < bytes
    }

    /// What is queued is still written.
    pub fn close(&self) {
        self.shared.queue.lock().is_closed = true;
        self.shared.filled.notify_one();
        self.shared.emptied.notify_waiters();
    }

    /// Writes until the outbox is closed and empty, or the stream fails.
    pub async fn write_to(&self, mut stream: impl AsyncWrite + Unpin) {
        loop {
            let batch = self.take_queued();
            self.shared.emptied.notify_waiters();
            let written = write_and_flush(&mut stream, &batch.bytes).await;
            if written.is_err() || batch.is_closed {
                self.close();
                return;
            }
            self.shared.filled.notified().await;
        }
    }

    fn take_queued(&self) -> Queue {
        let mut queue = self.shared.queue.lock();
        let bytes = std::mem::take(&mut queue.bytes);
        Queue { bytes, is_closed: queue.is_closed }
    }
}

async fn write_and_flush(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> std::io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}
