//! The indexes that refreshes need on the tables that marts read.

use onecdc_core::{Error, Kind, Result};
use onecdc_query::sql::{identifier, list};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Executor, PgConnection};

use crate::algebra::{Lookup, lookups};
use crate::failure::Explain;
use crate::home::Home;
use crate::plan::{Plan, digest};
use crate::refresh::give_way;
use crate::source::Source;

/// More would make an index wider, and hardly more selective.
pub(crate) const MOST_COLUMNS: usize = 3;
/// A B-tree refuses a long value, and with it the write. These are always short.
const SHORT_TYPES: [&str; 7] =
    ["uuid", "smallint", "integer", "bigint", "numeric", "date", "timestamp"];

/// Its name in the database is a digest of its `Debug` text, so to rename it or a field is to have
/// every index made anew.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Index {
    /// Qualified.
    table: String,
    /// What follows the table in `create index`.
    definition: String,
    /// Of its columns. One that is set aside for another type takes its indexes along.
    types: Vec<String>,
}

impl Index {
    pub(crate) fn statement(&self, name: &str) -> String {
        format!("create index concurrently {name}on {} {};", self.table, self.definition)
    }

    /// `None` if the table has one that serves, or none can be made.
    fn of(source: &Source, searched: &[(String, String)]) -> Option<Self> {
        if searched.iter().any(|(name, how)| how == "{}" && source.indexed.contains(name)) {
            return None;
        }
        let is_of = |types: &[&str], name: &str| {
            let kind = source.type_of(name);
            types.iter().any(|start| kind.starts_with(start)) && !kind.ends_with(']')
        };
        let mut chosen = Vec::from_iter(searched.iter().filter(|(name, how)| match &**how {
            "{}" => is_of(&SHORT_TYPES, name),
            how if how.contains("date_trunc") => is_of(&["timestamp without"], name),
            _ => is_of(&["uuid"], name),
        }));
        // A reference tells rows apart better than a month does.
        chosen.sort_by_key(|(name, _)| !is_of(&["uuid"], name));
        chosen.truncate(MOST_COLUMNS);
        let mut method = "";
        if chosen.is_empty() {
            let is_text = |(name, how): &&(String, String)| {
                how == "{}" && is_of(&["text", "character varying"], name)
            };
            (chosen, method) = (vec![searched.iter().find(is_text)?], "using spgist ");
        }
        let columns = chosen.iter().map(|(name, how)| how.replace("{}", &identifier(name)));
        Some(Self {
            table: source.storage(),
            definition: format!("{method}({})", list(columns)),
            types: chosen.iter().map(|(name, _)| source.type_of(name).to_owned()).collect(),
        })
    }
}

/// Those that the plan needs, and that its tables do not have of their own.
pub(crate) fn needed(plan: &Plan) -> Vec<Index> {
    let index = |lookup| match lookup {
        Lookup::Source(place, searched) => Index::of(&plan.sources[place], &searched),
        Lookup::Part(..) => None,
    };
    let mut needed = Vec::from_iter(lookups(&plan.rel).into_iter().filter_map(index));
    needed.sort();
    needed.dedup();
    needed
}

/// Creates those that any mart needs, and drops those of ours that none does. It blocks no writer.
pub(crate) async fn tend(home: &Home) -> Result<()> {
    // It must not take the place of a refresh.
    let mut connection = home.connections.acquire().await.explain()?.detach();
    let outcome = tend_on(home, &mut connection).await;
    let _ = sqlx::Connection::close(connection).await;
    outcome
}

async fn tend_on(home: &Home, connection: &mut PgConnection) -> Result<()> {
    // Another deployment in this database has another queue, and needs of its own.
    let queue = home.database.sql("@.").0;
    let prefix = format!("onecdc_mart_{:08x}_", digest(&queue).as_fields().0);
    // A build waits for every older snapshot, and waiting in a statement would hold one.
    let lock =
        sqlx::query_as("select pg_try_advisory_lock(hashtext($1)), pg_backend_pid()").bind(&prefix);
    let (is_ours, backend): (bool, i32) = lock.fetch_one(&mut *connection).await.explain()?;
    if !is_ours {
        return Err(Error::new(Kind::Stale, "another process is making them"));
    }
    connection.execute("set lock_timeout = '60s'").await.explain()?;
    let wanted = sqlx::query_scalar::<_, Json<Index>>(home.database.sql(
        "select distinct value from @.onecdc_marts, jsonb_array_elements(indexes)
         where to_regclass(value ->> 'table') is not null",
    ));
    let wanted = wanted.fetch_all(&mut *connection).await.explain()?;
    let name = |index: &Index| format!("{prefix}{}", digest(&format!("{index:?}")).simple());
    let (names, tables): (Vec<_>, Vec<_>) =
        wanted.iter().map(|it| (name(it), it.table.clone())).unzip();
    let existing = sqlx::query_as::<_, (String, String, String, bool)>(
        "select relname::text, indexrelid::regclass::text, indrelid::regclass::text,
            indisvalid and (relname::text, indrelid) in (
                select name, to_regclass(own)::oid from unnest($2::text[], $3::text[]) as wanted (name, own)
            )
         from pg_index join pg_class on pg_class.oid = indexrelid where starts_with(relname::text, $1)",
    );
    let existing = existing
        .bind(&prefix)
        .bind(&names)
        .bind(tables)
        .fetch_all(&mut *connection)
        .await
        .explain()?;
    let (kept, needless): (Vec<_>, Vec<_>) =
        existing.into_iter().partition(|(.., is_good)| *is_good);
    let drops = needless
        .iter()
        .map(|(_, index, table, _)| (format!("drop index concurrently {index};"), table));
    let is_kept = |name: &String| kept.iter().any(|(own, ..)| own == name);
    let lacking = wanted.iter().zip(&names).filter(|(_, name)| !is_kept(name));
    let creations =
        lacking.map(|(index, name)| (index.statement(&format!("{name} ")), &index.table));
    let mut outcome = Ok(());
    for (statement, table) in Vec::from_iter(drops.chain(creations)) {
        tracing::info!("for the marts: {statement}");
        let run = sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut *connection);
        tokio::select! {
            error = give_way(backend, vec![table.clone()], home.database.pool()) => return Err(error),
            ran = run => outcome = outcome.and(ran.map(drop).explain().map_err(|error| error.within(table))),
        }
    }
    outcome
}
