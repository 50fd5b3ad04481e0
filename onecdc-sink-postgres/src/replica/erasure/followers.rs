//! The handlers downstream of a table, and how far each has come.

use std::collections::BTreeSet;
use std::time::Duration;

use onecdc_core::handler::TableName;
use sqlx::{AssertSqlSafe, PgConnection};
use tokio::time::{Instant, sleep};

use crate::Database;
use crate::replica::Time;
use crate::schema::Schema;
use crate::sql::exists;

const ASK_EVERY: Duration = Duration::from_millis(200);

pub(super) struct Follower {
    pub(super) name: String,
    /// Its own table, if it is a mart.
    pub(super) mart: Option<TableName>,
    /// It has taken every row up to this stamp.
    pub(super) passed: Option<Time>,
    is_rebuilding: bool,
    /// Whether some process runs it now, with no error.
    is_moving: bool,
}

impl Follower {
    fn is_past(&self, stamp: Time) -> bool {
        self.passed >= Some(stamp) && !self.is_rebuilding
    }
}

impl Database {
    pub(super) async fn followers(
        &self,
        connection: &mut PgConnection,
        table: &TableName,
    ) -> sqlx::Result<Vec<Follower>> {
        let found = self.queue().rows(include_str!("followers.sql"));
        let mut found =
            found.bind(&table.schema).bind(&table.table).fetch_all(&mut *connection).await?;
        let home = Schema::unchecked(&table.schema);
        if exists(connection, &home.qualify("onecdc_python_handlers")).await? {
            let python = home.rows(include_str!("python_followers.sql"));
            let python = python.bind(&table.schema).bind(&table.table);
            found.extend(python.fetch_all(connection).await?);
        }
        let follower = |(name, schema, table, passed, is_rebuilding, is_moving)| {
            let mart =
                Option::zip(schema, table).map(|(schema, table)| TableName { schema, table });
            Follower { name, mart, passed, is_rebuilding, is_moving }
        };
        Ok(found.into_iter().map(follower).collect())
    }

    /// The names of all that follow these tables, by themselves or through marts.
    pub(super) async fn downstream(
        &self,
        connection: &mut PgConnection,
        mut tables: Vec<TableName>,
    ) -> sqlx::Result<Vec<String>> {
        let mut names = BTreeSet::new();
        while let Some(table) = tables.pop() {
            for Follower { name, mart, .. } in self.followers(connection, &table).await? {
                tables.extend(mart.filter(|_| !names.contains(&name)));
                names.insert(name);
            }
        }
        Ok(names.into_iter().collect())
    }

    /// For the transaction that deletes rows of `table`.
    pub(super) async fn rebuild_marts_of(
        &self,
        connection: &mut PgConnection,
        table: &TableName,
    ) -> sqlx::Result<()> {
        let marts =
            self.followers(connection, table).await?.into_iter().filter(|it| it.mart.is_some());
        let ask = self.queue().query(
            "update @.onecdc_handlers set full_rebuild_is_required = true where name = any ($1)",
        );
        ask.bind(Vec::from_iter(marts.map(|mart| mart.name))).execute(connection).await.map(drop)
    }

    /// Follows the rows that `table` has up to `stamp` through the marts, and deletes the rows that
    /// have left those, which keep their values. Gives the handlers that are not there yet. Those
    /// that are on their way are waited for until `deadline`.
    pub(super) async fn erase_downstream(
        &self,
        table: TableName,
        stamp: Time,
        deadline: Instant,
    ) -> sqlx::Result<BTreeSet<String>> {
        let mut connection = self.pool().acquire().await?;
        let mut behind = BTreeSet::new();
        // Each with the storage of a mart, and with the marts that lead to it.
        let mut next = vec![(table, stamp, None::<String>, Vec::new())];
        while let Some((table, stamp, storage, path)) = next.pop() {
            let followers = loop {
                let followers = self.followers(&mut connection, &table).await?;
                let is_coming = followers.iter().any(|it| it.is_moving && !it.is_past(stamp));
                if !is_coming || Instant::now() >= deadline {
                    break followers;
                }
                sleep(ASK_EVERY).await;
            };
            let (past, late): (Vec<_>, Vec<_>) =
                followers.into_iter().partition(|it| it.is_past(stamp));
            if let Some(storage) = storage.filter(|_| late.is_empty()) {
                let erase =
                    format!("delete from {storage} where onecdc_is_deleted and onecdc_stamp <= $1");
                sqlx::query(AssertSqlSafe(erase)).bind(stamp).execute(&mut *connection).await?;
            }
            behind.extend(late.into_iter().map(|it| it.name));
            for mart in past.into_iter().filter_map(|it| it.mart).filter(|it| !path.contains(it)) {
                let published = self.queue().rows::<(Time, String)>(
                    "select stamp, storage from @.onecdc_published_tables
                     where (schema_name, table_name) = ($1, $2) and to_regclass(storage) is not null",
                );
                let published = published.bind(&mart.schema).bind(&mart.table);
                if let Some((stamp, storage)) = published.fetch_optional(&mut *connection).await? {
                    next.push((mart.clone(), stamp, Some(storage), [&path[..], &[mart]].concat()));
                }
            }
        }
        Ok(behind)
    }
}
