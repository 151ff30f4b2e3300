//! Records that a program runs, with the words that rules see.

use std::collections::BTreeMap;

use super::Analysis;
use super::risk::{nature_of, risks_of};
use super::state::State;
use super::variables::is_project_path;
use crate::effect::{Access, Kind};
use crate::place::Target;
use crate::programs::{Arg, Class, Does, Invocation, everyday_form, is_plain_get, last_fixed_word, tasks_of};
use crate::repository::is_in_bare_layout;
use crate::run::{Grant, Nature, PathRole, Risk, Run};

impl Analysis<'_, '_> {
    /// Records a builtin or a wrapper, so that deny and ask rules see it.
    pub(super) fn plain_run(&mut self, args: &[Arg], nature: Nature) {
        let words = args.iter().map(|arg| arg.text.clone()).collect();
        self.spend(args.len());
        let mut run = Run::new(Invocation::parse(args), words, nature);
        run.grant = Grant::Start { open: args.len().saturating_sub(1) };
        run.fed_by = self.fed_by.clone();
        self.push(Kind::Run(run.into()), None);
    }

    /// Adds the run, and returns its index.
    pub(super) fn start_run(&mut self, call: Invocation, args: &[Arg], state: &State, written: &[String]) -> usize {
        let variables = variables_that_matter(&call, state, written);
        let has_variables = !variables.is_empty();
        let words = words_for_rules(&call, args, variables);
        let risks = risks_of(&call, args);
        let is_usual = risks.is_empty() && !has_variables && call.is_system_program();
        let nature = match nature_of(&call, state) {
            Nature::ReadOnly if !risks.is_empty() => Nature::Acts,
            Nature::Acts if is_usual && is_plain_get(&call) => Nature::Fetches,
            nature => nature,
        };
        let run = Run {
            written: words_as_written(&words, args, state, written),
            same_as: everyday_form(&call).filter(|_| !has_variables),
            folders: state.folders.iter().map(|folder| folder.real.clone()).collect(),
            paths: program_path(&call),
            tasks: named_work(&call),
            implied: if call.is("git push") { self.pushed_to(&call, state) } else { unqualified_tasks(&call) },
            fed_by: self.fed_by.clone(),
            grant: grant_for(&call, args, state),
            deletes_trees: call.deletes_trees(),
            is_query: is_usual && is_query(&call),
            risks,
            ..Run::new(call, words, nature)
        };
        self.push(Kind::Run(run.into()), None)
    }

    /// A rule for a program holds only in the workspace.
    pub(super) fn finish_run(&mut self, at: usize, state: &State) {
        let Some(run) = self.run_at(at) else { return };
        let uses_repo = run.invocation.program == "git" && run.invocation.first_operand > 0;
        // Such a folder brings its own settings, which can name programs for git to run.
        let may_be_planted = || state.folders.iter().any(|folder| is_in_bare_layout(&folder.real));
        if uses_repo && run.nature == Nature::ReadOnly && may_be_planted() {
            run.nature = Nature::Acts;
        }
        let acts = run.acts();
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
        run.is_query = false;
        let spellings = spellings.iter().copied().map(str::to_owned).collect();
        run.risks.push(Risk { what: what.to_owned(), spellings });
    }

    /// Notes that a word of the run at `at` is surely a path.
    pub(super) fn add_path_word(&mut self, at: usize, arg: &Arg, role: PathRole) {
        if let Some(text) = arg.literal().filter(|text| *text != "-")
            && let Some(run) = self.run_at(at)
        {
            run.paths.entry(text.to_owned()).or_insert(role);
        }
    }
}

fn program_path(call: &Invocation) -> BTreeMap<String, PathRole> {
    let written = &call.written_program;
    // `@scope/name` is a package.
    let is_path = written.contains('/') && !written.starts_with('@');
    if is_path { BTreeMap::from([(written.clone(), PathRole::Program)]) } else { BTreeMap::new() }
}

/// The tasks of a task runner, or the branches on both sides of a push.
fn named_work(call: &Invocation) -> Vec<String> {
    if call.is("git push") {
        let refspecs = call.operands().skip(1).map(|word| word.arg.text.as_str());
        return refspecs.flat_map(|refspec| refspec.split(':')).map(str::to_owned).collect();
    }
    tasks_of(call).map(|task| task.arg.text.clone()).collect()
}

/// Gradle's `:lib:publish` is `publish` in one project.
fn unqualified_tasks(call: &Invocation) -> Vec<Arg> {
    let qualified = tasks_of(call).filter_map(|task| task.arg.literal()).filter(|task| task.starts_with(':'));
    qualified.filter_map(|task| task.rsplit(':').next()).map(Arg::known).collect()
}

fn is_query(call: &Invocation) -> bool {
    let only_looks = call.entry.is_some_and(|entry| entry.does == Does::Query);
    only_looks && call.own_flags().all(|flag| flag.class() != Some(Class::Acts))
}

/// Whether the word belongs to a flag that rules look past.
fn is_global_flag_word(call: &Invocation, at: usize) -> bool {
    call.own_flags().any(|flag| flag.words.contains(&at) && flag.class() == Some(Class::Global))
}

/// Each as `NAME=value`. A program that runs the project's code anyway loses nothing by looking for more of it.
fn variables_that_matter(call: &Invocation, state: &State, written: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    for (name, value) in &state.exported {
        let word = format!("{name}={}", value.text);
        let here = state.only_folder().map(|folder| folder.real.as_path());
        let finds_project =
            is_project_path(name, value.literal(), here) && written.contains(&word) && call.runs_project();
        if !finds_project {
            words.push(word);
        }
    }
    words
}

/// The variables, then the command without its global flags and with its subcommands spelled out.
fn words_for_rules(call: &Invocation, args: &[Arg], mut words: Vec<String>) -> Vec<String> {
    words.reserve(args.len());
    words.push(call.written_program.clone());
    for (at, arg) in args.iter().enumerate().skip(1) {
        if !is_global_flag_word(call, at) {
            words.push(call.spelled_out(at).unwrap_or(&arg.text).to_owned());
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

fn grant_for(call: &Invocation, args: &[Arg], state: &State) -> Grant {
    if call.program.contains('=') || !state.exported.values().all(Arg::is_known) {
        return Grant::WholeCall;
    }
    match last_fixed_word(call, args) {
        Some(last) => {
            Grant::Start { open: (last + 1..args.len()).filter(|at| !is_global_flag_word(call, *at)).count() }
        }
        None => Grant::Words,
    }
}
