//! The work that a change of the rules causes. It commits with them, under the write lock.

use std::collections::{BTreeMap, BTreeSet};

use onecdc_core::names::is_retired_name;
use onecdc_core::rules::{Rules, Treatment};
use onecdc_core::{Error, Kind, Result};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::rewrite::{Rewrite, ValueKind};
use super::{extracts, letters};
use crate::Replica;
use crate::failure::Explain;
use crate::replica::lock::SchemaLock;
use crate::replica::versions::shortfalls::{self, Lack};
use crate::replica::{followed, versions};

/// A row of `tables.sql`.
#[derive(Deserialize)]
struct Listed {
    /// In 1C.
    name: String,
    object: String,
    /// In the database.
    table: Option<String>,
    fields: Vec<String>,
    /// The name in the database of every field that was ever stored.
    claims: BTreeMap<String, String>,
    was_prepared: bool,
    is_excluded: bool,
    excluded_columns: BTreeSet<String>,
    hashed_columns: BTreeMap<String, String>,
    columns: Vec<StoredColumn>,
    /// The table of its earlier rows, if it has versions.
    images: Option<String>,
    image_columns: Vec<StoredColumn>,
    /// The columns of tables that a change of key may have made of this one.
    set_aside: BTreeMap<String, Vec<StoredColumn>>,
}

#[derive(Deserialize)]
struct StoredColumn {
    name: String,
    is_key: bool,
    holds: ValueKind,
}

/// What the new rules make of one table, as `change.sql` takes it.
#[derive(Default, Serialize)]
struct Outcome {
    name: String,
    object: String,
    is_excluded: bool,
    excluded_columns: BTreeSet<String>,
    hashed_columns: BTreeMap<String, String>,
    /// Whether a rule takes anything of it.
    is_personal: bool,
    needs_load: bool,
    doubt: Option<&'static str>,
    /// Tables and columns that a person must drop. A whole table has an empty column.
    leftovers: Vec<(String, String)>,
}

pub(super) async fn apply(
    connection: &mut PgConnection,
    replica: &Replica,
    lock: &SchemaLock,
    rules: &Rules,
) -> Result<()> {
    let listed = replica.schema.scalar::<Json<Listed>>(include_str!("tables.sql"));
    let listed = listed.bind(replica.schema()).fetch_all(&mut *connection).await.explain()?;
    if lock.rules.is_some() {
        tracing::warn!("the rules for personal data, subconto or `include` have changed");
    }
    let mut outcomes = Vec::new();
    for Json(listed) in &listed {
        let mut outcome = listed.outcome(rules);
        if !outcome.is_excluded {
            listed.rewrite(connection, replica, lock, rules, &mut outcome).await?;
        }
        outcomes.push(outcome);
    }
    let forget = replica.schema.query("delete from @.onecdc_leftovers where source = ''");
    forget.execute(&mut *connection).await.explain()?;
    let store = replica.schema.query(include_str!("change.sql")).bind(Json(outcomes));
    let store = store.bind(replica.schema()).bind(lock.stamp).bind(lock.rules.is_some());
    store.execute(&mut *connection).await.explain()?;
    letters::clear_undeclared(connection, &replica.schema, rules).await.explain()?;
    followed::discard(connection, &replica.schema, None, 0).await.explain()?;
    versions::follow_rules(connection, &replica.schema).await.explain()?;
    extracts::note_leftovers(connection, replica, rules).await.explain()
}

impl Listed {
    /// The fields that a rule takes, by their names in the database.
    fn taken(&self, rules: &Rules) -> impl Iterator<Item = (&String, Treatment)> {
        let treated =
            |(field, name)| (name, rules.treatment(&self.name, String::as_str(field), false));
        self.claims.iter().map(treated).filter(|(_, how)| !matches!(how, Treatment::Kept))
    }

    fn outcome(&self, rules: &Rules) -> Outcome {
        let (name, object) = (self.name.clone(), self.object.clone());
        let mut outcome = Outcome { name, object, ..Outcome::default() };
        let taken: BTreeMap<_, _> = self.taken(rules).collect();
        // Only a table that is no longer published can have a key that a rule takes.
        let takes_key = self.columns.iter().any(|c| c.is_key && taken.contains_key(&c.name));
        outcome.is_excluded =
            rules.excludes(&self.object, &self.name) || !rules.includes(&self.object) || takes_key;
        let is_kept =
            |field: &String| matches!(rules.treatment(&self.name, field, false), Treatment::Kept);
        outcome.is_personal =
            outcome.is_excluded || !taken.is_empty() || !self.fields.iter().all(is_kept);
        let Some(table) = &self.table else { return outcome };

        let is_former = |column: &str| taken.keys().any(|name| is_retired_name(column, name));
        for (name, treatment) in &taken {
            match treatment {
                Treatment::Hashed(key) => {
                    _ = outcome.hashed_columns.insert((*name).clone(), key.key_id())
                }
                _ => _ = outcome.excluded_columns.insert((*name).clone()),
            }
        }
        let names = self.columns.iter().chain(&self.image_columns).map(|column| &column.name);
        outcome.excluded_columns.extend(names.filter(|name| is_former(name)).cloned());
        if outcome.is_excluded {
            // Its values stay as they were stored.
            outcome.hashed_columns.clone_from(&self.hashed_columns);
            outcome.leftovers.push((table.clone(), String::new()));
        } else {
            let columns = outcome.excluded_columns.iter();
            outcome.leftovers.extend(columns.map(|column| (table.clone(), column.clone())));
            let still_hashed =
                self.hashed_columns.iter().filter(|(c, _)| outcome.excluded_columns.contains(*c));
            outcome
                .hashed_columns
                .extend(still_hashed.map(|(column, key)| (column.clone(), key.clone())));
        }
        for (former, columns) in self.set_aside.iter().filter(|(t, _)| is_retired_name(t, table)) {
            let columns = columns.iter().map(|column| column.name.clone());
            let columns = columns.filter(|name| taken.contains_key(name) || is_former(name));
            let columns = if outcome.is_excluded { vec![String::new()] } else { columns.collect() };
            outcome.leftovers.extend(columns.into_iter().map(|column| (former.clone(), column)));
        }
        // Changes of it were acknowledged and not stored.
        outcome.needs_load = !outcome.is_excluded
            && self.columns.iter().any(|column| self.is_excluded || self.is_back(column, &outcome));
        outcome
    }

    fn is_back(&self, column: &StoredColumn, outcome: &Outcome) -> bool {
        self.excluded_columns.contains(&column.name)
            && !outcome.excluded_columns.contains(&column.name)
    }

    /// Leaves no column with values of two kinds: clear and hashed, or hashed under two keys.
    async fn rewrite(
        &self,
        connection: &mut PgConnection,
        replica: &Replica,
        lock: &SchemaLock,
        rules: &Rules,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let Some(table) = &self.table else { return Ok(()) };
        let taken: BTreeMap<_, _> = self.taken(rules).collect();
        // The first release hashed without noting what, so its columns may hold either kind.
        let may_be_hashed = lock.rules.is_none() && self.was_prepared;
        let is_section_back = self.is_excluded && self.name != self.object;
        let mut lacks = Vec::from_iter(is_section_back.then_some(Lack::Section));
        // The images come last, because rewriting the table adds to them.
        let rows = self.columns.iter().map(|column| (table, column, Some(lock.stamp)));
        let images =
            self.images.iter().flat_map(|it| self.image_columns.iter().map(move |c| (it, c, None)));
        for (table, column @ StoredColumn { name, holds, .. }, stamp) in
            Vec::from_iter(rows.chain(images))
        {
            let table = replica.schema.qualify(table);
            let rewrite = Rewrite { table, column: name, holds: *holds, stamp };
            let was = self.hashed_columns.get(name);
            if was == outcome.hashed_columns.get(name) {
                if stamp.is_some() && self.is_back(column, outcome) {
                    lacks.push(Lack::Column(name.clone()));
                    rewrite.restamp(connection).await.explain()?;
                }
                continue;
            }
            let rewritten = match (was, taken.get(name)) {
                (None, Some(Treatment::Hashed(_)))
                    if may_be_hashed && *holds == ValueKind::Uuid =>
                {
                    outcome.doubt =
                        Some("a column of GUIDs may hold values from before its `hash` rule");
                    continue;
                }
                (None, Some(Treatment::Hashed(key))) if *holds != ValueKind::Other => {
                    rewrite.hash(connection, &**key, may_be_hashed).await
                }
                _ => {
                    outcome.needs_load = true;
                    if stamp.is_some() {
                        outcome.doubt = Some("a change of `hash` has emptied a column");
                        lacks.push(Lack::Column(name.clone()));
                    }
                    rewrite.erase(connection).await
                }
            };
            rewritten.explain().map_err(|error| {
                let error = error
                    .within(format!("cannot rewrite {}.{name} for its `hash` rule", self.name));
                match error.kind() {
                    Kind::BadEntry => Error::new(Kind::Config, error.message())
                        .with_remedy("Let the column hold NULL and 64 characters"),
                    _ => error,
                }
            })?;
        }
        for lack in &lacks {
            shortfalls::open(connection, &replica.schema, lock.stamp, (&self.object, table), lack)
                .await
                .explain()?;
        }
        Ok(())
    }
}
