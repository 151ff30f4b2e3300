//! Follows a shell command to its effects.
//!
//! 1. `heredoc`, `guard` and `parse` turn text into the small tree of `tree`.
//! 2. `flow` walks that tree with a `State`. At each simple command, `command` has `expand` and `glob` give the words
//!    their values, and then calls a function, a builtin or a program.
//! 3. `builtin`, `assign` and `cd` follow what changes the shell itself.
//!    `arithmetic` follows what the shell evaluates, `unfollowed` the builtins that ask, and `leftovers` what stays for
//!    the next call. The `dialect` says whether `zsh` or dash may read the text, besides bash.
//! 4. `program` follows the rest: through `wrapper`, `child_shell` or `find` to another command, or to the `run` and
//!    the `operand`s of the program's own work. `touch` records each path.

mod arithmetic;
mod assign;
mod builtin;
mod cd;
mod child_shell;
mod command;
mod dialect;
mod disguises;
mod dry_run;
mod exit;
mod expand;
mod feeds;
mod find;
mod flow;
mod glob;
mod guard;
mod heredoc;
mod hosted;
mod leftovers;
mod mention;
mod operand;
pub(crate) mod outline;
mod output;
mod parse;
mod patches;
mod pieces;
mod program;
mod push;
mod recursion;
mod risk;
mod run;
mod state;
mod temporary;
mod touch;
mod tree;
mod unfollowed;
mod untold;
mod uses;
mod variables;
mod words_of_danger;
mod wrapper;
mod zsh;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

pub use dialect::Dialect;
pub use guard::MAX_COMMAND_BYTES;
pub use pieces::{Piece, pieces};
pub(crate) use temporary::{FRESH_PATH, fresh_path};
pub use variables::is_harmless as is_harmless_variable;

use crate::effect::{Effect, Kind, Side};
use crate::place::Place;
use state::{State, Stream};

/// How much following one command may cost, in words expanded and commands visited.
const FUEL: usize = 20_000;
/// How deep nodes, wrappers and calls may nest.
const MAX_DEPTH: usize = 48;

struct Analysis<'a, 'call> {
    place: &'a Place,
    /// The shells that may run the text being followed.
    dialect: Dialect,
    effects: Vec<Effect<'call>>,
    /// The command being followed, as written.
    source: Rc<str>,
    /// Where the innermost node that has a place stands in the call's command, in bytes.
    range: Option<Range<usize>>,
    /// The effects whose output may reach that command.
    fed_by: Range<usize>,
    /// The first effect of the pipeline that it is a later stage of.
    pipe_start: Option<usize>,
    /// What is left of `FUEL`. At zero nothing more is followed, and the command is not understood.
    fuel: usize,
    depth: usize,
    /// How many of the effects look through a folder.
    walks: usize,
    /// States at a `break`, `continue` or `return`, which rejoin the flow further out.
    jumps: Vec<State>,
    /// A function of the shell being followed is running, so `local` works.
    in_function: bool,
    /// Variables that go out of scope when the function that declared them returns.
    locals: Vec<String>,
    uncalled: Vec<Uncalled>,
    /// Something has run that may have changed the file system, so what is on it now proves less.
    disk_may_differ: bool,
    /// A redirect has opened a file for reading.
    opened_for_reading: bool,
    defined_functions: usize,
    /// For each variable that reaches programs, how many effects there were when it was last set.
    last_exports: BTreeMap<String, usize>,
    /// A command that evaluates a value which cannot be told.
    unknown_evaluated_in: Option<Rc<str>>,
    /// Some word holds text such as `a[$(cmd)]`, which runs a command if it is evaluated.
    holds_code_as_text: bool,
    /// Something in the command may turn what a program prints into words.
    may_use_paths: bool,
}

/// A function that has been defined and not yet called.
struct Uncalled {
    body: Rc<tree::Node>,
    /// The state at its definition.
    state: State,
    dialect: Dialect,
}

pub(crate) fn effects_of<'call>(command: &str, dialect: Dialect, cwd: &Path, place: &Place) -> Vec<Effect<'call>> {
    let mut analysis = Analysis {
        place,
        dialect,
        effects: Vec::new(),
        source: Rc::default(),
        range: None,
        fed_by: 0..0,
        pipe_start: None,
        fuel: FUEL,
        depth: 0,
        walks: 0,
        jumps: Vec::new(),
        in_function: false,
        locals: Vec::new(),
        uncalled: Vec::new(),
        disk_may_differ: false,
        opened_for_reading: false,
        defined_functions: 0,
        last_exports: BTreeMap::new(),
        unknown_evaluated_in: None,
        holds_code_as_text: false,
        may_use_paths: feeds::may_use_paths(command),
    };
    let at_end = analysis.script(command, State::at(cwd)).merged();
    analysis.report_leftovers(&at_end);
    // A shell that stays open keeps its functions for a later call.
    while let Some(Uncalled { body, state, dialect }) = analysis.uncalled.pop() {
        analysis.dialect = dialect;
        analysis.node(&body, state, &Stream::Inherited);
    }
    if analysis.holds_code_as_text
        && let Some(source) = analysis.unknown_evaluated_in.take()
    {
        analysis.source = source;
        analysis.lose_track(arithmetic::MAY_RUN_CODE);
    }
    if analysis.is_out_of_fuel() {
        analysis.source = Rc::default();
        analysis.push(Kind::NotUnderstood { why: "there is too much to follow".into(), hides_program: true }, None);
    }
    temporary::link_to_mktemp(&mut analysis.effects);
    analysis.effects
}

impl<'call> Analysis<'_, 'call> {
    /// Returns the index of the new effect.
    fn push(&mut self, kind: Kind<'call>, operand_of: Option<usize>) -> usize {
        let range = self.range.clone();
        self.effects.push(Effect {
            kind,
            source: self.source.clone(),
            range,
            operand_of,
            side: Side::Inside,
            empties_file: false,
        });
        self.effects.len() - 1
    }

    fn not_understood(&mut self, why: impl Into<String>) {
        self.report_gap(Kind::not_understood(why));
    }

    /// From here any program might run.
    fn lose_track(&mut self, why: impl Into<String>) {
        self.disk_may_differ = true;
        self.report_gap(Kind::NotUnderstood { why: why.into(), hides_program: true });
    }

    /// Without fuel no word has a value, so the one true reason is the one that `effects_of` gives at the end.
    fn report_gap(&mut self, gap: Kind<'call>) {
        if !self.is_out_of_fuel() {
            self.push(gap, None);
        }
    }

    fn spend(&mut self, amount: usize) {
        self.fuel = self.fuel.saturating_sub(amount);
    }

    fn give_up(&mut self) {
        self.fuel = 0;
    }

    fn is_out_of_fuel(&self) -> bool {
        self.fuel == 0
    }
}
