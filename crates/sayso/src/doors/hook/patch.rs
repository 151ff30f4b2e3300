//! Reads the format of Codex's `apply_patch`.

use std::path::{Path, PathBuf};

use sayso_gate::{Block, DisplayBlock, diff_blocks};

use super::edits::current;

/// Every file that the patch touches, and its changes. `None` if it is not such a patch.
pub(super) fn read(patch: &str, cwd: &Path) -> Option<(Vec<PathBuf>, Vec<DisplayBlock>)> {
    patch.contains("*** Begin Patch").then_some(())?;
    let (mut paths, mut display) = (Vec::new(), Vec::new());
    let mut lines = patch.lines().peekable();
    while let Some(line) = lines.next() {
        // Codex trims a header, so one that is indented counts too.
        let Some((verb, name)) = header(line) else { continue };
        let path = cwd.join(name);
        let body: Vec<&str> =
            std::iter::from_fn(|| lines.next_if(|line| header(line).is_none() && line.trim() != "*** End Patch"))
                .collect();
        let (shown, old) = (path.to_string_lossy().into_owned(), current(&path).unwrap_or_default());
        match verb {
            "Add File" => display.extend(diff_blocks(
                &shown,
                &old,
                &side(&body, '-').lines().flat_map(|line| [line, "\n"]).collect::<String>(),
            )),
            "Delete File" => display.extend(
                diff_blocks(&shown, &old, "").into_iter().chain([DisplayBlock::brief(format!("Deletes {shown}"))]),
            ),
            _ => {
                display.extend((verb == "Move to").then(|| DisplayBlock::brief(format!("Moves that file to {shown}"))));
                let (mut searched, mut line_number) = (0, 1);
                for hunk in body.split(|line| line.starts_with("@@")).filter(|hunk| !hunk.is_empty()) {
                    let (old_text, new_text) = (side(hunk, '+'), side(hunk, '-'));
                    // After one that is not found, the rest get no search either: each would read the whole file.
                    let skipped = old[searched..].find(&old_text);
                    line_number += skipped.map_or(0, |skipped| old[searched..searched + skipped].matches('\n').count());
                    searched = skipped.map_or(old.len(), |skipped| searched + skipped);
                    let (path, old_start, new_start) = (shown.clone(), line_number, line_number);
                    display.push(DisplayBlock::Known(Block::Diff {
                        path,
                        old_text,
                        new_text,
                        old_start,
                        new_start,
                        is_summary: false,
                    }));
                }
            }
        }
        paths.push(path);
    }
    (!paths.is_empty()).then_some((paths, display))
}

fn header(line: &str) -> Option<(&str, &str)> {
    let (verb, name) = line.trim().strip_prefix("*** ")?.split_once(':')?;
    ["Add File", "Update File", "Delete File", "Move to"].contains(&verb).then(|| (verb, name.trim()))
}

/// A hunk's text without the lines that start with `left_out`.
fn side(hunk: &[&str], left_out: char) -> String {
    let kept = hunk.iter().filter(|line| !line.starts_with(left_out) && line.trim() != "*** End of File");
    kept.map(|line| line.strip_prefix([' ', '+', '-']).unwrap_or(line)).collect::<Vec<_>>().join("\n")
}
