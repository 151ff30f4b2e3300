//! Sees to it that a message has one reading. The gate judges what we parse, but the other side gets the bytes, and
//! has a parser of its own.

use std::collections::HashMap;
use std::ops::Range;

use sayso_common::one_line;
use sayso_policy::caseless_key;
use sayso_wire::rpc::{self, Incoming};
use serde_json::Number;
use serde_json::value::RawValue;

const ENVELOPE_KEYS: &[&str] = &["id", "method", "params"];
const KEY_WIDTH: usize = 60;

/// The keys that a door reads in a message's parameters: those at the top, then those of the objects within, and so on.
/// At each level that is listed, no two keys may differ only by case.
pub type JudgedKeys = &'static [&'static [&'static str]];

/// The parts of a JSON text that parsers differ on. A `Value` has lost them.
enum Token {
    ObjectStart,
    ObjectEnd,
    /// With its quotes.
    Key(Range<usize>),
    Number(Range<usize>),
}

/// The text must be valid JSON.
struct Tokens<'text> {
    text: &'text [u8],
    at: usize,
}

/// In JSON a line end can only be spacing. Some readers end a line at a bare CR, and would find a message after it.
pub fn on_one_line(mut text: Vec<u8>) -> Vec<u8> {
    for byte in &mut text {
        if matches!(byte, b'\n' | b'\r') {
            *byte = b' ';
        }
    }
    text
}

/// Refuses a message that another parser could read otherwise. Of one that is not `judged`, only the envelope counts.
///
/// Gives the parameters for the door to read, if a number in those that came would be rounded.
pub(super) fn vet(
    message: &Incoming<'_>,
    line: &[u8],
    judged: Option<JudgedKeys>,
) -> Result<Option<Box<RawValue>>, rpc::Error> {
    check_keys(line, &[ENVELOPE_KEYS], 1)?;
    let Some(known) = judged else { return Ok(None) };
    let Some(params) = message.params else { return Ok(None) };
    check_keys(params.get().as_bytes(), known, usize::MAX)?;
    quote_long_numbers(params.get()).map(RawValue::from_string).transpose().map_err(|why| refusal(&why.to_string()))
}

/// Looks `depth` objects deep. Of two equal keys some parsers take the first, and Go's takes `Method` for `method`.
fn check_keys(text: &[u8], known: &[&[&str]], depth: usize) -> Result<(), rpc::Error> {
    // An object goes by the number of the token that starts it.
    let mut open_objects = Vec::new();
    let mut seen = HashMap::new();
    for (number, token) in (Tokens { text, at: 0 }).enumerate() {
        match token {
            Token::ObjectStart => open_objects.push(number),
            Token::ObjectEnd => {
                open_objects.pop();
            }
            Token::Key(place) if open_objects.len() <= depth => {
                let key: String = serde_json::from_slice(&text[place]).map_err(|_| refusal("a key is not Unicode"))?;
                let known_here = known.get(open_objects.len().saturating_sub(1));
                if let Some(name) = known_here.and_then(|names| mistaken_for(&key, names)) {
                    return Err(clash(&key, name));
                }
                // Deeper keys are often data, such as `http_proxy` beside `HTTP_PROXY`, and no rule reads them.
                let compared = if known_here.is_some() { caseless_key(&key) } else { key.clone() };
                let object = open_objects.last().copied();
                if let Some(earlier) = seen.insert((object, compared), key.clone()) {
                    return Err(clash(&key, &earlier));
                }
            }
            Token::Key(_) | Token::Number(_) => {}
        }
    }
    Ok(())
}

fn mistaken_for<'name>(key: &str, names: &[&'name str]) -> Option<&'name str> {
    if names.contains(&key) {
        return None;
    }
    let caseless = caseless_key(key);
    names.iter().copied().find(|name| name.eq_ignore_ascii_case(&caseless))
}

fn clash(key: &str, other: &str) -> rpc::Error {
    let shown = one_line(key, KEY_WIDTH);
    if key == other {
        return refusal(&format!("an object has the key `{shown}` twice"));
    }
    refusal(&format!("the key `{shown}` could be taken for `{}`", one_line(other, KEY_WIDTH)))
}

/// Makes a string of each number that parsing would round, so that it keeps its digits. `None` if there is none.
pub fn quote_long_numbers(text: &str) -> Option<String> {
    let mut quoted = String::new();
    let mut copied = 0;
    for token in (Tokens { text: text.as_bytes(), at: 0 }) {
        let Token::Number(place) = token else { continue };
        let written = &text[place.clone()];
        if !survives_parsing(written) {
            quoted.extend([&text[copied..place.start], "\"", written, "\""]);
            copied = place.end;
        }
    }
    if quoted.is_empty() { None } else { Some(quoted + &text[copied..]) }
}

fn survives_parsing(written: &str) -> bool {
    let Ok(parsed) = written.parse::<Number>() else { return false };
    significant_digits(&parsed.to_string()) == significant_digits(written)
}

fn significant_digits(number: &str) -> String {
    let before_exponent = number.split(['e', 'E']).next().unwrap_or_default();
    before_exponent.replace(['-', '.'], "").trim_matches('0').to_owned()
}

fn refusal(why: &str) -> rpc::Error {
    rpc::Error::new(rpc::Error::INVALID_REQUEST, format!("Sayso did not pass on a message, because {why}"))
}

impl Tokens<'_> {
    fn take_byte(&mut self) -> Option<u8> {
        let byte = *self.text.get(self.at)?;
        self.at += 1;
        Some(byte)
    }

    fn skip_rest_of_string(&mut self) -> Option<()> {
        loop {
            match self.take_byte()? {
                b'"' => return Some(()),
                b'\\' => self.at += 1,
                _ => {}
            }
        }
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        loop {
            let start = self.at;
            match self.take_byte()? {
                b'{' => return Some(Token::ObjectStart),
                b'}' => return Some(Token::ObjectEnd),
                b'"' => {
                    self.skip_rest_of_string()?;
                    if self.text[self.at..].trim_ascii_start().starts_with(b":") {
                        return Some(Token::Key(start..self.at));
                    }
                }
                b'-' | b'0'..=b'9' => {
                    self.at += self.text[self.at..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
                    return Some(Token::Number(start..self.at));
                }
                _ => {}
            }
        }
    }
}
