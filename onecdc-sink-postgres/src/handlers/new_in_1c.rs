//! Tells the rows that a load adds because they are new in 1C from those that fill a shortfall.
//!
//! A watcher compares 1C with the replica, so it never brings a row that a load has read first.

use std::collections::HashMap;

use chrono::{DateTime, NaiveDateTime, Utc};
use onecdc_core::ledger::Stamp;
use sqlx::PgPool;

use crate::schema::{Schema, identifier, literal};

type Time = DateTime<Utc>;

/// A condition on the row `stored` for each of these tables that needs one, by its name in the database.
pub(super) async fn conditions(
    pool: &PgPool,
    schema: &Schema,
    names_in_1c: &[&String],
) -> sqlx::Result<HashMap<String, String>> {
    // A ledger of format 1 has none.
    let has_shortfalls = sqlx::query_scalar::<_, bool>("select to_regclass($1) is not null");
    if !has_shortfalls.bind(schema.qualify("onecdc_shortfalls")).fetch_one(pool).await? {
        return Ok(HashMap::new());
    }
    type Noted = (String, String, Option<String>, Option<NaiveDateTime>, Time, Option<Time>);
    let shortfalls = schema.rows::<Noted>(include_str!("new_in_1c.sql"));
    let shortfalls = shortfalls.bind(names_in_1c).bind(schema.name()).fetch_all(pool).await?;
    let time = |time: Time| literal(&Stamp::from(time).to_string());
    let mut history = HashMap::<_, String>::new();
    for (table, own, date, dated_before, opened_at, closed_at) in shortfalls {
        let is_lacking = match dated_before.zip(date.as_deref().map(identifier)) {
            None => "true".to_owned(),
            Some((since, date)) if table == own => format!("stored.{date} < timestamp '{since}'"),
            // Unlike `exists`, this is never planned as a join that reads the whole table.
            Some((since, date)) => format!(
                "(select true from {} as own
                  where own.\"Ref_Key\" = stored.\"Ref_Key\" and own.{date} < timestamp '{since}'
                    and own.inserted_on >= stored.inserted_on limit 1)",
                schema.qualify(&own)
            ),
        };
        let (start, end) = (time(opened_at), closed_at.map_or("'infinity'".to_owned(), time));
        *history.entry(table).or_default() +=
            &format!("when merged_on between {start} and {end} and {is_lacking} then false ");
    }
    let condition = |history| {
        format!(
            "case when (exchange_message_no = 0 and inserted_on = merged_on) is not true then false
             {history} else true end"
        )
    };
    Ok(history.into_iter().map(|(table, history)| (table, condition(history))).collect())
}
