//! What is shown of a request says no more than is known.

use serde_json::json;

use super::behind::{ahead_of_remote, behind, with_files};
use super::{sh, shown};
use crate::hooks::open_inbox;
use crate::support::{Sandbox, assert_contains, column, verdict};

#[test]
fn a_secret_of_the_call_hides_nothing_of_its_script() {
    let sandbox = Sandbox::new();
    sandbox.write("k.sh", "git push --force\n");
    assert_eq!(behind(&sandbox, "TOKEN='git push --force' sh k.sh")[0]["text"], "git push --force\n");
}

#[test]
fn a_count_names_the_command_that_it_is_of() {
    let sandbox = with_files();
    for command in ["rm src/l; git reset --hard", "bash -c 'rm src/l; git reset --hard'"] {
        assert_eq!(behind(&sandbox, command)[0]["commands"], json!(["rm src/l"]), "{command}");
    }
}

#[test]
fn a_script_after_other_code_is_marked() {
    let sandbox = Sandbox::new();
    let scripts = json!({ "gen": "echo two > x.sh", "prego": "echo two > x.sh", "go": "./x.sh" });
    sandbox.write("package.json", &format!("\u{feff}{}", json!({ "scripts": scripts })));
    sandbox.write("x.sh", "one\n");
    for (command, may_change) in [("npm run go", true), ("npm run gen && ./x.sh", true), ("./x.sh", false)] {
        let last = behind(&sandbox, command).pop().unwrap();
        assert_eq!(last["text"], "one\n", "{command}");
        assert_eq!(last["may_change"], may_change, "{command}");
    }
}

#[test]
fn a_makefile_that_is_not_plain_is_shown_itself() {
    let sandbox = Sandbox::new();
    let plain = "a:\n\tone\n2024:\n\ttwo\n";
    sandbox.write("Makefile", plain);
    assert_eq!(behind(&sandbox, "make 2024")[0]["text"], "2024:\n\ttwo\n");
    let odd = format!("{plain}.DEFAULT:\n\tthree\n");
    sandbox.write("Makefile", &odd);
    let body = behind(&sandbox, "make a").remove(0);
    assert_eq!(body["text"], odd);
    assert_eq!(body["has_other_rules"], true);
}

#[test]
fn a_sourced_file_from_elsewhere_is_not_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.mine", "export STRIPE=swordfish9\n");
    assert!(behind(&sandbox, "source ~/.mine").is_empty());
}

#[test]
fn a_push_is_told_as_git_would_make_it() {
    let sandbox = ahead_of_remote();
    sh(&sandbox, "git switch -qc feat; git branch -qu origin/main; git config push.default upstream");
    sh(&sandbox, "git replace --graft HEAD origin/main; for n in $(seq 17); do echo $n >$n.sh; done");
    let scripts: Vec<String> = (1..=17).map(|n| format!("sh {n}.sh; ")).collect();
    let push = behind(&sandbox, &format!("{}git push -f origin @", scripts.concat())).pop().unwrap();
    assert_eq!(push["destination"], "origin/feat");
    assert_eq!(push["count"], 2);
    assert_eq!(behind(&sandbox, "npm version patch && git push")[0]["follows_commit"], true);
}

#[test]
fn a_script_is_shown_beside_a_push_that_hangs() {
    let sandbox = ahead_of_remote();
    sh(&sandbox, "echo one >k.sh; mkfifo .git/more; git config include.path more");
    assert_eq!(column(&behind(&sandbox, "git push; sh k.sh"), "text"), ["one\n"]);
}

#[test]
fn a_title_keeps_hiding_a_secret_that_a_call_gave_away() {
    let sandbox = Sandbox::new();
    let title_at = |command| {
        let mut event = sandbox.bash(command);
        event["session_title"] = json!("log in with swordfish9 please");
        shown(&sandbox, "kimi", &event)["title"].clone()
    };
    title_at("touch a");
    assert_eq!(title_at("mysql -pswordfish9"), "log in with [secret] please");
    assert_eq!(title_at("touch b"), "log in with [secret] please");
    assert!(!open_inbox(&sandbox).call("sayso/sessions", json!({})).to_string().contains("swordfish9"));
}

#[test]
fn an_edit_through_a_link_says_where_it_lands() {
    let sandbox = Sandbox::new();
    sh(&sandbox, "mkdir ../outside; ln -s ../outside lnk");
    let input = json!({ "file_path": sandbox.work.join("lnk/f"), "content": "x" });
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.event("PreToolUse", "Write", input));
    sandbox.pending(1);
    assert_contains(&sandbox.ok(&["pending"]), "outside/f (through lnk/f)");
    sandbox.answer(&["reject"]);
    verdict(hook);
    assert_contains(&sandbox.ok(&["log"]), "outside/f (through lnk/f)");
}

#[test]
fn another_targets_command_is_no_reason() {
    let sandbox = Sandbox::new();
    sandbox.write("Makefile", "include x.mk\na:\n\tone\nb:\n\tgit reset --hard\n");
    let reasons = shown(&sandbox, "claude", &sandbox.bash("make a"))["reasons"].to_string();
    assert!(!reasons.contains("reset"), "{reasons}");
}
