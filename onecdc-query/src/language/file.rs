//! A query in a file.

use std::io::{self, Read};

use super::syntax::MAX_BYTES;

/// The text of a file, however Windows has saved it: UTF-8, UTF-16 with its mark, or Windows-1251.
/// Of a file beyond the limit it reads only enough for [`Query::parse`](super::Query::parse) to
/// refuse it.
pub fn read_text(file: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.take(2 * MAX_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    let is_utf_8 = str::from_utf8(&bytes).is_ok();
    // A mark at the start overrides this.
    let encoding = if is_utf_8 { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1251 };
    Ok(encoding.decode(&bytes).0.into_owned())
}
