//! Programs that are there to run another, such as `env`, `timeout` and `xargs`.

use super::Analysis;
use super::assign::Scope;
use super::state::{State, Stream};
use super::variables::is_name;
use crate::programs::{Arg, Class, Does, Invocation, Role, Value};
use crate::run::Nature;

impl Analysis<'_, '_> {
    /// Follows a wrapper into its command. `None` if this is no wrapper, or has nothing to wrap.
    pub(super) fn wrapper(
        &mut self,
        call: &Invocation,
        args: &[Arg],
        state: &State,
        input: &Stream,
        written: &[String],
    ) -> Option<Stream> {
        let entry = call.entry?;
        if !matches!(entry.does, Does::Wrap | Does::Shell | Does::Find) {
            return None;
        }
        // One from some other folder needs a rule of its own, and probably still runs what it is given.
        if !call.is_system_program() {
            let at = self.start_run(call.clone(), args, state, written);
            self.finish_run(at, state);
        }
        if entry.does == Does::Find {
            return Some(self.find(entry, args, state, written));
        }
        if !own_words_are_clear(call, args) && !call.has_any("--version") {
            self.plain_run(args, Nature::Transparent);
            self.lose_track(format!("an argument of `{}` hides what it runs", call.program));
            return Some(Stream::Other);
        }
        if entry.does == Does::Shell {
            return self.child_shell(call, args, state, input, written);
        }
        self.wrapped_command(call, args, state, input, written)
    }

    fn wrapped_command(
        &mut self,
        call: &Invocation,
        args: &[Arg],
        state: &State,
        input: &Stream,
        written: &[String],
    ) -> Option<Stream> {
        let (own, inner) = args.split_at(call.inner?);
        let only_assigns = inner.iter().all(|arg| arg.text.contains('='));
        if only_assigns {
            return None;
        }
        self.plain_run(args, Nature::Transparent);
        let own_words = own.iter().map(|arg| arg.text.clone());
        let written: Vec<String> = written.iter().cloned().chain(own_words).collect();
        let folder = call.flags_with_role(Role::Cwd).last().and_then(|flag| flag.value.as_ref());
        let state = match folder {
            Some(folder) => self.moved_to(folder, state),
            None => state.clone(),
        };
        let output = if call.is("xargs") {
            self.program(&xargs_command(call, inner, input), &state, &Stream::Inherited, &written)
        } else if call.is("env") {
            self.with_assignments(inner, state, input, &written)
        } else {
            self.program(inner, &state, input, &written)
        };
        Some(output)
    }

    /// Runs a command that may start with `NAME=value` words.
    pub(super) fn with_assignments(
        &mut self,
        args: &[Arg],
        mut state: State,
        input: &Stream,
        written: &[String],
    ) -> Stream {
        let mut written = written.to_vec();
        for (at, arg) in args.iter().enumerate() {
            let Some((name, text)) = split_assignment(arg) else {
                return self.program(&args[at..], &state, input, &written);
            };
            self.assign(&mut state, name, arg.with_text(text), Scope::Environment);
            written.push(arg.text.clone());
        }
        Stream::Other
    }
}

/// Whether it is certain at which word the inner command starts, and that the wrapper adds nothing to it.
fn own_words_are_clear(call: &Invocation, args: &[Arg]) -> bool {
    let own = &args[..call.inner.unwrap_or(args.len())];
    call.own_flags().all(|flag| flag.class() == Some(Class::Harmless))
        && !own.iter().any(Arg::may_split)
        && call.operands().all(|word| word.arg.is_known())
}

/// The two sides of a word that is surely one `NAME=value`.
fn split_assignment(arg: &Arg) -> Option<(&str, &str)> {
    if arg.may_split() {
        return None;
    }
    arg.text.split_once('=').filter(|(name, _)| arg.is_known() || is_name(name))
}

/// The command that `xargs` runs, given its input.
fn xargs_command(xargs: &Invocation, command: &[Arg], input: &Stream) -> Vec<Arg> {
    let item = xargs_item(xargs, input);
    let mut replacing_flags = xargs.own_flags().filter(|flag| flag.is_among("-I -i -J"));
    let Some(flag) = replacing_flags.next() else {
        return command.iter().cloned().chain([item]).collect();
    };
    let mark = match &flag.value {
        Some(value) => value.literal(),
        None => Some("{}"),
    };
    let has_second_mark = replacing_flags.next().is_some();
    // A later -L or -n turns replacing off, and the items are appended after all.
    let may_append = xargs.has_any("-L -n");
    match mark {
        Some(mark) if !has_second_mark && !may_append => replaced(command, mark, &item),
        _ => vec![Arg::unknown_words("{}")],
    }
}

/// What `xargs` makes of its input.
fn xargs_item(xargs: &Invocation, input: &Stream) -> Arg {
    let Stream::Paths(feed) = input else { return Arg::unknown_words("{}") };
    let takes_nulls = xargs.has_any("-0");
    if feed.null_separated != takes_nulls || xargs.has_any("-d") {
        return Arg::unknown_words("{}");
    }
    if takes_nulls { Arg::found(feed) } else { Arg::found_and_split(feed) }
}

/// The command with `item` in the place of each `mark`.
pub(super) fn replaced(command: &[Arg], mark: &str, item: &Arg) -> Vec<Arg> {
    command.iter().map(|arg| replaced_in_word(arg, mark, item)).collect()
}

fn replaced_in_word(arg: &Arg, mark: &str, item: &Arg) -> Arg {
    if arg.text == mark {
        return item.clone();
    }
    if !arg.text.contains(mark) {
        return arg.clone();
    }
    let may_be_flag = arg.text.starts_with(mark) || arg.text.starts_with('-');
    Arg { text: arg.text.clone(), value: Value::Unknown { splits: false, may_be_flag } }
}
