//! Codex's rules, which are calls in Starlark. A prefix rule lists the first words of a command.

use std::collections::HashMap;

use anyhow::Result;
use sayso_common::one_line;
use sayso_policy::Verdict;

use super::entry::{Imported, Translated, Translation};
use super::starlark::{Call, Literal, Statement, statements};

pub(super) const SANDBOX_NOTE: &str = "In Codex an allow rule also lets a command out of its sandbox. Here it does \
    not: that takes your answer, or an Unsandboxed(…) rule. Codex's own rules still hold while you keep them.";

/// Each function's parameters, in their order.
const PREFIX_RULE: &[&str] = &["pattern", "decision", "match", "not_match", "justification"];
const NETWORK_RULE: &[&str] = &["host", "protocol", "decision", "justification"];

const MAX_RULES_OF_A_PATTERN: usize = 256;
const MAX_QUOTED_WIDTH: usize = 200;
const NOT_LITERAL: &str = "its arguments are not plain strings and lists of them";
const ONLY_WILDCARD: &str = "`*` is plain text there, and a wildcard here";

/// An error says why the call is dropped.
type Reading<T> = Result<T, String>;

/// A call's arguments, by their names.
struct Arguments<'a>(HashMap<&'a str, &'a Literal>);

pub(super) fn read(text: &str) -> Result<Vec<Imported>> {
    // The parser would let a comment run on past a lone carriage return.
    let source = text.replace('\r', "\n");
    let mut all = Vec::new();
    for Statement { line, text, call } in statements(&source)? {
        let words: Vec<&str> = text.split_whitespace().collect();
        let original = one_line(&words.join(" "), MAX_QUOTED_WIDTH);
        let read = call.and_then(|call| import_call(&call, &original));
        for imported in read.unwrap_or_else(|why| vec![Imported::dropped(original, why)]) {
            all.push(Imported { line: Some(line), ..imported });
        }
    }
    Ok(all)
}

fn import_call(call: &Call<'_>, original: &str) -> Reading<Vec<Imported>> {
    match call.function {
        "prefix_rule" => prefix_rule(&Arguments::of(call, PREFIX_RULE)?, original),
        "network_rule" => Ok(vec![network_rule(&Arguments::of(call, NETWORK_RULE)?, original)?]),
        "host_executable" => Err("a rule here cannot tie a program's name to its paths".to_owned()),
        _ => Err("only prefix_rule and network_rule are read".to_owned()),
    }
}

impl<'a> Arguments<'a> {
    fn of(call: &'a Call<'_>, parameters: &[&'a str]) -> Reading<Self> {
        let mut by_name = HashMap::new();
        for (position, argument) in call.arguments.iter().enumerate() {
            let name = argument.name.or(parameters.get(position).copied()).ok_or("it has too many arguments")?;
            if !parameters.contains(&name) {
                return Err(format!("what `{name}` means is not known"));
            }
            // It may be `**more`, with a decision in it.
            if argument.name.is_none() && matches!(argument.value, Literal::Other) {
                return Err(NOT_LITERAL.to_owned());
            }
            if by_name.insert(name, &argument.value).is_some() {
                return Err(format!("it gives `{name}` twice"));
            }
        }
        Ok(Self(by_name))
    }

    fn get(&self, name: &str) -> Option<&'a Literal> {
        let Self(by_name) = self;
        by_name.get(name).copied()
    }

    fn text(&self, name: &str) -> Reading<Option<&'a str>> {
        self.get(name).map(text).transpose()
    }

    /// A rule is worth having without one that cannot be read.
    fn justification(&self) -> Option<&'a str> {
        text(self.get("justification")?).ok()
    }
}

fn text(literal: &Literal) -> Reading<&str> {
    match literal {
        Literal::Text(text) => Ok(text),
        Literal::List(_) | Literal::Other => Err(NOT_LITERAL.to_owned()),
    }
}

fn verdict(decision: &str) -> Reading<Verdict> {
    match decision {
        "allow" => Ok(Verdict::Allow),
        "prompt" => Ok(Verdict::Ask),
        "forbidden" | "deny" => Ok(Verdict::Deny),
        _ => Err("its `decision` is not allow, prompt or forbidden".to_owned()),
    }
}

/// `match` and `not_match` are Codex's tests of the rule, and change nothing.
fn prefix_rule(arguments: &Arguments<'_>, original: &str) -> Reading<Vec<Imported>> {
    let verdict = verdict(arguments.text("decision")?.unwrap_or("allow"))?;
    let pattern = match arguments.get("pattern").ok_or("it has no `pattern`")? {
        Literal::List(pattern) => pattern,
        Literal::Text(_) => return Err("its `pattern` is not a list".to_owned()),
        Literal::Other => return Err(NOT_LITERAL.to_owned()),
    };
    let mut all = Vec::new();
    for words in prefixes(pattern)? {
        let imported = Imported::new(original, verdict, translate(&words, verdict));
        all.push(imported.with_reason(arguments.justification()));
    }
    Ok(all)
}

/// Spells out a pattern's alternatives.
fn prefixes(pattern: &[Literal]) -> Reading<Vec<Vec<&str>>> {
    let mut prefixes = vec![Vec::new()];
    for place in pattern {
        let choices = match place {
            Literal::List(choices) => choices.iter().map(text).collect::<Reading<Vec<_>>>()?,
            one => vec![text(one)?],
        };
        if prefixes.len() * choices.len() > MAX_RULES_OF_A_PATTERN {
            return Err(format!("its alternatives make more than {MAX_RULES_OF_A_PATTERN} rules"));
        }
        let mut longer = Vec::new();
        for prefix in &prefixes {
            longer.extend(choices.iter().map(|choice| [prefix.as_slice(), &[*choice]].concat()));
        }
        prefixes = longer;
    }
    if pattern.is_empty() || prefixes.is_empty() {
        return Err("its `pattern`, or a list in it, is empty".to_owned());
    }
    Ok(prefixes)
}

fn translate(words: &[&str], verdict: Verdict) -> Translated {
    let command = match script_of(words) {
        Some(script) => script.trim().to_owned(),
        None => format!("{} *", joined(words)?),
    };
    if command.starts_with('!') {
        return Err("a leading `!` makes an exception here".to_owned());
    }
    let rule = format!("Bash({command})");
    let has_star = words.iter().any(|word| word.contains('*'));
    match verdict {
        Verdict::Allow if has_star => Err(format!("{ONLY_WILDCARD}, so this would allow more than before")),
        Verdict::Allow => Ok(Translation::of_command(rule, verdict)),
        Verdict::Ask | Verdict::Deny if has_star => Ok(Translation::widened(rule, ONLY_WILDCARD)),
        Verdict::Ask | Verdict::Deny => {
            Ok(Translation::widened(rule, "a refusal sees through wrappers, and takes flags in any order"))
        }
    }
}

/// Codex saves a command that it cannot split along with the shell that runs it. Its hook gives the command alone.
fn script_of<'word>(words: &[&'word str]) -> Option<&'word str> {
    let [shell, "-c" | "-lc", script] = words else { return None };
    let name = shell.rsplit('/').next()?;
    matches!(name, "bash" | "zsh" | "sh").then_some(script)
}

fn joined(words: &[&str]) -> Reading<String> {
    let needs_quotes =
        |word: &str| word.is_empty() || word.contains(|c: char| c.is_whitespace() || "'\"\\".contains(c));
    let has_hash = words.iter().any(|word| word.contains('#'));
    let mut written = Vec::new();
    for word in words {
        if !needs_quotes(word) {
            written.push((*word).to_owned());
        } else if has_hash {
            return Err("a rule here cannot hold both quotes and `#`".to_owned());
        } else {
            written.push(shlex::try_quote(word).map_err(|error| error.to_string())?.into_owned());
        }
    }
    Ok(written.join(" "))
}

fn network_rule(arguments: &Arguments<'_>, original: &str) -> Reading<Imported> {
    let verdict = verdict(arguments.text("decision")?.ok_or("it has no `decision`")?)?;
    let given = arguments.text("host")?.ok_or("it has no `host`")?;
    let url = url::Url::parse(&format!("https://{}", given.trim())).ok().filter(|url| url.path() == "/");
    let host = url.as_ref().and_then(url::Url::host_str).filter(|host| !host.contains('*'));
    let rule = format!("WebFetch(domain:{})", host.ok_or("its `host` is not the name of one host")?);
    let translation = if verdict == Verdict::Allow {
        Translation::widened(rule, "a network rule now holds for fetch tools, and for every protocol")
    } else {
        Translation::narrowed(rule, "a network rule holds for the fetches that Sayso can see, not for every connection")
    };
    Ok(Imported::new(original, verdict, Ok(translation)).with_reason(arguments.justification()))
}
