//! Changes a policy file, keeping all that is in it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use sayso_gate::Home;
use sayso_policy::{Policy, Rule, Verdict};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value, value};

use crate::doors::agents::GLOSSARY;
use crate::inboxes::terminal::paint::print_change;
use crate::output::say;
use crate::project_files::SoundFile;
use crate::text_file::TextFile;

pub struct NewRule {
    pub verdict: Verdict,
    pub rule: String,
    pub reason: Option<String>,
}

impl NewRule {
    pub fn new(verdict: Verdict, rule: String) -> Self {
        Self { verdict, rule, reason: None }
    }

    /// Whether it takes something out of the rules before it, as `Read(!.env.example)` does.
    pub fn is_exception(&self) -> bool {
        is_exception(&self.rule)
    }

    fn parsed(&self) -> Option<Rule> {
        Rule::parse(&self.rule, self.verdict, &GLOSSARY).ok()
    }

    fn is_said_by(&self, listed: &Rule) -> bool {
        self.parsed().is_some_and(|new| listed.already_says(&new))
    }

    fn to_toml(&self) -> Value {
        match &self.reason {
            Some(reason) => InlineTable::from_iter([("rule", &self.rule), ("reason", reason)]).into(),
            None => Value::from(&self.rule),
        }
    }
}

/// A change to a file.
pub struct Edit {
    before: TextFile,
    after: String,
}

impl Edit {
    /// Any change to a project's file ends its trust, which matters only if it allows something.
    pub fn needs_trust(&self, home: &Home) -> bool {
        let saved = SoundFile::read(&self.before.path, home).ok().flatten();
        self.after != self.before.text && saved.is_some_and(|file| file.allow_rules().next().is_some())
    }

    pub fn save_and_show(&self) -> Result<()> {
        if self.after == self.before.text {
            return Ok(());
        }
        self.before.replace(&self.after)?;
        self.show()
    }

    pub fn show(&self) -> Result<()> {
        let path = &self.before.path;
        if self.after == self.before.text {
            say!("{} has these rules already.", path.display());
        }
        Ok(print_change(path, &self.before.text, &self.after)?)
    }
}

/// With all that it includes. `None` if there is no such file.
fn sound_file(path: &Path, home: &Home) -> Result<Option<SoundFile>> {
    SoundFile::read(path, home).map_err(|fault| anyhow!("{fault:#}. Nothing was written"))
}

/// The file with `default = "sandbox"`, not yet saved.
pub fn with_sandbox(path: &Path, home: &Home) -> Result<Edit> {
    let file = TextFile::read(path)?;
    if sound_file(path, home)?.is_some_and(|sound| sound.policy().denies_by_default()) {
        bail!(
            "{} has or includes `default = \"deny\"`, and the sandbox would let more run. Remove that line if you mean to",
            path.display()
        );
    }
    let mut document: DocumentMut = file.text.parse()?;
    let after = match document.get_mut("default").and_then(Item::as_value_mut) {
        None => format!("default = \"sandbox\"\n{}", file.text),
        Some(default) if default.as_str() == Some("sandbox") => file.text.clone(),
        Some(default) => {
            let comments = default.decor().clone();
            *default = Value::from("sandbox");
            *default.decor_mut() = comments;
            document.to_string()
        }
    };
    Ok(Edit { before: file, after })
}

/// Only this file is written, and never one that it includes.
pub fn add_rules<'a>(path: &Path, home: &Home, rules: impl IntoIterator<Item = &'a NewRule>) -> Result<Edit> {
    let file = TextFile::read(path)?;
    sound_file(path, home)?;
    let policy = Policy::parse_alone(&path.to_string_lossy(), &file.text, &GLOSSARY);
    let rules: Vec<&NewRule> = rules.into_iter().collect();
    let verdicts = [Verdict::Deny, Verdict::Ask, Verdict::Allow];
    let mut document: DocumentMut = file.text.parse()?;
    for verdict in verdicts {
        let listed: Vec<&Rule> = policy.rules().iter().filter(|rule| rule.verdict() == verdict).collect();
        let Missing { rules: missing, not_before } = missing(&rules, verdict, &listed);
        if missing.is_empty() {
            continue;
        }
        let key = verdict.to_string();
        let list = document.entry(&key).or_insert(value(Array::new())).as_array_mut();
        let list = list
            .with_context(|| format!("`{key}` in {} is not a plain list. Write it as {key} = […]", path.display()))?;
        // An exception holds only for the rules before it.
        let first_exception = (not_before..listed.len()).find(|at| is_exception(&listed[*at].reference().rule));
        for (count, new) in missing.iter().enumerate() {
            match first_exception {
                Some(at) => insert_on_own_line(list, at + count, new.to_toml()),
                None => push_on_own_line(list, new.to_toml()),
            }
        }
    }
    let text = document.to_string();
    if text != file.text {
        file.replace(&text)?;
    }
    Ok(Edit { before: file, after: text })
}

fn is_exception(rule: &str) -> bool {
    rule.split_once('(').is_some_and(|(_, inside)| inside.trim_start().starts_with('!'))
}

/// The rules that the list of one verdict lacks.
struct Missing<'a> {
    rules: Vec<&'a NewRule>,
    /// How many of the list's entries must stay before them.
    not_before: usize,
}

fn missing<'a>(rules: &[&'a NewRule], verdict: Verdict, listed: &[&Rule]) -> Missing<'a> {
    let mut wanted: Vec<&NewRule> = rules.iter().copied().filter(|new| new.verdict == verdict).collect();
    let mut not_before = 0;
    if wanted.iter().any(|new| new.is_exception()) {
        // Their order matters, so a rule counts as there only if it comes after those before it.
        while let Some(new) = wanted.first()
            && let Some(offset) = listed[not_before..].iter().position(|rule| new.is_said_by(rule))
        {
            not_before += offset + 1;
            wanted.remove(0);
        }
        return Missing { rules: wanted, not_before };
    }
    let mut added: Vec<Rule> = Vec::new();
    let mut rules = Vec::new();
    for new in wanted {
        if let Some(parsed) = new.parsed() {
            if listed.iter().copied().chain(&added).any(|rule| rule.already_says(&parsed)) {
                continue;
            }
            added.push(parsed);
        }
        rules.push(new);
    }
    Missing { rules, not_before }
}

fn insert_on_own_line(list: &mut Array, at: usize, entry: Value) {
    let Some(next) = list.get_mut(at) else { return push_on_own_line(list, entry) };
    // Up to the line's end, what stands before an entry is the comment on the one before it.
    let prefix = next.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().to_owned();
    let (comment, own_lines) = prefix.split_once('\n').unwrap_or(("", "  "));
    next.decor_mut().set_prefix(format!("\n{own_lines}"));
    list.insert_formatted(at, entry.decorated(format!("{}\n  ", comment.trim_end()), ""));
}

fn push_on_own_line(list: &mut Array, entry: Value) {
    // A comment after the last entry stays with that entry.
    let mut comment = String::new();
    if !list.trailing_comma()
        && let Some(last) = list.iter_mut().last()
    {
        let decor = last.decor_mut();
        comment += decor.suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default();
        decor.set_suffix("");
    }
    comment += list.trailing().as_str().unwrap_or_default();
    list.push_formatted(entry.decorated(format!("{}\n  ", comment.trim_end()), ""));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
}
