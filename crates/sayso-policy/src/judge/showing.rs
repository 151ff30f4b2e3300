//! What may be looked up for the person who is asked about a call.

use std::path::Path;

use super::{Case, Judge};
use crate::call::Call;
use crate::conduct::Conduct;
use crate::decision::Verdict;
use crate::disk::{self, Allowance};
use crate::effect::{Access, Kind, effects_of};
use crate::leads::{Lead, leads_of};

impl Judge<'_> {
    /// Whether a file's text may be shown: it is no secret file, and no deny or ask rule may speak of reading it.
    pub fn may_show(&self, file: &Path) -> bool {
        let call = Call::Read { path: file.to_owned() };
        let conduct = Conduct::default();
        let cwd = &self.place.start;
        let (may_show, _) = disk::watched(Allowance::NoListing, || {
            let effects = effects_of(&call, conduct.shell, cwd, self.place);
            let [effect] = &effects[..] else { return false };
            let Kind::Path(_, target, _) = &effect.kind else { return false };
            let case = Case::new(self, &call, &conduct, cwd, &effects);
            let mut refusals = [Verdict::Deny, Verdict::Ask].into_iter().map(|how| case.refusing(how, effect, None));
            let is_refused = refusals.any(|refusal| refusal.rule.is_some() || refusal.might_match);
            !is_refused && !self.place.is_sensitive(Access::Read, target) && disk::failure().is_none()
        });
        // The rules of a broken policy file are not known.
        may_show && self.policies.iter().all(|policy| policy.problems().is_empty())
    }

    /// The leads of a command that another one runs, in a folder with no link in it.
    pub fn leads_in(&self, command: &str, folder: &Path) -> Vec<Lead> {
        let call = Call::shell(command);
        leads_of(&call, &effects_of(&call, Conduct::default().shell, folder, self.place))
    }
}
