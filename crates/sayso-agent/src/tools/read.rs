//! Reads a file.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use sayso_gate::{Ask, Call};
use sayso_wire::ToolReturn;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{MAX_OUTPUT_BYTES, Prepared};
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
        Prepared::blocking(Ask::about("ReadFile", Call::Read { path: path.clone() }), move || {
            match sayso_policy::resolve(&path) == real {
                true => self.read(&real),
                false => Err(io::Error::other("The path leads elsewhere than when it was approved")),
            }
        })
    }

    fn read(&self, path: &Path) -> io::Result<ToolReturn> {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("It is not a plain file"));
        }
        let mut file = BufReader::new(std::fs::File::open(path)?);
        if file.fill_buf()?.contains(&0) {
            return Err(io::Error::other("It is not a text file"));
        }
        let first = self.line_offset.unwrap_or(1).max(1);
        let mut number = 1;
        while number < first && file.skip_until(b'\n')? > 0 {
            number += 1;
        }
        let (mut output, count) = (String::new(), self.n_lines.unwrap_or(MAX_LINES).min(MAX_LINES));
        while number >= first
            && number - first < count
            && output.len() < MAX_OUTPUT_BYTES
            && !file.fill_buf()?.is_empty()
        {
            let mut line = Vec::new();
            file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
            let is_cut = !line.ends_with(b"\n") && file.skip_until(b'\n')? > 0;
            let text = String::from_utf8_lossy(&line).replace("\r\n", "\n");
            output += &format!("{number:6}\t{text}{}", if is_cut { "… (line truncated)\n" } else { "" });
            number += 1;
        }
        let rest = if file.fill_buf()?.is_empty() {
            "That is the end of the file.".to_owned()
        } else {
            format!("There is more from line {number}.")
        };
        Ok(ToolReturn::ok(output, rest))
    }
}
