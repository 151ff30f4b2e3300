//! Walks the tree along every way that bash might take.

use std::rc::Rc;

use super::state::{Flow, State, Stream};
use super::tree::{Node, Redirect, Simple, Word};
use super::{Analysis, MAX_DEPTH, parse};
use crate::effect::{Access, Kind};
use crate::programs::{Arg, Value, lookup};

const MAX_ROUNDS: usize = 8;

impl Analysis<'_, '_> {
    pub(super) fn script(&mut self, text: &str, state: State) -> Flow {
        if self.depth > 0 && !self.spend(text.len() / 16) {
            return Flow::either(state);
        }
        self.node(&parse::parse(text), state, &Stream::Inherited)
    }

    pub(super) fn node(&mut self, node: &Node, state: State, input: &Stream) -> Flow {
        if self.depth == MAX_DEPTH {
            self.fuel = 0;
        }
        if !self.spend(1 + state.weight()) {
            return Flow::either(state);
        }
        self.depth += 1;
        let flow = self.visit(node, state, input);
        self.depth -= 1;
        flow
    }

    fn visit(&mut self, node: &Node, mut state: State, input: &Stream) -> Flow {
        // Commands that share an input each take an unknown part of it.
        let shared = if matches!(input, Stream::Inherited) { &Stream::Inherited } else { &Stream::Other };
        match node {
            Node::Simple(simple) => self.simple(simple, state, input),
            Node::Sequence(nodes) => {
                let start = Flow { failed: state.clone().ended(), ok: state, output: Stream::Other };
                let flow = nodes.iter().fold(start, |flow, node| self.node(node, flow.merged(), shared));
                Flow { output: Stream::Other, ..flow }
            }
            Node::Chain(first, rest) => {
                let start = self.node(first, state, shared);
                rest.iter().fold(start, |before, (if_ok, node)| {
                    let (taken, skipped) = if *if_ok { (before.ok, before.failed) } else { (before.failed, before.ok) };
                    let Flow { ok, failed, .. } = self.node(node, taken, shared);
                    let (ok, failed) = if *if_ok { (ok, failed.join(skipped)) } else { (ok.join(skipped), failed) };
                    Flow { ok, failed, output: Stream::Other }
                })
            }
            Node::Not(inner) => Flow::either(self.node(inner, state, input).merged()),
            Node::Pipe(stages) => {
                let start = Flow { output: input.clone(), ..Flow::either(state.clone()) };
                let last = stages.iter().fold(start, |before, stage| self.node(stage, state.clone(), &before.output));
                // zsh runs the last stage in the shell itself.
                Flow { output: last.output.clone(), ..Flow::either(state.join(last.merged())) }
            }
            Node::Subshell(inner) => {
                Flow { output: self.node(inner, state.clone(), input).output, ..Flow::either(state) }
            }
            Node::If(branches) => {
                let mut done = state.clone().ended();
                for (condition, body) in branches {
                    let tested = self.node(condition, state, shared);
                    done = done.join(self.node(body, tested.ok, shared).merged());
                    state = tested.failed;
                }
                Flow::either(done.join(state))
            }
            Node::Cases(cases) => Flow::either(cases.iter().fold(state, |state, case| {
                let after = self.node(case, state.clone(), shared).merged();
                state.join(after)
            })),
            Node::While(condition, body) => self.repeat(state, |analysis, state| {
                let lines = if matches!(input, Stream::Paths(_)) { input } else { shared };
                let tested = analysis.node(condition, state, lines).merged();
                analysis.node(body, tested.clone(), shared).merged().join(tested)
            }),
            Node::For(name, words, body) => self.for_loop(name, words, body, state, shared),
            Node::Function(name, body) => {
                if lookup(name).is_some() || super::builtin::is_builtin(name) {
                    self.lose_track(format!("it redefines `{name}`"));
                }
                self.uncalled.push((body.clone(), State { parameters: None, ..state.clone() }));
                state.functions.insert(name.clone(), Some(body.clone()));
                Flow::either(state)
            }
            Node::Redirected(inner, redirects, source) => {
                self.source = source.clone();
                let input = self.redirects(redirects, &state).unwrap_or_else(|| input.clone());
                // If a redirect fails, the command is skipped.
                let flow = self.node(inner, state.clone(), &input);
                Flow { ok: flow.ok, failed: flow.failed.join(state), output: Stream::Other }
            }
            Node::Words(words) => {
                words.iter().for_each(|word| _ = self.expand_whole(word, &state));
                Flow::either(state)
            }
            Node::Opaque(why) => {
                self.lose_track(*why);
                Flow::either(state)
            }
        }
    }

    /// Goes round until another round would teach nothing new.
    fn repeat(&mut self, mut state: State, mut round: impl FnMut(&mut Self, State) -> State) -> Flow {
        for _ in 0..MAX_ROUNDS {
            let first_jump = self.jumps.len();
            let after = round(self, state.clone());
            let next = state.clone().join(self.with_jumps(after, first_jump));
            if next.is_same(&state) {
                return Flow::either(next);
            }
            state = next;
        }
        self.lose_track("a loop keeps changing what its commands mean");
        Flow::either(state)
    }

    /// The jumps stay listed, since `break 2` and `return` reach further out too.
    fn with_jumps(&mut self, state: State, first_jump: usize) -> State {
        self.spend(self.jumps.len() - first_jump);
        self.jumps[first_jump..].iter().cloned().fold(state, State::join)
    }

    fn for_loop(&mut self, name: &str, words: &[Word], body: &Node, state: State, input: &Stream) -> Flow {
        let values: Vec<Arg> = words.iter().flat_map(|word| self.expand(word, &state)).collect();
        let first_jump = self.jumps.len();
        Flow::either(values.into_iter().fold(state, |state, value| {
            let round = |analysis: &mut Self, mut state: State| {
                analysis.assign(&mut state, name, value.clone(), false);
                let after = analysis.node(body, state, input).merged();
                analysis.with_jumps(after, first_jump)
            };
            if value.is_known() { round(self, state) } else { self.repeat(state, round).merged() }
        }))
    }

    fn simple(&mut self, simple: &Simple, mut state: State, input: &Stream) -> Flow {
        self.source = simple.source.clone();
        let first_effect = self.effects.len();
        let declares = simple.words.first().is_some_and(|word| super::builtin::DECLARES.contains(&word.raw.as_str()));
        let mut args = Vec::with_capacity(simple.words.len());
        for word in &simple.words {
            match declares {
                true => args.push(self.expand_whole(word, &state)),
                false => args.extend(self.expand(word, &state)),
            }
        }
        let redirected = self.redirects(&simple.redirects, &state);
        let before = (!simple.redirects.is_empty() || !simple.assignments.is_empty()).then(|| state.clone());
        let mut written = Vec::new();
        for (name, word) in &simple.assignments {
            let value = self.expand_whole(word, &state);
            written.push(format!("{name}={}", value.text));
            self.assign(&mut state, name, value, !args.is_empty());
        }
        let first_run = self.effects.len();
        let mut flow = self.command(&args, state, redirected.as_ref().unwrap_or(input), &written);
        self.link_variables(first_effect, first_run);
        if let Some(before) = before {
            for (name, _) in simple.assignments.iter().filter(|_| !args.is_empty()) {
                for after in [&mut flow.ok, &mut flow.failed] {
                    after.variables.remove(name);
                    after.exported.remove(name);
                    after.exported.extend(before.exported.get_key_value(name).map(|(k, v)| (k.clone(), v.clone())));
                }
            }
            if !simple.redirects.is_empty() {
                flow.failed = flow.failed.join(before);
            }
        }
        if simple.redirects.iter().any(|redirect| matches!(redirect, Redirect::Write(word) if word.raw != "/dev/null"))
            || simple.source.contains("2>&1")
        {
            flow.output = Stream::Other;
        }
        flow
    }

    /// A rule for a command covers the variables that it is given, unless the command would only print them.
    fn link_variables(&mut self, first_effect: usize, first_run: usize) {
        let is_run =
            |at: &usize| matches!(&self.effects[*at].kind, Kind::Run(run) if run.nature == crate::effect::Nature::Acts);
        let Some(run) = (first_run..self.effects.len()).find(is_run) else { return };
        for effect in &mut self.effects[first_effect..first_run] {
            if matches!(effect.kind, Kind::Variable(_)) && Rc::ptr_eq(&effect.source, &self.source) {
                effect.operand_of.get_or_insert(run);
            }
        }
    }

    /// Runs a function, a builtin or a program. `written` is what stood before it: assignments and wrappers.
    pub(super) fn command(&mut self, args: &[Arg], state: State, input: &Stream, written: &[String]) -> Flow {
        let Some(first) = args.first() else { return Flow::either(state) };
        match first.literal().and_then(|name| state.functions.get(name)).cloned() {
            Some(Some(body)) => self.call_function(&body, &args[1..], state, input),
            Some(None) => {
                self.lose_track(format!("`{}` may or may not be a function", first.text));
                Flow::either(state)
            }
            None => self.builtin_or_program(args, state, input, written),
        }
    }

    fn call_function(&mut self, body: &Rc<Node>, args: &[Arg], mut state: State, input: &Stream) -> Flow {
        self.uncalled.retain(|(other, _)| !Rc::ptr_eq(other, body));
        let (first_jump, first_local, source) = (self.jumps.len(), self.locals.len(), self.source.clone());
        let outer = std::mem::replace(&mut state.parameters, (!args.iter().any(Arg::may_split)).then(|| args.into()));
        let after = self.node(body, state, input).merged();
        let mut after = State { parameters: outer, ..self.with_jumps(after, first_jump) };
        self.locals.drain(first_local..).for_each(|name| _ = after.variables.remove(&name));
        self.source = source;
        Flow::either(after)
    }

    /// Returns the command's input, if a redirect sets it.
    fn redirects(&mut self, redirects: &[Redirect], state: &State) -> Option<Stream> {
        let mut input = None;
        for redirect in redirects {
            let (access, word) = match redirect {
                Redirect::Read(word) => (Access::Read, word),
                Redirect::Write(word) => (Access::Write, word),
                Redirect::Text(word) => {
                    let text = self.expand_whole(word, state);
                    input = Some(if text.value == Value::Known { Stream::Text(text.text) } else { Stream::Other });
                    continue;
                }
            };
            if access == Access::Read {
                (input, self.opened_for_reading) = (Some(Stream::Inherited), true);
            }
            for file in self.expand(word, state) {
                self.touch(access, &file, None, &state.folders, None);
            }
        }
        input
    }
}
