//! OpenCode, as its plugin reports it.

use serde_json::json;

use super::fate_of_tool;
use crate::support::Sandbox;

#[test]
fn a_grep_of_one_file_counts_as_a_search_of_its_folder() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Read(notes/diary.txt)']");
    sandbox.write("notes/diary.txt", "");
    sandbox.write("notes/list.txt", "");
    sandbox.write("src/main.c", "");
    let grep = |path| fate_of_tool(&sandbox, "opencode", "grep", json!({ "pattern": "x", "path": path }));
    let of_folder = grep("notes");
    assert_ne!(of_folder, "silence");
    assert_eq!(grep("notes/list.txt"), of_folder);
    assert_eq!(grep("notes/absent.txt"), of_folder);
    assert_eq!(grep("src/main.c"), "silence");
}

#[test]
fn loading_a_skill_is_not_held() {
    assert_eq!(fate_of_tool(&Sandbox::new(), "opencode", "skill", json!({ "name": "review" })), "silence");
}
