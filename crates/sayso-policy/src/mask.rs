//! Hides keys and passwords in text that is about to be stored or sent.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

const MASK: &str = "[secret]";

/// Compiling a pattern costs far more than a decision, so each waits until a hint of it is seen.
struct Shape {
    hints: &'static [&'static str],
    /// Group 1, if there is one, is context that stays.
    pattern: &'static str,
    compiled: OnceLock<Option<Regex>>,
}

const fn shape(hints: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { hints, pattern, compiled: OnceLock::new() }
}

static SHAPES: [Shape; 7] = [
    shape(&["private key"], r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\:,-]*"),
    shape(
        &[
            "sk-",
            "k_live",
            "k_test",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "_pat_",
            "glpat-",
            "xox",
            "akia",
            "asia",
            "aiza",
            "npm_",
            "pypi-",
            "hf_",
            "eyj",
            "hooks.slack",
        ],
        r"(?x)\b(?: sk-[\w-]{16,} | [sr]k_(?:live|test)_\w{10,} | gh[pousr]_\w{20,} | github_pat_\w{20,}
          | glpat-[\w-]{16,} | xox[a-z]-[\w-]{10,} | A[KS]IA[0-9A-Z]{16} | AIza[\w-]{30,} | npm_[A-Za-z0-9]{30,}
          | pypi-[\w-]{30,} | hf_[A-Za-z0-9]{30,} | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]* | hooks\.slack\.com/services/[\w/]+ )",
    ),
    shape(
        &["bearer", "authorization"],
        r"(?i)(\bbearer\s+|authorization\\?[\x22']?:\s*\\?[\x22']?(?:bearer|basic|token)\s+)[\w.~+/=-]{6,}",
    ),
    shape(&["://"], r"(://[^\s/:@]*:)[^\s/@$][^\s/@]*(@)"),
    shape(
        &["key", "token", "secret", "pass", "pw", "sig=", "signature=", "credential", "auth", "cookie"],
        r"(?ix)( (?: (?:api|access|secret|private|auth|license|signing)[_-]?key | _key | token | secret | passw(?:or)?d
                   | passphrase | _pass | _pwd? | credentials? | [_-]auth | cookie | [?&](?:key|sig|signature) )
                 (?: \\?[\x22']?\ *= | \\?[\x22']\ *: | :\  ) \ *
               | --(?:[a-z]+-)*(?:api-?key|token|secret|password|passphrase) \ + | secret_access_key \ + )
          (?: '[^'\n$][^'\n]*' | \x22[^\x22\n$`][^\x22\n`]*\x22 | \\?[\x22']?[^\s\x22'$`;&|<>(){}\[\\=-][^\s\x22'`;&|<>()\\]{2,} )",
    ),
    shape(&["curl"], r"(\s(?:-u\s*|--user[= ]\s*)[\x22']?[^\s:]+:)[^\s\x22'$`;&|<>()]+"),
    shape(
        &["mysql", "sshpass", "login", "redis-cli"],
        r"(\b(?:mysql\w*\b[^\n|;&]*\s-p|(?:sshpass|login)\b[^\n|;&]*\s-p\s*|redis-cli\b[^\n|;&]*\s-a\s+)[\x22']?)[^\s\x22'$`;&|<>()]+",
    ),
];

/// Replaces what looks like a key, token or password with `[secret]`.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let mut masked = Cow::Borrowed(text);
    for shape in SHAPES.iter().filter(|shape| shape.hints.iter().any(|hint| lower.contains(hint))) {
        let Some(regex) = shape.compiled.get_or_init(|| RegexBuilder::new(shape.pattern).unicode(false).build().ok())
        else {
            return Cow::Borrowed(MASK);
        };
        let replaced = regex.replace_all(masked.as_bytes(), |found: &Captures<'_>| {
            let group = |index| found.get(index).map_or(&[][..], |kept| kept.as_bytes());
            [group(1), MASK.as_bytes(), group(2)].concat()
        });
        if let Cow::Owned(bytes) = replaced {
            masked = Cow::Owned(String::from_utf8_lossy(&bytes).into_owned());
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::mask_secrets;

    #[test]
    fn secrets_are_masked_and_their_context_stays() {
        let token = format!("ghp_{}", "a1".repeat(18));
        for (text, wanted) in [
            (format!("git push https://{token}@host/x").as_str(), "git push https://[secret]@host/x"),
            ("curl -H 'Authorization: Bearer abc123def' x", "curl -H 'Authorization: Bearer [secret]' x"),
            ("curl -H 'X-Api-Key: abc123def' x", "curl -H 'X-Api-Key: [secret]' x"),
            ("psql postgres://app:hunter22@db/x", "psql postgres://app:[secret]@db/x"),
            ("DB_PASSWORD='two words' make", "DB_PASSWORD=[secret] make"),
            ("deploy --token abcd1234; ls", "deploy --token [secret]; ls"),
            (r#"{"api_key": "abcd1234"}"#, r#"{"api_key": [secret]}"#),
            ("curl -u me:hunter22 x", "curl -u me:[secret] x"),
            ("mysql -u root -phunter22 db", "mysql -u root -p[secret] db"),
            ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----", "[secret]"),
        ] {
            assert_eq!(mask_secrets(text), wanted);
        }
    }

    #[test]
    fn ordinary_text_and_commands_are_left_alone() {
        for text in ["grep -rn TOKEN src", "TOKEN=$(gh auth token) make", "git log --author=me", "cat task-list.md"] {
            assert_eq!(mask_secrets(text), text);
        }
    }
}
