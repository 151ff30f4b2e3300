//! `sayso check --expect`: a test of a policy.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use sayso_policy::{Decision, Policy, Verdict};

use crate::commands::shared::mode_name::ModeName;

const IGNORE_CASE: bool = true;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Expected {
    Allow,
    Ask,
    Deny,
}

impl Expected {
    fn verdict(self) -> Verdict {
        match self {
            Self::Allow => Verdict::Allow,
            Self::Ask => Verdict::Ask,
            Self::Deny => Verdict::Deny,
        }
    }

    pub fn check(self, decision: &Decision, policies: &[&Policy], subject: &str) -> Result<()> {
        let wanted = self.verdict();
        let got = decision.verdict;
        // A broken file makes calls ask, which would pass for a working ask rule.
        if let Some(problem) = Policy::first_problem(policies) {
            bail!("expected {wanted}, got {got} from a broken policy file: {problem}");
        }
        ensure!(got == wanted, "expected {wanted}, got {got}: {subject}");
        Ok(())
    }
}

/// After the call's first word, an option of ours would be read as part of it, and the test would pass untried.
pub(super) fn refuse_late_options(subject: &[String]) -> Result<()> {
    for (at, word) in subject.iter().enumerate().skip(1) {
        let next = subject.get(at + 1).map_or("", String::as_str);
        let (option, value) = word.split_once('=').unwrap_or((word, next));
        let is_ours = match option {
            "--expect" => Expected::from_str(value, IGNORE_CASE).is_ok(),
            "--mode" => ModeName::from_str(value, IGNORE_CASE).is_ok(),
            _ => false,
        };
        ensure!(!is_ours, "put {option} before the call. If it is part of the command, quote the command as one word");
    }
    Ok(())
}
