//! Follows a bash command to its effects.
//!
//! `guard` and `parse` turn text into the small tree of `tree`. `flow` walks it with a `State`, `expand` gives words
//! their values, and `builtin`, `program` and `operand` say what each command does.

mod builtin;
mod expand;
mod flow;
mod glob;
mod guard;
mod heredoc;
mod operand;
mod parse;
mod pieces;
mod program;
mod state;
mod tree;
mod variables;
mod word;
mod wrapper;

use std::path::Path;
use std::rc::Rc;

pub use guard::MAX_COMMAND_BYTES;
pub use pieces::{Piece, pieces};

use crate::effect::{Effect, Kind};
use crate::place::Place;
use state::{State, Stream};

/// How much following one command may cost, in words expanded and commands visited.
const FUEL: usize = 20_000;
const MAX_DEPTH: usize = 48;

struct Analysis<'a, 'call> {
    place: &'a Place,
    effects: Vec<Effect<'call>>,
    /// The command being followed, as written.
    source: Rc<str>,
    fuel: usize,
    depth: usize,
    walks: usize,
    /// States at a `break`, `continue` or `return`, which rejoin the flow further out.
    jumps: Vec<State>,
    locals: Vec<String>,
    uncalled: Vec<(Rc<tree::Node>, State)>,
    /// Something has run that may have changed the file system, so what is on it now proves less.
    disk_may_differ: bool,
    opened_for_reading: bool,
}

pub(crate) fn effects_of<'call>(command: &str, cwd: &Path, place: &Place) -> Vec<Effect<'call>> {
    let mut analysis = Analysis {
        place,
        effects: Vec::new(),
        source: Rc::default(),
        fuel: FUEL,
        depth: 0,
        walks: 0,
        jumps: Vec::new(),
        locals: Vec::new(),
        uncalled: Vec::new(),
        disk_may_differ: false,
        opened_for_reading: false,
    };
    analysis.script(command, State::at(cwd));
    // A shell that stays open keeps its functions for a later call.
    while let Some((body, state)) = analysis.uncalled.pop() {
        analysis.node(&body, state, &Stream::Inherited);
    }
    if analysis.fuel == 0 {
        analysis.source = Rc::default();
        analysis.lose_track("there is too much to follow");
    }
    analysis.effects
}

impl<'call> Analysis<'_, 'call> {
    fn push(&mut self, kind: Kind<'call>, operand_of: Option<usize>) -> usize {
        self.effects.push(Effect { kind, source: self.source.clone(), operand_of });
        self.effects.len() - 1
    }

    fn not_understood(&mut self, why: impl Into<String>) {
        self.push(Kind::not_understood(why), None);
    }

    /// From here any program might run.
    fn lose_track(&mut self, why: impl Into<String>) {
        self.disk_may_differ = true;
        self.push(Kind::NotUnderstood { why: why.into(), hides_program: true }, None);
    }

    /// False once the budget is spent.
    fn spend(&mut self, amount: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(amount);
        self.fuel > 0
    }
}
