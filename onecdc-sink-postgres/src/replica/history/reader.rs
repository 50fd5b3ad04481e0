//! The versions of one object, as one snapshot has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{Local, NaiveDateTime};
use onecdc_core::names::{
    EXCHANGE_MESSAGE_NO, INSERTED_ON, IS_DELETED_OR_EMPTY, MERGED_ON, is_retired_name,
};
use onecdc_core::{Error, Kind, Object, Result};
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection};

use super::revision::{Revision, RowVersion, text};
use crate::failure::Explain;
use crate::replica::Time;
use crate::replica::tables::{StoredObject, StoredTable, describe_on};
use crate::replica::versions::shortfalls::{self, Shortfall};
use crate::replica::versions::{Versioned, view_name};
use crate::schema::{Schema, columns_of, identifier};

pub(super) struct VersionReader {
    schema: Schema,
    pub(super) stored: StoredObject,
    /// One for each of the object's tables. `None` for a section that has no table yet.
    pub(super) versioned: Vec<Option<Versioned>>,
    /// Every change after this stamp is known.
    pub(super) known_since: Time,
    pub(super) shortfalls: Vec<Shortfall>,
    /// The stamps of the nodes' first packets.
    pub(super) first_packets: Vec<Time>,
    /// For each table, its fields' names in the database and in 1C, those that 1C has dropped too.
    claims: Vec<Vec<(String, String)>>,
}

impl VersionReader {
    /// `None` if the object keeps no versions.
    pub(super) async fn open(
        connection: &mut PgConnection,
        schema: &Schema,
        object: &Arc<Object>,
    ) -> Result<Option<Self>> {
        let reader = Self::describe(connection, schema, object).await.explain()?;
        let mut tables = reader.iter().flat_map(|it| it.versioned.iter().flatten());
        if let Some(Versioned { table, .. }) = tables.find(|versioned| !versioned.is_intact) {
            let problem =
                format!("the versions of {table} lack their view, their table or a trigger");
            return Err(
                Error::new(Kind::Rejected, problem).with_remedy("`onecdc sync` creates it again")
            );
        }
        Ok(reader)
    }

    async fn describe(
        connection: &mut PgConnection,
        schema: &Schema,
        object: &Arc<Object>,
    ) -> sqlx::Result<Option<Self>> {
        let mut listed = Versioned::list(connection, schema, Some(&object.name)).await?;
        listed.retain(|versioned| versioned.known_since().is_some());
        if listed.is_empty() {
            return Ok(None);
        }
        let stored = describe_on(connection, schema, object).await?;
        let take = |table: &StoredTable| {
            let at = listed.iter().position(|versioned| versioned.table == table.name)?;
            Some(listed.swap_remove(at))
        };
        let versioned = Vec::from_iter(stored.tables.iter().map(take));
        let Some(mut known_since) = versioned[0].as_ref().and_then(Versioned::known_since) else {
            return Ok(None);
        };
        let shortfalls = shortfalls::of_object(connection, schema, &object.name).await?;
        let mut claims = Vec::new();
        for (table, versioned) in stored.tables.iter().zip(&versioned) {
            let claimed = schema.rows(
                "select identifier, source_name from @.onecdc_name_claims where scope = 'field:' || $1",
            );
            claims.push(claimed.bind(&table.declared.name).fetch_all(&mut *connection).await?);
            // A section that is new has had no earlier changes to miss.
            let is_its = |shortfall: &&Shortfall| {
                shortfall.table == table.name && shortfall.lack == shortfalls::Lack::Section
            };
            let came_at =
                shortfalls.iter().filter(is_its).map(|shortfall| shortfall.opened_at).min();
            let since = versioned.as_ref().and_then(Versioned::known_since);
            let since = since.filter(|since| Some(*since) > came_at);
            known_since = known_since.max(since.unwrap_or(known_since));
        }
        let first_packets = schema.scalar(
            "select first_packet_stamp from @.onecdc_exchange_nodes where first_packet_stamp is not null",
        );
        let (schema, first_packets) = (schema.clone(), first_packets.fetch_all(connection).await?);
        Ok(Some(Self { schema, stored, versioned, known_since, shortfalls, first_packets, claims }))
    }

    pub(super) fn object(&self) -> &Object {
        &self.stored.object
    }

    /// The revisions of each of these entries that has versions, oldest first.
    pub(super) async fn revisions(
        &self,
        connection: &mut PgConnection,
        entries: &[Vec<String>],
    ) -> Result<Vec<Vec<Revision>>> {
        let mut by_entry = BTreeMap::<Vec<String>, Vec<RowVersion>>::new();
        for (place, table) in self.stored.tables.iter().enumerate() {
            if self.versioned[place].is_none() {
                continue;
            }
            for state in self.states(connection, place, entries).await? {
                let name = table.naming_columns().into_iter().map(|column| text(state.get(column)));
                by_entry.entry(name.collect()).or_default().push(state);
            }
        }
        Ok(by_entry.into_values().map(|states| self.replay(states)).collect())
    }

    async fn states(
        &self,
        connection: &mut PgConnection,
        place: usize,
        entries: &[Vec<String>],
    ) -> Result<Vec<RowVersion>> {
        let table = &self.stored.tables[place];
        let gone_on = table.gone_on.as_deref().unwrap_or_default();
        let service = [IS_DELETED_OR_EMPTY, EXCHANGE_MESSAGE_NO, MERGED_ON, INSERTED_ON, gone_on];
        let (view, is_its) = (view_name(&self.schema, &table.name), table.belongs_to(entries));
        let values = "to_jsonb(onecdc_version) - $1::text[] - 'valid_from' - 'valid_to'";
        let mut select = format!(
            "select valid_from, {MERGED_ON}, {EXCHANGE_MESSAGE_NO}::bigint,
                {IS_DELETED_OR_EMPTY} is true, {} is not null, {values}
             from {view} as onecdc_version where {is_its}",
            identifier(gone_on),
        );
        // A row that another recorder takes over is updated, so nothing else shows that it left.
        if table.declared.has_movable_rows() {
            let key = Vec::from_iter(table.declared.key.iter().map(|&at| &*table.columns[at]));
            let (owner, sides) = (table.naming_columns(), ["onecdc_version", "taken"]);
            let ([key, taken_key], [owner, taker]) =
                (sides.map(|it| columns_of(it, &key)), sides.map(|it| columns_of(it, &owner)));
            select += &format!(
                " union all
                 select taken.valid_from, taken.{MERGED_ON}, taken.{EXCHANGE_MESSAGE_NO}::bigint,
                    true, true, {values}
                 from (select * from {view} where {is_its}) as onecdc_version
                 join {view} as taken on taken.valid_from = onecdc_version.valid_to
                    and ({taken_key}) = ({key}) and ({taker}) is distinct from ({owner})"
            );
        }
        let select = sqlx::query_as(AssertSqlSafe(select));
        let state =
            |(valid_from, merged_on, message_no, is_flagged, is_gone, Json(values))| RowVersion {
                table: place,
                valid_from,
                merged_on,
                message_no,
                is_flagged,
                is_gone,
                values,
            };
        let found = select.bind(service).persistent(false).fetch_all(connection).await;
        Ok(found.explain()?.into_iter().map(state).collect())
    }

    /// A column's name in 1C. One that a user added has only its own.
    pub(super) fn field_name<'a>(&'a self, table: usize, column: &'a str) -> &'a str {
        let find = |is_it: &dyn Fn(&str) -> bool| self.claims[table].iter().find(|it| is_it(&it.0));
        let claim =
            find(&|name| name == column).or_else(|| find(&|name| is_retired_name(column, name)));
        claim.map_or(column, |(_, field)| field)
    }

    /// The value of a field of the object's own table, by its name in 1C.
    pub(super) fn field<'a>(&self, state: &'a RowVersion, name: &str) -> &'a Value {
        let own = &self.stored.tables[0];
        own.declared.position(name).map_or(&Value::Null, |at| state.get(&own.columns[at]))
    }

    /// Where a row of the object's own table lies in time.
    pub(super) fn date(&self, state: &RowVersion) -> Option<NaiveDateTime> {
        let date = state.get(&self.stored.tables[0].columns[self.object().date?]).as_str()?;
        // A user may have narrowed the column to days.
        date.parse().or_else(|_| format!("{date}T00:00:00").parse()).ok()
    }
}

/// For messages. Rounded up, so that it can be typed back as a time since which all is known.
pub(super) fn local(time: Time) -> String {
    (time + chrono::TimeDelta::seconds(1)).with_timezone(&Local).format("%F %T").to_string()
}

pub(super) fn no_versions(problem: String) -> Error {
    Error::new(Kind::Config, problem).with_remedy(
        "Versions begin at the first `sync` or `run` with `keep_versions`, once the object has a table",
    )
}
