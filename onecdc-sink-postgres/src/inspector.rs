//! Tells whether a database would do, without changing it.

use onecdc_core::{Error, Kind, NodeName, Result};

use crate::database::{DatabaseBuilder, FirstConnection};
use crate::failure::Explain;
use crate::replica::conflicts::check_nodes;
use crate::replica::ledger::foreign_base;
use crate::schema::{Schema, identifier};

/// One connection that only looks, from [`DatabaseBuilder::inspect`].
pub struct Inspector(FirstConnection);

impl DatabaseBuilder {
    /// Connects only to look: nothing is created or migrated.
    pub async fn inspect(&self) -> Result<Inspector> {
        self.open_first("onecdc").await.map(Inspector)
    }
}

impl Inspector {
    /// Whether the user can write at all, stage rows, and keep the job queue.
    pub async fn check_queue(&mut self) -> Result<()> {
        let rights = sqlx::query_as::<_, (bool, bool, String)>(
            "select current_setting('transaction_read_only')::boolean,
                has_database_privilege(current_database(), 'temporary'),
                format('grant temporary on database %I to %I;', current_database(), current_user)",
        );
        match rights.fetch_one(&mut self.0.connection).await.explain()? {
            (true, ..) => Err(Error::new(Kind::Denied, "the database is read-only")
                .with_remedy("Name the primary server, and a user that may write")),
            (_, false, grant) => Err(denied("the user may not create temporary tables", &grant)),
            _ => self.check_schema(&self.0.queue_schema.clone()).await.map(drop),
        }
    }

    /// Whether the base at one of `addresses` can keep its replica in `schema`, or in the default one.
    pub async fn check_replica(
        &mut self,
        schema: Option<&str>,
        addresses: &[String],
    ) -> Result<()> {
        let schema = Schema::new(schema.unwrap_or(&self.0.default_schema))?;
        if !self.check_schema(&schema).await? {
            return Ok(());
        }
        let owner = schema.scalar::<Option<String>>("select address from @.onecdc_source");
        match owner.fetch_one(&mut self.0.connection).await.explain()? {
            Some(owner) if !addresses.contains(&owner) => Err(foreign_base(&schema, &owner)),
            _ => Ok(()),
        }
    }

    /// See [`Database::check_nodes`](crate::Database::check_nodes).
    pub async fn check_nodes(
        &mut self,
        schema: Option<&str>,
        addresses: &[String],
        nodes: &[NodeName],
    ) -> Result<()> {
        let schema = schema.unwrap_or(&self.0.default_schema);
        check_nodes(&mut self.0.connection, schema, addresses, nodes).await
    }

    /// Tells whether the schema already holds a replica.
    async fn check_schema(&mut self, schema: &Schema) -> Result<bool> {
        let facts = sqlx::query_as::<_, (String, String, bool, Option<bool>, Option<String>, bool)>(
            "select quote_ident(current_user), quote_ident(current_database()),
                has_database_privilege(current_database(), 'create'),
                bool_and(has_schema_privilege(home.oid, 'create') and has_schema_privilege(home.oid, 'usage')),
                min(relowner::regrole::text) filter (where not pg_has_role(relowner, 'usage')),
                coalesce(bool_or(relname = 'onecdc_source'), false)
             from pg_namespace as home
             left join pg_class on relnamespace = home.oid and starts_with(relname, 'onecdc_')
             where nspname = $1",
        );
        let (user, database, may_create, may_use, other_owner, has_replica) =
            facts.bind(schema.name()).fetch_one(&mut self.0.connection).await.explain()?;
        let name = identifier(schema.name());
        match (may_use, other_owner) {
            (None, _) if !may_create => Err(denied(
                &format!("the user may not create the schema {name} in {database}"),
                &format!("create schema {name} authorization {user};"),
            )),
            (Some(false), _) => Err(denied(
                &format!("the user may not create tables in the schema {name}"),
                &format!("grant usage, create on schema {name} to {user};"),
            )),
            (_, Some(owner)) => {
                Err(Error::new(Kind::Denied, format!("{owner} owns the tables in {name}"))
                    .with_remedy("Connect as that user, or as a member of that role"))
            }
            _ => Ok(has_replica),
        }
    }
}

fn denied(problem: &str, statement: &str) -> Error {
    Error::new(Kind::Denied, problem).with_remedy(format!("Run as an administrator: {statement}"))
}
