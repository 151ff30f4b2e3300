//! Adds rules to a policy file, keeping all that is in it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use sayso_policy::{Policy, Verdict};
use toml_edit::{Array, DocumentMut, InlineTable, Value, value};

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

    fn to_toml(&self) -> Value {
        match &self.reason {
            Some(reason) => InlineTable::from_iter([("rule", &self.rule), ("reason", reason)]).into(),
            None => Value::from(&self.rule),
        }
    }
}

/// What adding rules did to a file.
pub struct Edit {
    before: TextFile,
    after: String,
}

impl Edit {
    pub fn show(&self) -> Result<()> {
        let path = &self.before.path;
        if self.after == self.before.text {
            say!("{} has these rules already.", path.display());
        }
        Ok(print_change(path, &self.before.text, &self.after)?)
    }
}

pub fn add_rules<'a>(path: &Path, rules: impl IntoIterator<Item = &'a NewRule>) -> Result<Edit> {
    let file = TextFile::read(path)?;
    let policy = Policy::parse(&path.to_string_lossy(), &file.text, &GLOSSARY);
    if let Some(problem) = policy.problems().first() {
        bail!("{problem}. Nothing was written");
    }
    let mut present: HashSet<_> = policy.rules().iter().map(|rule| (rule.verdict(), rule.reference().rule)).collect();
    let mut document: DocumentMut = file.text.parse()?;
    for new in rules {
        let is_missing = present.insert((new.verdict, new.rule.clone()));
        if !is_missing {
            continue;
        }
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
