//! Follows `bash -c` and its like into the script.

use std::rc::Rc;

use super::Analysis;
use super::builtin::PLAIN_OPTIONS;
use super::dialect::Dialect;
use super::state::{State, Stream};
use crate::programs::{Arg, Invocation};
use crate::run::Nature;

/// Where a shell gets its script.
enum Script<'a> {
    /// The operand of `-c`.
    Argument(&'a str),
    /// Known text on its input.
    Input(&'a str),
    /// A file, which is the first of these words.
    File(&'a [Arg]),
    Unknown,
}

impl Analysis<'_, '_> {
    /// `None` if the shell is to be judged like any other program.
    pub(super) fn child_shell(
        &mut self,
        call: &Invocation,
        args: &[Arg],
        state: &State,
        input: &Stream,
        written: &[String],
    ) -> Option<Stream> {
        let operands = &args[call.inner.unwrap_or(args.len())..];
        let starts_with_option = operands.first().is_some_and(|first| first.text.starts_with('+'));
        if call.has_any("--version") || (starts_with_option && !call.has_any("-c")) {
            return None;
        }
        // `-o` can turn on any other reading, such as zsh's `globsubst`.
        let mut options =
            call.own_flags().filter(|flag| flag.is_among("-o")).map(|flag| flag.value.as_ref()?.literal());
        if !options.all(|option| option.is_some_and(|option| PLAIN_OPTIONS.contains(&option))) {
            self.lose_track(format!("an option changes how `{}` reads its script", call.program));
        }
        let script = match script_of(call, operands, input) {
            Script::Argument(script) => script,
            Script::Input(script) => {
                // A command in the script can swallow its next lines, so reading it proves too little to allow.
                let at = self.start_run(call.clone(), args, state, written);
                self.add_risk(at, "it runs a script from its input", &[]);
                script
            }
            Script::File(command) => {
                // So that a refusal of `deploy.sh` holds for `bash deploy.sh` too.
                self.plain_run(command, Nature::Transparent);
                return None;
            }
            Script::Unknown => {
                self.plain_run(args, Nature::Transparent);
                self.lose_track(format!("the script that `{}` runs cannot be told", call.program));
                return Some(Stream::Other);
            }
        };
        self.plain_run(args, Nature::Transparent);
        let child = State { parameters: parameters_of(call, operands), ..inherited_from(state) };
        let outer_source = self.source.clone();
        let was_in_function = self.in_function;
        self.in_function = false;
        let outer_dialect = std::mem::replace(&mut self.dialect, Dialect::of_program(&call.program));
        self.script(script, child);
        self.dialect = outer_dialect;
        self.in_function = was_in_function;
        self.source = outer_source;
        Some(Stream::Other)
    }
}

fn script_of<'a>(call: &Invocation, operands: &'a [Arg], input: &'a Stream) -> Script<'a> {
    if call.has_any("-c") {
        return match operands.first().and_then(Arg::literal) {
            // A flag between `-c` and the script, or `+o`, moves which word the script is.
            Some(script) if !script.starts_with(['+', '-']) => Script::Argument(script),
            _ => Script::Unknown,
        };
    }
    // A lone `-` only ends the options.
    let operands = match operands {
        [first, rest @ ..] if first.text == "-" => rest,
        all => all,
    };
    if let Some(file) = operands.first() {
        // A word whose value is not known may turn out to be `-c`.
        if !file.is_known() {
            return Script::Unknown;
        }
        let reads_input = file.text.starts_with("/dev/") || file.text == "-" || call.has_any("-s");
        if !reads_input {
            return Script::File(operands);
        }
    }
    match input {
        Stream::Text(text) => Script::Input(text),
        _ => Script::Unknown,
    }
}

/// `$1` and those after it, if they can be told.
fn parameters_of(call: &Invocation, operands: &[Arg]) -> Option<Rc<[Arg]>> {
    if !call.has_any("-c") || operands.iter().any(Arg::is_unknown_words) {
        return None;
    }
    let given = match operands {
        [_script, _its_name, given @ ..] => given,
        _ => &[],
    };
    // Paths that were found move the parameters beside them, unless they stand alone.
    if given.len() > 1 && given.iter().any(Arg::may_split) {
        return None;
    }
    Some(given.into())
}

/// What a new shell knows when it starts.
fn inherited_from(parent: &State) -> State {
    let mut child = State { folders: parent.folders.clone(), exported: parent.exported.clone(), ..State::default() };
    for name in parent.exported.keys() {
        if parent.variables.contains_key(name) {
            child.variables.insert(name.clone(), Arg::unknown_variable(name));
        }
    }
    child
}
