//! What a program does to its operands and the values of its flags.

use std::path::Path;

use super::Analysis;
use super::dry_run::{is_dry_run, only_checks};
use super::glob::WILDCARDS;
use super::patches::only_excludes;
use super::recursion::walk_of;
use super::risk::risks_of_script;
use super::state::{Folder, State, Stream};
use super::uses::{Use, Uses};
use crate::disk;
use crate::effect::{Access, Kind, fetch};
use crate::place::depends_on_process;
use crate::programs::{Arg, Flag, Invocation, Role, launch_of, only_filters, reads_whole_folder};
use crate::run::{Grant, Nature, PathRole};
use crate::sensitive::is_secret_setting;
use crate::walk::Walk;

/// The run whose words are being followed.
struct Owner<'a> {
    /// Its index among the effects.
    at: usize,
    call: &'a Invocation,
    operands: &'a [&'a Arg],
    /// How it goes through a folder, if it recurses.
    walk: Option<Walk>,
    /// Each folder that it may run in.
    folders: &'a [Folder],
    /// An earlier command may have made or removed a folder.
    disk_may_differ: bool,
}

impl Analysis<'_, '_> {
    /// Follows the words of the run at `at`.
    pub(super) fn operands(&mut self, at: usize, call: &Invocation, args: &[Arg], state: &State, input: &Stream) {
        let uses = Uses::of(call);
        let walk = walk_of(call, &uses.operands, &state.folders);
        let disk_may_differ = self.disk_may_differ;
        let owner = Owner { at, call, operands: &uses.operands, walk, folders: &state.folders, disk_may_differ };
        for Use { role, arg } in &uses.all {
            if role.is_path() {
                self.add_path_word(at, arg, PathRole::Operand);
            }
            self.operand(&owner, *role, arg);
        }
        if let Some(role) = role_of_current_folder(&owner, &uses, input) {
            self.operand(&owner, role, &Arg::known("."));
        }
        // It takes what git does not track, so it is no walk over the files that need naming.
        if call.is("git clean") && self.run_at(at).is_some_and(|run| run.acts()) {
            self.touch_one(&owner, Access::Write, &Arg::known("."));
        }
        if uses.roles == [Role::Script] {
            self.interpreter(&owner, args);
        }
    }

    fn operand(&mut self, owner: &Owner<'_>, role: Role, arg: &Arg) {
        match role {
            Role::Rev | Role::Read if only_excludes(owner.call, arg) => {}
            Role::Rev | Role::Read if is_git_pattern(owner.call, arg) => self.read_git_pattern(owner, arg),
            Role::Read | Role::Count | Role::PatternFile if arg.literal() == Some("-") => {}
            Role::Count if arg.is_found() => self.touch_one(owner, Access::List, arg),
            Role::Read | Role::Count => self.touch_tree(owner, Access::Read, arg),
            Role::PatternFile => self.touch_one(owner, Access::Read, arg),
            Role::List => self.touch_one(owner, Access::List, arg),
            Role::Write | Role::Into if is_dry_run(owner.call) => self.touch_one(owner, Access::List, arg),
            Role::Write => self.write(owner, arg),
            Role::File => self.write_named_file(owner, arg),
            Role::Into => self.copy_into(owner, arg),
            Role::Rev => self.read_revision(owner, arg),
            Role::Url => self.url(owner, arg),
            Role::Sed | Role::Awk | Role::Jq => self.filter_program(owner, role, arg),
            Role::Setting => {
                if arg.literal().is_none_or(is_secret_setting) {
                    self.add_risk(owner.at, &format!("`{}` may hold a secret", arg.text), &[&arg.text]);
                }
            }
            Role::Suffix => {
                if !is_plain_suffix(arg) {
                    self.add_risk(owner.at, "its backup could land anywhere", &[]);
                }
            }
            Role::Overwrites => {
                self.may_change(owner, arg);
                let exists = |folder: &Folder| disk::exists(&folder.real.join(&arg.text));
                if arg.text.contains('*') || owner.folders.iter().any(exists) {
                    self.add_risk(owner.at, &format!("it discards changes to `{}`", arg.text), &[&arg.text]);
                }
            }
            Role::Shell => {
                self.inline_code(owner, "it runs a command line of its own");
                self.lose_track("the command line that it is given is not followed");
            }
            Role::Format if arg.literal().is_some_and(|text| text.starts_with('+')) => {}
            Role::Acts | Role::Format => {
                self.mark_as_acting(owner.at);
                self.may_change(owner, arg);
            }
            Role::Risky => {
                let what = owner.call.entry.and_then(|entry| entry.operand_risk.as_deref());
                self.add_risk(owner.at, what.unwrap_or("an operand makes it a riskier form"), &[&arg.text]);
                self.may_change(owner, arg);
            }
            Role::Code => self.inline_code(owner, "it runs inline code"),
            Role::Mention => self.may_change(owner, arg),
            Role::Input => self.may_read(owner, arg),
            Role::Script => self.script_file(owner, arg),
            // `make VAR=path` and `npm install ../path`.
            Role::Task if arg.text.contains('/') => self.may_change(owner, arg),
            Role::Task | Role::Ref => {}
            Role::Text | Role::Pattern | Role::Pair => {}
            // These shape the walk.
            Role::Include | Role::Exclude | Role::ExcludeDir | Role::Glob | Role::Type => {}
            // `program` and `wrapper` follow these.
            Role::Cwd | Role::Command => {}
        }
    }

    /// Touches the path, and nothing under it.
    fn touch_one(&mut self, owner: &Owner<'_>, access: Access, arg: &Arg) {
        self.touch(access, arg, None, owner.folders, Some(owner.at));
    }

    /// Touches the path, and what is under it if the program recurses.
    fn touch_tree(&mut self, owner: &Owner<'_>, access: Access, arg: &Arg) {
        self.touch(access, arg, owner.walk.clone(), owner.folders, Some(owner.at));
    }

    fn write(&mut self, owner: &Owner<'_>, arg: &Arg) {
        self.mark_as_acting(owner.at);
        if arg.literal() != Some("-") {
            self.touch_tree(owner, Access::Write, arg);
        }
    }

    fn write_named_file(&mut self, owner: &Owner<'_>, arg: &Arg) {
        // dd takes `of=path`.
        let path = match arg.text.split_once('=') {
            Some(("if" | "of", path)) => path,
            _ => &arg.text,
        };
        let path = self.place.expand_home(path.as_ref());
        let file = arg.with_text(path.to_string_lossy());
        self.write(owner, &file);
        // A look for files that must not be written passes over the secret ones.
        if owner.walk.is_some() && owner.folders.iter().any(|folder| disk::is_dir(&folder.real.join(&path))) {
            self.touch_tree(owner, Access::Read, &file);
        }
    }

    /// git expands a pattern itself, at any depth, and reads tracked files that are ignored too.
    fn read_git_pattern(&mut self, owner: &Owner<'_>, pattern: &Arg) {
        let name = pattern.text.rsplit(['/', ':', ')']).next().unwrap_or("*");
        let walk = Walk { globs: vec![name.to_owned()], ..Walk::default() };
        self.touch(Access::Read, &Arg::known("."), Some(walk), owner.folders, Some(owner.at));
    }

    /// A revision, a path, or `revision:path`.
    fn read_revision(&mut self, owner: &Owner<'_>, arg: &Arg) {
        // As in `origin/$(git branch --show-current)..HEAD`. Were it a path, `tracked_files` would cover it.
        let is_covered = owner.walk.is_none() && !owner.call.is("git blame") && !arg.text.contains(':');
        let plain = arg.plain().filter(|_| is_covered).map(|plain| plain.known.as_str());
        match arg.literal().or(plain) {
            Some(text) => {
                let path = text.rsplit(':').next().unwrap_or_default();
                self.touch_tree(owner, Access::Read, &Arg::known(path));
            }
            None => self.touch_one(owner, Access::Read, arg),
        }
    }

    fn url(&mut self, owner: &Owner<'_>, arg: &Arg) {
        if arg.text.to_lowercase().starts_with("file:") {
            self.add_risk(owner.at, "it reads a file by its URL", &[]);
            return;
        }
        let url = if arg.text.contains("://") { arg.text.clone() } else { format!("http://{}", arg.text) };
        if let host @ Kind::Fetch { .. } = fetch(&url) {
            self.push(host, Some(owner.at));
        }
    }

    fn filter_program(&mut self, owner: &Owner<'_>, language: Role, program: &Arg) {
        if !program.literal().is_some_and(|code| only_filters(language, code)) {
            self.inline_code(owner, "its program may do more than filter");
            return;
        }
        // Given only a file, yq prints it.
        if language == Role::Jq && owner.folders.iter().any(|folder| self.may_be_file(folder, &program.text)) {
            self.touch_one(owner, Access::Read, program);
        }
    }

    fn may_be_file(&self, folder: &Folder, word: &str) -> bool {
        disk::is_file(&folder.real.join(word))
            || depends_on_process(&self.place.target(&folder.real, word.as_ref()).real)
    }

    fn inline_code(&mut self, owner: &Owner<'_>, what: &str) {
        let Some(run) = self.run_at(owner.at) else { return };
        run.invocation.runs_inline_code = true;
        run.grant = Grant::WholeCall;
        // A flag such as `-c` is a riskier form of its own, which a rule can spell.
        let has_code_flag = owner.call.flags_with_role(Role::Code).next().is_some();
        if !has_code_flag {
            self.add_risk(owner.at, what, &[]);
        }
    }

    /// An interpreter runs a file, a module, inline code, or whatever comes on its input.
    fn interpreter(&mut self, owner: &Owner<'_>, args: &[Arg]) {
        let call = owner.call;
        let has_script_word = !call.own_flags().any(replaces_script);
        let mut words = call.positionals.iter().filter(|word| call.inner.is_some_and(|inner| word.at >= inner));
        let script = if has_script_word { words.next() } else { None };
        if let Some(script) = script {
            self.script_file(owner, &script.arg);
            // So that a refusal of `manage.py flush` holds for `python manage.py flush` too.
            self.plain_run(&args[script.at..], Nature::Transparent);
            let as_program = Invocation::parse(&args[script.at..]);
            if let Some(run) = self.run_at(owner.at) {
                run.risks.extend(risks_of_script(&as_program));
            }
        }
        // A module is followed as a program of its own.
        if launch_of(call, args).is_none() {
            let later_flags = call.flags.iter().filter(|flag| !call.own_flags().any(|own| own.words == flag.words));
            let values = later_flags.filter_map(|flag| flag.value.as_ref());
            for arg in words.map(|word| &word.arg).chain(values) {
                self.may_change(owner, arg);
            }
        }
        let script = script.and_then(|word| word.arg.literal());
        let runs_file = script.is_some_and(|path| path != "-" && !path.starts_with("/dev/"));
        if has_script_word && !runs_file {
            self.inline_code(owner, "it runs code that is not in a file");
        }
    }

    fn script_file(&mut self, owner: &Owner<'_>, script: &Arg) {
        let is_module = owner.call.has_any("-m");
        if !is_module {
            self.add_path_word(owner.at, script, PathRole::Script);
            self.may_read(owner, script);
        }
    }

    fn may_read(&mut self, owner: &Owner<'_>, arg: &Arg) {
        self.mention(Access::Read, arg, owner.folders, owner.at);
    }

    fn may_change(&mut self, owner: &Owner<'_>, arg: &Arg) {
        let acts = self.run_at(owner.at).is_some_and(|run| run.acts() && !run.is_query);
        let access = if acts && !only_checks(owner.call) { Access::Mention } else { Access::Read };
        self.mention(access, arg, owner.folders, owner.at);
        let is_folder = |folder: &Folder| disk::is_dir(&folder.real.join(&arg.text));
        if reads_whole_folder(owner.call, arg) && arg.is_known() && owner.folders.iter().any(is_folder) {
            self.touch(Access::Read, arg, Some(Walk::default()), owner.folders, Some(owner.at));
        }
    }

    fn copy_into(&mut self, owner: &Owner<'_>, destination: &Arg) {
        if !self.only_fills_folder(owner, destination) {
            self.touch_one(owner, Access::Write, destination);
        }
        let Some(into) = destination.literal() else { return };
        let sources = owner.operands.iter().filter(|operand| !std::ptr::eq(**operand, destination));
        for folder in owner.folders {
            // rsync makes the folder that it is to fill.
            let may_be_folder =
                owner.disk_may_differ || owner.call.is("rsync") || disk::is_dir(&folder.real.join(into));
            for source in sources.clone().filter_map(|source| source.literal()) {
                let keeps_name = may_be_folder && !source.ends_with("/.");
                let name = if keeps_name { Path::new(source).file_name() } else { None };
                // A file that takes the destination's own name writes nothing more.
                if name.is_none() && !disk::is_dir(&folder.real.join(source)) {
                    continue;
                }
                let copy = Arg::known(Path::new(into).join(name.unwrap_or_default()).to_string_lossy());
                let mut walk = None;
                if owner.walk.is_some() {
                    walk = Some(Walk { copy_of: Some(folder.real.join(source)), ..Walk::default() });
                }
                self.touch(Access::Write, &copy, walk, std::slice::from_ref(folder), Some(owner.at));
            }
        }
    }

    /// Whether the destination is surely a folder, and the name of everything put into it is known.
    fn only_fills_folder(&self, owner: &Owner<'_>, destination: &Arg) -> bool {
        let is_all_known = destination.is_known() && owner.operands.iter().all(|operand| operand.is_known());
        // With these, a link to a folder is itself replaced.
        let call = owner.call;
        let replaces_it =
            call.has_any("-T --no-target-directory") || (call.is("ln") && call.has_any("-n -h --no-dereference"));
        if replaces_it || self.disk_may_differ || !is_all_known || owner.folders.is_empty() {
            return false;
        }
        owner.folders.iter().all(|folder| disk::is_dir(&folder.real.join(&destination.text)))
    }
}

/// The role in which a program uses the current folder, if it may be given no path.
fn role_of_current_folder(owner: &Owner<'_>, uses: &Uses<'_>, input: &Stream) -> Option<Role> {
    let entry = owner.call.entry?;
    let role = *uses.roles.last()?;
    if !entry.here || uses.surely_has_path() {
        return None;
    }
    let reads_input_instead =
        entry.is("rg") && role == Role::Read && !matches!(input, Stream::Inherited | Stream::File);
    let takes_folders = owner.walk.is_some() || matches!(role, Role::List | Role::Mention);
    (takes_folders && !reads_input_instead).then_some(role)
}

fn is_git_pattern(call: &Invocation, arg: &Arg) -> bool {
    call.program == "git" && arg.is_known() && arg.text.contains(WILDCARDS)
}

/// Whether a backup with this suffix stays beside its file.
fn is_plain_suffix(arg: &Arg) -> bool {
    arg.literal().is_some_and(|suffix| suffix.starts_with(['.', '~']) && !suffix.contains(['/', '*']))
}

/// Whether an interpreter with this flag needs no script.
fn replaces_script(flag: &Flag) -> bool {
    matches!(flag.role(), Some(Role::Code | Role::Script)) || flag.is_among("--version --help --test")
}
