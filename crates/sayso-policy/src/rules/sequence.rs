//! A deny or ask rule that speaks of pipes, chains or redirects, such as `curl * | sh`.

use std::rc::Rc;

use super::fit::Fit;
use super::frame::Frame;
use super::shape::Shape;
use super::tokens::{Operator, Segment};
use super::words::Words;
use crate::effect::{Access, Effect, Kind};

#[derive(Debug, Clone)]
pub(super) struct Sequence {
    stages: Vec<Stage>,
}

#[derive(Debug, Clone)]
struct Stage {
    /// It reads what the one before prints. Otherwise it only comes later.
    is_piped: bool,
    /// Empty if any command will do.
    shapes: Vec<Shape>,
    redirects: Vec<Redirect>,
}

#[derive(Debug, Clone)]
struct Redirect {
    access: Access,
    path: String,
}

impl Sequence {
    pub fn new(segments: &[Segment]) -> Self {
        let mut stages: Vec<Stage> = Vec::new();
        for Segment { after, words } in segments {
            let access = match after {
                Some(Operator::Write) => Access::Write,
                Some(Operator::Read) => Access::Read,
                _ => {
                    let is_piped = *after == Some(Operator::Pipe);
                    stages.push(Stage { is_piped, shapes: shapes_of(words), redirects: Vec::new() });
                    continue;
                }
            };
            let path = words.iter().find(|word| *word != "*").map_or("*", String::as_str).to_owned();
            if let Some(stage) = stages.last_mut() {
                stage.redirects.push(Redirect { access, path });
            }
        }
        Self { stages }
    }

    /// The index of the effect at which the whole of it has fitted at least as well as `least`.
    pub fn end_in(&self, effects: &[Effect<'_>], least: Fit, frame: Frame<'_>) -> Option<usize> {
        let mut before: Option<Vec<usize>> = None;
        for stage in &self.stages {
            let follows = |at: &usize| before.as_ref().is_none_or(|before| stage.follows(before, *at, &effects[*at]));
            let fits = |at: &usize| stage.fit(*at, effects, frame) >= least;
            before = Some((0..effects.len()).filter(follows).filter(fits).collect());
        }
        before?.first().copied()
    }
}

/// Here a program's name is a whole word, whatever `*` stands beside it, and any arguments may follow.
fn shapes_of(words: &[String]) -> Vec<Shape> {
    let mut words: Vec<String> = words.iter().skip_while(|word| *word == "*").cloned().collect();
    let Some(program) = words.first_mut() else { return Vec::new() };
    *program = program.trim_matches('*').to_owned();
    if words.last().is_none_or(|last| last != "*") {
        words.push("*".to_owned());
    }
    Shape::all_of(&Words::new(words))
}

impl Stage {
    /// `before` has, in order, the effects at which the stage before this one fits.
    fn follows(&self, before: &[usize], at: usize, effect: &Effect<'_>) -> bool {
        let feeding = match &effect.kind {
            Kind::Run(run) => run.fed_by.clone(),
            _ => at..at,
        };
        if self.is_piped {
            let first_in_range = before.partition_point(|earlier| *earlier < feeding.start);
            return before.get(first_in_range).is_some_and(|earlier| feeding.contains(earlier));
        }
        before.first().is_some_and(|earlier| *earlier < feeding.start)
    }

    fn fit(&self, at: usize, effects: &[Effect<'_>], frame: Frame<'_>) -> Fit {
        let effect = &effects[at];
        let run = match &effect.kind {
            Kind::Run(run) => run,
            // A redirect needs no command.
            _ if self.shapes.is_empty() => return self.fit_redirects(std::slice::from_ref(effect), frame),
            _ => return Fit::No,
        };
        let fit_of =
            |shape: &Shape| if self.is_piped && shape.is_shell_like(run) { Fit::Yes } else { shape.fit(run, frame) };
        let command = self.shapes.iter().map(fit_of).max().unwrap_or(Fit::Yes);
        if self.redirects.is_empty() || command == Fit::No {
            return command;
        }
        // A command's redirects are followed just before it.
        let own = effects[..at].iter().rev().take_while(|earlier| Rc::ptr_eq(&earlier.source, &effect.source)).count();
        command.min(self.fit_redirects(&effects[at - own..at], frame))
    }

    fn fit_redirects(&self, effects: &[Effect<'_>], frame: Frame<'_>) -> Fit {
        let best = |redirect: &Redirect| effects.iter().map(|effect| redirect.fit(effect, frame)).max();
        self.redirects.iter().map(|redirect| best(redirect).unwrap_or(Fit::No)).min().unwrap_or(Fit::No)
    }
}

impl Redirect {
    fn fit(&self, effect: &Effect<'_>, frame: Frame<'_>) -> Fit {
        match &effect.kind {
            _ if effect.operand_of.is_some() => Fit::No,
            Kind::Path(access, target, None) if *access == self.access => {
                let fits = |path: &std::path::Path| {
                    let by_ending =
                        self.path.starts_with('*') && frame.is_same_text(&self.path, &path.to_string_lossy());
                    by_ending || frame.names(&self.path, path)
                };
                if target.any(fits) { Fit::Yes } else { Fit::No }
            }
            Kind::UntoldPath(path) if path.access == self.access && self.path == "*" => Fit::Yes,
            Kind::UntoldPath(path) if path.access == self.access => Fit::Maybe,
            _ => Fit::No,
        }
    }
}
