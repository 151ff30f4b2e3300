//! Where Sayso's files are.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sayso_policy::{Glossary, Place, disk, resolve, try_resolve};

use crate::gate::GateError;
use crate::link_files::guarded_by_links;
use crate::own_program::own_program;
use crate::team_settings::TeamSettings;

/// The name of the small program that only relays a hook. It lies beside `sayso`.
pub const HOOK_PROGRAM: &str = "sayso-hook";

/// The name of the program that runs a command in the sandbox. It lies beside `sayso` too.
pub const RUN_PROGRAM: &str = "sayso-run";
/// The name of a link to that program, for an agent that passes each command to a program of the person's choice.
pub const PREFIX_LINK: &str = "sayso-prefix";

/// A browser keeps its pairing for one address, so the web inbox's port should stay the same.
pub const USUAL_WEB_PORT: u16 = 7420;

/// One person's Sayso: their settings, and what the gate has stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    /// The person's home folder.
    pub user: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    /// The tool names and files of the agents that this person may use. It starts empty.
    pub glossary: &'static Glossary,
}

impl Home {
    /// `SAYSO_HOME` if it is set, else the XDG folders under `HOME`.
    pub fn from_env() -> Result<Self, GateError> {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let Some(user) = std::env::home_dir().filter(|home| home.is_absolute()) else {
            return Err(GateError::Unavailable("HOME is not set. Set it to your home folder".to_owned()));
        };
        if let Some(folder) = set("SAYSO_HOME") {
            return Ok(Self::in_folder(&resolve(&folder), user));
        }
        let xdg = |name, usual| {
            let base = set(name).filter(|path| path.is_absolute());
            base.unwrap_or_else(|| user.join(usual)).join("sayso")
        };
        let config = xdg("XDG_CONFIG_HOME", ".config");
        let data = xdg("XDG_DATA_HOME", ".local/share");
        Ok(Self { user, config, data, glossary: Glossary::empty() })
    }

    pub fn in_folder(folder: &Path, user: PathBuf) -> Self {
        Self { user, config: folder.to_owned(), data: folder.to_owned(), glossary: Glossary::empty() }
    }

    pub fn policy_file(&self) -> PathBuf {
        self.config.join("policy.toml")
    }

    /// The person's own rules for one project. They lie outside it, where nothing can commit them.
    pub fn private_policy_file(&self, project: &Path) -> PathBuf {
        let digest = sayso_policy::digest(&project.to_string_lossy());
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        self.config.join("projects").join(format!("{name:.40}-{digest:.16}.toml"))
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// What a path in `config.toml` means: `~/` is the home, and a relative one starts beside that file.
    pub fn path_in_config(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => self.user.join(rest),
            Err(_) => self.config.join(path),
        }
    }

    /// The links to other machines' gates.
    pub fn links_file(&self) -> PathBuf {
        self.config.join("links.toml")
    }

    /// The private key that signs this person's answers to a team.
    pub fn team_key_file(&self) -> PathBuf {
        self.data.join("team.key")
    }

    /// The tokens of MCP servers that this person has logged in to.
    pub fn mcp_logins_folder(&self) -> PathBuf {
        self.data.join("mcp-logins")
    }

    /// The built-in agent's conversations. They are not masked, since a resumed one needs its text.
    pub fn sessions_file(&self) -> PathBuf {
        self.data.join("sessions.db")
    }

    pub fn store_file(&self) -> PathBuf {
        self.data.join("sayso.db")
    }

    /// The sandbox's own folder.
    pub fn sandbox_folder(&self) -> PathBuf {
        self.data.join("sandbox")
    }

    /// Has a file for each port that the web inbox has been served on, named by its number.
    pub fn web_addresses_folder(&self) -> PathBuf {
        self.data.join("web/addresses")
    }

    /// The ports for which a browser may hold a pairing.
    pub fn web_ports(&self) -> io::Result<Vec<u16>> {
        let mut ports = vec![USUAL_WEB_PORT];
        let files = match self.web_addresses_folder().read_dir() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(ports),
            files => files?,
        };
        for file in files {
            ports.extend(file?.file_name().to_string_lossy().parse::<u16>().ok());
        }
        Ok(ports)
    }

    pub fn checkpoints_folder(&self) -> PathBuf {
        self.data.join("checkpoints")
    }

    /// `sayso install` makes this file. With it, checkpoints are on unless `config.toml` says otherwise.
    pub fn checkpoints_switch(&self) -> PathBuf {
        self.data.join("checkpoints-on")
    }

    /// A prefix takes no arguments, so its place is what tells it the data folder.
    pub fn prefix_link(&self) -> PathBuf {
        self.data.join(PREFIX_LINK)
    }

    /// Lists the settings files that hold a hook, one a line. An agent can keep them anywhere.
    pub fn hooked_list(&self) -> PathBuf {
        self.data.join("hooked-files")
    }

    /// The place of a session that started in `start`, with Sayso's own files protected.
    pub fn place(&self, start: &Path) -> Place {
        let mut place = Place::new(start, &self.user).with_glossary(self.glossary);
        place.protect(&self.config);
        place.protect(&self.data);
        // Each may be a link to somewhere else.
        for file in [self.policy_file(), self.config_file(), self.links_file(), self.team_key_file()] {
            place.protect(&file);
        }
        place.keep_secret(&self.team_key_file());
        place.keep_secret(&self.mcp_logins_folder());
        place.keep_secret(&self.sessions_file());
        place.keep_secret(&self.sessions_file().with_extension("db-wal"));
        match TeamSettings::secret_files(self) {
            Ok(files) => {
                for file in files {
                    place.keep_secret(&file);
                }
            }
            Err(why) => place.add_doubt(why),
        }
        match guarded_by_links(self) {
            Ok(files) => {
                for file in files {
                    place.protect(&file);
                }
            }
            Err(why) => place.add_doubt(why),
        }
        match own_program() {
            Ok(program) => {
                place.protect(program);
                place.protect(&program.with_file_name(HOOK_PROGRAM));
                place.protect(&program.with_file_name(RUN_PROGRAM));
            }
            Err(error) => place.add_doubt(format!("Sayso's own program could not be found: {error}")),
        }
        let list = self.hooked_list();
        match disk::read(&list) {
            Ok(files) => {
                for file in String::from_utf8_lossy(&files.unwrap_or_default()).lines() {
                    place.protect(file.as_ref());
                }
            }
            Err(error) => place.add_doubt(format!("{} could not be read: {error}", list.display())),
        }
        place
    }
}

/// The project that a workspace belongs to: for a git worktree, its main checkout. If that cannot be told, it is the
/// workspace itself.
pub fn project_of(root: &Path) -> PathBuf {
    main_checkout(root).ok().flatten().unwrap_or_else(|| root.to_owned())
}

/// The same for a place that calls are judged in, which is left in doubt if its project cannot be told.
pub(crate) fn project_or_doubt(place: &mut Place) -> PathBuf {
    let main = main_checkout(place.root()).unwrap_or_else(|error| {
        place.add_doubt(format!("the project of {} could not be told: {error}", place.root().display()));
        None
    });
    main.unwrap_or_else(|| place.root().to_owned())
}

/// `None` if the folder is no worktree.
pub(crate) fn main_checkout(worktree: &Path) -> io::Result<Option<PathBuf>> {
    let pointer = worktree.join(".git");
    let Some(admin) = path_in(&pointer, "gitdir:")? else { return Ok(None) };
    let admin = try_resolve(&worktree.join(admin))?;
    // A folder can claim to be any project's worktree, so the project must say so too.
    let Some(back) = path_in(&admin.join("gitdir"), "")? else { return Ok(None) };
    if try_resolve(&admin.join(back))? != pointer {
        return Ok(None);
    }
    let worktrees = admin.parent().filter(|folder| folder.ends_with("worktrees"));
    let Some(common) = worktrees.and_then(Path::parent) else { return Ok(None) };
    let project = if common.ends_with(".git") { common.parent() } else { Some(common) };
    Ok(project.map(Path::to_owned))
}

/// The path that one of git's files holds after `label`.
fn path_in(file: &Path, label: &str) -> io::Result<Option<PathBuf>> {
    if !disk::metadata(file)?.is_some_and(|found| found.is_file()) {
        return Ok(None);
    }
    let text = disk::read(file)?.unwrap_or_default();
    let path = text.strip_prefix(label.as_bytes()).map(<[u8]>::trim_ascii);
    Ok(path.map(|path| OsStr::from_bytes(path).into()))
}
