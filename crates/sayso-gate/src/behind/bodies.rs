//! The text of a script, of an entry of `package.json`, or of a target's rules.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use sayso_policy::{Call, Lead, PackageScript, Runner, Secrets, Targets, disk, resolve};
use serde::Deserialize;

use super::Look;
use super::recipes::Recipes;
use crate::binding::BoundFile;
use crate::context::Behind;
use crate::fitness::in_utf8;
use crate::masking::excerpt;

const MAX_SHOWN_BYTES: usize = 16 << 10;
const MAX_NAME_BYTES: usize = 200;
const MAX_READ_BYTES: u64 = 1 << 20;
/// In the order that they are looked for.
const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: &[&str] = &["justfile", "Justfile", ".justfile"];

impl Look<'_> {
    pub(super) fn add_bodies(&mut self, lead: &Lead) {
        if !self.has_room() {
            return;
        }
        // `None` only says that there is nothing to show.
        let _ = match lead {
            Lead::Script { name, file } => self.add_script(name, file),
            Lead::PackageScript(script) => self.add_package_script(script),
            Lead::Targets(targets) => self.add_targets(targets),
            Lead::Removal(_) | Lead::Push(_) => None,
        };
    }

    fn add_script(&mut self, name: &str, file: &Path) -> Option<()> {
        let source = self.read(file)?;
        self.show(name, &source, &source.text, source.is_cut)
    }

    /// With the entries that run before and after it, and with what each of them runs in turn.
    fn add_package_script(&mut self, script: &PackageScript) -> Option<()> {
        #[derive(Deserialize)]
        struct Package {
            scripts: HashMap<String, String>,
        }
        let PackageScript { runner, entry, folder, follows_write } = script;
        let file = self.first_of(upwards(folder, &["package.json"]))?;
        let folder = file.parent()?;
        let source = self.read(&file)?;
        let Package { scripts } = serde_json::from_str(&source.text).ok()?;
        scripts.get(entry)?;
        let is_later_yarn = runner == "yarn" && upwards(folder, &[".yarnrc.yml"]).any(|file| file.exists());
        let prefixes: &[&str] = if is_later_yarn { &[""] } else { &["pre", "", "post"] };
        for prefix in prefixes {
            let name = format!("{prefix}{entry}");
            let Some(command) = scripts.get(&name) else { continue };
            self.show(&format!("{runner} run {name}"), &source, command, source.is_cut)?;
            if *follows_write {
                continue;
            }
            for lead in self.judge.leads_in(command, folder) {
                self.add_bodies(&lead);
            }
        }
        Some(())
    }

    fn add_targets(&mut self, Targets { runner, folder, file, names }: &Targets) -> Option<()> {
        let file = match (file, runner) {
            (Some(file), _) => file.clone(),
            (None, Runner::Make) => self.first_of(MAKEFILES.iter().map(|name| folder.join(name)))?,
            (None, Runner::Just) => self.first_of(upwards(folder, JUSTFILES))?,
        };
        let source = self.read(&file)?;
        let rules = Recipes::parse(*runner, &source.text).rules_for(names)?;
        let name = format!("{runner} {}", names.join(" "));
        self.show(name.trim_end(), &source, &rules.text, rules.is_partial || source.is_cut)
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

    /// `None` if it is shown already, which ends a circle of entries, or if there is no room.
    fn show(&mut self, name: &str, source: &Source, text: &str, is_partial: bool) -> Option<()> {
        let start = &text[..text.floor_char_boundary(2 * MAX_SHOWN_BYTES)];
        let masked = Secrets::of(&Call::shell(start)).mask(start);
        let masked = self.secrets.mask(&masked);
        let shown = &masked[..masked.floor_char_boundary(MAX_SHOWN_BYTES)];
        let body = Behind::Body {
            name: excerpt(name, self.secrets, MAX_NAME_BYTES),
            file: in_utf8(&resolve(&source.bound.path)),
            text: shown.to_owned(),
            is_cut: is_partial || start.len() < text.len() || shown.len() < masked.len(),
        };
        if !self.has_room() || self.found.behind.contains(&body) {
            return None;
        }
        self.found.behind.push(body);
        if !self.found.files.contains(&source.bound) {
            self.found.files.push(source.bound.clone());
        }
        Some(())
    }
}

/// A file's text, and the file as it was when that was read.
struct Source {
    bound: BoundFile,
    text: String,
    is_cut: bool,
}

fn upwards(folder: &Path, names: &[&str]) -> impl Iterator<Item = PathBuf> {
    folder.ancestors().flat_map(move |above| names.iter().map(move |name| above.join(name)))
}
