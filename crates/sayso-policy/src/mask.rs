//! Hides keys and passwords in text that is about to be stored or sent.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// What stands in a secret's place.
pub const MASK: &str = "[secret]";

/// One way in which secrets are written.
///
/// Compiling a pattern costs far more than a decision, so each waits until a hint of it is seen.
struct Shape {
    /// In lower case.
    hints: &'static [&'static str],
    /// Groups 1 and 2, if it has them, are the context that stays before and after the secret.
    pattern: &'static str,
    compiled: OnceLock<Option<Regex>>,
}

/// In the order in which they are masked.
static SHAPES: [&Shape; 7] =
    [&PRIVATE_KEY, &VENDOR_TOKEN, &AUTHORIZATION, &URL_PASSWORD, &NAMED_VALUE, &CURL_USER, &PASSWORD_FLAG];

static PRIVATE_KEY: Shape = Shape::new(&["private key"], r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\:,-]*");

/// A token whose first characters tell who issued it.
#[rustfmt::skip]
static VENDOR_TOKEN: Shape = Shape::new(
    &[
        "sk-", "k_live", "k_test", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox", "akia", "asia",
        "aiza", "npm_", "pypi-", "hf_", "eyj", "hooks.slack",
    ],
    r"(?x) \b
      (?: sk-[\w-]{16,}                       # OpenAI, Anthropic and others
        | [sr]k_(?:live|test)_\w{10,}         # Stripe
        | gh[pousr]_\w{20,}                   # GitHub
        | github_pat_\w{20,}
        | glpat-[\w-]{16,}                    # GitLab
        | xox[a-z]-[\w-]{10,}                 # Slack
        | A[KS]IA[0-9A-Z]{16}                 # AWS
        | AIza[\w-]{30,}                      # Google
        | npm_[A-Za-z0-9]{30,}
        | pypi-[\w-]{30,}
        | hf_[A-Za-z0-9]{30,}                 # Hugging Face
        | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*     # a JSON web token
        | hooks\.slack\.com/services/[\w/]+
      )",
);

/// `Authorization: Bearer …`
static AUTHORIZATION: Shape = Shape::new(
    &["bearer", "authorization"],
    r"(?i)(\bbearer\s+|authorization\\?[\x22']?:\s*\\?[\x22']?(?:bearer|basic|token)\s+)[\w.~+/=-]{6,}",
);

/// `scheme://user:…@host`
static URL_PASSWORD: Shape = Shape::new(&["://"], r"(://[^\s/:@]*:)[^\s/@$][^\s/@]*(@)");

/// The value of a variable, field or flag whose name speaks of a secret.
static NAMED_VALUE: Shape = Shape::new(
    &["key", "token", "secret", "pass", "pw", "sig=", "signature=", "credential", "auth", "cookie"],
    r"(?ix)
      ( # A name, and the sign that gives it a value.
        (?: (?:api|access|secret|private|auth|license|signing)[_-]?key | _key | token | secret | passw(?:or)?d
          | passphrase | _pass | _pwd? | credentials? | [_-]auth | cookie | [?&](?:key|sig|signature) )
        (?: \\?[\x22']?\ *= | \\?[\x22']\ *: | :\  ) \ *
        # Or a word whose value is the next one.
      | --(?:[a-z]+-)*(?:api-?key|token|secret|password|passphrase) \ +
      | secret_access_key \ +
      )
      # The value: in single quotes, in double quotes, or up to the end of the word.
      (?: '[^'\n$][^'\n]*'
        | \x22[^\x22\n$`][^\x22\n`]*\x22
        | \\?[\x22']?[^\s\x22'$`;&|<>(){}\[\\=-][^\s\x22'`;&|<>()\\]{2,}
      )",
);

/// `curl -u user:…`
static CURL_USER: Shape = Shape::new(&["curl"], r"(\s(?:-u\s*|--user[= ]\s*)[\x22']?[^\s:]+:)[^\s\x22'$`;&|<>()]+");

/// A short flag that takes a password in these programs only.
static PASSWORD_FLAG: Shape = Shape::new(
    &["mysql", "sshpass", "login", "redis-cli"],
    r"(?x)
      ( \b
        (?: mysql\w*\b [^\n|;&]* \s-p
          | (?:sshpass|login)\b [^\n|;&]* \s-p\s*
          | redis-cli\b [^\n|;&]* \s-a\s+
        )
        [\x22']?
      )
      [^\s\x22'$`;&|<>()]+",
);

impl Shape {
    const fn new(hints: &'static [&'static str], pattern: &'static str) -> Self {
        Self { hints, pattern, compiled: OnceLock::new() }
    }

    fn is_hinted_at(&self, lower_case_text: &str) -> bool {
        self.hints.iter().any(|hint| lower_case_text.contains(hint))
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || RegexBuilder::new(self.pattern).unicode(false).build().ok();
        self.compiled.get_or_init(compile).as_ref()
    }
}

/// Replaces what looks like a key, token or password with `[secret]`.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let mut masked = Cow::Borrowed(text);
    for shape in SHAPES {
        if !shape.is_hinted_at(&lower) {
            continue;
        }
        // Text that cannot be searched is hidden whole.
        let Some(regex) = shape.regex() else { return Cow::Borrowed(MASK) };
        if let Cow::Owned(bytes) = regex.replace_all(masked.as_bytes(), mask_in_context) {
            masked = Cow::Owned(String::from_utf8_lossy(&bytes).into_owned());
        }
    }
    masked
}

fn mask_in_context(found: &Captures<'_>) -> Vec<u8> {
    let before = found.get(1).map(|group| group.as_bytes()).unwrap_or_default();
    let after = found.get(2).map(|group| group.as_bytes()).unwrap_or_default();
    [before, MASK.as_bytes(), after].concat()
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
