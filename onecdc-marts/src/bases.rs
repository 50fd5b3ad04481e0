//! `-- sources:`, under which the schema `source` stands for several bases at once.

use std::collections::{BTreeMap, BTreeSet};

use onecdc_core::Result;
use onecdc_query::sql::{identifier, list, literal, qualified};
use onecdc_sink_postgres::Database;

use crate::definition::Definition;
use crate::failure::Explain;
use crate::rows::from_row;
use crate::tokens::{Token, tokenize};

/// One table of one base.
struct BaseTable {
    base: String,
    schema_name: String,
    table_name: String,
    columns: Vec<String>,
    types: Vec<String>,
}

from_row!(BaseTable { base, schema_name, table_name, columns, types });

/// The file, with the union of the bases' tables in place of each `source.X` that any of them has.
/// Its lines keep their numbers.
pub(crate) async fn unite(mut file: Definition, database: &Database) -> Result<Definition> {
    let named = file.qualified_names.iter().filter(|(schema, _)| schema == "source");
    let named = Vec::from_iter(named.map(|(_, table)| table.as_str()));
    if file.sources.is_empty() || named.is_empty() {
        return Ok(file);
    }
    let found = sqlx::query_as::<_, BaseTable>(database.sql(include_str!("bases.sql"))).bind(named);
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for found in found.fetch_all(database.pool()).await.explain()? {
        if file.sources.iter().any(|pattern| pattern.matches(&found.base)) {
            tables.entry(found.table_name.clone()).or_default().push(found);
        }
    }
    if tables.is_empty() {
        return Ok(file);
    }

    let mut tokens = tokenize(&file.sql).unwrap_or_default();
    tokens.retain(|token| !token.is_comment());
    let word = |at: usize| tokens.get(at).and_then(Token::name).unwrap_or_default();
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let mut sql = file.sql.clone();
    for (at, token) in tokens.iter().enumerate().filter(|(at, _)| tables.contains_key(&word(*at))) {
        let [second, first] = [1, 2].map(|back| at.wrapping_sub(back));
        if text(second) == "." && word(first) == "source" {
            for schema in [tokens[first], tokens[second]] {
                sql.replace_range(schema.start..schema.end(), &" ".repeat(schema.text.len()));
            }
        } else if ["from", "join", "with"].contains(&&*word(second)) && text(at + 1) != "."
            || (word(at + 1) == "as" && text(at + 2) == "(")
        {
            let error =
                file.error(token.start, format!("{} here would hide source.{0}", token.text));
            return Err(error.with_remedy("Rename it, or write it with its schema"));
        }
    }
    let is_star = |at: usize| match text(at) {
        "*" => {
            [".", ","].contains(&text(at.wrapping_sub(1)))
                || text(at + 1) == ","
                || word(at + 1) == "from"
        }
        _ => ["table", "natural"].contains(&&*word(at)),
    };
    let (has_star, mentioned) =
        ((0..tokens.len()).any(is_star), BTreeSet::from_iter((0..tokens.len()).map(word)));
    // What it does not read may be excluded by the rules for personal data.
    let is_read = |column: &String| mentioned.contains(column) || (has_star && column != "gone_on");
    let unions = tables.iter().map(|(table, bases)| {
        format!("{} as not materialized ({})", identifier(table), union(bases, is_read))
    });
    let opening = format!("with {} select * from (", list(unions));
    file.shift(opening.len());
    file.sql = format!("{opening}{sql}\n) as query");
    Ok(file)
}

/// A column that only some bases have is null in the others.
fn union(bases: &[BaseTable], is_read: impl Fn(&String) -> bool) -> String {
    let mut columns = Vec::<(&String, &String)>::new();
    for (name, kind) in bases.iter().flat_map(|base| base.columns.iter().zip(&base.types)) {
        if is_read(name) && columns.iter().all(|known| known.0 != name) {
            columns.push((name, kind));
        }
    }
    let select = |own: &BaseTable| {
        let column = |(column, kind): &(&String, &String)| match own.columns.contains(column) {
            true => format!(", {}", identifier(column)),
            false => format!(", null::{kind} as {}", identifier(column)),
        };
        let (columns, name) = (String::from_iter(columns.iter().map(column)), literal(&own.base));
        let table = qualified(&own.schema_name, &own.table_name);
        format!("select {name}::text as source{columns} from {table}")
    };
    Vec::from_iter(bases.iter().map(select)).join(" union all ")
}
