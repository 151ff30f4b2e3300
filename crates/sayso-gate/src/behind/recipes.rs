//! Picks a target's rules out of a makefile or a justfile, by its text. Even `make -n` runs the file's code.

use std::collections::HashSet;

use sayso_policy::Runner;

const CONDITIONALS: &[&str] = &["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"];
const INCLUDES: &[&str] = &["include", "-include", "sinclude", "import", "import?", "mod", "mod?"];
const MODIFIERS: &[&str] = &["export", "override", "alias", "define"];
const DEFAULT_GOAL: &str = ".DEFAULT_GOAL";
/// No more rules and variables than this are followed.
const MAX_BLOCKS: usize = 200;

pub(super) struct Recipes<'text> {
    runner: Runner,
    blocks: Vec<Block<'text>>,
}

/// A line at the margin, with the lines that belong to it.
struct Block<'text> {
    kind: Kind<'text>,
    text: String,
}

enum Kind<'text> {
    Rule {
        targets: Vec<&'text str>,
        prerequisites: &'text str,
    },
    Variable {
        name: &'text str,
        value: &'text str,
    },
    /// It brings in rules from another file.
    Include,
    Other,
}

pub(super) struct Rules {
    /// In the file's own order.
    pub text: String,
    /// More may run than the text says.
    pub is_partial: bool,
}

impl<'text> Recipes<'text> {
    pub fn parse(runner: Runner, text: &'text str) -> Self {
        let mut blocks: Vec<Block<'text>> = Vec::new();
        let mut is_in_define = false;
        for line in logical_lines(text) {
            let first_word = line.split_whitespace().next().unwrap_or_default();
            let is_indented = line.starts_with('\t') || (runner == Runner::Just && line.starts_with(' '));
            let is_comment = first_word.is_empty() || (first_word.starts_with('#') && !is_indented);
            if is_comment {
                continue;
            }
            let is_conditional = runner == Runner::Make && CONDITIONALS.contains(&first_word);
            match blocks.last_mut() {
                Some(block) if is_indented || is_conditional || is_in_define => block.text += line,
                _ => blocks.push(Block { kind: kind_of(runner, line), text: line.to_owned() }),
            }
            is_in_define = (is_in_define || first_word == "define") && first_word != "endef";
        }
        Self { runner, blocks }
    }

    /// The rules of these targets and of their prerequisites, and the variables that they use. `None` if there are none.
    pub fn rules_for(&self, names: &[String]) -> Option<Rules> {
        let mut wanted: Vec<&str> = names.iter().map(String::as_str).collect();
        if wanted.is_empty() {
            wanted.push(self.default_target()?);
        }
        let has_rule = |name: &str| self.blocks.iter().any(|block| block.makes(name));
        if !wanted.iter().any(|name| has_rule(name)) {
            return None;
        }
        let has_patterns = self.blocks.iter().any(Block::is_pattern);
        let mut is_partial = self.blocks.iter().any(|block| matches!(block.kind, Kind::Include));
        let mut is_chosen: Vec<bool> = self.blocks.iter().map(|block| block.runs_when_read(self.runner)).collect();
        let mut seen = HashSet::new();
        while let Some(name) = wanted.pop() {
            if !seen.insert(name) {
                continue;
            }
            if seen.len() > MAX_BLOCKS {
                is_partial = true;
                break;
            }
            is_partial |= name.contains('$') || (has_patterns && !has_rule(name));
            for (at, block) in self.blocks.iter().enumerate().filter(|(_, block)| block.makes(name)) {
                is_chosen[at] = true;
                wanted.extend(block.prerequisites());
            }
        }
        self.choose_variables(&mut is_chosen);
        let chosen = self.blocks.iter().zip(is_chosen).filter(|(_, is_chosen)| *is_chosen);
        Some(Rules { text: chosen.map(|(block, _)| block.text.as_str()).collect(), is_partial })
    }

    /// Adds the variables that the chosen blocks name, and those that these name in turn.
    fn choose_variables(&self, is_chosen: &mut [bool]) {
        let mut unread: Vec<usize> = (0..is_chosen.len()).filter(|at| is_chosen[*at]).collect();
        for _ in 0..MAX_BLOCKS {
            let Some(at) = unread.pop() else { return };
            let words: HashSet<&str> = self.blocks[at].text.split(|c: char| !is_in_name(c)).collect();
            for (other, block) in self.blocks.iter().enumerate() {
                if !is_chosen[other] && matches!(block.kind, Kind::Variable { name, .. } if words.contains(name)) {
                    is_chosen[other] = true;
                    unread.push(other);
                }
            }
        }
    }

    fn default_target(&self) -> Option<&'text str> {
        let named = self.blocks.iter().rev().find_map(|block| match block.kind {
            Kind::Variable { name: DEFAULT_GOAL, value } => Some(value.trim()),
            _ => None,
        });
        if named.is_some() {
            return named;
        }
        for block in &self.blocks {
            match &block.kind {
                Kind::Include if self.runner == Runner::Make => return None,
                Kind::Rule { targets, .. } if !block.is_pattern() => {
                    if let Some(target) = targets.iter().find(|target| !target.starts_with('.')) {
                        return Some(target);
                    }
                }
                _ => {}
            }
        }
        None
    }
}

impl<'text> Block<'text> {
    fn makes(&self, name: &str) -> bool {
        matches!(&self.kind, Kind::Rule { targets, .. } if targets.contains(&name))
    }

    fn is_pattern(&self) -> bool {
        matches!(&self.kind, Kind::Rule { targets, .. } if targets.iter().any(|target| target.contains(['%', '$'])))
    }

    fn prerequisites(&self) -> impl Iterator<Item = &'text str> + use<'text> {
        let listed = match self.kind {
            Kind::Rule { prerequisites, .. } => prerequisites,
            _ => "",
        };
        let words = listed.split_whitespace().map(|word| word.trim_matches(['(', ')']));
        words.filter(|word| !matches!(*word, "|" | "&&" | "\\" | ""))
    }

    /// Whether it runs a command, or chooses the shell, whichever target is made.
    fn runs_when_read(&self, runner: Runner) -> bool {
        let signs: &[&str] = match runner {
            Runner::Make => &["$(shell", "${shell", "!=", "SHELL"],
            Runner::Just => &["`", "shell"],
        };
        let looked_at = match self.kind {
            Kind::Rule { prerequisites, .. } => prerequisites,
            _ => &self.text,
        };
        signs.iter().any(|sign| looked_at.contains(sign))
    }
}

/// A line that ends in `\` goes on in the next.
fn logical_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        if !line.trim_end_matches(['\r', '\n']).ends_with('\\') || end == text.len() {
            lines.push(&text[start..end]);
            start = end;
        }
    }
    lines
}

fn kind_of(runner: Runner, line: &str) -> Kind<'_> {
    let mut words = line.split(|c: char| c.is_whitespace() || "?+!:=".contains(c)).filter(|word| !word.is_empty());
    let name = words.find(|word| !MODIFIERS.contains(word)).unwrap_or_default();
    let first_word = line.split_whitespace().next().unwrap_or_default();
    if INCLUDES.contains(&first_word) {
        return Kind::Include;
    }
    let value = line.split_once('=').map_or("", |(_, value)| value);
    let Some((before, after)) = line.split_once(':') else {
        let is_variable = line.contains('=') || first_word == "define";
        return if is_variable { Kind::Variable { name, value } } else { Kind::Other };
    };
    let after = after.trim_start_matches(':');
    match runner {
        Runner::Just if first_word == "alias" => Kind::Rule { targets: vec![name], prerequisites: value },
        _ if after.starts_with('=') => Kind::Variable { name, value },
        Runner::Make if before.contains('=') => Kind::Variable { name, value },
        _ => {
            let prerequisites = after.split([';', '#']).next().unwrap_or_default();
            let targets = match runner {
                Runner::Make => before.split_whitespace().collect(),
                // The other words are its parameters.
                Runner::Just => vec![name.trim_start_matches('@')],
            };
            Kind::Rule { targets, prerequisites }
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(runner: Runner, text: &str, names: &[&str]) -> Option<Rules> {
        let names: Vec<String> = names.iter().map(|name| (*name).to_owned()).collect();
        Recipes::parse(runner, text).rules_for(&names)
    }

    #[test]
    fn a_target_comes_with_its_prerequisites_and_variables() {
        let wanted =
            "TO = $(HOST):/srv\nHOST ?= prod\nship: a \\\n b\n\trsync . $(TO)\na b:\n\tcc\nifdef X\n\tld\nendif\n";
        let file = format!("UNUSED := 1\n# words\nother:\n\techo other\n{wanted}");
        let found = rules(Runner::Make, &file, &["ship"]).unwrap();
        assert_eq!(found.text, wanted);
        assert!(!found.is_partial);
    }

    #[test]
    fn the_default_target_is_the_first_or_the_named_one() {
        let file = ".PHONY: a b\na:\n\tone\nb:\n\ttwo\n";
        assert_eq!(rules(Runner::Make, file, &[]).unwrap().text, "a:\n\tone\n");
        assert_eq!(rules(Runner::Make, &format!("{file}.DEFAULT_GOAL := b\n"), &[]).unwrap().text, "b:\n\ttwo\n");
        assert!(rules(Runner::Make, &format!("include x.mk\n{file}"), &[]).is_none());
    }

    #[test]
    fn what_runs_whenever_the_file_is_read_is_shown() {
        let file = "NOW := $(shell date)\na:\n\tone\n";
        assert_eq!(rules(Runner::Make, file, &["a"]).unwrap().text, file);
    }

    #[test]
    fn rules_that_cannot_be_followed_make_it_partial() {
        for file in ["include x.mk\na:\n\tone\n", "a: $(MORE)\n\tone\n", "a: b.o\n\tone\n%.o: %.c\n\tcc\n"] {
            assert!(rules(Runner::Make, file, &["a"]).unwrap().is_partial, "{file}");
        }
    }

    #[test]
    fn a_recipe_of_just_is_found_by_its_alias() {
        let wanted =
            "host := \"prod\"\nalias s := ship\n@ship to='x': (build \"a\")\n  scp . {{host}}\nbuild x:\n  cc\n";
        let file = format!("other:\n  echo other\n{wanted}");
        assert_eq!(rules(Runner::Just, &file, &["s"]).unwrap().text, wanted);
    }
}
