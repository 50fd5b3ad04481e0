//! Finds the entries that a user's constraint or trigger refuses.

use onecdc_core::{Kind, Refusal, Result};
use sqlx::PgConnection;

use super::merge::{Work, merge, run};
use crate::failure::Explain;

/// Merges halves, then halves of the halves that fail, in a transaction that the caller rolls
/// back. What merges is kept meanwhile, so that a clash between two entries shows too.
pub(super) async fn find(
    connection: &mut PgConnection,
    objects: &mut [&mut [Work<'_>]],
    positions: i64,
) -> Result<Vec<Refusal>> {
    let mut refusals = Vec::new();
    for work in objects {
        let mut staged: Vec<_> = work.iter().map(|table| table.merge.rows).collect();
        staged.extend(work.first().map(|table| table.merge.keys));
        let indexes = staged.iter().map(|table| format!("create index on {table} (position)"));
        run(connection, indexes.collect()).await.explain()?;

        let mut ranges = vec![(0, positions - 1)];
        while let Some((first, last)) = ranges.pop() {
            work.iter_mut().for_each(|table| table.merge.positions = Some((first, last)));
            sqlx::raw_sql("savepoint trial").execute(&mut *connection).await.explain()?;
            let outcome = merge(connection, work).await.explain();
            let undo =
                if outcome.is_err() { "rollback to trial; release trial" } else { "release trial" };
            sqlx::raw_sql(undo).execute(&mut *connection).await.explain()?;
            match outcome {
                Ok(_) => {}
                Err(error) if error.kind() != Kind::BadEntry => return Err(error),
                Err(error) if first == last => {
                    let cause = error.message().to_owned();
                    refusals.push(Refusal::new(first as u64, cause));
                }
                Err(_) => {
                    let middle = first.midpoint(last);
                    ranges.extend([(middle + 1, last), (first, middle)]);
                }
            }
        }
    }
    Ok(refusals)
}
