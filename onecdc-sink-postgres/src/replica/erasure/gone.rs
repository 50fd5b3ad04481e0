//! Deletes the rows that have been gone from 1C for long.

use std::time::Duration;

use onecdc_core::Result;
use onecdc_core::handler::TableName;
use onecdc_core::names::IS_DELETED_OR_EMPTY;
use serde::Serialize;
use sqlx::AssertSqlSafe;

use crate::Replica;
use crate::failure::Explain;
use crate::replica::Time;
use crate::schema::identifier;

/// The write lock is held for one such batch at a time.
const ROWS_PER_COMMIT: usize = 50_000;

/// The rows of one table that have been gone for long enough.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct GoneRows {
    /// Its name in the database.
    pub table: String,
    /// Those that every handler has passed, and that can be deleted.
    pub rows: u64,
    /// The others.
    pub held_back: u64,
    /// The handlers that hold them back.
    pub waiting_for: Vec<String>,
    /// The marts that read the table, and so may lose rows too.
    pub marts: Vec<String>,
    #[serde(skip)]
    condition: String,
    #[serde(skip)]
    bounds: [Time; 2],
}

impl Replica {
    /// Finds the rows that have been gone for more than `age`, and changes nothing.
    pub async fn plan_purge_of_gone(&self, age: Duration) -> Result<Vec<GoneRows>> {
        let plan = async {
            let mut connection = self.pool().acquire().await?;
            let tables = self.schema.rows::<(String, String, Time, Time)>(
                "select object_full_name_en, gone_column, now() - make_interval(secs => $2), stamp
                 from @.onecdc_metadata_objects, @.onecdc_source
                 where exists (
                    select from pg_attribute where attname = gone_column
                        and attrelid = to_regclass(quote_ident($1) || '.' || quote_ident(object_full_name_en))
                 )
                 order by 1",
            );
            let tables = tables.bind(self.schema()).bind(age.as_secs_f64());
            let mut plans = Vec::new();
            for (table, gone_on, cutoff, now) in tables.fetch_all(&mut *connection).await? {
                let name = TableName::new(self.schema(), &table);
                let followers = self.database.followers(&mut connection, &name).await?;
                // A handler that comes later has never had these rows, so this cannot go out of date.
                let passed =
                    followers.iter().map(|it| it.passed.unwrap_or_default()).fold(now, Time::min);
                // The Python product brings a row back, and leaves its `gone_on`.
                let is_old = format!("{} < $1 and {IS_DELETED_OR_EMPTY}", identifier(&gone_on));
                let count = sqlx::query_as::<_, (i64, i64, Option<Time>)>(AssertSqlSafe(format!(
                    "select count(*), count(*) filter (where merged_on > $2), max(merged_on)
                     from {} where {is_old}",
                    self.schema.qualify(&table)
                )));
                let count = count.bind(cutoff).bind(passed).persistent(false);
                let (all, held_back, last) = count.fetch_one(&mut *connection).await?;
                let late = followers.iter().filter(|it| it.passed < last);
                let marts = followers.iter().filter(|it| it.mart.is_some());
                plans.extend((all > 0).then(|| GoneRows {
                    table,
                    rows: (all - held_back) as u64,
                    held_back: held_back as u64,
                    waiting_for: late.map(|it| it.name.clone()).collect(),
                    marts: marts.map(|it| it.name.clone()).collect(),
                    condition: format!("{is_old} and (merged_on > $2) is not true"),
                    bounds: [cutoff, passed],
                }));
            }
            sqlx::Result::Ok(plans)
        };
        plan.await.explain()
    }

    /// Deletes the rows that this replica's plan has found, and tells how many. Their versions stay.
    pub async fn purge_gone(&self, plan: &GoneRows) -> Result<u64> {
        let GoneRows { table, condition, bounds: [cutoff, passed], .. } = plan;
        let table = self.schema.qualify(table);
        let find =
            format!("select ctid::text from {table} where {condition} limit {ROWS_PER_COMMIT}");
        let delete =
            format!("delete from {table} where ctid = any ($3::text[]::tid[]) and {condition}");
        let purge = async {
            let mut deleted = 0;
            loop {
                let found = sqlx::query_scalar::<_, String>(AssertSqlSafe(find.as_str()));
                let found = found.bind(cutoff).bind(passed).fetch_all(self.pool()).await?;
                if found.is_empty() {
                    return sqlx::Result::Ok(deleted);
                }
                let (mut transaction, _) = self.lock().await?;
                let delete = sqlx::query(AssertSqlSafe(delete.as_str())).bind(cutoff).bind(passed);
                let batch = delete.bind(found).execute(&mut *transaction).await?.rows_affected();
                // A user's trigger may keep them.
                if batch == 0 {
                    return Ok(deleted);
                }
                transaction.commit().await?;
                deleted += batch;
            }
        };
        purge.await.explain()
    }
}
