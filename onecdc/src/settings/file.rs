//! The text of `onecdc.toml`, and errors that name its lines.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use onecdc_core::{Error, Kind, Result};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::references;
use super::values::Secret;

const MAX_BYTES: u64 = 4 << 20;
/// The keys whose text may be a path or a `DOMAIN\user` of Windows.
const KEYS_WITH_BACKSLASHES: [&str; 7] =
    ["after", "ca_file", "dir", "from", "rule", "spool_dir", "user"];
const USE_SINGLE_QUOTES: &str = "Put text with backslashes in single quotes";

/// A settings file. The default one is empty, and stands for the variables.
#[derive(Default)]
pub(crate) struct File {
    pub(super) path: Option<PathBuf>,
    text: String,
    referenced: Mutex<Vec<Secret>>,
}

impl File {
    pub(super) fn unnamed(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: Some(path.to_owned()), text: read_text(path)?, ..Self::default() })
    }

    /// What each `${…}` has stood for so far.
    pub(super) fn referenced(&self) -> MutexGuard<'_, Vec<Secret>> {
        self.referenced.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Paths in the file are relative to its folder.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join(path)
    }

    /// The text of a file that the settings name.
    pub(super) fn text_of(&self, path: &Path) -> Result<String> {
        read_text(&self.resolve(path))
    }

    /// The bytes of a file that the settings name.
    pub(super) fn bytes_of(&self, path: &Path) -> Result<Vec<u8>> {
        let path = self.resolve(path);
        std::fs::read(&path)
            .map_err(|error| Error::new(Kind::Config, error.to_string()).within(path.display()))
    }

    /// An error that names the line of `span`. It never quotes the line, which may hold a secret.
    pub(crate) fn error(&self, span: Range<usize>, problem: impl Display) -> Error {
        self.blame(span, Error::new(Kind::Config, problem.to_string()))
    }

    /// Adds the line of `span` to an error that names none. What the variables gave has an empty span.
    pub(crate) fn blame(&self, span: Range<usize>, error: Error) -> Error {
        if span == (0..0) || error.message().contains(&self.before_line()) {
            return error;
        }
        error.within(self.place(span))
    }

    /// The file and line of `span`.
    pub(crate) fn place(&self, span: Range<usize>) -> String {
        let line = 1 + self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
        format!("{}{line}", self.before_line())
    }

    fn before_line(&self) -> String {
        format!("{}, line ", self.path.as_deref().unwrap_or("the settings".as_ref()).display())
    }

    /// Its tables, with `${…}` replaced and `[defaults]` copied into each source.
    pub(super) fn tables(&self) -> Result<Spanned<DeTable<'_>>> {
        let mut root = DeTable::parse(&self.text).map_err(|error| self.explain(&error))?;
        self.expand_table(root.get_mut())?;
        share_defaults(root.get_mut(), self)?;
        Ok(root)
    }

    /// One of its tables, whatever is wrong with the others.
    pub(super) fn only(&self, name: &str) -> Result<Spanned<DeTable<'_>>> {
        let (mut root, _) = DeTable::parse_recoverable(&self.text);
        let all = std::mem::take(root.get_mut()).into_iter();
        root.get_mut().extend(all.filter(|(key, _)| key.get_ref() == name));
        self.expand_table(root.get_mut())?;
        Ok(root)
    }

    pub(super) fn has(&self, table: &str) -> bool {
        DeTable::parse_recoverable(&self.text).0.get_ref().contains_key(table)
    }

    pub(super) fn decode<T: DeserializeOwned>(&self, root: Spanned<DeTable>) -> Result<T> {
        T::deserialize(Deserializer::from(root)).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &toml::de::Error) -> Error {
        let span = error.span().filter(|span| span.end > 0).unwrap_or(0..1);
        self.error(span, reword(error.message().trim()))
    }

    fn expand_table(&self, table: &mut DeTable) -> Result<()> {
        for (key, value) in table.iter_mut() {
            let may_be_path = KEYS_WITH_BACKSLASHES.contains(&&**key.get_ref());
            if let Some(text) = value.get_ref().as_str().filter(|_| may_be_path) {
                refuse_escapes(text).map_err(|error| self.blame(value.span(), error))?;
            }
            self.expand(value)?;
        }
        Ok(())
    }

    fn expand(&self, value: &mut Spanned<DeValue>) -> Result<()> {
        let span = value.span();
        match value.get_mut() {
            DeValue::String(text) => {
                let read = |path: &Path| {
                    refuse_escapes(&path.to_string_lossy())?;
                    self.text_of(path)
                };
                let note = |value: String| self.referenced().push(value.into());
                let expanded = references::expand(text, read, note);
                *text = expanded.map_err(|error| self.blame(span, error))?.into();
                Ok(())
            }
            DeValue::Array(items) => items.iter_mut().try_for_each(|item| self.expand(item)),
            DeValue::Table(table) => self.expand_table(table),
            _ => Ok(()),
        }
    }
}

/// serde quotes a value of the wrong type, and that may be a URL with its password.
fn reword(message: &str) -> String {
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if message.starts_with("invalid type") => match expected {
            _ if expected.starts_with("struct ") || expected == "a map" => {
                "expected a table".into()
            }
            _ => format!("expected {expected}"),
        },
        _ if message.contains("escape") || message.contains("unicode") => {
            format!("{message}. {USE_SINGLE_QUOTES}")
        }
        _ => message.to_owned(),
    }
}

/// `"C:\temp\new"` is valid TOML, but holds a tab and a line break.
fn refuse_escapes(path: &str) -> Result<()> {
    if path.contains(char::is_control) {
        let problem = r"in double quotes, `\t`, `\n` and the like are control characters";
        return Err(Error::new(Kind::Config, problem).with_remedy(USE_SINGLE_QUOTES));
    }
    Ok(())
}

/// A small text file in UTF-8, or in UTF-16 with its mark, as Notepad and PowerShell save it.
fn read_text(path: &Path) -> Result<String> {
    let wrong = |problem: &str| Error::new(Kind::Config, problem).within(path.display());
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| wrong(&error.to_string()))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(wrong("it is larger than 4 MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(wrong("its encoding is not UTF-8")
            .with_remedy("Save it as UTF-8. What Notepad calls ANSI is Windows-1251")),
    }
}

/// A default that applied to nothing could be a rule for personal data, so none may go unused.
fn share_defaults(root: &mut DeTable, file: &File) -> Result<()> {
    let Some((name, defaults)) = root.get_key_value("defaults") else { return Ok(()) };
    let (span, defaults) = (name.span(), defaults.get_ref().as_table().cloned());
    let sources = root.get_mut("sources").map(Spanned::get_mut);
    let (Some(defaults), Some(DeValue::Table(sources))) = (defaults, sources) else {
        return Err(file.error(span, "[defaults] applies only to this file's [sources.NAME]"));
    };
    for (_, source) in sources.iter_mut() {
        if let DeValue::Table(source) = source.get_mut() {
            for (key, value) in &defaults {
                // A source's own rules must not switch off the shared ones.
                let adds_up = matches!(&**key.get_ref(), "exclude" | "hash");
                match (source.get_mut(key).map(Spanned::get_mut), value.get_ref()) {
                    (Some(DeValue::Array(own)), DeValue::Array(shared)) if adds_up => {
                        shared.iter().for_each(|rule| own.push(rule.clone()));
                    }
                    (Some(DeValue::Array(_)), _) if adds_up => {
                        return Err(file.error(value.span(), "expected a list"));
                    }
                    (Some(_), _) => {}
                    (None, _) => _ = source.insert(key.clone(), value.clone()),
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_only_its_nearest_line() {
        let file = File::unnamed("[a]\nb = 1");
        let error = file.blame(0..3, file.error(4..5, "wrong").within("a"));
        assert_eq!(error.message(), "a: the settings, line 2: wrong");
    }
}
