//! Adds to the bounds what depends on the user's environment, which the gate does not have.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::folders::{self, CARGO_LOCKS};
use super::{Bounds, Paths, Protected};
use crate::disk;
use crate::glossary::Glossary;

/// What to do with the path that a variable holds, or with one below it.
#[derive(Clone, Copy)]
enum Use {
    Read,
    Write,
    Cache,
    Scratch,
    Settings,
}

struct Location {
    /// Separated by spaces.
    variables: &'static str,
    /// Separated by spaces. `.` is the path itself.
    below: &'static str,
    used: Use,
}

const fn location(variables: &'static str, below: &'static str, used: Use) -> Location {
    Location { variables, below, used }
}

const LOCATIONS: &[Location] = &[
    location("TMPDIR TMP TEMP CARGO_TARGET_DIR", ".", Use::Write),
    location("CARGO_HOME", "registry git", Use::Cache),
    location("CARGO_HOME", "bin env", Use::Read),
    location("CARGO_HOME", "config config.toml", Use::Settings),
    location("GOPATH", "pkg/mod pkg/sumdb", Use::Cache),
    location("GOPATH", "bin", Use::Read),
    location("GRADLE_USER_HOME", "caches wrapper", Use::Cache),
    location("GRADLE_USER_HOME", "gradle.properties", Use::Settings),
    location("PNPM_HOME", "store", Use::Cache),
    location("BUN_INSTALL", "install/cache", Use::Cache),
    location("npm_config_cache NPM_CONFIG_CACHE", "_cacache _npx", Use::Cache),
    location("npm_config_cache NPM_CONFIG_CACHE XDG_CACHE_HOME XDG_STATE_HOME GRADLE_USER_HOME", ".", Use::Scratch),
    location("XDG_CACHE_HOME", "pip uv pypoetry go-build pnpm yarn deno node-gyp ccache sccache", Use::Cache),
    location("XDG_CACHE_HOME", "ms-playwright node/corepack", Use::Read),
    location("XDG_DATA_HOME", "pnpm/store", Use::Cache),
    location("XDG_DATA_HOME", "mise uv/python uv/tools pipx fnm", Use::Read),
    location("XDG_CONFIG_HOME", "git/config git/ignore git/attributes pip/pip.conf uv/uv.toml go/env", Use::Settings),
    location(
        "GOMODCACHE GOCACHE PIP_CACHE_DIR UV_CACHE_DIR YARN_CACHE_FOLDER DENO_DIR CCACHE_DIR SCCACHE_DIR NUGET_PACKAGES",
        ".",
        Use::Cache,
    ),
    location("CCACHE_DIR", "ccache.conf", Use::Settings),
    location(
        "RUSTUP_HOME GOROOT JAVA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT RBENV_ROOT NVM_DIR VOLTA_HOME FNM_DIR \
         ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR SDKMAN_DIR GEM_HOME ANDROID_HOME ANDROID_SDK_ROOT COREPACK_HOME \
         UV_PYTHON_INSTALL_DIR UV_TOOL_DIR PIPX_HOME PLAYWRIGHT_BROWSERS_PATH",
        ".",
        Use::Read,
    ),
    location(
        "SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT \
         CARGO_HTTP_CAINFO npm_config_cafile NPM_CONFIG_CAFILE",
        ".",
        Use::Read,
    ),
    location(
        "GIT_CONFIG_GLOBAL PIP_CONFIG_FILE UV_CONFIG_FILE npm_config_userconfig NPM_CONFIG_USERCONFIG",
        ".",
        Use::Settings,
    ),
];

impl Bounds {
    /// Opens the folders that the user's variables point to, and returns those variables that may be passed in.
    pub fn complete(&mut self, variables: &[(OsString, OsString)]) -> Vec<(OsString, OsString)> {
        let paths_in = |wanted: &str| {
            let found = variables.iter().find(|(name, _)| name == wanted);
            absolute_paths(found.map_or(OsStr::new(""), |(_, value)| value))
        };
        // The command will name these by their links.
        for path in paths_in("HOME").into_iter().chain(paths_in("PWD")) {
            self.reach(&path);
        }
        for Location { variables, below, used } in LOCATIONS {
            for base in variables.split_whitespace().flat_map(paths_in) {
                for name in below.split(' ') {
                    self.add_location(&base.join(name), *used);
                }
            }
        }
        for cargo in paths_in("CARGO_HOME") {
            if let Some(real) = self.reach_existing(&cargo) {
                self.entries.extend(CARGO_LOCKS.iter().map(|name| real.join(name)));
            }
        }
        let mut search_path: Vec<PathBuf> = paths_in("PATH").iter().filter_map(|folder| self.reach(folder)).collect();
        search_path.sort();
        search_path.dedup();
        for real in &search_path {
            self.add_program_folder(real.clone());
        }
        self.drop_folders_of_absent_tools(&search_path, paths_in("PWD").pop());
        self.tidy();
        variables.iter().filter(|(name, value)| self.lets_in(name, value)).cloned().collect()
    }

    fn add_location(&mut self, path: &Path, used: Use) {
        let Some(real) = self.reach(path).filter(|real| self.may_open(real)) else { return };
        match used {
            Use::Read => self.read.push(real),
            Use::Write if !self.can_change(&real) && disk::is_dir(&real) => self.write.push(real),
            Use::Write | Use::Cache if !self.can_change(&real) => self.caches.push(real),
            Use::Scratch if real.starts_with(&self.home) && !self.shows(&real) => self.scratch.push(real),
            Use::Settings if !self.can_change(&real) => self.show_settings(real),
            Use::Settings => self.protect_if_shared(&real),
            Use::Write | Use::Cache | Use::Scratch => {}
        }
    }

    /// No variable opens the whole home, a folder of secrets or one of sockets, or what the policy has hidden.
    fn may_open(&self, real: &Path) -> bool {
        let holds_secrets =
            Glossary::empty().is_secret_file(&real.join("any")) && !real.ends_with(super::settings::NPMRC);
        let is_too_wide =
            self.home.starts_with(real) || ["/run", "/var", "/home", "/root"].iter().any(|top| real == Path::new(top));
        let is_hidden = self.hidden.iter().any(|hidden| real.starts_with(hidden));
        !holds_secrets && !is_too_wide && !is_hidden && !folders::is_made_anew(real)
    }

    /// For programs and settings, which would later count outside. The workspace's own, such as `.venv/bin`, stay usable.
    fn protect_if_shared(&mut self, real: &Path) {
        let is_checkout = |open: &Path| open == self.project || disk::has_entry(&open.join(".git"));
        let is_in_workspace = self.write.iter().any(|open| real.starts_with(open) && is_checkout(open));
        if self.can_change(real) && !is_in_workspace && real != folders::temporary() {
            let named = self.entries.iter().filter(|entry| entry.starts_with(real));
            let except = named.map(|entry| Paths { start: entry.clone(), globs: Vec::new() }).collect();
            self.protected.push(Protected { except, ..Protected::path(real) });
        }
    }

    fn add_program_folder(&mut self, real: PathBuf) {
        if !self.may_open(&real) {
            return;
        }
        self.protect_if_shared(&real);
        if self.shows(&real) || !disk::is_dir(&real) {
            return;
        }
        for (name, kind) in disk::list(&real) {
            let file = real.join(name);
            if !kind.is_symlink() && Glossary::empty().is_secret_file(&file) {
                self.hidden.push(file);
            }
        }
        self.read.push(real);
    }
}

fn absolute_paths(list: &OsStr) -> Vec<PathBuf> {
    std::env::split_paths(list).filter(|path| path.is_absolute()).collect()
}
