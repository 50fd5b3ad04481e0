//! Rows in the text format of `COPY`, kept on disk until the base has sent them all.
//!
//! Text suits whatever type a column has been widened to, or a user has given it.

use std::pin::pin;

use futures::TryStreamExt;
use onecdc_core::extract::ExtractedRows;
use onecdc_core::{Column, Error, Kind, Result, Value};
use onecdc_io::Spool;
use sqlx::PgConnection;

use crate::failure::Explain;
use crate::sql::escape_for_copy;

/// Gives the number of rows.
pub(super) async fn fill(spool: &Spool, extracted: &mut ExtractedRows<'_>) -> Result<u64> {
    let (mut origin, mut rows) = (Vec::new(), 0);
    escape_for_copy(&mut origin, extracted.source);
    origin.extend(format!("\t{}", extracted.run).bytes());
    while let Some(batch) = extracted.rows.try_next().await? {
        let mut text = Vec::new();
        for row in batch {
            text.extend(&origin);
            let mut cells = row.iter().zip(&extracted.columns);
            cells.try_for_each(|(value, column)| add(&mut text, value, column))?;
            text.push(b'\n');
            rows += 1;
        }
        spool.push(text).await?;
    }
    Ok(rows)
}

pub(super) async fn send(
    spool: Spool,
    connection: &mut PgConnection,
    statement: &str,
) -> Result<()> {
    let (mut copy, mut chunks) =
        (connection.copy_in_raw(statement).await.explain()?, pin!(spool.chunks()));
    while let Some(chunk) = chunks.try_next().await? {
        copy.send(chunk).await.explain()?;
    }
    copy.finish().await.map(drop).explain()
}

fn add(text: &mut Vec<u8>, value: &Value, column: &Column) -> Result<()> {
    text.push(b'\t');
    match value {
        Value::Null => text.extend(b"\\N"),
        Value::Text(value) if value.contains('\0') => {
            let name = &column.name;
            let problem = format!("{name} holds a NUL character, which PostgreSQL cannot store");
            return Err(Error::new(Kind::BadEntry, problem)
                .with_remedy("Correct it in 1C, or leave it out with `filter` or `fields`"));
        }
        Value::Text(value) | Value::Json(value) => escape_for_copy(text, value),
        // As PostgreSQL spells it, in case the column has become text.
        Value::DateTime(moment) => text.extend(moment.to_string().bytes()),
        other => text.extend(other.to_string().bytes()),
    }
    Ok(())
}
