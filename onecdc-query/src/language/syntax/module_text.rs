//! A query as a module holds it: in quotes, with `|` before each line and its own quotes doubled.

use crate::language::mistake::{Position, Result};

pub(super) type Letter = (char, Position);

/// The letters of the query itself, each with its place in `text`.
pub(super) fn letters(text: &str) -> Result<Vec<Letter>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with("//");
    let mut code = text.lines().map(str::trim).filter(is_code);
    let first = code.next().unwrap_or_default();
    let is_quoted = first.starts_with('"') || is_assignment(first);
    let has_bars = first.starts_with('|') || code.next().is_some_and(|it| it.starts_with('|'));

    let lines = text.split('\n').zip(1..).map(|(text, line)| {
        let letters = text.chars().chain(['\n']).zip(1..);
        (text.trim(), letters.map(move |(letter, column)| (letter, Position { line, column })))
    });
    if !is_quoted && !has_bars {
        return Ok(lines.flat_map(|(_, letters)| letters).collect());
    }
    let without_bars = lines.filter(|(text, _)| is_code(text)).flat_map(|(text, letters)| {
        let has_bar = text.starts_with('|');
        letters.skip_while(move |it| has_bar && it.0 != '|').skip(usize::from(has_bar))
    });
    let inside =
        without_bars.skip_while(|it| is_quoted && it.0 != '"').skip(usize::from(is_quoted));
    unquoted(inside)
}

/// `Запрос.Текст =`, or `Запрос = Новый Запрос(`.
fn is_assignment(line: &str) -> bool {
    let is_name = |text: &str| text.chars().all(|it| it.is_alphanumeric() || "._".contains(it));
    line.split_once('=').is_some_and(|(target, _)| is_name(target.trim()))
}

fn unquoted(letters: impl Iterator<Item = Letter>) -> Result<Vec<Letter>> {
    let (mut letters, mut query) = (letters.peekable(), Vec::new());
    while let Some(letter) = letters.next() {
        if letter.0 == '"' && letters.next_if(|next| next.0 == '"').is_none() {
            break;
        }
        query.push(letter);
    }
    while let Some((letter, at)) = letters.next() {
        if letter == '/' && letters.next_if(|next| next.0 == '/').is_some() {
            letters.find(|it| it.0 == '\n');
        } else if !letter.is_whitespace() && !matches!(letter, ';' | ')') {
            return at.wrong("code follows the query's closing quote. Paste the query alone");
        }
    }
    Ok(query)
}
