//! A full disk refuses every call, so the way out must work on one.

use crate::support::{SAYSO, Sandbox, text};

/// Makes the home a small disk that only this script sees, and fills it.
const SCRIPT: &str = r#"
    set -e
    mount -t tmpfs -o size=256k tmpfs "$HOME"
    mkdir "$HOME/.claude"
    echo '{ "model": "opus" }' > "$HOME/.claude/settings.json"
    "$0" install claude > /dev/null
    ! cat /dev/zero > "$HOME/filler"
    "$0" uninstall claude > /dev/null
    cat "$HOME/.claude/settings.json"
"#;

#[test]
fn the_hook_can_be_uninstalled() {
    let sandbox = Sandbox::new();
    let mount = ["-rm", "mount", "-t", "tmpfs", "tmpfs", sandbox.home.to_str().unwrap()];
    let can_mount = sandbox.program("unshare", &mount).output().is_ok_and(|output| output.status.success());
    if !can_mount {
        eprintln!("skipped: this machine has no user namespaces");
        return;
    }
    let output = sandbox.program("unshare", &["-rm", "sh", "-c", SCRIPT, SAYSO]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    let settings: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(settings, serde_json::json!({ "model": "opus" }));
}
