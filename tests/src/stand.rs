//! A base, a database and the binary, wired together.

use std::path::Path;

use anyhow::Result;
use onecdc_core::Sink;
use onecdc_odata::Client;
use onecdc_sim::{Base, NODE, NODE_KEY, PLAN, Server};
use onecdc_sink_postgres::Replica;

use crate::compare::differences;
use crate::database::Database;
use crate::needs::{binary, database_server};
use crate::program::Program;

/// The name of the stand's base and source, and so of its schema.
pub const SCHEMA: &str = "onecdc";

const SHOWN_DIFFERENCES: usize = 30;

/// All that an end-to-end test needs.
pub struct Stand {
    /// The binary, with the `ONECDC_*` variables that name the base, node, database and [`SCHEMA`].
    /// `${BASE_URL}` and `${DATABASE_URL}` are set too, for [`Program::configured`].
    pub onecdc: Program,
    /// The simulated base.
    pub base: Base,
    /// Its server, which can host more.
    pub server: Server,
    /// The replica's database.
    pub db: Database,
}

impl Stand {
    /// A stand on the test server, or `None` if the test is to be skipped.
    pub async fn new(base: Base) -> Option<Self> {
        let (server, binary) = (database_server()?, binary()?);
        Some(Self::on(&server, &binary, base).await.expect("setting up a stand"))
    }

    /// A stand with this database server and this binary.
    pub async fn on(database_server: &str, binary: &Path, base: Base) -> Result<Self> {
        let db = Database::create(database_server).await?;
        let server = Server::start()?;
        let url = server.host(SCHEMA, &base);
        let onecdc = Program::new(binary)
            .with("ONECDC_ODATA_URL", &url)
            .with("ONECDC_EXCHANGE_NAME", PLAN)
            .with("ONECDC_QUEUE_GUID", NODE_KEY)
            .with("ONECDC_DB_URL", db.url())
            .with("ONECDC_DB_SCHEMA", SCHEMA)
            .with("BASE_URL", &url)
            .with("DATABASE_URL", db.url());
        Ok(Self { onecdc, base, server, db })
    }

    /// The binary with an `onecdc.toml` instead of variables. `settings` continues the source's
    /// table after its `url` and `nodes`, and may go on with other tables.
    pub fn with_settings(&self, settings: &str) -> Program {
        self.with_nodes(&[NODE], settings)
    }

    /// [`Stand::with_settings`] for these nodes of the plan.
    pub fn with_nodes(&self, codes: &[&str], settings: &str) -> Program {
        let node = |code| format!("{{ plan = \"{PLAN}\", node = \"{code}\" }}");
        let nodes = codes.iter().map(node).collect::<Vec<_>>().join(", ");
        self.onecdc.configured(&format!(
            "[database]\nurl = \"${{DATABASE_URL}}\"\n\n\
             [sources.{SCHEMA}]\nurl = \"${{BASE_URL}}\"\nnodes = [{nodes}]\n{settings}\n"
        ))
    }

    /// Stands in for a load of a base that is empty or answers no query. Gives how many tables that
    /// makes. Run `sync` once before it.
    pub async fn make_empty_tables(&self) -> Result<usize> {
        let database = onecdc_sink_postgres::Database::builder(self.db.url()).queue_schema(SCHEMA);
        let database = database.connect().await?;
        let replica = Replica::open(&database, SCHEMA).await?;
        let metadata = Client::builder(&self.server.url(SCHEMA)).build()?.metadata().await?;
        for object in metadata.objects() {
            replica.prepare(object).await?;
        }
        database.close().await;
        let loaded =
            format!("update {SCHEMA}.onecdc_metadata_objects set last_full_load_dt = now()");
        self.db.execute(&loaded).await;
        Ok(metadata.objects().iter().map(|object| object.tables.len()).sum())
    }

    /// How the replica differs from the whole base now.
    pub async fn differences(&self) -> Vec<String> {
        differences(&self.db, SCHEMA, &self.base.snapshot()).await
    }

    /// Fails unless the replica equals the whole base.
    pub async fn expect_replicated(&self) {
        expect_none(&self.differences().await);
    }

    /// Fails unless the replica equals the base in these objects.
    pub async fn expect_objects_replicated(&self, objects: &[&str]) {
        expect_none(&differences(&self.db, SCHEMA, &self.base.snapshot_of(objects)).await);
    }
}

fn expect_none(differences: &[String]) {
    assert!(differences.is_empty(), "the replica differs from 1C: {}", summary(differences));
}

pub(crate) fn summary(problems: &[String]) -> String {
    let shown = &problems[..problems.len().min(SHOWN_DIFFERENCES)];
    format!("{} in all\n{}", problems.len(), shown.join("\n"))
}
