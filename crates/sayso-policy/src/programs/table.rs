//! Loads `table.toml`, whose head explains each key.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;

use super::flag_spec::{Class, FlagList, FlagSpec, FlagSpecs};
use super::role::Role;

const TEXT: &str = include_str!("table.toml");

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Does {
    /// Only reads, if all its flags are harmless and its operands allow it.
    #[default]
    Read,
    /// Needs a rule, but only looks, so one grant is for all such subcommands of its program.
    Query,
    /// Needs a rule.
    Act,
    /// A wildcard covers it only if the rule spells its name.
    Risk,
    /// Changes the gate.
    Gate,
    /// Runs its operand and adds nothing.
    Wrap,
    /// Needs a rule, and runs its operand.
    Host,
    /// Runs a script that we follow.
    Shell,
    /// Takes the expression of `find`.
    Find,
}

/// Which files a program visits when it recurses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Walks {
    All,
    /// Those that git does not ignore.
    Tracked,
    /// Those that are neither ignored nor hidden.
    Visible,
}

/// How a command reaches a container or another machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Remote {
    /// Word for word.
    Words,
    /// Joined into one line, for a shell there.
    Line,
}

/// One program or subcommand. The head of `table.toml` explains the fields that are read from it.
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
    pub only_read_with: HashMap<String, String>,
    pub risky_operands: String,
    pub operand_risk: Option<String>,
    pub walks: Option<Walks>,
    pub recursive: String,
    pub follows: String,
    pub unskips: String,
    pub keeps_lines: Option<String>,
    pub lists: Option<String>,
    pub lists_with: String,
    pub dry_run: String,
    pub dry_run_with: String,
    pub checks_with: String,
    pub help: String,
    pub version: String,
    pub here: bool,
    pub literal: bool,
    pub unclustered: bool,
    pub short: HashMap<String, String>,
    pub width: Option<usize>,
    pub deletes: Option<String>,
    pub remote: Option<Remote>,
    pub reaches_machines: bool,
    pub launches: Option<usize>,
    pub launcher: bool,
    pub project: bool,
    pub tame: String,
    pub implies: HashMap<String, String>,
    pub resembles: HashMap<String, String>,
    pub exact: bool,
    pub outside: Vec<String>,
    reads: Vec<String>,
    asks: Vec<String>,
    risks: Vec<String>,
    /// Its key in the table, such as `git diff`.
    #[serde(skip)]
    name: String,
    /// Indices into `Table::entries`.
    #[serde(skip)]
    subcommands: HashMap<String, usize>,
    /// Read on first use, since one call needs few entries.
    #[serde(skip)]
    specs: OnceLock<FlagSpecs>,
    /// The same for `operands`.
    #[serde(skip)]
    usual_roles: OnceLock<Vec<Role>>,
}

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    /// Indices into `entries`.
    programs: HashMap<String, usize>,
}

// A table that did not load would only make every program unknown. A test sees that it does.
static TABLE: LazyLock<Table> = LazyLock::new(|| load().unwrap_or_default());

fn load() -> Result<Table, toml::de::Error> {
    let mut table = Table::default();
    let mut by_name: HashMap<String, usize> = HashMap::new();
    // Sorted, so that a program comes before its subcommands.
    let sorted: BTreeMap<String, Entry> = toml::from_str(TEXT)?;
    for (name, mut entry) in sorted {
        let at = table.entries.len();
        let mut siblings = &mut table.programs;
        let mut own_word = name.as_str();
        if let Some((parent, last_word)) = name.rsplit_once(' ')
            && let Some(parent_at) = by_name.get(parent)
        {
            siblings = &mut table.entries[*parent_at].subcommands;
            own_word = last_word;
        }
        for word in entry.also.split_whitespace().chain([own_word]) {
            siblings.insert(word.to_owned(), at);
        }
        by_name.insert(name.clone(), at);
        entry.name = name;
        table.entries.push(entry);
    }
    Ok(table)
}

/// `program` is a usual name, as `program_name` gives.
pub(crate) fn lookup(program: &str) -> Option<&'static Entry> {
    TABLE.programs.get(program).map(|at| &TABLE.entries[*at])
}

/// Whether the table has just this name, which then cannot be anybody's secret.
pub fn is_known_program(name: &str) -> bool {
    lookup(name).is_some()
}

fn parse_roles(words: &str) -> Vec<Role> {
    words.split_whitespace().filter_map(Role::named).collect()
}

impl Entry {
    pub fn subcommand(&self, word: &str) -> Option<&'static Self> {
        self.subcommands.get(word).map(|at| &TABLE.entries[*at])
    }

    pub fn has_subcommands(&self) -> bool {
        !self.subcommands.is_empty()
    }

    /// Whether some command that starts with its name only reads.
    pub fn has_reading_forms(&self) -> bool {
        let mut subcommands = self.subcommands.values().map(|at| &TABLE.entries[*at]);
        matches!(self.does, Does::Read | Does::Query | Does::Find) || subcommands.any(Self::has_reading_forms)
    }

    pub fn has_riskier_forms(&self) -> bool {
        !self.risky.is_empty() || !self.risky_operands.is_empty() || !self.with.is_empty()
    }

    pub fn is(&self, name: &str) -> bool {
        self.name == name
    }

    pub fn flag(&self, spelling: &str) -> Option<&FlagSpec> {
        self.specs().get(spelling)
    }

    /// GNU tools and git take `--forc` for `--force`.
    pub fn abbreviated(&self, start: &str) -> Option<&FlagSpec> {
        self.specs().abbreviated(start)
    }

    /// The role of each operand in turn, given which flags are present. The last repeats.
    pub fn roles(&self, has_any: impl Fn(&str) -> bool) -> Vec<Role> {
        for (flags, roles) in &self.when {
            if has_any(flags) {
                return parse_roles(roles);
            }
        }
        self.usual_roles().to_vec()
    }

    /// The roles of the operands when no flag changes them.
    pub fn usual_roles(&self) -> &[Role] {
        self.usual_roles.get_or_init(|| parse_roles(&self.operands))
    }

    fn specs(&self) -> &FlagSpecs {
        self.specs.get_or_init(|| self.read_flags())
    }

    fn read_flags(&self) -> FlagSpecs {
        let mut specs = FlagSpecs::default();
        let shared = self.with.split_whitespace().filter_map(lookup).flat_map(Self::flag_lists);
        for list in shared {
            specs.add(&list);
        }
        for list in self.flag_lists() {
            specs.add(&list);
        }
        specs
    }

    fn flag_lists(&self) -> [FlagList<'_>; 5] {
        [
            FlagList { text: &self.flags, class: Class::Harmless, leads: false },
            FlagList { text: &self.global, class: Class::Global, leads: !self.leading.is_empty() },
            FlagList { text: &self.acts, class: Class::Acts, leads: false },
            FlagList { text: &self.risky, class: Class::Risky, leads: false },
            FlagList { text: &self.leading, class: Class::Risky, leads: true },
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Call, Judge, Mode, Place, Policy, Verdict};

    /// Every word of the entry that must name a role.
    fn role_words(entry: &Entry) -> Vec<&str> {
        let mut words = Vec::new();
        for list in entry.flag_lists() {
            for flag in list.text.split_whitespace() {
                if let Some((_, role)) = flag.split_once(['=', '?'])
                    && !role.is_empty()
                {
                    words.push(role);
                }
            }
        }
        for roles in entry.when.values().chain([&entry.operands]) {
            words.extend(roles.split_whitespace());
        }
        words
    }

    #[test]
    fn every_entry_is_well_formed() {
        for entry in load().unwrap().entries {
            for word in role_words(&entry) {
                assert!(Role::named(word).is_some(), "{}: no role is called {word}", entry.name);
            }
            assert!(entry.with.split_whitespace().all(|name| lookup(name).is_some()), "{}", entry.name);
            let examples = entry.reads.len() + entry.asks.len() + entry.risks.len();
            assert!(examples > 0 || entry.name.starts_with('@'), "{} has no example", entry.name);
        }
        assert!(TABLE.programs.keys().all(|name| !name.contains(' ')), "a subcommand has no parent");
    }

    #[derive(PartialEq)]
    struct Allowed {
        unasked: bool,
        under_wildcard: bool,
    }

    fn how_allowed(example: &str, place: &Place, cwd: &std::path::Path) -> Allowed {
        let is_allowed_by = |text: &str| {
            let judge = Judge {
                place,
                policies: &[&Policy::parse("p", text, crate::Glossary::empty())],
                mode: Mode::default(),
            };
            judge.decide(&Call::shell(example), cwd).verdict == Verdict::Allow
        };
        let program = example.split(' ').next().unwrap();
        let wildcard = format!("allow = ['Bash({program} *)']");
        Allowed { unasked: is_allowed_by(""), under_wildcard: is_allowed_by(&wildcard) }
    }

    #[test]
    fn every_example_gets_its_verdict() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".env"), "x").unwrap();
        let place = Place::new(folder.path(), "/home/dev".as_ref());
        let mut wrong = Vec::new();
        for entry in &TABLE.entries {
            let lists = [
                (&entry.reads, Allowed { unasked: true, under_wildcard: true }),
                (&entry.asks, Allowed { unasked: false, under_wildcard: true }),
                (&entry.risks, Allowed { unasked: false, under_wildcard: false }),
            ];
            for (examples, wanted) in lists {
                wrong.extend(examples.iter().filter(|example| how_allowed(example, &place, folder.path()) != wanted));
            }
        }
        assert_eq!(wrong, Vec::<&String>::new());
    }
}
