//! Reads the expression of `find`, which is a language of its own.

use super::arg::{Arg, Value};
use super::table::{Class, Entry, Role};

#[derive(Default)]
pub(crate) struct Search<'args> {
    pub roots: Vec<&'args Arg>,
    /// Every path found has a name that fits one of these. Empty if any name may come.
    pub names: Vec<String>,
    /// What `-exec` and its kin run, and whether in the found file's own folder.
    pub commands: Vec<(&'args [Arg], bool)>,
    pub paths: Vec<(Role, &'args Arg)>,
    pub risky: Vec<&'args str>,
    /// It prints something other than whole paths.
    pub prints_more: bool,
    pub null_separated: bool,
    pub follows_links: bool,
}

/// `None` if a word is not in the table, or cannot be told.
pub(crate) fn parse<'args>(args: &'args [Arg], entry: &Entry) -> Option<Search<'args>> {
    let mut search = Search::default();
    let (mut rest, mut in_expression, mut acted, mut is_plain) = (args.get(1..)?, false, false, true);
    let mut negated = false;
    while let Some((arg, tail)) = rest.split_first() {
        rest = tail;
        let Some(word) = arg.literal().filter(|word| word.starts_with('-') || ["(", ")", "!", ","].contains(word))
        else {
            (!in_expression).then(|| search.roots.push(arg))?;
            continue;
        };
        in_expression |= !["-H", "-L", "-P", "-E", "-x", "-s"].contains(&word);
        match word {
            "!" | "-not" => {
                negated = true;
                continue;
            }
            "(" | ")" | "," | "-o" | "-or" => is_plain = false,
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let ends = |at: &usize| rest[*at].text == ";" || rest[*at].text == "+" && rest[at - 1].text == "{}";
                let end = (1..rest.len()).find(ends)?;
                // A word that cannot be told might be the `;` that ends the command early.
                rest[..end].iter().all(Arg::is_known).then_some(())?;
                search.commands.push((&rest[..end], word.ends_with("dir")));
                (rest, acted, search.prints_more) = (&rest[end + 1..], true, true);
            }
            _ => {
                let spec = entry.flag(word)?;
                search.risky.extend((spec.class == Class::Risky).then_some(word));
                search.follows_links |= ["-L", "-follow"].contains(&word);
                search.null_separated |= word == "-print0";
                search.prints_more |= ["-printf", "-ls"].contains(&word);
                acted |= word.starts_with("-print") || spec.class == Class::Risky;
                if let Some(role) = spec.value {
                    let (value, tail) = rest.split_first()?;
                    (!matches!(value.value, Value::Unknown { splits: true, .. })).then_some(())?;
                    rest = tail;
                    search.paths.push((role, value));
                    let is_simple = value.is_known() && !value.text.contains(['{', '[', '\\', '/', '!', '#', ' ']);
                    if word == "-name" && !negated && !acted && is_simple {
                        search.names = vec![value.text.clone()];
                    }
                }
            }
        }
        negated = false;
    }
    if !is_plain {
        search.names.clear();
    }
    Some(search)
}
