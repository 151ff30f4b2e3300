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
pub struct Outbox(Arc<Shared>);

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
    pub fn push(&self, message: &impl Serialize) {
        self.add(|bytes| serde_json::to_writer(bytes, message).is_ok());
    }

    /// `line` has no newline in it.
    pub fn push_line(&self, line: &[u8]) {
        self.add(|bytes| {
            bytes.extend_from_slice(line);
            true
        });
    }

    fn add(&self, write: impl FnOnce(&mut Vec<u8>) -> bool) {
        let mut queue = self.0.queue.lock();
        let start = queue.bytes.len();
        if !queue.is_closed && write(&mut queue.bytes) {
            queue.bytes.push(b'\n');
            self.0.filled.notify_one();
        } else {
            queue.bytes.truncate(start);
        }
    }

    pub async fn room(&self) {
        self.below(ROOM_BYTES).await;
    }

    /// Waits until fewer bytes than this are queued, or nothing will be written any more.
    pub async fn below(&self, bytes: usize) {
        loop {
            let emptied = self.0.emptied.notified();
            if matches!(&*self.0.queue.lock(), queue if queue.is_closed || queue.bytes.len() < bytes) {
                return;
            }
            emptied.await;
        }
    }

    /// What is queued is still written.
    pub fn close(&self) {
        self.0.queue.lock().is_closed = true;
        self.0.filled.notify_one();
        self.0.emptied.notify_waiters();
    }

    /// Writes until the outbox is closed and empty, or the stream fails.
    pub async fn write_to(&self, mut stream: impl AsyncWrite + Unpin) {
        loop {
            let (bytes, is_closed) = {
                let mut queue = self.0.queue.lock();
                (std::mem::take(&mut queue.bytes), queue.is_closed)
            };
            self.0.emptied.notify_waiters();
            if stream.write_all(&bytes).await.is_err() || stream.flush().await.is_err() || is_closed {
                return self.close();
            }
            self.0.filled.notified().await;
        }
    }
}
