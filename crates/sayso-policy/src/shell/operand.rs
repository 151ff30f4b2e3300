//! What a program does to its operands and the values of its flags.

use std::path::Path;
use std::rc::Rc;

use super::Analysis;
use super::expand::PIPE_PATH;
use super::state::{Folder, State, Stream};
use crate::effect::{Access, Kind, Nature, fetch};
use crate::place::{git_root, lexical};
use crate::programs::{Arg, Entry, Invocation, Role, Value, Walks, only_filters};
use crate::sensitive::is_gate_file;
use crate::walk::Walk;

/// Each look through a folder has its own bound, so their number needs one too.
const MAX_WALKS: usize = 64;

impl Analysis<'_, '_> {
    pub(super) fn operands(&mut self, at: usize, call: &Invocation, state: &State, input: &Stream) {
        let mut uses: Vec<(Role, &Arg)> =
            call.own_flags().filter_map(|flag| Some((flag.role().unwrap_or_default(), flag.value.as_ref()?))).collect();
        let mut roles = call.entry.map(|entry| entry.roles(|flags| call.has_any(flags))).unwrap_or_default();
        let is_program =
            |role: &Role| matches!(role, Role::Pattern | Role::PatternFile | Role::Sed | Role::Awk | Role::Jq);
        // `grep -e pattern file` has no pattern among its operands.
        if uses.iter().any(|(role, _)| is_program(role)) && roles.first().is_some_and(is_program) {
            roles.remove(0);
        }
        // `jq --arg name value` takes the next operand too.
        let pairs: Vec<usize> =
            call.own_flags().filter(|flag| flag.role() == Some(Role::Pair)).map(|flag| flag.words.end).collect();
        let operands: Vec<&Arg> =
            call.operands().filter(|word| !pairs.contains(&word.at)).map(|word| &word.arg).collect();
        // BSD's `sed -i ''` gives an empty suffix.
        let operands = &operands[usize::from(
            roles.first() == Some(&Role::Sed)
                && operands.first().is_some_and(|arg| arg.text.is_empty())
                && call.has_any("-i"),
        )..];
        let into = roles
            .pop_if(|last| *last == Role::Into)
            .and(operands.last().filter(|_| !uses.iter().any(|(role, _)| *role == Role::Into)));
        for (n, arg) in operands.iter().enumerate().take(operands.len() - usize::from(into.is_some())) {
            uses.push((roles.get(n).or(roles.last()).copied().unwrap_or_default(), arg));
            // One word that stands for many may fill the later roles too.
            uses.extend(roles.iter().skip(n + 1).filter(|_| arg.may_split()).map(|role| (*role, *arg)));
        }
        uses.extend(into.map(|folder| (Role::Into, *folder)));
        let here = Arg::known(".");
        let walk = call.entry.and_then(|entry| walk_of(call, entry));
        // A search may find nothing, and leave the program with no path after all.
        let has_path = operands.iter().filter(|arg| !matches!(arg.value, Value::Found(_))).count() >= roles.len();
        // Given a path outside the repository, `git diff` compares any two trees.
        let is_outside = |arg: &&Arg| {
            state.folders.iter().any(|folder| {
                git_root(&folder.real).is_none_or(|root| !lexical(&folder.real, arg.text.as_ref()).starts_with(root))
            })
        };
        let compares_trees = call.entry.is_some_and(|entry| entry.is("git diff")) && operands.iter().any(is_outside);
        let walk = if compares_trees { Some(Walk::default()) } else { walk };
        let takes_input = call.entry.is_some_and(|entry| entry.is("rg"))
            && !matches!(input, Stream::Inherited)
            && roles.last() == Some(&Role::Read);
        if !has_path
            && !takes_input
            && call.entry.is_some_and(|entry| entry.here)
            && (walk.is_some() || roles.last() == Some(&Role::List))
        {
            uses.extend(roles.last().map(|role| (*role, &here)));
        }
        for (role, arg) in &uses {
            match role {
                Role::Into => self.copy_into(at, arg, operands, walk.as_ref(), &state.folders),
                // git expands a pattern itself, at any depth, and reads tracked files that are ignored too.
                Role::Rev | Role::Read
                    if call.program == "git"
                        && arg.is_known()
                        && arg.text.contains(['*', '?', '['])
                        && !arg.text.starts_with(":!") =>
                {
                    let globs = vec![arg.text.rsplit(['/', ':', ')']).next().unwrap_or("*").to_owned()];
                    self.touch(Access::Read, &here, Some(Walk { globs, ..Walk::default() }), &state.folders, Some(at));
                }
                _ => self.operand(at, *role, arg, walk.as_ref(), state),
            }
        }
        self.script_of(at, call, &roles, state);
    }

    fn operand(&mut self, at: usize, role: Role, arg: &Arg, walk: Option<&Walk>, state: &State) {
        let folders = &state.folders;
        match role {
            Role::Read | Role::Count | Role::PatternFile if arg.literal() == Some("-") => {}
            Role::Count if matches!(arg.value, Value::Found(_)) => {
                self.touch(Access::List, arg, None, folders, Some(at))
            }
            Role::Read | Role::Count => self.touch(Access::Read, arg, walk.cloned(), folders, Some(at)),
            Role::PatternFile => self.touch(Access::Read, arg, None, folders, Some(at)),
            Role::List => self.touch(Access::List, arg, None, folders, Some(at)),
            Role::Write if arg.literal() == Some("-") => self.operand(at, Role::Acts, arg, None, state),
            Role::Write => {
                self.operand(at, Role::Acts, &Arg::known(""), None, state);
                self.touch(Access::Write, arg, walk.cloned(), folders, Some(at));
            }
            // A revision, a path, or `revision:path`.
            Role::Rev if arg.is_known() => {
                let path = arg.text.rsplit(':').next().unwrap_or_default();
                self.touch(Access::Read, &Arg::known(path), walk.cloned(), folders, Some(at));
            }
            Role::Rev => self.touch(Access::Read, arg, None, folders, Some(at)),
            Role::Url if arg.text.to_lowercase().starts_with("file:") => {
                self.add_risk(at, "it reads a file by its URL", &[])
            }
            Role::Url => {
                let url = if arg.text.contains("://") { arg.text.clone() } else { format!("http://{}", arg.text) };
                if let host @ Kind::Fetch { .. } = fetch(&url) {
                    self.push(host, Some(at));
                }
            }
            Role::Sed | Role::Awk | Role::Jq if !arg.literal().is_some_and(|code| only_filters(role, code)) => {
                self.inline_code(at, "its program may do more than filter", &[]);
            }
            // Given only a file, yq prints it.
            Role::Jq if folders.iter().any(|folder| folder.real.join(&arg.text).is_file()) => {
                self.touch(Access::Read, arg, None, folders, Some(at))
            }
            Role::Suffix
                if !arg
                    .literal()
                    .is_some_and(|suffix| suffix.starts_with(['.', '~']) && !suffix.contains(['/', '*'])) =>
            {
                self.add_risk(at, "its backup could land anywhere", &[]);
            }
            Role::Overwrites
                if arg.text.contains('*') || folders.iter().any(|folder| folder.real.join(&arg.text).exists()) =>
            {
                self.add_risk(at, &format!("it discards changes to `{}`", arg.text), &[&arg.text]);
            }
            Role::File => {
                // dd takes `of=path`.
                let path = arg
                    .text
                    .split_once('=')
                    .filter(|(key, _)| ["if", "of"].contains(key))
                    .map_or(arg.text.as_str(), |(_, path)| path);
                let path = Arg {
                    text: self.place.expand_home(path.as_ref()).to_string_lossy().into_owned(),
                    value: arg.value.clone(),
                };
                self.operand(at, Role::Write, &path, walk, state);
            }
            Role::Shell => {
                self.inline_code(at, "it runs a command line of its own", &[]);
                self.lose_track("the command line that it is given is not followed");
            }
            Role::Format if arg.literal().is_some_and(|text| text.starts_with('+')) => {}
            Role::Acts | Role::Format => {
                if let Some(run) = self.run_at(at).filter(|run| run.nature == Nature::ReadOnly) {
                    run.nature = Nature::Acts;
                }
                self.mention(at, arg, folders);
            }
            Role::Risky => self.add_risk(at, &format!("naming `{}` is a riskier form", arg.text), &[&arg.text]),
            Role::Code => self.inline_code(at, "it runs inline code", &[]),
            Role::Mention | Role::Script => self.mention(at, arg, folders),
            _ => {}
        }
    }

    fn inline_code(&mut self, at: usize, what: &str, spellings: &[&str]) {
        let Some(run) = self.run_at(at) else { return };
        run.invocation.runs_inline_code = true;
        // A flag such as `-c` is a riskier form of its own, which a rule can spell.
        if !run.invocation.own_flags().any(|flag| flag.role() == Some(Role::Code)) {
            self.add_risk(at, what, spellings);
        }
    }

    /// An interpreter runs a file, a module, inline code, or whatever comes on its input.
    fn script_of(&mut self, at: usize, call: &Invocation, roles: &[Role], state: &State) {
        if roles != [Role::Script] {
            return;
        }
        let rest = call.positionals.iter().filter(|word| call.inner.is_some_and(|inner| word.at >= inner));
        rest.clone().for_each(|word| self.mention(at, &word.arg, &state.folders));
        let is_file = rest
            .clone()
            .next()
            .is_some_and(|word| word.arg.literal().is_some_and(|path| path != "-" && !path.starts_with("/dev/")));
        let has_other = call.own_flags().any(|flag| {
            matches!(flag.role(), Some(Role::Code | Role::Script)) || flag.is_among("--version --help --test")
        });
        if !is_file && !has_other {
            self.inline_code(at, "it runs code that is not in a file", &[]);
        }
    }

    /// A word given to a program that the table does not describe matters if it names a secret or the gate.
    fn mention(&mut self, at: usize, arg: &Arg, folders: &[Folder]) {
        let Some(text) =
            arg.literal().filter(|text| text.contains(['.', '/', '_']) && text.len() < 1024 && !text.contains('\n'))
        else {
            return;
        };
        let path = Path::new(text.rsplit(['=', '@']).next().unwrap_or(text).trim_start_matches("UNIX-CONNECT:"));
        for folder in folders {
            let target = self.place.target(&folder.real, path);
            if target.any(|path| is_gate_file(path, self.place)) {
                self.push(Kind::Path(Access::Write, target, None), Some(at));
            } else if target.any(|path| self.place.glossary.is_secret_file(path)) && target.real.exists() {
                self.push(Kind::Path(Access::Read, target, None), Some(at));
            }
        }
    }

    fn copy_into(&mut self, at: usize, destination: &Arg, sources: &[&Arg], walk: Option<&Walk>, folders: &[Folder]) {
        let fills_folder = |folder: &Folder| folder.real.join(&destination.text).is_dir();
        if self.disk_may_differ
            || !sources.iter().all(|source| source.is_known())
            || !destination.is_known()
            || folders.is_empty()
            || !folders.iter().all(fills_folder)
        {
            self.touch(Access::Write, destination, None, folders, Some(at));
        }
        let Some(into) = destination.literal() else { return };
        for folder in folders {
            let is_folder = self.disk_may_differ || folder.real.join(into).is_dir();
            for source in sources
                .iter()
                .filter(|source| !std::ptr::eq(**source, destination))
                .filter_map(|source| source.literal())
            {
                let name = Path::new(source).file_name().filter(|_| is_folder && !source.ends_with("/."));
                let copy_of = walk.map(|_| Walk { copy_of: Some(folder.real.join(source)), ..Walk::default() });
                let path = Path::new(into).join(name.unwrap_or_default());
                if name.is_some() || folder.real.join(source).is_dir() {
                    self.touch(
                        Access::Write,
                        &Arg::known(path.to_string_lossy()),
                        copy_of,
                        std::slice::from_ref(folder),
                        Some(at),
                    );
                }
            }
        }
    }

    /// Adds an access to the path that `arg` names, from each folder that the shell may be in.
    pub(super) fn touch(
        &mut self,
        access: Access,
        arg: &Arg,
        walk: Option<Walk>,
        folders: &[Folder],
        run: Option<usize>,
    ) {
        self.disk_may_differ |= access == Access::Write && arg.text != "/dev/null";
        let path = Path::new(&arg.text);
        match (&arg.value, arg.text.as_str()) {
            (Value::Known, "/dev/null" | PIPE_PATH) => {}
            (Value::Known, "/dev/stdin" | "/dev/zero" | "/dev/urandom" | "/dev/random") if access != Access::Write => {}
            // These are opened anew, so they could turn a file that was opened for reading into one being written.
            (Value::Known, "/dev/stdout" | "/dev/stderr") if !self.opened_for_reading => {}
            (Value::Known, _)
                if ["/dev/tcp", "/dev/udp", "/dev/fd", "/proc/self", "/dev/stdout", "/dev/stderr", "/dev/stdin"]
                    .iter()
                    .any(|special| lexical("/".as_ref(), path).starts_with(special) && path.is_absolute()) =>
            {
                self.not_understood(format!("{} is no ordinary file", arg.text));
            }
            (Value::Known, _) if path.is_absolute() => self.touch_path(access, "/".as_ref(), path, walk, run),
            (Value::Known, _) if !folders.is_empty() => {
                folders.iter().for_each(|folder| self.touch_path(access, &folder.real, path, walk.clone(), run));
            }
            (Value::Found(feed), _) if matches!(folders, [only] if only.real == feed.cwd) => {
                // A recursive program goes on into each folder that it is fed, whatever the names in it.
                let walk = match (access, walk) {
                    (Access::List, _) => {
                        feed.walk.splits_names.then(|| Walk { opens_links: false, ..feed.walk.clone() })
                    }
                    (_, Some(_)) => Some(Walk { globs: Vec::new(), follow_links: true, ..feed.walk.clone() }),
                    (_, None) => Some(feed.walk.clone()),
                };
                feed.roots.iter().for_each(|root| self.touch_path(access, &feed.cwd, root, walk.clone(), run));
            }
            _ => self.not_understood(format!("the path `{}` cannot be told", arg.text)),
        }
    }

    fn touch_path(&mut self, access: Access, base: &Path, path: &Path, walk: Option<Walk>, run: Option<usize>) {
        if !self.spend(1 + path.as_os_str().len() / 32) {
            return;
        }
        let target = self.place.target(base, path);
        let walk = walk.filter(|walk| walk.copy_of.as_ref().unwrap_or(&target.real).is_dir());
        self.walks += usize::from(walk.is_some());
        if self.walks > MAX_WALKS {
            self.fuel = 0;
        }
        self.push(Kind::Path(access, target, walk), run);
    }

    /// The state of a program that starts by changing to another folder.
    pub(super) fn moved_to(&self, folder: &Arg, state: &State) -> State {
        let moved = |base: &Path, path: &str| {
            let real = self.place.target(base, path.as_ref()).real;
            Folder { logical: real.clone(), real }
        };
        let folders = match folder.literal().map(|path| path.strip_prefix('=').unwrap_or(path)) {
            Some(path) if path.starts_with('/') => [moved("/".as_ref(), path)].into(),
            Some(path) => state.folders.iter().map(|from| moved(&from.real, path)).collect(),
            None => Rc::default(),
        };
        State { folders, ..state.clone() }
    }
}

/// Which files under a folder operand the program visits, if it recurses.
fn walk_of(call: &Invocation, entry: &Entry) -> Option<Walk> {
    let walks = entry.walks.or(call.has_any(&entry.recursive).then_some(Walks::All))?;
    let walks = if call.has_any(&entry.unskips) { Walks::All } else { walks };
    let mut walk = Walk {
        skip_hidden: walks == Walks::Visible,
        skip_ignored: walks != Walks::All,
        follow_links: call.has_any(&entry.follows),
        ..Walk::default()
    };
    let mut excludes_first = false;
    for (role, value) in call.own_flags().filter_map(|flag| Some((flag.role()?, flag.value.as_ref()?))) {
        // grep reads braces and `!` as plain text, so a pattern with those is not trusted to exclude.
        let plain = value.literal().filter(|glob| !glob.contains(['{', '[', '\\', '!', '#', ' ', '/']));
        match (role, value.literal(), plain) {
            (Role::Glob, Some(glob), _) => walk.globs.push(glob.to_owned()),
            (Role::Type, Some(name), _) => walk.types.push(name.to_owned()),
            (Role::Glob | Role::Type | Role::Include, ..) => {
                // A later include wins over an earlier exclude.
                walk.skipped_files.clear();
                walk.globs.push(plain.filter(|_| !excludes_first).unwrap_or("*").to_owned());
            }
            (Role::ExcludeDir, _, Some(glob)) => walk.globs.push(format!("!{glob}/")),
            (Role::Exclude, ..) => {
                // If an exclude comes first, grep also reads the files that no filter names.
                excludes_first |= walk.globs.iter().all(|glob| glob.ends_with('/'));
                walk.skipped_files.extend(plain.map(str::to_owned));
            }
            _ => {}
        }
    }
    Some(walk)
}
