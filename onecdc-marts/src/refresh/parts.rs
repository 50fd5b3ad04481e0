//! Builds the tables of a mart's parts, and brings them up to date.

use onecdc_core::Result;
use onecdc_query::sql::list;
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::session::Session;
use crate::algebra::{Changed, Deltas, Lookup, MAX_CHANGES, Part, Tables, lookups};
use crate::failure::Explain;
use crate::indexes::MOST_COLUMNS;
use crate::plan::Plan;

/// `names` has one for each of the plan's parts.
pub(super) fn tables<'a>(plan: &'a Plan, names: &[String]) -> Tables<'a> {
    let parts = plan.parts.iter().map(|part| part.id).zip(names.iter().cloned()).collect();
    Tables { sources: &plan.sources, parts }
}

pub(super) async fn build(plan: &Plan, tables: &Tables<'_>, session: &mut Session) -> Result<()> {
    let lookups = lookups(&plan.rel);
    for part in &plan.parts {
        let table = &tables.parts[&part.id];
        let mut sql = part.create(tables, table);
        for lookup in &lookups {
            if let Lookup::Part(id, searched) = lookup
                && *id == part.id
            {
                let columns = searched.iter().filter(|it| it.1 == "{}").take(MOST_COLUMNS);
                let columns = Some(list(columns.map(|it| &it.0))).filter(|it| !it.is_empty());
                sql.extend(columns.map(|columns| format!("; create index on {table} ({columns})")));
            }
        }
        session.run(sql).await?;
    }
    Ok(())
}

/// Adds the change of each part to `deltas`. `false` if one has changed too much for that.
pub(super) async fn update(
    plan: &Plan,
    deltas: &mut Deltas<'_>,
    session: &mut Session,
) -> Result<bool> {
    for part in &plan.parts {
        let mut arrays = Vec::new();
        for written in update_one(part, deltas, session).await? {
            for (column, have_come) in [(0, true), (1, false)] {
                arrays.push((have_come, written.try_get::<Vec<String>, _>(column).explain()?));
            }
        }
        if arrays.iter().any(|(_, rows)| rows.len() > MAX_CHANGES) {
            return Ok(false);
        }
        let rows = arrays
            .iter()
            .flat_map(|(have_come, rows)| rows.iter().map(|row| (*have_come, row, row)));
        deltas.parts.extend(Changed::net(rows).map(|changed| (part.id, changed)));
    }
    Ok(true)
}

/// Each row begins with the arrays of the rows that came, and of those that left.
async fn update_one(part: &Part, deltas: &Deltas<'_>, session: &mut Session) -> Result<Vec<PgRow>> {
    let tables = &deltas.tables;
    if part.whole_because().is_some() && deltas.touch(&part.input) {
        return session.rows(part.recompute_all(tables)).await;
    }
    let Some(with) = deltas.with(&part.input) else { return Ok(Vec::new()) };
    let absorbed = session.row(with + &part.absorb(&tables.parts[&part.id])).await?;
    let Some(stale) = absorbed.try_get::<Option<&str>, _>(2).explain()? else {
        return Ok(vec![absorbed]);
    };
    let values = |at: usize| Ok((absorbed.try_get(3 + 2 * at)?, absorbed.try_get(4 + 2 * at)?));
    let values = (0..part.keys.len()).map(values).collect::<sqlx::Result<Vec<_>>>().explain()?;
    let recomputed = session.row(part.recompute(tables, stale, &values)).await?;
    Ok(vec![absorbed, recomputed])
}
