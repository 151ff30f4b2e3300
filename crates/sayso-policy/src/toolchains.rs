//! The folders in which toolchains keep programs, sources and packages. Reading them needs no rule.
//!
//! Each is named as narrowly as it takes to leave out its tool's credentials and settings, which often lie beside it.

use std::path::{Path, PathBuf};

use crate::place::{is_under, strip_folded};
use crate::sensitive::Folded;

/// What a toolchain keeps in a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    /// Programs and their own sources, which change only when a person installs something.
    Installation,
    /// Packages, which an ordinary build adds to.
    PackageCache,
}

/// Folders of one kind. A path that is not absolute starts from the home folder.
struct Group {
    holds: Holds,
    paths: &'static [&'static str],
}

#[rustfmt::skip]
const TABLE: &[Group] = &[
    Group { holds: Holds::Installation, paths: &[
        // The system, and its package managers
        "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store", "/gnu/store",
        "/home/linuxbrew/.linuxbrew", "/Applications/Xcode.app", "/Library/Developer/CommandLineTools",
        "/Library/Developer/Toolchains", "/Library/Frameworks", "/Library/Java/JavaVirtualMachines",
        "/System/Library/Frameworks",
        // Managers of many languages
        ".asdf/installs", ".local/share/mise/installs", ".sdkman/candidates",
        // Rust, Haskell, Ruby, Android
        ".rustup/toolchains", ".ghcup/ghc", ".rbenv/versions", ".rvm/rubies", "Android/Sdk", "Library/Android/sdk",
        // JavaScript
        ".nvm/versions", ".volta/tools/image", ".local/share/fnm/node-versions",
        // Python
        ".pyenv/versions", ".local/share/uv/python", ".local/lib",
    ] },
    Group { holds: Holds::PackageCache, paths: &[
        // Rust and Go
        ".cargo/registry", ".cargo/git/checkouts", "go/pkg/mod",
        // JavaScript. npm's own cache is left out, since it keeps the URLs that it fetched.
        ".bun/install/cache", ".local/share/pnpm/store", "Library/pnpm/store", ".yarn/berry/cache",
        // Python
        ".cache/uv/archive-v0", ".cache/pypoetry/virtualenvs", "Library/Caches/pypoetry/virtualenvs",
        // Java and Scala
        ".m2/repository", ".gradle/caches/modules-2", ".gradle/wrapper/dists", ".ivy2/cache",
        // .NET, Ruby, Dart, Elixir, Haskell
        ".nuget/packages", ".gem/ruby", ".local/share/gem/ruby", ".rvm/gems", ".pub-cache/hosted", ".hex/packages",
        ".cabal/packages",
    ] },
];

/// What is a person's or a service's own, though it lies in one of those folders. A `/` marks each end of a name.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "/npmrc/", "/pip.conf/", "/.condarc/", "/conf/settings.xml/", "/init.d/", "/pkg/mod/cache/vcs/",
];
/// Each folder in these is a prefix, which is laid out as the root is.
const HOLDS_PREFIXES: &[&str] = &["/opt", "/usr", "/home/linuxbrew"];
/// Where a prefix keeps the settings and the data of what is installed in it.
const STATE_OF_PREFIX: &[&str] = &["etc", "var", "conf", "config", "data", "logs"];

/// One folder of a toolchain. It need not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolchainFolder {
    pub path: PathBuf,
    pub holds: Holds,
}

/// Every such folder, for the person with this home.
pub fn toolchain_folders(home: &Path) -> Vec<ToolchainFolder> {
    let mut folders = Vec::new();
    for group in TABLE {
        folders.extend(group.paths.iter().map(|path| ToolchainFolder { path: home.join(path), holds: group.holds }));
    }
    folders
}

/// Whether a resolved path is a toolchain's, and not its settings.
pub(crate) fn is_free(real: &Path, home: &Path) -> bool {
    is_in_table(real, home) && !is_settings(real)
}

/// Whether a resolved path is in a toolchain's folder, and still not free to read.
pub(crate) fn is_kept_back(real: &Path, home: &Path) -> bool {
    is_in_table(real, home) && is_settings(real)
}

fn is_in_table(real: &Path, home: &Path) -> bool {
    // A home may itself be under `/usr` or `/opt`. A service's may be the root.
    let has_own_home = home.parent().is_some();
    if home.starts_with(real) {
        return false;
    }
    let path = match real.strip_prefix(home) {
        Ok(in_home) if has_own_home => in_home,
        _ if has_own_home && strip_folded(real, home).is_some() => return false,
        _ => real,
    };
    TABLE.iter().flat_map(|group| group.paths).any(|folder| is_under(path, folder.as_ref()))
}

fn is_settings(real: &Path) -> bool {
    let in_prefixes = HOLDS_PREFIXES.iter().find_map(|folder| real.strip_prefix(folder).ok());
    // As in `/opt/etc` and `/opt/homebrew/etc`.
    let mut first_names = in_prefixes.into_iter().flatten().take(2);
    let is_state = first_names.any(|name| STATE_OF_PREFIX.iter().any(|state| name.eq_ignore_ascii_case(state)));
    is_state || Folded::of(real).name_matching(SETTINGS).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_under_a_system_folder_is_not_free() {
        let home = Path::new("/opt/people/dev");
        for path in ["/opt", "/opt/people/dev/notes.md", "/opt/people/DEV/notes.md"] {
            assert!(!is_free(path.as_ref(), home), "{path}");
        }
        assert!(is_free("/opt/people/dev/.cargo/registry/src".as_ref(), home));
    }

    #[test]
    fn every_package_cache_is_in_the_home() {
        let home = Path::new("/home/dev");
        for folder in toolchain_folders(home) {
            assert!(folder.holds == Holds::Installation || folder.path.starts_with(home), "{folder:?}");
        }
    }
}
