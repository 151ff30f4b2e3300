//! What running one program does, by the table.

use std::path::Path;
use std::rc::Rc;

use super::Analysis;
use super::state::{State, Stream};
use super::variables::is_far_reaching;
use crate::effect::{Access, Kind, Nature, Risk, Run};
use crate::place::git_root;
use crate::programs::{Arg, Class, Does, Entry, Feed, Invocation, MAX_FLAGS, Role, Value, lookup};
use crate::rules::wildcard_matches;

impl Analysis<'_, '_> {
    /// Records a builtin or a wrapper, so that deny and ask rules see it.
    pub(super) fn plain_run(&mut self, args: &[Arg], nature: Nature) -> usize {
        let words = args.iter().map(|arg| arg.text.clone()).collect();
        let invocation = Invocation::parse(args);
        self.spend(args.len());
        let run = Run { invocation, words, written: None, nature, risks: Vec::new(), grant_width: Some(1) };
        self.push(Kind::Run(run.into()), None)
    }

    /// Follows a program, and returns what it prints.
    pub(super) fn program(&mut self, args: &[Arg], state: &State, input: &Stream, written: &[String]) -> Stream {
        let Some(first) = args.first().filter(|_| self.spend(args.len())) else { return Stream::Other };
        if !first.is_known() {
            self.lose_track(format!("the program `{}` cannot be told", first.text));
            return Stream::Other;
        }
        if self.depth >= super::MAX_DEPTH {
            self.fuel = 0;
            return Stream::Other;
        }
        let call = Invocation::parse(args);
        if !self.spend(call.flags.len()) || call.flags.len() > MAX_FLAGS {
            self.lose_track("it has more than 256 flags");
            return Stream::Other;
        }
        self.depth += 1;
        let output = match self.wrapper(&call, args, state, input, written) {
            Some(output) => output,
            None => self.own_work(call, args, state, input, written),
        };
        self.depth -= 1;
        output
    }

    fn own_work(
        &mut self,
        call: Invocation,
        args: &[Arg],
        state: &State,
        input: &Stream,
        written: &[String],
    ) -> Stream {
        let (at, moved) = self.start_run(call.clone(), args, state, written);
        let state = moved.as_ref().unwrap_or(state);
        self.operands(at, &call, state, input);
        self.hosted_command(at, &call, args, state);
        self.finish_run(at, state);
        match (call.entry, self.run_at(at).map(|run| run.nature)) {
            (Some(entry), Some(nature))
                if nature == Nature::ReadOnly || entry.is("mktemp") && call.is_system_program() =>
            {
                output_of(&call, entry, state, input).unwrap_or_default()
            }
            _ => Stream::Other,
        }
    }

    /// Adds the run. If a flag such as `git -C` moves it, also returns the state in its folder.
    pub(super) fn start_run(
        &mut self,
        call: Invocation,
        args: &[Arg],
        state: &State,
        written: &[String],
    ) -> (usize, Option<State>) {
        let is_dropped = |at: usize| {
            call.own_flags()
                .any(|flag| flag.words.contains(&at) && flag.spec.is_some_and(|spec| spec.class == Class::Global))
        };
        let variables = state.exported.iter().map(|(name, value)| format!("{name}={}", value.text));
        let kept = args.iter().enumerate().skip(1).filter(|(at, _)| !is_dropped(*at)).map(|(_, arg)| arg.text.clone());
        let words: Vec<String> = variables.chain([call.written_program.clone()]).chain(kept).collect();
        let is_rewritten = !written.is_empty() || words.len() != args.len() || words[0] != args[0].text;
        let as_written = || written.iter().cloned().chain(args.iter().map(|arg| arg.text.clone())).collect();
        // Only what is on the command line itself can be spelled out in a rule.
        let is_spelled =
            state.exported.keys().all(|name| written.iter().any(|word| word.split('=').next() == Some(name)));
        let last_fixed = last_fixed_word(&call, args)
            .filter(|_| !call.program.contains('=') && !state.exported.keys().any(|name| is_far_reaching(name)));
        let grant_width =
            last_fixed.map(|last| state.exported.len() + (0..=last).filter(|at| !is_dropped(*at)).count());
        let mut moved = None;
        for flag in call.own_flags().filter(|flag| flag.role() == Some(Role::Cwd)) {
            moved = flag.value.as_ref().map(|folder| self.moved_to(folder, moved.as_ref().unwrap_or(state)));
        }
        let risks = risks_of(&call);
        let nature = Some(nature_of(&call, state)).filter(|nature| *nature != Nature::ReadOnly || risks.is_empty());
        let nature = nature.unwrap_or(Nature::Acts);
        let written = (is_rewritten && is_spelled).then(as_written);
        let run = Run { invocation: call, words, written, nature, risks, grant_width };
        (self.push(Kind::Run(run.into()), None), moved)
    }

    /// A rule for a program holds only in the workspace.
    pub(super) fn finish_run(&mut self, at: usize, state: &State) {
        let Some(run) = self.run_at(at) else { return };
        let uses_repo = run.invocation.program == "git" && run.invocation.first_operand > 0;
        // A folder laid out as a bare repository brings its own config, which can name programs for git to run.
        let is_planted = |folder: &Path| {
            folder.ancestors().take_while(|up| !up.join(".git").exists()).any(|up| up.join("HEAD").is_file())
        };
        if uses_repo && run.nature == Nature::ReadOnly && state.folders.iter().any(|folder| is_planted(&folder.real)) {
            run.nature = Nature::Acts;
        }
        let acts = run.nature != Nature::ReadOnly;
        self.disk_may_differ |= acts;
        if (acts || uses_repo) && state.folders.is_empty() {
            self.not_understood("the folder that it runs in cannot be told");
        }
        for folder in state.folders.iter().filter(|_| acts || uses_repo) {
            let target = crate::place::Target::plain(&folder.real);
            if !self.place.contains(&folder.real) && (!acts || folder.real != self.place.start) {
                self.push(Kind::Path(if acts { Access::WorkIn } else { Access::Read }, target, None), None);
            }
        }
    }

    pub(super) fn run_at(&mut self, at: usize) -> Option<&mut Run> {
        match &mut self.effects.get_mut(at)?.kind {
            Kind::Run(run) => Some(run),
            _ => None,
        }
    }

    pub(super) fn add_risk(&mut self, at: usize, what: &str, spellings: &[&str]) {
        if let Some(run) = self.run_at(at) {
            run.nature = if run.nature == Nature::ChangesGate { run.nature } else { Nature::Acts };
            run.risks
                .push(Risk { what: what.to_owned(), spellings: spellings.iter().map(|s| (*s).to_owned()).collect() });
        }
    }

    /// `sudo`, `npx` and the like run another command. So may an unknown program that is given a known one.
    fn hosted_command(&mut self, at: usize, call: &Invocation, args: &[Arg], state: &State) {
        let is_known = |arg: &&Arg| {
            arg.literal()
                .filter(|word| *word != ".")
                .and_then(lookup)
                .is_some_and(|entry| entry.does != Does::Read || entry.has_subcommands())
        };
        let start = match call.entry {
            Some(entry) if entry.roles(|_| false).contains(&Role::Command) => call.inner,
            // `python -m pip` is pip.
            Some(_) => module_of(call).filter(|at| args.get(*at).is_some_and(|module| is_known(&module))),
            None => args.iter().take(8).skip(1).position(|arg| is_known(&arg)).map(|at| at + 1),
        };
        let Some(start) = start else { return };
        if call.own_flags().any(|flag| flag.spec.is_none()) && call.entry.is_some() {
            self.lose_track(format!("an unknown flag of `{}` hides what it runs", call.name()));
        }
        if args[start].text == "-" {
            self.add_risk(at, "it runs code from its input", &[]);
        }
        let first = self.effects.len();
        self.with_assignments(
            &args[start..],
            State { exported: Default::default(), ..state.clone() },
            &Stream::Inherited,
            &[],
        );
        let (mut risks, mut inner_width, mut is_direct) = (Vec::new(), None, true);
        for effect in &mut self.effects[first..] {
            match &effect.kind {
                Kind::Run(run) if run.nature == Nature::Transparent => is_direct = false,
                Kind::Run(run) => {
                    effect.operand_of = Some(at);
                    risks.extend(run.risks.iter().cloned());
                    let is_whole = is_direct && run.words.len() == args.len() - start;
                    inner_width.get_or_insert(run.grant_width.filter(|_| is_whole));
                }
                _ => {}
            }
        }
        if let Some(run) = self.run_at(at) {
            let own_words = run.words.len() - (args.len() - start);
            run.grant_width = run.grant_width.and(inner_width.flatten()).map(|width| own_words + width);
            run.risks.extend(risks);
        }
    }
}

fn nature_of(call: &Invocation, state: &State) -> Nature {
    let is_harmless = |flag: &crate::programs::Flag| {
        flag.spec.is_some_and(|spec| {
            matches!(spec.class, Class::Harmless | Class::Global) && (spec.value.is_some() || flag.value.is_none())
        })
    };
    // Yarn can be told by a project to run that project's own copy of it, even for its version.
    let asks_for_help = call.positionals.is_empty()
        && call.program != "yarn"
        && matches!(&call.flags[..], [only] if ["--version", "--help"].contains(&only.name.as_str()));
    let says_version = |entry: &Entry| entry.does == Does::Read || entry.flag("--version").is_some();
    match call.entry.map(|entry| entry.does) {
        Some(Does::Gate) if !asks_for_help => Nature::ChangesGate,
        _ if !call.is_system_program() || !state.exported.is_empty() || call.may_hide_flags => Nature::Acts,
        Some(Does::Read | Does::Find) if call.own_flags().all(is_harmless) => Nature::ReadOnly,
        Some(_) if asks_for_help && call.entry.is_some_and(says_version) => Nature::ReadOnly,
        _ => Nature::Acts,
    }
}

fn risks_of(call: &Invocation) -> Vec<Risk> {
    let Some(entry) = call.entry else { return Vec::new() };
    let risk = |what: String, spellings: Vec<String>| Risk { what: format!("{what} is a riskier form"), spellings };
    let mut risks = Vec::new();
    if entry.does == Does::Risk {
        let word = call.positionals[..call.first_operand].last().map_or(&call.written_program, |word| &word.arg.text);
        risks.push(Risk { what: "that is hard to undo, or reaches far".to_owned(), spellings: vec![word.clone()] });
    }
    for (flag, spec) in call.own_flags().filter_map(|flag| Some((flag, flag.spec?))) {
        let is_get =
            flag.value.as_ref().and_then(Arg::literal).is_some_and(|method| method.eq_ignore_ascii_case("GET"));
        if spec.class == Class::Risky && !(is_get && flag.name == "-X") {
            risks.push(risk(format!("`{}`", spec.spellings.last().unwrap_or(&flag.name)), spec.spellings.clone()));
        }
    }
    // An unknown flag may take a value or start a walk, and then no operand is what it seems.
    let roles = entry.roles(|_| false);
    let names_files = roles.iter().any(|role| matches!(role, Role::Read | Role::Count | Role::Write | Role::Url));
    for flag in call
        .own_flags()
        .filter(|flag| names_files && flag.spec.is_none() && !["--version", "--help"].contains(&flag.name.as_str()))
    {
        risks.push(Risk {
            what: format!("`{}` is a flag that Sayso does not know", flag.name),
            spellings: vec![flag.name.clone()],
        });
    }
    for word in call.operands() {
        if entry.risky_operands.split_whitespace().any(|pattern| wildcard_matches(pattern, &word.arg.text)) {
            risks.push(risk(format!("`{}`", word.arg.text), vec![word.arg.text.clone()]));
        }
    }
    let hides_subcommand = entry.has_subcommands() && call.operands().next().is_some_and(|word| !word.arg.is_known());
    if call.may_hide_flags && entry.has_riskier_forms() || hides_subcommand {
        risks.push(Risk {
            what: "an argument that cannot be told may make it a riskier form".to_owned(),
            spellings: Vec::new(),
        });
    }
    risks
}

fn module_of(call: &Invocation) -> Option<usize> {
    call.own_flags().find(|flag| flag.role() == Some(Role::Script)).map(|flag| flag.words.end - 1)
}

/// The index of the last word that a grant should fix: the subcommand, or the script or task after it.
fn last_fixed_word(call: &Invocation, args: &[Arg]) -> Option<usize> {
    let Some(entry) = call.entry else {
        let is_subcommand = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_lowercase())
                && word.chars().all(|c| c.is_ascii_lowercase() || "-_:".contains(c))
        };
        return Some(usize::from(args.get(1).and_then(Arg::literal).is_some_and(is_subcommand)));
    };
    if entry.exact || entry.does == Does::Read && call.may_hide_flags {
        return None;
    }
    let names_more =
        entry.has_subcommands() && !entry.whole && (call.first_operand == 0 || call.operands().next().is_some());
    let width = entry.width.max(usize::from(names_more || entry.roles(|_| false) == [Role::Script]));
    let mut certain = call.positionals.iter().skip(call.first_operand).filter(|word| !word.may_be_value);
    let last = match width {
        0 => call.first_operand.checked_sub(1).map_or(0, |n| call.positionals[n].at),
        _ => module_of(call).or(certain.nth(width - 1).map(|word| word.at)).unwrap_or(args.len()),
    };
    args.iter().take(last + 1).all(Arg::is_known).then_some(last)
}

fn output_of(call: &Invocation, entry: &Entry, state: &State, input: &Stream) -> Option<Stream> {
    let only_flags = |allowed: &String| call.own_flags().all(|flag| flag.is_among(allowed));
    let operands = call.operands().count();
    let here = || state.only_folder();
    let text = |path: &Path| Some(Stream::Text(path.to_str()?.to_owned()));
    if entry.keeps_lines.as_ref().is_some_and(only_flags)
        && operands == usize::from(entry.roles(|_| false).first() == Some(&Role::Pattern))
    {
        let keeps_all = entry.is("cat");
        return matches!(input, Stream::Paths(feed) if !feed.null_separated || keeps_all)
            .then(|| input.clone())
            .or_else(|| (keeps_all && matches!(input, Stream::Text(_))).then(|| input.clone()));
    }
    let only_lists = entry.roles(|flags| call.has_any(flags)) == [Role::List];
    if entry.lists.as_ref().is_some_and(only_flags) && only_lists && !call.has_any("-C") {
        let cwd = here()?.real.clone();
        let walk = crate::walk::Walk { skip_ignored: true, opens_links: true, ..Default::default() };
        // An operand may be a pattern, which can match anywhere below.
        let named =
            call.operands().map(|word| Some(cwd.join(word.arg.literal().filter(|path| !path.starts_with(':'))?)));
        let mut roots: Vec<_> = named.collect::<Option<_>>()?;
        if roots.is_empty() || roots.iter().any(|root| !root.exists()) {
            roots.push(cwd.clone());
        }
        return Some(Stream::Paths(Rc::new(Feed { roots, cwd, walk, null_separated: call.has_any("-z") })));
    }
    let only_flag = call.flags.first().filter(|_| call.flags.len() == 1).map(|flag| flag.name.as_str());
    match (call.name().as_str(), only_flag, operands) {
        ("pwd", ..) if call.flags.is_empty() => text(&here()?.logical),
        ("git rev-parse", Some("--show-toplevel"), 0) => text(git_root(&here()?.real)?),
        ("git merge-base", None, _) => text("<commit>".as_ref()),
        ("mktemp", None | Some("-d"), 0) if call.flags.len() < 2 => text("/tmp/tmp.XXXXXXXXXX".as_ref()),
        _ => None,
    }
    .filter(|_| call.positionals.iter().all(|word| word.arg.value == Value::Known))
}
