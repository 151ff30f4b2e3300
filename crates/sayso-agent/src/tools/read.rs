//! Reads a file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use sayso_gate::{Ask, Call};
use sayso_wire::ToolReturn;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Builtin, MAX_OUTPUT_BYTES, Prepared};
use crate::dispatch::Step;

const MAX_LINES: usize = 1000;
const MAX_LINE_BYTES: u64 = 2000;

/// Reads lines of a text file, with their numbers.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadFile {
    path: String,
    /// The first line to read, counted from 1.
    line_offset: Option<usize>,
    /// At most 1000.
    n_lines: Option<usize>,
}

impl ReadFile {
    pub fn prepare(self, step: &Step) -> Prepared<'_> {
        let path = step.path(&self.path);
        let real = sayso_policy::resolve(&path);
        let ask = Ask::about(Builtin::ReadFile.name(), Call::Read { path: path.clone() });
        Prepared::blocking(ask, move || {
            if sayso_policy::resolve(&path) != real {
                return Err(io::Error::other("The path leads elsewhere than when it was approved"));
            }
            self.read(&real)
        })
    }

    fn read(&self, path: &Path) -> io::Result<ToolReturn> {
        let mut file = open_text(path)?;
        let first = self.line_offset.unwrap_or(1).max(1);
        let count = self.n_lines.unwrap_or(MAX_LINES).min(MAX_LINES);
        let wanted = first..first.saturating_add(count);
        let mut number = 1;
        while number < first && !is_at_end(&mut file)? {
            file.skip_until(b'\n')?;
            number += 1;
        }
        let mut output = String::new();
        while wanted.contains(&number) && output.len() < MAX_OUTPUT_BYTES && !is_at_end(&mut file)? {
            let line = read_line(&mut file)?;
            output += &format!("{number:6}\t{line}");
            number += 1;
        }
        let rest = if is_at_end(&mut file)? {
            "That is the end of the file.".to_owned()
        } else {
            format!("There is more from line {number}.")
        };
        Ok(ToolReturn::ok(output, rest))
    }
}

fn open_text(path: &Path) -> io::Result<BufReader<File>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("It is not a plain file"));
    }
    let mut file = BufReader::new(File::open(path)?);
    if file.fill_buf()?.contains(&0) {
        return Err(io::Error::other("It is not a text file"));
    }
    Ok(file)
}

fn is_at_end(file: &mut impl BufRead) -> io::Result<bool> {
    Ok(file.fill_buf()?.is_empty())
}

/// With its line end. The rest of a long line is skipped.
fn read_line(file: &mut impl BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)?;
    let mut line = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    if !bytes.ends_with(b"\n") && !is_at_end(file)? {
        file.skip_until(b'\n')?;
        line += "… (line truncated)\n";
    }
    Ok(line)
}
