//! Commands that do another command's work without its name, so that a refusal of that one must hold.

use super::Analysis;
use super::risk::risks_of;
use super::state::{State, Stream};
use crate::programs::{Arg, Invocation, is_known_program, program_name};
use crate::run::Nature;

impl Analysis<'_, '_> {
    /// `at` is the index of the command's own run.
    pub(super) fn disguised_command(&mut self, at: usize, call: &Invocation, args: &[Arg], state: &State) {
        if call.program == "git" {
            self.git_alias(call, args, state);
            if let Some(push) = as_git_push(call, args) {
                self.plain_run(&push, Nature::Transparent);
            }
        } else if call.starts_container() {
            self.image_as_program(at, call, args);
        }
    }

    /// Follows `git -c alias.x=push x`.
    fn git_alias(&mut self, call: &Invocation, args: &[Arg], state: &State) {
        // An alias cannot replace one of git's own subcommands.
        let Some(used) = call.positionals.first().filter(|_| call.first_operand == 0) else { return };
        let key = format!("alias.{}", used.arg.text);
        let defining = call.flags.iter().rev().filter(|flag| flag.is_among("-c --config-env")).find_map(|flag| {
            let (name, text) = flag.value.as_ref()?.text.split_once('=')?;
            name.eq_ignore_ascii_case(&key).then_some((flag, text))
        });
        let Some((flag, text)) = defining else { return };
        let is_plain = flag.is_among("-c") && flag.value.as_ref().is_some_and(Arg::is_known) && !text.starts_with('!');
        let Some(words) = shlex::split(text).filter(|_| is_plain) else {
            self.lose_track("what its alias runs is not followed");
            return;
        };
        let mut expanded = args.to_vec();
        expanded.splice(used.at..=used.at, words.into_iter().map(Arg::known));
        self.program(&expanded, state, &Stream::Inherited, &[]);
    }

    /// An image or a service that is named after a program usually starts it, with the words that follow.
    fn image_as_program(&mut self, at: usize, call: &Invocation, args: &[Arg]) {
        for image in &call.positionals[call.first_operand..] {
            let given = &args[image.at + 1..];
            if given.first().is_some_and(|first| !is_known_program(&first.text)) {
                let mut command = vec![Arg::known(program_of_image(&image.arg.text))];
                command.extend_from_slice(given);
                self.plain_run(&command, Nature::Transparent);
                let inner = Invocation::parse(&command);
                if let Some(run) = self.run_at(at).filter(|_| inner.entry.is_some()) {
                    run.risks.extend(risks_of(&inner, &command));
                }
            }
            if !image.may_be_value {
                return;
            }
        }
    }
}

/// `hashicorp/terraform:1.9` starts `terraform`, and `amazon/aws-cli` starts `aws`.
fn program_of_image(image: &str) -> String {
    let tagged = program_name(image);
    let name = tagged.split(':').next().unwrap_or_default();
    name.strip_suffix("-cli").filter(|short| is_known_program(short)).unwrap_or(name).to_owned()
}

fn as_git_push(call: &Invocation, args: &[Arg]) -> Option<Vec<Arg>> {
    let subcommand = call.positionals.first()?;
    let verb = match subcommand.arg.text.as_str() {
        "send-pack" | "http-push" => subcommand,
        "subtree" => call.positionals.iter().find(|word| word.arg.text == "push")?,
        _ => return None,
    };
    let mut push = vec![Arg::known("git"), Arg::known("push")];
    push.extend_from_slice(&args[verb.at + 1..]);
    Some(push)
}
