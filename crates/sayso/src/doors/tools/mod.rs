//! Turns the use of a tool into the one model of a call. An agent's file says which of these each of its tools is.

mod edits;
mod patch;

use std::path::{Path, PathBuf};

pub use edits::{Replacement, current_text};
pub use patch::PatchNames;
use sayso_gate::{Ask, Block, Call, DisplayBlock};
use sayso_policy::{McpName, SUBAGENT_TYPE, lexical};
use serde::Deserialize;
use serde_json::Value;

/// Tools of one agent that are read in the same way.
pub struct Tool {
    pub names: &'static [&'static str],
    pub class: Class,
}

/// What a tool is for.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    Shell(Reader),
    /// It reads, lists or searches files.
    Read(Reader),
    Edit(Reader),
    Fetch(Reader),
    /// It starts a subagent, whose own calls pass the gate.
    Subagent(Reader),
    /// Its arguments decide whether it needs approval.
    Varies(Reader),
    /// It has no effect outside the conversation.
    Harmless,
    /// The agent's own question or plan review, which the gate leaves alone.
    Question,
    /// It needs a rule that names it.
    Other,
    /// It does things that its arguments do not plainly name.
    Opaque,
}

pub type Reader = fn(&Use<'_>) -> Reading;
pub type Reading = Result<Ask, Unclear>;

#[derive(Debug)]
pub enum Unclear {
    /// The call is put to a person, as not understood.
    Arguments,
    /// Nobody could tell what it will touch, so it is refused. The model is told this.
    Refused(String),
}

/// How an agent turns a path in a tool's arguments into the one that it opens.
pub type Spelling = fn(&str, &Folders<'_>) -> PathBuf;

#[derive(Clone, Copy)]
pub struct Folders<'a> {
    /// Where the call is made.
    pub cwd: &'a Path,
    pub home: &'a Path,
}

impl Folders<'_> {
    /// As Node's `path.resolve`: `..` goes by the text, and not by where links lead.
    pub fn by_text(&self, path: &str) -> PathBuf {
        lexical(self.cwd, Path::new(path))
    }

    /// An absolute path is left to the system, and a relative one goes by its text.
    pub fn by_text_if_relative(&self, path: &str) -> PathBuf {
        if path.starts_with('/') { path.into() } else { self.by_text(path) }
    }

    /// [`Self::by_text`], with a leading `~` for the home folder.
    pub fn with_home(&self, path: &str) -> PathBuf {
        match Path::new(path).strip_prefix("~") {
            Ok(rest) => lexical(self.home, rest),
            Err(_) => self.by_text(path),
        }
    }
}

/// One use of a tool.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub tool: &'a str,
    pub arguments: &'a Value,
    pub folders: Folders<'a>,
    pub spelling: Spelling,
    /// The shell that runs the agent's commands.
    pub shell: &'a str,
    /// It has run already, so nobody will be shown a diff.
    pub is_over: bool,
}

impl<'a> Use<'a> {
    /// For an agent whose ways are not known.
    pub fn plain(tool: &'a str, arguments: &'a Value, folders: Folders<'a>) -> Self {
        let spelling: Spelling = |path, folders| match Path::new(path).strip_prefix("~") {
            Ok(rest) => folders.home.join(rest),
            Err(_) => folders.cwd.join(path),
        };
        Self { tool, arguments, folders, spelling, shell: "bash", is_over: false }
    }

    /// `None` is a tool that the agent's file does not list. A refusal is an error.
    pub fn ask(&self, class: Option<Class>) -> Result<Ask, String> {
        let reading = match class {
            Some(
                Class::Shell(read)
                | Class::Read(read)
                | Class::Edit(read)
                | Class::Fetch(read)
                | Class::Subagent(read)
                | Class::Varies(read),
            ) => read(self),
            Some(Class::Harmless | Class::Question) => self.harmless(),
            Some(Class::Opaque) => Err(Unclear::Arguments),
            Some(Class::Other) | None => self.by_name(),
        };
        match reading {
            Ok(ask) => Ok(ask),
            Err(Unclear::Arguments) => Ok(self.opaque()),
            Err(Unclear::Refused(why)) => Err(why),
        }
    }

    pub fn arguments<T: Deserialize<'a>>(&self) -> Result<T, Unclear> {
        T::deserialize(self.arguments).map_err(|_| Unclear::Arguments)
    }

    pub fn path(&self, spelled: &str) -> PathBuf {
        (self.spelling)(spelled, &self.folders)
    }

    /// The call's own folder if there is no path.
    pub fn path_or_here(&self, spelled: Option<&str>) -> PathBuf {
        match spelled {
            Some(spelled) if !spelled.is_empty() => self.path(spelled),
            _ => self.folders.cwd.to_owned(),
        }
    }

    pub fn does(&self, call: Call) -> Reading {
        Ok(Ask::about(self.tool, call))
    }

    pub fn does_all(&self, mut calls: Vec<Call>) -> Reading {
        match calls.len() {
            0 => Err(Unclear::Arguments),
            1 => self.does(calls.remove(0)),
            _ => self.does(Call::Several { calls }),
        }
    }

    pub fn opaque(&self) -> Ask {
        let why = "its arguments are not understood".to_owned();
        Ask::about(self.tool, Call::Opaque { name: self.tool.to_owned(), why, arguments: self.arguments.clone() })
    }

    pub fn harmless(&self) -> Reading {
        self.does(Call::Inert { name: self.tool.to_owned(), arguments: self.arguments.clone() })
    }

    pub fn by_name(&self) -> Reading {
        if McpName::parse(self.tool).is_some() {
            return self.does(Call::mcp(self.tool, self.arguments.clone()));
        }
        self.does(Call::Tool { name: self.tool.to_owned(), arguments: self.arguments.clone() })
    }

    /// `kind` is what `Agent(NAME)` rules speak of, whatever the agent calls that argument.
    pub fn subagent(&self, kind: &str) -> Reading {
        self.does(Call::Inert { name: self.tool.to_owned(), arguments: self.with_subagent_type(kind) })
    }

    /// The same for one whose own calls pass no hook.
    pub fn unseen_subagent(&self, kind: &str) -> Reading {
        self.does(Call::Tool { name: self.tool.to_owned(), arguments: self.with_subagent_type(kind) })
    }

    fn with_subagent_type(&self, kind: &str) -> Value {
        let mut arguments = self.arguments.as_object().cloned().unwrap_or_default();
        arguments.insert(SUBAGENT_TYPE.to_owned(), kind.into());
        arguments.into()
    }

    /// `folder` is the one that the command is to start in, if the arguments name one.
    pub fn run(&self, command: &str, folder: Option<&str>) -> Reading {
        let folder = self.folders.by_text(folder.unwrap_or_default());
        let command = if folder == self.folders.by_text("") {
            command.to_owned()
        } else {
            let folder = folder.to_string_lossy();
            format!("cd {} || exit\n{command}", shlex::try_quote(&folder).map_err(|_| Unclear::Arguments)?)
        };
        let shown = DisplayBlock::Known(Block::Shell { language: self.shell.to_owned(), command: command.clone() });
        Ok(Ask::about(self.tool, Call::shell(command)).showing([shown]))
    }

    pub fn read(&self, spelled: &str) -> Reading {
        self.does(Call::Read { path: self.path(spelled) })
    }

    pub fn fetch(&self, url: &str) -> Reading {
        self.does(Call::Fetch { url: url.to_owned() })
    }
}

/// Lists the names under `root` that fit a glob, which can itself lead out of that folder.
pub fn listing(root: &Path, glob: &str) -> Result<Call, Unclear> {
    let is_fixed = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[', '{']);
    let fixed: PathBuf = Path::new(glob).iter().take_while(is_fixed).collect();
    let rest = Path::new(glob).strip_prefix(&fixed).map_err(|_| Unclear::Arguments)?.to_string_lossy();
    if ["..", "{/", ",/"].iter().any(|way_out| rest.contains(way_out)) {
        return Err(Unclear::Arguments);
    }
    Ok(Call::List { path: if fixed.starts_with("~") { fixed } else { root.join(fixed) } })
}

/// Reads a tool that fetches its `url`.
pub fn fetch(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        url: &'a str,
    }
    let Arguments { url } = used.arguments()?;
    used.fetch(url)
}

/// Which files a search takes.
#[derive(Clone, Copy)]
pub enum Searched<'a> {
    /// Those that git does not ignore, or with a glob those that fit it.
    Tracked { glob: Option<&'a str> },
    /// Ignored ones too.
    All,
}

pub fn search(path: PathBuf, files: Searched<'_>) -> Call {
    // Agents split a list of globs in their own ways.
    let is_list = |glob: &str| glob.contains(' ') || (glob.contains(',') && !glob.contains('{'));
    let glob = match files {
        Searched::Tracked { glob: None | Some("") } => None,
        Searched::Tracked { glob: Some(glob) } if !is_list(glob) => Some(glob),
        // A glob of `*` makes a search take ignored files too.
        Searched::Tracked { .. } | Searched::All => Some("*"),
    };
    Call::Search { path, glob: glob.map(str::to_owned), hidden: true }
}

/// A command as one text, or as its words.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum CommandLine {
    Text(String),
    Words(Vec<String>),
}

impl CommandLine {
    pub fn text(self) -> Result<String, Unclear> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Words(words) => shlex::try_join(words.iter().map(String::as_str)).map_err(|_| Unclear::Arguments),
        }
    }
}

/// An argument that may be one value or a list of them.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl<T> OneOrMany<T> {
    pub fn into_list(self) -> Vec<T> {
        match self {
            Self::Many(many) => many,
            Self::One(one) => vec![one],
        }
    }
}
