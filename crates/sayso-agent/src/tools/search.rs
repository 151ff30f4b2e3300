//! Finds files by name or by content.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use globset::GlobBuilder;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::WalkBuilder;
use ignore::overrides::{Override, OverrideBuilder};
use sayso_gate::{Ask, Call};
use sayso_wire::ToolReturn;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Builtin, MAX_OUTPUT_BYTES, Prepared};
use crate::dispatch::Step;

const MAX_PATHS: usize = 1000;
const USUAL_HEAD_LIMIT: usize = 250;
/// How much of a matching line is shown.
const MAX_LINE_BYTES: usize = 2000;
const MAX_SEARCHER_BYTES: usize = 32 << 20;

/// Lists the paths that fit a pattern such as `src/**/*.rs`. Files that git ignores are left out.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Glob {
    pattern: String,
    /// By default the working folder.
    directory: Option<String>,
}

/// Searches files for a regular expression. Hidden files and those that git ignores are left out.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Grep {
    pattern: String,
    /// A file or a folder. By default the working folder.
    path: Option<String>,
    /// Only files whose name fits this, such as `*.rs`.
    glob: Option<String>,
    #[serde(default)]
    output_mode: OutputMode,
    /// The most lines to return. 250 by default.
    head_limit: Option<usize>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OutputMode {
    #[default]
    FilesWithMatches,
    Content,
    #[serde(alias = "count")]
    CountMatches,
}

struct Found {
    lines: Vec<String>,
    bytes: usize,
    limit: usize,
}

impl Found {
    fn up_to(limit: usize) -> Self {
        Self { lines: Vec::new(), bytes: 0, limit }
    }

    fn add(&mut self, line: String) {
        self.bytes += line.len();
        self.lines.push(line);
    }

    /// There is more than will be shown.
    fn is_over(&self) -> bool {
        self.lines.len() > self.limit || self.bytes > MAX_OUTPUT_BYTES
    }

    fn into_result(mut self) -> ToolReturn {
        let message = if self.is_over() {
            self.lines.pop();
            "The list is truncated: narrow the search."
        } else if self.lines.is_empty() {
            "Nothing matches."
        } else {
            "That is all that matches."
        };
        ToolReturn::ok(self.lines.join("\n"), message)
    }
}

fn walk(root: &Path) -> io::Result<WalkBuilder> {
    root.metadata()?;
    let mut builder = WalkBuilder::new(root);
    builder.git_global(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.file_name() != ".git");
    Ok(builder)
}

impl Glob {
    pub fn prepare(self, step: &Step) -> Prepared<'_> {
        let root = step.path(self.directory.as_deref().unwrap_or("."));
        let ask = Ask::about(Builtin::Glob.name(), Call::List { path: root.clone() });
        Prepared::blocking(ask, move || self.list(&root))
    }

    fn list(&self, root: &Path) -> io::Result<ToolReturn> {
        let pattern = self.pattern.trim_start_matches("./");
        let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(io::Error::other)?;
        let matcher = glob.compile_matcher();
        let depth = if pattern.contains("**") { None } else { Some(pattern.split('/').count()) };
        let entries = walk(root)?.hidden(false).max_depth(depth).build().flatten();
        let mut found = Found::up_to(MAX_PATHS);
        // The first entry is the root itself.
        for entry in entries.skip(1) {
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            if matcher.is_match(path) {
                found.add(path.display().to_string());
            }
            if found.is_over() {
                break;
            }
        }
        Ok(found.into_result())
    }
}

impl Grep {
    pub fn prepare(self, step: &Step) -> Prepared<'_> {
        let root = step.path(self.path.as_deref().unwrap_or("."));
        let folder = step.agent.folder.clone();
        let call = Call::Search { path: root.clone(), glob: self.glob.clone(), hidden: false };
        Prepared::blocking(Ask::about(Builtin::Grep.name(), call), move || self.search(&root, &folder))
    }

    /// Files are named relative to `folder`.
    fn search(&self, root: &Path, folder: &Path) -> io::Result<ToolReturn> {
        let mut scanner = Scanner::new(&self.pattern)?;
        let names = self.names(root).map_err(io::Error::other)?;
        let entries = walk(root)?.overrides(names).build().flatten();
        let mut found = Found::up_to(self.head_limit.filter(|limit| *limit > 0).unwrap_or(USUAL_HEAD_LIMIT));
        for file in entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let name = file.path().strip_prefix(folder).unwrap_or(file.path());
            self.search_file(&mut scanner, file.path(), name, &mut found);
            if found.is_over() {
                break;
            }
        }
        Ok(found.into_result())
    }

    fn names(&self, root: &Path) -> Result<Override, ignore::Error> {
        let mut names = OverrideBuilder::new(root);
        if let Some(glob) = &self.glob {
            names.add(glob)?;
        }
        names.build()
    }

    fn search_file(&self, scanner: &mut Scanner, file: &Path, name: &Path, found: &mut Found) {
        let name = name.display();
        match self.output_mode {
            OutputMode::FilesWithMatches => scanner.scan(file, |_, _| {
                found.add(name.to_string());
                ControlFlow::Break(())
            }),
            OutputMode::Content => scanner.scan(file, |number, line| {
                let start = line[..line.floor_char_boundary(MAX_LINE_BYTES)].trim_end();
                found.add(format!("{name}:{number}:{start}"));
                if found.is_over() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            }),
            OutputMode::CountMatches => {
                let mut count = 0;
                scanner.scan(file, |_, _| {
                    count += 1;
                    ControlFlow::Continue(())
                });
                if count > 0 {
                    found.add(format!("{name}:{count}"));
                }
            }
        }
    }
}

/// Looks for one pattern in file after file.
struct Scanner {
    matcher: RegexMatcher,
    searcher: Searcher,
}

impl Scanner {
    fn new(pattern: &str) -> io::Result<Self> {
        let matcher = RegexMatcher::new_line_matcher(pattern).map_err(io::Error::other)?;
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_SEARCHER_BYTES))
            .build();
        Ok(Self { matcher, searcher })
    }

    /// Gives `on_match` the number and the text of each line that matches.
    fn scan(&mut self, file: &Path, mut on_match: impl FnMut(u64, &str) -> ControlFlow<()>) {
        let sink = sinks::Lossy(|number, line| Ok(on_match(number, line).is_continue()));
        // A file that cannot be read has no matches.
        let _ = self.searcher.search_path(&self.matcher, file, sink);
    }
}
