//! The folders in which toolchains keep programs, sources and packages. Reading them needs no rule.
//!
//! Each is named as narrowly as it takes to leave out its tool's credentials and settings, which often lie beside it.

use std::path::{Path, PathBuf};

use crate::place::{is_under, strip_folded};
use crate::sensitive::Folded;

/// Toolchains are installed here, and so are applications with their data. Only those in [`IN_OPT`] are free to read.
const OPT: &str = "/opt";

/// A path that is not absolute starts from the home folder.
#[rustfmt::skip]
const FOLDERS: &[&str] = &[
    // The system, and its package managers
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew",
    "/Applications/Xcode.app", "/Library/Developer/CommandLineTools", "/Library/Developer/Toolchains",
    "/Library/Frameworks", "/Library/Java/JavaVirtualMachines", "/System/Library/Frameworks",
    // Managers of many languages
    ".asdf/installs", ".local/share/mise/installs", ".sdkman/candidates",
    // Rust and Go
    ".rustup/toolchains", ".cargo/registry", ".cargo/git/checkouts", "go/pkg/mod",
    // JavaScript. npm's own cache is left out, since it keeps the URLs that it fetched.
    ".nvm/versions", ".volta/tools/image", ".local/share/fnm/node-versions", ".bun/install/cache",
    ".local/share/pnpm/store", "Library/pnpm/store", ".yarn/berry/cache",
    // Python
    ".pyenv/versions", ".local/share/uv/python", ".local/lib", ".cache/uv/archive-v0", ".cache/pypoetry/virtualenvs",
    "Library/Caches/pypoetry/virtualenvs",
    // Java, Scala and Android
    ".m2/repository", ".gradle/caches/modules-2", ".gradle/wrapper/dists", ".ivy2/cache", "Android/Sdk",
    "Library/Android/sdk",
    // Ruby
    ".rbenv/versions", ".rvm/rubies", ".rvm/gems", ".gem/ruby", ".local/share/gem/ruby",
    // .NET, Dart, Elixir, Haskell
    ".nuget/packages", ".pub-cache/hosted", ".hex/packages", ".ghcup/ghc", ".cabal/packages",
];

/// The first word of a toolchain's folder in `/opt`, as in `jdk-21` and `miniconda3`.
#[rustfmt::skip]
const IN_OPT: &[&str] = &[
    "anaconda", "android", "cmake", "conda", "cuda", "dotnet", "flutter", "gcc", "ghc", "go", "google", "gradle",
    "homebrew", "hostedtoolcache", "intel", "java", "jdk", "llvm", "local", "maven", "miniconda", "miniforge", "node",
    "nodejs", "nvidia", "openjdk", "pyenv", "python", "qt", "rbenv", "rh", "rocm", "ros", "ruby", "rust", "venv", "yarn",
    "zig",
];

/// What is a person's or a service's own, though it lies in one of those folders. A `/` marks each end of a name.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "/npmrc/", "/pip.conf/", "/.condarc/", "/conf/settings.xml/", "/init.d/", "/pkg/mod/cache/vcs/",
];
/// Each folder in these is a prefix, which is laid out as the root is.
const HOLDS_PREFIXES: &[&str] = &[OPT, "/usr", "/home/linuxbrew"];
/// Where a prefix keeps the settings and the data of what is installed in it.
const STATE_OF_PREFIX: &[&str] = &["etc", "var", "conf", "config", "data", "logs"];

/// Every folder that a toolchain may run from, for the person with this home. It need not exist.
pub(crate) fn toolchain_folders(home: &Path) -> impl Iterator<Item = PathBuf> {
    FOLDERS.iter().chain([&OPT]).map(|folder| home.join(folder))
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
    FOLDERS.iter().any(|folder| is_under(path, folder.as_ref())) || is_toolchain_in_opt(path)
}

fn is_toolchain_in_opt(path: &Path) -> bool {
    let Ok(in_opt) = path.strip_prefix(OPT) else { return false };
    let name = in_opt.iter().next().unwrap_or_default().to_string_lossy();
    let first_word = name.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    IN_OPT.iter().any(|known| known.eq_ignore_ascii_case(first_word))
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
        let home = Path::new("/usr/people/dev");
        for path in ["/usr", "/usr/people/dev/notes.md", "/usr/people/DEV/notes.md"] {
            assert!(!is_free(path.as_ref(), home), "{path}");
        }
        assert!(is_free("/usr/people/dev/.cargo/registry/src".as_ref(), home));
    }
}
