//! Quoting, and cutting a script into statements.

use serde::Deserialize;

/// By default ClickHouse confirms an insert that a power cut would lose.
pub(crate) const DURABLE: &str =
    "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1";

/// A column as `system.columns` lists it.
#[derive(Deserialize)]
pub(crate) struct SqlColumn {
    pub(crate) name: String,
    pub(crate) sql_type: String,
    pub(crate) comment: String,
}

pub(crate) fn definition(name: &str, sql_type: &str, comment: &str) -> String {
    format!("{} {sql_type} COMMENT {}", identifier(name), literal(comment))
}

pub(crate) fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('\\', r"\\").replace('`', r"\`"))
}

pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

/// Each statement of a script and its first line, since a request takes only one.
pub(crate) fn statements(script: &str) -> Vec<(usize, &str)> {
    let (mut statements, mut start) = (Vec::new(), None);
    let (mut at, mut line) = (0, 1);
    while at < script.len() {
        let (length, is_blank) = token(&script[at..]);
        let token = &script[at..at + length];
        if token == ";" {
            statements.extend(start.take().map(|(line, start)| (line, &script[start..at])));
        } else if !is_blank {
            start.get_or_insert((line, at));
        }
        at += length;
        line += token.matches('\n').count();
    }
    statements.extend(start.map(|(line, start)| (line, &script[start..])));
    statements
}

/// The length of the first token, and whether it is white space or a comment.
fn token(text: &str) -> (usize, bool) {
    let through = |from: usize, end: &str| text[from..].find(end).map(|at| from + at + end.len());
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    match text.as_bytes() {
        [b'-', b'-', ..] | [b'/', b'/', ..] | [b'#', b' ' | b'!', ..] => {
            (through(0, "\n").unwrap_or(text.len()), true)
        }
        // One that is never closed goes to the server, which says so.
        [b'/', b'*', ..] => comment(text).map_or((text.len(), false), |length| (length, true)),
        [b'\'' | b'"' | b'`', ..] => (quoted(text).unwrap_or(text.len()), false),
        [b'$', ..] => {
            let tag = through(1, "$").filter(|end| text[1..end - 1].chars().all(is_word));
            (tag.and_then(|end| through(end, &text[..end])).unwrap_or(1), false)
        }
        _ => text.chars().next().map_or((0, true), |c| (c.len_utf8(), c.is_whitespace())),
    }
}

fn quoted(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate();
    let (_, quote) = bytes.next()?;
    loop {
        match bytes.next()? {
            (_, b'\\') => _ = bytes.next(),
            (at, byte) if byte == quote => return Some(at + 1),
            _ => {}
        }
    }
}

/// Comments nest.
fn comment(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (at, depth) = (at + 2, depth + 1),
            b"*/" => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_semicolon_ends_a_statement() {
        let script = "-- итоги; it's\r\nselect 'a;\\'', `b;`, \"c;\" /* ; /* ; */ ; */;;\n\n\
                      select $x$;$x$, 'it''s;' # ;\n; /* end */ select $ ; -- ;";
        let expected = [
            (2, "select 'a;\\'', `b;`, \"c;\" /* ; /* ; */ ; */"),
            (4, "select $x$;$x$, 'it''s;' # ;\n"),
            (5, "select $ "),
        ];
        assert_eq!(statements(script), expected);
    }

    #[test]
    fn what_is_never_closed_is_left_for_the_server_to_refuse() {
        assert_eq!(statements("select 1; /* a; b"), [(1, "select 1"), (1, "/* a; b")]);
        assert_eq!(statements("select 'a; \\"), [(1, "select 'a; \\")]);
    }
}
