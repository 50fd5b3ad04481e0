use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use super::TableName;
use crate::{Error, Kind, Pattern, Result};

/// Chooses tables: `trade.Catalog_*`, `shop_*.Document_ЗаказКлиента`, `marts.*`.
///
/// `*` and `?` work in both parts. Letter case does not matter, and a table answers to its name in
/// 1C too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TablePattern {
    text: String,
    schema: Pattern,
    table: Pattern,
}

impl TablePattern {
    /// The pattern for one table, whatever characters its name has.
    pub fn exact(name: &TableName) -> Self {
        let (schema, table) = (Pattern::exact(&name.schema), Pattern::exact(&name.table));
        Self { text: name.to_string(), schema, table }
    }

    /// Whether tables of this schema can match.
    pub fn matches_schema(&self, schema: &str) -> bool {
        self.schema.matches(schema)
    }

    /// Whether this table matches.
    pub fn matches(&self, schema: &str, table: &str) -> bool {
        self.matches_schema(schema) && self.table.matches(table)
    }
}

impl FromStr for TablePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let part = |part: &str| {
            let part = part.trim().trim_matches('"');
            part.parse::<Pattern>().ok().filter(|_| !part.is_empty())
        };
        let parts = text.split_once('.').and_then(|(schema, table)| part(schema).zip(part(table)));
        let (schema, table) = parts.ok_or_else(|| {
            Error::new(Kind::Config, format!("{text:?} does not name a schema and a table"))
                .with_remedy("Write it like trade.Catalog_Nomenklatura, trade.* or marts.*")
        })?;
        Ok(Self { text: text.trim().to_owned(), schema, table })
    }
}

impl<'de> Deserialize<'de> for TablePattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for TablePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_however_it_is_typed() {
        for (pattern, is_match) in [
            ("trade.*", true),
            ("*.*", true),
            (" Trade.\"catalog_ТОВАРЫ\" ", true),
            ("tr?de.Catalog_*", true),
            ("trade.Catalog", false),
            ("shop.*", false),
        ] {
            let pattern: TablePattern = pattern.parse().unwrap();
            assert_eq!(pattern.matches("trade", "Catalog_Товары"), is_match, "{pattern}");
        }
    }

    #[test]
    fn a_pattern_needs_both_parts() {
        for text in ["", "trade", "trade.", ".x", "trade.[x"] {
            assert!(text.parse::<TablePattern>().is_err(), "{text}");
        }
    }
}
