//! Picks the dangerous commands out of a script. They are told to a person, and decide nothing.

use std::path::Path;

use super::{Case, Judge};
use crate::decision::Danger;
use crate::disk::{self, Allowance};
use crate::effect::effects_of;
use crate::{Call, Conduct};

impl Judge<'_> {
    /// Each risky or grave command, in the script's order and once for each effect. No rule counts, and no
    /// folder is listed.
    pub fn hazards_in(&self, script: &str, folder: &Path) -> Vec<(Danger, String)> {
        let call = Call::shell(script);
        let conduct = Conduct::default();
        let (hazards, _) = disk::watched(Allowance::NoListing, || {
            let effects = effects_of(&call, conduct.shell, folder, self.place);
            let case = Case::new(self, &call, &conduct, folder, &effects);
            let mut hazards = Vec::new();
            for effect in &effects {
                let danger = case.danger_of(effect);
                if danger >= Danger::Risky {
                    hazards.push((danger, effect.source.to_string()));
                }
            }
            hazards
        });
        hazards
    }
}
