//! An approval gate for the tool calls of AI agents.
//!
//! A tool call is allowed by mode, rule or grant, denied, or held until a person answers on any front-end. Every
//! decision is stored before the tool runs.
//!
//! ```
//! use futures_util::StreamExt;
//! use sayso_gate::{Answer, Approval, ApprovalRuntime, Ask, Gate, Origin, Session, Update, Watch};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let gate = ApprovalRuntime::in_memory()?.shared();
//! let approval = Approval::new(gate.clone(), Session::new("my-agent", "session-1", std::env::current_dir()?));
//! let mut front_end = gate.watch(Watch::Everything);
//!
//! let ask = Ask::new("Mailer", "send email", "Send the weekly report");
//! let tool = approval.dispatch(Origin::turn("call-1", 1, "turn-1"), ask, async { "sent" });
//! let person = async {
//!     if let Some(Update::Requested(request)) = front_end.next().await {
//!         gate.answer(Answer::approve(&request.id)).await?;
//!     }
//!     Ok::<_, sayso_gate::GateError>(())
//! };
//! let (sent, answered) = tokio::join!(tool, person);
//! answered?;
//! assert_eq!(sent?, "sent");
//! # Ok(()) }
//! ```

mod answer;
mod approval;
mod ask;
mod behind;
mod binding;
mod changes;
mod clock;
mod context;
mod cover;
mod display;
mod fitness;
mod gate;
mod grant;
mod hazard;
mod history;
mod home;
mod landmark;
mod last_sound;
mod link_files;
mod machine;
mod masking;
mod outcome;
mod own_program;
mod paging;
mod parallel;
mod policies;
mod policy_tree;
mod presence;
mod purpose;
mod record;
mod request;
mod runtime;
mod sandbox;
mod saving;
mod session;
mod step;
mod store;
mod team_settings;
mod travelling;
mod vote;
mod wording;

pub use answer::{Answer, Answered, Fit, Preview, Reply};
pub use approval::{Approval, ApprovalResult, Clearance, Rejection, ToolCall};
pub use ask::{Ask, description_of, description_with};
pub use binding::BoundFile;
pub use changes::{Cause, Diff, Pick, Step, Undo, Undone, Which};
pub use context::{Behind, Context};
pub use cover::decide_dry;
pub use display::{Block, DisplayBlock, TodoItem, TodoStatus, UNKNOWN_LINE, diff_blocks};
pub use gate::{Gate, GateError, GateFuture, ToolsQuery, Update, Watch};
pub use grant::{Grant, Holder, Revocation, Scope};
pub use hazard::Hazard;
pub use history::{History, HistoryQuery};
pub use home::{HOOK_PROGRAM, Home, PREFIX_LINK, RUN_PROGRAM, USUAL_WEB_PORT, project_of};
pub use landmark::Landmark;
pub use machine::{FAR, Machine, Reach};
pub use masking::masked_description;
pub use outcome::{Ending, Outcome};
pub use own_program::{note_own_program, own_program};
pub use paging::{Cursor, Page, PageQuery, Placed};
pub use parallel::map_in_parallel;
pub use policies::{PolicyFiles, PolicySet};
pub use policy_tree::PolicyTree;
pub use presence::{Away, Departure, Missed, Return, Status};
pub use purpose::{Purpose, Transcript};
pub use record::{ApprovalMode, DecidingRule, Record, RecordKind};
pub use request::{Amendable, Origin, Question, Request, SourceKind, Stage, Wait};
pub use runtime::ApprovalRuntime;
pub use sandbox::{Ticket, TicketError, TicketName, Tickets, probe_sandbox, run_program, runs_outside};
pub use sayso_policy::{Call, Conduct, Confinement, Dialect, Mode};
pub use session::{Activity, ModeChange, ModeSwitch, Session, SessionInfo, SessionKey};
pub use step::{CallEnd, OpenStep};
pub use store::{Census, Filter, Migration, Pruning, Stats, Store, Tally, Verification, open_database};
pub use travelling::Unmaskable;
pub use vote::{Counted, Vote};
pub use wording::{rule_in_words, rule_in_words_for};

/// The `tracing` target for the store's health: an error when it fails, and a debug event when it has written.
pub const STORE_TARGET: &str = "sayso::store";
