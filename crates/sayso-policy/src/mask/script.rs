//! Finds secrets by their place in a command.

use super::finder::Finder;
use super::names::{Secrecy, is_secret_file, secrecy};
use super::programs::{self, Takes};
use super::text::Hint;
use super::values::{is_file_name, is_identifier, is_unlike_a_word};
use super::{loose, references};
use crate::shell::outline::{Outline, Stage};

/// How many scripts may stand inside one another, as in `ssh host "sh -c '…'"`.
const MAX_DEPTH: usize = 3;
/// Only so many programs count in one command, which keeps the search linear.
const MAX_PROGRAMS: usize = 8;
/// A longer word is no bundle of flags.
const MAX_BUNDLED: usize = 6;
/// To these, `login` or `mysql` is only a word to look for.
const SEARCHERS: &[&str] = &["grep", "egrep", "rg"];

impl Finder {
    pub fn script(&mut self, script: &str) {
        self.nested_script(script, 0);
    }

    /// For a text that may quote commands, but is none.
    pub fn prose(&mut self, text: &str) {
        if self.text(text) == Hint::Seen {
            self.commands(&loose::outline(text));
        }
    }

    /// For a command that is split into words already.
    pub fn words(&mut self, words: Vec<String>) {
        self.pipeline(&[Stage { words, ..Stage::default() }]);
    }

    fn nested_script(&mut self, script: &str, depth: usize) {
        if self.text(script) == Hint::None || depth > MAX_DEPTH {
            return;
        }
        let outline = Outline::of(script);
        self.commands(&outline);
        if outline.has_gaps {
            self.commands(&loose::outline(script));
        }
        // Any program may pass a word on to a shell, so none needs to be known for it.
        for stage in outline.pipelines.iter().flatten() {
            for (at, word) in stage.words.iter().enumerate() {
                if !gives_only_a_name(&stage.words, at) {
                    self.inner_text(word, depth);
                }
            }
            for text in &stage.input {
                self.inner_text(text, depth);
            }
        }
    }

    fn inner_text(&mut self, text: &str, depth: usize) {
        if text.contains(' ') {
            self.nested_script(text, depth + 1);
        } else {
            self.text(text);
        }
    }

    fn commands(&mut self, outline: &Outline) {
        for pipeline in &outline.pipelines {
            self.pipeline(pipeline);
        }
    }

    fn pipeline(&mut self, stages: &[Stage]) {
        // What reaches a stage has passed all before it, so they are taken from the last.
        let mut feeds_secret = false;
        let mut is_encoded = false;
        for stage in stages.iter().rev() {
            self.named_words(&stage.words);
            let is_tee = stage.words.iter().take(2).any(|word| word == "tee");
            let files = if is_tee { &stage.words } else { &stage.output };
            feeds_secret |= files.iter().any(|file| is_secret_file(file));
            if feeds_secret {
                self.fed(stage.printed());
            }
            // That is how a header for basic authentication is made.
            if is_encoded
                && let [login] = stage.printed()
                && login.contains(':')
                && !login.contains([' ', '{', '/'])
            {
                self.user(login);
            }
            is_encoded = stage.words.first().is_some_and(|program| program == "base64");
            feeds_secret |= self.programs(&stage.words) == Input::Secret;
            if feeds_secret {
                self.fed(&stage.input);
            }
        }
    }

    fn fed(&mut self, texts: &[String]) {
        for line in texts.iter().flat_map(|text| text.lines()).flat_map(|line| line.split("\\n")) {
            // A line with names in it is left to `text`, which keeps the names readable.
            let has_names = line.contains(": ") || line.contains(" = ") || line.starts_with(['[', '#', '{']);
            if !has_names {
                self.add_unquoted(line.trim());
            }
        }
    }

    /// Takes `NAME=VALUE`, `--name VALUE` and `set NAME VALUE`. Only here is it known where such a value ends.
    fn named_words(&mut self, words: &[String]) {
        let mut is_setting = false;
        for (at, word) in words.iter().enumerate() {
            is_setting |= matches!(word.as_str(), "set" | "setenv" | "config" | "configure");
            if gives_only_a_name(words, at) {
                continue;
            }
            if let Some((name, value)) = word.split_once('=') {
                if is_identifier(name) {
                    self.assign(name, value);
                }
                let is_form = value.contains(['&', ';', ',', ' ']) && value.trim_end_matches('=').contains('=');
                let is_name = !name.contains([' ', '/', '|', '(', '{']);
                if is_name && !is_form && secrecy(name) == Secrecy::Certain {
                    self.add_unquoted(value);
                }
            } else if let Some(value) = words.get(at + 1).filter(|next| !next.starts_with('-')) {
                let is_key = is_setting && word.contains(['_', '.', '-']) && !value.contains('=');
                let takes_value = word.starts_with('-') || is_key;
                if takes_value && !word.contains(' ') && secrecy(word) == Secrecy::Certain && !is_file_name(value) {
                    self.add_unquoted(value.strip_prefix("pass:").unwrap_or(value));
                }
            }
        }
    }

    /// A program counts wherever it stands, so that `sudo`, `docker exec` and their like need not be known.
    fn programs(&mut self, words: &[String]) -> Input {
        if words.first().is_some_and(|program| SEARCHERS.contains(&program.as_str())) {
            return Input::Ordinary;
        }
        let mut reads_secret = words.iter().any(|word| programs::reads_input(word));
        let known = (0..words.len()).filter(|at| programs::is_known(base_name(&words[*at])));
        for at in known.take(MAX_PROGRAMS) {
            let arguments = &words[at + 1..];
            for takes in programs::takes(base_name(&words[at])) {
                reads_secret |= self.taken(*takes, arguments) == Input::Secret;
            }
        }
        if reads_secret { Input::Secret } else { Input::Ordinary }
    }

    fn taken(&mut self, takes: Takes, arguments: &[String]) -> Input {
        let mut secrets: Vec<&str> = Vec::new();
        match takes {
            // A later one belongs to the command that the program runs, as in `sshpass -p … ssh -p 22`.
            Takes::Flag(flag) => secrets.extend(values_of(flag, arguments).next()),
            Takes::Attached(flag) => secrets.extend(arguments.iter().filter_map(|word| word.strip_prefix(flag))),
            Takes::User(flag, sign) => {
                for user in values_of(flag, arguments) {
                    self.user(&user.replacen(sign, ":", 1));
                }
            }
            Takes::Cookies(flag) => {
                for cookies in values_of(flag, arguments) {
                    self.cookies(cookies);
                }
            }
            Takes::Operand(word, distance) => secrets.extend(operand(word, distance, arguments)),
            Takes::LastWith(flag) if has_flag(flag, arguments) => secrets.extend(arguments.last().map(String::as_str)),
            Takes::OracleLogin => {
                let login = operand("", 1, arguments).and_then(|login| login.split_once('/'));
                secrets.extend(login.and_then(|(_, rest)| rest.split('@').next()));
            }
            Takes::Pairs if is_reading(arguments) => {}
            Takes::Pairs => secrets.extend(arguments.iter().filter_map(|word| value_of_pair(word))),
            Takes::Input => return Input::Secret,
            Takes::InputWith(flag) if has_flag(flag, arguments) => return Input::Secret,
            Takes::LastWith(_) | Takes::InputWith(_) => {}
        }
        for secret in secrets {
            self.add_unquoted(secret);
        }
        Input::Ordinary
    }
}

/// What a command reads from its standard input.
#[derive(PartialEq)]
enum Input {
    Secret,
    Ordinary,
}

/// Whether this word is a flag whose value names a secret, as `--secret-id` does.
fn gives_only_a_name(words: &[String], at: usize) -> bool {
    let flag = words[at].split('=').next().unwrap_or_default();
    flag.starts_with("--secret") && references::precedes_name(&words[..at], flag)
}

fn base_name(word: &str) -> &str {
    match word.rsplit_once("bin/") {
        Some((_, name)) => name,
        None => word.trim_start_matches("./"),
    }
}

fn values_of<'a>(flag: &'a str, arguments: &'a [String]) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(at, word)| match after_flag(flag, word)? {
        "" => arguments.get(at + 1).map(String::as_str).filter(|next| !next.starts_with('-')),
        attached => Some(attached.strip_prefix('=').unwrap_or(attached)),
    })
}

/// The rest of a word that gives this flag.
fn after_flag<'a>(flag: &str, word: &'a str) -> Option<&'a str> {
    let letter = flag.strip_prefix('-')?;
    if letter.len() > 1 {
        return word.strip_prefix(flag).filter(|rest| rest.is_empty() || rest.starts_with('='));
    }
    let (bundled, rest) = word.strip_prefix('-')?.split_once(letter)?;
    let is_bundle = bundled.len() <= MAX_BUNDLED && bundled.bytes().all(|byte| byte.is_ascii_alphabetic());
    // In `-uapp` and `-key` the letter is part of something else.
    let is_its_value = rest.is_empty() || rest.contains(':') || (bundled.is_empty() && rest.len() > "-key".len());
    (is_bundle && is_its_value).then_some(rest)
}

fn has_flag(flag: &str, arguments: &[String]) -> bool {
    let letter = flag.trim_start_matches('-');
    let mut bundles = arguments.iter().filter_map(|word| word.strip_prefix('-'));
    bundles.any(|bundle| !bundle.starts_with('-') && bundle.contains(letter))
}

fn operand<'a>(word: &str, distance: usize, arguments: &'a [String]) -> Option<&'a str> {
    let start = if word.is_empty() { 0 } else { arguments.iter().position(|argument| argument == word)? + 1 };
    arguments[start..].iter().filter(|word| !word.starts_with('-')).nth(distance - 1).map(String::as_str)
}

fn is_reading(arguments: &[String]) -> bool {
    arguments.iter().any(|word| matches!(word.as_str(), "-o" | "-l" | "get" | "list" | "read"))
}

/// In a store of secrets, `user=app` is seldom the secret.
fn value_of_pair(word: &str) -> Option<&str> {
    let (name, value) = word.trim_start_matches("--from-literal=").split_once('=')?;
    let is_secret = is_unlike_a_word(value) || name == "value" || word.starts_with("--from-literal=");
    (is_secret && !name.starts_with('-')).then_some(value)
}
