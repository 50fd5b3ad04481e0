//! What the marts of one folder share.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onecdc_core::handler::TableName;
use onecdc_core::{Error, Kind, Result};
use onecdc_query::sql::{literal, qualified};
use onecdc_sink_postgres::Database;
use parking_lot::Mutex;
use sqlx::PgPool;
use tokio::sync::Notify;

use crate::definition::Definition;
use crate::failure::Explain;
use crate::sdbl::{self, Models};

pub(crate) struct Home {
    pub(crate) database: Database,
    /// Apart from the database's own, so that replication never queues behind a long mart.
    pub(crate) connections: PgPool,
    pub(crate) folder: PathBuf,
    /// Holds the views that users read, and nothing else.
    pub(crate) schema: String,
    pub(crate) creates_indexes: bool,
    /// Told when a mart may need other indexes or images than before.
    pub(crate) needs_changed: Notify,
    pub(crate) models: Mutex<Option<Arc<dyn Models>>>,
    /// Selects the positions of all marts in the database, also of other deployments.
    pub(crate) readers: Mutex<String>,
}

impl Home {
    /// Holds the tables behind the views.
    pub(crate) fn storage_schema(&self) -> String {
        format!("onecdc_{}", self.schema)
    }

    pub(crate) fn table(&self, mart: &str) -> TableName {
        TableName::new(&self.schema, mart)
    }

    pub(crate) fn view(&self, mart: &str) -> String {
        qualified(&self.schema, mart)
    }

    pub(crate) async fn find_readers(&self) -> Result<()> {
        let find = sqlx::query_scalar(
            "select string_agg('select positions from ' || format('%s.onecdc_marts', relnamespace::regnamespace), ' union all ')
             from pg_class where relname = 'onecdc_marts' and relkind = 'r'
                and has_schema_privilege(relnamespace, 'usage') and has_table_privilege(oid, 'select')",
        );
        let readers = find.fetch_one(self.database.pool()).await.explain()?;
        *self.readers.lock() = readers;
        Ok(())
    }

    /// SQL for the last stamp of this table, whose name is qualified, that every mart has passed.
    pub(crate) fn passed(&self, table: &str) -> String {
        format!(
            "(select coalesce(min((positions ->> {})::timestamptz), 'infinity') from ({}) as readers)",
            literal(table),
            self.readers.lock()
        )
    }

    /// The marts that the text of a file names.
    pub(crate) fn named_in<'a>(&'a self, file: &'a Definition) -> impl Iterator<Item = String> {
        let named = file.qualified_names.iter().filter(|(schema, _)| *schema == self.schema);
        named.map(|(_, name)| name.clone())
    }

    /// Fails if one of the marts in `reads` leads back to `mart`.
    pub(crate) fn refuse_cycle(&self, mart: &str, reads: Vec<String>) -> Result<()> {
        let files = files(&self.folder)?;
        let mut paths: Vec<_> = reads.into_iter().map(|read| vec![mart.to_owned(), read]).collect();
        let mut visited = Vec::new();
        while let Some(path) = paths.pop() {
            let last = &path[path.len() - 1];
            if last == mart {
                let problem = format!("marts read each other in a circle: {}", path.join(" → "));
                return Err(Error::new(Kind::Rejected, problem));
            }
            if !visited.contains(last)
                && let Some(Ok(file)) = files.get(last).map(|found| Definition::read(&found[0]))
            {
                visited.push(last.clone());
                paths.extend(self.named_in(&file).map(|next| [&path[..], &[next]].concat()));
            }
        }
        Ok(())
    }
}

/// The files for each mart's name, which is folded as PostgreSQL folds an unquoted one.
pub(crate) fn files(folder: &Path) -> Result<BTreeMap<String, Vec<PathBuf>>> {
    let unreadable = |error: io::Error| {
        Error::new(Kind::Config, format!("the folder of marts, {}: {error}", folder.display()))
            .with_remedy("Create the folder, or name another one in `dir` of [marts]")
    };
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for entry in std::fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
        // Editors and archivers leave files whose names begin so.
        if let Some((name, "sql" | sdbl::EXTENSION)) =
            name.rsplit_once('.').filter(|_| !name.starts_with(['.', '~']))
        {
            files.entry(name.to_owned()).or_default().push(entry.path());
        }
    }
    files.values_mut().for_each(|paths| paths.sort());
    Ok(files)
}
