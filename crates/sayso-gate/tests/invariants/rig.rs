//! A gate in a home of its own, with an inbox open.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use sayso_gate::*;
use tokio::task::JoinHandle;

/// More than any test stores.
pub const ALL_RECORDS: usize = 100_000;

pub struct Rig {
    folder: tempfile::TempDir,
    pub home: Home,
    pub runtime: ApprovalRuntime,
    pub gate: Arc<dyn Gate>,
    /// What the inbox is shown.
    pub updates: BoxStream<'static, Update>,
}

/// A request that waits for an answer.
pub struct Held {
    pub id: String,
    pub asker: JoinHandle<Outcome>,
}

impl Held {
    pub async fn outcome(self) -> Outcome {
        self.asker.await.unwrap()
    }
}

pub fn shell(command: &str) -> Ask {
    Ask::about("Shell", Call::shell(command))
}

impl Rig {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("work")).unwrap();
        let home = Home::in_folder(&folder.path().join("sayso"), folder.path().join("home"));
        let runtime = ApprovalRuntime::open(home.clone()).unwrap();
        let updates = runtime.watch(Watch::Everything);
        let gate = runtime.shared();
        Self { folder, home, runtime, gate, updates }
    }

    pub fn session(&self, id: &str) -> Session {
        Session::new("test", id, self.folder.path().join("work"))
    }

    pub fn question(&self, command: &str) -> Question {
        Question::new(self.session("s"), Origin::turn("c", 1, "t"), shell(command))
    }

    /// An embedder's handle, in the same session as the questions.
    pub fn approval(&self) -> Approval {
        Approval::new(self.gate.clone(), self.session("s"))
    }

    pub fn start(&self, question: Question) -> JoinHandle<Outcome> {
        let gate = self.gate.clone();
        tokio::spawn(async move { gate.ask(question).await })
    }

    /// Asks, and waits until the request is on show.
    pub async fn hold(&mut self, question: Question) -> Held {
        let id = question.id.clone();
        let asker = self.start(question);
        loop {
            if let Update::Requested(request) = self.updates.next().await.unwrap()
                && request.id == id
            {
                return Held { id, asker };
            }
        }
    }

    pub async fn hold_command(&mut self, command: &str) -> Held {
        self.hold(self.question(command)).await
    }

    pub async fn answer(&self, answer: Answer) -> Answered {
        self.gate.answer(answer).await.unwrap()
    }

    /// Another connection, as another process would have.
    pub fn store(&self) -> Store {
        Store::open(&self.home.store_file()).unwrap()
    }

    /// The oldest first.
    pub fn records(&self) -> Vec<Record> {
        let mut records = self.store().latest(&Filter::default(), ALL_RECORDS).unwrap();
        records.reverse();
        records
    }

    pub fn sql(&self, statement: &str) {
        rusqlite::Connection::open(self.home.store_file()).unwrap().execute_batch(statement).unwrap();
    }

    pub fn policy(&self, text: &str) {
        std::fs::write(self.home.policy_file(), text).unwrap();
    }
}
