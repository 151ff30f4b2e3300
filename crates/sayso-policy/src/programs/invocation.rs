//! A command as its program reads it: subcommand, flags and operands.

use super::arg::Arg;
use super::flag_spec::{Class, FlagSpec};
use super::role::Role;
use super::split::split;
use super::table::{Entry, lookup};

#[derive(Debug, Clone)]
pub(crate) struct Flag {
    /// One name for all its spellings, if the table knows it.
    pub name: String,
    pub value: Option<Arg>,
    /// `None` if the table does not know it.
    pub spec: Option<&'static FlagSpec>,
    /// Which words of the command it takes up.
    pub words: std::ops::Range<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct Positional {
    pub arg: Arg,
    /// Which word of the command it is.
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
    /// Where in `positionals` the operands start.
    pub first_operand: usize,
    /// The word at which an inner command or a script starts. Nothing from there on is this program's.
    pub inner: Option<usize>,
    /// A word that cannot be told may be a flag.
    pub may_hide_flags: bool,
    /// It is given code to run that is not in a file.
    pub runs_inline_code: bool,
    /// It runs what is typed to it, as a bare shell does.
    pub takes_typing: bool,
}

impl Invocation {
    pub fn parse(args: &[Arg]) -> Self {
        split(args)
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

    /// The program's own flags whose value has this role.
    pub fn flags_with_role(&self, role: Role) -> impl Iterator<Item = &Flag> {
        self.own_flags().filter(move |flag| flag.role() == Some(role))
    }

    /// Whether its entry in the table has this name.
    pub fn is(&self, name: &str) -> bool {
        self.entry.is_some_and(|entry| entry.is(name))
    }

    /// The last word of the deepest known subcommand.
    pub fn subcommand(&self) -> Option<&Positional> {
        self.positionals[..self.first_operand].last()
    }

    /// The roles of the operands when no flag changes them. Empty for an unknown program.
    pub fn usual_roles(&self) -> &'static [Role] {
        self.entry.map(Entry::usual_roles).unwrap_or_default()
    }

    /// Whether its first operand is a script for it to run.
    pub fn is_interpreter(&self) -> bool {
        self.usual_roles() == [Role::Script]
    }

    /// The program and its subcommand.
    pub fn name(&self) -> String {
        let mut name = self.written_program.clone();
        for word in &self.positionals[..self.first_operand] {
            name.push(' ');
            name += &word.arg.text;
        }
        name
    }

    pub fn has_unknown_flag(&self) -> bool {
        self.own_flags().any(|flag| flag.spec.is_none())
    }

    /// The subcommand's full name, if the word at `at` may be a short one.
    pub fn spelled_out(&self, at: usize) -> Option<&str> {
        let mut subcommands = self.positionals.iter().take(self.first_operand + 1);
        subcommands.find(|word| word.at == at).map(|word| word.arg.text.as_str())
    }

    /// Whether the table says that its operands only choose what it works on.
    pub fn is_open_ended(&self) -> bool {
        let is_open = |role: &Role| !matches!(role, Role::Mention | Role::Script | Role::Task | Role::Command);
        self.entry.is_some_and(|entry| entry.width == Some(0) || entry.usual_roles().first().is_some_and(is_open))
    }

    /// Whether its work is to run the project's own code.
    pub fn runs_project(&self) -> bool {
        let runs_script = self.is_interpreter() && self.flags_with_role(Role::Script).next().is_none();
        let is_marked = |program: &str| lookup(program).is_some_and(|entry| entry.project);
        let is_inner_marked = || {
            let module = self.flags_with_role(Role::Script).find_map(|flag| flag.value.as_ref());
            let inner = self.positionals.iter().find(|word| Some(word.at) == self.inner).map(|word| &word.arg);
            module.or(inner).is_some_and(|program| is_marked(&program.text))
        };
        runs_script || self.entry.is_some_and(|entry| entry.project) || is_inner_marked()
    }

    /// Whether it removes folders with all that is in them. Being fed a search comes to the same.
    pub fn deletes_trees(&self) -> bool {
        let Some(flags) = self.entry.and_then(|entry| entry.deletes.as_ref()) else { return false };
        flags.is_empty() || self.has_any(flags) || self.removes_found() || self.may_remove_recursively()
    }

    pub fn removes_found(&self) -> bool {
        self.is("rm") && self.operands().any(|word| word.arg.is_found())
    }

    /// As in `rm $FLAGS folder`. In `rm "$file"` and `rm -f "$a" "$b"` no word stands where flags would.
    fn may_remove_recursively(&self) -> bool {
        let [first, _, ..] = &self.positionals[..] else { return false };
        let stands_for_flags = first.arg.may_hide_flag() && (first.arg.may_split() || self.flags.is_empty());
        self.is("rm") && self.may_hide_flags && stands_for_flags
    }

    /// Whether it is `docker exec` or `docker compose exec`.
    pub fn enters_container(&self) -> bool {
        self.container_verb() == Some("exec")
    }

    /// Whether it is `docker run` or one of its kin.
    pub fn starts_container(&self) -> bool {
        self.container_verb().is_some_and(|verb| verb != "exec")
    }

    fn container_verb(&self) -> Option<&str> {
        let verb = self.subcommand()?;
        (self.is("docker run") || self.is("docker compose run")).then_some(verb.arg.text.as_str())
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

    pub fn class(&self) -> Option<Class> {
        Some(self.spec?.class)
    }

    pub fn asks_for_help(&self) -> bool {
        matches!(self.name.as_str(), "--version" | "--help")
    }
}
