//! Picks a target's rules out of a plain makefile or justfile, by its text. Even `make -n` runs the file's code.

use std::collections::HashSet;
use std::path::Path;

use sayso_policy::Runner;

const PHONY: &str = ".PHONY";
/// With one of these words, a recipe or a variable may reach any other rule.
const REACHING_WORDS: &[&str] = &["make", "gmake", "MAKE", "eval", "just", "just_executable"];
/// They start directives, which can look like rules.
const DIRECTIVES: &[&str] = &["define", "export", "include", "-include", "sinclude", "override", "vpath"];
/// No more rules than this are followed.
const MAX_RULES: usize = 200;

/// A rule with its recipe, or a variable, which has no targets.
#[derive(Default)]
struct Block<'text> {
    targets: Vec<&'text str>,
    prerequisites: Vec<&'text str>,
    text: String,
}

/// The rules of these targets and of their prerequisites, and all variables, in the file's order. `None` if the file
/// has anything else than plain rules and variables, since that may change what runs.
pub(super) fn rules_for(runner: Runner, file: &Path, text: &str, names: &[String]) -> Option<String> {
    let blocks = blocks_of(runner, text)?;
    let targets: Vec<&str> =
        blocks.iter().flat_map(|block| &block.targets).copied().filter(|name| *name != PHONY).collect();
    let mut wanted: Vec<&str> = names.iter().map(String::as_str).collect();
    if wanted.is_empty() {
        wanted.push(targets.first()?);
    }
    let remakes_itself = targets.iter().any(|target| file.ends_with(target));
    if remakes_itself || !wanted.iter().all(|name| targets.contains(name)) {
        return None;
    }
    let mut reached = HashSet::new();
    while let Some(name) = wanted.pop() {
        if reached.len() > MAX_RULES {
            return None;
        }
        if reached.insert(name) {
            for block in blocks.iter().filter(|block| block.targets.contains(&name)) {
                wanted.extend(&block.prerequisites);
            }
        }
    }
    let is_chosen =
        |block: &&Block<'_>| block.targets.is_empty() || block.targets.iter().any(|name| reached.contains(name));
    let rules: String = blocks.iter().filter(is_chosen).map(|block| block.text.as_str()).collect();
    let reaches_others =
        rules.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| REACHING_WORDS.contains(&word));
    (!reaches_others).then_some(rules)
}

fn blocks_of(runner: Runner, text: &str) -> Option<Vec<Block<'_>>> {
    let mut blocks: Vec<Block<'_>> = Vec::new();
    for line in logical_lines(text) {
        let is_comment = line.starts_with('#') && line.lines().count() == 1;
        if is_comment || line.trim().is_empty() {
            continue;
        }
        if line.starts_with('\t') || (runner == Runner::Just && line.starts_with(' ')) {
            blocks.last_mut().filter(|block| !block.targets.is_empty())?.text += line;
        } else if is_variable(line) {
            blocks.push(Block { text: line.to_owned(), ..Block::default() });
        } else {
            blocks.push(rule_of(runner, line)?);
        }
    }
    Some(blocks)
}

fn is_variable(line: &str) -> bool {
    let Some((before, _)) = line.split_once('=') else { return false };
    let name = before.strip_prefix("export ").unwrap_or(before);
    is_plain(name.trim_end_matches([':', '?', '+', '!']).trim())
}

fn rule_of(runner: Runner, line: &str) -> Option<Block<'_>> {
    let (before, after) = line.split('#').next()?.split_once(':')?;
    let targets: Vec<&str> = before.split_whitespace().collect();
    let prerequisites: Vec<&str> = after.split_whitespace().filter(|word| *word != "\\").collect();
    let has_parameters = runner == Runner::Just && targets.len() > 1;
    let has_plain_targets = targets == [PHONY] || targets.iter().all(|name| is_plain(name));
    if targets.is_empty() || has_parameters || !has_plain_targets || !prerequisites.iter().all(|name| is_plain(name)) {
        return None;
    }
    Some(Block { targets, prerequisites, text: line.to_owned() })
}

/// It has no dot, by which make's own rules could lead from one file to another.
fn is_plain(name: &str) -> bool {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-/".contains(c));
    is_word && !name.is_empty() && !DIRECTIVES.contains(&name)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(runner: Runner, text: &str, names: &[&str]) -> Option<String> {
        let names: Vec<String> = names.iter().map(|name| (*name).to_owned()).collect();
        rules_for(runner, "/shop/Makefile".as_ref(), text, &names)
    }

    #[test]
    fn a_target_comes_with_its_prerequisites_and_the_variables() {
        let wanted = "my-cmd = rsync\nexport HOST ?= prod\nship: a \\\n b\n\t$(my-cmd)\na b:\n\tcc\n";
        let file = format!("# words\n.PHONY: ship\nother:\n\techo other\n{wanted}");
        assert_eq!(rules(Runner::Make, &file, &["ship"]).unwrap(), wanted);
        assert_eq!(rules(Runner::Make, ".PHONY: b\na:\n\tone\nb:\n\ttwo\n", &[]).unwrap(), "a:\n\tone\n");
    }

    #[test]
    fn nothing_is_picked_from_a_file_that_is_not_plain() {
        for start in [
            "b: X=1\n",
            "./b:\n\ttwo\n",
            "ifdef X\nb:\n\ttwo\nendif\n",
            "X = 1\n\tY = 2\n",
            "Makefile: b\n\ttwo\n",
            ".DEFAULT:\n\ttwo\n",
            ".DEFAULT_GOAL := b\n",
            "$(T): b\n",
            "X := $(eval a: b)\n",
            "a:\n\t$(MAKE) b\n",
            "include x.mk\n",
            "%.o: %.c\n\tcc\n",
            "\u{feff}b:\n",
        ] {
            assert_eq!(rules(Runner::Make, &format!("{start}a:\n\tone\n"), &["a"]), None, "{start}");
        }
    }

    #[test]
    fn a_plain_recipe_of_just_is_picked() {
        let wanted = "host := \"prod\"\nship: build\n  scp . {{host}}\nbuild:\n  cc\n";
        assert_eq!(rules(Runner::Just, &format!("other:\n  echo other\n{wanted}"), &["ship"]).unwrap(), wanted);
        assert_eq!(rules(Runner::Just, &format!("alias s := ship\n{wanted}"), &["s"]), None);
    }
}
