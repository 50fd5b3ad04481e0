//! `ПОДОБНО`.

use super::Compiler;
use crate::language::mistake::Result;
use crate::language::syntax::{Expression, Form};
use crate::language::value::{Type, raise};
use crate::sql::literal;

impl Compiler<'_> {
    pub(super) fn like(
        &mut self,
        text: &Expression,
        pattern: &Expression,
        escape: Option<&Expression>,
    ) -> Result<String> {
        let text = self.typed(text, &Type::Text)?;
        let text = self.case.lower(&text);
        let mut letter = None;
        if let Some(escape) = escape {
            let value = self.typed_value(escape, &Type::Text)?;
            let mut letters =
                value.known.iter().flat_map(|text| text.chars().flat_map(char::to_lowercase));
            letter = letters.next().filter(|_| letters.next().is_none());
            if letter.is_none() && value.sql != "null::text" {
                return escape.at.wrong("СПЕЦСИМВОЛ takes one character in quotes");
            }
        }
        let value = self.typed_value(pattern, &Type::Text)?;
        let Some(known) = &value.known else {
            let (own, escape) =
                (self.case.lower(&value.exact()), literal(&String::from_iter(letter)));
            let bare = if letter.is_some() {
                format!("replace({own}, {escape} || '[', '')")
            } else {
                own.clone()
            };
            let refusal = raise(
                "brackets in a pattern that comes from the data are not supported",
                &format!("left({own}, 0)"),
            );
            return Ok(format!(
                "case when strpos({bare}, '[') > 0 then {refusal} else {text} like {own} escape {escape} end"
            ));
        };
        let (operator, translated) = translate(&known.to_lowercase(), letter)
            .map_err(|problem| pattern.at.mistake(problem))?;
        let translated = match *pattern.form {
            Form::Text(_) => literal(&translated),
            _ => self.bind(Type::Text, &translated, pattern.at)?.sql,
        };
        Ok(format!("{text} {operator} {translated}"))
    }
}

/// The operator, and its pattern. Only brackets need a regular expression.
fn translate(
    pattern: &str,
    escape: Option<char>,
) -> std::result::Result<(&'static str, String), &'static str> {
    let quoted = |letter: char| {
        if letter.is_ascii_punctuation() { format!("\\{letter}") } else { letter.to_string() }
    };
    let (mut like, mut regex, mut has_brackets) = (String::new(), String::new(), false);
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        let (for_like, for_regex) = match letter {
            _ if Some(letter) == escape => {
                let next = quoted(letters.next().ok_or("the pattern ends with its СПЕЦСИМВОЛ")?);
                (next.clone(), next)
            }
            '%' => ("%".to_owned(), ".*".to_owned()),
            '_' => ("_".to_owned(), ".".to_owned()),
            '[' => {
                has_brackets = true;
                (String::new(), set(&mut letters, escape, quoted)?)
            }
            _ => (quoted(letter), quoted(letter)),
        };
        like += &for_like;
        regex += &for_regex;
    }
    Ok(if has_brackets { ("~", format!("^{regex}$")) } else { ("like", like) })
}

/// From after `[` to after `]`.
fn set(
    letters: &mut std::str::Chars,
    escape: Option<char>,
    quoted: fn(char) -> String,
) -> std::result::Result<String, &'static str> {
    const UNCLOSED: &str = "a bracket in the pattern is not closed";
    // Each with whether it is escaped.
    let mut inside = Vec::new();
    loop {
        match letters.next().ok_or(UNCLOSED)? {
            letter if Some(letter) == escape => {
                inside.push((letters.next().ok_or(UNCLOSED)?, true))
            }
            ']' => break,
            letter => inside.push((letter, false)),
        }
    }
    let (mut regex, mut rest) = match &inside[..] {
        [] => return Err("brackets in the pattern are empty"),
        [('^', false), rest @ ..] if !rest.is_empty() => ("[^".to_owned(), rest),
        all => ("[".to_owned(), all),
    };
    loop {
        rest = match rest {
            [] => return Ok(regex + "]"),
            [(low, _), ('-', false), (high, _), ..] if low > high => {
                return Err("a range in the pattern runs backwards");
            }
            [(low, _), ('-', false), (high, _), rest @ ..] => {
                regex += &format!("{}-{}", quoted(*low), quoted(*high));
                rest
            }
            [(letter, _), rest @ ..] => {
                regex += &quoted(*letter);
                rest
            }
        };
    }
}
