//! Finds out what an answer would do, by judging its request as if its rules were stored.

use std::sync::Arc;

use sayso_policy::{Conduct, Decision, Part, Policy, Verdict};

use super::ApprovalRuntime;
use super::deciding::Waiting;
use super::granting::{grants_for, rules_for};
use super::judging::Case;
use crate::answer::{Answer, Fit, Preview, Reply};
use crate::gate::GateError;
use crate::grant::Grant;
use crate::wording::{first_few, rule_in_words};

impl ApprovalRuntime {
    pub(super) async fn preview_answer(&self, answer: &Answer) -> Result<Preview, GateError> {
        self.suggest_denials_for(answer).await?;
        let Some(waiting) = self.state.lock().waiting(&answer.request_id) else {
            return Ok(Preview::new(Fit::Refused, "that request is not waiting any more"));
        };
        let preview = match self.try_out(answer, &waiting).await {
            Err(GateError::Invalid(why)) => Preview::new(Fit::Refused, why),
            other => other?,
        };
        let rules = rules_for(&waiting.request, answer).to_vec();
        let rules_in_words = rules.iter().map(|rule| rule_in_words(rule, None)).collect();
        Ok(Preview { rules, rules_in_words, ..preview })
    }

    /// Rules that miss their own request are a slip, so the answer must decide nothing.
    pub(super) async fn refuse_if_amiss(&self, answer: &Answer) -> Result<(), GateError> {
        if answer.rules.is_none() && !answer.denies {
            return Ok(());
        }
        self.suggest_denials_for(answer).await?;
        let Some(waiting) = self.state.lock().waiting(&answer.request_id) else { return Ok(()) };
        let preview = self.try_out(answer, &waiting).await?;
        match preview.fit {
            Fit::Whole | Fit::Partial => Ok(()),
            Fit::Refused => Err(GateError::Invalid(format!("{}. The request is still waiting", preview.words))),
        }
    }

    /// They are kept with the request, so that an answer stores those that its preview showed.
    async fn suggest_denials_for(&self, answer: &Answer) -> Result<(), GateError> {
        if !answer.denies {
            return Ok(());
        }
        let Some(Waiting { request, conduct, .. }) = self.state.lock().waiting(&answer.request_id) else {
            return Ok(());
        };
        if !request.decision.denials.is_empty() {
            return Ok(());
        }
        let conduct = Conduct { wants_denials: true, ..conduct };
        let judged = self.judge(&Case::new(&request.session, &request.ask, &conduct)).await?;
        if let Some(pending) = self.state.lock().pending.get_mut(request.id.as_str()) {
            Arc::make_mut(&mut pending.request).decision.denials = judged.decision.denials;
        }
        Ok(())
    }

    async fn try_out(&self, answer: &Answer, waiting: &Waiting) -> Result<Preview, GateError> {
        answer.check()?;
        let request = &waiting.request;
        if answer.response != Reply::Reject {
            self.state.lock().check_local_yes(request, &request.decision)?;
        }
        if let Some(amendment) = self.amendment_in(answer).await? {
            return Ok(amendment.preview(request));
        }
        let glossary = self.state.lock().glossary();
        let grants = grants_for(request, answer, glossary)?;
        if grants.is_empty() {
            return Ok(without_rules(answer, &request.decision));
        }
        let mut on_trial = Policy::default();
        for grant in &grants {
            let rule = grant.as_rule(glossary).map_err(|error| GateError::Invalid(error.to_string()))?;
            // At an agent's own prompt only a session's grant counts. A wider one covers the call before it gets there.
            let rule = if grant.denies { rule } else { rule.for_session() };
            on_trial.add(rule.on_trial());
        }
        let case = Case::new(&request.session, &request.ask, &waiting.conduct);
        let after = self.judge_on_trial(Arc::new(on_trial), &case).await?;
        if answer.denies {
            return Ok(of_denials(&grants, &after));
        }
        let before = self.judge(&case).await?.decision;
        Ok(of_grants(&grants, &before, &after))
    }
}

fn without_rules(answer: &Answer, decision: &Decision) -> Preview {
    match answer.response {
        Reply::Approve => Preview::new(Fit::Whole, "approves this call once"),
        Reply::Reject => Preview::new(Fit::Whole, "rejects this call once"),
        Reply::ApproveForSession if decision.once_only() => {
            Preview::new(Fit::Partial, "grants nothing: this call must be answered each time")
        }
        Reply::ApproveForSession => Preview::new(Fit::Partial, "grants nothing: no rule is narrow enough to suggest"),
    }
}

fn of_denials(denials: &[Grant], after: &Decision) -> Preview {
    if credits_trial(after) {
        return Preview::new(Fit::Whole, "denies this call");
    }
    Preview::new(Fit::Refused, format!("{} would not deny this call", listed(denials)))
}

fn of_grants(grants: &[Grant], before: &Decision, after: &Decision) -> Preview {
    if after.verdict == Verdict::Deny {
        return Preview::new(Fit::Refused, format!("this call is denied now: {}", after.reason));
    }
    let left_out = asking(after);
    // A file under a folder is a part only while it asks, so a rule that covers it gets no credit.
    if !credits_trial(after) && left_out.len() >= asking(before).len() {
        return Preview::new(Fit::Refused, format!("{} would cover no part of this call", listed(grants)));
    }
    if after.verdict == Verdict::Allow {
        return Preview::new(Fit::Whole, "covers this call");
    }
    let mut effects: Vec<String> = left_out.iter().map(|part| part.effect.clone()).collect();
    effects.dedup();
    let why = if effects.is_empty() { after.reason.clone() } else { format!("it {}", first_few(effects, ", ")) };
    Preview::new(Fit::Partial, format!("covers only a part of this call, which would ask again because {why}"))
}

fn credits_trial(decision: &Decision) -> bool {
    decision.parts.iter().filter_map(|part| part.rule.as_ref()).any(|rule| rule.is_on_trial)
}

fn asking(decision: &Decision) -> Vec<&Part> {
    decision.parts.iter().filter(|part| part.verdict == Verdict::Ask).collect()
}

fn listed(grants: &[Grant]) -> String {
    let rules: Vec<String> = grants.iter().map(Grant::words).collect();
    rules.join(", ")
}
