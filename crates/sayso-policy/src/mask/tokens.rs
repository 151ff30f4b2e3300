//! Tokens whose first characters tell who issued them. The prefixes are those that the scanner gitleaks knows.

use super::values::has_digit;

/// No token here is shorter, with its prefix.
pub(super) const MIN_BYTES: usize = 18;

struct Shape {
    prefixes: &'static [&'static str],
    /// The least number of characters after the prefix.
    rest: usize,
}

const fn shape(prefixes: &'static [&'static str], rest: usize) -> Shape {
    Shape { prefixes, rest }
}

#[rustfmt::skip]
const SHAPES: &[Shape] = &[
    shape(&["ops_eyJ"], 30),                                                         // 1Password
    shape(&["AGE-SECRET-KEY-1"], 30),                                                // age
    shape(&["LTAI"], 16),                                                            // Alibaba
    shape(&["AKCp", "cmVmd"], 50),                                                   // Artifactory
    shape(&["ATATT3"], 30),                                                          // Atlassian
    shape(&["AKIA", "ASIA", "ABIA", "ACCA", "ABSK"], 16),                            // AWS
    shape(&["dapi"], 32),                                                            // Databricks
    shape(&["doo_v1_", "dop_v1_", "dor_v1_"], 30),                                   // DigitalOcean
    shape(&["dp.pt."], 30),                                                          // Doppler
    shape(&["dt0c01."], 30),                                                         // Dynatrace
    shape(&["fo1_", "fm1a_", "fm1r_", "fm2_"], 40),                                  // Fly.io
    shape(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 20),             // GitHub
    shape(&["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "glagent-"], 16), // GitLab
    shape(&["AIza"], 30),                                                            // Google
    shape(&["glc_", "glsa_"], 30),                                                   // Grafana
    shape(&["HRKU-"], 30),                                                           // Heroku
    shape(&["hf_", "api_org_"], 30),                                                 // Hugging Face
    shape(&["eyJ"], 24),                                                             // JSON web tokens
    shape(&["lin_api_"], 30),                                                        // Linear
    shape(&["key-"], 32),                                                            // Mailgun
    shape(&["NRAK-", "NRII-"], 24),                                                  // New Relic
    shape(&["ntn_"], 30),                                                            // Notion
    shape(&["npm_"], 30),                                                            // npm
    shape(&["sk-"], 16),                                                             // OpenAI, Anthropic and others
    shape(&["pplx-"], 30),                                                           // Perplexity
    shape(&["pscale_tkn_", "pscale_oauth_", "pscale_pw_"], 30),                      // PlanetScale
    shape(&["PMAK-"], 30),                                                           // Postman
    shape(&["pul-"], 40),                                                            // Pulumi
    shape(&["pypi-"], 30),                                                           // PyPI
    shape(&["rubygems_"], 30),                                                       // RubyGems
    shape(&["SG."], 40),                                                             // SendGrid
    shape(&["xkeysib-"], 30),                                                        // Sendinblue
    shape(&["sntrys_", "sntryu_"], 30),                                              // Sentry
    shape(&["shpat_", "shpca_", "shppa_", "shpss_"], 30),                            // Shopify
    shape(&["xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-"], 12),     // Slack
    shape(&["sq0atp-"], 20),                                                         // Square
    shape(&["sk_live_", "sk_test_", "sk_prod_", "rk_live_", "rk_test_", "rk_prod_"], 10), // Stripe
    shape(&["SK"], 32),                                                              // Twilio
    shape(&["hvs.", "hvb."], 24),                                                    // Vault
];

/// Whether this word of letters, digits, `_`, `-` and `.` is a token.
pub(super) fn is_token(word: &str) -> bool {
    is_nkey_seed(word.trim_end_matches('.'))
        || SHAPES.iter().any(|shape| {
            let mut rests = shape.prefixes.iter().filter_map(|prefix| word.strip_prefix(prefix));
            rests.any(|rest| rest.len() >= shape.rest && !is_phrase(rest))
        })
}

/// The private key of a NATS user, account, operator, server, cluster or curve. A public one has no `S` before that.
fn is_nkey_seed(word: &str) -> bool {
    const SEED_BYTES: usize = 58;
    let is_base32 = |byte: u8| matches!(byte, b'A'..=b'Z' | b'2'..=b'7');
    word.len() == SEED_BYTES
        && matches!(word.as_bytes(), [b'S', b'U' | b'A' | b'O' | b'N' | b'C' | b'X', ..])
        && word.bytes().all(is_base32)
}

/// As in `npm_config_fetch_retry_max_timeout`.
fn is_phrase(text: &str) -> bool {
    let has_both_cases = text.contains(char::is_lowercase) && text.contains(char::is_uppercase);
    text.contains(['_', '-']) && !has_digit(text) && !has_both_cases
}

/// The lines of the private key, or the part of a NATS creds file, whose armour starts this text.
pub(super) fn private_key(text: &str) -> Option<&str> {
    const DASHES: &str = "-----";
    const MAX_LABEL_BYTES: usize = 40;
    let after_begin = text.strip_prefix("-----BEGIN ")?;
    let label = &after_begin[..after_begin[..after_begin.floor_char_boundary(MAX_LABEL_BYTES)].find(DASHES)?];
    if !["PRIVATE KEY", "NKEY SEED", "NATS USER JWT"].iter().any(|kind| label.contains(kind)) {
        return None;
    }
    let rest = &after_begin[label.len() + DASHES.len()..];
    let body = rest.split(DASHES).next()?;
    let is_of_key = |c: char| c.is_ascii_alphanumeric() || c.is_ascii_whitespace() || "+/=\\:,-._".contains(c);
    Some(body.split(|c| !is_of_key(c)).next()?.trim())
}
