//! Where a command names a stored secret, and does not give its value: `kubectl delete secret shop2024`.

/// The program is looked for so far back. That bounds the work for each word.
const MAX_WORDS_BACK: usize = 32;
const MAX_BYTES_BACK: usize = 512;

#[rustfmt::skip]
const KEEPERS: &[&str] = &[
    "kubectl", "oc", "docker", "podman", "gh", "glab", "aws", "gcloud", "az", "fly", "flyctl", "wrangler", "doppler",
];
/// After these, a keeper's operands are kinds and names.
const VERBS: &[&str] =
    &["get", "describe", "inspect", "edit", "patch", "label", "annotate", "delete", "remove", "rm", "unset"];
/// After these come values, or the words of another program.
const ENDS: &[&str] = &["--", "exec", "run", "set", "config", "configure", "login"];

/// Whether `word` is followed by a name, in a command that has these words before it.
pub(super) fn precedes_name(before: &[impl AsRef<str>], word: &str) -> bool {
    let near = &before[before.len().saturating_sub(MAX_WORDS_BACK)..];
    let near: Vec<&str> = near.iter().map(AsRef::as_ref).collect();
    let Some(at) = near.iter().position(|word| is_keeper(word)) else { return false };
    let arguments = &near[at + 1..];
    if arguments.iter().any(|argument| ENDS.contains(argument)) {
        return false;
    }
    match word {
        "--secret-id" => arguments.contains(&"secretsmanager"),
        "--secret" | "--secret-add" | "--secret-rm" => {
            let is_of_store = ["secrets", "build"].iter().any(|command| arguments.contains(command));
            is_of_store || is_option_of_service(arguments)
        }
        _ if word.starts_with('-') => false,
        // It makes a token for the account that is named next.
        "token" if arguments.last() == Some(&"create") => true,
        _ => arguments.iter().any(|argument| VERBS.contains(argument)),
    }
}

/// The same for a word in a text, between `before` and `after`.
pub(super) fn precedes_name_in_text(before: &str, word: &str, after: &str) -> bool {
    let stands_alone = after.starts_with(' ') && !after.trim_start().starts_with(['=', ':']);
    let is_flag_with_value = word.starts_with("--") && after.starts_with('=');
    if !before.ends_with(' ') || !(stands_alone || is_flag_with_value) {
        return false;
    }
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_BYTES_BACK))..];
    let near = near.replace("\\\n", " ");
    let command = near.rsplit(['\n', ';', '|', '&', '(', ')', '`', '#']).next().unwrap_or_default();
    let words: Vec<&str> = command.split_whitespace().skip_while(|word| !is_keeper(word)).collect();
    // The quote before the program, as in `ssh host "kubectl …"`, is around the whole command.
    let arguments = words.get(1..).unwrap_or_default().concat();
    let is_quoted = ['"', '\''].iter().any(|quote| arguments.matches(*quote).count() % 2 == 1);
    !is_quoted && precedes_name(&words, word)
}

fn is_keeper(word: &str) -> bool {
    word.rsplit(['/', '"', '\'']).next().is_some_and(|name| KEEPERS.contains(&name))
}

/// In `docker service create`, what follows the image belongs to the image's program.
fn is_option_of_service(arguments: &[&str]) -> bool {
    let ["service", _verb, options @ ..] = arguments else { return false };
    let mut may_be_value = false;
    for option in options {
        if !option.starts_with('-') && !may_be_value {
            return false;
        }
        may_be_value = option.starts_with("--") && !option.contains('=') && *option != "--detach";
        may_be_value |= matches!(*option, "-p" | "-e" | "-l" | "-u" | "-w");
    }
    true
}
