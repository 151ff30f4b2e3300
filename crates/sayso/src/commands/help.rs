//! The help: the commands grouped by job, and examples after a mistake.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Command, CommandFactory};

use super::Cli;

/// The commands for one job.
pub(super) struct Group {
    pub title: &'static str,
    names: &'static [&'static str],
}

/// The order of `--help` and of the man page. A test sees that each command is here once.
pub(super) const GROUPS: &[Group] = &[
    Group { title: "Set up", names: &["demo", "install", "uninstall", "doctor"] },
    Group { title: "Answer requests", names: &["inbox", "web", "pending", "approve", "reject", "away", "back"] },
    Group { title: "Take changes back", names: &["changes", "undo"] },
    Group {
        title: "Decide what asks",
        names: &["check", "tools", "import", "suggest", "trust", "grants", "revoke", "mode"],
    },
    Group { title: "Keep the audit log", names: &["log", "stats", "verify", "prune"] },
    Group { title: "Gate other programs", names: &["exec", "mcp", "acp", "agent", "hook"] },
    Group { title: "Work across machines", names: &["link", "team"] },
    Group { title: "Sayso itself", names: &["daemon", "info", "schema", "completions", "man", "help"] },
];

impl Group {
    pub fn commands<'a>(&self, root: &'a Command) -> impl Iterator<Item = &'a Command> {
        self.names.iter().filter_map(|name| root.find_subcommand(name))
    }
}

/// Prints the help, the version or the mistake for words that are no command to run.
///
/// They are parsed once more, so that a command that does run never pays for laying out the help.
pub fn explain(words: &[OsString], first_error: clap::Error) -> ExitCode {
    let mut root = grouped(Cli::command());
    let error = root.try_get_matches_from_mut(words).err().unwrap_or(first_error);
    let is_mistake = error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    // Nothing is left to do about a closed pipe.
    if error.print().is_ok()
        && is_mistake
        && let Some(examples) = command_named(&root, words).get_after_help()
    {
        eprintln!("\n{examples}");
    }
    u8::try_from(error.exit_code()).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// Clap has only one heading for all commands, so their list goes into its template.
fn grouped(root: Command) -> Command {
    let mut built = root.clone();
    built.build();
    let built = built.mut_subcommand("help", |help| help.about("Show a command's options and examples"));
    let width = built.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();
    let heading = root.get_styles().get_header();
    let literal = root.get_styles().get_literal();
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for group in GROUPS {
        template += &format!("\n{heading}{}:{heading:#}\n", group.title);
        for command in group.commands(&built) {
            let about = command.get_about().cloned().unwrap_or_default();
            template += &format!("  {literal}{:width$}{literal:#}  {about}\n", command.get_name());
        }
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    root.help_template(template)
}

/// The innermost command that the words start with.
fn command_named<'a>(root: &'a Command, words: &[OsString]) -> &'a Command {
    let mut command = root;
    for word in words.iter().skip(1) {
        let Some(inner) = command.find_subcommand(word) else { break };
        command = inner;
    }
    command
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::commands::with_wire_command;

    fn built() -> Command {
        let mut root = Cli::command();
        root.build();
        root
    }

    /// Each example's words, up to a redirect or the remark beside it.
    fn examples_of(command: &Command) -> Vec<Vec<OsString>> {
        let help = command.get_after_help().cloned().unwrap_or_default().to_string();
        let mut examples = Vec::new();
        for line in help.lines().filter(|line| line.starts_with("  sayso ")) {
            let example = line.trim().split("   ").next().unwrap();
            let words = shlex::split(example).unwrap().into_iter().take_while(|word| word != ">");
            examples.push(with_wire_command(words.map(OsString::from).collect()));
        }
        examples
    }

    fn check_examples(command: &Command, path: &[OsString]) {
        let examples = examples_of(command);
        assert!(examples.iter().any(|words| words.starts_with(path)), "{path:?} has no example");
        for words in examples {
            if let Err(error) = Cli::try_parse_from(&words) {
                panic!("{words:?}: {error}");
            }
        }
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help") {
            check_examples(inner, &[path, &[inner.get_name().into()]].concat());
        }
    }

    #[test]
    fn each_command_is_in_one_group() {
        let root = built();
        let mut commands: Vec<&str> = root.get_subcommands().map(Command::get_name).collect();
        let mut listed: Vec<&str> = GROUPS.iter().flat_map(|group| group.names).copied().collect();
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);
    }

    #[test]
    fn each_command_has_examples_that_parse() {
        check_examples(&built(), &["sayso".into()]);
    }

    #[test]
    fn the_list_of_commands_fits_80_columns() {
        for line in grouped(Cli::command()).term_width(0).render_help().to_string().lines() {
            assert!(line.len() <= 80, "{line}");
        }
    }
}
