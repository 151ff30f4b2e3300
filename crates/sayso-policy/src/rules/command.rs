//! The pattern of a `Bash` rule.

use std::path::Path;

use super::fit::Fit;
use super::frame::Frame;
use super::sequence::Sequence;
use super::shape::Shape;
use super::statement::Statement;
use super::tokens::{Operator, Segment, segments};
use super::wildcard::matches;
use super::words::Words;
use crate::decision::Verdict;
use crate::effect::Effect;
use crate::programs::{Invocation, family_name, lookup, program_name};
use crate::run::Run;

#[derive(Debug, Clone)]
pub(crate) struct CommandPattern {
    /// As written, but with a final `:*` turned into ` *`.
    pub text: String,
    /// For an allow rule that starts with `cd FOLDER &&`.
    pub folder: Option<String>,
    /// It is a refusal whose final `:*` may also be meant as part of a name, as in `npm run db:*`.
    is_also_prefix: bool,
    statement: Option<Statement>,
    form: Form,
}

#[derive(Debug, Clone)]
enum Form {
    /// One command. Only a refusal has shapes.
    One {
        words: Words,
        shapes: Vec<Shape>,
    },
    Several(Sequence),
}

impl CommandPattern {
    pub fn parse(text: &str, verdict: Verdict) -> Self {
        let refuses = verdict != Verdict::Allow;
        let ends_in_colon = text.ends_with(":*");
        let text = match text.strip_suffix(":*") {
            Some(head) => format!("{head} *"),
            None => text.to_owned(),
        };
        let mut segments = segments(&text);
        let mut folder = None;
        if verdict == Verdict::Allow {
            drop_silencing(&mut segments);
            folder = take_folder(&mut segments);
        }
        let mut is_also_prefix = false;
        let mut statement = None;
        let form = match &segments[..] {
            [only] => {
                let words = Words::new(only.words.clone());
                let mut shapes = Vec::new();
                if refuses {
                    shapes = Shape::all_of(&words);
                    statement = Statement::of(&words);
                }
                if refuses
                    && ends_in_colon
                    && let Some(prefix) = as_prefix(&words)
                {
                    shapes.extend(Shape::all_of(&prefix));
                    is_also_prefix = true;
                }
                Form::One { words, shapes }
            }
            several => Form::Several(Sequence::new(several)),
        };
        Self { text, folder, is_also_prefix, statement, form }
    }

    /// Whether the other is only another spelling of this one, or of a part of it.
    pub fn already_says(&self, other: &Self) -> bool {
        self.text == other.text && (self.is_also_prefix || !other.is_also_prefix)
    }

    fn words(&self) -> Option<&Words> {
        match &self.form {
            Form::One { words, .. } => Some(words),
            Form::Several(_) => None,
        }
    }

    /// Whether it spans several commands, or speaks of a redirect.
    pub fn is_sequence(&self) -> bool {
        self.words().is_none()
    }

    /// The names that this rule is filed under. Empty if any command might match.
    pub fn programs(&self) -> Vec<String> {
        let Form::One { words, shapes } = &self.form else { return Vec::new() };
        let mut programs: Vec<String> = words.fixed.first().map(|first| filing_name(first)).into_iter().collect();
        programs.extend(shapes.iter().map(|shape| shape.program().to_owned()));
        programs.dedup();
        if programs.iter().any(|program| program.contains('*')) { Vec::new() } else { programs }
    }

    pub fn is_exact(&self) -> bool {
        !self.text.contains('*')
    }

    pub fn has_riskier_forms(&self) -> bool {
        let Some(words) = self.words().filter(|words| !words.is_exact()) else { return false };
        let Some(entry) = Invocation::parse(&words.as_args()).entry else { return false };
        entry.has_riskier_forms() || entry.has_subcommands()
    }

    /// Whether an allow rule covers the run.
    pub fn covers(&self, run: &Run, frame: Frame<'_>) -> bool {
        let Some(words) = self.words() else { return false };
        if run.same_as.as_ref().is_some_and(|everyday| words.match_as_text(0, everyday, frame)) {
            return self.folder.is_none();
        }
        // `Bash(timeout *)` is not whatever `timeout` runs, nor `Bash(CI=1 *)` any program.
        let spells_program = || words.spell(&run.invocation.written_program);
        let starts_with_variable = run.words.first().is_some_and(|first| first.contains('='));
        let fits_words = words.match_run(&run.words, run, frame) && (!starts_with_variable || spells_program());
        let fits_written =
            || run.written.as_ref().is_some_and(|all| words.match_run(all, run, frame) && spells_program());
        let needs_folder = self.folder.is_some() || (words.is_exact() && run.is_tied_to_folder());
        (fits_words || fits_written())
            && run.risks.iter().all(|risk| words.cover_risk(risk))
            && words.cover_tasks(&run.tasks)
            && (!needs_folder || frame.holds(run))
    }

    /// Whether one of its words names this file, and not only a pattern that fits it.
    pub fn spells_file(&self, entry: &Path, frame: Frame<'_>) -> bool {
        self.path_words().any(|word| !word.contains('*') && frame.names(word, entry))
    }

    /// The same, or a pattern that starts from home or from the root.
    pub fn reaches_file(&self, entry: &Path, frame: Frame<'_>) -> bool {
        self.path_words().any(|word| (!word.contains('*') || word.starts_with(['/', '~'])) && frame.names(word, entry))
    }

    fn path_words(&self) -> impl Iterator<Item = &str> {
        let arguments = self.words().into_iter().flat_map(|words| words.fixed.iter().skip(1));
        arguments.map(|word| word.rsplit('=').next().unwrap_or(word)).filter(|word| !word.is_empty())
    }

    /// Whether this allow rule holds each word of the `refusal`, after a program of its own.
    pub fn has_as_subcommand(&self, refusal: &Self) -> bool {
        let (Some(own), Some(refused)) = (self.words(), refusal.words()) else { return false };
        refused.fixed.iter().all(|word| own.fixed.iter().skip(1).any(|own| own == word))
    }

    /// How a refusal fits a command, whatever the order of its flags and its global options.
    pub fn fit(&self, run: &Run, frame: Frame<'_>) -> Fit {
        let Form::One { words, shapes } = &self.form else { return Fit::No };
        let mut spellings = [Some(&run.words), run.written.as_ref(), run.same_as.as_ref()].into_iter().flatten();
        if spellings.any(|spelling| words.match_as_text(0, spelling, frame)) {
            return Fit::Yes;
        }
        if self.statement.as_ref().is_some_and(|statement| statement.fits(run)) {
            return Fit::Yes;
        }
        shapes.iter().map(|shape| shape.fit(run, frame)).max().unwrap_or(Fit::No)
    }

    /// The index of the effect at which a refusal of several commands has fitted at least as well as `least`.
    pub fn end_in(&self, effects: &[Effect<'_>], least: Fit, frame: Frame<'_>) -> Option<usize> {
        let Form::Several(sequence) = &self.form else { return None };
        sequence.end_in(effects, least, frame)
    }

    /// Whether it holds syntax that is gone once a command is followed, so that only the text can match it.
    pub fn is_literal(&self) -> bool {
        let starts_with_keyword = self.text.split(' ').next().is_some_and(|first| KEYWORDS.contains(&first));
        starts_with_keyword || self.text.contains(['$', '`', '(', '{', '&', '<', '=']) || self.text.contains("/dev/")
    }

    pub fn matches_text(&self, command: &str) -> bool {
        let command = command.trim();
        matches(&self.text, command) || self.text.strip_suffix(" *").is_some_and(|head| matches(head, command))
    }
}

const KEYWORDS: &[&str] = &["for", "while", "until", "if", "case", "function", "time", "coproc", "select", "!"];

/// The name under which the rules for a command that starts with this word are filed.
pub(crate) fn filing_name(first_word: &str) -> String {
    match first_word.split_once('=') {
        Some((variable, _)) if !first_word.contains("==") => variable.to_owned(),
        _ => family_name(&program_name(first_word)).to_owned(),
    }
}

/// `npm run db *` as `npm run db:*`. `None` if the last word is a program, a flag or a subcommand, and so no name.
fn as_prefix(words: &Words) -> Option<Words> {
    let call = Invocation::parse(&words.as_args());
    let last = call.positionals.last().filter(|word| word.at + 1 == words.fixed.len())?;
    let runs_scripts_by_name = lookup(&call.program).is_some_and(|entry| entry.launches.is_some());
    if call.positionals.len() == call.first_operand && !runs_scripts_by_name {
        return None;
    }
    let mut fixed = words.fixed.clone();
    fixed[last.at].push_str(":*");
    Some(Words { fixed, takes_more: true })
}

/// `2>&1` and `>/dev/null` need no rule, so a rule may as well be without them.
fn drop_silencing(segments: &mut Vec<Segment>) {
    for segment in segments.iter_mut() {
        segment.words.retain(|word| word != "2>&1");
    }
    segments.retain(|segment| !(segment.after == Some(Operator::Write) && segment.words == ["/dev/null"]));
}

fn take_folder(segments: &mut Vec<Segment>) -> Option<String> {
    let [first, second] = &segments[..] else { return None };
    let [cd, folder] = &first.words[..] else { return None };
    if cd != "cd" || folder.contains('*') || second.after != Some(Operator::Then) {
        return None;
    }
    let folder = folder.clone();
    segments.remove(0);
    Some(folder)
}
