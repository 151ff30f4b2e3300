//! Installing, checking and removing hooks.

mod command_line;
mod doctor;
mod install;

use crate::support::{Sandbox, assert_contains};

#[test]
fn completions_the_man_page_and_info_are_there() {
    let sandbox = Sandbox::new();
    assert_contains(&sandbox.ok(&["completions", "bash"]), "approve");
    assert_contains(&sandbox.ok(&["man"]), ".TH sayso");
    assert_eq!(sandbox.rows(&["info"])[0]["wire_protocol_version"], "1.10");
}
