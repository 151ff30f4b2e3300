//! One program being run, as rules see it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use crate::bounds::Exit;
use crate::place::Place;
use crate::programs::{Arg, Invocation};

pub(crate) struct Run {
    pub invocation: Invocation,
    /// The words that allow rules see: variables that matter, then the command without harmless global options.
    pub words: Vec<String>,
    /// The same with wrappers and every assignment, when that differs.
    pub written: Option<Vec<String>>,
    /// An everyday command that does just the same, so that a rule for it covers this one.
    pub same_as: Option<Vec<String>>,
    /// Each folder that it may run in. Empty if that cannot be told.
    pub folders: Vec<PathBuf>,
    /// The words that are surely paths, and so mean something else in another folder.
    pub paths: BTreeMap<String, PathRole>,
    /// Words that each name more work. A rule that spells one of them must spell all.
    pub tasks: Vec<String>,
    /// Operands that it is not given, but acts on all the same.
    pub implied: Vec<Arg>,
    /// The effects whose output may reach it, by a pipe or a substitution.
    pub fed_by: Range<usize>,
    /// The text that it is known to be fed.
    pub input: Option<Rc<str>>,
    pub nature: Nature,
    pub risks: Vec<Risk>,
    pub grant: Grant,
    /// It removes folders with all that is in them.
    pub deletes_trees: bool,
    /// It only looks at what a service or a tool holds.
    pub is_query: bool,
    /// Its name may only be a subcommand of the program that seems to run it.
    pub is_guess: bool,
    /// It runs in a container or on another machine.
    pub is_remote: bool,
    /// It acts as the user, so a sandbox would have it run outside.
    pub exit: Option<Exit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nature {
    /// A wrapper that adds nothing to the command inside it. Only deny and ask rules see it.
    Transparent,
    ReadOnly,
    /// It only gets web pages, so the rules for its hosts and files decide.
    Fetches,
    /// It may do more than read.
    Acts,
    /// It is one of Sayso's own commands that answer requests or change rules.
    ChangesGate,
}

/// The widest grant that is safe to suggest for a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grant {
    /// Its words, with a wildcard in place of the last `open` ones.
    Start { open: usize },
    /// Just its words.
    Words,
    /// Only the whole call, since its words do not say what it does.
    WholeCall,
}

/// A form of a command that a wildcard does not cover.
#[derive(Debug, Clone)]
pub(crate) struct Risk {
    pub what: String,
    /// A rule that holds one of these words covers it.
    pub spellings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PathRole {
    /// The program itself, which is a path only since it holds a `/`.
    Program,
    Script,
    Operand,
}

impl PathRole {
    pub fn is_run(self) -> bool {
        matches!(self, Self::Program | Self::Script)
    }
}

impl Run {
    /// A run that nothing more is known of.
    pub fn new(invocation: Invocation, words: Vec<String>, nature: Nature) -> Self {
        Self {
            invocation,
            words,
            written: None,
            same_as: None,
            folders: Vec::new(),
            paths: BTreeMap::new(),
            tasks: Vec::new(),
            implied: Vec::new(),
            fed_by: 0..0,
            input: None,
            nature,
            risks: Vec::new(),
            grant: Grant::WholeCall,
            deletes_trees: false,
            is_query: false,
            is_guess: false,
            is_remote: false,
            exit: None,
        }
    }

    pub fn acts(&self) -> bool {
        matches!(self.nature, Nature::Acts | Nature::ChangesGate)
    }

    /// Whether it surely works on a repository in the temporary folder.
    pub fn is_in_throwaway_repository(&self, place: &Place) -> bool {
        let names_another =
            self.invocation.has_any("--git-dir --work-tree") || self.words.first() != Some(&self.invocation.program);
        !names_another && !self.folders.is_empty() && self.folders.iter().all(|folder| place.is_temporary(folder))
    }

    /// Whether it may hand its words or its input to a database.
    pub fn may_be_client(&self) -> bool {
        self.acts() && !self.invocation.is_open_ended()
    }

    /// Whether it is no riskier form. Entering a container is one, but every grant for that spells it.
    pub fn is_ordinary(&self) -> bool {
        self.risks.len() <= usize::from(self.invocation.enters_container())
    }

    pub fn path_role(&self, word: &str) -> Option<PathRole> {
        self.paths.get(word).copied()
    }

    /// Whether a rule that spells it in full holds only in one folder. It need not where a grant would have a
    /// wildcard, or where its paths say all that it works on.
    pub fn is_tied_to_folder(&self) -> bool {
        let is_everyday = self.risks.is_empty() && matches!(self.grant, Grant::Start { .. });
        let mut operands = self.invocation.operands().peekable();
        let works_on_paths = operands.peek().is_some()
            && self.invocation.first_operand == 0
            && operands.all(|word| self.path_role(&word.arg.text) == Some(PathRole::Operand));
        !is_everyday && !works_on_paths
    }
}
