//! A search of a very large repository, through the hook, and what it does to another agent's calls.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Sandbox, verdict};
use crate::{median, median_time, report, time};

const PACKAGES: usize = 100;
const FOLDERS_PER_PACKAGE: usize = 30;
const FILES_PER_FOLDER: usize = 100;
const ROUNDS: usize = 30;

fn furnish(sandbox: &Sandbox) {
    sandbox.write(".git/HEAD", "x");
    sandbox.write(".gitignore", "*.log\n/out/\n");
    for package in 0..PACKAGES {
        for folder in 0..FOLDERS_PER_PACKAGE {
            let folder = sandbox.path(&format!("package{package}/folder{folder}"));
            std::fs::create_dir_all(&folder).unwrap();
            for file in 0..FILES_PER_FOLDER {
                std::fs::File::create(folder.join(format!("file{file}.rs"))).unwrap();
            }
        }
    }
}

fn allow(sandbox: &Sandbox, event: &Value) {
    assert_eq!(verdict(sandbox.hook(&["claude"], event)), "allow");
}

pub fn run() {
    let sandbox = Sandbox::new();
    furnish(&sandbox);
    let rg = sandbox.bash("rg word");
    let grep = sandbox.event("PreToolUse", "Grep", json!({ "pattern": "word" }));
    let mut ls = sandbox.bash("ls");
    ls["session_id"] = json!("another");
    report("`ls` alone", median_time(0..ROUNDS, |_| allow(&sandbox, &ls)));

    let mut meanwhile: Vec<Duration> = Vec::new();
    let first = time(|| {
        let mut search = sandbox.hook(&["claude"], &rg);
        while search.try_wait().unwrap().is_none() {
            meanwhile.push(time(|| allow(&sandbox, &ls)));
        }
        assert_eq!(verdict(search), "allow");
    });
    report("`rg` in 300,000 files, the first time", first);
    report("another agent's `ls` meanwhile: median", median(meanwhile.iter().copied()));
    report("another agent's `ls` meanwhile: slowest", meanwhile.iter().max().unwrap());
    report("`rg` again", median_time(0..ROUNDS, |_| allow(&sandbox, &rg)));
    report("Grep again", median_time(0..ROUNDS, |_| allow(&sandbox, &grep)));
}
