//! The text of a script, of an entry of `package.json`, or of a target's rules.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use sayso_policy::{Lead, PackageScript, Script, Targets, disk, mask_script, resolve};
use serde::Deserialize;

use super::Look;
use super::recipes::rules_for;
use crate::binding::BoundFile;
use crate::context::Behind;
use crate::fitness::in_utf8;
use crate::hazard::{Form, Runnable};
use crate::masking::excerpt;

const MAX_SHOWN_BYTES: usize = 16 << 10;
const MAX_NAME_BYTES: usize = 200;
const MAX_READ_BYTES: u64 = 1 << 20;
/// A command that runs more scripts than this shows only the first.
const MAX_BODIES: usize = 16;

impl Look<'_> {
    pub(super) fn add_bodies(&mut self, lead: Lead) {
        if !self.has_room() {
            return;
        }
        match lead {
            Lead::Script(script) => self.add_script(&script),
            Lead::PackageScript(script) => self.add_package_script(&script),
            Lead::Targets(targets) => self.add_targets(&targets),
            Lead::Removal(_) | Lead::Push(_) => {}
        }
    }

    fn has_room(&self) -> bool {
        let bodies = self.found.behind.iter().filter(|found| matches!(found, Behind::Body { .. }));
        bodies.count() < MAX_BODIES && !self.is_late()
    }

    fn add_script(&mut self, Script { name, file, is_sourced, follows_program }: &Script) {
        // Such a file often holds secrets under names that do not give them away.
        if *is_sourced && !self.judge.place.contains(&resolve(file)) {
            return;
        }
        let Some(source) = self.read(file) else { return };
        self.show(
            &source,
            Piece {
                name,
                text: &source.text,
                form: Form::Script,
                has_other_rules: false,
                may_change: *follows_program,
            },
        );
    }

    /// With the entries that run before and after it, and with what each of them runs in turn.
    fn add_package_script(&mut self, script: &PackageScript) {
        let PackageScript { runner, entry, folder, follows_write, follows_program } = script;
        let Some(file) = self.first_of(upwards(folder, "package.json")) else { return };
        let Some(folder) = file.parent() else { return };
        let Some(source) = self.read(&file) else { return };
        let scripts = entries_of(&source.text);
        if !scripts.contains_key(entry) {
            return;
        }
        let is_later_yarn = runner == "yarn" && upwards(folder, ".yarnrc.yml").any(|file| file.exists());
        let prefixes: &[&str] = if is_later_yarn { &[""] } else { &["pre", "", "post"] };
        let mut has_run_program = *follows_program;
        for prefix in prefixes {
            let Some(command) = scripts.get(&format!("{prefix}{entry}")) else { continue };
            let name = &format!("{runner} run {prefix}{entry}");
            let piece = Piece {
                name,
                text: command,
                form: Form::PackageEntry,
                has_other_rules: false,
                may_change: *follows_program,
            };
            if self.show(&source, piece) != Shown::Added {
                return;
            }
            if !follows_write {
                for lead in self.judge.leads_in(command, folder) {
                    self.add_bodies(if has_run_program { after_program(lead) } else { lead });
                }
            }
            has_run_program = true;
        }
    }

    fn add_targets(&mut self, Targets { runner, folder, file, names, follows_program }: &Targets) {
        let file = file.clone().or_else(|| self.first_of(runner.files_from(folder).into_iter()));
        let Some(source) = file.and_then(|file| self.read(&file)) else { return };
        let rules = if source.is_cut { None } else { rules_for(*runner, &source.bound.path, &source.text, names) };
        let name = format!("{runner} {}", names.join(" "));
        let piece = Piece {
            name: name.trim_end(),
            text: rules.as_ref().unwrap_or(&source.text),
            form: Form::Rules,
            has_other_rules: rules.is_none(),
            may_change: *follows_program,
        };
        self.show(&source, piece);
    }

    /// The first that exists. One before it that appears later would take its place, so those are bound too.
    fn first_of(&mut self, files: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
        let mut absent = Vec::new();
        for file in files {
            let bound = BoundFile::of(&file);
            if file.exists() {
                self.found.files.append(&mut absent);
                return Some(file);
            }
            absent.push(bound);
        }
        None
    }

    /// `None` unless it is a plain file of text that may be shown.
    fn read(&self, file: &Path) -> Option<Source> {
        if !self.judge.may_show(file) {
            return None;
        }
        let bound = BoundFile::of(file);
        let mut bytes = Vec::new();
        let size = disk::open_plain(file).ok()?.take(MAX_READ_BYTES).read_to_end(&mut bytes).ok()?;
        // Its path may have been turned to a secret file meanwhile.
        if bytes.contains(&0) || !self.judge.may_show(file) || bound.has_changed() {
            return None;
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Some(Source { bound, text, is_cut: size as u64 == MAX_READ_BYTES })
    }

    fn show(&mut self, source: &Source, piece: Piece<'_>) -> Shown {
        let start = &piece.text[..piece.text.floor_char_boundary(2 * MAX_SHOWN_BYTES)];
        let masked = mask_script(start);
        let shown = &masked.text[..masked.text.floor_char_boundary(MAX_SHOWN_BYTES)];
        let own_name = excerpt(piece.name, self.secrets, MAX_NAME_BYTES);
        let own_file = in_utf8(&resolve(&source.bound.path));
        for earlier in &mut self.found.behind {
            if let Behind::Body { name, file, text, may_change, .. } = earlier
                && *name == own_name
                && *file == own_file
                && text == shown
            {
                *may_change |= piece.may_change;
                return Shown::Already;
            }
        }
        if !self.has_room() {
            return Shown::NoRoom;
        }
        let is_shortened = start.len() < piece.text.len() || shown.len() < masked.text.len();
        // In a whole file of rules, it is not known which of them run.
        if !piece.has_other_rules {
            let runnable =
                Runnable { name: own_name.clone(), file: own_file.clone(), text: shown.to_owned(), form: piece.form };
            self.found.runnables.push(runnable);
        }
        self.found.behind.push(Behind::Body {
            name: own_name,
            file: own_file,
            text: shown.to_owned(),
            is_cut: source.is_cut || masked.is_cut || is_shortened,
            has_other_rules: piece.has_other_rules,
            may_change: piece.may_change,
        });
        if !self.found.files.contains(&source.bound) {
            self.found.files.push(source.bound.clone());
        }
        Shown::Added
    }
}

/// What is to be shown of a file.
struct Piece<'a> {
    name: &'a str,
    text: &'a str,
    form: Form,
    has_other_rules: bool,
    may_change: bool,
}

#[derive(PartialEq)]
enum Shown {
    Added,
    /// This ends a circle of entries.
    Already,
    NoRoom,
}

/// A file's text, and the file as it was when that was read.
struct Source {
    bound: BoundFile,
    text: String,
    is_cut: bool,
}

/// Empty if the file is broken.
fn entries_of(package: &str) -> HashMap<String, String> {
    #[derive(Default, Deserialize)]
    struct Package {
        scripts: HashMap<String, String>,
    }
    serde_json::from_str::<Package>(package.trim_start_matches('\u{feff}')).unwrap_or_default().scripts
}

fn after_program(lead: Lead) -> Lead {
    match lead {
        Lead::Script(script) => Lead::Script(Script { follows_program: true, ..script }),
        Lead::PackageScript(script) => Lead::PackageScript(PackageScript { follows_program: true, ..script }),
        Lead::Targets(targets) => Lead::Targets(Targets { follows_program: true, ..targets }),
        Lead::Removal(_) | Lead::Push(_) => lead,
    }
}

fn upwards(folder: &Path, name: &str) -> impl Iterator<Item = PathBuf> {
    folder.ancestors().map(move |above| above.join(name))
}
