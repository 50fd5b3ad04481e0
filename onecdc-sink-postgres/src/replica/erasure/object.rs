//! Drops all that the replica has of one object.

use onecdc_core::handler::TableName;
use onecdc_core::{Error, Kind, Result};
use serde::Serialize;
use sqlx::{AssertSqlSafe, PgConnection};

use super::all_tables;
use crate::Replica;
use crate::failure::{Explain, HAS_DEPENDENTS, code};
use crate::replica::lock::SchemaLock;
use crate::replica::versions::Versioned;
use crate::sql::run;

/// What dropping an object takes.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ObjectDrop {
    /// Its name in 1C.
    pub object: String,
    /// Its tables, with those that were set aside.
    pub tables: Vec<String>,
    /// Their rows.
    pub rows: u64,
    /// The earlier versions of those.
    pub versions: u64,
    /// Its dead letters, open or closed.
    pub dead_letters: u64,
    /// The outputs that follow its tables. They keep what they have.
    pub outputs: Vec<String>,
    /// Whether it is still published and not excluded, and so can come back.
    pub is_published: bool,
}

impl ObjectDrop {
    /// Whether the replica has nothing of it.
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty() && self.versions + self.dead_letters == 0
    }
}

impl Replica {
    /// Tells what [`Replica::drop_object`] would take, and changes nothing. `name` is as in 1C or
    /// as in the database, and the object need not be published. Fails if a mart reads it.
    pub async fn plan_drop(&self, name: &str) -> Result<ObjectDrop> {
        let mut connection = self.pool().acquire().await.explain()?;
        let (object, is_published) = self.listed_object(&mut connection, name).await?;
        let tables = all_tables(&mut connection, &self.schema, &object).await.explain()?;
        let outputs = self.outputs_of(&mut connection, &tables).await?;
        let count = async {
            let mut images = Vec::new();
            for versioned in Versioned::list(&mut connection, &self.schema, Some(&object)).await? {
                let exists = versioned.images().state(&mut connection).await?.has_storage;
                images.extend(exists.then(|| versioned.images().qualified()));
            }
            let qualified = Vec::from_iter(tables.iter().map(|table| self.schema.qualify(table)));
            let [rows, versions] = [qualified, images].map(|tables| {
                String::from_iter(tables.iter().map(|it| format!(" + (select count(*) from {it})")))
            });
            let count = sqlx::query_as::<_, (i64, i64, i64)>(AssertSqlSafe(format!(
                "select 0::bigint {rows}, 0::bigint {versions}, count(*) from {} where object = $1",
                self.schema.qualify("onecdc_dead_letters")
            )));
            count.bind(&object).persistent(false).fetch_one(&mut *connection).await
        };
        let counts = <[i64; 3]>::from(count.await.explain()?);
        let [rows, versions, dead_letters] = counts.map(i64::unsigned_abs);
        Ok(ObjectDrop { object, tables, rows, versions, dead_letters, outputs, is_published })
    }

    /// Drops the object's tables, versions and dead letters, in one transaction. Its purged entries
    /// stay purged.
    pub async fn drop_object(&self, ObjectDrop { object, .. }: &ObjectDrop) -> Result<()> {
        let (mut transaction, SchemaLock { stamp, .. }) = self.lock().await.explain()?;
        let tables = all_tables(&mut transaction, &self.schema, object).await.explain()?;
        self.outputs_of(&mut transaction, &tables).await?;
        let drop_all = async {
            // The feed waits meanwhile.
            run(&mut transaction, "set local lock_timeout = '5s'").await?;
            for mut versioned in
                Versioned::list(&mut transaction, &self.schema, Some(object)).await?
            {
                versioned.destroy(&mut transaction, stamp).await?;
            }
            let drop = |table: &String| format!("drop table {};", self.schema.qualify(table));
            run(&mut transaction, &String::from_iter(tables.iter().map(drop))).await?;
            let forget = self.schema.query(include_str!("object.sql"));
            forget.bind(object).execute(&mut *transaction).await
        };
        match drop_all.await {
            Err(error) if code(&error) == HAS_DEPENDENTS => {
                let cause = error.as_database_error().map(|it| it.message()).unwrap_or_default();
                Err(Error::new(Kind::Rejected, cause)
                    .with_remedy("Nothing was dropped. First drop the views and keys that use it"))
            }
            dropped => dropped.explain().map(drop),
        }?;
        transaction.commit().await.explain()?;
        self.forget_tables().await;
        Ok(())
    }

    /// Its name in 1C, and whether it is published.
    async fn listed_object(
        &self,
        connection: &mut PgConnection,
        name: &str,
    ) -> Result<(String, bool)> {
        let listed = self.schema.rows::<(String, String, String, bool)>(
            "select object_full_name, coalesce(object_full_name_en, ''),
                coalesce(owner_name, object_full_name), absent_from_metadata is not true
             from @.onecdc_metadata_objects",
        );
        let mut found = listed.fetch_all(connection).await.explain()?;
        let wanted = name.trim().to_lowercase();
        let is_wanted = |name: &str| !name.is_empty() && name.to_lowercase() == wanted;
        found.retain(|(in_1c, in_database, ..)| is_wanted(in_1c) || is_wanted(in_database));
        if found.iter().any(|(in_1c, ..)| in_1c == name) {
            found.retain(|(in_1c, ..)| in_1c == name);
        }
        let wrong = |problem| Err(Error::new(Kind::Config, problem));
        match &found[..] {
            [] => Err(Error::new(Kind::NotFound, format!("the replica has no object {name}"))),
            [(table, _, owner, is_published)] if table == owner => {
                Ok((owner.clone(), *is_published))
            }
            [(_, _, owner, _)] => wrong(format!("{name} is a tabular section of {owner}")),
            [one, other, ..] => wrong(format!("{name} could be {} or {}", one.0, other.0)),
        }
    }

    /// Fails if a mart is among their followers: it would go on showing their last rows.
    async fn outputs_of(
        &self,
        connection: &mut PgConnection,
        tables: &[String],
    ) -> Result<Vec<String>> {
        let mut outputs = Vec::new();
        for table in tables.iter().map(|table| TableName::new(self.schema(), table)) {
            for follower in self.database.followers(connection, &table).await.explain()? {
                if follower.mart.is_some() {
                    let problem = format!("{} reads {table}", follower.name);
                    return Err(Error::new(Kind::Rejected, problem)
                        .with_remedy("Take the table out of that mart, or drop the mart, first"));
                }
                outputs.push(follower.name);
            }
        }
        outputs.sort();
        outputs.dedup();
        Ok(outputs)
    }
}
