//! What `prune` leaves.

use rusqlite::Connection;

use super::migration::{append_in_format_1, with_released_store};
use super::{fill, size_of};
use crate::support::{Sandbox, assert_contains, text};

/// All the bytes in the data folder.
fn everything_stored(sandbox: &Sandbox) -> Vec<u8> {
    let files = sandbox.store().parent().unwrap().read_dir().unwrap();
    files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap_or_default()).collect()
}

#[test]
fn it_erases_and_gives_the_space_back_while_the_daemon_runs() {
    let sandbox = Sandbox::new();
    fill(&sandbox, 2000, |number| format!("zebrafish {number}"));
    let before = size_of(&sandbox.store());
    // A request that waits is noted as plain text.
    sandbox.call("zebrafish --waits", &["reject"]);
    let select = "SELECT record FROM log WHERE seq = 1999";
    let packed: Vec<u8> = Connection::open(sandbox.store()).unwrap().query_one(select, [], |row| row.get(0)).unwrap();
    let is_stored = |wanted: &[u8]| everything_stored(&sandbox).windows(wanted.len()).any(|bytes| bytes == wanted);
    assert!(is_stored(&packed));

    assert_contains(&sandbox.ok(&["prune", "--before", "0s"]), "Deleted 2001 ");
    assert!(!is_stored(&packed));
    assert!(!is_stored(b"zebrafish"));
    let after = size_of(&sandbox.store());
    assert!(after < before / 5, "{before} bytes became {after}");
    assert_eq!(sandbox.call("ls", &[]), "allow");
    sandbox.ok(&["verify"]);
}

#[test]
fn it_erases_the_words_of_the_index_each_time() {
    let sandbox = Sandbox::new();
    let index_bytes = || -> i64 {
        let select = "SELECT sum(length(block)) FROM terms_data";
        Connection::open(sandbox.store()).unwrap().query_one(select, [], |row| row.get(0)).unwrap()
    };
    fill(&sandbox, 1000, |number| format!("make {number}"));
    let between = jiff::Timestamp::now().to_string();
    fill(&sandbox, 1000, |number| format!("zebrafish {number}"));
    let whole = index_bytes();

    assert_contains(&sandbox.ok(&["prune", "--before", &between]), "Deleted 1000 ");
    assert!(index_bytes() < whole * 2 / 3, "{whole} bytes became {}", index_bytes());
    assert_eq!(sandbox.rows(&["log", "--text", "zebrafish"]).len(), 1000);
    // By now the index is in one part, which has no other to be merged with.
    sandbox.ok(&["prune", "--before", "0s"]);
    assert!(index_bytes() < 200, "{} bytes are left", index_bytes());
}

#[test]
fn it_erases_what_the_released_format_held_as_text() {
    let sandbox = with_released_store();
    sandbox.ok(&["prune", "--before", "2200-01-01"]);
    assert!(!text(&everything_stored(&sandbox)).contains("größe"));
}

#[test]
fn a_record_from_the_future_does_not_stop_it() {
    let sandbox = with_released_store();
    append_in_format_1(&sandbox, &["2199-01-01T00:00:00Z", "2020-01-01T00:00:00Z", "2199-01-01T00:00:00Z"]);
    sandbox.ok(&["prune", "--before", "2100-01-01"]);
    let left = sandbox.rows(&["log"]);
    assert_eq!(left.len(), 1);
    assert_eq!(left[0]["seq"], 87);
}

/// It passes untried where a user may not make namespaces.
#[test]
#[cfg(target_os = "linux")]
fn it_works_on_a_full_disk() {
    let sandbox = Sandbox::new();
    if !sandbox.program("unshare", &["-rm", "true"]).status().is_ok_and(|status| status.success()) {
        return;
    }
    fill(&sandbox, 3000, |number| format!("make {number}"));
    let script = r#"
        set -e
        data=$HOME/.local/share/sayso
        cp -a "$data" saved
        mount -t tmpfs -o size=8m full "$data"
        cp --sparse=never saved/* "$data"
        cat /dev/zero > "$data/filler" || true
        "$0" prune --before 0s
        "$0" verify
    "#;
    let output = sandbox.program("unshare", &["-rm", "sh", "-c", script, crate::support::SAYSO]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert_contains(&text(&output.stdout), "Deleted 3000 ");
}

#[test]
fn it_deletes_nothing_while_the_export_may_only_be_mistyped() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    sandbox.write("~/.config/sayso/config.toml", "[otpl]\nendpoint = 'http://localhost:4318'");
    assert_contains(&sandbox.fails(&["prune", "--before", "0s"]), "nothing was pruned");
}

#[test]
fn a_store_that_grows_again_after_it_is_not_taken_for_cut() {
    let sandbox = Sandbox::new();
    fill(&sandbox, 2000, |number| format!("make {number}"));
    sandbox.call("ls", &[]);
    sandbox.ok(&["prune", "--before", "0s"]);
    fill(&sandbox, 100, |number| format!("make {number}"));
    assert_eq!(sandbox.call("ls", &[]), "allow");
}
