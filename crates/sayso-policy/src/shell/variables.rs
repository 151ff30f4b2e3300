//! Which environment variables matter. A `*` in a name stands for any characters.

use std::path::Path;

use crate::rules::wildcard_matches;

/// Setting one of these changes nothing that a rule cares about.
const HARMLESS: &str = "CI TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE LANG LC_* TZ DEBUG \
    VERBOSE LOG_LEVEL NODE_ENV NODE_NO_WARNINGS RUST_LOG RUST_BACKTRACE RUST_TEST_THREADS CARGO_TERM_COLOR \
    CARGO_INCREMENTAL CARGO_BUILD_JOBS GOOS GOARCH CGO_ENABLED GO111MODULE GOMAXPROCS PYTHONUNBUFFERED \
    PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONUTF8 PYTHONIOENCODING GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS \
    GIT_AUTHOR_* GIT_COMMITTER_* DEBIAN_FRONTEND PORT DO_NOT_TRACK *_TELEMETRY_DISABLED *_TELEMETRY_OPTOUT \
    HEADLESS PYTHONFAULTHANDLER TOKENIZERS_PARALLELISM OMP_NUM_THREADS RUST_MIN_STACK PROPTEST_CASES";

/// These are harmless with a value among `LOG_LEVELS`.
const SWITCHES: &str = "*_DEBUG DEBUG_* *_LOG *_LOG_LEVEL *_VERBOSE *_COLOR";
const LOG_LEVELS: &str = "0 1 true false trace debug info warn error";
/// These are harmless with a value among `SAFE_STAGES`.
const STAGES: &str = "RAILS_ENV RACK_ENV APP_ENV MIX_ENV FLASK_ENV";
const SAFE_STAGES: &str = "test testing";
/// Where an interpreter looks for code.
const CODE_PATHS: &str = "PYTHONPATH NODE_PATH RUBYLIB PERL5LIB";

/// Each names a program to run, which is harmless only if it is `cat`, `true` or none.
const HELPERS: &str = "*PAGER *EDITOR VISUAL";

/// These hold no secret, so printing one is only a read.
const PUBLIC: &str = "@ PATH USER LOGNAME SHELL SHLVL HOSTNAME OSTYPE OLDPWD TMPDIR UID EUID PPID RANDOM SECONDS LINENO \
    BASH_VERSION ZSH_VERSION GOPATH GOROOT *_HOME VIRTUAL_ENV";

/// Probably exported already, or able to load code, so an assignment reaches later programs even without `export`.
const FAR_REACHING: &str = "PATH LD_* DYLD_* GIT_* PYTHON* NODE_* NPM_* npm_* RUBY* PERL* JAVA* RUST* CARGO_* GOPATH \
    GOROOT GOPROXY GOTOOLCHAIN *FLAGS *_OPTIONS *_OPTS *_PROXY *_proxy *_HOME *CONFIG* *PAGER *EDITOR VISUAL SHELL \
    BROWSER CC CXX TMPDIR LESS* SSH_* DOCKER_* GH_* AWS_* SAYSO_* XDG_* POSIXLY_CORRECT VIRTUAL_ENV MANPATH GCONV_PATH";

/// These change how the shell itself reads what follows, or evaluate what they are given. Some are zsh's.
const SHELL_OWN: &str = "IFS CDPATH GLOBIGNORE EXECIGNORE HOME PWD OLDPWD ENV BASH* SHELLOPTS PS4 PROMPT_COMMAND OPTIND \
    RANDOM SRANDOM SECONDS HISTCMD LINENO MAILCHECK UID EUID PPID _ ZDOTDIR NULLCMD READNULLCMD path cdpath fpath";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|pattern| wildcard_matches(pattern, name))
}

/// Whether giving a variable this value changes nothing that a rule cares about. `None` is a value that is not known.
pub fn is_harmless(name: &str, value: Option<&str>) -> bool {
    let is_idle_program = matches!(value, Some("" | "cat" | "true" | ":"));
    let has_value_in = |values| value.is_some_and(|value| is_in(values, value));
    let memory = value.and_then(|value| value.strip_prefix("--max-old-space-size="));
    is_in(HARMLESS, name)
        || (is_idle_program && is_in(HELPERS, name))
        || (has_value_in(LOG_LEVELS) && is_in(SWITCHES, name))
        || (has_value_in(SAFE_STAGES) && is_in(STAGES, name))
        || (name == "NODE_OPTIONS" && memory.is_some_and(|megabytes| megabytes.parse::<u32>().is_ok()))
}

/// Whether it only has an interpreter look for code under the working folder.
pub(super) fn is_project_path(name: &str, value: Option<&str>, here: Option<&Path>) -> bool {
    let stays_inside = |folder: &str| {
        let starts_here =
            !folder.starts_with(['/', '~']) || here.is_some_and(|here| Path::new(folder).starts_with(here));
        starts_here && !folder.contains("..")
    };
    is_in(CODE_PATHS, name) && value.is_some_and(|folders| folders.split(':').all(stays_inside))
}

pub(super) fn is_public(name: &str) -> bool {
    is_in(PUBLIC, name) || is_in(HARMLESS, name)
}

pub(super) fn is_far_reaching(name: &str) -> bool {
    is_in(FAR_REACHING, name)
}

pub(super) fn is_shell_own(name: &str) -> bool {
    is_in(SHELL_OWN, name)
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
