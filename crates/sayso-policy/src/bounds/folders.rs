//! The folders that are open to every confined command. A path that is not absolute starts from the home folder.
//!
//! Each is named as narrowly as it takes to leave out credentials. Those that can be written hold no program on `PATH`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::{Bounds, Protected, settings};
use crate::disk;
use crate::place::{is_under, resolve};
use crate::toolchains::{self, toolchain_folders};

/// These come on top of [`toolchain_folders`].
#[rustfmt::skip]
const SYSTEM: &[&str] = &["/etc", "/sys", "/nix", "/libx32", "/snap", "/var/lib/dpkg", "/var/cache/fontconfig"];
/// The sandbox has its own.
const MADE_ANEW: &[&str] = &["/proc", "/dev"];

#[rustfmt::skip]
const INSTALLATIONS: &[&str] = &[
    // Managers of many languages
    ".asdf", ".local/share/mise", ".local/state/mise", ".sdkman", ".nix-profile", ".local/bin", ".linuxbrew",
    // Rust and Go
    ".rustup", ".cargo/bin", ".cargo/env", "go/bin", "sdk", ".goenv",
    // JavaScript
    ".nvm", ".volta", ".fnm", ".local/share/fnm", ".nodenv", ".bun/bin", ".bun/install/global", ".deno/bin",
    ".npm-global", ".local/share/pnpm/global", ".local/share/pnpm/.tools", ".yarn/bin", ".config/yarn/global",
    ".cache/node/corepack",
    // Python
    ".pyenv", ".local/share/uv/tools", ".local/share/pipx", ".local/pipx", ".local/share/pypoetry",
    ".local/share/virtualenvs", ".virtualenvs", ".rye/py", ".rye/self", ".rye/shims", ".pixi/bin", ".pixi/envs",
    "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".conda/envs",
    // Others
    ".rbenv", ".rvm", ".ghcup", ".cabal/bin", ".opam", ".elan", ".juliaup", ".jenv", ".jdks", ".gradle/jdks",
    ".dotnet/sdk", ".dotnet/shared", ".dotnet/host", ".dotnet/packs", ".dotnet/tools", ".mix/archives",
    // Browsers for tests
    ".cache/ms-playwright", ".cache/puppeteer", ".cache/Cypress", ".cache/selenium",
];

const HOMEBREW: &[&str] = &["/opt/homebrew", "/usr/local/Homebrew", "/home/linuxbrew"];

#[rustfmt::skip]
const CACHES: &[&str] = &[
    // Rust, Go and C
    ".cargo/registry", ".cargo/git", "go/pkg/mod", "go/pkg/sumdb", ".cache/go-build", ".cache/golangci-lint",
    ".cache/ccache", ".cache/sccache", ".cache/zig",
    // JavaScript
    ".npm/_cacache", ".npm/_npx", ".local/share/pnpm/store", ".cache/pnpm", ".cache/yarn", ".yarn/berry",
    ".bun/install/cache", ".cache/deno", ".cache/node-gyp",
    // Python
    ".cache/pip", ".cache/uv", ".cache/pypoetry", ".cache/pdm",
    // Java and Scala
    ".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper", ".ivy2/cache", ".cache/coursier",
    // .NET, PHP, Ruby, Dart, Elixir, Haskell
    ".nuget/packages", ".cache/composer", ".bundle/cache", ".pub-cache/hosted", ".hex/packages", ".cabal/packages",
];

/// How the paths end of the caches from which `npx` and `pnpm dlx` start programs, often an agent's MCP servers.
const CACHES_OF_PROGRAMS: &[&str] = &["_npx", "pnpm"];

/// With these, commands inside and outside take turns at cargo's caches.
pub(super) const CARGO_LOCKS: &[&str] =
    &[".package-cache", ".package-cache-mutate", ".global-cache", ".global-cache-journal"];

/// Programs keep their logs and their state here, and some fail if they cannot.
#[rustfmt::skip]
const SCRATCH: &[&str] = &[
    ".cache", ".config", ".local/state", ".local/share", ".npm", ".yarn", ".gradle", ".m2", ".dotnet", ".nuget", ".pki",
];

/// These matter to one who runs as root, or is in the right group.
#[rustfmt::skip]
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/security/opasswd", "/etc/sudoers",
    "/etc/sudoers.d", "/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private", "/etc/letsencrypt", "/etc/krb5.keytab",
    "/etc/wireguard", "/etc/openvpn", "/etc/ipsec.secrets", "/etc/NetworkManager/system-connections",
    "/etc/wpa_supplicant", "/etc/kubernetes", "/etc/rancher", "/etc/docker", "/etc/credstore", "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d", "/etc/mysql/debian.cnf", "/etc/nix/netrc",
];

static TEMPORARY: LazyLock<PathBuf> = LazyLock::new(|| Path::new("/tmp").canonicalize().unwrap_or("/tmp".into()));

pub(crate) fn temporary() -> &'static Path {
    &TEMPORARY
}

/// Whether every confined command can read a resolved path outside the workspace.
pub(crate) fn is_readable(real: &Path, home: &Path) -> bool {
    let is_system = is_in(SYSTEM, real, home) && !real.starts_with(home) && !is_in(SYSTEM_SECRETS, real, home);
    is_system
        || is_made_anew(real)
        || toolchains::is_free(real, home)
        || (is_in(INSTALLATIONS, real, home) && !toolchains::is_kept_back(real, home))
        || is_writable(real, home)
        || settings::files(home).any(|file| file == real)
}

/// The same for writing.
pub(crate) fn is_writable(real: &Path, home: &Path) -> bool {
    is_in(CACHES, real, home) || is_made_anew(real)
}

/// Whether a resolved path is in a folder that all confined commands can write to.
pub fn is_shared_by_commands(real: &Path, home: &Path) -> bool {
    let is_temporary = real.starts_with(temporary()) && !real.starts_with(home);
    is_temporary || is_in(CACHES, real, home)
}

/// Whether commands must not share this cache with the user. Its tool fills a new one from its other caches.
pub fn is_cache_of_programs(cache: &Path) -> bool {
    CACHES_OF_PROGRAMS.iter().any(|ending| cache.ends_with(ending))
}

/// Whether a resolved path belongs to the system or to a manager of programs, many of which are git checkouts.
pub fn is_installed(real: &Path, home: &Path) -> bool {
    [SYSTEM, INSTALLATIONS, HOMEBREW].iter().any(|list| is_in(list, real, home))
}

pub(crate) fn is_made_anew(real: &Path) -> bool {
    MADE_ANEW.iter().any(|folder| real.starts_with(folder))
}

fn is_in(list: &[&str], real: &Path, home: &Path) -> bool {
    let in_home = real.strip_prefix(home).ok();
    list.iter().any(|folder| real.starts_with(folder) || in_home.is_some_and(|rest| rest.starts_with(folder)))
}

/// Those that exist.
pub(crate) fn system_secrets() -> Vec<PathBuf> {
    let real_path = |path: &Path| Some(resolve(path)).filter(|real| disk::exists(real));
    SYSTEM_SECRETS.iter().filter_map(|path| disk::unless_closed(|| real_path(path.as_ref()))?).collect()
}

/// Whether it belongs to the user that the gate runs as, or that cannot be told.
pub(crate) fn is_users_own(path: &Path) -> bool {
    let owner = disk::entry_metadata(path).ok().flatten().map(|found| found.uid());
    owner.is_none_or(|owner| owner == rustix::process::geteuid().as_raw())
}

impl Bounds {
    pub(crate) fn add_usual_folders(&mut self) {
        let home = self.home.clone();
        for cache in CACHES {
            let real = self.reach(&home.join(cache));
            self.caches.extend(real);
        }
        let of_toolchains = toolchain_folders(&home);
        for folder in SYSTEM.iter().chain(INSTALLATIONS).map(|folder| home.join(folder)).chain(of_toolchains) {
            let is_in_cache = self.caches.iter().any(|cache| is_under(&folder, cache));
            if !is_in_cache && let Some(real) = self.reach_existing(&folder).filter(|real| !home.starts_with(real)) {
                self.read.push(real);
            }
        }
        if let Some(cargo) = self.reach_existing(&home.join(".cargo")) {
            self.entries.extend(CARGO_LOCKS.iter().map(|name| cargo.join(name)));
        }
        for folder in SCRATCH.iter().map(|folder| home.join(folder)) {
            let is_link = self.links.iter().any(|link| folder.starts_with(&link.path));
            if !is_link && !self.shows(&folder) {
                self.scratch.push(folder);
            }
        }
        // A plain `tmux` outside runs what the server at this name tells it to.
        let user = rustix::process::getuid().as_raw();
        self.protected.push(Protected::path(temporary().join(format!("tmux-{user}/default"))));
    }
}
