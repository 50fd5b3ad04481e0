//! What a query means, as PostgreSQL tells it.

mod inline;

use onecdc_core::Result;
use onecdc_core::handler::TableName;
use onecdc_core::names::preferred_table_name;
use onecdc_query::sql::{identifier, list, qualified};
use onecdc_sink_postgres::Database;
use sqlx::postgres::PgErrorPosition;
use sqlx::{PgConnection, PgExecutor};

use crate::definition::Definition;
use crate::failure::{Explain, attempt, details, explain};
use crate::rows::from_row;
use crate::source::Source;
use crate::tokens::{Token, tokenize};

/// How many levels of views are put in their places, and how long the text may then be.
const MAX_LEVELS: usize = 16;
const MAX_BYTES: usize = 16 << 20;

/// A query that PostgreSQL has accepted.
pub(crate) struct Query {
    /// The text that gives `columns`.
    pub(crate) sql: String,
    pub(crate) columns: Vec<Column>,
    /// Where `*` gives a `gone_on`. It is left out, so that an upgrade changes no mart's columns.
    left_out: Option<usize>,
    pub(crate) sources: Vec<Source>,
    /// The ids of the functions whose queries are in the canonical text.
    pub(crate) functions: Vec<i64>,
    /// Whether those of all its views are.
    pub(crate) is_inlined: bool,
    pub(crate) traits: Traits,
}

#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) sql_type: String,
}

from_row!(Column { name, sql_type });

pub(crate) struct Traits {
    /// The query as PostgreSQL writes it back.
    pub(crate) canonical: String,
    pub(crate) aggregates: Vec<String>,
    pub(crate) has_set_functions: bool,
    pub(crate) has_whole_rows: bool,
    /// `current_date` and the like.
    pub(crate) has_unsteady_keywords: bool,
    /// Those that can answer differently when no table has changed.
    pub(crate) unsteady_functions: Vec<String>,
}

from_row!(Traits {
    canonical,
    aggregates,
    has_set_functions,
    has_whole_rows,
    has_unsteady_keywords,
    unsteady_functions
});

/// A table that a query names, and that does not exist yet.
#[derive(Debug, Clone)]
pub(crate) struct Missing {
    schema: Option<String>,
    table: String,
}

impl Query {
    /// Makes a temporary view of the query, so the caller must roll its transaction back.
    pub(crate) async fn inspect(
        file: &Definition,
        database: &Database,
        connection: &mut PgConnection,
    ) -> Result<Result<Self, Missing>> {
        if let Err(error) = attempt(connection, create_view(0, &file.sql)).await? {
            return diagnose(file, error, connection).await.map(Err);
        }
        let columns = sqlx::query_as(
            "select attname::text as name, format_type(atttypid, atttypmod) as sql_type
             from pg_attribute where attrelid = $1::regclass and attnum > 0 order by attnum",
        );
        let mut columns: Vec<Column> =
            columns.bind(view(0)).fetch_all(&mut *connection).await.explain()?;
        let (sources, traits) = describe(0, database, connection).await.explain()?;
        let left_out = columns.iter().position(|column| is_unasked(&column.name, file, &sources));
        let mut sql = file.sql.clone();
        if let Some(place) = left_out {
            columns.remove(place);
            let names = list(columns.iter().map(|column| identifier(&column.name)));
            sql = format!("select {names} from ({sql}\n) as query");
        }
        let mut query = Self {
            sql,
            columns,
            left_out,
            sources,
            functions: Vec::new(),
            is_inlined: false,
            traits,
        };
        query.inline(database, connection).await?;
        Ok(Ok(query))
    }

    /// The places of its columns among those of the canonical text.
    pub(crate) fn wanted(&self) -> Vec<usize> {
        (0..).filter(|place| self.left_out != Some(*place)).take(self.columns.len()).collect()
    }

    async fn inline(&mut self, database: &Database, connection: &mut PgConnection) -> Result<()> {
        self.is_inlined = !self.sources.iter().any(Source::is_view);
        for level in 0..MAX_LEVELS {
            let text = (&*view(level), &*self.traits.canonical);
            let inlined =
                inline::one_level(text, &self.sources, &mut self.functions, connection).await;
            let Some(sql) = inlined.explain()?.filter(|sql| sql.len() <= MAX_BYTES) else { break };
            match attempt(connection, create_view(level + 1, &sql)).await?.map_err(explain) {
                Err(error) if error.is_transient() => return Err(error),
                Err(_) => break,
                Ok(()) => {}
            }
            let (sources, traits) = describe(level + 1, database, connection).await.explain()?;
            (self.traits, self.is_inlined) = (traits, !sources.iter().any(Source::is_view));
            for source in sources {
                match self.sources.iter_mut().find(|known| known.name == source.name) {
                    Some(known) => known.also_read(source.read),
                    None => self.sources.push(source),
                }
            }
        }
        Ok(())
    }
}

fn view(level: usize) -> String {
    format!("pg_temp.onecdc_mart_{level:02}")
}

/// Inside a subquery, every version of PostgreSQL writes a column with its table.
fn opening(level: usize) -> String {
    format!("create view {} as select * from (", view(level))
}

fn create_view(level: usize, query: &str) -> String {
    format!("{}{query}\n) as query", opening(level))
}

async fn describe(
    level: usize,
    database: &Database,
    connection: &mut PgConnection,
) -> sqlx::Result<(Vec<Source>, Traits)> {
    let sources = Source::behind(&view(level), database, connection).await?;
    let views = sources.iter().filter(|source| source.is_view());
    let views: Vec<_> = views.map(Source::qualified).chain([view(level)]).collect();
    let traits = sqlx::query_as(include_str!("traits.sql")).bind(view(level)).bind(views);
    Ok((sources, traits.fetch_one(connection).await?))
}

/// Whether this column of the result is a `gone_on` that the file does not name.
fn is_unasked(column: &str, file: &Definition, sources: &[Source]) -> bool {
    let names_it = |token: &Token| token.name().as_deref() == Some(column);
    sources.iter().any(|source| source.gone_on.as_deref() == Some(column))
        && tokenize(&file.sql).is_ok_and(|tokens| !tokens.iter().any(names_it))
}

impl Missing {
    /// The table with this name, or else with one that was probably meant.
    pub(crate) async fn find(&self, on: impl PgExecutor<'_>) -> Result<Option<TableName>> {
        let found = sqlx::query_as(
            "select nspname::text, relname::text
             from pg_class join pg_namespace on pg_namespace.oid = relnamespace
             where relkind in ('r', 'p', 'v', 'm', 'f') and lower(relname) in (lower($2), lower($3))
                and coalesce(lower(nspname) = lower($1), true)
             order by nspname = $1 desc, relname = $2 desc, pg_table_is_visible(pg_class.oid) desc
             limit 1",
        );
        let found = found.bind(&self.schema).bind(&self.table);
        let found = found.bind(preferred_table_name(&self.table)).fetch_optional(on).await;
        Ok(found.explain()?.map(|(schema, table)| TableName { schema, table }))
    }

    fn is(&self, name: &TableName) -> bool {
        self.schema.as_ref() == Some(&name.schema) && self.table == name.table
    }

    /// From the name that begins at this byte.
    fn named_by(sql: &str, at: usize) -> Option<Self> {
        let mut tokens = tokenize(sql).ok()?;
        tokens.retain(|token| token.start >= at && !token.is_comment());
        match &tokens[..] {
            [schema, Token { text: ".", .. }, table, ..] => {
                Some(Self { schema: schema.name(), table: table.name()? })
            }
            _ => Some(Self { schema: None, table: tokens.first()?.name()? }),
        }
    }
}

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        f.write_str(&self.table)
    }
}

/// Tells a table that has yet to appear from a mistake.
async fn diagnose(
    file: &Definition,
    error: sqlx::Error,
    connection: &mut PgConnection,
) -> Result<Missing> {
    let Some((found, PgErrorPosition::Original(position))) =
        details(&error).and_then(|found| Some((found, found.position()?)))
    else {
        return Err(explain(error).within(file.path.display()));
    };
    let Some((at, _)) = file.sql.char_indices().nth(position.saturating_sub(opening(0).len() + 1))
    else {
        return Err(file.error(file.sql.len(), "the query ends too early"));
    };
    // A mistyped alias has the same code.
    let is_about_table = found.code() == "42P01" && found.routine() == Some("parserOpenTable");
    let missing = Missing::named_by(&file.sql, at).filter(|_| is_about_table);
    let error = file.blame(at, explain(error));
    let Some(missing) = missing else { return Err(error) };
    match missing.find(connection).await? {
        Some(meant) if !missing.is(&meant) => {
            let meant = qualified(&meant.schema, &meant.table);
            Err(error.with_remedy(format!("Write it as {meant}")))
        }
        _ => Ok(missing),
    }
}
