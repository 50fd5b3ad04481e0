//! Keeps two replicas from sharing a source's name or a node. Each would miss what the other took.

use onecdc_core::{Error, Kind, NodeName, Result};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::failure::Explain;
use crate::schema::Schema;
use crate::{Database, Replica};

impl Replica {
    /// Ties the name under which jobs know this source to its schema. Fails if the job queue knows
    /// that name for another, because each deployment would then run the other's jobs.
    pub async fn claim_name(&self, source: &str) -> Result<()> {
        let queue = self.database.queue();
        let claim = queue.scalar::<String>(
            "insert into @.onecdc_source_names as known values ($1, $2)
             on conflict (name) do update set schema_name = coalesce(
                (select nspname from pg_namespace where nspname = known.schema_name), $2
             )
             returning schema_name",
        );
        let known =
            claim.bind(source).bind(self.schema()).fetch_one(self.pool()).await.explain()?;
        if known == self.schema() {
            return Ok(());
        }
        let problem = format!("the job queue knows this source's schema as {known}");
        Err(Error::new(Kind::Config, problem).with_remedy(format!(
            "Give the source another name, or this deployment its own `queue_schema`. If the \
                 source has left that schema for good, delete its row from {}",
            queue.qualify("onecdc_source_names")
        )))
    }
}

impl Database {
    /// Fails if one of these nodes, of the base at one of `addresses`, is new to `schema` and has
    /// been read into another schema of this database, as after a source is renamed.
    pub async fn check_nodes(
        &self,
        schema: &str,
        addresses: &[String],
        nodes: &[NodeName],
    ) -> Result<()> {
        check_nodes(&mut *self.pool().acquire().await.explain()?, schema, addresses, nodes).await
    }
}

pub(crate) async fn check_nodes(
    connection: &mut PgConnection,
    schema: &str,
    addresses: &[String],
    nodes: &[NodeName],
) -> Result<()> {
    if nodes.is_empty() {
        return Ok(());
    }
    let replicas = sqlx::query_scalar::<_, String>(
        "select nspname::text from pg_class join pg_namespace on pg_namespace.oid = relnamespace
         where relname = 'onecdc_source' and has_schema_privilege(relnamespace, 'usage')
            and has_table_privilege(pg_class.oid, 'select')
         order by nspname <> $1",
    );
    let mut new: Vec<_> = nodes.iter().collect();
    // Its own comes first, and usually ends the search.
    for replica in replicas.bind(schema).fetch_all(&mut *connection).await.explain()? {
        let other = Schema::new(&replica)?;
        let read = other.rows::<(String, String, String)>(
            "select coalesce(exchange_name, ''), queue_guid, coalesce(code, '')
             from @.onecdc_exchange_nodes, @.onecdc_source where address = any($1) and epoch > 0",
        );
        let read = read.bind(addresses).fetch_all(&mut *connection).await.explain()?;
        let is_read = |name: &&NodeName| {
            read.iter().any(|(plan, key, code)| {
                *plan == name.plan && name.means(Uuid::try_parse(key).unwrap_or_default(), code)
            })
        };
        if replica == schema {
            new.retain(|name| !is_read(name));
        } else if let Some(node) = new.iter().find(|name| is_read(name)) {
            let problem = format!(
                "the node {node} is replicated into the schema {replica}, which would freeze"
            );
            return Err(Error::new(Kind::Config, problem).with_remedy(format!(
                "If you have renamed the source, set `schema = {replica:?}`. To leave that schema \
                 for good, delete the node's row from {}",
                other.qualify("onecdc_exchange_nodes")
            )));
        }
        if new.is_empty() {
            break;
        }
    }
    Ok(())
}
