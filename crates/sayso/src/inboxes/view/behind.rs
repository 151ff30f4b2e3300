//! Lays out what a command stands for, each thing under a heading.

use sayso_gate::{Behind, Request};
use sayso_wire::view::{Line, LineKind};

use super::blocks::{plain_line, text_lines};
use super::paths::Whereabouts;
use crate::output::counted;

const MOST_NAMED_COMMANDS: usize = 4;
/// A gate finds fewer, but a far one may say anything.
const MOST_LINES: usize = 20_000;
const MORE: &str = "… and more, which is not shown";

pub fn behind_lines(request: &Request) -> Vec<Line> {
    let whereabouts = Whereabouts::of_request(request);
    let mut lines = Vec::new();
    for behind in &request.context.behind {
        lines.push(plain_line(LineKind::Heading, None, &heading(behind, &whereabouts)));
        match behind {
            Behind::Body { text, is_cut, .. } => {
                lines.extend(text_lines(text.trim_end_matches('\n')).take(MOST_LINES));
                if *is_cut {
                    lines.extend(text_lines(MORE));
                }
            }
            Behind::Deletion { .. } => {}
            Behind::Push { count, commits, .. } => {
                lines.extend(commits.iter().take(MOST_LINES).map(|commit| plain_line(LineKind::Text, None, commit)));
                if *count > commits.len() {
                    lines.extend(text_lines(&format!("… and {} more", count - commits.len())));
                }
            }
        }
        if lines.len() > MOST_LINES {
            lines.extend(text_lines(MORE));
            break;
        }
    }
    lines
}

fn heading(behind: &Behind, whereabouts: &Whereabouts<'_>) -> String {
    match behind {
        Behind::Body { name, file, is_cut, has_other_rules, may_change, .. } => {
            let file = whereabouts.spell(file);
            let caveat = if *may_change { ", unless an earlier step changes it" } else { "" };
            if *has_other_rules {
                let extent = if *is_cut { "The start" } else { "All" };
                return format!("{extent} of {file}, where `{name}` finds its rules{caveat}");
            }
            let extent = if *is_cut { "The start of what" } else { "What" };
            format!("{extent} `{name}` runs, from {file}{caveat}")
        }
        Behind::Deletion { commands, files, uncommitted, is_cut } => {
            let at_least = if *is_cut { "at least " } else { "" };
            let removes = who_removes(commands);
            let removal = format!("{removes} {at_least}{}", counted(*files, "file"));
            match uncommitted {
                _ if *files == 0 && !is_cut => format!("{removes} no file that is there now"),
                None => format!("{removal}, which git may not be able to bring back"),
                Some(0) if *is_cut => format!("{removal}, and the rest may be uncommitted"),
                Some(0) => format!("{removal}, with nothing uncommitted"),
                Some(1) if *files == 1 => format!("{removal}, which is uncommitted"),
                Some(count) => format!("{removal}, {at_least}{count} of them uncommitted"),
            }
        }
        Behind::Push { destination, count, dropped, follows_commit, .. } => {
            let made = if *follows_commit { ", with any that it makes first" } else { "" };
            let sending = format!("Sends {} to {destination}{made}", counted(*count, "commit"));
            if *dropped == 0 { sending } else { format!("{sending}, and drops {} there", counted(*dropped, "commit")) }
        }
    }
}

/// A count speaks only for these commands. Another part of the call may destroy more.
fn who_removes(commands: &[String]) -> String {
    match commands {
        [] => "Removes".to_owned(),
        [only] => format!("`{only}` alone removes"),
        _ => {
            let named: Vec<String> = commands.iter().map(|command| format!("`{command}`")).collect();
            format!("{} alone remove", super::reasons::listed(&named, MOST_NAMED_COMMANDS))
        }
    }
}
