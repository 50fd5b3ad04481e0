//! Finds the entries that a user's constraint or trigger refuses.

use std::ops::Range;

use onecdc_core::Refusal;
use sea_query::{Expr, PostgresQueryBuilder as Postgres};
use sqlx::PgConnection;

use super::merge::{Work, run};
use super::width::NARROW_THE_ROW;
use crate::schema::literal;

/// Of a row, or of its key in an index.
const TOO_BIG: &str = "54000";
/// Each statement is planned once, for ranges of any size, so it must go by the indexes.
const SETTINGS: &str = "set local plan_cache_mode = force_generic_plan; \
    set local enable_seqscan = off; set local enable_hashjoin = off; \
    set local enable_mergejoin = off; \
    create temporary table onecdc_staged_refusals (position bigint, code text, cause text)";

/// Searches one object's staged tables, in a transaction that the caller rolls back. The search
/// runs inside the server, because the write lock is held and every entry may be at fault.
pub(super) async fn find(
    connection: &mut PgConnection,
    work: &mut [Work<'_>],
    positions: &Range<i64>,
) -> sqlx::Result<Vec<Refusal>> {
    let Some(keys) = work.first().map(|table| table.merge.keys) else { return Ok(Vec::new()) };
    let mut statements = vec![SETTINGS.to_owned(), format!("create index on {keys} (position)")];
    let mut merges = String::new();
    for Work { merge, may_lose_rows, .. } in work.iter_mut().filter(|it| it.unmade.is_none()) {
        merge.positions = Some((Expr::cust("bisection.low"), Expr::cust("bisection.high")));
        statements.push(format!("create index on {} (position)", merge.rows));
        let updates = may_lose_rows.then(|| merge.flag()).into_iter().chain([merge.update()]);
        merges.extend(updates.map(|update| update.to_string(Postgres) + ";"));
        merges += &(merge.insert(false).to_string(Postgres) + ";");
    }
    let bisect = include_str!("bisect.sql").replace("{keys}", keys).replace("{merges}", &merges);
    statements.push(format!("do {}", literal(&bisect)));
    run(connection, statements).await?;

    let found = sqlx::query_as::<_, (i64, String, String)>("table onecdc_staged_refusals");
    let found = found.persistent(false).fetch_all(&mut *connection).await?;
    sqlx::raw_sql("drop table onecdc_staged_refusals").execute(connection).await?;
    let refusal = |(position, code, cause): (i64, String, String)| {
        let remedy = if code == TOO_BIG { format!(". {NARROW_THE_ROW}") } else { String::new() };
        Refusal::new((position - positions.start) as u64, format!("PostgreSQL: {cause}{remedy}"))
    };
    Ok(found.into_iter().map(refusal).collect())
}
