//! Reads a patch. Any line that some agent could take for a file's name counts as one.

use crate::doors::tools::edits::Hunk;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const END_OF_FILE: &str = "*** End of File";
const ENVIRONMENT: &str = "*** Environment ID:";

/// What an agent makes of the spaces before a file's name.
#[derive(Clone, Copy)]
pub enum PatchNames {
    Trimmed,
    /// All but the first belong to the name.
    KeepSpaces,
}

pub(super) struct Patch<'a> {
    pub files: Vec<File<'a>>,
    /// It has no line that agents read in different ways.
    pub is_regular: bool,
}

pub(super) struct File<'a> {
    pub name: &'a str,
    pub moved_to: Option<&'a str>,
    pub change: Change<'a>,
}

pub(super) enum Change<'a> {
    /// Makes the file, or overwrites it, with these lines.
    Add(Vec<&'a str>),
    Delete,
    Update(Vec<Chunk<'a>>),
}

#[derive(Default)]
pub(super) struct Chunk<'a> {
    /// A line somewhere above the chunk, such as its function's first.
    pub anchor: Option<&'a str>,
    pub lines: Vec<Line<'a>>,
    pub is_at_end: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Line<'a> {
    Kept(&'a str),
    Removed(&'a str),
    Added(&'a str),
}

#[derive(Clone, Copy, strum::EnumString)]
enum Header {
    #[strum(serialize = "Add File")]
    Add,
    #[strum(serialize = "Delete File")]
    Delete,
    #[strum(serialize = "Update File")]
    Update,
    #[strum(serialize = "Move to")]
    Move,
}

impl<'a> Patch<'a> {
    /// `None` if it is no patch, or names no file.
    pub fn parse(text: &'a str, names: PatchNames) -> Option<Self> {
        let lines: Vec<&str> = text.lines().collect();
        let begin = lines.iter().position(|line| line.trim() == BEGIN)?;
        let end = lines.iter().rposition(|line| line.trim() == END).filter(|end| *end > begin).unwrap_or(lines.len());
        let mut patch = Self { files: Vec::new(), is_regular: true };
        for (at, line) in lines.iter().enumerate() {
            let is_inside = begin < at && at < end;
            if let Some((header, name)) = header(line, names) {
                patch.is_regular &= is_inside && line.starts_with('*');
                patch.take_header(header, name);
            } else if is_inside && !line.starts_with(ENVIRONMENT) {
                let was_taken = patch.files.last_mut().is_some_and(|file| file.change.take(line));
                patch.is_regular &= was_taken && line.trim() != END;
            }
        }
        (!patch.files.is_empty()).then_some(patch)
    }

    fn take_header(&mut self, header: Header, name: &'a str) {
        let change = match (header, self.files.last_mut()) {
            (Header::Add, _) => Change::Add(Vec::new()),
            (Header::Delete, _) => Change::Delete,
            (Header::Update, _) => Change::Update(Vec::new()),
            (Header::Move, Some(File { moved_to: moved_to @ None, change: Change::Update(chunks), .. }))
                if chunks.is_empty() =>
            {
                *moved_to = Some(name);
                return;
            }
            (Header::Move, _) => {
                self.is_regular = false;
                Change::Update(Vec::new())
            }
        };
        self.files.push(File { name, moved_to: None, change });
    }
}

fn header(line: &str, names: PatchNames) -> Option<(Header, &str)> {
    let (verb, name) = line.trim().strip_prefix("*** ")?.split_once(':')?;
    let name = match names {
        PatchNames::Trimmed => name.trim_start(),
        PatchNames::KeepSpaces => name.strip_prefix(' ').unwrap_or(name),
    };
    Some((verb.parse().ok()?, name))
}

impl<'a> Change<'a> {
    /// Returns whether the line has a meaning here.
    fn take(&mut self, line: &'a str) -> bool {
        match (self, line.strip_prefix('+')) {
            (Self::Add(lines), Some(added)) => {
                lines.push(added);
                true
            }
            (Self::Add(_) | Self::Delete, _) => line.trim().is_empty(),
            (Self::Update(chunks), _) => take_into(chunks, line),
        }
    }
}

fn take_into<'a>(chunks: &mut Vec<Chunk<'a>>, line: &'a str) -> bool {
    if let Some(anchor) = line.strip_prefix("@@") {
        let anchor = anchor.strip_prefix(' ').filter(|anchor| !anchor.trim().is_empty());
        chunks.push(Chunk { anchor, ..Chunk::default() });
        return true;
    }
    if chunks.is_empty() {
        chunks.push(Chunk::default());
    }
    let Some(chunk) = chunks.last_mut() else { return false };
    if line.trim_end() == END_OF_FILE {
        chunk.is_at_end = true;
        return true;
    }
    let line = match line.split_at_checked(1) {
        None if line.is_empty() => Line::Kept(""),
        Some((" ", text)) => Line::Kept(text),
        Some(("-", text)) => Line::Removed(text),
        Some(("+", text)) => Line::Added(text),
        _ => return false,
    };
    chunk.lines.push(line);
    true
}

impl<'a> Line<'a> {
    pub fn old(self) -> Option<&'a str> {
        match self {
            Self::Kept(text) | Self::Removed(text) => Some(text),
            Self::Added(_) => None,
        }
    }

    fn new_text(self) -> Option<&'a str> {
        match self {
            Self::Kept(text) | Self::Added(text) => Some(text),
            Self::Removed(_) => None,
        }
    }
}

impl<'a> Chunk<'a> {
    pub fn as_given(&self) -> Hunk {
        Hunk { old_text: self.text(Line::old), new_text: self.text(Line::new_text) }
    }

    /// Its anchor, and then its lines of one side.
    fn text(&self, side: fn(Line<'a>) -> Option<&'a str>) -> String {
        let lines: Vec<&str> = self.anchor.into_iter().chain(self.lines.iter().copied().filter_map(side)).collect();
        lines.join("\n")
    }
}
