//! Words that tell of loss or of publishing, whatever the program.

/// In a subcommand, a task, an operand or a flag.
#[rustfmt::skip]
const EVERYWHERE: &[&str] = &[
    "clear", "del", "delete", "deploy", "destroy", "discard", "drop", "dropdb", "erase", "flush", "flushall", "flushdb",
    "force", "nuke", "overwrite", "prod", "prune", "publish", "purge", "push", "redeploy", "remove", "reset", "revoke",
    "rm", "rmi", "rollback", "teardown", "terminate", "truncate", "undeploy", "uninstall", "unpublish", "upload", "wipe",
];
/// As flags these are everyday: `--release`, `--production`, `--fresh`.
#[rustfmt::skip]
const NOT_IN_FLAGS: &[&str] = &[
    "downgrade", "empty", "fresh", "kill", "production", "promote", "refresh", "release", "replant", "restore", "undo",
];
const FLAGS: &[&str] = &["--accept-data-loss", "--auto-approve", "--hard", "--no-backup", "--no-verify", "--volumes"];
/// With these a command prints the secrets that it would otherwise hide.
#[rustfmt::skip]
const REVEALING_FLAGS: &[&str] = &[
    "--decrypt", "--reveal", "--show-password", "--show-secret", "--show-secrets", "--show-sensitive", "--show-token",
    "--with-decryption",
];
/// A flag that starts so turns something off.
const NEGATIONS: &[&str] = &["--no-", "--skip-", "--without-", "--disable-"];

/// Statements of a database's own language, in lower case.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "drop table", "drop database", "drop schema", "drop keyspace", "drop column", "truncate table", "dropdatabase(",
    "drop owned", "drop user", "drop role", "drop index", "drop view", ".drop(", "deletemany(", ".remove({",
];
/// In lower case these are everyday English.
const STATEMENTS_IN_CAPITALS: &[&str] = &["DELETE FROM", "TRUNCATE "];

/// The part of a plain word that tells of danger, such as `drop` in `db:drop`.
pub(crate) fn in_word(word: &str) -> Option<&'static str> {
    parts(word).find_map(|part| listed(EVERYWHERE, part).or_else(|| listed(NOT_IN_FLAGS, part)))
}

/// The same for a word that may be a flag's value, as in `--profile release`.
pub(crate) fn in_value(word: &str) -> Option<&'static str> {
    in_word(word).filter(|danger| *danger != "release")
}

/// Whether a long flag tells of danger.
pub(crate) fn in_flag(name: &str) -> bool {
    if FLAGS.contains(&name) || REVEALING_FLAGS.contains(&name) {
        return true;
    }
    let is_negation = NEGATIONS.iter().any(|start| name.starts_with(start));
    !is_negation && parts(name).any(|part| listed(EVERYWHERE, part).is_some())
}

/// The statement in a text that would destroy data.
pub(crate) fn in_statement(text: &str) -> Option<&'static str> {
    if let Some(found) = STATEMENTS_IN_CAPITALS.iter().find(|statement| text.contains(**statement)) {
        return Some(found);
    }
    let folded = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    for statement in folded.split(';') {
        match statement.split_whitespace().collect::<Vec<_>>()[..] {
            ["delete", "from", ..] => return Some("delete from"),
            ["truncate", _] | ["truncate", .., "cascade" | "identity"] => return Some("truncate"),
            _ => {}
        }
    }
    STATEMENTS.iter().copied().find(|statement| folded.contains(statement))
}

fn listed(list: &[&'static str], part: &str) -> Option<&'static str> {
    list.iter().copied().find(|danger| danger.eq_ignore_ascii_case(part))
}

/// The words within a word: `db:drop`, `reset_db` and `publishAll` each have two.
pub(crate) fn parts(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_ascii_alphabetic()).flat_map(|letters| {
        let is_same_part = |before: &u8, after: &u8| before.is_ascii_uppercase() || after.is_ascii_lowercase();
        letters.as_bytes().chunk_by(is_same_part).filter_map(|part| std::str::from_utf8(part).ok())
    })
}
