//! Loads `table.toml`, whose head explains each key.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use serde::de::IntoDeserializer;

const TEXT: &str = include_str!("table.toml");

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Does {
    #[default]
    Read,
    Act,
    Risk,
    Gate,
    Wrap,
    Host,
    Shell,
    Find,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    #[default]
    Mention,
    Text,
    Pattern,
    PatternFile,
    Sed,
    Awk,
    Jq,
    List,
    Read,
    Count,
    Rev,
    Write,
    Into,
    Cwd,
    Url,
    Include,
    Exclude,
    ExcludeDir,
    Glob,
    Type,
    Format,
    Pair,
    Acts,
    Risky,
    Script,
    Code,
    Command,
    Shell,
    File,
    Overwrites,
    Suffix,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Walks {
    All,
    Tracked,
    Visible,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Harmless,
    Global,
    Acts,
    Risky,
}

#[derive(Debug)]
pub(crate) struct FlagSpec {
    /// The first is the flag's one name for matching.
    pub spellings: Vec<String>,
    pub class: Class,
    pub value: Option<Role>,
    /// The value must be attached, as in `--color=auto`.
    pub optional: bool,
    /// It is the program's own, and means something else after a subcommand.
    pub leads: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    pub does: Does,
    also: String,
    with: String,
    flags: String,
    global: String,
    leading: String,
    acts: String,
    risky: String,
    operands: String,
    when: HashMap<String, String>,
    pub risky_operands: String,
    pub walks: Option<Walks>,
    pub recursive: String,
    pub follows: String,
    pub unskips: String,
    pub keeps_lines: Option<String>,
    pub lists: Option<String>,
    pub here: bool,
    pub whole: bool,
    pub literal: bool,
    pub unclustered: bool,
    pub short: HashMap<String, String>,
    pub width: usize,
    pub exact: bool,
    reads: Vec<String>,
    asks: Vec<String>,
    risks: Vec<String>,
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    subcommands: HashMap<String, usize>,
    #[serde(skip)]
    specs: OnceLock<(Vec<FlagSpec>, HashMap<String, usize>)>,
}

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    programs: HashMap<String, usize>,
}

// A table that did not load would only make every program unknown. A test sees that it does.
static TABLE: LazyLock<Table> = LazyLock::new(|| load().unwrap_or_default());

fn load() -> Result<Table, toml::de::Error> {
    let mut table = Table::default();
    let mut by_name: HashMap<String, usize> = HashMap::new();
    // Sorted, so that a program comes before its subcommands.
    for (name, mut entry) in toml::from_str::<std::collections::BTreeMap<String, Entry>>(TEXT)? {
        let at = table.entries.len();
        let (siblings, word) =
            match name.rsplit_once(' ').and_then(|(parent, word)| Some((*by_name.get(parent)?, word))) {
                Some((parent, word)) => (&mut table.entries[parent].subcommands, word),
                None => (&mut table.programs, name.as_str()),
            };
        siblings.extend(entry.also.split_whitespace().chain([word]).map(|word| (word.to_owned(), at)));
        by_name.insert(name.clone(), at);
        entry.name = name;
        table.entries.push(entry);
    }
    Ok(table)
}

pub(crate) fn lookup(program: &str) -> Option<&'static Entry> {
    // python3.12 is python.
    let versionless = || TABLE.programs.get(program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let interpreter = || versionless().filter(|at| TABLE.entries[**at].operands == "script");
    TABLE.programs.get(program).or_else(interpreter).map(|at| &TABLE.entries[*at])
}

fn role(word: &str) -> Option<Role> {
    Role::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(word)).ok()
}

impl Entry {
    pub fn subcommand(&self, word: &str) -> Option<&'static Self> {
        self.subcommands.get(word).map(|at| &TABLE.entries[*at])
    }

    pub fn has_subcommands(&self) -> bool {
        !self.subcommands.is_empty()
    }

    pub fn has_riskier_forms(&self) -> bool {
        !self.risky.is_empty() || !self.risky_operands.is_empty() || !self.with.is_empty()
    }

    pub fn is(&self, name: &str) -> bool {
        self.name == name
    }

    pub fn flag(&self, spelling: &str) -> Option<&FlagSpec> {
        let (specs, by_spelling) = self.specs.get_or_init(|| self.read_flags());
        by_spelling.get(spelling).map(|at| &specs[*at])
    }

    /// GNU tools and git take `--forc` for `--force`.
    pub fn abbreviated(&self, start: &str) -> Option<&FlagSpec> {
        let (specs, _) = self.specs.get_or_init(|| self.read_flags());
        let mut notable = specs.iter().filter(|spec| matches!(spec.class, Class::Acts | Class::Risky));
        notable.rfind(|spec| spec.spellings.iter().any(|spelling| spelling.starts_with(start)))
    }

    /// The role of each operand in turn, given which flags are present. The last repeats.
    pub fn roles(&self, has_any: impl Fn(&str) -> bool) -> Vec<Role> {
        let roles = self.when.iter().find(|(flags, _)| has_any(flags)).map_or(&self.operands, |(_, roles)| roles);
        roles.split_whitespace().filter_map(role).collect()
    }

    fn read_flags(&self) -> (Vec<FlagSpec>, HashMap<String, usize>) {
        let mut sources: Vec<&Self> = self.with.split_whitespace().filter_map(lookup).collect();
        sources.push(self);
        let mut specs = Vec::new();
        for entry in sources {
            let lists = [&entry.flags, &entry.global, &entry.acts, &entry.risky, &entry.leading];
            let classes = [Class::Harmless, Class::Global, Class::Acts, Class::Risky, Class::Risky];
            for (list, class) in lists.into_iter().zip(classes) {
                let leads = std::ptr::eq(list, &entry.leading) || class == Class::Global && !entry.leading.is_empty();
                specs.extend(list.split_whitespace().map(|text| {
                    let (names, value) = text.split_once(['=', '?']).map_or((text, None), |(n, v)| (n, Some(v)));
                    let spellings = names.split('|').map(str::to_owned).collect();
                    let value = value.map(|word| role(word).unwrap_or(Role::Text));
                    FlagSpec { spellings, class, value, leads, optional: text.contains('?') }
                }));
            }
        }
        let spelled =
            specs.iter().enumerate().flat_map(|(at, spec)| spec.spellings.iter().map(move |s| (s.clone(), at)));
        let by_spelling = spelled.collect();
        (specs, by_spelling)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Call, Judge, Mode, Place, Policy, Verdict};

    #[test]
    fn every_entry_is_well_formed() {
        for entry in load().unwrap().entries {
            let flags = [&entry.flags, &entry.global, &entry.acts, &entry.risky, &entry.leading];
            let values =
                flags.iter().flat_map(|list| list.split_whitespace()).filter_map(|flag| flag.split_once(['=', '?']));
            let operands = entry.when.values().chain([&entry.operands]).flat_map(|roles| roles.split_whitespace());
            for word in values.map(|(_, word)| word).filter(|word| !word.is_empty()).chain(operands) {
                assert!(role(word).is_some(), "{}: no role is called {word}", entry.name);
            }
            assert!(entry.with.split_whitespace().all(|name| lookup(name).is_some()), "{}", entry.name);
            let examples = entry.reads.len() + entry.asks.len() + entry.risks.len();
            assert!(examples > 0 || entry.name.starts_with('@'), "{} has no example", entry.name);
        }
        assert!(TABLE.programs.keys().all(|name| !name.contains(' ')), "a subcommand has no parent");
    }

    #[test]
    fn every_example_gets_its_verdict() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".env"), "x").unwrap();
        let place = Place::new(folder.path(), "/home/dev".as_ref());
        let mut wrong = Vec::new();
        for entry in &TABLE.entries {
            let lists = [(&entry.reads, true, true), (&entry.asks, false, true), (&entry.risks, false, false)];
            for (examples, bare, under_wildcard) in lists {
                for example in examples {
                    let rule = format!("allow = ['Bash({} *)']", example.split(' ').next().unwrap());
                    let allowed = |text: &str| {
                        let judge = Judge {
                            place: &place,
                            policies: &[&Policy::parse("p", text, crate::Glossary::empty())],
                            mode: Mode::default(),
                        };
                        judge.decide(&Call::shell(example), folder.path()).verdict == Verdict::Allow
                    };
                    if (allowed(""), allowed(&rule)) != (bare, under_wildcard) {
                        wrong.push(example);
                    }
                }
            }
        }
        assert_eq!(wrong, Vec::<&String>::new());
    }
}
