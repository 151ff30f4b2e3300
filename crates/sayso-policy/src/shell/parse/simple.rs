//! Lowers a simple command: its assignments, words and redirects.

use std::ops::Range;
use std::rc::Rc;

use brush_parser::SourceSpan;
use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind as Direction, IoFileRedirectTarget as Target,
    IoRedirect as Io,
};

use super::Parser;
use super::placing::covering;
use crate::shell::tree::{Assignment, Node, Piece, Quoting, Redirect, Simple, Word};

const ARRAYS: &str = "arrays are not followed";
const STDIN: i32 = 0;

impl Parser {
    pub(super) fn simple(&mut self, command: &ast::SimpleCommand) -> Node {
        let characters = characters_of(command);
        let mut simple =
            Simple { source: self.source_at(characters.clone()), range: self.place(characters), ..Simple::default() };
        for item in items_before_name(command) {
            match item {
                Item::AssignmentWord(assignment, word) => simple.assignments.push(self.assignment(assignment, word)),
                other => self.item(other, &mut simple),
            }
        }
        if let Some(name) = &command.word_or_name {
            simple.words.extend(self.words(&name.value));
        }
        for item in items_after_name(command) {
            self.item(item, &mut simple);
        }
        if stores_descriptor(&simple) {
            return Node::Opaque("it stores a file descriptor in a variable");
        }
        if let Some(why) = self.other_reading(&simple) {
            return Node::Sequence(vec![Node::Opaque(why), Node::Simple(simple)]);
        }
        self.join_inputs(&mut simple.redirects, 0);
        Node::Simple(simple)
    }

    fn assignment(&mut self, assignment: &ast::Assignment, word: &ast::Word) -> Assignment {
        let (name, raw_value) = word.value.split_once('=').unwrap_or_default();
        let variable = match &assignment.name {
            ast::AssignmentName::VariableName(variable) | ast::AssignmentName::ArrayElementName(variable, _) => {
                variable
            }
        };
        let value = if let Some(pieces) = self.array(assignment) {
            Word { raw: raw_value.to_owned(), pieces }
        } else if !name.ends_with('+') {
            self.word(raw_value)
        } else if self.dialect.may_be_dash() {
            Word::opaque(raw_value, "to dash, `+=` is no assignment")
        } else {
            self.word(&format!("${{{variable}}}{raw_value}"))
        };
        Assignment { name: variable.clone(), value }
    }

    /// What is expanded for an array or one of its elements. `None` for a plain variable.
    fn array(&mut self, assignment: &ast::Assignment) -> Option<Vec<Piece>> {
        let mut from = Vec::new();
        if let ast::AssignmentName::ArrayElementName(_, subscript) = &assignment.name {
            // To dash it is a command, and zsh ends the word at a blank.
            let is_one_word = !self.dialect.may_be_dash() && !subscript.contains(char::is_whitespace);
            from.push(if is_one_word { self.arithmetic(subscript) } else { Piece::Opaque(ARRAYS) });
        }
        match &assignment.value {
            ast::AssignmentValue::Scalar(_) if from.is_empty() => return None,
            ast::AssignmentValue::Scalar(value) => from.extend(self.word(&value.value).pieces),
            ast::AssignmentValue::Array(elements) => {
                for (key, value) in elements {
                    if let Some(key) = key {
                        from.push(self.arithmetic(&key.value));
                    }
                    if value.value.starts_with('[') {
                        from.push(Piece::Opaque(ARRAYS));
                    }
                    from.extend(self.words(&value.value).into_iter().flat_map(|word| word.pieces));
                }
            }
        }
        Some(vec![Piece::Derived { from, quoting: Quoting::Bare }, Piece::Untold(ARRAYS)])
    }

    fn item(&mut self, item: &Item, simple: &mut Simple) {
        match item {
            Item::IoRedirect(redirect) => simple.redirects.extend(self.redirect(redirect)),
            Item::AssignmentWord(assignment @ ast::Assignment { value: ast::AssignmentValue::Array(_), .. }, word) => {
                simple.words.push(Word { raw: word.value.clone(), pieces: self.array(assignment).unwrap_or_default() });
            }
            Item::Word(word) | Item::AssignmentWord(_, word) => simple.words.extend(self.words(&word.value)),
            Item::ProcessSubstitution(_, subshell) => simple.words.push(self.process(subshell)),
        }
    }

    fn process(&mut self, subshell: &ast::SubshellCommand) -> Word {
        Word { raw: "<(…)".to_owned(), pieces: vec![Piece::Process(self.list(&subshell.list))] }
    }

    /// `None` for one that only copies or closes a file descriptor.
    pub(super) fn redirect(&mut self, redirect: &Io) -> Option<Redirect> {
        let lowered = match redirect {
            Io::HereDocument(Some(fd), _) | Io::HereString(Some(fd), _) if *fd != STDIN => {
                Redirect::Read(Word::opaque("<<", "text for another file descriptor is not followed"))
            }
            Io::HereDocument(_, heredoc) => Redirect::Text(self.heredoc(heredoc)),
            Io::HereString(_, word) => Redirect::Text(self.word(&word.value)),
            Io::OutputAndError(word, true) => Redirect::Append(self.file(&word.value)),
            Io::OutputAndError(word, false) => Redirect::Write(self.file(&word.value)),
            Io::File(_, Direction::Read, target) => Redirect::Read(self.target(target)?),
            Io::File(_, Direction::Append | Direction::ReadAndWrite, target) => Redirect::Append(self.target(target)?),
            Io::File(_, _, target) => Redirect::Write(self.target(target)?),
        };
        Some(lowered)
    }

    /// `None` for a file descriptor.
    fn target(&mut self, target: &Target) -> Option<Word> {
        match target {
            Target::Fd(_) => None,
            Target::Duplicate(word) if self.is_descriptor(&word.value) => None,
            // Bash expands the word after `>&` a second time.
            Target::Duplicate(word) if word.value.contains(['$', '`', '\'', '"', '\\', '*', '?', '[']) => {
                Some(Word::opaque(&word.value, "the target of `>&` is not plain"))
            }
            Target::Filename(word) | Target::Duplicate(word) => Some(self.file(&word.value)),
            Target::ProcessSubstitution(_, subshell) => Some(self.process(subshell)),
        }
    }

    /// Only bash moves a descriptor with `>&2-`. To zsh that is a file.
    fn is_descriptor(&self, word: &str) -> bool {
        let number = if self.dialect.may_be_zsh() { word } else { word.strip_suffix('-').unwrap_or(word) };
        word == "-" || number.bytes().all(|byte| byte.is_ascii_digit())
    }

    fn file(&mut self, raw: &str) -> Word {
        match <[Word; 1]>::try_from(self.words(raw)) {
            Ok([word]) => word,
            Err(_) => Word::opaque(raw, "a redirect names several files"),
        }
    }

    fn source_at(&self, Range { start, end }: Range<usize>) -> Rc<str> {
        let characters = self.text.get(start..end.min(self.text.len())).unwrap_or_default();
        let text: String = characters.iter().collect();
        self.lifted.restore(text.trim()).into()
    }
}

/// From the command's first word to its last, with redirects but without a heredoc's body.
fn characters_of(command: &ast::SimpleCommand) -> Range<usize> {
    let items = items_before_name(command).iter().chain(items_after_name(command));
    let name_span = command.word_or_name.as_ref().and_then(|word| word.loc.as_ref());
    covering(items.filter_map(span_of).chain(name_span))
}

fn items_before_name(command: &ast::SimpleCommand) -> &[Item] {
    match &command.prefix {
        Some(ast::CommandPrefix(items)) => items,
        None => &[],
    }
}

fn items_after_name(command: &ast::SimpleCommand) -> &[Item] {
    match &command.suffix {
        Some(ast::CommandSuffix(items)) => items,
        None => &[],
    }
}

fn span_of(item: &Item) -> Option<&SourceSpan> {
    match item {
        Item::Word(word) | Item::AssignmentWord(_, word) => word.loc.as_ref(),
        Item::ProcessSubstitution(_, subshell) => Some(&subshell.loc),
        Item::IoRedirect(redirect) => span_of_redirect(redirect),
    }
}

/// That of its word, since the parser gives none for its operator.
pub(super) fn span_of_redirect(redirect: &Io) -> Option<&SourceSpan> {
    match redirect {
        Io::File(_, _, Target::Filename(word) | Target::Duplicate(word))
        | Io::OutputAndError(word, _)
        | Io::HereString(_, word) => word.loc.as_ref(),
        Io::File(..) | Io::HereDocument(..) => None,
    }
}

/// `{name}>file` sets a variable.
fn stores_descriptor(simple: &Simple) -> bool {
    let is_name_in_braces = |word: &Word| word.raw.starts_with('{') && word.raw.ends_with('}') && word.raw != "{}";
    let redirects_after_brace = simple.source.contains("}>") || simple.source.contains("}<");
    redirects_after_brace && simple.words.iter().any(is_name_in_braces)
}
