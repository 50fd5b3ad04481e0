use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate};
use onecdc_core::import::Slot;
use onecdc_core::{Error, Kind, Result};
use regex::Regex;

use crate::bad_file;
use crate::names::tidy;

const DEFAULT: &str = r"(?:(?<date>\d{8}|\d{4}-\d\d-\d\d|\d\d\.\d\d\.\d{4})[_ ])?(?<table>.+)";
const DATE_FORMATS: [&str; 5] = ["%Y%m%d", "%Y-%m-%d", "%Y_%m_%d", "%d.%m.%Y", "%d%m%Y"];
/// What ClickHouse's `Date` holds, less the day that stands there for "no date".
const YEARS: std::ops::RangeInclusive<i32> = 1971..=2148;

static STRAY_DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"20\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]\d\.[01]\d\.20\d\d").expect("a valid pattern")
});

/// What browsers and file managers add to the name of a second copy.
static COPY_MARK: LazyLock<Regex> = LazyLock::new(|| {
    let copy = r"(?: [-—–])? (?:копия|копія|copy)(?: \d{1,2})?| \((?:копия|copy)(?: \d{1,2})?\)";
    Regex::new(&format!(r"(?i)^(?:копия|copy of) |(?:{copy}| ?\(\d{{1,3}}\))+$"))
        .expect("a valid pattern")
});

/// `Продажи` for `Продажи (1)`.
pub(crate) fn original(name: &str) -> Option<String> {
    let original = COPY_MARK.replace_all(name, "");
    (original != name && !original.is_empty()).then(|| original.into_owned())
}

/// Finds the table and the day in a file's name. By default, as in `20241110_Продажи.csv`.
#[derive(Debug, Clone)]
pub struct FilePattern(Regex);

impl Default for FilePattern {
    fn default() -> Self {
        Self::new(DEFAULT).expect("a valid pattern")
    }
}

impl FilePattern {
    /// A regular expression for the whole name less its extension, with a group named `table` and
    /// perhaps one named `date`.
    pub fn new(expression: &str) -> Result<Self> {
        let wrong = |cause: String| {
            Error::new(Kind::Config, format!("`pattern` {cause}"))
                .with_remedy(r"Write it like '(?<table>.+)_(?<date>\d{8})'")
        };
        let regex = Regex::new(&format!("^(?i:{expression})$"))
            .map_err(|error| wrong(format!("is not a regular expression: {error}")))?;
        if !regex.capture_names().any(|name| name == Some("table")) {
            return Err(wrong("has no group named `table`".to_owned()));
        }
        Ok(Self(regex))
    }

    /// `None` if the name is not meant for this import.
    pub(crate) fn slot(&self, stem: &str) -> Result<Option<Slot>> {
        let stem = tidy(stem);
        let original = original(&stem);
        let groups = self.0.captures(&stem).or_else(|| self.0.captures(original.as_ref()?));
        let Some(groups) = groups else { return Ok(None) };
        let table = groups.name("table").map_or("", |table| table.as_str().trim()).to_owned();
        if table.is_empty() {
            return Ok(None);
        }
        // Taken at its word, such a name would make a table for each day.
        if STRAY_DATE.is_match(&table) {
            let problem = format!("the table's name would be {table:?}, with a date in it");
            return Err(bad_file(problem)
                .with_remedy("Name files like 20241110_Продажи.csv, or set `pattern`"));
        }
        let day = groups.name("date").map(|date| day(date.as_str())).transpose()?;
        Ok(Some(Slot { table, day }))
    }
}

fn day(text: &str) -> Result<NaiveDate> {
    let mut days = DATE_FORMATS.iter().filter_map(|f| NaiveDate::parse_from_str(text, f).ok());
    days.find(|day| YEARS.contains(&day.year())).ok_or_else(|| {
        bad_file(format!("{text} in its name is not a day from 1971 to 2148"))
            .with_remedy("Write the day like 20241110, 2024-11-10 or 10.11.2024")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(pattern: &FilePattern, stem: &str, expected: &str) {
        let found = match pattern.slot(stem) {
            Ok(Some(slot)) => format!("{} {:?}", slot.table, slot.day),
            Ok(None) => "ignored".to_owned(),
            Err(error) => error.to_string(),
        };
        assert!(found.contains(expected), "{stem}: {found}");
    }

    #[test]
    fn a_name_gives_a_table_and_perhaps_a_day() {
        let default = FilePattern::default();
        for day in ["20241110", "2024-11-10", "10.11.2024", "10112024"] {
            check(&default, &format!("{day}_Продажи_опт"), "Продажи_опт Some(2024-11-10)");
        }
        check(&default, "Номенклатура", "Номенклатура None");
        check(&default, "Праи\u{306}с", "Прайс None");
        check(&default, "20241310_Продажи", "20241310 in its name is not a day");
        check(&default, "Продажи_20241110", "set `pattern`");
    }

    #[test]
    fn a_pattern_of_ones_own_also_chooses_files() {
        let own = FilePattern::new(r"pos-(?<table>.+)_(?<date>\d{8})").unwrap();
        check(&own, "POS-Чеки_20241110", "Чеки Some(2024-11-10)");
        check(&own, "POS-Чеки_20241110 (1)", "Чеки Some(2024-11-10)");
        check(&own, "20241110_Чеки", "ignored");
        assert!(FilePattern::new(".+").unwrap_err().message().contains("no group named `table`"));
    }
}
