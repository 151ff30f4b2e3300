//! Lays out what a command stands for, each thing under a heading.

use sayso_gate::{Behind, Request};
use sayso_wire::view::{Line, LineKind};

use super::blocks::{plain_line, text_lines};
use super::paths::Whereabouts;
use crate::output::counted;

pub fn behind_lines(request: &Request) -> Vec<Line> {
    let whereabouts = Whereabouts::of_request(request);
    let mut lines = Vec::new();
    for behind in &request.context.behind {
        lines.push(plain_line(LineKind::Heading, None, &heading(behind, whereabouts)));
        match behind {
            Behind::Body { text, is_cut, .. } => {
                lines.extend(text_lines(text.trim_end_matches('\n')));
                if *is_cut {
                    lines.extend(text_lines("… and more, which is not shown"));
                }
            }
            Behind::Deletion { .. } => {}
            Behind::Push { count, commits, .. } => {
                lines.extend(commits.iter().map(|commit| plain_line(LineKind::Text, None, commit)));
                if *count > commits.len() {
                    lines.extend(text_lines(&format!("… and {} more", count - commits.len())));
                }
            }
        }
    }
    lines
}

fn heading(behind: &Behind, whereabouts: Whereabouts<'_>) -> String {
    match behind {
        Behind::Body { name, file, is_cut, .. } => {
            let extent = if *is_cut { "The start of what" } else { "What" };
            format!("{extent} `{name}` runs, from {}", whereabouts.spell(file))
        }
        Behind::Deletion { files, uncommitted, is_cut } => {
            let at_least = if *is_cut { "at least " } else { "" };
            let removal = format!("Removes {at_least}{}", counted(*files, "file"));
            match uncommitted {
                _ if *files == 0 && !is_cut => "Removes no file that is there now".to_owned(),
                None => format!("{removal}, which git may not be able to bring back"),
                Some(0) if *is_cut => format!("{removal}, and the rest may be uncommitted"),
                Some(0) => format!("{removal}, with nothing uncommitted"),
                Some(1) if *files == 1 => format!("{removal}, which is uncommitted"),
                Some(count) => format!("{removal}, {at_least}{count} of them uncommitted"),
            }
        }
        Behind::Push { destination, count, dropped, follows_commit, .. } => {
            let made = if *follows_commit { "what it commits and " } else { "" };
            let sending = format!("Sends {made}{} to {destination}", counted(*count, "commit"));
            if *dropped == 0 { sending } else { format!("{sending}, and drops {} there", counted(*dropped, "commit")) }
        }
    }
}
