//! Puts the queries of views, and of functions that are only a query, in place of their names.

use onecdc_query::sql::{list, literal};
use sqlx::{AssertSqlSafe, PgConnection, Row};

use crate::canonical::{Item, declared_names, inner_query, outer_aliases};
use crate::rows::from_row;
use crate::source::Source;
use crate::tokens::{Phrase, Token, tokenize};

/// A row of `functions.sql`.
struct Function {
    id: i64,
    written: String,
    name: String,
    /// Of its parameters, and then of its columns.
    names: Vec<String>,
    types: Vec<String>,
    /// One for each parameter.
    defaults: Vec<Option<String>>,
}

from_row!(Function { id, written, name, names, types, defaults });

/// The text of `view` with one level of them replaced, or `None` if it names none. It adds the
/// functions that it has replaced to `inlined`.
pub(super) async fn one_level(
    (view, canonical): (&str, &str),
    sources: &[Source],
    inlined: &mut Vec<i64>,
    connection: &mut PgConnection,
) -> sqlx::Result<Option<String>> {
    let functions = sqlx::query_as::<_, Function>(include_str!("functions.sql")).bind(view);
    let functions = functions.fetch_all(&mut *connection).await?;
    let tokens = tokenize(canonical).unwrap_or_default();
    let Some(query) = inner_query(Phrase::new(canonical, &tokens)) else { return Ok(None) };
    let (first, mut sql) = (query.tokens[0].start, String::new());
    let mut copied = first;
    let declared = declared_names(query);
    for item in Item::all(query).iter().filter(|item| !item.name.is_empty()) {
        let start = item.head.tokens[0].start;
        // If a `WITH` has its name, the view is written with its schema.
        let is_hidden = || matches!(item.name.tokens, [name] if name.name().is_some_and(|it| declared.contains(&it)));
        let view = sources
            .iter()
            .find(|it| it.is_view() && it.is_written(item.relation()) && !is_hidden());
        let function = functions.iter().find(|it| it.written == item.name.text()).zip(item.group);
        let body = match (view, function) {
            // It is in the arguments of one that has been replaced, and comes up again.
            _ if start < copied => continue,
            (Some(view), _) => {
                let body = format!("pg_get_viewdef({}::regclass)", literal(&view.qualified()));
                with_schemas(&body, connection).await?.trim_end().trim_end_matches(';').to_owned()
            }
            // The body could take an outer row's alias for one of its own.
            (None, Some((_, arguments))) if !outer_aliases(arguments).is_empty() => continue,
            (None, Some((function, arguments))) => {
                let body =
                    with_schemas(&format!("pg_get_function_sqlbody({})", function.id), connection)
                        .await?;
                let Some(body) = function.query(&body, arguments) else { continue };
                inlined.push(function.id);
                body
            }
            (None, None) => continue,
        };
        let alias = item.own_alias.map_or(item.name.word(item.name.tokens.len() - 1), |_| "");
        sql += &format!("{}({body}) {alias}", &canonical[copied..start]);
        copied = start + item.head.text().len();
    }
    Ok((copied > first).then(|| sql + &canonical[copied..first + query.text().len()]))
}

/// The text that this call gives, with the schema of every table, so that no `WITH` can hide one.
async fn with_schemas(call: &str, connection: &mut PgConnection) -> sqlx::Result<String> {
    let ask = format!(
        "savepoint path; set local search_path = pg_catalog; select {call}; rollback to path"
    );
    let rows = sqlx::raw_sql(AssertSqlSafe(ask)).fetch_all(connection).await?;
    rows.first().ok_or(sqlx::Error::RowNotFound)?.try_get(0)
}

impl Function {
    /// Its body, with these arguments in place of its parameters.
    fn query(&self, body: &str, arguments: Phrase) -> Option<String> {
        let mut values = Vec::from_iter(self.defaults.iter().map(Option::as_deref));
        for (place, mut argument) in arguments.split(",").into_iter().enumerate() {
            let named = argument
                .cut_clause("= >")
                .map(|value| (self.parameter(argument.tokens.first()), value));
            let (place, value) = named.unwrap_or((Some(place), argument));
            *values.get_mut(place?)? = Some(value.text());
        }
        let tokens = tokenize(body).ok()?;
        let mut body = Phrase::new(body, &tokens);
        let [statement, _end] = body.eat("BEGIN ATOMIC").then(|| body.split(";"))?[..] else {
            return None;
        };
        let (mut sql, mut at) = (String::new(), 0);
        while at < statement.tokens.len() {
            sql += statement.space_before(at);
            let (word, token) = (
                |shift: isize| statement.word(at.wrapping_add_signed(shift)),
                statement.tokens.get(at),
            );
            let is_alone = ![".", "AS", ":"].contains(&word(-1)) && ![".", "("].contains(&word(1));
            let (parameter, length) = match word(0) {
                "$" => (word(1).parse::<usize>().ok().and_then(|number| number.checked_sub(1)), 2),
                _ if word(1) == "."
                    && word(-1) != "."
                    && token?.name().as_ref() == Some(&self.name) =>
                {
                    (self.parameter(statement.tokens.get(at + 2)), 3)
                }
                _ => (self.parameter(token).filter(|_| is_alone), 1),
            };
            match parameter {
                Some(place) => {
                    sql += &format!("(({})::{})", (*values.get(place)?)?, self.types[place])
                }
                None => sql += word(0),
            }
            at += parameter.map_or(1, |_| length);
        }
        let results = &self.types[self.defaults.len()..];
        let columns = || (0..results.len()).map(|at| format!("c{at}"));
        let casts = columns().zip(results).map(|(column, kind)| format!("{column}::{kind}"));
        Some(format!("select {} from ({sql}) as body ({})", list(casts), list(columns())))
    }

    fn parameter(&self, token: Option<&Token>) -> Option<usize> {
        let name = token.filter(|token| token.is_name())?.name()?;
        self.names.iter().take(self.defaults.len()).position(|own| *own == name)
    }
}
