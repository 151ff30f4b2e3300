//! Gives a word its value, and follows the commands inside it.

use std::rc::Rc;

use super::Analysis;
use super::arithmetic::prints_count;
use super::dialect::Dialect;
use super::glob::WILDCARDS;
use super::guard::MAX_COMMAND_BYTES;
use super::state::{State, Stream};
use super::tree::{Node, Piece, Quoting, Word};
use super::variables::is_public;
use super::zsh;
use crate::effect::{Effect, Kind};
use crate::programs::{Arg, Plain, Shape, Value};

/// What `<(…)` becomes.
pub(super) const PIPE_PATH: &str = "/dev/fd/63";
/// Where bash splits a value that is not quoted.
pub(super) const BLANKS: [char; 3] = [' ', '\t', '\n'];
/// How much of a value one unit of fuel copies.
const BYTES_PER_FUEL: usize = 256;
/// What reporting an inherited variable costs.
const FUEL_PER_VARIABLE: usize = 10;

/// The value of one piece of a word.
pub(super) struct PieceValue {
    pub arg: Arg,
    quoting: Quoting,
}

impl PieceValue {
    fn unknown(quoting: Quoting) -> Self {
        let arg = match quoting {
            Quoting::Quoted => Arg::unknown_word(""),
            Quoting::Bare => Arg::unknown_words(""),
        };
        Self { arg, quoting }
    }

    fn is_empty(&self) -> bool {
        self.arg.literal() == Some("")
    }

    fn may_become_many_words(&self) -> bool {
        let may_be_special = self.arg.literal().is_none_or(|text| text.contains(WILDCARDS) || text.contains(BLANKS));
        self.quoting == Quoting::Bare && may_be_special && self.arg.value != Value::Number
    }
}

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
    fn add(&mut self, text: &str, quoting: Quoting) {
        let is_quoted = quoting == Quoting::Quoted;
        self.text += text;
        self.exists |= is_quoted || !text.is_empty();
        self.has_glob |= !is_quoted && text.contains(WILDCARDS);
        // Bash has dealt with braces already, but the glob library would read them again.
        let to_escape = if is_quoted { "{}*?[]\\!^-" } else { "{}" };
        for c in text.chars() {
            if to_escape.contains(c) {
                self.pattern.push('\\');
            }
            self.pattern.push(c);
        }
    }
}

impl Analysis<'_, '_> {
    /// The words that result after splitting and globbing.
    pub(super) fn expand(&mut self, word: &Word, state: &State) -> Vec<Arg> {
        if let Some(args) = self.expand_lone_piece(word, state) {
            return args;
        }
        let values = self.values(word, state);
        if let Some(unknown) = unless_known(word, &values) {
            return vec![unknown];
        }
        let fields = split_into_fields(&word.pieces, &values);
        let mut args = Vec::new();
        for field in fields.into_iter().filter(|field| field.exists).take(self.fuel) {
            let matches = if field.has_glob { self.glob(&field.pattern, state) } else { Vec::new() };
            self.spend(1 + matches.len());
            if matches.is_empty() {
                args.push(Arg::known(field.text));
            } else {
                args.extend(matches);
            }
        }
        args
    }

    /// Plain text and `"$@"` need neither splitting nor globbing.
    fn expand_lone_piece(&mut self, word: &Word, state: &State) -> Option<Vec<Arg>> {
        match lone_piece(word)? {
            Piece::Text { text, quoting: Quoting::Bare } if text.starts_with(['=', '~']) => None,
            Piece::Text { text, quoting } if *quoting == Quoting::Quoted || !text.contains(WILDCARDS) => {
                self.spend(1 + text.len() / BYTES_PER_FUEL);
                self.note_text(text);
                Some(vec![Arg::known(text)])
            }
            Piece::Variable { name, quoting: Quoting::Quoted } if name == "@" => {
                let parameters = state.parameters.as_ref().filter(|_| !state.values_are_lost)?;
                self.spend(parameters.len());
                Some(parameters.to_vec())
            }
            _ => None,
        }
    }

    /// The one value of a word that is neither split nor globbed, as in an assignment.
    pub(super) fn expand_whole(&mut self, word: &Word, state: &State) -> Arg {
        let values = self.values(word, state);
        let is_all_quoted = values.iter().all(|value| value.quoting == Quoting::Quoted);
        // In an assignment, zsh expands `=name` after each colon too.
        let has_inner_path =
            |piece: &Piece| matches!(piece, Piece::Text { text, quoting: Quoting::Bare } if text.contains(":="));
        if self.dialect.may_be_zsh() && word.pieces.iter().any(has_inner_path) {
            return Arg::unknown_word(&word.raw);
        }
        if let Some(number) = lone_number(word, &values) {
            return number;
        }
        match unless_known(word, &values) {
            Some(found) if found.is_found() && is_all_quoted => found,
            Some(other) if other.plain().is_some() => unsplit(other),
            Some(other) => Arg::unknown_word(other.text),
            None => Arg::known(values.iter().map(|value| value.arg.text.as_str()).collect::<String>()),
        }
    }

    fn values(&mut self, word: &Word, state: &State) -> Vec<PieceValue> {
        let mut values = Vec::with_capacity(word.pieces.len());
        for (at, piece) in word.pieces.iter().enumerate() {
            let mut value = self.value(piece, state);
            if let Piece::Text { text, quoting: Quoting::Bare } = piece
                && self.dialect.may_be_zsh()
                && zsh::expands_at_start(text, at + 1 < word.pieces.len())
                && values.iter().all(PieceValue::is_empty)
            {
                value = PieceValue::unknown(Quoting::Quoted);
            }
            let bytes = value.arg.text.len();
            self.spend(bytes / BYTES_PER_FUEL);
            if self.is_out_of_fuel() || bytes > MAX_COMMAND_BYTES {
                values.push(PieceValue::unknown(Quoting::Bare));
            } else {
                values.push(value);
            }
        }
        if values.iter().any(|value| value.arg.text.contains(['[', '('])) {
            self.note_text(&values.iter().filter_map(|value| value.arg.literal()).collect::<String>());
        }
        if self.dialect.may_be_zsh() && zsh::spells_sequence(word, values.iter().map(|value| &value.arg)) {
            values.push(PieceValue::unknown(Quoting::Bare));
        }
        values
    }

    pub(super) fn value(&mut self, piece: &Piece, state: &State) -> PieceValue {
        match piece {
            Piece::Text { text, quoting } => PieceValue { arg: Arg::known(text), quoting: *quoting },
            Piece::Variable { name, quoting } => match self.variable(name, state) {
                Some(arg) if self.dialect == Dialect::Zsh && arg.literal().is_some_and(|text| !text.is_empty()) => {
                    PieceValue { arg, quoting: Quoting::Quoted }
                }
                Some(arg) => PieceValue { arg, quoting: *quoting },
                None if piece.is_all_parameters() => PieceValue::unknown(Quoting::Bare),
                None => PieceValue::unknown(*quoting),
            },
            Piece::Substitution { node, quoting } => self.substitution(node, *quoting, state),
            Piece::Process(node) => {
                self.inner_command(node, state);
                PieceValue { arg: Arg::known(PIPE_PATH), quoting: Quoting::Quoted }
            }
            Piece::Derived { from, quoting } => {
                for source in from {
                    let value = self.value(source, state);
                    self.note_text(&value.arg.text);
                }
                let is_many_words = from.iter().any(Piece::is_all_parameters);
                PieceValue::unknown(if is_many_words { Quoting::Bare } else { *quoting })
            }
            Piece::Number => PieceValue { arg: Arg::number(""), quoting: Quoting::Quoted },
            Piece::Arithmetic(expression) => {
                self.arithmetic(expression, state);
                PieceValue { arg: Arg::number(""), quoting: Quoting::Quoted }
            }
            Piece::Untold(why) => {
                self.not_understood(*why);
                PieceValue::unknown(Quoting::Bare)
            }
            Piece::Opaque(why) => {
                self.lose_track(*why);
                PieceValue::unknown(Quoting::Bare)
            }
        }
    }

    fn substitution(&mut self, node: &Node, quoting: Quoting, state: &State) -> PieceValue {
        match self.inner_command(node, state) {
            // zsh does not glob it, and a new `IFS` splits it elsewhere.
            Stream::Text(text) if quoting == Quoting::Bare && (state.values_are_lost || text.contains(WILDCARDS)) => {
                PieceValue::unknown(quoting)
            }
            Stream::Text(text) => PieceValue { arg: Arg::known(text.trim_end_matches('\n')), quoting },
            Stream::Paths(feed) if quoting == Quoting::Bare && !feed.null_separated => {
                PieceValue { arg: Arg::found_and_split(&feed), quoting }
            }
            Stream::Plain(shape) => PieceValue { arg: Arg::of_shape(shape), quoting },
            _ if prints_count(node, state) => {
                PieceValue { arg: Arg { text: String::new(), value: Value::Count }, quoting }
            }
            _ => PieceValue::unknown(quoting),
        }
    }

    /// Follows a command inside a word, and returns what it prints.
    fn inner_command(&mut self, node: &Node, state: &State) -> Stream {
        let outer_source = self.source.clone();
        let flow = self.node(node, state.clone(), &Stream::Inherited);
        self.source = outer_source;
        flow.output
    }

    /// `None` if its value cannot be told.
    fn variable(&mut self, name: &str, state: &State) -> Option<Arg> {
        let is_set =
            state.variables.contains_key(name) || name.parse::<usize>().is_ok() || matches!(name, "HOME" | "PWD");
        if !is_set {
            self.report_inherited(name);
        }
        self.known_variable(name, state)
    }

    pub(super) fn known_variable(&self, name: &str, state: &State) -> Option<Arg> {
        if state.values_are_lost && name != "HOME" {
            return None;
        }
        if let Ok(number) = name.parse::<usize>() {
            return parameter(number, state);
        }
        if let Some(value) = state.variables.get(name) {
            return Some(value.clone());
        }
        match name {
            "HOME" => self.place.home.to_str().map(Arg::known),
            "PWD" => state.only_folder()?.logical.to_str().map(Arg::known),
            _ => None,
        }
    }

    pub(super) fn report_inherited(&mut self, name: &str) {
        let is_repeat = |effect: &Effect<'_>| {
            Rc::ptr_eq(&effect.source, &self.source) && matches!(&effect.kind, Kind::Variable(last) if last == name)
        };
        if is_public(name) || self.effects.last().is_some_and(is_repeat) {
            return;
        }
        self.spend(FUEL_PER_VARIABLE);
        if !self.is_out_of_fuel() {
            self.push(Kind::Variable(name.to_owned()), None);
        }
    }
}

/// `$1` and its like. One past the last is empty, and `$0` cannot be told.
fn parameter(number: usize, state: &State) -> Option<Arg> {
    let parameters = state.parameters.as_ref()?;
    let index = number.checked_sub(1)?;
    Some(parameters.get(index).cloned().unwrap_or_else(|| Arg::known("")))
}

/// The word's piece, if it has just one besides empty text.
fn lone_piece(word: &Word) -> Option<&Piece> {
    let is_blank = |piece: &Piece| matches!(piece, Piece::Text { text, .. } if text.is_empty());
    let mut filled = word.pieces.iter().filter(|piece| !is_blank(piece));
    let first = filled.next()?;
    let is_alone = filled.next().is_none();
    is_alone.then_some(first)
}

fn split_into_fields(pieces: &[Piece], values: &[PieceValue]) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut field = Field::default();
    for (piece, value) in pieces.iter().zip(values) {
        let is_split = value.quoting == Quoting::Bare && !matches!(piece, Piece::Text { .. });
        let mut rest = value.arg.text.as_str();
        while is_split && let Some((before_blank, after_blank)) = rest.split_once(BLANKS) {
            field.add(before_blank, value.quoting);
            fields.push(field);
            field = Field::default();
            rest = after_blank;
        }
        field.add(rest, value.quoting);
    }
    fields.push(field);
    fields
}

/// The word's value, if all of it is one number that is not known.
fn lone_number(word: &Word, values: &[PieceValue]) -> Option<Arg> {
    let mut filled = values.iter().filter(|value| !value.is_empty());
    let first = filled.next().filter(|first| first.arg.is_number() && !first.arg.is_known())?;
    let is_alone = filled.next().is_none();
    is_alone.then(|| first.arg.with_text(word.raw.replace('"', "")))
}

/// The word's value if any piece of it is not known.
fn unless_known(word: &Word, values: &[PieceValue]) -> Option<Arg> {
    if values.iter().all(|value| value.arg.is_known()) {
        return None;
    }
    let mut filled = values.iter().filter(|value| !value.is_empty());
    let first = filled.next()?;
    let is_alone = filled.next().is_none();
    if is_alone && let Value::Found(feed) = &first.arg.value {
        return Some(match first.quoting {
            Quoting::Quoted => Arg::found(feed),
            Quoting::Bare => Arg::found_and_split(feed),
        });
    }
    if let Some(plain) = as_plain(word, values) {
        return Some(plain);
    }
    let splits = values.iter().any(PieceValue::may_become_many_words);
    if !splits && let Some(number) = lone_number(word, values) {
        return Some(number);
    }
    let may_be_flag = match &first.arg.value {
        Value::Known => first.arg.text.starts_with('-'),
        Value::Unknown { may_be_flag, .. } => *may_be_flag,
        Value::Found(_) | Value::Number => false,
        // It may be empty, or a variable that once held `-1`.
        Value::Count | Value::Plain(_) => true,
    };
    Some(Arg { text: word.raw.replace('"', ""), value: Value::Unknown { splits, may_be_flag } })
}

/// The word's value if all its pieces are known or plain, and are harmless together.
fn as_plain(word: &Word, values: &[PieceValue]) -> Option<Arg> {
    let mut whole = Plain { shape: Shape::Number, splits: false, known: String::new() };
    let mut is_bare = false;
    for value in values {
        if let Some(plain) = value.arg.plain() {
            // The known text of a variable is not in the word as it is written, where rules look.
            if !plain.known.is_empty() {
                return None;
            }
            whole.shape = whole.shape.max(plain.shape);
            is_bare |= value.quoting == Quoting::Bare;
        } else if value.may_become_many_words() {
            return None;
        } else {
            whole.known += value.arg.literal()?;
        }
    }
    whole.splits = is_bare && (whole.shape == Shape::Several || whole.known.is_empty());
    let text = word.raw.replace('"', "");
    whole.is_harmless(&text).then_some(Arg { text, value: Value::Plain(whole) })
}

/// A plain value as a variable holds it.
fn unsplit(mut arg: Arg) -> Arg {
    if let Value::Plain(plain) = &mut arg.value {
        plain.splits = false;
    }
    arg
}
