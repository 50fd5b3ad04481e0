//! The tables that a mart reads.

use onecdc_core::handler::TableName;
use onecdc_core::names::MERGED_ON;
use onecdc_query::sql::{identifier, qualified};
use onecdc_sink_postgres::Database;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, PgConnection, PgExecutor, Row};

use crate::rows::from_row;

/// A table, a view or another mart.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub(crate) name: TableName,
    /// How PostgreSQL can write it in a query: a `WITH` of its name makes it add the schema.
    written: Vec<String>,
    pub(crate) kind: SourceKind,
    pub(crate) columns: Vec<String>,
    /// With the collation, where that is not the type's own.
    types: Vec<String>,
    /// Whether it had at most a thousand pages when it was last analysed.
    pub(crate) is_small: bool,
    /// Partitions, or tables that inherit from it. Their rows leave no images, and share its `ctid`s.
    pub(crate) has_children: bool,
    /// Those that the query reads, by itself or through views.
    pub(crate) read: Vec<String>,
    /// Its service column `gone_on`, if the query itself reads it.
    pub(crate) gone_on: Option<String>,
    /// The columns that an index begins with, apart from those that were made for marts.
    pub(crate) indexed: Vec<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum SourceKind {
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
    storage: String,
    /// Its primary key. A mart's key can be null, and so is none.
    pub(crate) key: Vec<String>,
    pub(crate) is_mart: bool,
    /// Whether it is in a replica that stores its rules for personal data, as format 1 does not.
    pub(crate) has_rules: bool,
}

/// All that a plan relies on.
pub(crate) struct Dependencies {
    /// Each qualified name, and whether it has no stamps. Images are neither.
    relations: Vec<(String, Option<bool>)>,
    /// The tables that replication may have to alter.
    pub(crate) in_replicas: Vec<String>,
    /// The tables whose images are not needed. Their triggers come and go with other marts.
    unfollowed: Vec<String>,
    functions: Vec<i64>,
}

/// What the catalog and the statistics say of those.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Signature {
    /// Changes when one is replaced, altered or truncated, or its images are interrupted.
    pub(crate) structure: String,
    /// Changes within seconds after a write that leaves no stamp.
    pub(crate) activity: String,
}

from_row!(Signature { structure, activity });

/// What a replica says of one of its tables.
struct Listing {
    gone_column: Option<String>,
    has_rules: bool,
}

from_row!(Listing { gone_column, has_rules });

impl Source {
    /// All that `view` reads, through other views too, but not through marts.
    pub(crate) async fn behind(
        view: &str,
        database: &Database,
        connection: &mut PgConnection,
    ) -> sqlx::Result<Vec<Self>> {
        let find = sqlx::query(database.sql(include_str!("sources.sql"))).bind(view);
        let mut sources = Vec::new();
        for row in find.fetch_all(&mut *connection).await? {
            sources.push(Self::read(&row, connection).await?);
        }
        Ok(sources)
    }

    /// From a row of `sources.sql`.
    async fn read(row: &PgRow, connection: &mut PgConnection) -> sqlx::Result<Self> {
        let text = |column: &str| row.try_get::<String, _>(column);
        let names = |column: &str| row.try_get::<Vec<String>, _>(column);
        let name = TableName::new(text("schema_name")?, text("table_name")?);
        let (key, columns, named) = (names("key")?, names("columns")?, names("named")?);
        let is_in_replica: bool = row.try_get("is_in_replica")?;
        let listing = if is_in_replica && !key.is_empty() {
            Listing::of(&name, connection).await?
        } else {
            None
        };
        let mart_storage: Option<String> = row.try_get("storage")?;
        let kind = match (mart_storage, &listing, text("kind")?.as_str()) {
            (Some(storage), ..) => SourceKind::Stamped(Stamps {
                storage,
                key: Vec::new(),
                is_mart: true,
                has_rules: false,
            }),
            (None, Some(listing), _) => SourceKind::Stamped(Stamps {
                storage: qualified(&name.schema, &name.table),
                key,
                is_mart: false,
                has_rules: listing.has_rules,
            }),
            (.., "v") => SourceKind::View,
            (.., "m") => SourceKind::Materialized,
            (.., "f") => SourceKind::Foreign,
            _ => SourceKind::Plain,
        };
        let read: Option<Vec<String>> = row.try_get("read")?;
        Ok(Self {
            name,
            written: names("written")?,
            kind,
            read: read.unwrap_or_else(|| columns.clone()),
            columns,
            types: names("types")?,
            is_small: row.try_get("is_small")?,
            has_children: row.try_get("has_children")?,
            gone_on: listing.and_then(|it| it.gone_column).filter(|name| named.contains(name)),
            indexed: names("indexed")?,
        })
    }

    pub(crate) fn qualified(&self) -> String {
        qualified(&self.name.schema, &self.name.table)
    }

    pub(crate) fn stamps(&self) -> Option<&Stamps> {
        match &self.kind {
            SourceKind::Stamped(stamps) => Some(stamps),
            _ => None,
        }
    }

    pub(crate) fn also_read(&mut self, columns: Vec<String>) {
        let more = Vec::from_iter(columns.into_iter().filter(|name| !self.read.contains(name)));
        self.read.extend(more);
    }

    pub(crate) fn is_written(&self, text: Option<&str>) -> bool {
        self.written.iter().any(|written| Some(&**written) == text)
    }

    pub(crate) fn is_view(&self) -> bool {
        matches!(self.kind, SourceKind::View)
    }

    pub(crate) fn is_mart(&self) -> bool {
        self.stamps().is_some_and(|stamps| stamps.is_mart)
    }

    /// The qualified name of the table that holds its rows.
    pub(crate) fn storage(&self) -> String {
        self.stamps().map_or_else(|| self.qualified(), |stamps| stamps.storage.clone())
    }

    /// The column of their stamps.
    pub(crate) fn stamp(&self) -> &'static str {
        if self.is_mart() { "onecdc_stamp" } else { MERGED_ON }
    }

    /// The condition for one of them to be shown.
    pub(crate) fn is_live(&self) -> &'static str {
        if self.is_mart() { "not onecdc_is_deleted" } else { "true" }
    }

    pub(crate) fn type_of(&self, column: &str) -> &str {
        self.columns.iter().position(|name| name == column).map_or("", |at| &self.types[at])
    }

    /// Whether its rows can change with no stamp to show for it.
    pub(crate) fn is_unstamped(&self) -> bool {
        !matches!(self.kind, SourceKind::Stamped(_) | SourceKind::View)
    }

    pub(crate) fn is_lockable(&self) -> bool {
        !matches!(self.kind, SourceKind::Materialized | SourceKind::Foreign)
    }
}

impl Listing {
    /// A replica's schema also holds retired tables, and may hold the user's own.
    async fn of(name: &TableName, connection: &mut PgConnection) -> sqlx::Result<Option<Self>> {
        let listing = sqlx::query_as(AssertSqlSafe(format!(
            "select fields_of ->> 'gone_column' as gone_column, fields_of ? 'is_excluded' as has_rules
             from {}.onecdc_metadata_objects as listed, to_jsonb(listed) as fields_of
             where object_full_name_en = $1",
            identifier(&name.schema)
        )));
        listing.bind(&name.table).fetch_optional(connection).await
    }
}

impl Dependencies {
    pub(crate) fn new<'a>(
        sources: &[Source],
        is_followed: impl Fn(usize) -> bool,
        images: impl Iterator<Item = &'a str>,
        functions: Vec<i64>,
    ) -> Self {
        let images = Vec::from_iter(images.map(str::to_owned));
        let replicas =
            sources.iter().filter(|source| source.stamps().is_some() && !source.is_mart());
        let own = sources.iter().map(|source| (source.qualified(), Some(source.is_unstamped())));
        let unfollowed = (0..sources.len()).filter(|&place| !is_followed(place));
        Self {
            relations: own.chain(images.iter().map(|name| (name.clone(), None))).collect(),
            in_replicas: replicas.map(Source::qualified).chain(images).collect(),
            unfollowed: unfollowed.map(|place| sources[place].qualified()).collect(),
            functions,
        }
    }

    pub(crate) async fn signature(&self, on: impl PgExecutor<'_>) -> sqlx::Result<Signature> {
        let (names, are_unstamped): (Vec<_>, Vec<_>) = self.relations.iter().cloned().unzip();
        let signature = sqlx::query_as(include_str!("signature.sql"));
        let signature = signature.bind(names).bind(are_unstamped).bind(&self.functions);
        signature.bind(&self.unfollowed).fetch_one(on).await
    }
}
