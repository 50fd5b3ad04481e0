//! A mart's file: settings in comments, then one query.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use onecdc_core::{Error, Kind, Pattern, Result};

use crate::tokens::{Class, Phrase, Token, tokenize};

const MAX_BYTES: u64 = 1 << 20;
const LONGEST_INTERVAL: Duration = Duration::from_hours(366 * 24);
/// PostgreSQL reads the clock when it parses one of these as a date.
const CLOCK_WORDS: [&str; 4] = ["now", "today", "yesterday", "tomorrow"];

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Definition {
    pub(crate) path: PathBuf,
    /// The file up to the end of the query, so that places in it are places in the file.
    pub(crate) sql: String,
    pub(crate) key: ColumnList,
    pub(crate) indexes: Vec<ColumnList>,
    pub(crate) min_interval: Duration,
    /// The bases that the schema `source` stands for.
    pub(crate) sources: Vec<Pattern>,
    /// Both parts of every `a.b`, among which are the marts that it reads.
    pub(crate) qualified_names: Vec<(String, String)>,
    pub(crate) has_clock_literal: bool,
    /// Where the query begins in a file that was translated. Later lines of `sql` are not the file's.
    translated_from: Option<usize>,
}

/// Columns as a setting names them.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct ColumnList {
    names: Vec<String>,
    start: usize,
}

impl Definition {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let text = read_text(path).map_err(|error| error.within(path.display()))?;
        Self::parse(path, text.trim_start_matches('\u{feff}'))
    }

    /// `text` was made of the file's query, which begins at `line`.
    pub(crate) fn translated(path: &Path, text: &str, line: usize) -> Result<Self> {
        // Its dates are all spelled out, so a word like `today` is only text.
        Ok(Self {
            has_clock_literal: false,
            translated_from: Some(line),
            ..Self::parse(path, text)?
        })
    }

    fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut file = Self { path: path.to_owned(), sql: text.to_owned(), ..Self::default() };
        let tokens = tokenize(text).map_err(|(at, problem)| file.error(at, problem))?;
        let header = tokens.iter().take_while(|token| token.is_comment());
        for comment in header.filter(|comment| comment.class == Class::LineComment) {
            file.read_setting(comment)?;
        }
        let code: Vec<_> = tokens.into_iter().filter(|token| !token.is_comment()).collect();
        // It comes with text pasted from a page, and PostgreSQL takes it for a letter.
        if let Some(word) =
            code.iter().find(|t| t.class == Class::Word && t.text.contains('\u{a0}'))
        {
            return Err(file.error(word.start, "here is a no-break space: type an ordinary one"));
        }
        let query = file.only_query(&code)?;
        if file.key.names.is_empty() {
            return Err(file.error(query[0].start, "the mart has no key").with_remedy(
                "Above the query, name the columns that tell its rows apart: `-- key: month, item`. \
                 For a single row, select a constant as its key",
            ));
        }
        let is_clock = |token: &Token| {
            let mut words = token.text.split(|letter: char| !letter.is_alphabetic());
            token.class == Class::Text
                && words.any(|word| CLOCK_WORDS.contains(&&*word.to_lowercase()))
        };
        file.has_clock_literal = query.iter().any(is_clock);
        file.qualified_names = Phrase::new(text, query).qualified_names().collect();
        file.sql.truncate(query.last().map_or(0, Token::end));
        Ok(file)
    }

    fn only_query<'a>(&self, code: &'a [Token<'a>]) -> Result<&'a [Token<'a>]> {
        let mut statements = code.split(|token| token.text == ";");
        let query = statements.next().unwrap_or_default();
        let first = query.first().ok_or_else(|| self.error(0, "the file holds no query"))?;
        let openers = ["select", "with", "values", "table", "("];
        let is_query = openers.contains(&&*first.text.to_ascii_lowercase());
        match Some(first).filter(|_| !is_query).or(statements.flatten().next()) {
            Some(Token { start, text, .. }) => {
                Err(self.error(*start, format!("a mart is one SELECT, but here is {text:?}")))
            }
            None => Ok(query),
        }
    }

    fn read_setting(&mut self, comment: &Token) -> Result<()> {
        let Some((name, value)) = comment.text.trim_start_matches('-').split_once(':') else {
            return Ok(());
        };
        match name.trim().to_lowercase().as_str() {
            "key" if !self.key.names.is_empty() => {
                return Err(self.error(comment.start, "the key is given twice"));
            }
            "key" => self.key = self.column_list(value, comment.start)?,
            "index" => self.indexes.push(self.column_list(value, comment.start)?),
            // It may be a plain comment, so nothing in it is wrong.
            "sources" => {
                let names =
                    value.split([',', ';', ' ', '\t']).map(|name| name.trim_matches(['"', '\'']));
                self.sources.extend(names.filter_map(|name| name.parse::<Pattern>().ok()));
            }
            "min_interval" => {
                // Lower case, or `15M` would be fifteen months.
                let interval = humantime::parse_duration(&value.trim().to_lowercase()).ok();
                let wrong = || self.error(comment.start, "expected a time like 90s or 15m");
                self.min_interval =
                    interval.filter(|i| *i <= LONGEST_INTERVAL).ok_or_else(wrong)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn column_list(&self, text: &str, start: usize) -> Result<ColumnList> {
        let wrong = || self.error(start, "expected names of the query's columns, between commas");
        let mut tokens = tokenize(text.trim()).map_err(|_| wrong())?;
        tokens.retain(|token| !token.is_comment() && !["(", ")", ";"].contains(&token.text));
        let name = |part: &[Token]| match part {
            [name] => name.name(),
            _ => None,
        };
        let parts = tokens.split(|token| token.text == ",").filter(|part| !part.is_empty());
        let names = parts.map(name).collect::<Option<Vec<_>>>().filter(|names| !names.is_empty());
        Ok(ColumnList { names: names.ok_or_else(wrong)?, start })
    }

    /// The places of the listed columns among the query's. Letter case counts only where it must.
    pub(crate) fn find(&self, list: &ColumnList, columns: &[&str]) -> Result<Vec<usize>> {
        let mut places = Vec::new();
        for name in &list.names {
            let cut = cut_name(name);
            let alike = || columns.iter().position(|c| c.to_lowercase() == cut.to_lowercase());
            let place = columns.iter().position(|column| *column == cut).or_else(alike);
            let place = place.ok_or_else(|| {
                let error = self.error(list.start, format!("the query has no column {name}"));
                error.with_remedy(format!("It has: {}", columns.join(", ")))
            })?;
            places.extend(Some(place).filter(|place| !places.contains(place)));
        }
        Ok(places)
    }

    /// For text that is put before `sql`, on its first line.
    pub(crate) fn shift(&mut self, bytes: usize) {
        self.indexes.iter_mut().chain([&mut self.key]).for_each(|list| list.start += bytes);
    }

    /// An error that names the line of this byte.
    pub(crate) fn error(&self, at: usize, problem: impl Display) -> Error {
        self.blame(at, Error::new(Kind::Rejected, problem.to_string()))
    }

    pub(crate) fn blame(&self, at: usize, error: Error) -> Error {
        let line = 1 + self.sql.bytes().take(at).filter(|byte| *byte == b'\n').count();
        let line = self.translated_from.map_or(line, |last| line.min(last));
        error.within(format_args!("{}, line {line}", self.path.display()))
    }
}

/// As PostgreSQL keeps it.
pub(crate) fn cut_name(name: &str) -> &str {
    &name[..name.floor_char_boundary(63)]
}

fn read_text(path: &Path) -> Result<String> {
    let unreadable = |error: io::Error| Error::new(Kind::Rejected, error.to_string());
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(unreadable)?;
    if file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MAX_BYTES {
        return Err(Error::new(Kind::Rejected, "it is larger than 1 MiB"));
    }
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
        Error::new(Kind::Rejected, "its encoding is not UTF-8").with_remedy("Save it as UTF-8")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Definition> {
        Definition::parse(Path::new("m.sql"), text)
    }

    #[test]
    fn a_key_is_read_however_it_is_typed() {
        for header in [
            "-- key: месяц, item\n",
            "\r\n/* Sales */\r\n-- marts/m.sql\r\n--KEY : Месяц ,ITEM,\r\n\r\n",
            "--- Key: (\"Месяц\", item); -- unique\n-- Note: it's monthly\n",
        ] {
            let file = parse(&format!("{header}SELECT 1; -- done\n;")).unwrap();
            assert_eq!(file.find(&file.key, &["item", "Месяц"]).unwrap(), [1, 0], "{header}");
            assert!(file.sql.ends_with("SELECT 1"));
        }
    }

    #[test]
    fn a_flaw_is_named_with_its_line() {
        for (text, expected) in [
            ("-- key: a\n", "line 1: the file holds no query"),
            ("\nselect 1\n-- key: a", "line 2: the mart has no key"),
            ("-- key: a b\nselect 1", "line 1: expected names"),
            ("-- key: a\n-- key: b\nselect 1", "line 2: the key is given twice"),
            ("-- key: a\n-- min_interval: soon\nselect 1", "line 2: expected a time"),
            ("-- key: a\nselect 1;\nselect 2", "line 3: a mart is one SELECT"),
            ("-- key: a\ncreate view v as select 1", "line 2: a mart is one SELECT"),
            ("-- key:\u{a0}a\nselect\u{a0}1", "line 2: here is a no-break space"),
            ("-- key: a\nselect 1,\n'2", "line 3: this quote is never closed"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.starts_with(&format!("m.sql, {expected}")), "{error}");
        }
    }
}
