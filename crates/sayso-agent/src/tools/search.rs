//! Finds files by name or by content.

use std::io;
use std::path::Path;

use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::WalkBuilder;
use sayso_gate::{Ask, Call};
use sayso_wire::ToolReturn;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{MAX_OUTPUT_BYTES, Prepared};
use crate::dispatch::Step;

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

    /// False once there is more than will be shown.
    fn add(&mut self, line: String) -> bool {
        self.bytes += line.len();
        self.lines.push(line);
        !self.is_over()
    }

    fn is_over(&self) -> bool {
        self.lines.len() > self.limit || self.bytes > MAX_OUTPUT_BYTES
    }

    fn into_result(mut self) -> ToolReturn {
        let message = match self.is_over().then(|| self.lines.pop()) {
            Some(_) => "The list is truncated: narrow the search.",
            None if self.lines.is_empty() => "Nothing matches.",
            None => "That is all that matches.",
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
        Prepared::blocking(Ask::about("Glob", Call::List { path: root.clone() }), move || {
            let pattern = self.pattern.trim_start_matches("./");
            let glob = globset::GlobBuilder::new(pattern)
                .literal_separator(true)
                .build()
                .map_err(io::Error::other)?
                .compile_matcher();
            let depth = (!pattern.contains("**")).then(|| pattern.split('/').count());
            let mut found = Found::up_to(1000);
            for entry in walk(&root)?.hidden(false).max_depth(depth).build().flatten().skip(1) {
                let path = entry.path().strip_prefix(&root).unwrap_or(entry.path());
                if glob.is_match(path) && !found.add(path.display().to_string()) {
                    break;
                }
            }
            Ok(found.into_result())
        })
    }
}

impl Grep {
    pub fn prepare(self, step: &Step) -> Prepared<'_> {
        let (root, folder) = (step.path(self.path.as_deref().unwrap_or(".")), step.agent.folder.clone());
        let call = Call::Search { path: root.clone(), glob: self.glob.clone(), hidden: false };
        Prepared::blocking(Ask::about("Grep", call), move || self.search(&root, &folder))
    }

    fn search(&self, root: &Path, folder: &Path) -> io::Result<ToolReturn> {
        let matcher = grep_regex::RegexMatcher::new_line_matcher(&self.pattern).map_err(io::Error::other)?;
        let mut names = ignore::overrides::OverrideBuilder::new(root);
        self.glob.as_ref().map(|glob| names.add(glob)).transpose().map_err(io::Error::other)?;
        let files = walk(root)?.overrides(names.build().map_err(io::Error::other)?).build().flatten();
        let mut searcher =
            SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(32 << 20)).build();
        let mut found = Found::up_to(self.head_limit.filter(|limit| *limit > 0).unwrap_or(250));
        for file in files.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let (name, mut count) = (file.path().strip_prefix(folder).unwrap_or(file.path()).display(), 0);
            let each_line = sinks::Lossy(|number, line| {
                count += 1;
                Ok(match self.output_mode {
                    OutputMode::Content => {
                        found.add(format!("{name}:{number}:{}", line[..line.floor_char_boundary(2000)].trim_end()))
                    }
                    OutputMode::FilesWithMatches => false,
                    OutputMode::CountMatches => true,
                })
            });
            // A file that cannot be read has no matches.
            let _ = searcher.search_path(&matcher, file.path(), each_line);
            match self.output_mode {
                OutputMode::FilesWithMatches if count > 0 => found.add(name.to_string()),
                OutputMode::CountMatches if count > 0 => found.add(format!("{name}:{count}")),
                _ => true,
            };
            if found.is_over() {
                break;
            }
        }
        Ok(found.into_result())
    }
}
