//! The tables of extracts.

mod copy;
mod table;

use async_trait::async_trait;
use onecdc_core::extract::{ExtractStore, ExtractedRows, Mode, Target};
use onecdc_core::queue::Checkpoint;
use onecdc_core::{Error, Result};
use onecdc_io::Spool;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::Database;
use crate::failure::Explain;
use crate::queue::store_checkpoint;
use crate::replica::rules::hold_rules;
use table::Layout;

#[async_trait]
impl ExtractStore for Database {
    async fn store(
        &self,
        target: &Target,
        mut extracted: ExtractedRows<'_>,
        mut done: Checkpoint,
    ) -> Result<u64> {
        let spool = Spool::new(&self.0.spool_dir);
        done.rows = copy::fill(&spool, &mut extracted).await?;
        let ExtractedRows { source, columns, rules, .. } = extracted;
        let store = async {
            let _turn = self.0.extract_turns.acquire().await;
            let layout = table::prepare(self, target, &columns).await?;
            // On an error the session is closed, which rolls back even a `COPY` that was cut off.
            let mut session = self.0.sessions.take().await?;
            let mut transaction = session.connection.begin().await.explain()?;
            remove_earlier_rows(&mut transaction, &layout, target.mode, source).await.explain()?;
            let Layout { table, filled, .. } = &layout;
            copy::send(spool, &mut transaction, &format!("copy {table} ({filled}) from stdin"))
                .await?;
            if let Some(rules) = &rules {
                hold_rules(&mut transaction, self.queue(), source, rules).await?;
            }
            store_checkpoint(&mut transaction, self, &done).await?;
            let announce = sqlx::query("select pg_notify('onecdc', $1)").bind(&target.schema);
            announce.execute(&mut *transaction).await.explain()?;
            transaction.commit().await.explain()?;
            session.recycle();
            Ok::<_, Error>(done.rows)
        };
        store.await.map_err(|error| error.within(format!("{}.{}", target.schema, target.table)))
    }
}

async fn remove_earlier_rows(
    connection: &mut PgConnection,
    Layout { table, history, all, .. }: &Layout,
    mode: Mode,
    source: &str,
) -> sqlx::Result<()> {
    let delete = format!("delete from {table} where source = $1");
    let statement = match mode {
        Mode::Append => return Ok(()),
        Mode::Replace => delete,
        Mode::Archive => format!(
            "with earlier as ({delete} returning {all}) insert into {history} ({all}) table earlier"
        ),
        _ => return Err(sqlx::Error::InvalidArgument(format!("unknown mode {mode:?}"))),
    };
    sqlx::query(AssertSqlSafe(statement)).bind(source).execute(connection).await.map(drop)
}
