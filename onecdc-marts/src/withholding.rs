//! Keeps a mart from outputs while it holds what the rules for personal data no longer allow.

use onecdc_core::{Error, Kind, Result};
use onecdc_query::sql::{identifier, list, literal};
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;
use sqlx::types::Json;

use crate::failure::Explain;
use crate::home::Home;
use crate::source::Source;

/// The columns that a query reads of one mart, or of one replica's table.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Read {
    schema: String,
    table: String,
    /// `None` for a mart.
    columns: Option<Vec<String>>,
}

/// What the rules make of all that a query reads.
#[derive(Clone, PartialEq)]
pub(crate) struct Inputs {
    reads: Vec<Read>,
    /// Why it may not run.
    obstacle: Option<String>,
    /// Changes with the keys of the hashed columns among them.
    hashing: String,
}

/// How a mart's stored rows stand.
#[derive(Clone, Default)]
pub(crate) struct StoredRows {
    /// They must be replaced before any output gets them.
    pub(crate) is_withheld: bool,
    inputs: Option<Inputs>,
}

impl StoredRows {
    /// Withholds them if the rules for their inputs have changed, whatever the file says now.
    pub(crate) async fn check(home: &Home, mart: &str) -> Result<Self> {
        let pool = home.database.pool();
        let find = sqlx::query_as::<_, (bool, Option<Json<Vec<Read>>>, Option<String>, bool)>(
            home.database.sql(
                "select is_withheld, reads, hashing, erase_until is not null
                 from @.onecdc_published_tables where schema_name = $1 and table_name = $2",
            ),
        );
        let found = find.bind(&home.schema).bind(mart).fetch_optional(pool).await.explain()?;
        let (is_withheld, reads, hashing, has_to_erase) = found.unwrap_or_default();
        if has_to_erase {
            erase_seen(home, mart).await?;
        }
        let Some(Json(reads)) = reads else { return Ok(Self { is_withheld, inputs: None }) };
        let inputs = Inputs::look(home, reads).await?;
        let is_outdated = inputs.obstacle.is_some() || hashing.as_ref() != Some(&inputs.hashing);
        if is_outdated && !is_withheld {
            withhold(home, mart).await?;
        }
        Ok(Self { is_withheld: is_withheld || is_outdated, inputs: Some(inputs) })
    }

    /// Fails if a query of these sources may not run.
    pub(crate) async fn admit(
        &self,
        home: &Home,
        mart: &str,
        sources: &[Source],
    ) -> Result<Inputs> {
        let inputs = match &self.inputs {
            Some(known) if known.reads == reads(sources) => known.clone(),
            _ => Inputs::of(home, sources).await?,
        };
        // The first release did not note what a mart was made from.
        if inputs.obstacle.is_some() && self.inputs.is_none() && !self.is_withheld {
            withhold(home, mart).await?;
        }
        inputs.require_allowed().map(|()| inputs)
    }

    /// Notes that the mart has been made equal to a query of these inputs.
    pub(crate) async fn replace(&self, home: &Home, mart: &str, inputs: &Inputs) -> Result<()> {
        if !self.is_withheld && self.inputs.as_ref() == Some(inputs) {
            return Ok(());
        }
        // No later rule or purge would find the keys that came from what it no longer reads.
        let reads_others = self.inputs.as_ref().is_some_and(|before| before.reads != inputs.reads);
        let note = sqlx::query(home.database.sql(
            "update @.onecdc_published_tables
             set reads = $3, hashing = $4, is_withheld = is_withheld and not $5,
                erase_until = case when $5 or $6 then stamp else erase_until end,
                erases_for_rule = $5 or erases_for_rule and erase_until is not null
             where schema_name = $1 and table_name = $2",
        ));
        let note = note.bind(&home.schema).bind(mart).bind(Json(&inputs.reads));
        let note = note.bind(&inputs.hashing).bind(self.is_withheld).bind(reads_others);
        note.execute(home.database.pool()).await.explain()?;
        erase_seen(home, mart).await
    }
}

impl Inputs {
    pub(crate) async fn of(home: &Home, sources: &[Source]) -> Result<Self> {
        Self::look(home, reads(sources)).await
    }

    pub(crate) fn require_allowed(&self) -> Result<()> {
        let Some(obstacle) = &self.obstacle else { return Ok(()) };
        let problem = format!("it reads {obstacle}, so outputs get none of it");
        Err(Error::new(Kind::Rejected, problem)
            .with_remedy("Take what is excluded out of the query, or drop it as `status` says"))
    }

    async fn look(home: &Home, reads: Vec<Read>) -> Result<Self> {
        let published = home.database.sql("@.onecdc_published_tables").0;
        let part = |Read { schema, table, columns }: &Read| {
            let (name, table) = (literal(&format!("{schema}.{table}")), literal(table));
            let Some(columns) = columns else {
                return format!(
                    "select case when is_withheld then {name} || ', which is kept from outputs' end,
                        nullif(hashing, '')
                     from {published} where (schema_name, table_name) = ({}, {table})",
                    literal(schema)
                );
            };
            let columns = list(columns.iter().map(|column| literal(column)));
            format!(
                "select {name} || case when is_excluded then '' else '.' || (
                        select min(name) from unnest(excluded_columns) as name where name = any (read)
                    ) end || ', which is excluded by the settings',
                    (select string_agg(key || value, '' order by key)
                     from jsonb_each_text(hashed_columns) where key = any (read))
                 from {}.onecdc_metadata_objects, cast(array[{columns}] as text[]) as read
                 where object_full_name_en = {table}",
                identifier(schema)
            )
        };
        let parts = reads.iter().map(part).chain(["select null::text, null::text".to_owned()]);
        let look = sqlx::query_as(AssertSqlSafe(format!(
            "select min(obstacle), coalesce(md5(string_agg(hashing, '' order by hashing)), '')
             from ({}) as found (obstacle, hashing)",
            Vec::from_iter(parts).join(" union all ")
        )));
        let (obstacle, hashing) = match look.fetch_one(home.database.pool()).await {
            // A replica that it was made from has been dropped.
            Err(error) if crate::failure::code(&error) == "42P01" => (None, String::new()),
            found => found.explain()?,
        };
        Ok(Self { reads, obstacle, hashing })
    }
}

fn reads(sources: &[Source]) -> Vec<Read> {
    let read = |source: &Source| {
        let stamps = source.stamps().filter(|stamps| stamps.is_mart || stamps.has_rules)?;
        let (schema, table) = (source.name.schema.clone(), source.name.table.clone());
        Some(Read { schema, table, columns: stamps.has_rules.then(|| source.read.clone()) })
    };
    sources.iter().filter_map(read).collect()
}

async fn withhold(home: &Home, mart: &str) -> Result<()> {
    let withhold = sqlx::query(home.database.sql(
        "update @.onecdc_published_tables set is_withheld = true
         where schema_name = $1 and table_name = $2",
    ));
    withhold.bind(&home.schema).bind(mart).execute(home.database.pool()).await.explain().map(drop)
}

/// Former keys stay, flagged, until the handlers that had them have been told to delete them. A
/// rule does not wait for one that has not run for a week.
async fn erase_seen(home: &Home, mart: &str) -> Result<()> {
    let mut transaction = home.database.pool().begin().await.explain()?;
    let due = sqlx::query_as::<_, (String, String)>(home.database.sql(
        "update @.onecdc_published_tables as own set erase_until = null
         from @.onecdc_published_tables as before
         where (own.schema_name, own.table_name, before.schema_name, before.table_name)
                = ($1, $2, $1, $2)
            and to_regclass(own.storage) is not null and own.erase_until is not null
            and not exists (
                select from @.onecdc_cursors as place join @.onecdc_handlers on name = handler
                where (place.schema_name, place.table_name) = ($1, $2)
                    and (lease_heartbeat_at > now() - interval '7 days' or not own.erases_for_rule)
                    and (place.stamp > own.erase_until
                        or place.stamp = own.erase_until and place.key is null) is not true
            )
            -- A rebuild forgets its cursors before it stores new ones.
            and not exists (
                select from @.onecdc_handlers
                where rebuild_started_at is not null and lease_heartbeat_at > now() - interval '7 days'
                    and name not in (select handler from @.onecdc_cursors)
            )
         returning own.storage, before.erase_until::text",
    ));
    let due =
        due.bind(&home.schema).bind(mart).fetch_optional(&mut *transaction).await.explain()?;
    if let Some((storage, until)) = due {
        let erase = format!(
            "delete from {storage} where onecdc_is_deleted and onecdc_stamp <= $1::timestamptz"
        );
        sqlx::query(AssertSqlSafe(erase)).bind(until).execute(&mut *transaction).await.explain()?;
    }
    transaction.commit().await.explain()
}
