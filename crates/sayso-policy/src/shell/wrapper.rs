//! Programs that are there to run another: `env`, `xargs`, `bash -c`, `find -exec`.

use std::rc::Rc;

use super::Analysis;
use super::state::{State, Stream};
use super::variables::is_name;
use crate::effect::{Access, Nature};
use crate::programs::{Arg, Class, Does, Entry, Feed, Invocation, Role, Value, find};
use crate::walk::Walk;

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
        let entry = call.entry.filter(|entry| matches!(entry.does, Does::Wrap | Does::Shell | Does::Find))?;
        // One from some other folder needs a rule of its own, and probably still runs what it is given.
        if !call.is_system_program() {
            let (at, _) = self.start_run(call.clone(), args, state, written);
            self.finish_run(at, state);
        }
        let is_clear = call.own_flags().all(|flag| flag.spec.is_some_and(|spec| spec.class == Class::Harmless))
            && !args[..call.inner.unwrap_or(args.len())].iter().any(Arg::may_split)
            && call.operands().all(|word| word.arg.is_known());
        match entry.does {
            Does::Find => Some(self.find(entry, args, state, written).unwrap_or_default()),
            Does::Wrap | Does::Shell if !is_clear && !call.has_any("--version") => {
                self.plain_run(args, Nature::Transparent);
                self.lose_track(format!("an argument of `{}` hides what it runs", call.program));
                Some(Stream::Other)
            }
            Does::Shell => self.shell(call, args, state, input, written),
            Does::Wrap => {
                let (own, inner) = args.split_at(call.inner?);
                if inner.iter().all(|arg| arg.text.contains('=')) {
                    return None;
                }
                self.plain_run(args, Nature::Transparent);
                let written: Vec<String> =
                    written.iter().cloned().chain(own.iter().map(|arg| arg.text.clone())).collect();
                let folder = call
                    .own_flags()
                    .filter(|flag| flag.role() == Some(Role::Cwd))
                    .last()
                    .and_then(|flag| flag.value.as_ref());
                let state = folder.map_or_else(|| state.clone(), |folder| self.moved_to(folder, state));
                Some(match entry.is("xargs") {
                    true => self.program(&fed(call, inner, input), &state, &Stream::Inherited, &written),
                    false if entry.is("env") => self.with_assignments(inner, state, input, &written),
                    false => self.program(inner, &state, input, &written),
                })
            }
            _ => None,
        }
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
            match arg.text.split_once('=').filter(|_| !arg.may_split()) {
                Some((name, text)) if arg.is_known() || is_name(name) => {
                    self.assign(&mut state, name, Arg { text: text.to_owned(), value: arg.value.clone() }, true);
                    written.push(arg.text.clone());
                }
                _ => return self.program(&args[at..], &state, input, &written),
            }
        }
        Stream::Other
    }

    fn shell(
        &mut self,
        call: &Invocation,
        args: &[Arg],
        state: &State,
        input: &Stream,
        written: &[String],
    ) -> Option<Stream> {
        let operands = &args[call.inner.unwrap_or(args.len())..];
        // A lone `-` only ends the options.
        let from_file = &operands[usize::from(operands.first().is_some_and(|first| first.text == "-"))..];
        let reads_input = from_file.first().is_none_or(|file| file.text.starts_with("/dev/") || file.text == "-")
            || call.has_any("-s");
        let script = match (call.has_any("-c"), input) {
            _ if call.has_any("--version")
                || operands.first().is_some_and(|first| first.text.starts_with('+')) && !call.has_any("-c") =>
            {
                return None;
            }
            // A flag between `-c` and the script, or `+o`, moves which word the script is.
            (true, _) => operands.first().and_then(Arg::literal).filter(|script| !script.starts_with(['+', '-'])),
            // A word whose value is not known may turn out to be `-c`.
            (false, _) if from_file.first().is_some_and(|file| !file.is_known()) => None,
            (false, _) if !reads_input => {
                // So that a refusal of `deploy.sh` holds for `bash deploy.sh` too.
                self.plain_run(from_file, Nature::Transparent);
                return None;
            }
            (false, Stream::Text(text)) => {
                // A command in the script can swallow its next lines, so reading it proves too little to allow.
                let (at, _) = self.start_run(call.clone(), args, state, written);
                self.add_risk(at, "it runs a script from its input", &[]);
                Some(text.as_str())
            }
            (false, _) => None,
        };
        self.plain_run(args, Nature::Transparent);
        let Some(script) = script else {
            self.lose_track(format!("the script that `{}` runs cannot be told", call.program));
            return Some(Stream::Other);
        };
        let parameters = (!operands.iter().any(|arg| matches!(arg.value, Value::Unknown { splits: true, .. }))
            && call.has_any("-c"))
        .then(|| operands.get(2..).unwrap_or_default())
        .filter(|given| !given.iter().any(Arg::may_split) || given.len() == 1);
        let mut child = State { folders: state.folders.clone(), exported: state.exported.clone(), ..State::default() };
        child.parameters = parameters.map(Rc::from);
        child.variables = state
            .exported
            .iter()
            .filter(|(name, _)| state.variables.contains_key(*name))
            .map(|(name, _)| (name.clone(), Arg::unknown(format!("${name}"), false)))
            .collect();
        let source = self.source.clone();
        self.script(script, child);
        self.source = source;
        Some(Stream::Other)
    }

    fn find(&mut self, entry: &Entry, args: &[Arg], state: &State, written: &[String]) -> Option<Stream> {
        let (at, _) = self.start_run(Invocation::parse(&args[..1]), args, state, written);
        if let Some(run) = self.run_at(at) {
            run.invocation = Invocation::parse(args);
        }
        let Some(search) = find::parse(args, entry) else {
            self.lose_track("an argument of `find` is unknown or cannot be told");
            return None;
        };
        let here = Arg::known(".");
        let roots = if search.roots.is_empty() { vec![&here] } else { search.roots };
        let walk = Walk { globs: search.names, ..Walk::default() };
        for flag in &search.risky {
            self.add_risk(at, &format!("`{flag}` is a riskier form"), &[flag]);
        }
        for root in &roots {
            match search.risky.contains(&"-delete") {
                true => self.touch(Access::Write, root, Some(walk.clone()), &state.folders, Some(at)),
                false => {
                    let links = search.follows_links.then(|| Walk { follow_links: true, ..Walk::default() });
                    self.touch(Access::List, root, links, &state.folders, Some(at));
                }
            }
        }
        for (_, path) in search.paths.iter().filter(|(role, _)| *role == Role::Write) {
            self.touch(Access::Write, path, None, &state.folders, Some(at));
        }
        self.finish_run(at, state);
        let feed = state.only_folder().and_then(|cwd| {
            let roots = roots.iter().map(|root| Some(cwd.real.join(root.literal()?))).collect::<Option<_>>()?;
            let walk = Walk { follow_links: search.follows_links, opens_links: true, ..walk };
            Some(Feed { roots, cwd: cwd.real.clone(), walk, null_separated: search.null_separated })
        });
        for (command, in_its_folder) in search.commands {
            let found = feed.as_ref().map_or_else(|| Arg::unknown("{}", true), |feed| Arg::found(feed, false));
            let folders = if in_its_folder { Rc::default() } else { state.folders.clone() };
            self.program(
                &replaced(command, "{}", &found),
                &State { folders, ..state.clone() },
                &Stream::Inherited,
                &[],
            );
        }
        feed.filter(|_| !search.prints_more).map(|feed| Stream::Paths(feed.into()))
    }
}

/// The command that `xargs` runs, given its input.
fn fed(xargs: &Invocation, command: &[Arg], input: &Stream) -> Vec<Arg> {
    let takes_nulls = xargs.has_any("-0");
    let item = match input {
        Stream::Paths(feed) if feed.null_separated == takes_nulls && !xargs.has_any("-d") => {
            Arg::found(feed, !takes_nulls)
        }
        _ => Arg::unknown("{}", true),
    };
    let mut marks = xargs.own_flags().filter(|flag| flag.is_among("-I -i -J"));
    match (marks.next().map(|flag| flag.value.as_ref().map_or(Some("{}"), Arg::literal)), marks.next()) {
        // A later -L or -n turns replacing off, and the items are appended after all.
        (Some(Some(mark)), None) if !xargs.has_any("-L -n") => replaced(command, mark, &item),
        (Some(_), _) => vec![Arg::unknown("{}", true)],
        (None, _) => command.iter().cloned().chain([item]).collect(),
    }
}

fn replaced(command: &[Arg], mark: &str, item: &Arg) -> Vec<Arg> {
    let replace = |arg: &Arg| match arg.text.find(mark) {
        Some(_) if arg.text == mark => item.clone(),
        Some(at) => Arg {
            text: arg.text.clone(),
            value: Value::Unknown { splits: false, may_be_flag: at == 0 || arg.text.starts_with('-') },
        },
        None => arg.clone(),
    };
    command.iter().map(replace).collect()
}
