//! Reads the expression of `find`, which is a language of its own.

use super::arg::Arg;
use super::flag_spec::Class;
use super::role::Role;
use super::table::Entry;

/// These stand before the roots, and so do not start the expression.
const LEADING_OPTIONS: &[&str] = &["-H", "-L", "-P", "-E", "-x", "-s"];

#[derive(Default)]
pub(crate) struct Search<'args> {
    pub roots: Vec<&'args Arg>,
    /// Every path found has a name that fits one of these. Empty if any name may come.
    pub names: Vec<String>,
    /// The names may fit in either case.
    pub ignores_case: bool,
    pub execs: Vec<Exec<'args>>,
    /// The files that `-fprint` and its kin write.
    pub outputs: Vec<&'args Arg>,
    /// The words that are riskier forms.
    pub risky: Vec<&'args str>,
    /// It prints something other than whole paths.
    pub prints_more: bool,
    pub null_separated: bool,
    pub follows_links: bool,
}

/// What `-exec` or one of its kin runs.
pub(crate) struct Exec<'args> {
    pub command: &'args [Arg],
    /// It runs in the found file's own folder.
    pub in_its_folder: bool,
}

/// `None` if a word is not in the table, or cannot be told.
pub(crate) fn parse<'args>(args: &'args [Arg], entry: &Entry) -> Option<Search<'args>> {
    let mut reader = Reader { rest: args.get(1..)?, ..Reader::default() };
    while let Some(arg) = reader.rest.split_off_first() {
        match arg.literal() {
            Some(word) if is_syntax(word) => reader.take_syntax(word, entry)?,
            _ if reader.in_expression => return None,
            _ => reader.search.roots.push(arg),
        }
    }
    if reader.has_alternatives {
        reader.search.names.clear();
    }
    Some(reader.search)
}

fn is_syntax(word: &str) -> bool {
    word.starts_with('-') || ["(", ")", "!", ","].contains(&word)
}

#[derive(Default)]
struct Reader<'args> {
    search: Search<'args>,
    /// The words not yet read.
    rest: &'args [Arg],
    /// The roots are over.
    in_expression: bool,
    /// An action has come, which a later `-name` does not narrow.
    has_acted: bool,
    /// A path may be found without passing every test.
    has_alternatives: bool,
    /// The last word was `!` or `-not`.
    is_negated: bool,
}

impl<'args> Reader<'args> {
    fn take_syntax(&mut self, word: &'args str, entry: &Entry) -> Option<()> {
        self.in_expression |= !LEADING_OPTIONS.contains(&word);
        match word {
            "!" | "-not" => {}
            "(" => self.take_group(),
            ")" | "," | "-o" | "-or" => self.has_alternatives = true,
            "-exec" | "-execdir" | "-ok" | "-okdir" => self.take_exec(word)?,
            _ => self.take_flag(word, entry)?,
        }
        self.is_negated = matches!(word, "!" | "-not");
        Some(())
    }

    /// `( -name A -o -name B )` narrows as one `-name` does. Any other group may not.
    fn take_group(&mut self) {
        let mut names = Vec::new();
        let mut rest = self.rest;
        while let [test, name, joint, after @ ..] = rest
            && matches!(test.literal(), Some("-name" | "-iname"))
            && is_simple_glob(name)
        {
            names.push(name.text.clone());
            self.search.ignores_case |= test.text == "-iname";
            rest = after;
            match joint.literal() {
                Some("-o" | "-or") => {}
                Some(")") if !self.is_negated && !self.has_acted => {
                    self.search.names = names;
                    self.rest = rest;
                    return;
                }
                _ => break,
            }
        }
        self.has_alternatives = true;
    }

    fn take_exec(&mut self, word: &str) -> Option<()> {
        let end = (1..self.rest.len()).find(|at| ends_exec(&self.rest[at - 1], &self.rest[*at]))?;
        let command = &self.rest[..end];
        // A word that cannot be told might be the `;` that ends the command early.
        if !command.iter().all(Arg::is_known) {
            return None;
        }
        self.search.execs.push(Exec { command, in_its_folder: word.ends_with("dir") });
        self.search.prints_more = true;
        self.has_acted = true;
        self.rest = &self.rest[end + 1..];
        Some(())
    }

    fn take_flag(&mut self, word: &'args str, entry: &Entry) -> Option<()> {
        let spec = entry.flag(word)?;
        let is_risky = spec.class == Class::Risky;
        if is_risky {
            self.search.risky.push(word);
        }
        self.has_acted |= is_risky || word.starts_with("-print");
        match word {
            "-L" | "-follow" => self.search.follows_links = true,
            "-print0" => self.search.null_separated = true,
            "-printf" | "-ls" => self.search.prints_more = true,
            _ => {}
        }
        match spec.value {
            Some(role) => self.take_value(word, role),
            None => Some(()),
        }
    }

    fn take_value(&mut self, flag: &str, role: Role) -> Option<()> {
        let value = self.rest.split_off_first()?;
        if value.is_unknown_words() {
            return None;
        }
        if role == Role::Write {
            self.search.outputs.push(value);
        }
        let narrows = matches!(flag, "-name" | "-iname") && !self.is_negated && !self.has_acted;
        if narrows && is_simple_glob(value) {
            self.search.names = vec![value.text.clone()];
            self.search.ignores_case |= flag == "-iname";
        }
        Some(())
    }
}

fn is_simple_glob(name: &Arg) -> bool {
    name.is_known() && !name.text.contains(['{', '[', '\\', '/', '!', '#', ' '])
}

fn ends_exec(previous: &Arg, word: &Arg) -> bool {
    word.text == ";" || (word.text == "+" && previous.text == "{}")
}
