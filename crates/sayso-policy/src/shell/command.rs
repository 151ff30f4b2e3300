//! Follows one simple command: its words, redirects and assignments, and then what it calls.

use std::rc::Rc;

use super::Analysis;
use super::assign::Scope;
use super::builtin::DECLARES;
use super::state::{Flow, Function, State, Stream};
use super::tree::{Assignment, Node, Redirect, Simple, Word};
use crate::effect::{Access, Effect, Kind};
use crate::programs::Arg;
use crate::run::Nature;

impl Analysis<'_, '_> {
    pub(super) fn simple(&mut self, simple: &Simple, mut state: State, input: &Stream) -> Flow {
        self.source = simple.source.clone();
        let first_effect = self.effects.len();
        let args = self.arguments(&simple.words, &state);
        let redirected_input = self.redirects(&simple.redirects, &state);

        let has_redirects = !simple.redirects.is_empty();
        let before = if has_redirects || !simple.assignments.is_empty() { Some(state.clone()) } else { None };
        // Assignments before a command are for that command alone.
        let scope = if args.is_empty() { Scope::Shell } else { Scope::Environment };
        let written = self.assignments(&simple.assignments, &mut state, scope);

        let first_run = self.effects.len();
        self.fed_by = self.pipe_start.unwrap_or(first_effect)..first_run;
        let mut flow = self.command(&args, state, redirected_input.as_ref().unwrap_or(input), &written);
        self.link_variables(first_effect, first_run);

        if let Some(before) = before {
            if scope == Scope::Environment {
                undo_assignments(&simple.assignments, &before, &mut flow.ok);
                undo_assignments(&simple.assignments, &before, &mut flow.failed);
            }
            // If a redirect fails, the command is skipped.
            if has_redirects {
                flow.failed = flow.failed.join(before);
            }
        }
        if redirects_output(simple) {
            flow.output = Stream::Other;
        }
        flow
    }

    fn arguments(&mut self, words: &[Word], state: &State) -> Vec<Arg> {
        // `export a=$b` is an assignment, so it is not split.
        let declares = words.first().is_some_and(|word| DECLARES.contains(&word.raw.as_str()));
        let mut args = Vec::with_capacity(words.len());
        for word in words {
            if declares {
                args.push(self.expand_whole(word, state));
            } else {
                args.extend(self.expand(word, state));
            }
        }
        args
    }

    /// Makes the assignments, and returns each as `name=value`.
    fn assignments(&mut self, assignments: &[Assignment], state: &mut State, scope: Scope) -> Vec<String> {
        let mut written = Vec::new();
        for Assignment { name, value } in assignments {
            let value = self.expand_whole(value, state);
            written.push(format!("{name}={}", value.text));
            self.assign(state, name, value, scope);
        }
        written
    }

    /// A rule for a command covers the variables that it is given, unless the command would only print them.
    fn link_variables(&mut self, first_effect: usize, first_run: usize) {
        let acts = |effect: &Effect<'_>| matches!(&effect.kind, Kind::Run(run) if run.nature == Nature::Acts);
        let Some(offset) = self.effects[first_run..].iter().position(acts) else { return };
        for effect in &mut self.effects[first_effect..first_run] {
            let is_own_variable = matches!(effect.kind, Kind::Variable(_)) && Rc::ptr_eq(&effect.source, &self.source);
            if is_own_variable {
                effect.operand_of.get_or_insert(first_run + offset);
            }
        }
    }

    /// Runs a function, a builtin or a program. `written` is what stood before it: assignments and wrappers.
    fn command(&mut self, args: &[Arg], state: State, input: &Stream, written: &[String]) -> Flow {
        let Some((first, rest)) = args.split_first() else { return Flow::either(state) };
        let function = first.literal().and_then(|name| state.functions.get(name)).cloned();
        match function {
            Some(Function::Defined(body)) => self.call_function(&body, rest, state, input),
            Some(Function::Doubtful) => {
                self.lose_track(format!("`{}` may or may not be a function", first.text));
                Flow::either(state)
            }
            None => self.builtin_or_program(args, state, input, written),
        }
    }

    fn call_function(&mut self, body: &Rc<Node>, args: &[Arg], mut state: State, input: &Stream) -> Flow {
        self.uncalled.retain(|uncalled| !Rc::ptr_eq(&uncalled.body, body));
        let first_jump = self.jumps.len();
        let first_local = self.locals.len();
        let outer_source = self.source.clone();
        let was_in_function = self.in_function;
        self.in_function = true;
        let outer_parameters = state.parameters.take();
        if !args.iter().any(Arg::may_split) {
            state.parameters = Some(args.into());
        }

        let at_end = self.node(body, state, input).merged();
        let mut after = self.with_jumps(at_end, first_jump);

        after.parameters = outer_parameters;
        for name in self.locals.drain(first_local..) {
            after.variables.remove(&name);
        }
        self.in_function = was_in_function;
        self.source = outer_source;
        Flow::either(after)
    }

    /// Returns the command's input, if a redirect sets it.
    pub(super) fn redirects(&mut self, redirects: &[Redirect], state: &State) -> Option<Stream> {
        let mut input = None;
        for redirect in redirects {
            match redirect {
                Redirect::Read(word) => {
                    input = Some(Stream::File);
                    self.opened_for_reading = true;
                    self.open(Access::Read, word, state);
                }
                Redirect::Write(word) => self.overwrite(word, state),
                Redirect::Append(word) => self.open(Access::Write, word, state),
                Redirect::Text(word) => {
                    let text = self.expand_whole(word, state);
                    input = Some(if text.is_known() { Stream::Text(text.text) } else { Stream::Other });
                }
            }
        }
        input
    }

    fn overwrite(&mut self, word: &Word, state: &State) {
        for file in self.expand(word, state) {
            let first = self.effects.len();
            self.touch(Access::Write, &file, None, &state.folders, None);
            for effect in self.effects.iter_mut().skip(first) {
                effect.empties_file = true;
            }
        }
    }

    fn open(&mut self, access: Access, word: &Word, state: &State) {
        for file in self.expand(word, state) {
            self.touch(access, &file, None, &state.folders, None);
        }
    }
}

fn undo_assignments(assignments: &[Assignment], before: &State, after: &mut State) {
    for Assignment { name, .. } in assignments {
        after.variables.remove(name);
        after.exported.remove(name);
        if let Some(value) = before.exported.get(name) {
            after.exported.insert(name.clone(), value.clone());
        }
    }
}

/// Whether what comes out may differ from what the program prints.
fn redirects_output(simple: &Simple) -> bool {
    let writes_file = |redirect: &Redirect| matches!(redirect, Redirect::Write(word) | Redirect::Append(word) if word.raw != "/dev/null");
    simple.redirects.iter().any(writes_file) || simple.source.contains("2>&1")
}
