//! Where requests, answers and presence go on the broker. The first key in a subject is that of its only reader.
//!
//! | Subject | Kept in | Sent by |
//! |---|---|---|
//! | `sayso.request.APPROVER.ASKER` | `SAYSO_REQUESTS` | The asker: a request, or its end |
//! | `sayso.answer.ASKER.APPROVER` | `SAYSO_ANSWERS` | The approver |
//! | `sayso.presence.APPROVER.ASKER` | | The asker: what still waits, and who has approved it |
//! | `sayso.call.ASKER.APPROVER` | | The approver, to be told that at once |
//!
//! A stream is read by a push consumer. That takes leave to publish to `$JS.API.CONSUMER.CREATE.STREAM.>` and
//! `$JS.FC.STREAM.>`, and to subscribe to the connection's inboxes. A gate that only asks publishes to `request` and
//! `presence`, subscribes to `call`, and reads `SAYSO_ANSWERS`.

use std::time::Duration;

use async_nats::jetstream::stream::Config;

/// A request that still waits is stored again well before this.
pub const REQUESTS_KEPT: Duration = Duration::from_secs(15 * 60);
/// A gate that restarts counts its approvals again from here. Whoever gave an older one is asked again.
const ANSWERS_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
/// An asking gate says this often what still waits.
pub const BEAT: Duration = Duration::from_secs(3);
/// An inbox shows a request for this long after its gate last said so.
pub const LEASE: Duration = Duration::from_secs(10);
/// A broker's own `max_payload` is lower, unless it was raised.
pub const MAX_REQUEST_BYTES: usize = 8 << 20;
pub const MAX_ANSWER_BYTES: usize = 32 << 10;

pub const REQUESTS: Shelf = Shelf {
    stream: "SAYSO_REQUESTS",
    topic: Topic("sayso.request"),
    kept: REQUESTS_KEPT,
    max_bytes: MAX_REQUEST_BYTES,
};
pub const ANSWERS: Shelf =
    Shelf { stream: "SAYSO_ANSWERS", topic: Topic("sayso.answer"), kept: ANSWERS_KEPT, max_bytes: MAX_ANSWER_BYTES };
pub const PRESENCE: Topic = Topic("sayso.presence");
pub const CALLS: Topic = Topic("sayso.call");

/// The start of a subject, before the keys of the reader and the sender.
#[derive(Clone, Copy)]
pub struct Topic(&'static str);

/// A topic whose messages the broker stores.
#[derive(Clone, Copy)]
pub struct Shelf {
    pub stream: &'static str,
    pub topic: Topic,
    kept: Duration,
    /// Of one message.
    max_bytes: usize,
}

impl Shelf {
    /// There is no limit for each subject, since with one a forgery could push out the real message.
    pub fn config(self) -> Config {
        Config {
            name: self.stream.to_owned(),
            subjects: vec![self.topic.between("*", "*")],
            max_age: self.kept,
            max_message_size: self.max_bytes.try_into().unwrap_or(i32::MAX),
            deny_delete: true,
            deny_purge: true,
            ..Config::default()
        }
    }
}

impl Topic {
    pub fn between(self, reader: &str, sender: &str) -> String {
        let Self(start) = self;
        format!("{start}.{reader}.{sender}")
    }

    pub fn all_for(self, reader: &str) -> String {
        self.between(reader, "*")
    }
}

/// Who a subject says has sent the message. Only a signature proves it.
pub fn sender_of(subject: &str) -> &str {
    subject.rsplit('.').next().unwrap_or_default()
}
