//! Gives a word its value, and follows the commands inside it.

use std::rc::Rc;

use super::Analysis;
use super::guard::MAX_COMMAND_BYTES;
use super::state::{State, Stream};
use super::tree::{Piece, Word};
use super::variables::is_public;
use crate::effect::{Effect, Kind};
use crate::programs::{Arg, Value};

/// What `<(…)` becomes.
pub(super) const PIPE_PATH: &str = "/dev/fd/63";

/// One word of the result, while it is being put together.
#[derive(Default)]
struct Field {
    text: String,
    /// The same text with what was quoted escaped, for globbing.
    pattern: String,
    has_glob: bool,
    /// It is a word even if it is empty.
    exists: bool,
}

impl Field {
    fn add(&mut self, text: &str, quoted: bool) {
        self.text += text;
        self.exists |= quoted || !text.is_empty();
        self.has_glob |= !quoted && text.contains(['*', '?', '[']);
        for c in text.chars() {
            if quoted && "*?[]\\!^-".contains(c) || "{}".contains(c) {
                self.pattern.push('\\');
            }
            self.pattern.push(c);
        }
    }
}

impl Analysis<'_, '_> {
    /// The words that result after splitting and globbing.
    pub(super) fn expand(&mut self, word: &Word, state: &State) -> Vec<Arg> {
        let is_blank = |piece: &&Piece| matches!(piece, Piece::Text { text, .. } if text.is_empty());
        let mut filled = word.pieces.iter().filter(|piece| !is_blank(piece));
        match (filled.next(), filled.next(), &state.parameters) {
            (Some(Piece::Text { text, quoted }), None, _) if *quoted || !text.contains(['*', '?', '[']) => {
                self.spend(1 + text.len() / 256);
                return vec![Arg::known(text)];
            }
            (Some(Piece::Variable { name, quoted: true }), None, Some(all)) if name == "@" => {
                self.spend(all.len());
                return all.to_vec();
            }
            _ => {}
        }
        let values = self.values(word, state);
        if let Some(unknown) = unknown(word, &values) {
            return vec![unknown];
        }
        let mut fields = vec![Field::default()];
        for (piece, (value, quoted)) in word.pieces.iter().zip(&values) {
            let splits = !quoted && !matches!(piece, Piece::Text { .. });
            for (n, part) in value.text.split(|c| splits && matches!(c, ' ' | '\t' | '\n')).enumerate() {
                if n > 0 {
                    fields.push(Field::default());
                }
                fields.last_mut().into_iter().for_each(|field| field.add(part, *quoted));
            }
        }
        let mut args = Vec::new();
        for field in fields.into_iter().filter(|field| field.exists).take(self.fuel) {
            let matches = if field.has_glob { self.glob(&field.pattern, state) } else { Vec::new() };
            self.spend(1 + matches.len());
            args.extend(matches.is_empty().then(|| Arg::known(field.text)));
            args.extend(matches);
        }
        args
    }

    /// The one value of a word that is neither split nor globbed, as in an assignment.
    pub(super) fn expand_whole(&mut self, word: &Word, state: &State) -> Arg {
        let values = self.values(word, state);
        match unknown(word, &values) {
            Some(found @ Arg { value: Value::Found(_), .. }) if values.iter().all(|(_, quoted)| *quoted) => found,
            Some(other) => Arg::unknown(other.text, false),
            None => Arg::known(values.iter().map(|(value, _)| value.text.as_str()).collect::<String>()),
        }
    }

    /// Each piece's value, and whether it is quoted.
    fn values(&mut self, word: &Word, state: &State) -> Vec<(Arg, bool)> {
        let mut values = Vec::with_capacity(word.pieces.len());
        for piece in &word.pieces {
            let value = self.value(piece, state);
            let is_affordable = self.spend(value.0.text.len() / 256) && value.0.text.len() <= MAX_COMMAND_BYTES;
            values.push(if is_affordable { value } else { (Arg::unknown("", true), false) });
        }
        values
    }

    fn value(&mut self, piece: &Piece, state: &State) -> (Arg, bool) {
        let unknown = |quoted: bool| (Arg::unknown("", !quoted), quoted);
        match piece {
            Piece::Text { text, quoted } => (Arg::known(text), *quoted),
            Piece::Variable { name, quoted } => match self.variable(name, state) {
                Some(value) => (value, *quoted),
                None => unknown(*quoted && name != "@"),
            },
            Piece::Substitution { node, quoted } => {
                let source = self.source.clone();
                let output = self.node(node, state.clone(), &Stream::Inherited).output;
                self.source = source;
                match output {
                    Stream::Text(text) => (Arg::known(text.trim_end_matches('\n')), *quoted),
                    Stream::Paths(feed) if !quoted && !feed.null_separated => (Arg::found(&feed, true), false),
                    _ => unknown(*quoted),
                }
            }
            Piece::Process(node) => {
                let source = self.source.clone();
                self.node(node, state.clone(), &Stream::Inherited);
                self.source = source;
                (Arg::known(PIPE_PATH), true)
            }
            Piece::Derived { from, quoted } => {
                from.iter().for_each(|piece| _ = self.value(piece, state));
                unknown(
                    *quoted && !from.iter().any(|piece| matches!(piece, Piece::Variable { name, .. } if name == "@")),
                )
            }
            Piece::Number => {
                (Arg { text: String::new(), value: Value::Unknown { splits: false, may_be_flag: false } }, true)
            }
            Piece::Opaque(why) => {
                self.lose_track(*why);
                unknown(false)
            }
        }
    }

    fn variable(&mut self, name: &str, state: &State) -> Option<Arg> {
        if let Ok(number) = name.parse::<usize>() {
            return state.parameters.as_ref()?.get(number.checked_sub(1)?).cloned().or(Some(Arg::known("")));
        }
        match (name, state.variables.get(name)) {
            (_, Some(value)) => Some(value.clone()),
            ("HOME", _) => self.place.home.to_str().map(Arg::known),
            ("PWD", _) => state.only_folder()?.logical.to_str().map(Arg::known),
            _ => {
                let is_repeat = |effect: &Effect<'_>| {
                    Rc::ptr_eq(&effect.source, &self.source)
                        && matches!(&effect.kind, Kind::Variable(last) if last == name)
                };
                if !is_public(name) && !self.effects.last().is_some_and(is_repeat) && self.spend(10) {
                    self.push(Kind::Variable(name.to_owned()), None);
                }
                None
            }
        }
    }
}

/// The word's value if any piece of it is not known.
fn unknown(word: &Word, values: &[(Arg, bool)]) -> Option<Arg> {
    let mut filled = values.iter().filter(|(value, _)| !value.is_known() || !value.text.is_empty());
    let (first, is_alone) = (filled.next()?, filled.next().is_none());
    if let (Value::Found(feed), true) = (&first.0.value, is_alone) {
        return Some(Arg::found(feed, !first.1));
    }
    values.iter().find(|(value, _)| !value.is_known())?;
    let splits = values
        .iter()
        .any(|(value, quoted)| !quoted && (!value.is_known() || value.text.contains(['*', '?', '[', ' ', '\t', '\n'])));
    let may_be_flag = match &first.0.value {
        Value::Known => first.0.text.starts_with('-'),
        Value::Unknown { may_be_flag, .. } => *may_be_flag,
        Value::Found(_) => false,
    };
    Some(Arg { text: word.raw.replace('"', ""), value: Value::Unknown { splits, may_be_flag } })
}
