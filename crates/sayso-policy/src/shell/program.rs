//! What running one program does, by the table.

use std::ops::Range;
use std::rc::Rc;

use super::state::{State, Stream};
use super::{Analysis, MAX_DEPTH};
use crate::effect::Kind;
use crate::programs::{Arg, Invocation, MAX_FLAGS, Role, danger, launch_of, respelled, waits_for_typing};
use crate::run::Grant;

impl Analysis<'_, '_> {
    /// Follows a program, and returns what it prints.
    pub(super) fn program(&mut self, args: &[Arg], state: &State, input: &Stream, written: &[String]) -> Stream {
        let Some(first) = args.first() else { return Stream::Other };
        self.spend(args.len());
        if self.is_out_of_fuel() {
            return Stream::Other;
        }
        if !first.is_known() {
            self.lose_track(format!("the program `{}` cannot be told", first.text));
            return Stream::Other;
        }
        if self.depth >= MAX_DEPTH {
            self.give_up();
            return Stream::Other;
        }
        let as_passed = args;
        let usual = respelled(args);
        let args = usual.as_deref().unwrap_or(args);
        let call = Invocation::parse(args);
        self.spend(call.flags.len());
        if self.is_out_of_fuel() {
            return Stream::Other;
        }
        if call.flags.len() > MAX_FLAGS {
            self.lose_track(format!("it has more than {MAX_FLAGS} flags"));
            return Stream::Other;
        }
        let first_effect = self.effects.len();
        self.depth += 1;
        let output = match self.wrapper(&call, args, state, input, written) {
            Some(output) => output,
            None => self.own_work(&call, args, state, input, written),
        };
        self.depth -= 1;
        self.mark_exit(first_effect, &call, as_passed, state, written);
        if matches!(input, Stream::Inherited)
            && waits_for_typing(&call, args)
            && let Some(run) = self.run_at(first_effect)
        {
            run.invocation.takes_typing = true;
        }
        output
    }

    fn own_work(
        &mut self,
        call: &Invocation,
        args: &[Arg],
        state: &State,
        input: &Stream,
        written: &[String],
    ) -> Stream {
        let moved = self.moved_by_flags(call, state);
        let state = moved.as_ref().unwrap_or(state);
        let at = self.start_run(call.clone(), args, state, written);
        self.operands(at, call, args, state, input);
        self.tracked_files(at, call, args, state);
        if let Some(launch) = launch_of(call, args) {
            self.hosted_command(at, call, launch, args, state);
        } else if call.is("ssh") {
            self.hosted_input(at, input);
        }
        self.disguised_command(at, call, args, state);
        self.weigh_input(at, args, input);
        self.finish_run(at, state);

        self.output_of(at, call, state, input).unwrap_or_default()
    }

    /// What a program is fed, or given unseen, is not in its words, so a grant of just those would cover too much.
    fn weigh_input(&mut self, at: usize, args: &[Arg], input: &Stream) {
        let Some(run) = self.run_at(at) else { return };
        let is_exact = run.grant == Grant::Words || !run.risks.is_empty();
        if is_exact && (!matches!(input, Stream::Inherited) || !args.iter().all(Arg::is_known)) {
            run.grant = Grant::WholeCall;
        }
        let fed_by = run.fed_by.clone();
        let Some(text) = self.text_fed(input, fed_by) else { return };
        let mut has_client = false;
        // `docker exec` and its like pass their input on.
        for inner in at..self.effects.len() {
            if let Some(run) = self.run_at(inner) {
                run.input = Some(text.clone());
                has_client |= run.may_be_client();
            }
        }
        if let Some(statement) = danger::in_statement(&text).filter(|_| has_client)
            && let Some(run) = self.run_at(at)
        {
            run.grant = Grant::WholeCall;
            self.add_risk(at, &format!("its input holds `{statement}`"), &[]);
        }
    }

    /// What is known of a program's input: a heredoc, or the words of an `echo` among the effects that feed it.
    fn text_fed(&self, input: &Stream, fed_by: Range<usize>) -> Option<Rc<str>> {
        match input {
            Stream::Text(text) => return Some(text.as_str().into()),
            Stream::Inherited | Stream::File => return None,
            _ => {}
        }
        let mut words = Vec::new();
        for effect in self.effects.get(fed_by)? {
            if let Kind::Run(run) = &effect.kind
                && matches!(run.invocation.program.as_str(), "echo" | "printf")
            {
                words.extend(run.words.iter().skip(1).map(String::as_str));
            }
        }
        (!words.is_empty()).then(|| words.join(" ").into())
    }

    /// The state in the program's own folder, if a flag such as `git -C` moves it.
    fn moved_by_flags(&self, call: &Invocation, state: &State) -> Option<State> {
        let mut moved = None;
        for flag in call.flags_with_role(Role::Cwd) {
            let from = moved.as_ref().unwrap_or(state);
            moved = flag.value.as_ref().map(|folder| self.moved_to(folder, from));
        }
        moved
    }
}
