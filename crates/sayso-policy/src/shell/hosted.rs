//! Follows the command that a program such as `sudo`, `npx` or `ssh` runs in its turn.

use std::collections::BTreeMap;

use super::Analysis;
use super::state::{State, Stream};
use crate::effect::{Access, Effect, Kind};
use crate::programs::{Arg, Invocation, Launch, Remote};
use crate::run::{Grant, Nature, Risk, Run};

impl Analysis<'_, '_> {
    /// `host` is the index of the outer run.
    pub(super) fn hosted_command(
        &mut self,
        host: usize,
        call: &Invocation,
        launch: Launch,
        args: &[Arg],
        state: &State,
    ) {
        let remote = launch.remote;
        let is_one_quoted_line = launch.is_guess && remote == Some(Remote::Line) && !call.is("ssh");
        let end = if is_one_quoted_line { launch.start + 1 } else { args.len() };
        let command = &args[launch.start..end];
        let own_flags = || call.own_flags().filter(|flag| flag.words.start < launch.start);
        if !launch.is_guess && own_flags().any(|flag| flag.spec.is_none()) {
            self.lose_track(format!("an unknown flag of `{}` hides what it runs", call.name()));
        }
        if command[0].text == "-" {
            self.add_risk(host, "it runs code from its input", &[]);
        }
        let first_effect = self.effects.len();
        match remote {
            Some(remote) => self.remote_command(host, remote, command),
            None => {
                // The host's own words hold the exported variables already.
                let inner_state = State { exported: BTreeMap::new(), ..state.clone() };
                self.with_assignments(command, inner_state, &Stream::Inherited, &[]);
            }
        }
        // Any other host finds its command in its own way, most often among the project's packages.
        if !call.is("nohup") {
            self.unmark_exits(first_effect);
        }
        self.join_to_host(host, first_effect, launch);
    }

    /// Given no command, `ssh` hands its input to a shell.
    pub(super) fn hosted_input(&mut self, host: usize, input: &Stream) {
        let script = match input {
            Stream::Inherited => return,
            Stream::Text(script) => Arg::known(script),
            _ => Arg::unknown_word("its input"),
        };
        let first_effect = self.effects.len();
        self.remote_command(host, Remote::Line, &[script]);
        self.unmark_exits(first_effect);
        self.join_to_host(host, first_effect, Launch { start: 0, is_guess: false, remote: Some(Remote::Line) });
    }

    /// Makes the runs from `first_effect` on a part of the host's.
    fn join_to_host(&mut self, host: usize, first_effect: usize, launch: Launch) {
        let (outer, inner) = self.effects.split_at_mut(first_effect);
        let Some(Effect { kind: Kind::Run(outer), .. }) = outer.get_mut(host) else { return };
        outer.grant = grant_with(outer, inner.iter().find_map(Effect::run), launch);
        for effect in inner {
            let Kind::Run(run) = &mut effect.kind else { continue };
            run.is_guess |= launch.is_guess;
            if run.nature != Nature::Transparent {
                effect.operand_of = Some(host);
                take_on(outer, run);
            }
        }
    }

    /// The files and variables of another machine are not ours to judge, so only its programs count.
    fn remote_command(&mut self, host: usize, remote: Remote, command: &[Arg]) {
        let outer_effects = std::mem::take(&mut self.effects);
        let outer_source = self.source.clone();
        match remote {
            Remote::Words => {
                self.with_assignments(command, State::default(), &Stream::Inherited, &[]);
            }
            Remote::Line if command.iter().all(Arg::is_known) => {
                let words: Vec<&str> = command.iter().map(|arg| arg.text.as_str()).collect();
                self.script(&words.join(" "), State::default());
            }
            Remote::Line => self.lose_track("the command line that the other machine gets cannot be told"),
        }
        self.source = outer_source;
        for effect in std::mem::replace(&mut self.effects, outer_effects) {
            match effect.kind {
                Kind::Run(mut run) => {
                    run.is_remote = true;
                    run.paths.clear();
                    run.fed_by = self.fed_by.clone();
                    self.push(Kind::Run(run), None);
                }
                hidden @ Kind::NotUnderstood { hides_program: true, .. } => {
                    self.push(hidden, None);
                }
                other if effect.operand_of.is_none() && is_write(&other) => {
                    self.add_risk(host, "it redirects into a file on the other machine", &[]);
                }
                _ => {}
            }
        }
    }
}

fn is_write(kind: &Kind<'_>) -> bool {
    match kind {
        Kind::Path(access, ..) => *access == Access::Write,
        Kind::UntoldPath(path) => path.access == Access::Write,
        _ => false,
    }
}

/// A grant for the two together leaves open only what one for the inner command would.
fn grant_with(outer: &Run, inner: Option<&Run>, launch: Launch) -> Grant {
    let is_in_container = outer.invocation.enters_container() && !launch.is_guess;
    let is_as_if_here = |run: &Run| launch.remote.is_none() || (is_in_container && needs_no_path_rules(run));
    let direct = inner.filter(|run| run.nature != Nature::Transparent && is_as_if_here(run));
    let inner = direct.map_or(Grant::Words, |run| run.grant);
    match (outer.grant, inner) {
        (Grant::WholeCall, _) | (_, Grant::WholeCall) => Grant::WholeCall,
        (Grant::Start { open: own }, Grant::Start { open }) if launch.is_guess => Grant::Start { open: own.min(open) },
        (Grant::Words, _) if launch.is_guess => Grant::Words,
        (_, inner) => inner,
    }
}

/// A wildcard for `cat` or `rm` is safe only where their files are judged, and those of a container are not.
fn needs_no_path_rules(run: &Run) -> bool {
    let roles = run.invocation.usual_roles();
    run.acts() && !run.invocation.is("find") && !roles.iter().any(|role| role.is_path())
}

/// A rule for the outer program covers the inner one, so it must be fit for that too.
fn take_on(outer: &mut Run, inner: &Run) {
    outer.risks.extend(inner.risks.iter().map(Risk::clone));
    for (word, role) in &inner.paths {
        outer.paths.entry(word.clone()).or_insert(*role);
    }
    outer.tasks.extend(inner.tasks.iter().cloned());
    // So `Bash(ssh * cat *)` does not cover a second command after the `cat`.
    let leads_or_acts = outer.tasks.is_empty() || inner.nature != Nature::ReadOnly;
    if inner.is_remote && leads_or_acts {
        outer.tasks.push(inner.invocation.written_program.clone());
    }
}
