//! Finds the secrets in a URL's user and path. Those in its query have names, so `text` finds them.

use super::finder::Finder;
use super::random::looks_random;
use super::values::is_unlike_a_word;

/// A user's name is shorter than a token that stands in its place.
const MIN_TOKEN_BYTES: usize = 16;

/// In these addresses the rest of the path is the key.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "hooks.zapier.com/hooks/catch/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "webhook.office.com/webhookb2/",
    "api.telegram.org/bot",
];

impl Finder {
    /// Takes the text that follows `://`.
    pub fn url(&mut self, text: &str) {
        // Ending at the next URL keeps the search linear.
        let mut ends = text.char_indices().filter(|(at, c)| ends_url(*c) || text[*at..].starts_with("://"));
        let url = ends.next().map_or(text, |(at, _)| &text[..at]);
        if let Some(user) = user_of(url) {
            self.user(user);
        }
        let address = url.split(['?', '#', ')', ';', '|']).next().unwrap_or_default();
        if let Some((_, key)) = WEBHOOKS.iter().find_map(|start| address.split_once(start)) {
            self.add(key);
        }
        for segment in address.split('/').skip(1) {
            if !segment.contains(['.', '%']) && looks_random(segment) {
                self.add(segment);
            }
        }
    }

    /// Takes `NAME:PASSWORD`, or a token in the name's place.
    pub fn user(&mut self, user: &str) {
        let (name, password) = user.split_once(':').unwrap_or((user, ""));
        let is_only_filler = matches!(password, "" | "x" | "X" | "x-oauth-basic" | "api_token");
        if !is_only_filler {
            self.add_unquoted(password);
        }
        let may_be_token = is_only_filler || name.len() >= MIN_TOKEN_BYTES;
        let is_odd = is_unlike_a_word(name) || name.starts_with('$');
        if may_be_token && is_odd && !name.contains('@') {
            self.add(name);
        }
    }
}

fn ends_url(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\'' | '"' | '`')
}

/// People leave `@`, `/` and `#` in a password unescaped.
fn user_of(url: &str) -> Option<&str> {
    let authority = url.split('/').next()?;
    if let Some((user, _)) = authority.rsplit_once('@') {
        return Some(user);
    }
    let (name, after_colon) = authority.split_once(':')?;
    let is_port = after_colon.starts_with('$') || after_colon.bytes().all(|byte| byte.is_ascii_digit());
    if is_port || name.starts_with('[') {
        return None;
    }
    url.split_once('@').map(|(user, _)| user)
}
