//! What running one program does, by the table.

use std::collections::BTreeMap;

use super::run::module_word;
use super::state::{State, Stream};
use super::{Analysis, MAX_DEPTH};
use crate::effect::{Kind, Nature};
use crate::programs::{Arg, Does, Invocation, MAX_FLAGS, Role, lookup, waits_for_typing};

/// Among how many words of an unknown program's command a known program is looked for.
const WORDS_SEARCHED: usize = 8;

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
        let at = self.start_run(call.clone(), args, state, written);
        let moved = self.moved_by_flags(call, state);
        let state = moved.as_ref().unwrap_or(state);
        self.operands(at, call, state, input);
        self.tracked_files(at, call, args, state);
        if let Some(start) = hosted_start(call, args) {
            self.hosted_command(at, call, &args[start..], state);
        }
        self.finish_run(at, state);

        self.output_of(at, call, state, input).unwrap_or_default()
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

    /// Follows the command that the run at `host` runs in its turn.
    fn hosted_command(&mut self, host: usize, call: &Invocation, command: &[Arg], state: &State) {
        if call.entry.is_some() && call.own_flags().any(|flag| flag.spec.is_none()) {
            self.lose_track(format!("an unknown flag of `{}` hides what it runs", call.name()));
        }
        if command[0].text == "-" {
            self.add_risk(host, "it runs code from its input", &[]);
        }
        let first_effect = self.effects.len();
        // The host's own words hold the exported variables already.
        let inner_state = State { exported: BTreeMap::new(), ..state.clone() };
        self.with_assignments(command, inner_state, &Stream::Inherited, &[]);

        let inner_width = self.direct_grant_width(first_effect, command);
        let mut inner_risks = Vec::new();
        for effect in &mut self.effects[first_effect..] {
            if let Kind::Run(run) = &effect.kind
                && run.nature != Nature::Transparent
            {
                effect.operand_of = Some(host);
                inner_risks.extend(run.risks.iter().cloned());
            }
        }
        let Some(run) = self.run_at(host) else { return };
        let own_words = run.words.len() - command.len();
        if run.grant_width.is_some() {
            run.grant_width = inner_width.map(|width| own_words + width);
        }
        run.risks.extend(inner_risks);
    }

    /// The grant width of the first run from `first_effect` on, if that run is `command` word for word.
    fn direct_grant_width(&self, first_effect: usize, command: &[Arg]) -> Option<usize> {
        let run = self.effects[first_effect..].iter().find_map(|effect| match &effect.kind {
            Kind::Run(run) => Some(run),
            _ => None,
        })?;
        let is_direct = run.nature != Nature::Transparent && run.words.len() == command.len();
        if is_direct { run.grant_width } else { None }
    }
}

/// The word at which another command starts.
///
/// `sudo`, `npx` and the like run one. So may an unknown program that is given a known one.
fn hosted_start(call: &Invocation, args: &[Arg]) -> Option<usize> {
    let is_program_at = |at: &usize| args.get(*at).is_some_and(names_notable_program);
    match call.entry {
        Some(entry) if entry.usual_roles().contains(&Role::Command) => call.inner,
        // `python -m pip` is pip.
        Some(_) => module_word(call).filter(is_program_at),
        None => (1..WORDS_SEARCHED).find(is_program_at),
    }
}

/// Whether the word names a program of the table that may do more than read.
fn names_notable_program(arg: &Arg) -> bool {
    // As an argument, a dot is a folder.
    let entry = arg.literal().filter(|word| *word != ".").and_then(lookup);
    entry.is_some_and(|entry| entry.does != Does::Read || entry.has_subcommands())
}
