//! The grants and denials that an answer stores.

use sayso_policy::{Call, Glossary, Secrets};

use crate::answer::{Answer, Reply};
use crate::clock;
use crate::gate::GateError;
use crate::grant::{Grant, Holder, rule_of};
use crate::masking::stored;
use crate::request::Request;

/// The rules that the answer names, or else those that are suggested for it.
pub(super) fn rules_for<'a>(request: &'a Request, answer: &'a Answer) -> &'a [String] {
    let suggested = if answer.denies { &request.decision.denials } else { &request.decision.suggested };
    if answer.stores_rules() { answer.rules.as_ref().unwrap_or(suggested) } else { &[] }
}

pub(super) fn grants_for(request: &Request, answer: &Answer, glossary: &Glossary) -> Result<Vec<Grant>, GateError> {
    let texts = rules_for(request, answer);
    if texts.is_empty() && answer.denies {
        let why = "no rule is narrow enough to deny just this call. Give one, or reject it once";
        return Err(GateError::Invalid(why.to_owned()));
    }
    if texts.is_empty() {
        return Ok(Vec::new());
    }
    let call = request.ask.call();
    let fingerprint = match &*call {
        // A denial holds however the tool changes.
        Call::Mcp { fingerprint, .. } if !answer.denies => fingerprint.as_ref(),
        _ => None,
    };
    let secrets = Secrets::of(&call);
    let lapses_at = clock::end_of(answer.lasts_ms)?;
    let mut grants: Vec<Grant> = Vec::new();
    for text in texts {
        let rule = rule_of(text, answer.verdict(), glossary).map_err(|error| GateError::Invalid(error.to_string()))?;
        let Some(storable) = rule.storable_text(&secrets) else {
            return Err(GateError::Invalid("that rule seems to hold a secret. Put `*` in its place".to_owned()));
        };
        if grants.iter().any(|grant| grant.rule == storable) {
            continue;
        }
        let is_suggested = request.decision.suggested.contains(text) || request.decision.denials.contains(text);
        let spelled = if rule.is_digest() {
            call.command().filter(|_| is_suggested)
        } else {
            rule.spelled_command().filter(|_| storable != text.trim())
        };
        grants.push(Grant {
            id: String::new(),
            rule: storable,
            holder: Holder::new(answer.scope, &request.session.key, &request.project),
            // A rule for many tools cannot be bound to one tool's description.
            fingerprint: fingerprint.filter(|_| rule.is_for_one_tool()).cloned(),
            granted_at: clock::now(),
            denies: answer.denies,
            lapses_at,
            stands_for: spelled.map(|command| stored(command, &secrets)),
        });
    }
    if answer.response == Reply::ApproveForSession && request.decision.once_only() {
        grants.clear();
    }
    Ok(grants)
}
