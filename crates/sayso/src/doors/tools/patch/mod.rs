//! The format of `apply_patch`, which several agents have.

mod apply;
mod parse;

use std::path::{Path, PathBuf};

pub use parse::PatchNames;
use parse::{Change, Chunk, Patch};
use sayso_gate::{Ask, BoundFile, Call, DisplayBlock, diff_blocks};

use super::edits::{current_text, unplaced, written};
use super::{Reading, Unclear, Use};

const IRREGULAR: &str = "Agents read this patch in different ways, so it is shown as it is written:";

impl Use<'_> {
    /// The paths in a patch start from `folder`.
    pub fn patch(&self, text: &str, names: PatchNames, folder: &Path) -> Reading {
        let patch = Patch::parse(text, names).ok_or(Unclear::Arguments)?;
        let path_of = |name: &str| sayso_policy::lexical(folder, Path::new(name));
        let mut edited: Vec<PathBuf> = Vec::new();
        let mut deleted: Vec<PathBuf> = Vec::new();
        for file in &patch.files {
            match &file.change {
                Change::Delete => deleted.push(path_of(file.name)),
                Change::Add(_) | Change::Update(_) => edited.push(path_of(file.name)),
            }
            edited.extend(file.moved_to.map(path_of));
        }
        let mut calls = Vec::new();
        if !edited.is_empty() {
            calls.push(Call::Edit { paths: edited.clone() });
        }
        if !deleted.is_empty() {
            calls.push(Call::Delete { paths: deleted.clone() });
        }
        let ask = self.does_all(calls)?;
        if self.is_over {
            return Ok(ask);
        }
        let bound_to = edited.iter().chain(&deleted).map(|path| BoundFile::of(path)).collect();
        if !patch.is_regular {
            return Ok(Ask { bound_to, ..ask }.showing([IRREGULAR, text.trim()].map(DisplayBlock::brief)));
        }
        let mut display = Vec::new();
        for file in &patch.files {
            display.extend(shown(&path_of(file.name), &file.change));
            display.extend(file.moved_to.map(|name| moving(&path_of(name))));
        }
        Ok(Ask { bound_to, display, ..ask })
    }
}

fn shown(path: &Path, change: &Change<'_>) -> Vec<DisplayBlock> {
    let name = path.to_string_lossy();
    let old = current_text(path);
    match change {
        Change::Add(lines) => written(path, old, |_| lines.iter().flat_map(|line| [*line, "\n"]).collect()),
        Change::Delete => {
            let mut blocks = diff_blocks(&name, &old.unwrap_or_default(), "");
            blocks.push(DisplayBlock::brief(format!("Deletes {name}")));
            blocks
        }
        Change::Update(chunks) => match old.and_then(|old| apply::applied(&old, chunks)) {
            Some(texts) => diff_blocks(&name, &texts.old, &texts.new),
            None => unplaced(path, chunks.iter().map(Chunk::as_given)),
        },
    }
}

fn moving(to: &Path) -> DisplayBlock {
    let over = if to.exists() { ", in place of the file that is there" } else { "" };
    DisplayBlock::brief(format!("Moves that file to {}{over}", to.display()))
}
