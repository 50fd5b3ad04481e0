//! From text to a syntax tree. Nothing here knows what a base publishes.

mod cursor;
mod expressions;
mod module_text;
mod statements;
mod tokens;
mod tree;
mod words;

pub(super) use tree::*;
pub(super) use words::Word;

use super::mistake::{Position, Result};
use cursor::Cursor;

/// The longest text, in bytes.
pub(super) const MAX_BYTES: usize = 1 << 20;

pub(super) fn parse(text: &str) -> Result<Batch> {
    cursor(text)?.batch()
}

/// One expression, and nothing after it.
pub(super) fn parse_expression(text: &str) -> Result<Expression> {
    let mut cursor = cursor(text)?;
    let expression = cursor.expression()?;
    cursor.expect_end().map(|()| expression)
}

fn cursor(text: &str) -> Result<Cursor> {
    if text.len() > MAX_BYTES {
        return Position { line: 1, column: 1 }.wrong("the query is longer than the limit of 1 MB");
    }
    Ok(Cursor::new(tokens::split(&module_text::letters(text)?)?))
}
