//! Which files an import has read, what it has loaded from them, and which scripts it has run.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use onecdc_core::Result;
use onecdc_core::import::{FileVersion, Journal, Load, Slot};
use onecdc_core::queue::{Checkpoint, JobLease};

use crate::Database;
use crate::database::migrations::IMPORTS;
use crate::failure::Explain;
use crate::queue::store_checkpoint;
use crate::sql::{Statement, storable};

/// The [`Journal`] of one import, for one attempt at its job.
pub struct ImportJournal {
    database: Database,
    import: String,
    lease: JobLease,
}

impl ImportJournal {
    /// Creates or migrates the journal's tables, beside the job queue's.
    pub async fn open(database: &Database, import: &str, lease: JobLease) -> Result<Self> {
        database.migrate_component(&IMPORTS).await?;
        Ok(Self { database: database.clone(), import: import.to_owned(), lease })
    }

    /// `$1` is the import.
    fn statement(&self, sql: &'static str) -> Statement {
        self.database.queue().query(sql).bind(self.import.clone())
    }

    /// `$2` and `$3` are the slot.
    fn about(&self, slot: &Slot, sql: &'static str) -> Statement {
        let day = slot.day.map_or("-infinity".to_owned(), |day| day.to_string());
        self.statement(sql).bind(slot.table.clone()).bind(day)
    }

    /// Commits only under the lease, and adds `rows` to the job's count.
    async fn write(&self, statement: Statement, rows: u64) -> Result<()> {
        let mut transaction = self.database.pool().begin().await.explain()?;
        let mut checkpoint = Checkpoint::new(self.lease);
        checkpoint.rows = rows;
        store_checkpoint(&mut transaction, &self.database, &checkpoint).await?;
        statement.execute(&mut *transaction).await.explain()?;
        transaction.commit().await.explain()
    }
}

#[async_trait]
impl Journal for ImportJournal {
    async fn finished_files(&self) -> Result<HashMap<String, FileVersion>> {
        let files = self.database.queue().rows::<(_, _, i64)>(
            "select file, modified_at, size from @.onecdc_import_files
             where import = $1 and error is null",
        );
        let files = files.bind(&self.import).fetch_all(self.database.pool()).await.explain()?;
        let entry =
            |(file, modified_at, size)| (file, FileVersion { modified_at, size: size as u64 });
        Ok(files.into_iter().map(entry).collect())
    }

    async fn record_file(
        &self,
        name: &str,
        version: FileVersion,
        error: Option<&str>,
    ) -> Result<()> {
        let record = self.statement(
            "insert into @.onecdc_import_files values ($1, $2, $3, $4, now(), $5)
             on conflict (import, file) do update
             set modified_at = $3, size = $4, tried_at = now(), error = $5",
        );
        let record =
            record.bind(storable(name)).bind(version.modified_at).bind(version.size as i64);
        self.write(record.bind(error.map(storable)), 0).await
    }

    async fn loads(&self) -> Result<HashMap<Slot, Load>> {
        let loads = self.database.queue().rows(
            "select table_name, nullif(day, '-infinity'), file, modified_at, fingerprint
             from @.onecdc_import_loads where import = $1",
        );
        let loads = loads.bind(&self.import).fetch_all(self.database.pool()).await.explain()?;
        let entry = |(table, day, file, modified_at, fingerprint)| {
            (Slot { table, day }, Load { file, modified_at, fingerprint })
        };
        Ok(loads.into_iter().map(entry).collect())
    }

    async fn begin_load(&self, slot: &Slot) -> Result<()> {
        // A range, so that the index finds one day without reading the table's others.
        let doubt = "update @.onecdc_import_loads set fingerprint = ''
             where import = $1 and table_name = $2
                and day between $3::date and coalesce(nullif($3::date, '-infinity'), 'infinity')";
        self.write(self.about(slot, doubt), 0).await
    }

    async fn record_load(&self, slot: &Slot, load: &Load, rows: u64) -> Result<()> {
        let record = self.about(slot, include_str!("record_load.sql")).bind(storable(&load.file));
        let record = record.bind(load.modified_at).bind(load.fingerprint.clone());
        self.write(record.bind(rows as i64), rows).await
    }

    async fn record_doubt(&self, slot: &Slot, message: &str) -> Result<()> {
        let raise = "insert into @.onecdc_notices (owner, subject_hash, subject, message)
             select 'imports.' || $1, md5(subject), subject, $4
             from (select 'rows of ' || $2 || ': ' || $3 as subject) as about
             on conflict (owner, subject_hash) do update set message = $4";
        self.write(self.about(slot, raise).bind(storable(message)), 0).await
    }

    async fn confirm_load(&self, slot: &Slot, load: &Load) -> Result<()> {
        let confirm = "update @.onecdc_import_loads set file = $4, modified_at = $5
             where import = $1 and table_name = $2 and day = $3::date and fingerprint = $6";
        let confirm = self.about(slot, confirm).bind(storable(&load.file)).bind(load.modified_at);
        self.write(confirm.bind(load.fingerprint.clone()), 0).await
    }

    async fn forget(&self, table: &str) -> Result<()> {
        // Nothing ties a file to its table once another has replaced its rows, so all are read again.
        let forget = self.statement(
            "with forgotten as (
                delete from @.onecdc_import_loads where import = $1 and table_name = $2
             ), withdrawn as (
                delete from @.onecdc_notices
                where owner = 'imports.' || $1 and starts_with(subject, 'rows of ' || $2 || ': ')
             )
             delete from @.onecdc_import_files where import = $1",
        );
        self.write(forget.bind(table.to_owned()), 0).await
    }

    async fn due_scripts(&self, scripts: &[String]) -> Result<Vec<String>> {
        let due = self.database.queue().scalar(
            "select name
             from unnest($2::text[]) with ordinality as script (name, place),
                (select max(after_script) from @.onecdc_import_loads where import = $1) as load
             where load.max is not null and not exists (
                select from @.onecdc_import_scripts
                where import = $1 and id > load.max and script = name and error is null
             )
             order by place",
        );
        due.bind(&self.import).bind(scripts).fetch_all(self.database.pool()).await.explain()
    }

    async fn record_script(&self, name: &str, took: Duration, error: Option<&str>) -> Result<()> {
        let record = self.statement(include_str!("record_script.sql")).bind(name.to_owned());
        let record =
            record.bind(self.lease.id.0).bind(took.as_secs_f64()).bind(error.map(storable));
        self.write(record.bind(self.database.0.retention.map(|kept| kept.as_secs_f64())), 0).await
    }
}
