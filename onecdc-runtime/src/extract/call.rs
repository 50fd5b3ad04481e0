//! What an extract reads, as people write it after a base's address.

use std::str::FromStr;

use onecdc_core::{Error, Kind, Result};

use super::Template;

/// An entity set, or a virtual table with its parameters:
/// `AccumulationRegister_Товары/Balance(Period={today})`.
#[derive(Debug, Clone)]
pub struct Call {
    pub(super) set: String,
    pub(super) parameters: Vec<(String, Template)>,
}

impl FromStr for Call {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().trim_matches('/');
        let (set, rest) = text.split_at(text.find(['(', '?']).unwrap_or(text.len()));
        let is_path = set.trim().split('/').all(is_name) && set.matches('/').count() <= 1;
        let inside = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let pairs = match inside {
            Some(inside) if set.contains('/') => pairs(inside),
            _ => rest.is_empty().then(Vec::new),
        };
        let pairs = pairs.filter(|_| is_path).ok_or_else(|| {
            Error::new(Kind::Config, "this is neither an entity set nor a virtual table").with_remedy(
                "Write it like Document_Заказ or AccumulationRegister_Товары/Balance(Period={now}), \
                 and put $filter in `filter` and $select in `fields`",
            )
        })?;
        let parameter = |(name, value): (&str, &str)| Ok((name.to_owned(), value.parse()?));
        let parameters = pairs.into_iter().map(parameter).collect::<Result<_>>()?;
        Ok(Self { set: set.trim().to_owned(), parameters })
    }
}

/// Quotes inside a `Condition` are not doubled, so only `, Name=` tells where a value ends.
fn pairs(inside: &str) -> Option<Vec<(&str, &str)>> {
    if inside.trim().is_empty() {
        return Some(Vec::new());
    }
    let (mut pairs, mut start, mut is_quoted) = (Vec::new(), 0, false);
    for (at, letter) in inside.char_indices() {
        is_quoted ^= letter == '\'';
        if letter == ',' && !is_quoted && pair(&inside[at + 1..]).is_some() {
            pairs.push(pair(&inside[start..at])?);
            start = at + 1;
        }
    }
    pairs.push(pair(&inside[start..])?);
    (!is_quoted).then_some(pairs)
}

fn pair(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let (name, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_alphanumeric())?);
    Some((name, rest.trim_start().strip_prefix('=')?)).filter(|_| !name.is_empty())
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> Option<String> {
        let Call { set, parameters } = text.parse().ok()?;
        let pair = |(name, value): &(String, Template)| {
            format!(" | {name}: {}", value.render(Default::default()))
        };
        Some(set + &parameters.iter().map(pair).collect::<String>())
    }

    #[test]
    fn parameters_are_told_apart_whatever_their_values_hold() {
        assert_eq!(parts(" /Catalog_Я/ ").unwrap(), "Catalog_Я");
        assert_eq!(parts("R_X/Balance( )").unwrap(), "R_X/Balance");
        assert_eq!(
            parts("R_X/Balance(Dimensions='А,Б', Condition = 'А eq 'б, в'',\r\nPeriod={now})"),
            Some(
                "R_X/Balance | Dimensions: 'А,Б' | Condition: 'А eq 'б, в'' | \
                  Period: datetime'1970-01-01T00:00:00'"
                    .to_owned()
            )
        );
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "A?$top=1", "A(guid'1')", "A/B(C='", "A/B(1)", "A/B/C", "http://1c/A"] {
            assert_eq!(parts(text), None, "{text}");
        }
    }
}
