//! Files that git ignores: which are held, and when they come back.

use super::*;

fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

const CROWD_DATA: &str = "touch $(seq -f data/%g 20)";

#[test]
fn ignored_files_come_back_even_after_a_restart() {
    let mut rig = ignoring("mkdir data/in; echo 1 > data/in/a; echo 1 > notes.local");
    let before = rig.files();
    rig.call("a", "rm -r data; echo 2 > notes.local; echo 1 > new.local");
    let after = rig.files();
    rig.restart(Limits::default());
    rig.undo("a").unwrap();
    assert_eq!(rig.files(), before);
    rig.undo("undo-a").unwrap();
    assert_eq!(rig.files(), after);
}

#[test]
fn secrets_and_build_output_are_not_held() {
    let rig =
        ignoring("mkdir node_modules .venv; echo '*' > .venv/.gitignore; touch node_modules/a data/.env data/a.o");
    assert_eq!(rig.uncovered(), paths(&[".venv/.gitignore", "data/.env", "data/a.o", "node_modules"]));
}

#[test]
fn a_large_folder_is_left_out_whole_and_named_if_written() {
    let rig = ignoring(CROWD_DATA);
    assert_eq!(rig.uncovered(), paths(&["data"]));
    rig.watched_call("a", "echo 2 > data/1", &["data/1"]);
    assert_eq!(rig.undo("a").unwrap().left[0].path, Path::new("data"));
}

#[test]
fn a_folder_that_outgrows_the_budget_in_a_call_is_covered_for_that_call() {
    let rig = ignoring("echo 1 > data/a");
    rig.call("a", &format!("echo 2 > data/a; {CROWD_DATA}"));
    assert_eq!(rig.uncovered(), paths(&["data"]));
    rig.undo("a").unwrap();
    assert_eq!(rig.read("data/a"), "1");
}

#[test]
fn the_file_of_an_edit_is_covered_whatever_the_budget() {
    let rig = ignoring(&format!("echo 1 > data/a; {CROWD_DATA}"));
    assert_eq!(rig.uncovered(), paths(&["data"]));
    let edit = Call { id: "a".into(), paths: Some(vec![rig.work.join("data/a")]), ..Call::default() };
    rig.checkpoints.of(&rig.work).unwrap().lock().begin(&edit).unwrap();
    rig.sh("echo 2 > data/a");
    rig.end("a", &Writer::Unwatched);
    rig.undo("a").unwrap();
    assert_eq!(rig.read("data/a"), "1");
}

#[test]
fn what_is_held_keeps_its_place_when_the_budget_is_used_up() {
    let mut rig = ignoring("touch z.local");
    rig.restart(Limits { ignored: Size { paths: 1, bytes: 100 }, ..Limits::default() });
    assert_eq!(rig.uncovered(), paths(&[]));
    rig.sh("touch a.local");
    assert_eq!(rig.uncovered(), paths(&["a.local"]));
}

#[test]
fn ignored_files_count_towards_no_limit_of_the_others() {
    let mut rig = ignoring(&format!("{CROWD_DATA}; head -c 900 /dev/urandom > data/big; echo 1 > a"));
    rig.restart(Limits { paths: 5, new_bytes: 200, ..Limits::default() });
    assert_eq!(rig.uncovered(), paths(&["data/big"]));
}

#[test]
fn a_servers_files_are_not_listed() {
    let rig = ignoring("touch app.log app.db");
    let _server = rig.open("app.db");
    rig.call("during", "echo 1 >> app.log; echo 1 >> app.db");
    rig.sh("echo 2 >> app.log; echo 2 >> app.db");
    rig.watched_call("beside", "echo 3 >> app.log; touch data/new", &[]);
    assert_eq!(rig.checkpoints.of(&rig.work).unwrap().lock().notable_steps(|_| true, 100).unwrap(), []);
}

#[test]
fn data_that_was_changed_later_stays_and_blocks_nothing() {
    let rig = ignoring("for file in source app.log data/a data/b; do echo 1 > $file; done");
    rig.call("a", "for file in source app.log data/a data/b; do echo 2 > $file; done");
    rig.sh("echo 3 >> app.log; echo 3 > data/b");
    assert_eq!(rig.undo("a").unwrap().in_use, paths(&["data/a", "data/b"]));
    assert_eq!(rig.read("source"), "1");
    assert_eq!(rig.read("data/a"), "2");
}

#[test]
fn an_open_file_comes_back_only_once_it_is_closed() {
    let rig = ignoring("echo 1 > app.db");
    rig.call("a", "echo 2 > app.db");
    let server = rig.open("app.db");
    assert_eq!(rig.undo("a").unwrap().in_use, paths(&["app.db"]));
    drop(server);
    rig.undo_as("a", "again").unwrap();
    assert_eq!(rig.read("app.db"), "1");
}

#[test]
fn a_side_file_comes_back_only_with_its_version_of_the_database() {
    let rig = ignoring("echo 1 > app.db; echo 1 > app.db-wal");
    rig.watched_call("a", "echo 2 > app.db-wal", &["app.db-wal"]);
    assert_eq!(rig.undo("a").unwrap().in_use, paths(&["app.db-wal"]));

    rig.sh("mv app.db-wal app.db");
    assert_eq!(rig.undo_as("a", "once closed").unwrap().in_use, paths(&["app.db", "app.db-wal"]));

    rig.sh("mv app.db ..");
    rig.undo_as("a", "once moved").unwrap();
    assert_eq!(rig.read("app.db"), "1");
    assert_eq!(rig.read("app.db-wal"), "1");
}
