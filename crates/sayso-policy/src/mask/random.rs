//! Tells a random-looking word from a name, a path or a hash.
//!
//! People write in syllables: `parseHttp2Response` falls into a few long runs of one kind of character, and a key into
//! many short ones. Hexadecimal is never taken for random, since commits, digests and UUIDs are written in it.

pub(super) const MIN_BYTES: usize = 20;
/// With one case there are fewer kinds of character to tell by. ULIDs, of 26, stay below this.
const MIN_ONE_CASE_BYTES: usize = 28;

/// Random, but known to be public: digests, SSH's public keys, and the ids of model APIs and GitHub.
#[rustfmt::skip]
const PUBLIC_STARTS: &[&str] = &[
    "sha1-", "sha256-", "sha384-", "sha512-", "AAAAB3Nza", "AAAAC3Nza", "toolu_", "call_", "msg_", "req_", "resp_",
    "chatcmpl-", "PR_", "PRR_", "PRRT_", "PRRC_", "IC_", "PVT",
];

/// For a run of letters, digits and `+/_-`.
pub(super) fn looks_random(word: &str) -> bool {
    if word.len() < MIN_BYTES || PUBLIC_STARTS.iter().any(|start| word.starts_with(start)) || starts_as_path(word) {
        return false;
    }
    let is_random_part = |part: &str| part.len() >= MIN_BYTES && is_jumbled(part);
    let has_long_part = word.split(['-', '_', '/']).any(|part| part.len() >= MIN_BYTES / 2 && has_both_cases(part));
    let has_random_part = !word.contains('/') && word.split(['-', '_']).any(is_random_part);
    has_random_part || (has_long_part && is_jumbled(word))
}

fn starts_as_path(word: &str) -> bool {
    let Some((folder, _)) = word.trim_start_matches('/').split_once('/') else { return false };
    let is_name = folder.len() >= 3 && folder.bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    is_name || folder.ends_with("modules")
}

fn has_both_cases(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_lowercase()) && word.bytes().any(|byte| byte.is_ascii_uppercase())
}

fn is_jumbled(word: &str) -> bool {
    let characters = word.bytes().filter(u8::is_ascii_alphanumeric).count();
    let runs = 1 + word.as_bytes().windows(2).filter(|pair| starts_run(pair[0], pair[1])).count();
    if word.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
        return false;
    }
    if has_both_cases(word) {
        // A run of a key has two characters on average, and one of a name four or more.
        return characters < runs * 3;
    }
    characters >= MIN_ONE_CASE_BYTES && characters < runs * 4
}

/// A capital and the small letters after it are one run.
fn starts_run(previous: u8, next: u8) -> bool {
    match next {
        b'0'..=b'9' => !previous.is_ascii_digit(),
        b'A'..=b'Z' => !previous.is_ascii_uppercase(),
        b'a'..=b'z' => !previous.is_ascii_alphabetic(),
        _ => false,
    }
}
