//! What is known of the shell at one point of a command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::tree::Node;
use crate::programs::{Arg, Feed, Shape, Value};

/// With more possible folders than this after a join, the folder counts as unknown.
const MAX_FOLDERS: usize = 4;
/// How much of a state one unit of fuel copies.
const NAMES_PER_FUEL: usize = 8;
const BYTES_PER_FUEL: usize = 4096;

#[derive(Clone, Default)]
pub(super) struct State {
    /// Each folder that the shell may be in. Empty if that cannot be told.
    pub folders: Rc<[Folder]>,
    /// A name that is absent has whatever value the shell inherited.
    pub variables: BTreeMap<String, Arg>,
    /// The variables that may change what later programs do.
    pub exported: BTreeMap<String, Arg>,
    pub functions: BTreeMap<String, Function>,
    /// `$1` and those after it, if they can be told.
    pub parameters: Option<Rc<[Arg]>>,
    /// No variable or parameter can be told any more, as after `declare -i` or a new `IFS`.
    pub values_are_lost: bool,
    /// Nothing gets here, as after `exit`.
    pub unreachable: bool,
}

#[derive(Clone)]
pub(super) enum Function {
    Defined(Rc<Node>),
    /// It may or may not be defined, or has one of several bodies.
    Doubtful,
}

#[derive(Clone, PartialEq)]
pub(super) struct Folder {
    /// What `cd ..` goes by.
    pub logical: PathBuf,
    /// With every link followed.
    pub real: PathBuf,
}

/// What flows into or out of a command.
#[derive(Clone, Default)]
pub(super) enum Stream {
    /// The shell's own input, which may be a terminal.
    Inherited,
    /// A redirect, which may or may not lead to a plain file.
    File,
    /// Exactly this text.
    Text(String),
    /// The paths that a search turned up.
    Paths(Rc<Feed>),
    /// Text that cannot be told, but is harmless as a word.
    Plain(Shape),
    /// Text that cannot be told.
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
        Self { folders: [Folder::without_links(cwd.into())].into(), ..Self::default() }
    }

    pub fn only_folder(&self) -> Option<&Folder> {
        match &*self.folders {
            [only] => Some(only),
            _ => None,
        }
    }

    /// What holds whichever of the two ways was taken.
    pub fn join(mut self, other: Self) -> Self {
        if other.unreachable {
            return self;
        }
        if self.unreachable {
            return other;
        }
        self.values_are_lost |= other.values_are_lost;
        self.join_folders(&other.folders);
        self.join_variables(&other.variables);
        self.join_exported(other.exported);
        self.join_functions(other.functions);
        if self.parameters != other.parameters {
            self.parameters = None;
        }
        self
    }

    fn join_folders(&mut self, theirs: &[Folder]) {
        if *self.folders == *theirs {
            return;
        }
        let mut all = self.folders.to_vec();
        all.extend(theirs.iter().filter(|folder| !self.folders.contains(folder)).cloned());
        let is_lost = self.folders.is_empty() || theirs.is_empty() || all.len() > MAX_FOLDERS;
        self.folders = if is_lost { Rc::default() } else { all.into() };
    }

    /// A variable that only one way set may still have its inherited value.
    fn join_variables(&mut self, theirs: &BTreeMap<String, Arg>) {
        self.variables.retain(|name, _| theirs.contains_key(name));
        for (name, value) in &mut self.variables {
            if let Some(other) = theirs.get(name).filter(|other| *other != value) {
                *value = either_value(name, value, other);
            }
        }
    }

    /// A variable that either way exported may reach later programs.
    fn join_exported(&mut self, theirs: BTreeMap<String, Arg>) {
        for (name, their_value) in theirs {
            let differs = self.exported.get(&name).is_some_and(|value| *value != their_value);
            let joined = if differs { Arg::unknown_variable(&name) } else { their_value };
            self.exported.insert(name, joined);
        }
    }

    fn join_functions(&mut self, theirs: BTreeMap<String, Function>) {
        for (name, function) in &mut self.functions {
            let is_shared = theirs.get(name).is_some_and(|other| function.has_same_body(other));
            if !is_shared {
                *function = Function::Doubtful;
            }
        }
        for name in theirs.into_keys() {
            self.functions.entry(name).or_insert(Function::Doubtful);
        }
    }

    /// Whether another round of a loop would start from the same knowledge.
    pub fn is_same(&self, other: &Self) -> bool {
        let defined_here = self.functions.values().map(Function::is_defined);
        let defined_there = other.functions.values().map(Function::is_defined);
        self.folders == other.folders
            && self.variables == other.variables
            && self.exported == other.exported
            && self.values_are_lost == other.values_are_lost
            && self.parameters == other.parameters
            && defined_here.eq(defined_there)
    }

    /// The cost of copying this state, in fuel.
    pub fn weight(&self) -> usize {
        let names = self.variables.len() + self.exported.len() + self.functions.len();
        let bytes: usize = self.variables.values().map(|value| value.text.len()).sum();
        names / NAMES_PER_FUEL + bytes / BYTES_PER_FUEL
    }

    pub fn ended(self) -> Self {
        Self { unreachable: true, ..self }
    }
}

fn either_value(name: &str, one: &Arg, other: &Arg) -> Arg {
    if !one.is_number() || !other.is_number() {
        return Arg::unknown_variable(name);
    }
    let is_one_word =
        |arg: &Arg| arg.value == Value::Number || arg.literal().is_some_and(|text| text.parse::<u64>().is_ok());
    let value = if is_one_word(one) && is_one_word(other) { Value::Number } else { Value::Count };
    Arg { text: format!("${name}"), value }
}

impl Function {
    fn is_defined(&self) -> bool {
        matches!(self, Self::Defined(_))
    }

    fn has_same_body(&self, other: &Self) -> bool {
        let Self::Defined(body) = self else { return false };
        matches!(other, Self::Defined(other_body) if Rc::ptr_eq(body, other_body))
    }
}

impl Folder {
    pub fn without_links(real: PathBuf) -> Self {
        Self { logical: real.clone(), real }
    }
}

impl Stream {
    /// What one of several commands gets from this input, since each takes an unknown part of it.
    pub fn shared(&self) -> &Self {
        match self {
            Self::Inherited => &Self::Inherited,
            Self::File => &Self::File,
            Self::Text(_) | Self::Paths(_) | Self::Plain(_) | Self::Other => &Self::Other,
        }
    }
}

impl Flow {
    /// After a command that changed nothing and may have ended either way.
    pub fn either(state: State) -> Self {
        Self { ok: state.clone(), failed: state, output: Stream::Other }
    }

    pub fn with_output(self, output: Stream) -> Self {
        Self { output, ..self }
    }

    /// What holds whichever of the two ran.
    pub fn join(self, other: Self) -> Self {
        Self { ok: self.ok.join(other.ok), failed: self.failed.join(other.failed), output: Stream::Other }
    }

    pub fn merged(self) -> State {
        self.ok.join(self.failed)
    }
}
