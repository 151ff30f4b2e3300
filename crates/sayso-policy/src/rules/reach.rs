//! Whether a rule means the same in every project.

use super::notation::Pattern;
use super::rule::Rule;

impl Rule {
    /// Whether a yes to it in one project says anything of another. One whole command, an exit from a sandbox and a
    /// script do whatever their own folder makes of them.
    pub fn is_for_any_project(&self) -> bool {
        match &self.pattern {
            Pattern::Exact | Pattern::Unsandboxed => false,
            Pattern::Command(command) => !command.is_exact() && command.folder.is_none() && !names_file(&self.text),
            _ => true,
        }
    }
}

/// A dot in the first word is a version, as in `python3.12`.
fn names_file(rule: &str) -> bool {
    rule.contains('/') || rule.split_whitespace().skip(1).any(|word| word.contains('.'))
}
