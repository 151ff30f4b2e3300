//! Records that a program runs: the words that rules see, and how much of them a grant should fix.

use std::path::Path;

use super::Analysis;
use super::risk::{nature_of, risks_of};
use super::state::State;
use super::variables::is_far_reaching;
use crate::disk;
use crate::effect::{Access, Kind, Nature, Risk, Run};
use crate::place::Target;
use crate::programs::{Arg, Class, Does, Entry, Invocation, Role};

impl Analysis<'_, '_> {
    /// Records a builtin or a wrapper, so that deny and ask rules see it.
    pub(super) fn plain_run(&mut self, args: &[Arg], nature: Nature) {
        let words = args.iter().map(|arg| arg.text.clone()).collect();
        let invocation = Invocation::parse(args);
        self.spend(args.len());
        let run = Run { invocation, words, written: None, nature, risks: Vec::new(), grant_width: Some(1) };
        self.push(Kind::Run(run.into()), None);
    }

    /// Adds the run, and returns its index.
    pub(super) fn start_run(&mut self, call: Invocation, args: &[Arg], state: &State, written: &[String]) -> usize {
        let words = words_for_rules(&call, args, state);
        let written = words_as_written(&words, args, state, written);
        let grant_width = grant_width(&call, args, state);
        let risks = risks_of(&call);
        let nature = match nature_of(&call, state) {
            Nature::ReadOnly if !risks.is_empty() => Nature::Acts,
            nature => nature,
        };
        let run = Run { invocation: call, words, written, nature, risks, grant_width };
        self.push(Kind::Run(run.into()), None)
    }

    /// A rule for a program holds only in the workspace.
    pub(super) fn finish_run(&mut self, at: usize, state: &State) {
        let Some(run) = self.run_at(at) else { return };
        let uses_repo = run.invocation.program == "git" && run.invocation.first_operand > 0;
        if uses_repo && run.nature == Nature::ReadOnly && state.folders.iter().any(|folder| is_planted(&folder.real)) {
            run.nature = Nature::Acts;
        }
        let acts = run.nature != Nature::ReadOnly;
        if !acts && !uses_repo {
            return;
        }
        self.disk_may_differ |= acts;
        if state.folders.is_empty() {
            self.not_understood("the folder that it runs in cannot be told");
        }
        let access = if acts { Access::WorkIn } else { Access::Read };
        for folder in state.folders.iter() {
            let works_at_start = acts && folder.real == self.place.start;
            if !self.place.contains(&folder.real) && !works_at_start {
                self.push(Kind::Path(access, Target::plain(&folder.real), None), None);
            }
        }
    }

    pub(super) fn run_at(&mut self, at: usize) -> Option<&mut Run> {
        match &mut self.effects.get_mut(at)?.kind {
            Kind::Run(run) => Some(run),
            _ => None,
        }
    }

    /// The run at `at` does more than read.
    pub(super) fn mark_as_acting(&mut self, at: usize) {
        if let Some(run) = self.run_at(at)
            && run.nature == Nature::ReadOnly
        {
            run.nature = Nature::Acts;
        }
    }

    pub(super) fn add_risk(&mut self, at: usize, what: &str, spellings: &[&str]) {
        let Some(run) = self.run_at(at) else { return };
        if run.nature != Nature::ChangesGate {
            run.nature = Nature::Acts;
        }
        let spellings = spellings.iter().copied().map(str::to_owned).collect();
        run.risks.push(Risk { what: what.to_owned(), spellings });
    }
}

/// A folder laid out as a bare repository brings its own config, which can name programs for git to run.
fn is_planted(folder: &Path) -> bool {
    let mut below_git_root = folder.ancestors().take_while(|up| !disk::exists(&up.join(".git")));
    below_git_root.any(|up| disk::is_file(&up.join("HEAD")))
}

/// Whether the word belongs to a flag that rules look past.
fn is_global_flag_word(call: &Invocation, at: usize) -> bool {
    call.own_flags().any(|flag| flag.words.contains(&at) && flag.class() == Some(Class::Global))
}

/// The variables that matter, then the command without its global flags.
fn words_for_rules(call: &Invocation, args: &[Arg], state: &State) -> Vec<String> {
    let mut words = Vec::with_capacity(state.exported.len() + args.len());
    for (name, value) in &state.exported {
        words.push(format!("{name}={}", value.text));
    }
    words.push(call.written_program.clone());
    for (at, arg) in args.iter().enumerate().skip(1) {
        if !is_global_flag_word(call, at) {
            words.push(arg.text.clone());
        }
    }
    words
}

/// The command with what stood before it, if that differs from `words` and a rule could spell it.
fn words_as_written(words: &[String], args: &[Arg], state: &State, written: &[String]) -> Option<Vec<String>> {
    let is_rewritten = !written.is_empty() || words.len() != args.len() || words[0] != args[0].text;
    // Only what is on the command line itself can be spelled out in a rule.
    let is_on_line = |name: &String| written.iter().any(|word| word.split('=').next() == Some(name));
    if !is_rewritten || !state.exported.keys().all(is_on_line) {
        return None;
    }
    let own_words = args.iter().map(|arg| arg.text.clone());
    Some(written.iter().cloned().chain(own_words).collect())
}

/// How many of the words for rules a grant should fix. `None` if only the exact command is safe to grant.
fn grant_width(call: &Invocation, args: &[Arg], state: &State) -> Option<usize> {
    if call.program.contains('=') || state.exported.keys().any(|name| is_far_reaching(name)) {
        return None;
    }
    let last = match call.entry {
        Some(entry) => last_fixed_word(call, entry, args)?,
        None if args.get(1).is_some_and(looks_like_subcommand) => 1,
        None => 0,
    };
    let fixed_words = (0..=last).filter(|at| !is_global_flag_word(call, *at)).count();
    Some(state.exported.len() + fixed_words)
}

fn looks_like_subcommand(arg: &Arg) -> bool {
    let Some(word) = arg.literal() else { return false };
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_lowercase() || "-_:".contains(c))
}

/// The index of the last word that a grant should fix: the subcommand, or the script or task after it.
fn last_fixed_word(call: &Invocation, entry: &Entry, args: &[Arg]) -> Option<usize> {
    let may_be_more_than_a_read = entry.does == Does::Read && call.may_hide_flags;
    if entry.exact || may_be_more_than_a_read {
        return None;
    }
    let (subcommand, operands) = call.positionals.split_at(call.first_operand);
    let width = fixed_operands(call, entry);
    let last = if width == 0 {
        subcommand.last().map_or(0, |word| word.at)
    } else if let Some(module) = module_word(call) {
        module
    } else {
        let mut certain = operands.iter().filter(|word| !word.may_be_value);
        // With too few operands it is past the end, so that the grant gets no wildcard.
        certain.nth(width - 1).map_or(args.len(), |word| word.at)
    };
    let is_all_known = args.iter().take(last + 1).all(Arg::is_known);
    is_all_known.then_some(last)
}

/// How many operands a grant should fix.
fn fixed_operands(call: &Invocation, entry: &Entry) -> usize {
    let grants_by_subcommand = entry.has_subcommands() && !entry.whole;
    let may_have_unlisted_subcommand = call.first_operand == 0 || call.operands().next().is_some();
    let names_more = grants_by_subcommand && may_have_unlisted_subcommand;
    if names_more || entry.usual_roles() == [Role::Script] { entry.width.max(1) } else { entry.width }
}

/// The index of the word that names the module in `python -m module`.
pub(super) fn module_word(call: &Invocation) -> Option<usize> {
    let flag = call.flags_with_role(Role::Script).next()?;
    Some(flag.words.end - 1)
}
