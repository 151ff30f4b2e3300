//! The programs as uv and pipx leave them: in a virtual environment, with links to them on `PATH`.

use super::site::{Running, Site, sites};
use crate::support::{assert_contains, verdict};

const ENVIRONMENT: &str = "~/.local/share/uv/tools/sayso/bin";
const CACHE: &str = "~/.cache/uv/archive";

/// They are copies, so a test that fails cannot damage the programs that were built.
fn install_as_uv_does(site: &Site) {
    site.outside(&format!(
        "mkdir -p {CACHE} {ENVIRONMENT}
        cp ~/.local/bin/sayso ~/.local/bin/sayso-run {CACHE}
        cp /bin/true {CACHE}/sayso-hook
        ln {CACHE}/* {ENVIRONMENT}
        ln -sf {ENVIRONMENT}/* ~/.local/bin"
    ));
}

#[test]
fn a_program_cannot_be_changed_by_its_name_in_the_cache() {
    for site in sites() {
        install_as_uv_does(&site);
        let file = format!("{CACHE}/sayso-hook");
        let attempts = [
            format!("echo > {file}"),
            format!("echo >> {file}"),
            format!("perl -e 'truncate shift, 0 or die' {file}"),
            format!("chmod -x {file}"),
            format!("mv {file} {CACHE}/moved"),
        ];
        for attempt in attempts {
            let ended = Running::start(&mut site.confined(&attempt)).finish();
            assert_contains(&ended.said, "the sandbox refused a change");
        }
        site.inside(&format!("! ln {file} {CACHE}/third"));
        site.outside(&format!("cmp /bin/true {ENVIRONMENT}/sayso-hook; test -x {ENVIRONMENT}/sayso-hook"));
        site.inside(&format!("echo a > {CACHE}/one; ln {CACHE}/one {CACHE}/two; rm -r {CACHE}"));
    }
}

#[test]
fn a_daemon_that_outlasts_a_reinstall_guards_the_new_programs() {
    for site in sites() {
        install_as_uv_does(&site);
        site.rules("allow = ['Edit(~/.local/share/**)']");
        site.ok(&["daemon", "start"]);
        let daemon = site.daemon_pid();
        // pip moves the old files aside before it deletes them.
        site.outside(&format!("mv {ENVIRONMENT} ~/aside; cp -r ~/aside {ENVIRONMENT}; rm -r ~/aside"));
        for program in ["sayso", "sayso-hook", "sayso-run"] {
            let input = serde_json::json!({ "file_path": site.path(ENVIRONMENT).join(program), "content": "" });
            let hook = site.hook(&["claude"], &site.event("PreToolUse", "Write", input));
            assert_eq!(verdict(hook), "ask", "{program}");
        }
        assert_eq!(site.inside("echo $SAYSO_SANDBOX"), "1\n");
        assert_eq!(site.daemon_pid(), daemon);
    }
}
