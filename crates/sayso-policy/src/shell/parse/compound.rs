//! Lowers lists, pipelines and compound commands.

use brush_parser::ast::{self, CompoundCommand as Compound, ExtendedTestExpr as Test};

use super::{Parser, sequence};
use crate::shell::guard;
use crate::shell::tree::{Branch, ForLoop, Link, Node, Word};

/// The tests of `[[ … ]]` that evaluate their operands.
const VARIABLE_TESTS: &[&str] = &["-v", "-R"];
const ARITHMETIC_TESTS: &[&str] = &["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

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
                let ast::FunctionBody(compound, redirects) = &function.body;
                let body = self.compound(compound);
                let body = self.redirected(body, redirects.as_ref());
                Node::Function { name: function.fname.value.clone(), body: body.into() }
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
        let ast::RedirectList(written) = list;
        let redirects = written.iter().filter_map(|redirect| self.redirect(redirect)).collect();
        let source = self.lifted.restore(list.to_string().trim());
        Node::Redirected { inner: node.into(), redirects, source: source.into() }
    }

    fn compound(&mut self, compound: &Compound) -> Node {
        match compound {
            Compound::Arithmetic(_) | Compound::ArithmeticForClause(_) => Node::Opaque(guard::ARITHMETIC),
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
        Node::For(ForLoop { variable: clause.variable_name.clone(), words, body: body.into() })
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
        let mut cases = vec![Node::Words(vec![self.word(&clause.value.value)])];
        for case in &clause.cases {
            let patterns = case.patterns.iter().map(|word| self.word(&word.value)).collect();
            cases.push(Node::Words(patterns));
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
                let is_evaluated = VARIABLE_TESTS.contains(&predicate.to_string().as_str());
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
        words.push(self.word(raw));
        let is_number = raw.parse::<i64>().is_ok() || matches!(raw, "$?" | "$#");
        if is_evaluated && !is_number {
            words.push(Word::opaque(raw, guard::ARITHMETIC));
        }
    }
}
