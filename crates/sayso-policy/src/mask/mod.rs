//! Hides keys and passwords in what is about to be stored or sent.
//!
//! Secrets are first found, and then hidden wherever they occur, so one that a single place gives away is gone from all.
//!
//! - `arguments` finds them by their place in a call, and `script` by their place in a command, with `programs`.
//! - `text` finds them in any text: after one of `names`, in a `url`, as one of `tokens`, or by being `random`.
//! - `finder` collects them, once `values` has told a secret from a path or a variable.

mod arguments;
mod faithful;
mod finder;
mod in_place;
mod inert;
mod loose;
mod names;
mod programs;
mod random;
mod references;
mod script;
mod text;
mod tokens;
mod url;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::call::Call;
pub use faithful::mask_command;
use finder::Finder;
pub use in_place::{MaskedScript, mask_script};
use names::{Secrecy, secrecy};

/// What stands in a secret's place.
pub const MASK: &str = "[secret]";

/// A shorter secret may be part of any word by chance, so it is hidden only where it stands alone.
const DISTINCT_BYTES: usize = 6;

/// The secrets of one call. It is not `Debug`, so that it cannot be logged.
#[derive(Clone, Default)]
pub struct Secrets {
    /// Each in every spelling that is looked for.
    spellings: Vec<String>,
}

impl Secrets {
    /// Of a huge call, only the start is searched. [`Secrets::mask`] still searches all that it is given.
    pub fn of(call: &Call) -> Self {
        let mut finder = Finder::default();
        finder.call(call);
        Self { spellings: finder.into_spellings() }
    }

    /// Replaces these secrets with `[secret]`, and any others that the text itself gives away.
    pub fn mask<'text>(&self, text: &'text str) -> Cow<'text, str> {
        hide(&self.spellings_with(text), text)
    }

    fn spellings_with(&self, text: &str) -> Vec<String> {
        let mut finder = Finder::default();
        finder.prose(text);
        let mut spellings = finder.into_spellings();
        spellings.extend(self.spellings.iter().filter(|spelling| spelling.len() <= text.len()).cloned());
        spellings
    }
}

/// Replaces what looks like a key, token or password with `[secret]`. For a text that stems from a call, use
/// [`Secrets::mask`], which knows more.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    Secrets::default().mask(text)
}

/// Whether the name of a variable or a setting says that its value is a secret.
pub(crate) fn names_secret(name: &str) -> bool {
    secrecy(name) == Secrecy::Certain
}

fn hide<'text>(spellings: &[String], text: &'text str) -> Cow<'text, str> {
    // Text that cannot be searched is hidden whole.
    let Some(places) = places_of(spellings, text) else { return Cow::Borrowed(MASK) };
    if places.is_empty() {
        return Cow::Borrowed(text);
    }
    replace(text, &places, |_| Some(MASK.to_owned())).map_or(Cow::Borrowed(MASK), Cow::Owned)
}

/// The text with a stand-in at each of the places. `None` if one has none.
fn replace(
    text: &str,
    places: &[Range<usize>],
    mut stand_in: impl FnMut(&Range<usize>) -> Option<String>,
) -> Option<String> {
    let mut masked = String::new();
    let mut copied = 0;
    for place in places {
        masked += &text[copied..place.start];
        masked += &stand_in(place)?;
        copied = place.end;
    }
    Some(masked + &text[copied..])
}

/// `None` if the text cannot be searched.
fn places_of(spellings: &[String], text: &str) -> Option<Vec<Range<usize>>> {
    if spellings.is_empty() {
        return Some(Vec::new());
    }
    let mut builder = AhoCorasick::builder();
    // This kind is the quickest to build, and it is used once.
    builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).match_kind(MatchKind::LeftmostLongest).prefilter(false);
    let searcher = builder.build(spellings).ok()?;
    let places = searcher.find_iter(text).map(|found| found.range());
    Some(places.filter(|place| place.len() >= DISTINCT_BYTES || stands_alone(text, place.clone())).collect())
}

fn stands_alone(text: &str, place: Range<usize>) -> bool {
    let before = &text[..place.start];
    let follows_short_flag = matches!(before.as_bytes(), [.., b' ', b'-', _]);
    let starts_word = follows_short_flag || !before.ends_with(char::is_alphanumeric);
    starts_word && !text[place.end..].starts_with(char::is_alphanumeric)
}
