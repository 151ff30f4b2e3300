//! Adds rules to a policy file, keeping all that is in it.

use std::path::Path;

use anyhow::{Context, Result, bail};
use sayso_policy::{Policy, Verdict};
use toml_edit::{Array, DocumentMut, InlineTable, Value, value};

use crate::output::say;
use crate::text_file::TextFile;

#[derive(PartialEq)]
pub struct NewRule {
    pub verdict: Verdict,
    pub rule: String,
    pub reason: Option<String>,
}

pub fn add_rules<'a>(path: &Path, rules: impl IntoIterator<Item = &'a NewRule>, is_quiet: bool) -> Result<()> {
    let file = TextFile::read(path)?;
    let policy = Policy::parse(&path.to_string_lossy(), &file.text, &crate::doors::GLOSSARY);
    if let Some(problem) = policy.problems().first() {
        bail!("{problem}. Nothing was written");
    }
    let mut present: std::collections::HashSet<_> =
        policy.rules().iter().map(|rule| (rule.verdict(), rule.reference().rule)).collect();
    let mut document: DocumentMut = file.text.parse()?;
    for NewRule { verdict, rule, reason } in
        rules.into_iter().filter(|new| present.insert((new.verdict, new.rule.clone())))
    {
        let key = verdict.to_string();
        let list = document.entry(&key).or_insert(value(Array::new())).as_array_mut();
        let list = list
            .with_context(|| format!("`{key}` in {} is not a plain list. Write it as {key} = […]", path.display()))?;
        let explained = |reason: &String| Value::from(InlineTable::from_iter([("rule", rule), ("reason", reason)]));
        let entry = reason.as_ref().map_or_else(|| rule.into(), explained);
        // A comment after the last entry stays with that entry.
        let has_comma = list.trailing_comma();
        let last = list.iter_mut().last().filter(|_| !has_comma).map(|last| last.decor_mut());
        let mut before = last.as_ref().and_then(|decor| decor.suffix()?.as_str()).unwrap_or_default().to_owned();
        last.into_iter().for_each(|decor| decor.set_suffix(""));
        before += list.trailing().as_str().unwrap_or_default();
        list.push_formatted(entry.decorated(format!("{}\n  ", before.trim_end()), ""));
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
    let text = document.to_string();
    if text != file.text {
        file.replace(&text)?;
    } else if !is_quiet {
        say!("{} has these rules already.", path.display());
    }
    if !is_quiet {
        crate::inboxes::terminal::paint::print_change(path, &file.text, &text)?;
    }
    Ok(())
}
