//! Turns a command into our tree, by way of `brush-parser`.

use std::rc::Rc;

use brush_parser::ParserOptions;
use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};

use super::guard;
use super::heredoc::Lifted;
use super::tree::{Node, Piece, Redirect, Simple, Word};

const NOT_BASH: &str = "it does not parse as bash";

pub(super) struct Parser {
    pub options: ParserOptions,
    pub lifted: Lifted,
    /// How often each lifted text was met where bash would have run it.
    pub uses: Vec<usize>,
    pub in_heredoc_or_backticks: bool,
    pub depth: usize,
    /// The script being lowered, for cutting out each command's source.
    text: Vec<char>,
}

pub(super) fn parse(command: &str) -> Node {
    if command.len() > guard::MAX_COMMAND_BYTES {
        return guard::check_text(command).err().map_or(Node::Opaque(NOT_BASH), Node::Opaque);
    }
    if let Some(mut lifted) = Lifted::from(command) {
        let text = std::mem::take(&mut lifted.command);
        let mut parser = Parser::new(lifted);
        let node = parser.script(&text);
        // One that stood in quotes or a comment was no substitution at all.
        if parser.uses.iter().all(|uses| *uses == 1) {
            return node;
        }
    }
    Parser::new(Lifted::default()).script(command)
}

impl Parser {
    fn new(lifted: Lifted) -> Self {
        let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
        let uses = vec![0; lifted.texts.len()];
        Self { options, lifted, uses, in_heredoc_or_backticks: false, depth: 0, text: Vec::new() }
    }

    pub fn script(&mut self, text: &str) -> Node {
        let program = match self.program(text) {
            Ok(program) => program,
            Err(why) => return Node::Opaque(why),
        };
        let outer = std::mem::replace(&mut self.text, text.chars().collect());
        self.depth += 1;
        let node = sequence(program.complete_commands.iter().map(|list| self.list(list)).collect());
        self.depth -= 1;
        self.text = outer;
        node
    }

    fn program(&self, text: &str) -> Result<ast::Program, &'static str> {
        guard::check_text(text)?;
        if self.depth > 8 {
            return Err(guard::TOO_DEEP);
        }
        // The parser has panicked on odd input before, and a panic must not pass for an answer.
        let parse = || {
            let tokens = guard::tokenize(text, &self.options.tokenizer_options()).ok_or(NOT_BASH)?;
            guard::check_tokens(&tokens)?;
            guard::check_nothing_lost(text, &tokens)?;
            brush_parser::parse_tokens(&tokens, &self.options).map_err(|_| NOT_BASH)
        };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(parse)).unwrap_or(Err(NOT_BASH))
    }

    fn list(&mut self, list: &ast::CompoundList) -> Node {
        let item = |ast::CompoundListItem(chain, separator): &ast::CompoundListItem| {
            let first = self.pipeline(&chain.first);
            let link = |next: &ast::AndOr| match next {
                ast::AndOr::And(pipeline) => (true, self.pipeline(pipeline)),
                ast::AndOr::Or(pipeline) => (false, self.pipeline(pipeline)),
            };
            let rest: Vec<_> = chain.additional.iter().map(link).collect();
            let node = if rest.is_empty() { first } else { Node::Chain(first.into(), rest) };
            if matches!(separator, ast::SeparatorOperator::Async) {
                Node::Cases(vec![Node::Subshell(node.into())])
            } else {
                node
            }
        };
        sequence(list.0.iter().map(item).collect())
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Node {
        let stages: Vec<Node> = pipeline.seq.iter().map(|command| self.command(command)).collect();
        let node = if stages.len() > 1 { Node::Pipe(stages) } else { sequence(stages) };
        // The parser counts `! !` as one, so neither outcome is taken for sure.
        if pipeline.bang { Node::Not(node.into()) } else { node }
    }

    fn command(&mut self, command: &ast::Command) -> Node {
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, redirects) => {
                let node = self.compound(compound);
                self.redirected(node, redirects.as_ref())
            }
            ast::Command::Function(function) => {
                let body = self.compound(&function.body.0);
                Node::Function(function.fname.value.clone(), self.redirected(body, function.body.1.as_ref()).into())
            }
            ast::Command::ExtendedTest(test, redirects) => {
                let mut words = Vec::new();
                self.test(&test.expr, &mut words);
                self.redirected(Node::Words(words), redirects.as_ref())
            }
        }
    }

    fn redirected(&mut self, node: Node, list: Option<&ast::RedirectList>) -> Node {
        let Some(list) = list else { return node };
        let redirects = list.0.iter().filter_map(|redirect| self.redirect(redirect)).collect();
        Node::Redirected(node.into(), redirects, self.lifted.restore(list.to_string().trim()).into())
    }

    fn compound(&mut self, compound: &Compound) -> Node {
        match compound {
            Compound::Arithmetic(_) | Compound::ArithmeticForClause(_) => Node::Opaque(guard::ARITHMETIC),
            Compound::Coprocess(_) => Node::Opaque("it starts a coprocess"),
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => Node::Subshell(self.list(&subshell.list).into()),
            Compound::ForClause(clause) => {
                let words = match &clause.values {
                    Some(values) => values.iter().flat_map(|word| self.words(&word.value)).collect(),
                    None => vec![self.word("\"$@\"")],
                };
                Node::For(clause.variable_name.clone(), words, self.list(&clause.body.list).into())
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                Node::While(self.list(&clause.0).into(), self.list(&clause.1.list).into())
            }
            Compound::IfClause(clause) => {
                let mut branches = vec![(self.list(&clause.condition), self.list(&clause.then))];
                for other in clause.elses.iter().flatten() {
                    let condition = other.condition.as_ref().map_or(Node::Sequence(Vec::new()), |list| self.list(list));
                    branches.push((condition, self.list(&other.body)));
                }
                Node::If(branches)
            }
            Compound::CaseClause(clause) => {
                let mut cases = vec![Node::Words(vec![self.word(&clause.value.value)])];
                for case in &clause.cases {
                    cases.push(Node::Words(case.patterns.iter().map(|word| self.word(&word.value)).collect()));
                    cases.extend(case.cmd.as_ref().map(|list| self.list(list)));
                }
                Node::Cases(cases)
            }
        }
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr, words: &mut Vec<Word>) {
        use ast::ExtendedTestExpr as Test;
        let evaluated = |word: &ast::Word| {
            let is_number = word.value.parse::<i64>().is_ok() || ["$?", "$#"].contains(&word.value.as_str());
            (!is_number).then(|| opaque(&word.value, guard::ARITHMETIC))
        };
        match test {
            Test::And(left, right) | Test::Or(left, right) => {
                [left, right].into_iter().for_each(|side| self.test(side, words))
            }
            Test::Not(inner) | Test::Parenthesized(inner) => self.test(inner, words),
            Test::UnaryTest(predicate, word) => {
                words.push(self.word(&word.value));
                words.extend(evaluated(word).filter(|_| ["-v", "-R"].contains(&predicate.to_string().as_str())));
            }
            Test::BinaryTest(predicate, left, right) => {
                let is_arithmetic =
                    ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"].contains(&predicate.to_string().as_str());
                for side in [left, right] {
                    words.push(self.word(&side.value));
                    words.extend(evaluated(side).filter(|_| is_arithmetic));
                }
            }
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand) -> Node {
        let mut simple = Simple { source: self.source_of(command), ..Simple::default() };
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, word) => {
                    let (name, value) = word.value.split_once('=').unwrap_or_default();
                    let is_plain = matches!(assignment.name, ast::AssignmentName::VariableName(_))
                        && matches!(assignment.value, ast::AssignmentValue::Scalar(_));
                    let value = match name.strip_suffix('+') {
                        _ if !is_plain => opaque(value, "arrays are not followed"),
                        Some(name) => self.word(&format!("${{{name}}}{value}")),
                        None => self.word(value),
                    };
                    simple.assignments.push((name.trim_end_matches('+').to_owned(), value));
                }
                other => self.item(other, &mut simple),
            }
        }
        simple.words.extend(command.word_or_name.iter().flat_map(|word| self.words(&word.value)));
        command.suffix.iter().flat_map(|suffix| &suffix.0).for_each(|item| self.item(item, &mut simple));
        // `{name}>file` sets a variable.
        let names_descriptor = |word: &Word| word.raw.len() > 2 && word.raw.starts_with('{') && word.raw.ends_with('}');
        if simple.source.contains("}>") | simple.source.contains("}<") && simple.words.iter().any(names_descriptor) {
            return Node::Opaque("it stores a file descriptor in a variable");
        }
        Node::Simple(simple)
    }

    fn item(&mut self, item: &Item, simple: &mut Simple) {
        match item {
            Item::IoRedirect(redirect) => simple.redirects.extend(self.redirect(redirect)),
            Item::AssignmentWord(ast::Assignment { value: ast::AssignmentValue::Array(_), .. }, word) => {
                simple.words.push(opaque(&word.value, "arrays are not followed"));
            }
            Item::Word(word) | Item::AssignmentWord(_, word) => simple.words.extend(self.words(&word.value)),
            Item::ProcessSubstitution(_, subshell) => simple.words.push(self.process(subshell)),
        }
    }

    fn process(&mut self, subshell: &ast::SubshellCommand) -> Word {
        Word { raw: "<(…)".to_owned(), pieces: vec![Piece::Process(self.list(&subshell.list))] }
    }

    fn redirect(&mut self, redirect: &ast::IoRedirect) -> Option<Redirect> {
        use ast::{IoFileRedirectKind as Direction, IoFileRedirectTarget as Target, IoRedirect as Io};
        let is_stdin = |fd: &Option<i32>| fd.is_none_or(|fd| fd == 0);
        Some(match redirect {
            Io::HereDocument(fd, _) | Io::HereString(fd, _) if !is_stdin(fd) => {
                Redirect::Read(opaque("<<", "text for another file descriptor is not followed"))
            }
            Io::HereDocument(_, heredoc) => Redirect::Text(self.heredoc(heredoc)),
            Io::HereString(_, word) => Redirect::Text(self.word(&word.value)),
            Io::OutputAndError(word, _) => Redirect::Write(self.file(&word.value)),
            Io::File(_, direction, target) => {
                let word = match target {
                    Target::Fd(_) => return None,
                    Target::Duplicate(word) if word.value.bytes().all(|b| b.is_ascii_digit() || b == b'-') => {
                        return None;
                    }
                    // Bash expands the word after `>&` a second time.
                    Target::Duplicate(word) if word.value.contains(['$', '`', '\'', '"', '\\', '*', '?', '[']) => {
                        opaque(&word.value, "the target of `>&` is not plain")
                    }
                    Target::Filename(word) | Target::Duplicate(word) => self.file(&word.value),
                    Target::ProcessSubstitution(_, subshell) => self.process(subshell),
                };
                if matches!(direction, Direction::Read) { Redirect::Read(word) } else { Redirect::Write(word) }
            }
        })
    }

    fn file(&mut self, raw: &str) -> Word {
        match <[Word; 1]>::try_from(self.words(raw)) {
            Ok([word]) => word,
            Err(_) => opaque(raw, "a redirect names several files"),
        }
    }

    /// From the command's first word to its last, with redirects but without a heredoc's body.
    fn source_of(&self, command: &ast::SimpleCommand) -> Rc<str> {
        use ast::{IoFileRedirectTarget as Target, IoRedirect as Io};
        let items = command.prefix.iter().flat_map(|prefix| &prefix.0).chain(command.suffix.iter().flat_map(|s| &s.0));
        let spans = items.filter_map(|item| match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => word.loc.as_ref(),
            Item::ProcessSubstitution(_, subshell) => Some(&subshell.loc),
            Item::IoRedirect(Io::File(_, _, Target::Filename(word) | Target::Duplicate(word)))
            | Item::IoRedirect(Io::OutputAndError(word, _) | Io::HereString(_, word)) => word.loc.as_ref(),
            Item::IoRedirect(_) => None,
        });
        let spans = spans.chain(command.word_or_name.as_ref().and_then(|word| word.loc.as_ref()));
        let (start, end) =
            spans.fold((usize::MAX, 0), |(start, end), s| (start.min(s.start.index), end.max(s.end.index)));
        let text: String = self.text.get(start..end.min(self.text.len())).unwrap_or_default().iter().collect();
        self.lifted.restore(text.trim()).into()
    }
}

pub(super) fn opaque(raw: &str, why: &'static str) -> Word {
    Word { raw: raw.to_owned(), pieces: vec![Piece::Opaque(why)] }
}

fn sequence(nodes: Vec<Node>) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(Node::Sequence, |[only]| only)
}
