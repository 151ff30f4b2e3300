//! Collects the secrets that the other files find, and follows variables back to their values.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::percent_decode_str;

use super::values::{self, Written};

/// From this length on, a secret is looked for in lower case too, as a host's name would spell it.
const CASELESS_BYTES: usize = 8;

#[derive(Default)]
pub(super) struct Finder {
    found: BTreeSet<String>,
    /// Every value that each variable is given.
    assigned: HashMap<String, Vec<String>>,
    /// Variables that are used where a secret goes.
    secret_variables: Vec<String>,
    /// How many bytes of a call's arguments have been searched.
    pub searched: usize,
}

impl Finder {
    /// Takes a value that is a secret whatever it looks like.
    pub fn keep(&mut self, secret: &str) {
        if !self.found.contains(secret) {
            self.found.insert(secret.to_owned());
        }
    }

    /// Takes what is written where a secret goes.
    pub fn add(&mut self, value: &str) {
        for part in values::parts(value) {
            match part {
                Written::Variable(name) => self.secret_variables.push(name.to_owned()),
                Written::Literal(text) if values::may_be_secret(text) => self.keep(text),
                Written::Literal(_) => {}
            }
        }
    }

    /// Takes a value that has lost its quotes. It is also looked for with the escapes that it may have had.
    pub fn add_unquoted(&mut self, value: &str) {
        const ESCAPED: [char; 4] = ['\'', '"', '\\', '$'];
        self.add(value);
        if self.found.contains(value) {
            self.keep(&value.replace('\'', r"'\''"));
            self.keep(&values::escaped(value, |c| ESCAPED.contains(&c)));
            self.keep(&values::escaped(value, |c| " !&;()<>|*?#".contains(c) || ESCAPED.contains(&c)));
        }
    }

    pub fn assign(&mut self, name: &str, value: &str) {
        self.assigned.entry(name.to_owned()).or_default().push(value.to_owned());
    }

    /// Each secret as it was found, and as JSON, a URL or a host's name would have it.
    pub fn into_spellings(mut self) -> Vec<String> {
        while let Some(name) = self.secret_variables.pop() {
            for value in self.assigned.remove(&name).unwrap_or_default() {
                self.add_unquoted(&value);
            }
        }
        let mut spellings = BTreeSet::new();
        for secret in self.found {
            spellings.insert(values::escaped(&secret, |c| c == '"' || c == '\\').replace('\n', "\\n"));
            spellings.insert(percent_decode_str(&secret).decode_utf8_lossy().into_owned());
            if secret.len() >= CASELESS_BYTES && values::is_unlike_a_word(&secret) {
                spellings.insert(secret.to_ascii_lowercase());
            }
            spellings.insert(secret);
        }
        spellings.into_iter().filter(|spelling| spelling.len() >= values::MIN_BYTES).collect()
    }
}
