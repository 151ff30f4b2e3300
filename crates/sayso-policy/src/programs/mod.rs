//! What Sayso knows of programs. The knowledge itself is in `table.toml`.

mod arg;
mod filters;
pub(crate) mod find;
mod invocation;
mod table;

pub(crate) use arg::{Arg, Feed, Value};
pub(crate) use filters::only_filters;
pub(crate) use invocation::{Flag, Invocation, MAX_FLAGS, Positional};
pub(crate) use table::{Class, Does, Entry, Role, Walks, lookup};
