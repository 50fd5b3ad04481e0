//! Builds the tables of a mart's parts, and brings them up to date.

use onecdc_core::Result;
use onecdc_sink_postgres::extension::literal;
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::session::Session;
use crate::algebra::{Changed, Deltas, Lookup, Part, Tables, list, lookups};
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

/// Adds the change of each part to `deltas`. Gives the statements that delete the rows that have
/// left, once nothing needs them.
pub(super) async fn update(
    plan: &Plan,
    deltas: &mut Deltas<'_>,
    session: &mut Session,
) -> Result<String> {
    let mut sweep = String::new();
    for part in &plan.parts {
        let table = &deltas.tables.parts[&part.id];
        let written = update_one(part, deltas, session).await?;
        let [come, gone, marked] = [0, 1, 2].map(|column| joined(&written, column));
        if let Some(marked) = Some(marked?).filter(|marked| marked != "{}") {
            sweep +=
                &format!("delete from {table} where ctid = any ({}::tid[]);", literal(&marked));
        }
        let changed = Changed::new([come?, gone?], table);
        deltas.parts.extend(changed.map(|changed| (part.id, changed)));
    }
    Ok(sweep)
}

/// Each row begins with the columns of `onecdc_net`.
async fn update_one(part: &Part, deltas: &Deltas<'_>, session: &mut Session) -> Result<Vec<PgRow>> {
    let tables = &deltas.tables;
    if part.whole_because().is_some() && deltas.touch(&part.input) {
        return session.rows(part.recompute_all(tables)).await;
    }
    let Some(with) = deltas.with(&part.input) else { return Ok(Vec::new()) };
    let absorbed = session.row(with + &part.absorb(&tables.parts[&part.id])).await?;
    let Some(stale) = absorbed.try_get::<Option<&str>, _>(3).explain()? else {
        return Ok(vec![absorbed]);
    };
    let values = |at: usize| Ok((absorbed.try_get(4 + 2 * at)?, absorbed.try_get(5 + 2 * at)?));
    let values = (0..part.keys.len()).map(values).collect::<sqlx::Result<Vec<_>>>().explain()?;
    let recomputed = session.row(part.recompute(tables, stale, &values)).await?;
    Ok(vec![absorbed, recomputed])
}

/// The arrays in one column, as one.
fn joined(rows: &[PgRow], column: usize) -> Result<String> {
    let arrays =
        rows.iter().map(|row| row.try_get::<&str, _>(column)).collect::<Result<Vec<_>, _>>();
    let items = arrays.explain()?.into_iter().map(|array| array.trim_matches(['{', '}']));
    Ok(format!("{{{}}}", Vec::from_iter(items.filter(|items| !items.is_empty())).join(",")))
}
