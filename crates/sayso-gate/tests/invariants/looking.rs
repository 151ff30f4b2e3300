//! Whatever could not be looked at is a doubt.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sayso_gate::{Home, PolicyFiles, PolicySet, Store, project_of};
use sayso_policy::{Basis, Call, Conduct, Decision, Judge, Mode, Place, Policy, Verdict, disk};

const YOLO: Mode = Mode { yolo: true, afk: false, plan: false, strict: false };
const COMMANDS: &[&str] = &[
    "ls",
    "cat src/lib.rs",
    "cat innocent",
    "cat in*",
    "cat */key.pem",
    "cat real/diary",
    "cat src/../private/plan",
    "grep -r KEY .",
    "grep -r KEY keys",
    "grep -r KEY third",
    "grep -R KEY linked",
    "rg KEY src",
    "rg KEY shown",
    "git ls-files keys | xargs cat",
    "find keys -type f -exec cat {} +",
    "cd keys && cat *",
    "cd planted && git status",
    "git checkout src/lib.rs",
    "yq innocent",
    "python3 run.py innocent",
    "cp -r payload/. .",
    "cp src/lib.rs hooks.json",
    "rm -r third",
];

/// A worktree with something to find behind each kind of look.
struct World {
    _folder: tempfile::TempDir,
    home: Home,
    work: PathBuf,
    store: Store,
}

fn write(file: &Path, text: &str) {
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, text).unwrap();
}

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let home = Home::in_folder(&top.join("sayso"), top.join("home"));
        let work = top.join("work");
        let admin = top.join("main/.git/worktrees/work");
        write(&work.join(".git"), &format!("gitdir: {}\n", admin.display()));
        write(&admin.join("gitdir"), work.join(".git").to_str().unwrap());
        write(&top.join("main/.sayso/policy.toml"), "deny = ['Bash(npm *)']");
        write(&work.join(".sayso/policy.toml"), "ask = ['Read(private/**)']");
        let rules = "allow = ['Edit(**)', 'Bash(cp *)', 'Bash(python3 *)', 'Bash(git checkout *)']\n\
                     deny = ['Read(third/vendor/acme/**)', 'Read(/alias/diary)']";
        write(&home.policy_file(), rules);
        write(&home.hooked_list(), work.join("hooks.json").to_str().unwrap());
        write(&work.join("shown/.gitignore"), "!.env");
        for file in ["src/lib.rs", "keys/key.pem", "shown/.env", "private/plan", "real/diary", "planted/HEAD"] {
            write(&work.join(file), "x");
        }
        for file in ["third/vendor/acme/a", "payload/.sayso/policy.toml", "linked/a"] {
            write(&work.join(file), "x");
        }
        symlink("keys/key.pem", work.join("innocent")).unwrap();
        symlink("../keys", work.join("linked/on")).unwrap();
        symlink("real", work.join("alias")).unwrap();
        Self { _folder: folder, home, work, store: Store::in_memory().unwrap() }
    }

    fn rules(&self, files: &mut PolicyFiles, place: &Place) -> PolicySet {
        files.gather(&self.store, Some(&self.home.policy_file()), place, &project_of(place.root()), None).unwrap()
    }
}

/// Fails each file operation of a decision in turn. `start` gives what is kept between one decision and the next.
fn fail_each<Kept>(call: &Call, start: impl Fn() -> Kept, decide: impl Fn(&mut Kept) -> Decision) {
    let sound = decide(&mut start()).verdict;
    for nth in 0.. {
        let mut kept = start();
        let Some(faulty) = disk::with_fault(nth, || decide(&mut kept)) else {
            assert!(nth > 0, "{call:?} looked at nothing");
            return;
        };
        // A denial that rests on the very thing that could not be seen becomes a question.
        let is_doubt = faulty.verdict == Verdict::Ask && faulty.suggested.is_empty();
        assert!(faulty.verdict >= sound || is_doubt, "{call:?} with fault {nth}: {faulty:?}");
        assert_eq!(decide(&mut kept).verdict, sound, "{call:?} after fault {nth}");
    }
}

#[test]
fn no_failure_to_find_the_rules_lets_a_call_through_or_is_remembered() {
    let world = World::new();
    for command in ["npm install", "cat private/plan", "cat real/diary", "cp src/lib.rs hooks.json"] {
        let call = Call::shell(command);
        fail_each(&call, PolicyFiles::default, |files| {
            let place = world.home.place(&world.work);
            world.rules(files, &place).decide(&call, &world.work, &place, YOLO)
        });
    }
}

#[test]
fn no_failure_to_see_the_files_lets_a_call_through_or_is_remembered() {
    let world = World::new();
    let place = world.home.place(&world.work);
    let rules = world.rules(&mut PolicyFiles::default(), &place);
    let mut calls: Vec<Call> = COMMANDS.iter().copied().map(Call::shell).collect();
    calls.push(Call::Read { path: "innocent".into() });
    calls.push(Call::Edit { paths: vec!["hooks.json".into()] });
    calls.push(Call::Search { path: "keys".into(), glob: None, hidden: false });
    for mode in [Mode::default(), YOLO] {
        for call in &calls {
            // No listing is kept yet for a place that protects another file.
            let unseen_place = || {
                let mut place = place.clone();
                place.protect(&world.work.join(format!("{:?}", Instant::now())));
                place
            };
            fail_each(call, unseen_place, |place| rules.decide(call, &world.work, place, mode));
        }
    }
}

#[test]
fn only_a_short_call_that_lists_no_folder_is_decided_at_once() {
    let world = World::new();
    let place = Place::new(&world.work, &world.home.user);
    let judge = Judge { place: &place, policies: &[], mode: Mode::default() };
    let at_once = |command: &str| judge.decide_at_once(&Conduct::default(), &Call::shell(command), &world.work);
    assert_eq!(at_once("rg x src/lib.rs").unwrap().verdict, Verdict::Allow);
    assert!(at_once("rg x src").is_none());
    assert!(at_once("cat src/*").is_none());
    assert!(at_once(&"ls; ".repeat(2000)).is_none());
}

#[test]
fn what_was_not_seen_by_the_deadline_asks_in_any_mode() {
    let world = World::new();
    let place = Place::new(&world.work, &world.home.user);
    let judge = Judge { place: &place, policies: &[], mode: YOLO };
    let by = |deadline| judge.decide_by(deadline, &Conduct::default(), &Call::shell("rg x src"), &world.work);
    assert_eq!(by(Instant::now()).basis, Basis::Doubt);
    assert_eq!(by(Instant::now() + Duration::from_secs(60)).verdict, Verdict::Allow);
}

#[test]
fn what_was_not_seen_by_the_deadline_is_refused_if_the_administrator_may_deny_it() {
    let world = World::new();
    let place = Place::new(&world.work, &world.home.user);
    let admins = Policy::parse_alone("policy.toml", "deny = ['Read(third/vendor/**)']", place.glossary()).into_admins();
    let judge = Judge { place: &place, policies: &[&admins], mode: Mode::default() };
    let late = judge.decide_by(Instant::now(), &Conduct::default(), &Call::shell("rg x third"), &world.work);
    assert_eq!(late.verdict, Verdict::Deny, "{late:?}");
}
