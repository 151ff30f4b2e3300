//! Works out what a tool call will do, and whether it may.
//!
//! A [`Call`] becomes a list of effects. A [`Judge`] weighs each against rules, grants and the session's [`Mode`],
//! and returns a [`Decision`] with its reasons. The crate looks at the file system and never changes it.
//!
//! ```
//! use sayso_policy::{Call, Glossary, Judge, Mode, Place, Policy, Verdict};
//!
//! let folder = tempfile::tempdir()?;
//! let place = Place::new(folder.path(), "/home/dev".as_ref());
//! let policy = Policy::parse("policy.toml", r#"allow = ["Bash(cargo test *)"]"#, Glossary::empty());
//! let judge = Judge { place: &place, policies: &[&policy], mode: Mode::default() };
//!
//! assert_eq!(judge.decide(&Call::shell("cargo test -q | tail"), folder.path()).verdict, Verdict::Allow);
//! let publish = judge.decide(&Call::shell("cargo build && ls"), folder.path());
//! assert_eq!((publish.verdict, publish.suggested), (Verdict::Ask, vec!["Bash(cargo build *)".to_owned()]));
//! # Ok::<(), std::io::Error>(())
//! ```

mod approvers;
pub mod bounds;
mod call;
mod checkout;
mod conduct;
mod decision;
pub mod disk;
mod effect;
mod file;
mod firmlinks;
mod footprint;
mod glossary;
mod judge;
mod leads;
mod mask;
mod place;
mod programs;
mod quorum;
mod repository;
mod rule_files;
mod rules;
mod run;
mod sensitive;
mod shell;
mod suggest;
mod toolchains;
mod walk;
mod workspace;

pub use approvers::lines_on_approvers;
pub use call::{Call, Mode, tool_fingerprint};
pub use checkout::Checkout;
pub use conduct::{Conduct, Confinement};
pub use decision::{Basis, Danger, Decision, Link, Part, PathEffect, RuleRef, Verdict};
pub use file::{Include, Problem, digest, includes_in};
pub use footprint::{Cover, Footprint, Loss, MAX_COVERED_FILE_BYTES, is_build_output, is_log};
pub use glossary::{Glossary, OtherName};
pub use judge::Judge;
pub use leads::{Lead, PackageScript, Push, Removal, Removed, Runner, Script, Targets};
pub use mask::{MASK, MaskedScript, Secrets, mask_command, mask_script, mask_secrets};
pub use place::{Place, git_root, is_under, lexical, resolve, try_resolve};
pub use programs::is_known_program;
pub use quorum::{Approver, Quorum};
pub use repository::checked_out;
pub use rule_files::{ADMIN_FOLDER, RuleFile};
pub use rules::{Digested, McpName, Policy, Rule, RuleError, SUBAGENT_TYPE, caseless_key};
pub use shell::{Dialect, MAX_COMMAND_BYTES, Piece, is_harmless_variable, pieces};
pub use walk::{MAX_IGNORE_FILE_BYTES, is_sound_index};
