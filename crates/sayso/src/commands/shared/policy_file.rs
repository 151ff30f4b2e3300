//! Changes a policy file, keeping all that is in it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use sayso_policy::{Policy, Verdict};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value, value};

use crate::doors::agents::GLOSSARY;
use crate::inboxes::terminal::paint::print_change;
use crate::output::say;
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
        self.rule.split_once('(').is_some_and(|(_, inside)| inside.trim_start().starts_with('!'))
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
    pub fn needs_trust(&self) -> bool {
        let policy = Policy::parse("", &self.after, &GLOSSARY);
        self.after != self.before.text && policy.rules().iter().any(|rule| rule.verdict() == Verdict::Allow)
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

fn sound_policy(file: &TextFile) -> Result<Policy> {
    let policy = Policy::parse(&file.path.to_string_lossy(), &file.text, &GLOSSARY);
    if let Some(problem) = policy.problems().first() {
        bail!("{problem}. Nothing was written");
    }
    Ok(policy)
}

/// The file with `default = "sandbox"`, not yet saved.
pub fn with_sandbox(path: &Path) -> Result<Edit> {
    let file = TextFile::read(path)?;
    sound_policy(&file)?;
    let mut document: DocumentMut = file.text.parse()?;
    let after = match document.get_mut("default").and_then(Item::as_value_mut) {
        None => format!("default = \"sandbox\"\n{}", file.text),
        Some(default) if default.as_str() == Some("sandbox") => file.text.clone(),
        Some(default) if default.as_str() == Some("deny") => bail!(
            "{} has `default = \"deny\"`, and the sandbox would let more run. Remove that line if you mean to",
            path.display()
        ),
        Some(default) => {
            let comments = default.decor().clone();
            *default = Value::from("sandbox");
            *default.decor_mut() = comments;
            document.to_string()
        }
    };
    Ok(Edit { before: file, after })
}

pub fn add_rules<'a>(path: &Path, rules: impl IntoIterator<Item = &'a NewRule>) -> Result<Edit> {
    let file = TextFile::read(path)?;
    let policy = sound_policy(&file)?;
    let rules: Vec<&NewRule> = rules.into_iter().collect();
    let verdicts = [Verdict::Deny, Verdict::Ask, Verdict::Allow];
    let mut document: DocumentMut = file.text.parse()?;
    for new in verdicts.into_iter().flat_map(|verdict| missing(&rules, verdict, &policy)) {
        let key = new.verdict.to_string();
        let list = document.entry(&key).or_insert(value(Array::new())).as_array_mut();
        let list = list
            .with_context(|| format!("`{key}` in {} is not a plain list. Write it as {key} = […]", path.display()))?;
        push_on_own_line(list, new.to_toml());
    }
    let text = document.to_string();
    if text != file.text {
        file.replace(&text)?;
    }
    Ok(Edit { before: file, after: text })
}

/// The rules that the list of one verdict lacks.
fn missing<'a>(rules: &[&'a NewRule], verdict: Verdict, policy: &Policy) -> Vec<&'a NewRule> {
    let mut wanted: Vec<&NewRule> = rules.iter().copied().filter(|new| new.verdict == verdict).collect();
    let mut listed = policy.rules().iter().filter(|rule| rule.verdict() == verdict).map(|rule| rule.reference().rule);
    if wanted.iter().any(|new| new.is_exception()) {
        // Their order matters, so a rule counts as there only if it comes after those before it.
        return wanted.into_iter().skip_while(|new| listed.any(|rule| rule == new.rule)).collect();
    }
    let mut present: HashSet<String> = listed.collect();
    wanted.retain(|new| present.insert(new.rule.clone()));
    wanted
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
