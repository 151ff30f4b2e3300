//! Lists the commands of a script as they are written, without following them or looking at the disk.

use super::dialect::Dialect;
use super::parse::parse;
use super::tree::{Link, Node, Piece, Redirect, Simple, Word};

/// Stands in a word for what only running it could tell.
pub(crate) const UNKNOWN: &str = "$(…)";

/// One simple command. Its words have lost their quotes, and a variable in them is spelled `${NAME}`.
#[derive(Default)]
pub(crate) struct Stage {
    /// Its assignments too, as `NAME=VALUE`.
    pub words: Vec<String>,
    /// Its heredocs and here-strings.
    pub input: Vec<String>,
    /// The files that its output goes to.
    pub output: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Outline {
    /// A command that stands alone is a pipeline of one.
    pub pipelines: Vec<Vec<Stage>>,
    /// Some part of the script is missing, since the parser does not follow it.
    pub has_gaps: bool,
}

impl Outline {
    pub fn of(script: &str) -> Self {
        let mut outline = Self::default();
        outline.add(&parse(script, Dialect::Bash));
        outline
    }

    fn add(&mut self, node: &Node) {
        match node {
            Node::Simple(_) => self.add_pipeline(std::slice::from_ref(node)),
            Node::Pipe(nodes) => self.add_pipeline(nodes),
            Node::Sequence(nodes) | Node::Cases(nodes) => {
                for node in nodes {
                    self.add(node);
                }
            }
            Node::Chain { first, rest } => {
                self.add(first);
                for Link::And(node) | Link::Or(node) in rest {
                    self.add(node);
                }
            }
            Node::Not(inner) | Node::Subshell(inner) => self.add(inner),
            Node::If(branches) => {
                for branch in branches {
                    self.add(&branch.condition);
                    self.add(&branch.body);
                }
            }
            Node::While { condition, body } => {
                self.add(condition);
                self.add(body);
            }
            Node::For(each) => {
                let words = each.words.iter().map(|word| format!("{}={}", each.variable, self.spell(word))).collect();
                self.pipelines.push(vec![Stage { words, ..Stage::default() }]);
                self.add(&each.body);
            }
            Node::Function { body, .. } => self.add(body),
            Node::Redirected { inner, redirects, .. } => {
                let mut stage = Stage::default();
                self.redirect(&mut stage, redirects);
                self.pipelines.push(vec![stage]);
                self.add(inner);
            }
            Node::Words { words, .. } => {
                let words = words.iter().map(|word| self.spell(word)).collect();
                self.pipelines.push(vec![Stage { words, ..Stage::default() }]);
            }
            Node::Either(..) | Node::Arithmetic { .. } | Node::Opaque(_) => self.has_gaps = true,
        }
    }

    fn add_pipeline(&mut self, nodes: &[Node]) {
        let mut stages = Vec::new();
        for node in nodes {
            match node {
                Node::Simple(simple) => stages.push(self.stage(simple)),
                compound => {
                    let before = self.pipelines.len();
                    self.add(compound);
                    stages.extend(self.pipelines.drain(before..).flatten());
                }
            }
        }
        self.pipelines.push(stages);
    }

    fn stage(&mut self, simple: &Simple) -> Stage {
        let mut stage = Stage::default();
        for assignment in &simple.assignments {
            stage.words.push(format!("{}={}", assignment.name, self.spell(&assignment.value)));
        }
        for word in &simple.words {
            stage.words.push(self.spell(word));
        }
        self.redirect(&mut stage, &simple.redirects);
        stage
    }

    fn redirect(&mut self, stage: &mut Stage, redirects: &[Redirect]) {
        for redirect in redirects {
            match redirect {
                Redirect::Text(word) => stage.input.push(self.spell(word)),
                // Only the commands in its name are of interest.
                Redirect::Read(word) => {
                    self.spell(word);
                }
                Redirect::Write(word) | Redirect::Append(word) => stage.output.push(self.spell(word)),
            }
        }
    }

    /// Also adds the commands that the word runs.
    fn spell(&mut self, word: &Word) -> String {
        let mut spelled = String::new();
        for piece in &word.pieces {
            match piece {
                Piece::Text { text, .. } => spelled += text,
                Piece::Variable { name, .. } => spelled += &format!("${{{name}}}"),
                Piece::Substitution { node, .. } | Piece::Process(node) => {
                    self.add(node);
                    spelled += self.last_echo().unwrap_or(UNKNOWN);
                }
                Piece::Number => spelled += UNKNOWN,
                Piece::Derived { .. } | Piece::Arithmetic(_) | Piece::Untold(_) | Piece::Opaque(_) => {
                    self.has_gaps = true;
                    spelled += UNKNOWN;
                }
            }
        }
        spelled
    }

    /// The text that the latest pipeline starts from, as in `$(echo TEXT | base64)`.
    fn last_echo(&self) -> Option<&str> {
        self.pipelines.last()?.first()?.printed().last().map(String::as_str)
    }
}

impl Stage {
    /// The words that it prints, if it is `echo` or `printf`.
    pub fn printed(&self) -> &[String] {
        let Some((program, mut rest)) = self.words.split_first() else { return &[] };
        if !matches!(program.as_str(), "echo" | "printf" | "yes") {
            return &[];
        }
        while let [first, others @ ..] = rest {
            let is_format = program == "printf" && first.contains('%') && !others.is_empty();
            if !is_format && !matches!(first.as_str(), "-n" | "-e" | "-ne" | "-en" | "--") {
                break;
            }
            rest = others;
        }
        rest
    }
}
