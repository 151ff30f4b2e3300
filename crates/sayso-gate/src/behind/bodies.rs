//! The text of a script, of an entry of `package.json`, or of a target's rules.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use sayso_policy::{Call, Lead, Runner, Secrets, Targets, disk, resolve};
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

impl Look<'_> {
    pub(super) fn add_bodies(&mut self, lead: &Lead) {
        if !self.has_room() {
            return;
        }
        // `None` only says that there is nothing to show.
        let _ = match lead {
            Lead::Script { name, file } => self.add_script(name, file),
            Lead::PackageScript { runner, entry, folder } => self.add_package_script(runner, entry, folder),
            Lead::Targets(targets) => self.add_targets(targets),
            Lead::Removal(_) | Lead::Push(_) => None,
        };
    }

    fn add_script(&mut self, name: &str, file: &Path) -> Option<()> {
        let source = self.read(file)?;
        self.show(name, &source, &source.text, source.is_cut)
    }

    /// With the entries that run before and after it, and with what each of them runs in turn.
    fn add_package_script(&mut self, runner: &str, entry: &str, folder: &Path) -> Option<()> {
        #[derive(Deserialize)]
        struct Package {
            scripts: HashMap<String, String>,
        }
        let file = nearest(folder, &["package.json"])?;
        let folder = file.parent()?;
        let source = self.read(&file)?;
        let Package { scripts } = serde_json::from_str(&source.text).ok()?;
        scripts.get(entry)?;
        let is_later_yarn = runner == "yarn" && nearest(folder, &[".yarnrc.yml"]).is_some();
        let prefixes: &[&str] = if is_later_yarn { &[""] } else { &["pre", "", "post"] };
        for prefix in prefixes {
            let name = format!("{prefix}{entry}");
            let Some(command) = scripts.get(&name) else { continue };
            self.show(&format!("{runner} run {name}"), &source, command, source.is_cut)?;
            for lead in self.judge.leads_in(command, folder) {
                self.add_bodies(&lead);
            }
        }
        Some(())
    }

    fn add_targets(&mut self, Targets { runner, folder, file, names }: &Targets) -> Option<()> {
        let file = match (file, runner) {
            (Some(file), _) => file.clone(),
            (None, Runner::Make) => first_in(folder, &["GNUmakefile", "makefile", "Makefile"])?,
            (None, Runner::Just) => nearest(folder, &["justfile", "Justfile", ".justfile"])?,
        };
        let source = self.read(&file)?;
        let rules = Recipes::parse(*runner, &source.text).rules_for(names)?;
        let name = format!("{runner} {}", names.join(" "));
        self.show(name.trim_end(), &source, &rules.text, rules.is_partial || source.is_cut)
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

fn first_in(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|file| file.exists())
}

fn nearest(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    folder.ancestors().find_map(|above| first_in(above, names))
}
