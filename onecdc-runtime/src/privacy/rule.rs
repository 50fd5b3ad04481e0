//! Which tables and columns hold personal data.

use std::fmt;
use std::str::FromStr;

use onecdc_core::names::preferred_column_name;
use onecdc_core::{Error, Kind, Pattern, Result, Table};

/// Keys in every configuration, so that `$metadata` is not needed to refuse them.
const STANDARD_KEYS: [&str; 6] =
    ["Ref_Key", "LineNumber", "Recorder", "Recorder_Key", "Recorder_Type", "SurrogateKey"];
/// What 1C, or onecdc, adds to an attribute's name in the columns that hold it.
const PARTS: [&str; 4] = ["_Key", "_Type", "_Guid", "_Base64Data"];
/// What a virtual table adds to a resource's name, before any `Dr` or `Cr`.
const TOTALS: [&str; 9] = [
    "Balance",
    "OpeningBalance",
    "ClosingBalance",
    "SplittedBalance",
    "OpeningSplittedBalance",
    "ClosingSplittedBalance",
    "Turnover",
    "Receipt",
    "Expense",
];

/// Names objects, tabular sections or columns, as in 1C or as in the database, with wildcards:
/// `Catalog_Люди`, `Catalog_Люди.ИНН`, `Catalog_Люди.Контакты.Телефон`, `*.ИНН`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    text: String,
    table: Pattern,
    /// A column of the table, or a tabular section of it.
    member: Option<Pattern>,
}

impl Rule {
    pub(super) fn has_member(&self) -> bool {
        self.member.is_some()
    }

    pub(super) fn is_literal(&self) -> bool {
        self.table.is_literal() && self.member.as_ref().is_none_or(Pattern::is_literal)
    }

    pub(super) fn takes_object(&self, name: &str) -> bool {
        self.member.is_none() && self.table.matches_object(name)
    }

    /// Whether it means all of `table`, which is `object`'s own or one of its sections.
    pub(super) fn takes_table(&self, object: &str, table: &str) -> bool {
        let section = table.strip_prefix(object).and_then(|rest| rest.strip_prefix('_'));
        match (&self.member, section) {
            (None, _) => self.takes_object(object) || self.takes_object(table),
            (Some(member), Some(section)) => {
                matches(member, section) && self.table.matches_object(object)
            }
            (Some(_), None) => false,
        }
    }

    /// The columns of `table` that it means. Its rows are those of `origin`, or totals of them.
    pub(super) fn columns(&self, origin: &str, table: &Table, are_totals: bool) -> Vec<usize> {
        let Some(member) = self.member_in(origin) else { return Vec::new() };
        let is_meant = |&at: &usize| means(member, origin, &table.columns[at].name, are_totals);
        (0..table.columns.len()).filter(is_meant).collect()
    }

    pub(super) fn takes_column(&self, origin: &str, column: &str, are_totals: bool) -> bool {
        self.member_in(origin).is_some_and(|member| means(member, origin, column, are_totals))
    }

    fn member_in(&self, table: &str) -> Option<&Pattern> {
        self.member.as_ref().filter(|_| self.table.matches_object(table))
    }
}

fn means(member: &Pattern, origin: &str, column: &str, are_totals: bool) -> bool {
    let is_of_postings = are_totals && origin.starts_with("AccountingRegister_");
    let is_meant = |column: &str| {
        let attributes = PARTS.iter().filter_map(|part| column.strip_suffix(part)).chain([column]);
        // An accounting register splits a field into the two sides of its postings.
        let sides = |attribute| ["", "Dr", "Cr"].map(|side| str::strip_suffix(attribute, side));
        attributes.flat_map(sides).flatten().any(|attribute| matches(member, attribute))
            || (are_totals && resources(column).any(|resource| matches(member, &resource)))
    };
    is_meant(column) || (is_of_postings && posted_as(column).iter().any(|own| is_meant(own)))
}

/// The columns of an accounting register that can give their values to this column of one of its
/// virtual tables. Those number the subconto, merge the sides, and mark the opposite side.
fn posted_as(column: &str) -> Vec<String> {
    if STANDARD_KEYS.contains(&column) {
        return Vec::new();
    }
    let name = PARTS.iter().find_map(|part| column.strip_suffix(part)).unwrap_or(column);
    let (part, name) = (&column[name.len()..], name.replace("Balanced", ""));
    let (name, part) = match name.trim_end_matches(|it: char| it.is_ascii_digit()) {
        // `Value` is what the virtual table `ExtDimensions` calls them.
        "ExtDimension" | "Value" => ("ExtDimensions", ""),
        "ExtDimensionDr" => ("ExtDimensionsDr", ""),
        "ExtDimensionCr" => ("ExtDimensionsCr", ""),
        _ => (name.as_str(), part),
    };
    let has_side = name.ends_with("Dr") || name.ends_with("Cr");
    let sides = if has_side { &[""][..] } else { &["", "Dr", "Cr"] };
    sides.iter().map(|side| format!("{name}{side}{part}")).collect()
}

fn matches(pattern: &Pattern, name: &str) -> bool {
    pattern.matches(name) || pattern.matches(&preferred_column_name(name))
}

/// The names of the resources of which `total` may be a total.
fn resources(total: &str) -> impl Iterator<Item = String> {
    let sideless = total.strip_suffix("Dr").or(total.strip_suffix("Cr")).unwrap_or(total);
    let stems = TOTALS.iter().filter_map(move |suffix| sideless.strip_suffix(suffix));
    stems.flat_map(|stem| ["", "Dr", "Cr"].map(|side| format!("{stem}{side}")))
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Vec<_> = text.split('.').map(str::trim).collect();
        let (table, member) = match parts[..] {
            _ if parts.len() > 3 || parts.contains(&"") => {
                let problem = format!("{text:?} names no object or column");
                return Err(Error::new(Kind::Config, problem)
                    .with_remedy("Write Object, Object.Column or Object.Section.Column"));
            }
            [object, section, column] => (format!("{object}_{section}"), Some(column)),
            _ => (parts[0].to_owned(), parts.get(1).copied()),
        };
        let table = table.strip_suffix("_RecordType").unwrap_or(&table).parse()?;
        let member: Option<Pattern> = member.map(str::parse).transpose()?;
        let is_meant = |key: &&str| member.as_ref().is_some_and(|member| member.matches(key));
        if let Some(key) = STANDARD_KEYS.into_iter().find(is_meant) {
            return Err(key_refused(text, key));
        }
        Ok(Self { text: text.trim().to_owned(), table, member })
    }
}

pub(super) fn key_refused(rule: impl fmt::Display, key: &str) -> Error {
    Error::new(Kind::Config, format!("{rule} takes {key}, which is part of a key"))
        .with_remedy("A key can be neither excluded nor hashed: exclude the whole object")
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_for_postings_covers_the_names_that_virtual_tables_give() {
        const COLUMNS: &str = "Recorder ExtDimensionDr1 ExtDimensionCr2_Guid ExtDimensionTypeDr1_Key \
            ExtDimension3 BalancedExtDimension1 Value Место_Key МестоBalanced_Key МестоCr_Key \
            BalancedAccount_Key ВесBalancedTurnoverDr";
        let either_side = "ExtDimension3 BalancedExtDimension1 Value";
        for (rule, expected) in [
            ("*.ExtDimensionsDr", &*format!("ExtDimensionDr1 {either_side}")),
            ("*.ExtDimensions", &format!("ExtDimensionDr1 ExtDimensionCr2_Guid {either_side}")),
            ("*.МестоDr", "Место_Key МестоBalanced_Key"),
            ("*.Место", "Место_Key МестоBalanced_Key МестоCr_Key"),
            ("*.AccountCr_Key", "BalancedAccount_Key"),
            ("*.Вес", "ВесBalancedTurnoverDr"),
        ] {
            let rule: Rule = rule.parse().unwrap();
            let is_taken = |it: &&str| rule.takes_column("AccountingRegister_Учет", it, true);
            assert_eq!(Vec::from_iter(COLUMNS.split(' ').filter(is_taken)).join(" "), expected);
            assert!(!rule.takes_column("InformationRegister_Цены", "Value", true));
        }
    }
}
