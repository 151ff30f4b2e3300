//! The bounds that a policy gives a command. Nothing here runs one.
#![cfg(test)]

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::GlobBuilder;
use sayso_policy::bounds::{Bounds, Exit, ExitWord, Link, Paths};
use sayso_policy::{
    Basis, Call, Conduct, Confinement, Decision, Glossary, Judge, Mode, Place, Policy, Verdict, disk, resolve,
};

static GLOSSARY: LazyLock<Glossary> =
    LazyLock::new(|| Glossary { hook_settings: vec!["/.some-agent/settings"], ..Glossary::default() });

/// A home with a workspace in it. Paths are given from the home.
struct World {
    folder: tempfile::TempDir,
    home: PathBuf,
    work: PathBuf,
}

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = resolve(folder.path()).join("home");
        let world = Self { work: home.join("work"), home, folder };
        let files = "work/.git/config work/src/main.rs work/api/.env work/api/.env.example work/secrets/a.txt \
            work/node_modules/a/test.pem .ssh/id_ed25519 other/notes.md other/.env .config/sayso/policy.toml";
        for file in files.split_whitespace() {
            world.write(file, "x\n");
        }
        world
    }

    fn at(&self, path: &str) -> PathBuf {
        self.home.join(path)
    }

    fn write(&self, file: &str, text: &str) {
        std::fs::create_dir_all(self.at(file).parent().unwrap()).unwrap();
        std::fs::write(self.at(file), text).unwrap();
    }

    fn place(&self) -> Place {
        let mut place = Place::new(&self.work, &self.home).with_glossary(&GLOSSARY);
        place.protect(&self.at(".config/sayso"));
        place
    }

    fn decide_in(&self, place: &Place, rules: &str, command: &str) -> Decision {
        let policy = Policy::parse("p", &format!("default = 'sandbox'\n{rules}"), &GLOSSARY);
        assert_eq!(policy.problems(), []);
        let conduct = Conduct { confinement: Confinement::Sayso, ..Conduct::default() };
        let judge = Judge { place, policies: &[&policy], mode: Mode::default() };
        judge.decide_for(&conduct, &Call::shell(command), &self.work)
    }

    fn bounds(&self, rules: &str, command: &str) -> Bounds {
        let decision = self.decide_in(&self.place(), rules, command);
        Bounds::clone(&decision.bounds.expect(&decision.reason))
    }

    /// What the bounds let a command do with each of these paths, which are separated by spaces.
    #[track_caller]
    fn expect(&self, bounds: &Bounds, wanted: May, paths: &str) {
        for path in paths.split_whitespace() {
            assert_eq!(may(bounds, &self.at(path)), wanted, "{path}");
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum May {
    Nothing,
    Read,
    Write,
}

/// What the fields of [`Bounds`] say of a path.
fn may(bounds: &Bounds, path: &Path) -> May {
    let is_shaded = |folder: &Path| path.starts_with(&bounds.home) && !folder.starts_with(&bounds.home);
    let is_in = |list: &[PathBuf]| list.iter().any(|folder| path.starts_with(folder) && !is_shaded(folder));
    let is_writable = is_in(&bounds.write) || is_in(&bounds.caches) || is_in(&bounds.entries);
    if is_in(&bounds.hidden) || !(is_writable || is_in(&bounds.read)) {
        return May::Nothing;
    }
    let is_protected = bounds
        .protected
        .iter()
        .any(|protected| matches(&protected.paths, path) && !protected.except.iter().any(|paths| matches(paths, path)));
    if is_writable && !is_protected { May::Write } else { May::Read }
}

fn matches(paths: &Paths, path: &Path) -> bool {
    let Ok(rest) = path.strip_prefix(&paths.start) else { return false };
    let fits = |glob: &String| {
        GlobBuilder::new(glob).literal_separator(true).build().unwrap().compile_matcher().is_match(rest)
    };
    paths.globs.is_empty() || paths.globs.iter().any(fits)
}

fn variables(assignments: &[&str]) -> Vec<(OsString, OsString)> {
    let pairs = assignments.iter().map(|text| text.split_once('=').unwrap());
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

fn known(words: &str) -> Vec<ExitWord> {
    words.split(' ').map(|word| ExitWord::Known(word.to_owned())).collect()
}

#[test]
fn the_usual_bounds_open_the_workspace_and_the_toolchains() {
    let world = World::new();
    for file in [".rustup/settings.toml", ".cargo/bin/cargo", ".cargo/credentials.toml", ".gitconfig"] {
        world.write(file, "x\n");
    }
    let bounds = world.bounds("", "make");
    world.expect(&bounds, May::Write, "work/src/new.rs work/api/.env.example work/node_modules/a/test.pem");
    world.expect(&bounds, May::Write, ".cargo/registry/a .cargo/.package-cache .npm/_cacache/a");
    world.expect(&bounds, May::Read, "/usr/bin/env .rustup/settings.toml .cargo/bin/cargo .gitconfig");
    world.expect(&bounds, May::Nothing, "work/api/.env .ssh/id_ed25519 other/notes.md .cargo/credentials.toml");
    world.expect(&bounds, May::Nothing, ".config/sayso/policy.toml /run/a /var/log/a");
    assert_eq!(bounds.repositories, [world.at("work/.git")]);
}

#[test]
fn what_runs_later_is_protected_before_it_exists() {
    let world = World::new();
    let bounds = world.bounds("", "make");
    let names = "work/.husky/pre-commit work/.mcp.json work/.cargo/config.toml work/.sayso/policy.toml \
        work/.some-agent/settings.local.json";
    world.expect(&bounds, May::Read, names);
    world.expect(&bounds, May::Write, "work/node_modules/a/.vscode/settings.json work/.vscode/launch.json");
}

#[test]
fn the_name_of_tmuxs_usual_socket_is_protected() {
    let world = World::new();
    let folder = resolve("/tmp".as_ref()).join(format!("tmux-{}", rustix::process::getuid().as_raw()));
    let bounds = world.bounds("", "make");
    assert_eq!(may(&bounds, &folder.join("default")), May::Read);
    assert_eq!(may(&bounds, &folder.join("of-a-test")), May::Write);
}

#[test]
fn a_protected_name_is_followed_through_its_link() {
    let world = World::new();
    world.write("work/dotfiles/bashrc", "x\n");
    symlink("work/dotfiles/bashrc", world.at(".bashrc")).unwrap();
    world.expect(&world.bounds("", "make"), May::Read, "work/dotfiles/bashrc");
}

#[test]
fn refusals_hide_and_protect() {
    let world = World::new();
    world.write("work/secrets/public.md", "x\n");
    let rules = "deny = ['Read(secrets/**)', 'Read(!secrets/public.md)', 'Read(*.pem)']\nask = ['Edit(/src/**)']";
    let bounds = world.bounds(rules, "make");
    world.expect(&bounds, May::Nothing, "work/secrets/a.txt work/node_modules/a/test.pem");
    world.expect(&bounds, May::Read, "work/src/main.rs work/src/new.rs work/new.pem work/secrets/new.txt");
    world.expect(&bounds, May::Write, "work/secrets/public.md");
}

#[test]
fn a_refusal_holds_in_the_temporary_folder_and_through_a_link() {
    let world = World::new();
    world.write("work/vault/a.txt", "x\n");
    symlink("vault", world.at("work/keys")).unwrap();
    world.write("../beside/deep/a.txt", "x\n");
    let beside = resolve(world.folder.path()).join("beside/deep/a.txt");
    let rules = format!("deny = ['Read(/keys/**)', 'Read(/{}/*.txt)']", beside.parent().unwrap().display());
    let bounds = world.bounds(&rules, "make");
    world.expect(&bounds, May::Nothing, "work/vault/a.txt");
    assert_eq!(may(&bounds, &beside), May::Nothing);
}

#[test]
fn a_call_opens_just_what_it_names() {
    let world = World::new();
    let bounds = world.bounds("ask = ['Edit(/src/**)']", "cat api/.env ~/other/notes.md > ~/out/a.txt; touch src/a.rs");
    world.expect(&bounds, May::Read, "work/api/.env other/notes.md work/src/main.rs");
    world.expect(&bounds, May::Write, "out/a.txt work/src/a.rs");
    world.expect(&bounds, May::Nothing, "other/.env other/more.md beside.txt");

    let bounds = world.bounds("", "echo x > .husky/pre-commit; echo x >> ~/.bashrc");
    world.expect(&bounds, May::Write, "work/.husky/pre-commit .bashrc");
    world.expect(&bounds, May::Read, "work/.husky/pre-push");
}

#[test]
fn an_opened_folder_keeps_its_secrets_and_its_hooks() {
    let world = World::new();
    let bounds = world.bounds("", "cd ~/other && make; ls ~/.ssh");
    world.expect(&bounds, May::Write, "other/notes.md");
    world.expect(&bounds, May::Read, "other/a/.git/hooks/pre-commit other/a/.mcp.json .ssh");
    world.expect(&bounds, May::Nothing, "other/.env .ssh/id_ed25519");

    let bounds = world.bounds("", "ls ~");
    world.expect(&bounds, May::Nothing, "other/.env .ssh/id_ed25519 .config/sayso/policy.toml");
}

#[test]
fn plain_rules_open_their_paths() {
    let world = World::new();
    world.expect(&world.bounds("allow = ['Read(~/other/**)']", "make"), May::Read, "other/notes.md");
    world.expect(&world.bounds("allow = ['Edit(~/other/**)']", "make"), May::Write, "other/notes.md");
    world.expect(&world.bounds("allow = ['Edit(~/other/**)']", "make"), May::Nothing, "other/.env");
    world.expect(&world.bounds("allow = ['Read(api/.env)']", "make"), May::Read, "work/api/.env");
    world.expect(&world.bounds("allow = ['Edit(.husky/**)']", "make"), May::Write, "work/.husky/pre-commit");
    world.expect(&world.bounds("allow = ['Read(~/**)', 'Read']", "make"), May::Nothing, "other/notes.md");

    symlink(world.at("other"), world.at("work/docs")).unwrap();
    world.expect(&world.bounds("allow = ['Edit(/docs/**)']", "make"), May::Nothing, "other/notes.md");
}

#[test]
fn a_secret_goes_with_its_folder_only_if_nothing_could_read_it() {
    let world = World::new();
    world.expect(&world.bounds("", "rm -r api"), May::Write, "work/api/.env");
    world.expect(&world.bounds("", "./tool; rm -r api"), May::Nothing, "work/api/.env");
}

#[test]
fn a_virtual_environment_in_dot_env_is_no_secret() {
    let world = World::new();
    world.write("work/.env/pyvenv.cfg", "x\n");
    world.expect(&world.bounds("", "make"), May::Write, "work/.env/pyvenv.cfg");
}

#[test]
fn settings_are_shown_without_their_credentials() {
    let world = World::new();
    world.write(".npmrc", "registry=https://r.example/\n//r.example/:_authToken=abc\n_auth = abc\n");
    world.write("work/.npmrc", "save-exact=true\n");
    world.write(".gitconfig", "[user]\n  name = A\n[url \"https://abc@h.example/\"]\n  insteadOf = h:\n");
    world.write("work/.git/config", "[core]\n\tbare = false\n[http]\n\textraheader = X: abc\n");
    let bounds = world.bounds("", "make");
    let shown = |file| bounds.stand_ins.iter().find(|one| one.path == world.at(file)).map(|one| one.text.as_str());
    assert_eq!(shown(".npmrc"), Some("registry=https://r.example/\n"));
    assert_eq!(shown(".gitconfig"), Some("[user]\n  name = A\n[withheld]\n  insteadOf = h:\n"));
    assert_eq!(shown("work/.git/config"), Some("[core]\n\tbare = false\n[http]\n"));
    assert_eq!(shown("work/.npmrc"), None);
    world.expect(&bounds, May::Read, "work/.npmrc .npmrc");
}

#[test]
fn a_worktree_gets_the_shared_folder() {
    let mut world = World::new();
    world.write("tree/.git", &format!("gitdir: {}\n", world.at("work/.git/worktrees/tree").display()));
    world.write("work/.git/worktrees/tree/gitdir", &format!("{}\n", world.at("tree/.git").display()));
    world.write("work/.git/worktrees/tree/commondir", "../..\n");
    world.expect(&world.bounds("", "make"), May::Nothing, "tree/a");
    world.expect(&world.bounds("", "cd ../tree && make"), May::Write, "tree/a");

    let fetch = |world: &World| world.decide_in(&world.place(), "allow = ['Bash(git *)']", "git -C ../tree fetch");
    assert_eq!(fetch(&world).verdict, Verdict::Allow);
    world.write("work/.git/worktrees/tree/commondir", "../../../planted\n");
    assert_eq!(fetch(&world).verdict, Verdict::Ask);

    world.work = world.at("tree");
    let bounds = world.bounds("", "make");
    assert_eq!(bounds.repositories, [world.at("work/.git")]);
    world.expect(&bounds, May::Write, "work/.git/objects/a");
    world.expect(&bounds, May::Read, "tree/.git");
    world.expect(&bounds, May::Nothing, "work/src/main.rs");
}

#[test]
fn a_submodule_gets_its_own_git_folder() {
    let mut world = World::new();
    world.write("work/part/.git", "gitdir: ../.git/modules/part\n");
    world.write("work/.git/modules/part/config", "[core]\n\tworktree = ../../../part\n");
    world.work = world.at("work/part");
    assert_eq!(world.bounds("", "make").repositories, [world.at("work/.git/modules/part")]);
}

#[test]
fn a_copy_into_the_home_opens_only_the_copy() {
    let world = World::new();
    let bounds = world.bounds("", "make && cp src/main.rs ~");
    world.expect(&bounds, May::Write, "main.rs");
    world.expect(&bounds, May::Nothing, "other/notes.md");
}

#[test]
fn exits_have_the_words_that_the_shell_passes() {
    let world = World::new();
    let command = r#"make && GH_PAGER=cat A=b gh pr view "$N" $REST; docker-compose up; sudo git push; git status"#;
    let exits = world.bounds("", command).exits;
    let [gh, compose, sudo] = &exits[..] else { panic!("{exits:?}") };
    let words = known("gh pr view").into_iter().chain([ExitWord::One, ExitWord::Many]).collect();
    let variables = vec!["A=b".to_owned(), "GH_PAGER=cat".to_owned()];
    assert_eq!(*gh, Exit { words, folders: vec![world.work.clone()], variables });
    assert_eq!(compose.words, known("docker-compose up"));
    assert_eq!(sudo.words, known("sudo git push"));
    assert_eq!(world.bounds("", "sayso exec make all").exits[0].words, known("sayso exec -- make all"));
}

#[test]
fn the_line_cannot_plant_a_repository_for_its_own_exit() {
    let world = World::new();
    let bounds = world.bounds("", "./tool; git -C src fetch origin");
    assert_eq!(bounds.exits[0].folders, std::slice::from_ref(&world.work));
    world.expect(&bounds, May::Read, "work/src/.git/config work/src/HEAD work/origin/HEAD work/origin.git/HEAD");
}

#[test]
fn only_hosts_that_were_asked_about_are_named() {
    let bounds = World::new().bounds("", "curl https://example.com/a localhost:5432; curl \"$URL\"");
    assert_eq!(bounds.hosts, ["example.com:443"]);
}

#[test]
fn no_failed_look_leaves_a_command_allowed_with_looser_bounds() {
    let world = World::new();
    let place = world.place();
    let decide = || world.decide_in(&place, "deny = ['Read(/secrets/**)']", "make");
    for nth in 0.. {
        let Some(decision) = disk::with_fault(nth, decide) else { break };
        if decision.verdict == Verdict::Allow {
            world.expect(&decision.bounds.unwrap(), May::Nothing, "work/api/.env work/secrets/a.txt");
        } else {
            assert_eq!(decision.basis, Basis::Doubt);
        }
    }
}

#[test]
fn a_project_turns_it_on_only_once_trusted() {
    let policy = Policy::parse("p", "default = 'sandbox'", &GLOSSARY);
    assert!(Policy::is_sandbox_on(&[&policy]));
    assert!(!Policy::is_sandbox_on(&[&policy.without_allows()]));
}

#[test]
fn a_default_of_deny_wins_but_takes_nothing_out() {
    let world = World::new();
    let user = Policy::parse("user", "default = 'sandbox'\nallow = ['Bash(make *)']", &GLOSSARY);
    let project = Policy::parse("project", "default = 'deny'", &GLOSSARY).without_allows();
    let judge = Judge { place: &world.place(), policies: &[&user, &project], mode: Mode::default() };
    let conduct = Conduct { confinement: Confinement::Sayso, ..Conduct::default() };
    let decide = |command| judge.decide_for(&conduct, &Call::shell(command), &world.work);
    assert_eq!(decide("./tool").verdict, Verdict::Deny);
    assert_eq!(decide("make").verdict, Verdict::Allow);
    assert!(decide("make").sandboxed);
}

#[test]
fn the_folders_on_path_are_opened_with_care() {
    let world = World::new();
    for file in ["bin/tool", "bin/deploy.key", "work/.venv/bin/python", ".npm/_npx/a/bin/tool"] {
        world.write(file, "x\n");
    }
    symlink(world.at("other"), world.at("work/bin")).unwrap();
    let folders = ["bin", "", "..", "work/bin", "work/.venv/bin", ".npm/_npx/a/bin", ".ssh"].map(|name| world.at(name));
    let path = std::env::join_paths(folders.into_iter().chain(["other".into()])).unwrap();
    let mut bounds = world.bounds("", "make");
    bounds.complete(&[("PATH".into(), path)]);
    world.expect(&bounds, May::Read, "bin/tool .npm/_npx/a/bin/tool");
    world.expect(&bounds, May::Write, "work/.venv/bin/python");
    world.expect(&bounds, May::Nothing, "bin/deploy.key other/notes.md .ssh/known_hosts");
}

#[test]
fn variables_move_the_toolchains() {
    let world = World::new();
    world.write("rust/bin/cargo", "x\n");
    let mut bounds = world.bounds("", "make");
    bounds.complete(&[("CARGO_HOME".into(), world.at("rust").into()), ("TMPDIR".into(), world.home.clone().into())]);
    world.expect(&bounds, May::Write, "rust/registry/a rust/.package-cache");
    world.expect(&bounds, May::Read, "rust/bin/cargo");
    world.expect(&bounds, May::Nothing, "rust/credentials.toml other/notes.md");
}

#[test]
fn settings_in_a_shared_folder_are_protected() {
    let world = World::new();
    let mut bounds = world.bounds("", "make");
    let git_settings = world.at("objects/gitconfig");
    bounds.complete(&[
        ("CCACHE_DIR".into(), world.at("objects").into()),
        ("GIT_CONFIG_GLOBAL".into(), git_settings.into()),
    ]);
    world.expect(&bounds, May::Write, "objects/a");
    world.expect(&bounds, May::Read, "objects/ccache.conf objects/gitconfig");
}

#[test]
fn a_toolchain_behind_a_link_keeps_the_link() {
    let world = World::new();
    world.write("disk/rustup/settings.toml", "x\n");
    symlink("disk/rustup", world.at(".rustup")).unwrap();
    let bounds = world.bounds("", "make");
    world.expect(&bounds, May::Read, "disk/rustup/settings.toml");
    assert!(bounds.links.contains(&Link { path: world.at(".rustup"), leads_to: world.at("disk/rustup") }));
}

#[test]
fn no_secret_is_passed_in_unless_it_is_named() {
    let plain = variables(&[
        "PWD=/a",
        "EDITOR=vi",
        "RUSTFLAGS=-C target-cpu=native",
        "GIT_AUTHOR_NAME=A",
        "CARGO_BUILD_TARGET=x86_64-unknown-linux-gnu",
        "NPM_TOKEN=abc",
        "USED_TOKEN=abc",
    ]);
    let kept_out = variables(&[
        "GITHUB_TOKEN=abc",
        "NPM_PASSWORD=abc",
        "DATABASE_URL=postgres://me:hunter22@db.example/a",
        "SERVICE=0123456789abcdef0123456789abcdef",
        "PIP_INDEX_URL=https://abc@r.example/simple",
        "https_proxy=http://proxy.example",
        "SSH_AUTH_SOCK=/a",
        "DBUS_SESSION_BUS_ADDRESS=a",
        "DISPLAY=:0",
    ]);
    let mut bounds = World::new().bounds("allow = ['Env(NPM_*)']\ndeny = ['Env(*_PASSWORD)']", "tool $USED_TOKEN");
    assert_eq!(bounds.complete(&[plain.clone(), kept_out].concat()), plain);
}

#[test]
fn a_link_in_place_of_an_agents_temporary_folder_opens_nothing() {
    let world = World::new();
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    let planted = temporary.path().join("session");
    symlink(world.at("other"), &planted).unwrap();
    let policy = Policy::parse("p", "default = 'sandbox'", &GLOSSARY);
    let conduct = Conduct { confinement: Confinement::Sayso, own_folders: vec![planted], ..Conduct::default() };
    let judge = Judge { place: &world.place(), policies: &[&policy], mode: Mode::default() };
    let bounds = judge.decide_for(&conduct, &Call::shell("make"), &world.work).bounds.unwrap();
    assert!(!bounds.read.contains(&world.at("other")));
}
