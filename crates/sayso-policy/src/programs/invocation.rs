//! Splits a command's words into program, subcommand, flags and operands.

use super::arg::{Arg, Value};
use super::table::{Entry, FlagSpec, Role, lookup};

/// Reading stops after this many, and the command is not understood.
pub(crate) const MAX_FLAGS: usize = 256;
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

#[derive(Debug, Clone)]
pub(crate) struct Flag {
    /// One name for all its spellings, if the table knows it.
    pub name: String,
    pub value: Option<Arg>,
    pub spec: Option<&'static FlagSpec>,
    /// Which words of the command it takes up.
    pub words: std::ops::Range<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct Positional {
    pub arg: Arg,
    pub at: usize,
    /// It follows a flag that the table does not know, and may be that flag's value.
    pub may_be_value: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Invocation {
    /// The program's name without its folder, in lower case: what refusals look at.
    pub program: String,
    /// As written, without a system folder.
    pub written_program: String,
    /// The entry of the deepest known subcommand.
    pub entry: Option<&'static Entry>,
    pub flags: Vec<Flag>,
    /// The subcommand's words, then the operands.
    pub positionals: Vec<Positional>,
    pub first_operand: usize,
    /// The word at which an inner command or a script starts. Nothing from there on is this program's.
    pub inner: Option<usize>,
    pub may_hide_flags: bool,
    pub runs_inline_code: bool,
}

impl Invocation {
    pub fn parse(args: &[Arg]) -> Self {
        let written = args.first().map_or("", |arg| &arg.text);
        let (folder, name) = written.rsplit_once('/').unwrap_or(("", written));
        let program = name.to_lowercase();
        let written_program = if SYSTEM_FOLDERS.contains(&folder) { name } else { written }.to_owned();
        let mut call = Self { entry: lookup(&program), program, written_program, ..Self::default() };
        let mut parents: Vec<&'static Entry> = Vec::new();
        let (mut at, mut only_operands, mut may_be_value) = (1, call.entry.is_some_and(|entry| entry.literal), false);
        while let Some(arg) = args.get(at).filter(|_| call.flags.len() <= MAX_FLAGS) {
            let text = arg.literal().unwrap_or_else(|| arg.text.split(['$', '`']).next().unwrap_or_default());
            let is_flag = !only_operands && text.len() > 1 && text.starts_with('-');
            if is_flag && arg.literal() == Some("--") {
                (only_operands, may_be_value) = (true, false);
                let spec = call.entry.and_then(|entry| entry.flag("--"));
                call.flags.extend(spec.map(|_| Flag { name: "--".to_owned(), value: None, spec, words: at..at + 1 }));
            } else if is_flag && (arg.is_known() || text.contains('=')) {
                let entries: Vec<_> = call.entry.into_iter().chain(parents.iter().rev().copied()).collect();
                at = call.take_flag(args, at, if call.inner.is_some() { &[] } else { &entries });
                may_be_value = call.flags.last().is_some_and(|flag| flag.spec.is_none() && flag.value.is_none());
                call.may_hide_flags |= matches!(args[at].value, Value::Unknown { splits: true, .. });
                // What follows `python -m pytest` is the module's.
                if call.flags.last().is_some_and(|flag| matches!(flag.role(), Some(Role::Script))) {
                    call.inner.get_or_insert(at + 1);
                }
            } else {
                let hides = matches!(arg.value, Value::Unknown { splits, may_be_flag } if splits || may_be_flag);
                call.may_hide_flags |= hides && !only_operands;
                call.take_positional(Positional { arg: arg.clone(), at, may_be_value }, &mut parents);
                may_be_value = false;
            }
            at += 1;
        }
        call
    }

    fn take_positional(&mut self, mut word: Positional, parents: &mut Vec<&'static Entry>) {
        let own = self.entry.filter(|_| self.inner.is_none());
        let may_descend = self.positionals[self.first_operand..].iter().rev().all(|earlier| earlier.may_be_value);
        if let Some(entry) = own.filter(|entry| may_descend && entry.has_subcommands()) {
            // rustup's `+toolchain` stands before the subcommand.
            word.may_be_value |= word.arg.text.starts_with('+');
            entry.short.get(&word.arg.text).into_iter().for_each(|whole| word.arg.text.clone_from(whole));
        }
        if let Some(child) = own.filter(|_| may_descend).and_then(|entry| entry.subcommand(word.arg.literal()?)) {
            parents.extend(self.entry.replace(child));
            self.first_operand = self.positionals.len() + 1;
        } else if let Some(entry) = own {
            let roles = entry.roles(|_| false);
            let role = roles.get(self.positionals.len() - self.first_operand);
            if matches!(role, Some(Role::Command | Role::Script)) {
                self.inner = Some(word.at);
            }
        }
        self.positionals.push(word);
    }

    /// Returns the index of the last word taken.
    fn take_flag(&mut self, args: &[Arg], at: usize, entries: &[&'static Entry]) -> usize {
        let arg = &args[at];
        let find = |spelling: &str| {
            let mut found =
                entries.iter().enumerate().filter_map(|(depth, entry)| Some((depth, entry.flag(spelling)?)));
            found.find(|(depth, spec)| *depth == 0 || !spec.leads).map(|(_, spec)| spec)
        };
        let mut push = |spelling: &str, spec: Option<&'static FlagSpec>, attached: Option<&str>| {
            let takes_next = attached.is_none() && spec.is_some_and(|spec| spec.value.is_some() && !spec.optional);
            let next = args.get(at + 1).filter(|_| takes_next);
            let value = attached.map(|text| Arg { text: text.to_owned(), value: arg.value.clone() });
            let name = spec.and_then(|spec| spec.spellings.first()).map_or(spelling, String::as_str).to_owned();
            let last = at + usize::from(next.is_some());
            self.flags.push(Flag { name, value: value.or_else(|| next.cloned()), spec, words: at..last + 1 });
            last
        };
        let (whole, attached) = arg.text.split_once('=').map_or((arg.text.as_str(), None), |(n, v)| (n, Some(v)));
        if entries.iter().any(|entry| entry.unclustered) {
            let whole = whole.strip_prefix('-').filter(|rest| rest.starts_with('-')).unwrap_or(whole);
            return push(whole, find(whole), attached);
        }
        if whole.starts_with("--") {
            return push(whole, find(whole).or_else(|| entries.first()?.abbreviated(whole)), attached);
        }
        let is_number = arg.text[1..].bytes().all(|byte| byte.is_ascii_digit());
        if let Some(spec) = find(if is_number { "-#" } else { whole }).filter(|_| is_number || whole.len() > 2) {
            return push(whole, Some(spec), attached);
        }
        for (offset, letter) in arg.text.char_indices().skip(1).take(MAX_FLAGS + 1) {
            let (spelling, rest) = (format!("-{letter}"), &arg.text[offset + letter.len_utf8()..]);
            let spec = find(&spelling);
            if spec.is_some_and(|spec| spec.value.is_some()) || rest.starts_with('=') {
                return push(&spelling, spec, Some(rest).filter(|rest| !rest.is_empty()));
            }
            push(&spelling, spec, None);
        }
        at
    }

    fn is_own(&self, at: usize) -> bool {
        self.inner.is_none_or(|inner| at < inner)
    }

    pub fn own_flags(&self) -> impl Iterator<Item = &Flag> {
        self.flags.iter().filter(|flag| self.is_own(flag.words.start))
    }

    pub fn operands(&self) -> impl Iterator<Item = &Positional> {
        self.positionals[self.first_operand..].iter().filter(|word| self.is_own(word.at))
    }

    /// Whether any of these flags is given. They are separated by spaces.
    pub fn has_any(&self, spellings: &str) -> bool {
        self.own_flags().any(|flag| flag.is_among(spellings))
    }

    /// The program and its subcommand.
    pub fn name(&self) -> String {
        let words = self.positionals[..self.first_operand].iter().map(|word| word.arg.text.as_str());
        std::iter::once(self.written_program.as_str()).chain(words).collect::<Vec<_>>().join(" ")
    }

    /// A project's own `./cat` is not the `cat` of the table.
    pub fn is_system_program(&self) -> bool {
        self.program == self.written_program
    }
}

impl Flag {
    pub fn is_among(&self, spellings: &str) -> bool {
        self.spec.is_some_and(|spec| spellings.split(' ').any(|wanted| spec.spellings.iter().any(|s| s == wanted)))
    }

    pub fn role(&self) -> Option<Role> {
        self.spec?.value
    }
}
