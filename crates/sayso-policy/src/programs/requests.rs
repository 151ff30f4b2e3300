//! Tells the web requests that only read from the rest.

use super::flag_spec::Class;
use super::invocation::{Flag, Invocation};
use super::role::Role;
use crate::rules::wildcard_matches;

/// With one of these a request carries a login or a file, or may reach another host than it names.
const NOT_PLAIN: &str = "--user --cookie --proxy --resolve --connect-to";
const FIELD_FLAGS: &str = "--raw-field --field";
/// Where `gh api` posts a comment. `#` is a number, and `*` a name.
const COMMENT_ENDPOINTS: &[&str] =
    &["repos/*/*/issues/#/comments", "repos/*/*/pulls/#/comments/#/replies", "repos/*/*/pulls/comments/#/replies"];

/// Whether `curl` or `wget` only gets pages, as a fetch tool would.
pub(crate) fn is_plain_get(call: &Invocation) -> bool {
    let saves_as_told = call.is("curl") || (call.is("wget") && call.has_any("-O --spider"));
    let mut urls = call.operands().peekable();
    saves_as_told
        && call.is_system_program()
        && urls.peek().is_some()
        && urls.all(|url| url.arg.literal().is_some_and(is_plain_url))
        && call.flags.iter().all(is_plain_flag)
}

fn is_plain_flag(flag: &Flag) -> bool {
    let is_plain_value = |text: &str| {
        let changes_method = text.to_lowercase().starts_with("x-http-method");
        !text.starts_with('@') && !text.contains("%output") && !changes_method
    };
    let has_plain_value = flag.value.as_ref().is_none_or(|value| value.literal().is_some_and(is_plain_value));
    let is_harmless = flag.class() == Some(Class::Harmless) || asks_for_get(flag);
    is_harmless && has_plain_value && !flag.is_among(NOT_PLAIN) && flag.role() != Some(Role::Url)
}

/// Whether every program would agree on its host.
fn is_plain_url(url: &str) -> bool {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or(url);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let (host, port) = authority.split_once(':').unwrap_or((authority, "80"));
    // Without a scheme, curl takes `ftp.HOST` and its like for other protocols.
    let implies_other_scheme = rest == url
        && ["ftp.", "dict.", "ldap.", "imap.", "smtp.", "pop3."].iter().any(|start| host.starts_with(start));
    let is_plain_host = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    is_plain_host && port.parse::<u16>().is_ok() && !implies_other_scheme
}

fn asks_for_get(flag: &Flag) -> bool {
    method_of(flag).is_some_and(|method| method.eq_ignore_ascii_case("GET"))
}

fn method_of(flag: &Flag) -> Option<&str> {
    flag.value.as_ref().filter(|_| flag.name == "-X")?.literal()
}

/// Whether a flag that usually makes a request change something does not do so here.
pub(crate) fn only_narrows_read(call: &Invocation, flag: &Flag) -> bool {
    if asks_for_get(flag) {
        return true;
    }
    if !call.is("gh api") || !flag.is_among(FIELD_FLAGS) {
        return false;
    }
    let Some((key, value)) = field_of(flag) else { return false };
    if endpoint_of(call) == Some("graphql") {
        let is_told = flag.value.as_ref().is_some_and(|field| field.is_known());
        return key != "query" || (is_told && !value.contains("mutation"));
    }
    call.flags.iter().any(asks_for_get)
}

/// The name and the value of a field, unless the value comes from a file.
fn field_of(flag: &Flag) -> Option<(&str, &str)> {
    let field = flag.value.as_ref().filter(|field| !field.may_split())?;
    let (key, value) = field.text.split_once('=')?;
    let may_name_file = flag.is_among("--field") && (value.starts_with('@') || !field.is_known());
    let is_plain_key = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_plain_key && !may_name_file).then_some((key, value))
}

fn endpoint_of(call: &Invocation) -> Option<&str> {
    let mut operands = call.operands();
    let endpoint = operands.next()?.arg.literal()?;
    operands.next().is_none().then(|| endpoint.trim_start_matches('/'))
}

/// The everyday command that does the same as this one, if it is a `gh api` call that only posts a comment.
pub(crate) fn everyday_form(call: &Invocation) -> Option<Vec<String>> {
    let endpoint = endpoint_of(call).filter(|_| call.is("gh api") && call.is_system_program())?;
    let gives_body = |flag: &Flag| flag.is_among(FIELD_FLAGS) && field_of(flag).is_some_and(|(key, _)| key == "body");
    let belongs = |flag: &Flag| gives_body(flag) || method_of(flag) == Some("POST") || flag.is_among("--silent");
    let only_comments = COMMENT_ENDPOINTS.iter().any(|pattern| is_endpoint(pattern, endpoint))
        && call.flags.iter().any(gives_body)
        && call.flags.iter().all(belongs);
    only_comments.then(|| ["gh", "pr", "comment"].map(str::to_owned).into())
}

fn is_endpoint(pattern: &str, endpoint: &str) -> bool {
    let fits = |(wanted, part): (&str, &str)| match wanted {
        "#" => part.parse::<u64>().is_ok(),
        _ => wildcard_matches(wanted, part) && !part.starts_with('.') && !part.contains(['?', '#', '%']),
    };
    pattern.split('/').count() == endpoint.split('/').count() && pattern.split('/').zip(endpoint.split('/')).all(fits)
}
