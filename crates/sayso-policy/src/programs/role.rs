//! What an operand or a flag's value means to its program.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// Anything: a subcommand, a name, or a path that may be read or written.
    #[default]
    Mention,
    /// Chooses what to work on. If it is a path, that is only read.
    Input,
    /// Names one piece of work, as a target of `make` does.
    Task,
    /// A remote or a branch of `git push`.
    Ref,
    /// Has no meaning to us.
    Text,
    /// What to search for.
    Pattern,
    /// A file that holds what to search for.
    PatternFile,
    /// A program in sed's language.
    Sed,
    /// A program in awk's language.
    Awk,
    /// A program in the language of jq or yq.
    Jq,
    /// A path whose names and sizes are shown.
    List,
    Read,
    /// A file that is read only to be measured.
    Count,
    /// A git revision, a path, or `revision:path`.
    Rev,
    Write,
    /// Where the other operands are copied or moved to.
    Into,
    /// The folder that the program changes to first.
    Cwd,
    Url,
    /// As for `grep --include`.
    Include,
    /// As for `grep --exclude`.
    Exclude,
    /// As for `grep --exclude-dir`.
    ExcludeDir,
    /// As for `rg --glob`.
    Glob,
    /// As for `rg --type`.
    Type,
    /// Harmless if it starts with `+`, as for `date`.
    Format,
    /// A name whose value is the next operand, as for `jq --arg`.
    Pair,
    /// Having it makes the command more than a read.
    Acts,
    /// Having it is a riskier form.
    Risky,
    /// The file or module that an interpreter runs.
    Script,
    /// Inline code for an interpreter.
    Code,
    /// The first word of another command.
    Command,
    /// A command line that is not followed.
    Shell,
    /// A path that may be read or written.
    File,
    /// A riskier form if it is a path.
    Overwrites,
    /// The name of a setting, whose value may be a secret.
    Setting,
    /// The suffix of a backup file.
    Suffix,
}

impl Role {
    /// The role that the table calls so.
    pub(super) fn named(word: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<Error>::new(word)).ok()
    }

    /// Whether a word in this role is surely a path.
    pub fn is_path(self) -> bool {
        matches!(self, Self::List | Self::Read | Self::Count | Self::Write | Self::Into | Self::File)
    }

    /// Whether it tells a filter what to do, in that filter's own little language.
    pub fn is_filter_program(self) -> bool {
        matches!(self, Self::Pattern | Self::PatternFile | Self::Sed | Self::Awk | Self::Jq)
    }
}
