//! What Sayso knows of programs. The knowledge itself is in `table.toml`.

mod aliases;
mod arg;
mod copying;
pub(crate) mod danger;
mod filters;
pub(crate) mod find;
mod flag_spec;
mod grant;
mod invocation;
mod launch;
mod migrations;
mod outside;
mod plain;
mod requests;
mod role;
mod split;
mod table;
mod typing;

pub(crate) use aliases::{family_name, respelled, without_version};
pub(crate) use arg::{Arg, Feed, Value};
pub(crate) use copying::{reads_whole_folder, upload_destination};
pub(crate) use filters::only_filters;
pub(crate) use flag_spec::Class;
pub(crate) use grant::{last_fixed_word, tasks_of};
pub(crate) use invocation::{Flag, Invocation, Positional};
pub(crate) use launch::{Launch, launch_of};
pub(crate) use migrations::named_migration;
pub(crate) use outside::{acts_as_user, keeps_up_repository, names_host, runs_anything, shows_settings};
pub(crate) use plain::{Plain, Shape};
pub(crate) use requests::{everyday_form, is_plain_get, only_narrows_read};
pub(crate) use role::Role;
pub(crate) use split::{MAX_FLAGS, program_name};
pub use table::is_known_program;
pub(crate) use table::{Does, Entry, Remote, Walks, lookup};
pub(crate) use typing::waits_for_typing;
