//! Lowers lists, pipelines and compound commands.

use brush_parser::ast::{self, CompoundCommand as Compound, ExtendedTestExpr as Test};

use super::other_shells::ZSH_EXPANSION;
use super::placing::covering;
use super::simple::span_of_redirect;
use super::{Parser, sequence};
use crate::shell::dialect::Dialect;
use crate::shell::guard;
use crate::shell::tree::{Branch, ForLoop, Link, Node, Piece, Simple, Word};
use crate::shell::variables::is_name;

/// The tests of `[[ … ]]` that evaluate their operands.
const VARIABLE_TESTS: &[&str] = &["-v", "-R"];
const ARITHMETIC_TESTS: &[&str] = &["-t", "-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

impl Parser {
    pub(super) fn list(&mut self, ast::CompoundList(items): &ast::CompoundList) -> Node {
        sequence(items.iter().map(|item| self.list_item(item)).collect())
    }

    fn list_item(&mut self, ast::CompoundListItem(chain, separator): &ast::CompoundListItem) -> Node {
        let node = self.chain(chain);
        match separator {
            ast::SeparatorOperator::Async => Node::Cases(vec![Node::Subshell(node.into())]),
            ast::SeparatorOperator::Sequence => node,
        }
    }

    fn chain(&mut self, chain: &ast::AndOrList) -> Node {
        let first = self.pipeline(&chain.first);
        if chain.additional.is_empty() {
            return first;
        }
        let rest = chain.additional.iter().map(|link| self.link(link)).collect();
        Node::Chain { first: first.into(), rest }
    }

    fn link(&mut self, link: &ast::AndOr) -> Link {
        match link {
            ast::AndOr::And(pipeline) => Link::And(self.pipeline(pipeline)),
            ast::AndOr::Or(pipeline) => Link::Or(self.pipeline(pipeline)),
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Node {
        self.also_for_dash(|parser| parser.stages(pipeline))
    }

    fn stages(&mut self, pipeline: &ast::Pipeline) -> Node {
        let mut stages: Vec<Node> = pipeline.seq.iter().map(|command| self.command(command)).collect();
        for stage in stages.iter_mut().skip(1) {
            if let Node::Simple(Simple { redirects, .. }) | Node::Redirected { redirects, .. } = stage {
                self.join_inputs(redirects, 1);
            }
        }
        if pipeline.timed.is_some() {
            match stages.first_mut() {
                // To dash, `time` is a program.
                Some(Node::Simple(first)) if self.dialect == Dialect::Dash => {
                    first.words.insert(0, self.word("/usr/bin/time"));
                }
                Some(Node::Simple(_)) => self.dash_differs = self.dialect != Dialect::Dash,
                _ if self.dialect.may_be_dash() => return Node::Opaque("dash cannot time a compound command"),
                _ => {}
            }
        }
        let node = if stages.len() > 1 { Node::Pipe(stages) } else { sequence(stages) };
        // zsh times some commands in a subshell, so what they change may not stay.
        let node = if pipeline.timed.is_some() && self.dialect.may_be_zsh() { Node::Cases(vec![node]) } else { node };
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
                let ast::FunctionBody(compound, redirects) = &function.body;
                let body = self.compound(compound);
                let body = self.redirected(body, redirects.as_ref());
                Node::Function { name: function.fname.value.clone(), body: body.into() }
            }
            ast::Command::ExtendedTest(test, redirects) => {
                let mut words = Vec::new();
                self.test(&test.expr, &mut words);
                let range = self.place(covering([&test.loc]));
                self.redirected(Node::Words { words, range }, redirects.as_ref())
            }
        }
    }

    fn redirected(&mut self, node: Node, list: Option<&ast::RedirectList>) -> Node {
        let Some(list) = list else { return node };
        let ast::RedirectList(written) = list;
        let mut redirects = written.iter().filter_map(|redirect| self.redirect(redirect)).collect();
        self.join_inputs(&mut redirects, 0);
        let source = self.lifted.restore(list.to_string().trim());
        let range = self.place(covering(written.iter().filter_map(span_of_redirect)));
        Node::Redirected { inner: node.into(), redirects, source: source.into(), range }
    }

    fn compound(&mut self, compound: &Compound) -> Node {
        match compound {
            Compound::Arithmetic(command) => self.arithmetic_command(command),
            Compound::ArithmeticForClause(clause) => self.arithmetic_for(clause),
            Compound::Coprocess(_) => Node::Opaque(guard::COPROCESS),
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => Node::Subshell(self.list(&subshell.list).into()),
            Compound::ForClause(clause) => self.for_clause(clause),
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                let ast::WhileOrUntilClauseCommand(condition, body, _) = clause;
                Node::While { condition: self.list(condition).into(), body: self.list(&body.list).into() }
            }
            Compound::IfClause(clause) => self.if_clause(clause),
            Compound::CaseClause(clause) => self.case_clause(clause),
        }
    }

    fn for_clause(&mut self, clause: &ast::ForClauseCommand) -> Node {
        let words = match &clause.values {
            Some(values) => values.iter().flat_map(|word| self.words(&word.value)).collect(),
            None => vec![self.word("\"$@\"")],
        };
        let body = self.list(&clause.body.list);
        let range = self.place_words(clause.values.iter().flatten());
        Node::For(ForLoop { variable: clause.variable_name.clone(), words, range, body: body.into() })
    }

    fn if_clause(&mut self, clause: &ast::IfClauseCommand) -> Node {
        let mut branches = vec![Branch { condition: self.list(&clause.condition), body: self.list(&clause.then) }];
        for other in clause.elses.iter().flatten() {
            let condition = match &other.condition {
                Some(list) => self.list(list),
                None => Node::Sequence(Vec::new()),
            };
            branches.push(Branch { condition, body: self.list(&other.body) });
        }
        Node::If(branches)
    }

    fn case_clause(&mut self, clause: &ast::CaseClauseCommand) -> Node {
        let words = vec![self.word(&clause.value.value)];
        let mut cases = vec![Node::Words { words, range: self.place_words([&clause.value]) }];
        for case in &clause.cases {
            let patterns = case.patterns.iter().map(|word| self.word(&word.value)).collect();
            cases.push(Node::Words { words: patterns, range: self.place_words(&case.patterns) });
            if let Some(body) = &case.cmd {
                cases.push(self.list(body));
            }
        }
        Node::Cases(cases)
    }

    /// Collects the words of a `[[ … ]]`.
    fn test(&mut self, test: &Test, words: &mut Vec<Word>) {
        match test {
            Test::And(left, right) | Test::Or(left, right) => {
                self.test(left, words);
                self.test(right, words);
            }
            Test::Not(inner) | Test::Parenthesized(inner) => self.test(inner, words),
            Test::UnaryTest(predicate, operand) => {
                let predicate = predicate.to_string();
                let may_have_subscript = VARIABLE_TESTS.contains(&predicate.as_str()) && !is_name(&operand.value);
                let is_evaluated = may_have_subscript || ARITHMETIC_TESTS.contains(&predicate.as_str());
                self.test_operand(operand, is_evaluated, words);
            }
            Test::BinaryTest(predicate, left, right) => {
                let is_evaluated = ARITHMETIC_TESTS.contains(&predicate.to_string().as_str());
                self.test_operand(left, is_evaluated, words);
                self.test_operand(right, is_evaluated, words);
            }
        }
    }

    fn test_operand(&mut self, operand: &ast::Word, is_evaluated: bool, words: &mut Vec<Word>) {
        let raw = operand.value.as_str();
        let mut word = self.word(raw);
        if is_evaluated {
            word.pieces = vec![Piece::Arithmetic(word.pieces)];
        }
        // A glob qualifier can run code.
        if self.dialect.may_be_zsh() && raw.contains("(#q") {
            word.pieces.push(Piece::Opaque(ZSH_EXPANSION));
        }
        words.push(word);
    }
}
