//! Guesses at the commands in a text that the parser cannot read: broken bash, a rule, or prose that quotes a command.

use crate::shell::outline::{Outline, Stage};

pub(super) fn outline(text: &str) -> Outline {
    let mut outline = Outline::default();
    let joined = text.replace("\\\n", " ").replace("||", ";").replace("$(", " (");
    for line in joined.split(['\n', ';', '&', '(', ')', '`']) {
        outline.pipelines.push(line.split('|').map(stage).collect());
    }
    outline
}

fn stage(text: &str) -> Stage {
    let at_spaces = || text.split_whitespace().map(|word| word.replace(['"', '\'', '\\'], "")).collect();
    let mut stage = Stage::default();
    let mut words = shlex::split(text).unwrap_or_else(at_spaces).into_iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            ">" | ">>" => stage.output.extend(words.next()),
            "<<<" => stage.input.extend(words.next()),
            _ => stage.words.push(word),
        }
    }
    stage
}
