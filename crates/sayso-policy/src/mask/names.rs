//! What the name of a variable, flag, header, field or file says of its value.

const MAX_NAME_BYTES: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Secrecy {
    Plain,
    /// Its value is a secret if it is unlike a word.
    Possible,
    Certain,
}

/// A word that ends so names a secret, as in `PGPASSWORD`.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey",
    "authkey", "credential", "credentials", "sshpass", "storepass", "keypass", "requirepass", "dbpass", "masterauth",
    "rootpw", "bindpw", "pgpass",
];

pub(super) fn secrecy(name: &str) -> Secrecy {
    let mut buffer = [0; MAX_NAME_BYTES];
    let Some(lower) = buffer.get_mut(..name.len()).filter(|_| name.is_ascii()) else { return Secrecy::Plain };
    lower.copy_from_slice(name.as_bytes());
    lower.make_ascii_lowercase();
    let lower = str::from_utf8(lower).unwrap_or_default();
    // In `TOKEN_PROD` a later word says which token. In `tokenUsage` it says what else is meant.
    let is_variable = || !name.contains(char::is_lowercase);

    let mut secrecy = Secrecy::Plain;
    let mut previous = "";
    let mut start = 0;
    for end in (1..=name.len()).filter(|end| ends_word(name.as_bytes(), *end)) {
        let word = lower[start..end].trim_matches(|c: char| !c.is_ascii_alphabetic());
        start = end;
        if word.is_empty() {
            continue;
        }
        if secrecy != Secrecy::Plain && describes(word) {
            secrecy = Secrecy::Plain;
        } else if secrecy == Secrecy::Certain && (word == "id" || !is_variable()) {
            secrecy = Secrecy::Possible;
        }
        secrecy = secrecy.max(match word {
            "key" => of_key(previous, is_variable()),
            _ if matches!(previous, "no" | "ask" | "with" | "max" | "page") => Secrecy::Plain,
            _ => of_word(word),
        });
        previous = word;
    }
    secrecy
}

fn ends_word(name: &[u8], at: usize) -> bool {
    let Some(next) = name.get(at) else { return true };
    !next.is_ascii_alphabetic() || (next.is_ascii_uppercase() && name[at - 1].is_ascii_lowercase())
}

fn of_word(word: &str) -> Secrecy {
    match word {
        "pass" | "pw" | "pwd" | "pword" | "psk" | "auth" | "authorization" | "bearer" | "cookie" | "creds"
        | "mnemonic" => Secrecy::Certain,
        "pat" | "pin" | "otp" | "salt" | "pepper" | "sig" | "signature" | "secrets" | "passwords" | "login" | "jwt"
        | "hmac" | "sid" | "sessionid" | "jsessionid" | "phpsessid" | "appid" | "appkey" | "license" | "tok" => {
            Secrecy::Possible
        }
        _ if ENDINGS.iter().any(|ending| word.ends_with(ending)) => Secrecy::Certain,
        _ => Secrecy::Plain,
    }
}

fn of_key(kind: &str, is_variable: bool) -> Secrecy {
    match kind {
        "api" | "access" | "secret" | "private" | "auth" | "license" | "signing" | "encryption" | "master"
        | "account" | "subscription" | "app" | "admin" | "shared" => Secrecy::Certain,
        "public" | "cache" | "sort" | "primary" | "foreign" | "partition" | "idempotency" | "project" | "issue"
        | "parameter" | "object" => Secrecy::Plain,
        _ if is_variable && !kind.is_empty() => Secrecy::Certain,
        _ => Secrecy::Possible,
    }
}

/// Whether this word makes a name one of something about a secret, as in `TOKEN_FILE`.
fn describes(word: &str) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "file", "path", "dir", "name", "names", "url", "uri", "endpoint", "host", "port", "domain", "type", "mode",
        "method", "provider", "helper", "store", "count", "limit", "length", "size", "usage", "budget", "rate", "ttl",
        "expiry", "expires", "timeout", "stdin", "fd", "env", "var", "user", "username", "email", "enabled", "sock",
        "arn", "ref", "prefix", "format", "policy", "version", "algorithm", "region",
    ];
    WORDS.contains(&word)
}

/// Whether all that a file of this path holds is secret.
pub(super) fn is_secret_file(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.strip_suffix(".txt").unwrap_or(name).trim_start_matches('.');
    let has_extension = stem.contains('.');
    let is_named_so = secrecy(stem) == Secrecy::Certain || folder.ends_with("secrets");
    stem.ends_with(".key") || (is_named_so && !has_extension)
}
