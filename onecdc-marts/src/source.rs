//! The tables that a mart reads.

use onecdc_core::handler::TableName;
use onecdc_core::names::MERGED_ON;
use onecdc_sink_postgres::Database;
use onecdc_sink_postgres::extension::identifier;
use sqlx::{AssertSqlSafe, PgConnection, PgExecutor};

use crate::rows::from_row;

/// A table, a view or another mart.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub(crate) name: TableName,
    /// As PostgreSQL writes it in a query.
    pub(crate) written: String,
    pub(crate) nature: Nature,
    pub(crate) columns: Vec<String>,
    /// The columns that an index begins with.
    pub(crate) indexed: Vec<String>,
    /// The planner's estimate.
    pub(crate) rows: f32,
}

#[derive(Debug, Clone)]
pub(crate) enum Nature {
    Stamped(Stamps),
    /// The tables behind it are sources too.
    View,
    /// Only PostgreSQL's statistics tell that it has changed.
    Plain,
    Materialized,
    Foreign,
}

/// How a source's changed rows are found.
#[derive(Debug, Clone)]
pub(crate) struct Stamps {
    /// The qualified name of the table that holds them.
    pub(crate) storage: String,
    pub(crate) column: &'static str,
    /// The columns that name a row for as long as it lives.
    pub(crate) identity: Vec<String>,
    pub(crate) is_mart: bool,
}

/// What the catalog and the statistics say of some sources.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Signature {
    /// Changes when one is replaced, altered or truncated.
    pub(crate) structure: String,
    /// Changes within seconds after one that has no stamps is written.
    pub(crate) activity: String,
}

from_row!(Signature { structure, activity });

struct Found {
    schema_name: String,
    table_name: String,
    written: String,
    kind: String,
    storage: Option<String>,
    is_in_replica: bool,
    columns: Vec<String>,
    key: Vec<String>,
    indexed: Vec<String>,
    rows: f32,
}

from_row!(Found {
    schema_name,
    table_name,
    written,
    kind,
    storage,
    is_in_replica,
    columns,
    key,
    indexed,
    rows
});

impl Source {
    /// All that `view` reads, through other views too, but not through marts.
    pub(crate) async fn behind(
        view: &str,
        database: &Database,
        connection: &mut PgConnection,
    ) -> sqlx::Result<Vec<Self>> {
        let found = sqlx::query_as::<_, Found>(database.sql(include_str!("sources.sql")));
        let mut sources = Vec::new();
        for found in found.bind(view).fetch_all(&mut *connection).await? {
            let nature = found.nature(connection).await?;
            let Found { schema_name, table_name, written, columns, indexed, rows, .. } = found;
            let name = TableName::new(schema_name, table_name);
            sources.push(Self { name, written, nature, columns, indexed, rows });
        }
        Ok(sources)
    }

    pub(crate) fn qualified(&self) -> String {
        format!("{}.{}", identifier(&self.name.schema), identifier(&self.name.table))
    }

    pub(crate) fn stamps(&self) -> Option<&Stamps> {
        match &self.nature {
            Nature::Stamped(stamps) => Some(stamps),
            _ => None,
        }
    }

    /// Whether its rows can change with no stamp to show for it.
    pub(crate) fn is_unstamped(&self) -> bool {
        !matches!(self.nature, Nature::Stamped(_) | Nature::View)
    }

    pub(crate) fn is_lockable(&self) -> bool {
        !matches!(self.nature, Nature::Materialized | Nature::Foreign)
    }
}

impl Found {
    async fn nature(&self, connection: &mut PgConnection) -> sqlx::Result<Nature> {
        if let Some(storage) = self.storage.clone() {
            let (column, identity) = ("onecdc_stamp", vec!["onecdc_id".to_owned()]);
            return Ok(Nature::Stamped(Stamps { storage, column, identity, is_mart: true }));
        }
        let schema = identifier(&self.schema_name);
        if self.is_in_replica && !self.key.is_empty() {
            // A replica's schema also holds retired tables, and may hold the user's own.
            let listed = sqlx::query(AssertSqlSafe(format!(
                "select from {schema}.onecdc_metadata_objects where object_full_name_en = $1"
            )));
            if listed.bind(&self.table_name).fetch_optional(connection).await?.is_some() {
                let storage = format!("{schema}.{}", identifier(&self.table_name));
                let (column, identity) = (MERGED_ON, self.key.clone());
                return Ok(Nature::Stamped(Stamps { storage, column, identity, is_mart: false }));
            }
        }
        Ok(match self.kind.as_str() {
            "v" => Nature::View,
            "m" => Nature::Materialized,
            "f" => Nature::Foreign,
            _ => Nature::Plain,
        })
    }
}

impl Signature {
    pub(crate) async fn of(sources: &[Source], on: impl PgExecutor<'_>) -> sqlx::Result<Self> {
        let names: Vec<_> = sources.iter().map(Source::qualified).collect();
        let are_unstamped: Vec<_> = sources.iter().map(Source::is_unstamped).collect();
        let signature = sqlx::query_as(include_str!("signature.sql"));
        signature.bind(names).bind(are_unstamped).fetch_one(on).await
    }
}
