//! What a script runs is a reason too, if it is dangerous.

use super::shown;
use crate::support::{Sandbox, assert_contains, string};

fn worst_reason(sandbox: &Sandbox, command: &str) -> String {
    string(&shown(sandbox, "claude", &sandbox.bash(command))["reasons"][0]).to_owned()
}

#[test]
fn a_force_push_behind_an_entry_or_a_recipe_comes_first() {
    let sandbox = Sandbox::new();
    sandbox.write("package.json", r#"{"scripts": {"deploy": "./deploy.sh", "wipe": "tsc && git reset --hard"}}"#);
    sandbox.write("deploy.sh", "#!/bin/sh\nset -e\nrm -rf dist\ngit push --force origin main\n");
    sandbox.write("Makefile", "ship:\n\t@git push \\\n\t  --force\n\nother:\n\tgit reset --hard\n");
    assert_eq!(worst_reason(&sandbox, "npm run deploy"), "`./deploy.sh` runs git push --force origin main");
    assert_eq!(worst_reason(&sandbox, "npm run wipe"), "`npm run wipe` runs git reset --hard");
    assert_eq!(worst_reason(&sandbox, "make ship"), "`make ship` runs git push --force");
}

#[test]
fn a_script_that_is_called_make_is_still_a_script() {
    let sandbox = Sandbox::new();
    sandbox.write("make all.sh", "git reset --hard\n");
    assert_eq!(worst_reason(&sandbox, "sh 'make all.sh'"), "`make all.sh` runs git reset --hard");
}

#[test]
fn a_comment_or_another_language_gives_no_reason() {
    let sandbox = Sandbox::new();
    sandbox.write("a.sh", "# git push --force\necho 'git push --force'\n");
    sandbox.write("b.py", "git push --force\n");
    for command in ["sh a.sh", "python3 b.py"] {
        let reason = worst_reason(&sandbox, command);
        assert!(!reason.contains("--force"), "{reason}");
    }
}

#[test]
fn a_delete_is_called_one() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.c", "");
    let reasons = shown(&sandbox, "claude", &sandbox.bash("rm -r src"))["reasons"].to_string();
    assert_contains(&reasons, "It deletes files under src");
}
