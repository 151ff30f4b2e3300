//! What a call leaves behind in a shell that stays open, where it changes what later calls do.

use std::path::Path;
use std::rc::Rc;

use super::Analysis;
use super::state::State;
use crate::disk;
use crate::effect::Kind;
use crate::programs::lookup;
use crate::run::Nature;

const PROGRAM_FOLDERS: &[&str] = &["/usr/bin", "/bin", "/usr/local/bin", "/opt/homebrew/bin"];

impl Analysis<'_, '_> {
    /// `state` is that at the end of the call.
    pub(super) fn report_leftovers(&mut self, state: &State) {
        if state.unreachable {
            return;
        }
        self.source = Rc::default();
        for name in state.exported.keys() {
            if !self.is_spelled_for_rules(name) {
                self.not_understood(format!("it leaves {name} set for later commands"));
            }
        }
        for name in state.functions.keys() {
            if self.is_program(name) {
                self.not_understood(format!("it redefines `{name}` for later commands"));
            }
        }
    }

    /// Whether a command of this call needs a rule that spells the value which the variable ends with.
    fn is_spelled_for_rules(&self, name: &str) -> bool {
        let Some(first_after) = self.last_exports.get(name) else { return false };
        let sets_it = |word: &String| word.split_once('=').is_some_and(|(set, _)| set == name);
        self.effects[*first_after..].iter().any(|effect| match &effect.kind {
            Kind::Run(run) => {
                let mut before_program = run.words.iter().take_while(|word| **word != run.invocation.written_program);
                run.nature == Nature::Acts && before_program.any(sets_it)
            }
            _ => false,
        })
    }

    fn is_program(&self, name: &str) -> bool {
        let is_in = |folder: &Path| disk::is_file(&folder.join(name));
        let own_folders = [".local/bin", ".cargo/bin"].map(|folder| self.place.home.join(folder));
        name.contains('/')
            || lookup(name).is_some()
            || PROGRAM_FOLDERS.iter().any(|folder| is_in(folder.as_ref()))
            || own_folders.iter().any(|folder| is_in(folder))
    }
}
