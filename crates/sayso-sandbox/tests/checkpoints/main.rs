//! What checkpoints record, and what undo brings back.
#![cfg(test)]

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use sayso_sandbox::Writes;
use sayso_sandbox::checkpoints::{
    Call, Certainty, Checkpoints, Conflict, Error, Kind, Limits, Shared, Size, Step, StepKind, Undone, Writer,
};

mod ignored;
mod random;

struct Rig {
    folder: tempfile::TempDir,
    work: PathBuf,
    checkpoints: Checkpoints,
}

fn checkpoints_in(folder: &Path, limits: Limits) -> Checkpoints {
    Checkpoints::new(folder.join("store"), limits, Arc::new(|path, _| path.ends_with(".env")))
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let work = folder.path().canonicalize().unwrap().join("work");
        std::fs::create_dir(&work).unwrap();
        let checkpoints = checkpoints_in(
            folder.path(),
            Limits { file_bytes: 1000, ignored_folder: Size { paths: 12, bytes: 2000 }, ..Limits::default() },
        );
        Self { folder, work, checkpoints }
    }

    fn restart(&mut self, limits: Limits) {
        self.checkpoints = checkpoints_in(self.folder.path(), limits);
    }

    fn sh(&self, script: &str) {
        let script = format!("git() {{ command git -c user.name=a -c user.email=a@b \"$@\"; }}; {script}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(&self.work).env("HOME", self.folder.path());
        assert!(shell.output().unwrap().status.success(), "{script}");
    }

    fn begin(&self, id: &str) {
        self.checkpoints.of(&self.work).unwrap().lock().begin(&Call { id: id.into(), ..Call::default() }).unwrap();
    }

    fn end(&self, id: &str, writer: &Writer) {
        self.checkpoints.of(&self.work).unwrap().lock().end(id, writer).unwrap();
    }

    fn call(&self, id: &str, script: &str) {
        self.begin(id);
        self.sh(script);
        self.end(id, &Writer::Unwatched);
    }

    /// A call that the sandbox saw write these paths.
    fn watched_call(&self, id: &str, script: &str, paths: &[&str]) {
        self.begin(id);
        self.sh(script);
        let paths = paths.iter().map(|path| self.work.join(path)).collect();
        self.end(id, &Writer::Watched(Writes { paths, ..Writes::default() }));
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.work.join(path)).unwrap().trim().to_owned()
    }

    fn open(&self, path: &str) -> File {
        File::options().append(true).open(self.work.join(path)).unwrap()
    }

    fn uncovered(&self) -> Vec<PathBuf> {
        let workspace = self.checkpoints.of(&self.work).unwrap();
        workspace.lock().look().unwrap();
        let uncovered = workspace.lock().uncovered(&self.work);
        uncovered.into_iter().filter(|found| found.kind != Kind::History).map(|found| found.path).collect()
    }

    fn steps(&self) -> Vec<Step> {
        self.checkpoints.of(&self.work).unwrap().lock().steps(|step| step.kind != StepKind::Between, 100).unwrap()
    }

    fn changes_of(&self, id: &str) -> Vec<(String, Certainty)> {
        let step = self.steps().into_iter().find(|step| step.id == id).unwrap();
        step.changes.iter().map(|change| (change.path.display().to_string(), change.certainty)).collect()
    }

    fn undo(&self, id: &str) -> Result<Undone, Error> {
        self.undo_as(id, &format!("undo-{id}"))
    }

    fn undo_as(&self, id: &str, undo: &str) -> Result<Undone, Error> {
        let undo = Call { id: undo.to_owned(), ..Call::default() };
        self.checkpoints.of(&self.work).unwrap().lock().undo(&[id.to_owned()], undo, Shared::Refuse)
    }

    fn stored_bytes(&self) -> u64 {
        let files = std::fs::read_dir(self.folder.path().join("store")).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }

    fn files(&self) -> BTreeMap<PathBuf, String> {
        let mut files = BTreeMap::new();
        let mut folders = vec![self.work.clone()];
        while let Some(folder) = folders.pop() {
            for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let found = path.symlink_metadata().unwrap();
                if found.is_dir() && !path.ends_with(".git") {
                    folders.push(path.clone());
                }
                let contents = if found.is_file() { std::fs::read(&path).ok() } else { None };
                files.insert(
                    path.clone(),
                    format!("{:o} {contents:?} {:?}", found.permissions().mode(), path.read_link().ok()),
                );
            }
        }
        files
    }
}

fn ignoring(script: &str) -> Rig {
    let rig = Rig::new();
    rig.sh("git init -q; printf '%s\\n' data node_modules '*.local' '*.log' '*.db*' > .gitignore; mkdir data");
    rig.sh(script);
    rig
}

fn conflicts_of(result: Result<Undone, Error>) -> Vec<Conflict> {
    match result {
        Err(Error::Conflicts(conflicts)) => conflicts,
        other => panic!("{other:?}"),
    }
}

#[test]
fn files_come_back_byte_for_byte_and_no_setting_runs() {
    let rig = Rig::new();
    rig.sh("git init -q; echo '* text eol=lf filter=x' > .gitattributes; printf 'a\\r\\nb' > crlf; chmod 751 crlf
        git config filter.x.clean 'touch ../ran'; git config core.fsmonitor 'touch ../ran'; ln -s crlf link; mkdir -p d/empty");
    let before = rig.files();
    rig.call("a", "rm -r crlf link d; echo new > link");
    let after = rig.files();
    rig.undo("a").unwrap();
    assert_eq!(rig.files(), before);
    rig.undo("undo-a").unwrap();
    assert_eq!(rig.files(), after);
    assert!(!rig.folder.path().join("ran").exists());
}

#[test]
fn a_later_change_is_never_overwritten() {
    let rig = Rig::new();
    rig.sh("echo 1 > a; echo 1 > b");
    rig.call("a", "echo 2 > a; echo 2 > b");
    rig.sh("echo 3 > b");
    let before = rig.files();
    assert_eq!(conflicts_of(rig.undo("a")), [Conflict::ChangedLater("b".into())]);
    assert_eq!(rig.files(), before);
}

#[test]
fn a_watched_call_owns_only_what_it_wrote() {
    let rig = Rig::new();
    rig.begin("watched");
    rig.begin("other");
    rig.sh("echo 1 > mine; echo 1 > theirs");
    rig.end("watched", &Writer::Watched(Writes { paths: [rig.work.join("mine")].into(), ..Writes::default() }));
    rig.end("other", &Writer::Unwatched);
    assert_eq!(rig.changes_of("watched"), [("mine".to_owned(), Certainty::Own)]);
    assert_eq!(rig.changes_of("other"), [("theirs".to_owned(), Certainty::Likely)]);
}

#[test]
fn what_two_calls_may_have_made_is_refused() {
    let rig = Rig::new();
    rig.begin("one");
    rig.call("two", "echo 1 > a");
    rig.end("one", &Writer::Unwatched);
    assert_eq!(conflicts_of(rig.undo("two")), [Conflict::Shared("a".into())]);
}

#[test]
fn a_call_cannot_change_what_is_covered_by_the_ignore_file() {
    let rig = Rig::new();
    rig.sh("git init -q; echo data > .gitignore; mkdir data; echo 1 > data/db; echo 1 > notes");
    let before = rig.files();
    rig.call("a", "echo notes > .gitignore; echo 2 > notes");
    rig.undo("a").unwrap();
    assert_eq!(rig.files(), before);
}

#[test]
fn tracked_files_are_covered_though_ignored_and_so_are_submodules() {
    let rig = Rig::new();
    rig.sh(
        "git init -q; echo out > .gitignore; mkdir out sub; echo 1 > out/kept; git -C sub init -q; echo 1 > sub/out",
    );
    rig.call("first", "git add -f out/kept");
    let before = rig.files();
    rig.call("a", "rm out/kept sub/out");
    rig.undo("a").unwrap();
    assert_eq!(rig.files(), before);
}

#[test]
fn what_is_not_covered_is_named() {
    let rig = Rig::new();
    rig.sh("git init -q; echo x.o > .gitignore; echo 1 > x.o; echo K=1 > .env; head -c 2000 /dev/zero > big");
    rig.call("a", "rm x.o .env big");
    let left: Vec<Kind> = rig.undo("a").unwrap().left.iter().map(|change| change.old.unwrap().kind).collect();
    assert_eq!(left, [Kind::Secret, Kind::TooLarge, Kind::Ignored]);
}

#[test]
fn an_undo_never_destroys_what_no_checkpoint_holds() {
    let rig = Rig::new();
    rig.sh("git init -q; echo data > .gitignore; mkdir data; touch data/db $(seq -f data/%g 20); echo 1 > notes");
    rig.call("move", "mv data old");
    assert_eq!(rig.undo("move").unwrap().kept.len(), 22);
    rig.sh("test -f old/db");

    rig.call("grow", "head -c 2000 /dev/zero >> notes");
    assert_eq!(conflicts_of(rig.undo("grow")), [Conflict::TooLarge("notes".into())]);
    rig.sh("mv notes ..");
    rig.undo("grow").unwrap();
    rig.sh("test $(cat notes) = 1");
}

#[test]
fn braces_and_deep_folders_cost_no_cover() {
    let rig = Rig::new();
    rig.sh("git init -q; echo '*.{csv,tsv}' > .gitignore; echo 1 > a.csv");
    rig.call("a", &format!("rm a.csv; mkdir -p {}", "d/".repeat(110)));
    rig.undo("a").unwrap();
    rig.sh("test -f a.csv");
}

#[test]
fn a_moved_head_is_told() {
    let rig = Rig::new();
    rig.sh("git init -q; git commit -q --allow-empty -m one; git pack-refs --all; git rev-parse HEAD > ../first");
    rig.call("a", "git commit -q --allow-empty -m two");
    let first = std::fs::read_to_string(rig.folder.path().join("first")).unwrap();
    assert_eq!(rig.undo("a").unwrap().earlier_head.as_deref(), Some(first.trim()));
}

#[test]
fn an_undo_that_was_cut_short_can_be_finished() {
    let mut rig = Rig::new();
    rig.sh("mkdir d; echo 1 > d/a; echo 1 > d/b; echo 1 > was-file");
    let before = rig.files();
    rig.call("a", "rm -r d was-file; mkdir was-file");
    rig.sh("rmdir was-file; mkdir -m 700 d; echo 1 > d/a; echo half > d/.sayso-undo");
    rig.restart(Limits::default());
    rig.undo("a").unwrap();
    assert_eq!(rig.files(), before);
}

#[test]
fn a_workspace_past_the_limit_has_no_checkpoint() {
    let mut rig = Rig::new();
    rig.restart(Limits { paths: 2, ..Limits::default() });
    rig.sh("touch a b c");
    let begun = rig.checkpoints.of(&rig.work).unwrap().lock().begin(&Call::default());
    assert!(matches!(begun, Err(Error::PastLimit(_))), "{begun:?}");
}

#[test]
fn a_look_past_the_limit_gives_its_room_back() {
    let mut rig = Rig::new();
    rig.restart(Limits { new_bytes: 7_000_000, ..Limits::default() });
    rig.sh("for name in a b c; do head -c 3000000 /dev/urandom > $name; done");
    rig.checkpoints.of(&rig.work).unwrap().lock().look().unwrap_err();
    assert!(rig.stored_bytes() < 500_000, "{}", rig.stored_bytes());
}

#[test]
fn a_busy_ignored_file_stays_within_the_total() {
    const TOTAL: u64 = 2_000_000;
    const REWRITE: &str = "head -c 200000 /dev/urandom > app.db";
    let mut rig = ignoring("echo 0 > a");
    rig.restart(Limits { total_bytes: TOTAL, ..Limits::default() });
    for round in 1..=20 {
        rig.sh(REWRITE);
        rig.call(&round.to_string(), &format!("echo {round} > a; {REWRITE}"));
        rig.checkpoints.expire_if_full().unwrap();
        assert!(rig.stored_bytes() < TOTAL + TOTAL / 10, "{} in round {round}", rig.stored_bytes());
    }
    rig.undo("20").unwrap();
    assert_eq!(rig.read("a"), "19");
}

#[test]
fn old_steps_make_room() {
    let mut rig = Rig::new();
    rig.restart(Limits { total_bytes: 500_000, ..Limits::default() });
    for round in 0..8 {
        rig.call(&round.to_string(), "head -c 100000 /dev/urandom > a");
    }
    rig.checkpoints.expire().unwrap();
    let kept: Vec<String> = rig.steps().into_iter().map(|step| step.id).collect();
    assert!(kept.contains(&"7".to_owned()) && !kept.contains(&"0".to_owned()), "{kept:?}");
    rig.undo("7").unwrap();

    rig.restart(Limits { age: Duration::ZERO, ..Limits::default() });
    rig.checkpoints.expire().unwrap();
    assert!(!rig.checkpoints.has(&rig.work));
}

#[test]
fn a_store_of_the_first_format_still_undoes() {
    let mut rig = Rig::new();
    rig.sh("echo 1 > a");
    rig.call("a", "echo 2 > a");
    rig.restart(Limits::default());
    let file = std::fs::read_dir(rig.folder.path().join("store")).unwrap().next().unwrap().unwrap().path();
    let to_first_format = "ALTER TABLE changes DROP COLUMN role; PRAGMA user_version = 1";
    rusqlite::Connection::open(file).unwrap().execute_batch(to_first_format).unwrap();
    rig.undo("a").unwrap();
    assert_eq!(rig.read("a"), "1");
}
