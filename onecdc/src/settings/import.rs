//! `[imports.NAME]`.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use onecdc_core::queue::NewJob;
use onecdc_core::{Error, Kind, Result};
use onecdc_files::{Dialect, FilePattern, Import, Location};

use super::outputs::Destination;
use super::schedule::scheduled_table;
use super::values::{Interval, List, Secret, Size};
use super::{File, Settings};

pub(crate) const KIND: &str = "import";

/// Where an import's tables are.
pub(crate) enum Place {
    Schema(String),
    #[cfg(feature = "clickhouse")]
    ClickHouse(onecdc_clickhouse::Server),
}

/// The one item of an import's run.
pub(super) fn job(name: &str, priority: i32) -> NewJob {
    NewJob::new(&source(name), KIND, &format!("import {name}"), name.into(), priority)
}

/// Each import counts against a limit of its own, so its runs never overlap.
pub(crate) fn source(name: &str) -> String {
    format!("imports.{name}")
}

scheduled_table! {
    pub(crate) struct ImportTable {
        from: Secret,
        ca_file: Option<PathBuf>,
        ftp_encoding: Option<String>,
        pub(crate) to: Option<String>,
        schema: Option<String>,
        after: Option<PathBuf>,
        pattern: Option<String>,
        quiet: Option<Interval>,
        max_wait: Option<Interval>,
        max_unpacked_size: Option<Size>,
        encoding: Option<String>,
        separator: Option<char>,
        decimal: Option<char>,
        date_format: Option<String>,
        header_line: Option<NonZeroU64>,
        sheet: Option<String>,
        text: Option<List<String>>,
        types: Option<BTreeMap<String, String>>,
        empty: Option<List<String>>,
        header_rows: Option<NonZeroUsize>,
        quotes: Option<bool>,
        groups: Option<bool>,
        signatures: Option<bool>,
        totals: Option<List<String>>,
        non_additive: Option<List<String>>,
        zip_encoding: Option<String>,
    }
}

impl Settings {
    /// An import that reads files as the named one does, or the only one, for a preview.
    pub fn import_for_preview(&self, name: Option<&str>) -> Result<Import> {
        let (by_default, mut imports) = (
            Import::new(Location::folder(".".as_ref())).spool_dir(self.spool_dir()),
            self.imports.iter(),
        );
        let found = match name {
            Some(name) => imports.find(|(own, _)| own.get_ref() == name),
            None if imports.len() == 0 => return Ok(by_default),
            None => imports.next().filter(|_| imports.len() == 0),
        };
        let (_, table) = found.ok_or_else(|| {
            let names = Vec::from_iter(self.imports.keys().map(|name| name.get_ref().as_str()));
            Error::new(Kind::Config, format!("`--import` must name one of the imports {names:?}"))
        })?;
        table.reading(by_default)
    }
}

impl ImportTable {
    pub(crate) fn import(&self, file: &File) -> Result<Import> {
        let mut import = self.reading(Import::new(self.location(file)?))?;
        if let Some(folder) = &self.after {
            import = import.after(&file.resolve(folder))?;
        }
        if let Some(Interval(quiet)) = self.quiet {
            import = import.quiet(quiet);
        }
        if let Some(Interval(max_wait)) = self.max_wait {
            import = import.max_wait(max_wait);
        }
        Ok(import)
    }

    /// Adds the settings that decide how a file is read.
    pub(crate) fn reading(&self, import: Import) -> Result<Import> {
        let mut import = import.dialect(self.dialect()?);
        if let Some(pattern) = &self.pattern {
            import = import.pattern(FilePattern::new(pattern)?);
        }
        if let Some(Size(bytes)) = self.max_unpacked_size {
            import = import.max_unpacked_size(bytes);
        }
        Ok(import)
    }

    /// Where the tables of the import `name` are.
    pub(crate) fn place(&self, name: &str, settings: &Settings) -> Result<Place> {
        let wrong = |problem: String| Error::new(Kind::Config, problem);
        let Some(to) = &self.to else {
            return Ok(Place::Schema(self.schema.as_deref().unwrap_or(name).to_owned()));
        };
        if self.schema.is_some() {
            return Err(wrong("give `to` or `schema`, not both".into()));
        }
        match settings.outputs.get(to.as_str()).map(|output| &output.destination) {
            #[cfg(feature = "clickhouse")]
            Some(Destination::ClickHouse(output)) => {
                Ok(Place::ClickHouse(output.server(&settings.file)?))
            }
            _ => Err(wrong(format!("`to`: there is no [outputs.{to}] with `clickhouse`"))),
        }
    }

    fn location(&self, file: &File) -> Result<Location> {
        let from = self.from.expose().trim();
        // A mistyped URL must not be shown as a folder, with its password.
        let is_url = from.contains("://")
            || (from.contains('@') && from.get(1..2) != Some(":") && from.contains(':'));
        if !is_url {
            return Ok(Location::folder(&file.resolve(Path::new(from))));
        }
        let ca = self.ca_file.as_ref().map(|path| file.text_of(path)).transpose()?;
        Location::ftp(from, ca.as_ref().map(String::as_bytes), self.ftp_encoding.as_deref())
    }

    fn dialect(&self) -> Result<Dialect> {
        let mut dialect = Dialect::default();
        dialect =
            self.encoding.iter().try_fold(dialect, |dialect, label| dialect.encoding(label))?;
        dialect = self.separator.into_iter().try_fold(dialect, Dialect::separator)?;
        dialect = self.decimal.into_iter().try_fold(dialect, Dialect::decimal)?;
        dialect =
            self.date_format.as_deref().into_iter().try_fold(dialect, Dialect::date_format)?;
        dialect =
            self.header_line.map(NonZeroU64::get).into_iter().fold(dialect, Dialect::header_line);
        dialect = self.sheet.as_deref().into_iter().fold(dialect, Dialect::sheet);
        dialect = self.header_rows.into_iter().fold(dialect, Dialect::header_rows);
        dialect = self.quotes.into_iter().fold(dialect, Dialect::quotes);
        dialect = self.groups.into_iter().fold(dialect, Dialect::groups);
        dialect = self.signatures.into_iter().fold(dialect, Dialect::signatures);
        dialect =
            self.zip_encoding.as_deref().into_iter().try_fold(dialect, Dialect::zip_encoding)?;
        dialect = self.totals.iter().fold(dialect, |dialect, List(labels)| dialect.totals(labels));
        dialect = self
            .non_additive
            .iter()
            .fold(dialect, |dialect, List(names)| dialect.non_additive(names));
        dialect = self.empty.iter().fold(dialect, |dialect, List(cells)| dialect.empty(cells));
        dialect =
            self.text.iter().fold(dialect, |dialect, List(names)| dialect.text_columns(names));
        let mut types = self.types.iter().flatten();
        types.try_fold(dialect, |dialect, (column, kind)| dialect.column_type(column, kind))
    }
}
