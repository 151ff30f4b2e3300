//! What is known of the shell at one point of a command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::tree::Node;
use crate::programs::{Arg, Feed};

const MAX_FOLDERS: usize = 4;

#[derive(Clone, Default)]
pub(super) struct State {
    /// Each folder that the shell may be in. Empty if that cannot be told.
    pub folders: Rc<[Folder]>,
    /// A name that is absent has whatever value the shell inherited.
    pub variables: BTreeMap<String, Arg>,
    /// The variables that may change what later programs do.
    pub exported: BTreeMap<String, Arg>,
    /// `None` for one that may or may not be defined.
    pub functions: BTreeMap<String, Option<Rc<Node>>>,
    pub parameters: Option<Rc<[Arg]>>,
    /// Nothing gets here, as after `exit`.
    pub unreachable: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Folder {
    /// What `cd ..` goes by.
    pub logical: PathBuf,
    pub real: PathBuf,
}

/// What flows into or out of a command.
#[derive(Clone, Default)]
pub(super) enum Stream {
    /// Anything that is not known to be a pipe.
    Inherited,
    Text(String),
    Paths(Rc<Feed>),
    #[default]
    Other,
}

/// The states after a command, by its exit status.
pub(super) struct Flow {
    pub ok: State,
    pub failed: State,
    pub output: Stream,
}

impl State {
    pub fn at(cwd: &Path) -> Self {
        Self { folders: [Folder { logical: cwd.into(), real: cwd.into() }].into(), ..Self::default() }
    }

    pub fn only_folder(&self) -> Option<&Folder> {
        self.folders.first().filter(|_| self.folders.len() == 1)
    }

    /// What holds whichever of the two ways was taken.
    pub fn join(mut self, other: Self) -> Self {
        if self.unreachable || other.unreachable {
            return if other.unreachable { self } else { other };
        }
        if self.folders != other.folders {
            let mut all = self.folders.to_vec();
            all.extend(other.folders.iter().filter(|folder| !self.folders.contains(folder)).cloned());
            let is_lost = self.folders.is_empty() || other.folders.is_empty() || all.len() > MAX_FOLDERS;
            self.folders = if is_lost { Rc::default() } else { all.into() };
        }
        self.variables.retain(|name, value| {
            let theirs = other.variables.get(name);
            if theirs != Some(value) {
                *value = Arg::unknown(format!("${name}"), false);
            }
            theirs.is_some()
        });
        for (name, theirs) in other.exported {
            let value = self.exported.entry(name.clone()).or_insert_with(|| theirs.clone());
            if *value != theirs {
                *value = Arg::unknown(format!("${name}"), false);
            }
        }
        let same =
            |a: &Option<Rc<Node>>, b: &Option<Rc<Node>>| a.as_ref().map(Rc::as_ptr) == b.as_ref().map(Rc::as_ptr);
        for (name, body) in &mut self.functions {
            if !other.functions.get(name).is_some_and(|theirs| same(body, theirs)) {
                *body = None;
            }
        }
        other.functions.into_keys().for_each(|name| _ = self.functions.entry(name).or_default());
        self.parameters = self.parameters.filter(|mine| other.parameters.as_ref() == Some(mine));
        self
    }

    /// Whether another round of a loop would start from the same knowledge.
    pub fn is_same(&self, other: &Self) -> bool {
        let defined = |state: &Self| state.functions.values().map(Option::is_some).collect::<Vec<_>>();
        (&self.folders, &self.variables, &self.exported, &self.parameters)
            == (&other.folders, &other.variables, &other.exported, &other.parameters)
            && defined(self) == defined(other)
    }

    /// The cost of copying this state, in fuel.
    pub fn weight(&self) -> usize {
        let bytes: usize = self.variables.values().map(|value| value.text.len()).sum();
        (self.variables.len() + self.exported.len() + self.functions.len()) / 8 + bytes / 4096
    }

    pub fn ended(self) -> Self {
        Self { unreachable: true, ..self }
    }
}

impl Flow {
    /// After a command that changed nothing and may have ended either way.
    pub fn either(state: State) -> Self {
        Self { ok: state.clone(), failed: state, output: Stream::Other }
    }

    pub fn merged(self) -> State {
        self.ok.join(self.failed)
    }
}
