//! The DDL that takes tables from what they are to what 1C declares. Nothing is ever dropped.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use chrono::{DateTime, Utc};
use onecdc_core::names::{MERGED_ON, retired_name};
use onecdc_core::{ColumnType, Table};
use onecdc_sql::Target;
use sea_query::PostgresQueryBuilder;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, PgConnection};

use super::catalog::Existing;
use super::{Capacity, Names};
use crate::replica::versions::{follow_rename, view_name};
use crate::schema::{Schema, identifier, identifiers, literal};

/// A table as 1C declares it. It is stored, to tell 1C's changes of type from a user's.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Declaration {
    columns: BTreeMap<String, ColumnType>,
    key: BTreeSet<String>,
}

impl Declaration {
    pub(super) fn of(table: &Table) -> Self {
        Self {
            columns: table
                .columns
                .iter()
                .map(|column| (column.name.clone(), column.kind))
                .collect(),
            key: table.key.iter().map(|&column| table.columns[column].name.clone()).collect(),
        }
    }

    /// Whether `other` at most lacks some of its columns.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let has = |(name, kind)| self.columns.get(name) == Some(kind);
        self.key == other.key && other.columns.iter().all(has)
    }
}

pub(super) struct Plan<'a> {
    schema: &'a Schema,
    retirements: Vec<Retirement>,
    statements: Vec<String>,
    /// What no merge needs: the indexes on `merged_on`.
    finishing: Vec<String>,
    /// The tables that it creates, and the columns that it adds to others.
    pub(super) added: Vec<(String, Option<String>)>,
    /// The tables that had rows before they had `gone_on`.
    pub(super) given_gone_on: Vec<String>,
}

/// A column, or a whole table, that makes way for one of a new type.
struct Retirement {
    table: String,
    column: Option<String>,
    old_type: String,
}

impl<'a> Plan<'a> {
    pub(super) fn new(schema: &'a Schema) -> Self {
        let (retirements, statements, finishing, added, given_gone_on) = Default::default();
        Self { schema, retirements, statements, finishing, added, given_gone_on }
    }

    pub(super) fn add(
        &mut self,
        declared: &Table,
        names: &Names,
        existing: Option<&Existing>,
        recorded: Option<&Declaration>,
    ) {
        let gone_on = names.gone_on.as_deref();
        let mut target = Target::new(&names.table, &names.columns, declared);
        (target.schema, target.gone_on) = (Some(self.schema.name()), gone_on);
        let Some(existing) = existing else { return self.create(target) };
        let old_type = |column: usize| {
            let (wanted, found) =
                (&declared.columns[column], existing.columns.get(&names.columns[column])?);
            let before = recorded.and_then(|recorded| recorded.columns.get(&wanted.name));
            let is_retyped = before.is_some_and(|&before| before != wanted.kind);
            (is_retyped || Capacity::of(found, wanted.kind).is_none()).then(|| found.name.clone())
        };
        let key: BTreeSet<_> = declared.key.iter().map(|&at| names.columns[at].clone()).collect();
        let has_same_key = match recorded {
            Some(recorded) => recorded.key == Declaration::of(declared).key,
            None => existing.primary_key == key || existing.primary_key.is_empty(),
        };
        let is_usable = |&at: &usize| {
            existing.columns.contains_key(&names.columns[at]) && old_type(at).is_none()
        };
        let table = names.table.clone();
        if !has_same_key || !declared.key.iter().all(is_usable) {
            let old_type = Vec::from_iter(existing.primary_key.clone()).join(",");
            self.retirements.push(Retirement { table, column: None, old_type });
            return self.create(target);
        }

        let mut commented = existing.commented.clone();
        let mut indexed = existing.indexed.clone();
        for (index, name) in names.columns.iter().enumerate() {
            let old_type = old_type(index);
            if old_type.is_some() || !existing.columns.contains_key(name) {
                let (table, column) = (table.clone(), Some(name.clone()));
                let retirement = |old_type| Retirement { table, column, old_type };
                self.retirements.extend(old_type.map(retirement));
                let mut alter = sea_query::Table::alter();
                alter.table(target.table()).add_column(target.column(index));
                self.statements.push(alter.to_string(PostgresQueryBuilder));
                self.added.push((names.table.clone(), Some(name.clone())));
                commented.remove(name);
                indexed.remove(name);
            }
        }
        let lacks_gone_on = gone_on.is_some_and(|name| !existing.columns.contains_key(name));
        if let Some(column) = target.gone_on_column().filter(|_| lacks_gone_on) {
            let mut alter = sea_query::Table::alter();
            alter.table(target.table()).add_column(column);
            self.statements.push(alter.to_string(PostgresQueryBuilder));
            self.watch_removals(target);
            self.given_gone_on.push(table);
        }
        self.index(target, &indexed);
        self.comment(target, existing.has_comment, &commented);
    }

    fn create(&mut self, target: Target) {
        self.added.push((target.name.to_owned(), None));
        self.statements.push(target.create().to_string(PostgresQueryBuilder));
        let leading = target.declared.key.iter().take(1).map(|&at| target.columns[at].clone());
        self.index(target, &leading.collect());
        self.comment(target, false, &BTreeSet::new());
        self.watch_removals(target);
    }

    /// onecdc deletes only rows that are gone, so these find fault only with other people.
    fn watch_removals(&mut self, target: Target) {
        let (table, gone_on) =
            (self.schema.qualify(target.name), target.gone_on.unwrap_or_default());
        for (event, rows, argument) in [
            ("truncate", "", String::new()),
            ("delete", "referencing old table as deleted", literal(gone_on)),
        ] {
            let name = format!("onecdc_note_{event}");
            let function = self.schema.qualify(&name);
            self.statements.push(format!(
                "drop trigger if exists {name} on {table};
                 create trigger {name} after {event} on {table} {rows}
                    execute function {function}({argument})"
            ));
        }
    }

    /// Merges find rows by their owner. Python's keys, and movable rows' keys, may not lead with it.
    fn index(&mut self, target: Target, indexed: &BTreeSet<String>) {
        let declared = target.declared;
        let owner = match declared.owning_document() {
            Some((guid, type_name)) => vec![guid, type_name],
            None if declared.owner == declared.key => Vec::new(),
            None => declared.owner.clone(),
        };
        let owner = Vec::from_iter(owner.into_iter().map(|at| target.columns[at].as_str()));
        for (columns, statements) in
            [(vec![MERGED_ON], &mut self.finishing), (owner, &mut self.statements)]
        {
            if columns.first().is_some_and(|first| !indexed.contains(*first)) {
                let (table, columns) = (self.schema.qualify(target.name), identifiers(columns));
                statements.push(format!("create index on {table} ({columns})"));
            }
        }
    }

    /// sea-query drops comments silently. Those that users wrote stay.
    fn comment(&mut self, target: Target, has_comment: bool, commented: &BTreeSet<String>) {
        let table = self.schema.qualify(target.name);
        if !has_comment {
            let comment = literal(&target.declared.name);
            self.statements.push(format!("comment on table {table} is {comment}"));
        }
        let columns = target.declared.columns.iter().zip(target.columns);
        for (column, name) in columns.filter(|(_, name)| !commented.contains(*name)) {
            let reference = column.target.as_ref().map(|object| format!(" → {object}"));
            let comment = literal(&format!("{}{}", column.name, reference.unwrap_or_default()));
            self.statements
                .push(format!("comment on column {table}.{} is {comment}", identifier(name)));
        }
    }

    /// The tables that it creates.
    pub(super) fn created(&self) -> impl Iterator<Item = &str> {
        self.added.iter().filter(|(_, column)| column.is_none()).map(|(table, _)| table.as_str())
    }

    pub(super) fn creates(&self, table: &str) -> bool {
        self.created().any(|created| created == table)
    }

    pub(super) fn has_added(&self) -> bool {
        !self.added.is_empty()
    }

    pub(super) fn has_retired(&self) -> bool {
        !self.retirements.is_empty()
    }

    /// Renames what must make way, and says what happened and which views it affects.
    pub(super) async fn retire(
        &self,
        connection: &mut PgConnection,
        stamp: DateTime<Utc>,
    ) -> sqlx::Result<Vec<String>> {
        let mut reports = Vec::new();
        for Retirement { table, column, old_type } in &self.retirements {
            let qualified = self.schema.qualify(table);
            let (taken, views): (Vec<String>, Vec<String>) =
                sqlx::query_as(include_str!("retire.sql"))
                    .bind(&qualified)
                    .bind(column)
                    .bind(view_name(self.schema, table))
                    .fetch_one(&mut *connection)
                    .await?;
            let taken: HashSet<_> = taken.into_iter().collect();
            let old = column.as_ref().unwrap_or(table);
            let new = retired_name(old, old_type, |name| taken.contains(name));
            let what = column.as_deref().map(identifier).unwrap_or_default();
            let rename = format!("alter table {qualified} rename {what} to {}", identifier(&new));
            sqlx::raw_sql(AssertSqlSafe(rename)).execute(&mut *connection).await?;
            if column.is_none() {
                // The versions' view hides what is noted here, so this comes first.
                let note = self.schema.query(
                    "insert into @.onecdc_leftovers (schema_name, table_name, column_name, source)
                     select schema_name, $2, column_name, source from @.onecdc_leftovers
                     where table_name = $1 and source = '' on conflict do nothing",
                );
                note.bind(table).bind(&new).execute(&mut *connection).await?;
            }
            follow_rename(connection, self.schema, stamp, (table, column.as_deref()), &new).await?;

            let mut report =
                format!("{table}: a type or the key has changed, so {old} is now {new}");
            if !views.is_empty() {
                report +=
                    &format!(". Recreate these views, which still read it: {}", views.join(", "));
            }
            reports.push(report);
        }
        Ok(reports)
    }

    /// What to run after [`Plan::retire`], if anything changes.
    pub(super) fn sql(&self) -> Option<String> {
        (!self.statements.is_empty()).then(|| self.statements.join(";\n"))
    }

    /// What to run last. If it is left out, the next plan has it again.
    pub(super) fn finishing_sql(&self) -> Option<String> {
        (!self.finishing.is_empty()).then(|| self.finishing.join(";\n"))
    }
}
