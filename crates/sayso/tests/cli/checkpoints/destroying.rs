//! What a confined command may destroy unasked, because a checkpoint holds it.

use super::*;

/// Too large for a checkpoint.
fn write_large(sandbox: &Sandbox, path: &str) {
    let file = std::fs::File::create(sandbox.write(path, "")).unwrap();
    file.set_len(Limits::default().file_bytes + 1).unwrap();
}

#[track_caller]
fn assert_asks(sandbox: &Sandbox, command: &str, reason: &str) {
    let checked = sandbox.rows(&["check", "--", command]).remove(0);
    assert_eq!(checked["verdict"], "ask", "{command}");
    assert_contains(string(&checked["reason"]), reason);
}

#[test]
fn what_a_checkpoint_holds_is_destroyed_unasked() {
    let Some(sandbox) = repository() else { return };
    let commands = ["rm -r src", "git reset --hard", "git checkout -- notes.md", "git restore .", "git clean -fd"];
    for command in commands {
        assert_eq!(sandbox.checked(command), "allow", "{command}");
    }
    assert!(!sandbox.path(FOLDER).exists());
    for command in commands {
        sandbox.write("notes.md", "new");
        sandbox.write("draft.md", "new");
        assert!(start(&sandbox, command).wait_with_output().unwrap().status.success(), "{command}");
        assert_contains(&calls_in(&sandbox, "")[0].description, command);
    }
}

#[test]
fn what_no_checkpoint_holds_still_asks_and_is_named() {
    let Some(sandbox) = repository() else { return };
    write_large(&sandbox, "logs/a.log");
    let mut running = start(&sandbox, "rm -r logs");
    assert_contains(&sandbox.answer(&["reject"]).to_string(), "`logs/a.log` (too large)");
    assert_eq!(running.wait().unwrap().code(), Some(126));

    sandbox.git("init vendor/clone");
    sandbox.write("server.pem", "key");
    write_large(&sandbox, "src/film");
    assert_asks(&sandbox, "rm src/film", "`src/film` (too large)");
    assert_asks(&sandbox, "rm -r api", "`api/.env` (may hold secrets)");
    assert_asks(&sandbox, "rm -r src", "`src/film` (too large)");
    assert_asks(&sandbox, "rm -r vendor", "`vendor/clone/.git` (a repository)");
    assert_asks(&sandbox, "git clean -fd", "`server.pem`");
    let others = ["git clean -fdx", "git stash drop", "git branch -D a", "git checkout -B a", "git switch -C a"];
    for command in
        others.into_iter().chain(["rm -r .", "rm -r .git", "rm -r \"$A\"", "git -C vendor/clone reset --hard"])
    {
        assert_asks(&sandbox, command, "");
    }
    assert_eq!(sandbox.checked("git reset --hard"), "allow");
    sandbox.git("add server.pem");
    assert_asks(&sandbox, "git reset --hard", "`server.pem`");
    assert_eq!(sandbox.checked("git restore notes.md"), "allow");
}

#[test]
fn history_judges_a_confined_call_as_confined() {
    let Some(sandbox) = repository() else { return };
    for command in ["touch b", "rm -r src"] {
        assert!(start(&sandbox, command).wait_with_output().unwrap().status.success(), "{command}");
    }
    assert_contains(&sandbox.ok(&["check", "--history"]), "0 of 2 past calls");
    let unconfined = sandbox.write("~/draft.toml", "default = 'ask'");
    assert_contains(&sandbox.ok(&["check", "--history", "--policy", &unconfined]), "2 of 2 past calls");
}

#[test]
fn an_ignored_file_is_destroyed_unasked_and_comes_back() {
    let Some(sandbox) = repository() else { return };
    sandbox.write("wipe.sh", "rm logs/a.log");
    for command in [
        "echo new > logs/a.log",
        "truncate -s 0 logs/a.log",
        "sed -i s/old/new/ logs/a.log",
        "sh wipe.sh",
        "rm -r logs",
    ] {
        sandbox.ok(&["exec", "--", "sh", "-c", command]);
        assert_contains(&sandbox.ok(&["undo"]), "logs/a.log");
        assert_eq!(sandbox.read("logs/a.log"), "old", "{command}");
    }
}

#[test]
fn an_ignored_folder_that_is_left_out_asks_or_is_named() {
    let Some(sandbox) = repository() else { return };
    sandbox.write(".gitignore", "data\n");
    for number in 0..=Limits::default().ignored_folder.paths {
        sandbox.write(&format!("data/{number}"), "old");
    }
    assert_asks(&sandbox, "echo new > data/1", "`data` (ignored by git, and not kept)");
    sandbox.ok(&["exec", "--", "sed", "-i", "s/old/new/", "data/1"]);
    assert_eq!(sandbox.rows(&["undo"])[0]["uncovered"], json!(["data"]));
}

#[test]
fn a_database_is_not_replaced_under_its_server() {
    let sandbox = recording();
    sandbox.write(".gitignore", "app.db*\n");
    let open = || rusqlite::Connection::open(sandbox.path("app.db")).unwrap();
    let server = open();
    server.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE kept (a)").unwrap();
    let mut running = start(&sandbox, "touch source; until [ -e ~/go ]; do sleep 0.01; done");
    wait_until(|| sandbox.path("source").exists());
    server.execute_batch("DROP TABLE kept").unwrap();
    sandbox.write("~/go", "");
    assert!(running.wait().unwrap().success());
    let id = only_call(&sandbox).id;

    assert_contains(&sandbox.ok(&["undo"]), "in use or were changed later:\n  app.db");
    assert!(!sandbox.path("source").exists());
    drop(server);
    std::fs::rename(sandbox.path("app.db"), sandbox.path("~/moved.db")).unwrap();
    sandbox.ok(&["undo", &id]);
    assert!(open().table_exists(None, "kept").unwrap());
}

#[test]
fn overwriting_a_file_that_no_checkpoint_holds_asks() {
    let Some(sandbox) = repository() else { return };
    sandbox.write(".git/info/exclude", "*.db\n");
    sandbox.write("a.db", "new");
    write_large(&sandbox, "logs/a.db");
    write_large(&sandbox, "src/__pycache__/large");
    for command in [
        "cp notes.md logs/a.db",
        "mv notes.md logs/a.db",
        "cp a.db logs",
        "mv -t logs a.db",
        "make > logs/a.db",
        "make &> logs/a.db",
        "{ make; } >| logs/a.db",
        "make | tee logs/a.db",
        "truncate -s 0 logs/a.db",
        "unlink logs/a.db",
    ] {
        assert_asks(&sandbox, command, "`logs/a.db` (too large)");
    }
    let harmless = [
        "make > a.db",
        "make > src/__pycache__/large",
        "make >> logs/a.db",
        "make &>> logs/a.db",
        "make | tee -a logs/a.db",
        "cp -n a.db logs",
        "cp a.db b.db",
        "mv a.db b.db",
        "mv *.db src",
        "mv -t src a.db",
        "cp a.db notes.md",
    ];
    for command in harmless {
        assert_eq!(sandbox.checked(command), "allow", "{command}");
    }
}

#[test]
fn a_large_log_or_build_output_is_written_anew_unasked() {
    let Some(sandbox) = repository() else { return };
    sandbox.write(".git/info/exclude", "/target\ndist/*\n");
    for file in ["out.log", "target/debug/report", "dist/app.js", "store/000003.log"] {
        write_large(&sandbox, file);
    }
    for command in [
        "make > out.log 2>&1",
        "make | tee out.log",
        "truncate -s 0 out.log",
        "make > target/debug/report",
        "make > dist/app.js",
        "cp notes.md dist/app.js",
    ] {
        assert_eq!(sandbox.checked(command), "allow", "{command}");
    }
    assert_asks(&sandbox, "make > store/000003.log", "too large");
}

#[test]
fn an_ignored_file_that_may_come_into_reach_asks() {
    let Some(sandbox) = repository() else { return };
    sandbox.write("lib/build/a.py", "");
    write_large(&sandbox, "logs/a.log");
    write_large(&sandbox, "lib/build/mine.log");
    assert_asks(&sandbox, "rm -r lib", "`lib/build/mine.log`");
    std::fs::remove_dir_all(sandbox.path("lib")).unwrap();
    for command in [
        "git reset --hard && git clean -fd",
        "mv logs/a.log src/ && rm -r src",
        "git reset --hard HEAD~1",
        "git restore --source=other logs",
        "git rm -rf logs",
        "rm logs/a.log",
        "rm -f logs/*.log",
    ] {
        assert_asks(&sandbox, command, "`logs/a.log`");
    }
    assert_eq!(sandbox.checked("rm notes.md src/__pycache__/a.pyc"), "allow");

    std::fs::remove_file(sandbox.path("notes.md")).unwrap();
    write_large(&sandbox, "notes.md/b.log");
    assert_asks(&sandbox, "git reset --hard", "`notes.md/b.log`");
}

#[test]
fn an_undo_brings_back_what_was_destroyed_unasked() {
    let Some(sandbox) = repository() else { return };
    sandbox.write("notes.md", "not committed");
    sandbox.ok(&["exec", "--", "git", "reset", "--hard"]);
    assert_eq!(sandbox.read("notes.md"), "old");
    sandbox.ok(&["undo"]);
    assert_eq!(sandbox.read("notes.md"), "not committed");
}

// The commands
