//! What Sayso knows of programs. The knowledge itself is in `table.toml`.

mod arg;
mod filters;
pub(crate) mod find;
mod flag_spec;
mod invocation;
mod plain;
mod role;
mod split;
mod table;
mod typing;

pub(crate) use arg::{Arg, Feed, Value};
pub(crate) use filters::only_filters;
pub(crate) use flag_spec::Class;
pub(crate) use invocation::{Flag, Invocation, Positional};
pub(crate) use plain::{Plain, Shape};
pub(crate) use role::Role;
pub(crate) use split::MAX_FLAGS;
pub use table::is_known_program;
pub(crate) use table::{Does, Entry, Walks, lookup};
pub(crate) use typing::waits_for_typing;
