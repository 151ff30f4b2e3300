//! Splits a command's words into program, subcommand, flags and operands.

use super::aliases::usual_name;
use super::arg::Arg;
use super::flag_spec::FlagSpec;
use super::invocation::{Flag, Invocation, Positional};
use super::plain::before_expansions;
use super::role::Role;
use super::table::{Entry, lookup};

/// Reading stops after this many, and the command is not understood.
pub(crate) const MAX_FLAGS: usize = 256;
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];
/// How the table spells a flag that is any number, as in `head -5`.
const ANY_NUMBER: &str = "-#";

pub(super) fn split(args: &[Arg]) -> Invocation {
    let call = bare_program(args.first().map_or("", |arg| &arg.text));
    let only_operands = call.entry.is_some_and(|entry| entry.literal);
    let mut splitter = Splitter { args, at: 1, call, parents: Vec::new(), only_operands, may_be_value: false };
    while splitter.at < args.len() && splitter.call.flags.len() <= MAX_FLAGS {
        splitter.take_word();
        splitter.at += 1;
    }
    splitter.call
}

fn bare_program(written: &str) -> Invocation {
    let program = program_name(written);
    Invocation {
        entry: lookup(&program),
        program,
        written_program: system_name(written).unwrap_or(written).to_owned(),
        ..Invocation::default()
    }
}

/// The usual name of a program, without its folder or a package's version.
pub(crate) fn program_name(written: &str) -> String {
    let name = written.rsplit('/').next().unwrap_or(written);
    let name = name.strip_prefix("npm:").unwrap_or(name);
    let versionless = name.split_once('@').or(name.split_once("==")).map_or(name, |(package, _)| package);
    usual_name(&versionless.to_lowercase()).to_owned()
}

/// The name of a program that is found on `PATH`, or in a folder of the system.
pub(super) fn system_name(written: &str) -> Option<&str> {
    match written.rsplit_once('/') {
        Some((folder, name)) => SYSTEM_FOLDERS.contains(&folder).then_some(name),
        None => Some(written),
    }
}

struct Splitter<'args> {
    args: &'args [Arg],
    /// The word being read. A flag that takes the next word as its value moves it on.
    at: usize,
    call: Invocation,
    /// The entries above that of the present subcommand, outermost first.
    parents: Vec<&'static Entry>,
    /// No word from here on is a flag.
    only_operands: bool,
    /// The last word was a flag that the table does not know.
    may_be_value: bool,
}

impl Splitter<'_> {
    fn take_word(&mut self) {
        let arg = &self.args[self.at];
        if self.only_operands || !is_flag(arg) {
            self.take_positional();
        } else if arg.literal() == Some("--") {
            self.end_flags();
        } else {
            self.take_flags();
        }
    }

    fn end_flags(&mut self) {
        self.only_operands = true;
        self.may_be_value = false;
        if let Some(spec) = self.call.entry.and_then(|entry| entry.flag("--")) {
            let words = self.at..self.at + 1;
            self.call.flags.push(Flag { name: "--".to_owned(), value: None, spec: Some(spec), words });
        }
    }

    fn take_positional(&mut self) {
        let mut word = Positional { arg: self.args[self.at].clone(), at: self.at, may_be_value: self.may_be_value };
        self.may_be_value = false;
        self.call.may_hide_flags |= word.arg.may_hide_flag() && !self.only_operands;
        if let Some(entry) = self.call.entry
            && self.call.inner.is_none()
        {
            self.place_positional(&mut word, entry);
        }
        self.call.positionals.push(word);
    }

    /// Notes if the word is a subcommand of `entry`, or starts an inner command.
    fn place_positional(&mut self, word: &mut Positional, entry: &'static Entry) {
        let earlier_operands = &self.call.positionals[self.call.first_operand..];
        let may_be_first = earlier_operands.iter().rev().all(|earlier| earlier.may_be_value);
        if may_be_first && entry.has_subcommands() {
            // rustup's `+toolchain` stands before the subcommand.
            word.may_be_value |= word.arg.text.starts_with('+');
            if let Some(whole) = entry.short.get(&word.arg.text) {
                word.arg.text.clone_from(whole);
            }
            if let Some(subcommand) = word.arg.literal().and_then(|name| entry.subcommand(name)) {
                self.parents.push(entry);
                self.call.entry = Some(subcommand);
                self.call.first_operand = self.call.positionals.len() + 1;
                return;
            }
        }
        if matches!(entry.usual_roles().get(earlier_operands.len()), Some(Role::Command | Role::Script)) {
            self.call.inner = Some(word.at);
        }
    }

    fn take_flags(&mut self) {
        self.push_flags_of_word();
        let last = self.call.flags.last();
        self.may_be_value = last.is_some_and(|flag| flag.spec.is_none() && flag.value.is_none());
        self.call.may_hide_flags |= self.args[self.at].is_unknown_words();
        // A value that comes out empty leaves the flag to take the next word.
        let may_shift = self.args[self.at].plain().is_some_and(|plain| plain.splits);
        self.call.may_hide_flags |= may_shift && self.at + 1 < self.args.len();
        // What follows `python -m pytest` is the module's.
        if last.is_some_and(|flag| flag.role() == Some(Role::Script)) {
            self.call.inner.get_or_insert(self.at + 1);
        }
    }

    fn push_flags_of_word(&mut self) {
        let text = self.args[self.at].text.as_str();
        let (name, attached) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (text, None),
        };
        if self.entries().any(|entry| entry.unclustered) {
            let name = if name.starts_with("--") { &name[1..] } else { name };
            self.push_flag(name, self.spec(name), attached);
        } else if name.starts_with("--") {
            let spec = self.spec(name).or_else(|| self.entries().find_map(|entry| entry.abbreviated(name)));
            self.push_flag(name, spec, attached);
        } else if let Some(spec) = self.single_dash_spec(text, name) {
            self.push_flag(name, Some(spec), attached);
        } else {
            self.push_cluster(text);
        }
    }

    /// The flag that a word with one dash is as a whole, such as `-5` or `-name`.
    fn single_dash_spec(&self, text: &str, name: &str) -> Option<&'static FlagSpec> {
        let is_number = text[1..].bytes().all(|byte| byte.is_ascii_digit());
        if is_number {
            self.spec(ANY_NUMBER)
        } else if name.len() > "-x".len() {
            self.spec(name)
        } else {
            None
        }
    }

    /// Each letter of `-abc` is a flag, until one takes the rest as its value.
    fn push_cluster(&mut self, text: &str) {
        for (offset, letter) in text.char_indices().skip(1).take(MAX_FLAGS + 1) {
            if "$`".contains(letter) && self.args[self.at].plain().is_some() {
                return;
            }
            let spelling = format!("-{letter}");
            let spec = self.spec(&spelling);
            let rest = &text[offset + letter.len_utf8()..];
            let takes_value = spec.is_some_and(|spec| spec.value.is_some());
            if takes_value || rest.starts_with('=') {
                let attached = if rest.is_empty() { None } else { Some(rest) };
                self.push_flag(&spelling, spec, attached);
                return;
            }
            self.push_flag(&spelling, spec, None);
        }
    }

    fn push_flag(&mut self, spelling: &str, spec: Option<&'static FlagSpec>, attached: Option<&str>) {
        let first = self.at;
        let mut value = attached.map(|text| self.args[first].with_text(text));
        if value.is_none()
            && spec.is_some_and(FlagSpec::needs_value)
            && let Some(next) = self.args.get(first + 1)
        {
            value = Some(next.clone());
            self.at += 1;
        }
        let name = spec.and_then(|spec| spec.spellings.first()).map_or(spelling, String::as_str);
        self.call.flags.push(Flag { name: name.to_owned(), value, spec, words: first..self.at + 1 });
    }

    /// The entries whose flags count here, innermost first. None does inside an inner command.
    fn entries(&self) -> impl Iterator<Item = &'static Entry> {
        let is_own = self.call.inner.is_none();
        let parents = self.parents.iter().rev().copied();
        self.call.entry.into_iter().chain(parents).filter(move |_| is_own)
    }

    fn spec(&self, spelling: &str) -> Option<&'static FlagSpec> {
        let mut entries = self.entries();
        let innermost = entries.next()?;
        if let Some(spec) = innermost.flag(spelling) {
            return Some(spec);
        }
        entries.filter_map(|parent| parent.flag(spelling)).find(|spec| !spec.leads)
    }
}

/// A word that is not known counts only if the whole name is, as in `--name=$value`.
fn is_flag(arg: &Arg) -> bool {
    if let Some(plain) = arg.plain() {
        return plain.is_flag(&arg.text);
    }
    match arg.literal() {
        Some(text) => text.starts_with('-') && text != "-",
        None => {
            let known_start = before_expansions(&arg.text);
            known_start.starts_with('-') && known_start.contains('=')
        }
    }
}
