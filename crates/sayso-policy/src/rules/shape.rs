//! A deny or ask rule read as a command, so that it matches however that command is spelled.

use super::fit::{Fit, MoreOperands, Operands, fit_flags};
use super::frame::Frame;
use super::wildcard::matches;
use super::words::Words;
use crate::programs::{Arg, Does, Invocation, Positional, Role, family_name, launch_of, respelled};
use crate::run::Run;

const TYPESET_DASHES: [char; 5] = ['\u{2010}', '\u{2011}', '\u{2013}', '\u{2014}', '\u{2212}'];
/// More letters than in `-fdx` are taken for one long flag.
const LONGEST_CLUSTER: usize = 3;

#[derive(Debug, Clone)]
pub(super) struct Shape {
    call: Invocation,
    more: MoreOperands,
}

impl Shape {
    /// Each command that the words may be meant for.
    pub fn all_of(words: &Words) -> Vec<Self> {
        let mut shapes = Self::with_launched(words.as_args(), words);
        let as_meant: Vec<Arg> = words.fixed.iter().flat_map(|word| with_flag_set_free(word)).collect();
        if as_meant != words.as_args() {
            shapes.extend(Self::with_launched(as_meant, words));
        }
        shapes
    }

    /// The command as written, and then the one that its launcher or interpreter is there to run.
    fn with_launched(mut args: Vec<Arg>, words: &Words) -> Vec<Self> {
        let ends_in_star = words.takes_more || words.fixed.last().is_some_and(|last| last.ends_with('*'));
        let mut shapes = Vec::new();
        loop {
            let call = Invocation::parse(&args);
            let inner = launched_start(&call, &args);
            // More flags never make a refused command safe, and nor do more files.
            let ends_in_any_operand = call.positionals.last().is_some_and(|word| word.arg.text == "*");
            let takes_more = ends_in_star || ends_in_any_operand || names_things_one_by_one(&call);
            shapes.push(Self { call, more: if takes_more { MoreOperands::Fit } else { MoreOperands::DoNotFit } });
            let Some(start) = inner else { return shapes };
            args = respelled(&args[start..]).unwrap_or_else(|| args[start..].to_vec());
        }
    }

    pub fn program(&self) -> &str {
        family_name(&self.call.program)
    }

    /// Whether it is any shell with any arguments, and the run is a shell too.
    pub fn is_shell_like(&self, run: &Run) -> bool {
        let is_shell = |call: &Invocation| call.entry.is_some_and(|entry| entry.does == Does::Shell);
        is_shell(&self.call)
            && (is_shell(&run.invocation) || run.invocation.is("source"))
            && self.call.flags.is_empty()
            && self.call.positionals.is_empty()
    }

    pub fn fit(&self, run: &Run, frame: Frame<'_>) -> Fit {
        let call = &run.invocation;
        if !matches(self.program(), family_name(&call.program)) {
            return Fit::No;
        }
        let flags = fit_flags(&self.call.flags, call);
        if flags == Fit::No {
            return Fit::No;
        }
        let implied = run.implied.iter().map(|arg| Positional { arg: arg.clone(), at: 0, may_be_value: true });
        let got: Vec<Positional> = with_run_optional(call).into_iter().chain(implied).collect();
        let is_same =
            |wanted: &str, got: &str| frame.is_same_text(wanted, got) || frame.may_be_same_path(wanted, got, run);
        let wanted = with_run_optional(&self.call);
        let operands = Operands { wanted: &wanted, anchored: self.anchored(), more: self.more, is_same: &is_same };
        flags.min(operands.fit(&got))
    }

    /// How many words are subcommands, which count only in their own place: `git stash push` is no `git push`.
    fn anchored(&self) -> usize {
        let has_unlisted = self.call.entry.is_some_and(|entry| entry.has_subcommands());
        self.call.first_operand + usize::from(has_unlisted)
    }
}

/// A flag may be joined to a `*`, as in `push*--force`, or have the dash that a word processor made of its own.
fn with_flag_set_free(word: &str) -> Vec<Arg> {
    if let Some((before, flag)) = word.split_once("*-")
        && before.chars().all(|c| c.is_ascii_alphabetic())
    {
        let mut words = vec![Arg::known("*"), Arg::known(format!("-{flag}"))];
        if !before.is_empty() {
            words.insert(0, Arg::known(before));
        }
        return words;
    }
    let name = word.trim_start_matches(TYPESET_DASHES);
    match name.len() {
        length if length == word.len() => vec![Arg::known(word)],
        ..=LONGEST_CLUSTER => vec![Arg::known(format!("-{name}"))],
        _ => vec![Arg::known(format!("--{name}"))],
    }
}

/// `pnpm deploy` is `pnpm run deploy`.
fn with_run_optional(call: &Invocation) -> Vec<Positional> {
    let mut words = call.positionals.clone();
    if (call.is("npm run") || call.is("bun run"))
        && words.len() > call.first_operand
        && let Some(run) = words.iter_mut().find(|word| word.arg.text == "run")
    {
        run.may_be_value = true;
    }
    words
}

fn names_things_one_by_one(call: &Invocation) -> bool {
    let operands = call.operands().count();
    match call.usual_roles().last() {
        Some(Role::Ref) => operands > 1,
        Some(role) => operands > 0 && (role.is_path() || matches!(role, Role::Task | Role::Input | Role::Overwrites)),
        None => false,
    }
}

/// Where the command starts that the rule is really about, as in `npx prisma …` and `php artisan …`.
fn launched_start(call: &Invocation, args: &[Arg]) -> Option<usize> {
    let entry = call.entry?;
    let has_own_flags = call.own_flags().any(|flag| flag.role() != Some(Role::Script) && !flag.is_among("--yes"));
    let start = match launch_of(call, args) {
        Some(launch) if launch.remote.is_some() => return None,
        Some(launch) if entry.launcher || launch.is_guess || call.has_any("-m") => launch.start,
        // A script is known by its name alone only together with its own words.
        None if call.is_interpreter() => call.inner.filter(|script| script + 1 < args.len())?,
        _ => return None,
    };
    let inner = Invocation::parse(args.get(start..)?);
    // `yarn cache clean` is not about a program `cache`.
    if entry.launches.is_some() && inner.entry.is_none() {
        return None;
    }
    // Whoever refuses `uv run python` does not mean every other Python.
    let is_bare_interpreter = inner.is_interpreter() && inner.positionals.is_empty() && inner.flags.is_empty();
    (!has_own_flags && !inner.program.contains('*') && !is_bare_interpreter).then_some(start)
}
