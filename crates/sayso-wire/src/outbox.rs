//! Queues lines for one writer, in order.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use crate::rpc;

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
    /// They go out before `bytes`.
    large: Vec<Large>,
    /// What those count as.
    large_bytes: usize,
    bytes: Vec<u8>,
    is_closed: bool,
}

/// A message that is made only when its turn comes.
struct Large {
    /// The lines that were queued ahead of it.
    ahead: Vec<u8>,
    /// The request that it answers, or null.
    reply_to: Value,
    make: Box<dyn FnOnce() -> serde_json::Result<Vec<u8>> + Send>,
}

impl Large {
    async fn write_to(self, stream: &mut (impl AsyncWrite + Unpin)) -> std::io::Result<()> {
        write_and_flush(stream, &self.ahead).await?;
        let line = match tokio::task::spawn_blocking(self.make).await {
            Ok(Ok(line)) => line,
            Ok(Err(why)) => error_line(&self.reply_to, why),
            Err(why) => error_line(&self.reply_to, why),
        };
        stream.write_all(&line).await?;
        stream.write_all(b"\n").await
    }
}

fn error_line(reply_to: &Value, why: impl std::fmt::Display) -> Vec<u8> {
    serde_json::to_vec(&rpc::failure(reply_to, rpc::Error::lost_message(why))).unwrap_or_default()
}

impl Queue {
    async fn write_to(self, stream: &mut (impl AsyncWrite + Unpin)) -> std::io::Result<()> {
        for large in self.large {
            large.write_to(stream).await?;
        }
        write_and_flush(stream, &self.bytes).await
    }
}

impl Outbox {
    /// In place of a message that cannot be written as JSON, an error goes out.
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

    /// Keeps a message's place, and makes it on another thread when the reader gets there. If that fails, an error goes
    /// out with the id `reply_to`.
    pub(crate) fn push_large(
        &self,
        reply_to: Value,
        make: impl FnOnce() -> serde_json::Result<Vec<u8>> + Send + 'static,
    ) {
        let mut queue = self.shared.queue.lock();
        if queue.is_closed {
            return;
        }
        let ahead = std::mem::take(&mut queue.bytes);
        queue.large_bytes += ahead.len() + ROOM_BYTES;
        queue.large.push(Large { ahead, reply_to, make: Box::new(make) });
        self.shared.filled.notify_one();
    }

    fn add(&self, write: impl FnOnce(&mut Vec<u8>) -> serde_json::Result<()>) {
        let mut queue = self.shared.queue.lock();
        if queue.is_closed {
            return;
        }
        let start = queue.bytes.len();
        if let Err(why) = write(&mut queue.bytes) {
            queue.bytes.truncate(start);
            queue.bytes.extend(error_line(&Value::Null, why));
        }
        queue.bytes.push(b'\n');
        self.shared.filled.notify_one();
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
        queue.is_closed || queue.large_bytes + queue.bytes.len() < bytes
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
            let is_last = batch.is_closed;
            let written = batch.write_to(&mut stream).await;
            if written.is_err() || is_last {
                self.close();
                return;
            }
            self.shared.filled.notified().await;
        }
    }

    fn take_queued(&self) -> Queue {
        let mut queue = self.shared.queue.lock();
        let empty = Queue { is_closed: queue.is_closed, ..Queue::default() };
        std::mem::replace(&mut queue, empty)
    }
}

async fn write_and_flush(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> std::io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}
