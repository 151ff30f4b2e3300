//! A mode, as the command line names it.

use sayso_gate::Mode;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ModeName {
    /// Ask about what no rule covers
    Manual,
    /// Allow calls unless a rule or a safety check says to ask or deny
    Yolo,
    /// Allow what yolo allows, and refuse what would ask even in yolo
    Afk,
    /// Let only reads run
    Plan,
}

impl ModeName {
    pub fn mode(self) -> Mode {
        match self {
            Self::Manual => Mode::default(),
            Self::Yolo => Mode { yolo: true, ..Mode::default() },
            Self::Afk => Mode { afk: true, ..Mode::default() },
            Self::Plan => Mode { plan: true, ..Mode::default() },
        }
    }
}
