//! Letters into tokens.

use super::module_text::Letter;
use super::{Name, Word};
use crate::language::mistake::{Position, Result};

const SIGNS: [&str; 17] =
    ["<>", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "(", ")", "{", "}", ",", ".", ";"];
/// As in 1C.
const MAX_DIGITS: usize = 38;
const MAX_NAME_LETTERS: usize = 255;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    Name(Name, Option<Word>),
    Parameter(Name),
    Number(String),
    Text(String),
    Sign(&'static str),
    End,
}

/// The last is always [`Token::End`].
pub(super) fn split(letters: &[Letter]) -> Result<Vec<(Token, Position)>> {
    let (mut tokens, mut rest) = (Vec::new(), letters);
    let mut end = Position { line: 1, column: 1 };
    while let Some(&(letter, at)) = rest.first() {
        if letter.is_whitespace() {
            rest = &rest[1..];
        } else if starts_with(rest, "//") {
            take_while(&mut rest, |letter| letter != '\n');
        } else {
            tokens.push((token(&mut rest, letter, at)?, at));
            end = rest.first().map_or(at, |next| next.1);
        }
    }
    tokens.push((Token::End, end));
    Ok(tokens)
}

fn token(rest: &mut &[Letter], first: char, at: Position) -> Result<Token> {
    if let Some(sign) = SIGNS.into_iter().find(|sign| starts_with(rest, sign)) {
        *rest = &rest[sign.len()..];
        return Ok(Token::Sign(sign));
    }
    match first {
        '"' => text(rest, at).map(Token::Text),
        '0'..='9' => number(rest, at).map(Token::Number),
        '&' => {
            *rest = &rest[1..];
            name(rest, at).map(Token::Parameter)
        }
        _ if first.is_alphabetic() || matches!(first, '_' | '#') => {
            let name = name(rest, at)?;
            let word = Word::of(&name.text);
            Ok(Token::Name(name, word))
        }
        '\'' | '«' | '“' => at.wrong("write text in straight double quotes"),
        '!' => at.wrong("write `<>` for `!=`, and `НЕ` for `!`"),
        _ => at.wrong(format!("{first:?} has no meaning in a query")),
    }
}

fn name(rest: &mut &[Letter], at: Position) -> Result<Name> {
    let text = take_while(rest, |letter| letter.is_alphanumeric() || matches!(letter, '_' | '#'));
    match text.chars().count() {
        0 => at.wrong("a parameter's name must follow &"),
        1..=MAX_NAME_LETTERS => Ok(Name::new(text, at)),
        _ => at.wrong(format!("a name is longer than the limit of {MAX_NAME_LETTERS} letters")),
    }
}

fn number(rest: &mut &[Letter], at: Position) -> Result<String> {
    let mut digits = take_while(rest, |letter| letter.is_ascii_digit());
    if starts_with(rest, ".") {
        *rest = &rest[1..];
        let fraction = take_while(rest, |letter| letter.is_ascii_digit());
        digits = if fraction.is_empty() { digits } else { format!("{digits}.{fraction}") };
    }
    if rest.first().is_some_and(|next| next.0.is_alphabetic()) {
        return at.wrong("a letter follows a number");
    }
    if digits.bytes().filter(u8::is_ascii_digit).count() > MAX_DIGITS {
        return at.wrong(format!("a number has more than {MAX_DIGITS} digits"));
    }
    Ok(digits)
}

fn text(rest: &mut &[Letter], at: Position) -> Result<String> {
    let mut pieces = Vec::new();
    while starts_with(rest, "\"") {
        *rest = &rest[1..];
        pieces.push(take_while(rest, |letter| letter != '"'));
        *rest = rest.get(1..).ok_or_else(|| at.mistake("this text has no closing quote"))?;
    }
    let text = pieces.join("\"");
    if text.contains('\0') { at.wrong("text cannot hold the character 0") } else { Ok(text) }
}

fn starts_with(letters: &[Letter], text: &str) -> bool {
    letters.iter().map(|letter| letter.0).take(text.len()).eq(text.chars())
}

fn take_while(rest: &mut &[Letter], is_wanted: impl Fn(char) -> bool) -> String {
    let length = rest.iter().position(|letter| !is_wanted(letter.0)).unwrap_or(rest.len());
    let (taken, after) = rest.split_at(length);
    *rest = after;
    taken.iter().map(|letter| letter.0).collect()
}
