//! A query in a file.

use std::io::{self, Read};

use super::syntax::MAX_BYTES;

/// The text of a file in UTF-8, or in UTF-16 with its mark. Of a file beyond the limit it reads only
/// enough to refuse it.
pub fn read_text(file: impl Read) -> io::Result<String> {
    let (mut bytes, limit) = (Vec::new(), 2 * MAX_BYTES as u64 + 2);
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other("the query is longer than the limit of 1 MB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::other("its encoding is not UTF-8. Save it as UTF-8")),
    }
}
