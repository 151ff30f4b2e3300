//! The flags that the table lists for a program.

use std::collections::HashMap;

use super::role::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Harmless,
    /// Harmless, and rules look past it.
    Global,
    /// Makes the command more than a read.
    Acts,
    /// A riskier form, which a wildcard does not cover.
    Risky,
}

#[derive(Debug)]
pub(crate) struct FlagSpec {
    /// The first is the flag's one name for matching.
    pub spellings: Vec<String>,
    pub class: Class,
    /// The role of its value, if it takes one.
    pub value: Option<Role>,
    /// The value must be attached, as in `--color=auto`.
    pub optional: bool,
    /// It is the program's own, and means something else after a subcommand.
    pub leads: bool,
}

/// One of an entry's lists of flags, as the table writes it.
pub(super) struct FlagList<'entry> {
    pub text: &'entry str,
    pub class: Class,
    /// See [`FlagSpec::leads`].
    pub leads: bool,
}

/// All the flags of one entry. Of two with the same spelling, the later wins.
#[derive(Debug, Default)]
pub(super) struct FlagSpecs {
    specs: Vec<FlagSpec>,
    by_spelling: HashMap<String, usize>,
}

impl FlagSpec {
    /// Reads `-n|--lines=role`, or `--color?role`.
    fn parse(text: &str, list: &FlagList<'_>) -> Self {
        let (names, value) = match text.split_once(['=', '?']) {
            Some((names, role)) => (names, Some(Role::named(role).unwrap_or(Role::Text))),
            None => (text, None),
        };
        let spellings = names.split('|').map(str::to_owned).collect();
        Self { spellings, class: list.class, value, optional: text.contains('?'), leads: list.leads }
    }

    /// Whether the next word is its value, when none is attached.
    pub fn needs_value(&self) -> bool {
        self.value.is_some() && !self.optional
    }
}

impl FlagSpecs {
    pub fn add(&mut self, list: &FlagList<'_>) {
        for text in list.text.split_whitespace() {
            let spec = FlagSpec::parse(text, list);
            for spelling in &spec.spellings {
                self.by_spelling.insert(spelling.clone(), self.specs.len());
            }
            self.specs.push(spec);
        }
    }

    pub fn get(&self, spelling: &str) -> Option<&FlagSpec> {
        self.by_spelling.get(spelling).map(|at| &self.specs[*at])
    }

    /// The flag that starts so, among those that are not harmless.
    pub fn abbreviated(&self, start: &str) -> Option<&FlagSpec> {
        let mut notable = self.specs.iter().filter(|spec| matches!(spec.class, Class::Acts | Class::Risky));
        notable.rfind(|spec| spec.spellings.iter().any(|spelling| spelling.starts_with(start)))
    }
}
