//! Where zsh gives the same words other values than bash does, or evaluates what bash takes as it is.

use super::Analysis;
use super::dialect::Dialect;
use super::expand::BLANKS;
use super::glob::WILDCARDS;
use super::state::State;
use super::tree::{Node, Piece, Quoting, Word};
use crate::programs::Arg;

/// Builtins and keywords that bash does not have, and that change the shell or run something.
#[rustfmt::skip]
pub(super) const BUILTINS: &[&str] = &[
    "-", "noglob", "nocorrect", "repeat", "foreach", "print", "pushln", "getln", "integer", "float", "private", "r",
    "functions", "unfunction", "unhash", "unsetopt", "disable", "sched", "vared", "zcompile", "zformat", "zle",
    "zparseopts", "zregexparse", "zstyle", "bindkey",
];
/// An assignment to one of these changes what a later word runs.
#[rustfmt::skip]
pub(super) const STEERING_VARIABLES: &[&str] = &[
    "argv", "aliases", "galiases", "saliases", "functions", "commands", "options", "nameddirs", "module_path",
    "MODULE_PATH", "FPATH", "fpath", "cdpath", "histchars", "HISTCHARS", "PROMPT4", "ARGV0", "STTY", "TMPPREFIX",
    "NULLCMD", "READNULLCMD", "KEYBOARD_HACK", "chpwd_functions", "precmd_functions", "preexec_functions",
    "zshexit_functions",
];
/// What is assigned to one of these is evaluated.
#[rustfmt::skip]
pub(super) const INTEGER_VARIABLES: &[&str] = &[
    "COLUMNS", "LINES", "SHLVL", "HISTSIZE", "SAVEHIST", "FUNCNEST", "KEYTIMEOUT", "LISTMAX", "GID", "EGID", "ERRNO",
    "TRY_BLOCK_ERROR", "TRY_BLOCK_INTERRUPT", "ZLE_RPROMPT_INDENT", "MBEGIN", "MEND",
];

impl Analysis<'_, '_> {
    /// The dialect without zsh, if zsh must be followed apart here, since it neither splits nor globs a variable.
    pub(super) fn dialect_that_splits(&self, node: &Node, state: &State) -> Option<Dialect> {
        let others = self.dialect.besides_zsh()?;
        let differs = node.own_pieces().any(|piece| self.is_split_by_bash(piece, state));
        differs.then_some(others)
    }

    fn is_split_by_bash(&self, piece: &Piece, state: &State) -> bool {
        let Piece::Variable { name, quoting: Quoting::Bare } = piece else { return false };
        let Some(value) = self.known_variable(name, state) else { return false };
        value.literal().is_some_and(|text| text.contains(BLANKS) || text.contains(WILDCARDS))
    }

    /// Follows the arguments of a builtin that are arithmetic in zsh.
    pub(super) fn evaluate_as_zsh(&mut self, builtin: &str, args: &[Arg], state: &State) {
        match builtin {
            "exit" | "return" | "break" | "continue" | "shift" => {
                for arg in args {
                    self.evaluate_argument(arg, state);
                }
            }
            "test" | "[" => {
                for [flag, operand] in args.array_windows() {
                    let may_assign = operand.text.contains('=') && operand.text.contains(char::is_alphabetic);
                    if flag.literal() == Some("-t") || (flag.may_hide_flag() && may_assign) {
                        self.evaluate_argument(operand, state);
                    }
                }
            }
            "printf" => self.evaluate_printf(args, state),
            _ => {}
        }
    }

    fn evaluate_printf(&mut self, args: &[Arg], state: &State) {
        let mut args = args.iter().skip_while(|arg| arg.text == "--");
        let Some(format) = args.next().and_then(Arg::literal).filter(|format| *format != "-v") else { return };
        let slots = slots_of(format);
        if !slots.contains(&Slot::Number) {
            return;
        }
        // `%2$d` picks its argument, and an escape may spell a `%`.
        let mut order_is_lost = format.contains('$') || format.contains("\\x") || format.contains("\\0");
        for (arg, slot) in args.zip(slots.iter().cycle()) {
            order_is_lost |= arg.may_split();
            if order_is_lost || *slot == Slot::Number {
                self.evaluate_argument(arg, state);
            }
        }
    }
}

/// What a format of `printf` makes of one argument.
#[derive(PartialEq)]
enum Slot {
    Text,
    Number,
}

fn slots_of(format: &str) -> Vec<Slot> {
    let mut slots = Vec::new();
    let mut characters = format.chars();
    while characters.any(|c| c == '%') {
        for c in characters.by_ref() {
            match c {
                '*' => slots.push(Slot::Number),
                '0'..='9' | '-' | '+' | ' ' | '#' | '.' | '\'' | '$' | 'h' | 'l' | 'L' => {}
                '%' => break,
                conversion => {
                    slots.push(if "sbqc".contains(conversion) { Slot::Text } else { Slot::Number });
                    break;
                }
            }
        }
    }
    slots
}

/// Whether the values put a `..` between bare braces. zsh looks for sequences last, so `{1\..3}` is one.
pub(super) fn spells_sequence<'a>(word: &Word, values: impl Iterator<Item = &'a Arg>) -> bool {
    let opens = |piece: &Piece| matches!(piece, Piece::Text { text, quoting: Quoting::Bare } if text.contains('{'));
    if !word.pieces.iter().any(opens) {
        return false;
    }
    let text: String = values.map(|value| value.text.as_str()).collect();
    text.split('{').skip(1).any(|rest| rest.split_once('}').is_some_and(|(inner, _)| inner.contains("..")))
}

/// Whether zsh makes a path of this bare text at the start of a word: `=ls` is where `ls` is, and `""~` is home.
pub(super) fn expands_at_start(text: &str, more_follows: bool) -> bool {
    match text.strip_prefix('=') {
        Some("") => more_follows,
        Some(name) => !name.starts_with(['=', '~']),
        None => text.starts_with('~'),
    }
}
