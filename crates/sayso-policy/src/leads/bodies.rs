//! The scripts, package entries and targets that a program is told to run.

use std::path::Path;

use super::{PackageScript, Runner, Script, Step, Targets};
use crate::place::lexical;
use crate::programs::Does;

const SCRIPT_ENDINGS: &[&str] = &[".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".py"];
/// With one of these the entry is that of other packages.
const WORKSPACE_FLAGS: &str = "-w -F -r -g";
const NPM_SHORTHANDS: &[&str] = &["test", "start", "stop", "restart"];
/// pnpm, yarn or bun take these for their own, whatever `package.json` has.
#[rustfmt::skip]
const OWN_COMMANDS: &[&str] = &[
    "audit", "bin", "cache", "ci", "config", "create", "dedupe", "deploy", "dlx", "doctor", "env", "exec", "fetch",
    "help", "import", "info", "init", "install", "link", "list", "ls", "outdated", "pack", "patch", "prune", "publish",
    "rebuild", "root", "setup", "store", "uninstall", "unlink", "up", "update", "upgrade", "version", "why",
];
const OWN_COMMANDS_OF_BUN: &[&str] = &["build", "test"];

impl Step<'_> {
    pub(super) fn scripts(&self) -> Vec<Script> {
        let named = self.run.paths.iter().filter(|(_, role)| role.is_run()).map(|(word, _)| word.as_str());
        named.chain(self.script_operand()).filter_map(|name| self.script(name)).collect()
    }

    fn script(&self, name: &str) -> Option<Script> {
        let path = Path::new(name);
        let file = if path.is_absolute() { path.to_owned() } else { self.folder()?.join(path) };
        if self.is_beside_write_to(&lexical("/".as_ref(), &file)) {
            return None;
        }
        Some(Script {
            name: name.to_owned(),
            file,
            is_sourced: self.is_source(),
            follows_program: self.follows_program(),
        })
    }

    fn is_source(&self) -> bool {
        matches!(self.run.invocation.written_program.as_str(), "source" | ".")
    }

    /// The script of a program that the table does not know as an interpreter.
    fn script_operand(&self) -> Option<&str> {
        let call = &self.run.invocation;
        let is_shell = call.entry.is_some_and(|entry| entry.does == Does::Shell) && !call.has_any("-c -s");
        let mut words = call.positionals.iter().map(|word| word.arg.literal());
        let first = words.next()??;
        if is_shell || self.is_source() {
            return Some(first);
        }
        if !matches!(call.program.as_str(), "bun" | "deno" | "uv") {
            return None;
        }
        let word = if first == "run" { words.next()?? } else { first };
        SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending)).then_some(word)
    }

    pub(super) fn package_script(&self) -> Option<PackageScript> {
        let call = &self.run.invocation;
        let runner = call.program.as_str();
        if !matches!(runner, "npm" | "pnpm" | "yarn" | "bun") || call.has_any(WORKSPACE_FLAGS) {
            return None;
        }
        let is_run = call.positionals.first()?.arg.literal()? == "run";
        let word = call.positionals.get(usize::from(is_run))?;
        let entry = word.arg.literal()?;
        // Only npm takes flags after the entry's name for its own.
        let mut unknown_flags = call.flags.iter().filter(|flag| flag.spec.is_none());
        let may_be_elsewhere = unknown_flags.any(|flag| flag.words.start < word.at || flag.name.starts_with("--work"));
        let is_entry = match runner {
            _ if is_run => true,
            "npm" => NPM_SHORTHANDS.contains(&entry),
            "bun" if OWN_COMMANDS_OF_BUN.contains(&entry) => false,
            _ => !OWN_COMMANDS.contains(&entry),
        };
        let folder = self.folder()?;
        let may_be_another = folder.ancestors().any(|above| self.may_find_another(&above.join("package.json")));
        if may_be_elsewhere || !is_entry || may_be_another {
            return None;
        }
        Some(PackageScript {
            follows_write: self.is_beside_write_to(folder),
            follows_program: self.follows_program(),
            runner: runner.to_owned(),
            entry: entry.to_owned(),
            folder: folder.to_owned(),
        })
    }

    pub(super) fn targets(&self) -> Option<Targets> {
        let call = &self.run.invocation;
        let runner: Runner = call.program.parse().ok()?;
        if call.has_unknown_flag() || call.may_hide_flags || call.has_any("--eval -E --version") {
            return None;
        }
        let folder = self.folder()?;
        let mut named_files = call.own_flags().filter(|flag| flag.is_among("-f"));
        let file = match named_files.next() {
            Some(flag) => Some(folder.join(flag.value.as_ref()?.literal()?)),
            None => None,
        };
        let mut files = runner.files_from(folder).into_iter().chain(file.clone());
        if named_files.next().is_some() || files.any(|file| self.may_find_another(&file)) {
            return None;
        }
        let mut names = Vec::new();
        for word in call.operands() {
            let name = word.arg.literal()?;
            let follows_jobs =
                call.flags.iter().any(|flag| flag.is_among("-j") && flag.value.is_none() && flag.words.end == word.at);
            let counts_jobs = follows_jobs && name.parse::<u32>().is_ok();
            if !counts_jobs && !name.contains('=') {
                names.push(name.to_owned());
            }
        }
        Some(Targets { runner, folder: folder.to_owned(), file, names, follows_program: self.follows_program() })
    }
}
