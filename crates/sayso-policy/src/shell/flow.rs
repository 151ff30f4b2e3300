//! Walks the tree along every way that the shell might take.

use std::rc::Rc;

use super::assign::Scope;
use super::builtin::is_builtin;
use super::dialect::Dialect;
use super::state::{Flow, Function, State, Stream};
use super::tree::{Branch, ForLoop, Link, Node, Piece, Redirect};
use super::{Analysis, MAX_DEPTH, Uncalled, parse};
use crate::programs::Arg;

/// A loop that has not settled after this many rounds is not understood.
const MAX_ROUNDS: usize = 8;
/// The shell calls a function with one of these names by itself, as it does with zsh's `TRAPEXIT` and its like.
#[rustfmt::skip]
const HOOKS: &[&str] = &[
    "command_not_found_handle", "command_not_found_handler", "chpwd", "precmd", "preexec", "periodic", "zshexit",
    "zshaddhistory", "zsh_directory_name",
];
/// How much of an inner script one unit of fuel parses.
const SCRIPT_BYTES_PER_FUEL: usize = 16;

impl Analysis<'_, '_> {
    pub(super) fn script(&mut self, text: &str, state: State) -> Flow {
        if self.depth > 0 {
            self.spend(text.len() / SCRIPT_BYTES_PER_FUEL);
        }
        if self.is_out_of_fuel() {
            return Flow::either(state);
        }
        let is_nested = self.depth > 0;
        let node = if is_nested { parse::parse(text, self.dialect) } else { parse::parse_placed(text, self.dialect) };
        self.node(&node, state, &Stream::Inherited)
    }

    pub(super) fn node(&mut self, node: &Node, state: State, input: &Stream) -> Flow {
        if self.depth == MAX_DEPTH {
            self.give_up();
        }
        self.spend(1 + state.weight());
        if self.is_out_of_fuel() {
            return Flow::either(state);
        }
        self.depth += 1;
        let outer_range = self.range.clone();
        if let Some(range) = node.range() {
            self.range = Some(range);
        }
        if state.values_are_lost && node.own_pieces().any(|piece| matches!(piece, Piece::Variable { .. })) {
            // The values are most likely still right, so a refusal that matches them holds.
            self.visit(node, State { values_are_lost: false, ..state.clone() }, input);
        }
        let flow = match self.dialect_that_splits(node, &state) {
            Some(others) => {
                let split = self.visit_as(others, node, state.clone(), input);
                split.join(self.visit_as(Dialect::Zsh, node, state, input))
            }
            None => self.visit(node, state, input),
        };
        self.range = outer_range;
        self.depth -= 1;
        flow
    }

    fn visit_as(&mut self, dialect: Dialect, node: &Node, state: State, input: &Stream) -> Flow {
        let outer = std::mem::replace(&mut self.dialect, dialect);
        let flow = self.visit(node, state, input);
        self.dialect = outer;
        flow
    }

    fn visit(&mut self, node: &Node, state: State, input: &Stream) -> Flow {
        match node {
            Node::Simple(simple) => self.simple(simple, state, input),
            Node::Sequence(nodes) => self.sequence(nodes, state, input.shared()),
            Node::Chain { first, rest } => self.chain(first, rest, state, input.shared()),
            Node::Not(inner) => {
                let after = self.node(inner, state, input).merged();
                Flow::either(after)
            }
            Node::Pipe(stages) => self.pipe(stages, state, input),
            Node::Subshell(inner) => {
                let output = self.node(inner, state.clone(), input).output;
                Flow::either(state).with_output(output)
            }
            Node::If(branches) => self.branches(branches, state, input.shared()),
            Node::Cases(cases) => self.cases(cases, state, input.shared()),
            Node::Either(one, other) => {
                let flow = self.node(one, state.clone(), input);
                flow.join(self.node(other, state, input))
            }
            Node::Arithmetic { expression, source, .. } => {
                self.source = source.clone();
                self.arithmetic_command(expression, state)
            }
            Node::While { condition, body } => {
                self.repeat(state, |analysis, state| analysis.while_round(condition, body, state, input))
            }
            Node::For(for_loop) => self.for_loop(for_loop, state, input.shared()),
            Node::Function { name, body } => self.define_function(name, body, state),
            Node::Redirected { inner, redirects, source, .. } => {
                self.source = source.clone();
                self.redirected(inner, redirects, state, input)
            }
            Node::Words { words, .. } => {
                for word in words {
                    self.expand_whole(word, &state);
                }
                Flow::either(state)
            }
            Node::Opaque(why) => {
                self.lose_track(*why);
                Flow::either(state)
            }
        }
    }

    fn sequence(&mut self, nodes: &[Node], state: State, input: &Stream) -> Flow {
        // With no command in it, it succeeds.
        let mut flow = Flow { failed: state.clone().ended(), ok: state, output: Stream::Other };
        for node in nodes {
            flow = self.node(node, flow.merged(), input);
        }
        flow.with_output(Stream::Other)
    }

    fn chain(&mut self, first: &Node, rest: &[Link], state: State, input: &Stream) -> Flow {
        let Flow { mut ok, mut failed, .. } = self.node(first, state, input);
        for link in rest {
            match link {
                Link::And(node) => {
                    let after = self.node(node, ok, input);
                    ok = after.ok;
                    failed = after.failed.join(failed);
                }
                Link::Or(node) => {
                    let after = self.node(node, failed, input);
                    ok = after.ok.join(ok);
                    failed = after.failed;
                }
            }
        }
        Flow { ok, failed, output: Stream::Other }
    }

    fn pipe(&mut self, stages: &[Node], state: State, input: &Stream) -> Flow {
        let mut last = Flow::either(state.clone()).with_output(input.clone());
        let outer_start = self.pipe_start;
        let start = outer_start.unwrap_or(self.effects.len());
        for stage in stages {
            last = self.node(stage, state.clone(), &last.output);
            self.pipe_start = Some(start);
        }
        self.pipe_start = outer_start;
        let output = std::mem::take(&mut last.output);
        // zsh runs the last stage in the shell itself.
        let after = if self.dialect.may_be_zsh() { state.join(last.merged()) } else { state };
        Flow::either(after).with_output(output)
    }

    fn branches(&mut self, branches: &[Branch], state: State, input: &Stream) -> Flow {
        let mut one_taken = state.clone().ended();
        let mut none_taken = state;
        for Branch { condition, body } in branches {
            let tested = self.node(condition, none_taken, input);
            let after = self.node(body, tested.ok, input).merged();
            one_taken = one_taken.join(after);
            none_taken = tested.failed;
        }
        Flow::either(one_taken.join(none_taken))
    }

    fn cases(&mut self, cases: &[Node], mut state: State, input: &Stream) -> Flow {
        for case in cases {
            let after = self.node(case, state.clone(), input).merged();
            state = state.join(after);
        }
        Flow::either(state)
    }

    fn define_function(&mut self, name: &str, body: &Rc<Node>, mut state: State) -> Flow {
        let is_hook = HOOKS.contains(&name) || name.starts_with("TRAP");
        // zsh expands the name.
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-:./".contains(c));
        if is_builtin(name, self.dialect) || is_hook || !is_plain {
            self.lose_track(format!("it redefines `{name}`"));
        }
        self.defined_functions += 1;
        let at_call = State { parameters: None, ..state.clone() };
        self.uncalled.push(Uncalled { body: body.clone(), state: at_call, dialect: self.dialect });
        state.functions.insert(name.to_owned(), Function::Defined(body.clone()));
        Flow::either(state)
    }

    fn redirected(&mut self, inner: &Node, redirects: &[Redirect], state: State, input: &Stream) -> Flow {
        let redirected_input = self.redirects(redirects, &state);
        let flow = self.node(inner, state.clone(), redirected_input.as_ref().unwrap_or(input));
        // If a redirect fails, the command is skipped.
        Flow { ok: flow.ok, failed: flow.failed.join(state), output: Stream::Other }
    }

    fn while_round(&mut self, condition: &Node, body: &Node, state: State, input: &Stream) -> State {
        // `while read` takes the paths one by one.
        let lines = if matches!(input, Stream::Paths(_)) { input } else { input.shared() };
        let tested = self.node(condition, state, lines).merged();
        let after = self.node(body, tested.clone(), input.shared()).merged();
        after.join(tested)
    }

    fn for_loop(&mut self, for_loop: &ForLoop, mut state: State, input: &Stream) -> Flow {
        let mut values: Vec<Arg> = Vec::new();
        for word in &for_loop.words {
            values.extend(self.expand(word, &state));
        }
        let first_jump = self.jumps.len();
        for value in values {
            let round = |analysis: &mut Self, mut state: State| {
                analysis.assign(&mut state, &for_loop.variable, value.clone(), Scope::Shell);
                let after = analysis.node(&for_loop.body, state, input).merged();
                analysis.with_jumps(after, first_jump)
            };
            // A value that is not known may stand for any number of rounds.
            state = if value.is_known() { round(self, state) } else { self.repeat(state, round).merged() };
        }
        Flow::either(state)
    }

    /// Goes round until another round would teach nothing new.
    fn repeat(&mut self, mut state: State, mut round: impl FnMut(&mut Self, State) -> State) -> Flow {
        for _ in 0..MAX_ROUNDS {
            let first_jump = self.jumps.len();
            let after = round(self, state.clone());
            let after = self.with_jumps(after, first_jump);
            let next = state.clone().join(after);
            if next.is_same(&state) {
                return Flow::either(next);
            }
            state = next;
        }
        self.lose_track("a loop keeps changing what its commands mean");
        Flow::either(state)
    }

    /// The jumps stay listed, since `break 2` and `return` reach further out too.
    pub(super) fn with_jumps(&mut self, state: State, first_jump: usize) -> State {
        self.spend(self.jumps.len() - first_jump);
        self.jumps[first_jump..].iter().cloned().fold(state, State::join)
    }
}
