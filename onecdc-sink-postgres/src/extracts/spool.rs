//! Rows in the text format of `COPY`, kept on disk until the base has sent them all.
//!
//! Text suits whatever type a column has been widened to, or a user has given it.

use std::io::{self, Read, Seek, Write};

use futures::TryStreamExt;
use futures::stream::BoxStream;
use onecdc_core::runs::RunId;
use onecdc_core::{Column, Error, Kind, Result, Value};
use sqlx::PgConnection;
use tempfile::SpooledTempFile;
use tokio::task::spawn_blocking;

use crate::failure::Explain;

const IN_MEMORY_BYTES: usize = 128 * 1024;
const CHUNK_BYTES: u64 = 512 * 1024;

pub(super) struct Spool {
    file: SpooledTempFile,
    pub(super) rows: u64,
}

impl Spool {
    pub(super) async fn fill(
        source: &str,
        run: RunId,
        columns: &[Column],
        mut batches: BoxStream<'_, Result<Vec<Vec<Value>>>>,
    ) -> Result<Self> {
        let mut origin = Vec::new();
        escape(&mut origin, source);
        origin.extend(format!("\t{run}").bytes());
        let (mut file, mut rows) = (tempfile::spooled_tempfile(IN_MEMORY_BYTES), 0);
        while let Some(batch) = batches.try_next().await? {
            let mut text = Vec::new();
            for row in batch {
                text.extend(&origin);
                row.iter()
                    .zip(columns)
                    .try_for_each(|(value, column)| add(&mut text, value, column))?;
                text.push(b'\n');
                rows += 1;
            }
            file = on_disk(move || file.write_all(&text).map(|()| file)).await?;
        }
        Ok(Self { file: on_disk(move || file.rewind().map(|()| file)).await?, rows })
    }

    pub(super) async fn copy(self, connection: &mut PgConnection, statement: &str) -> Result<()> {
        let mut copy = connection.copy_in_raw(statement).await.explain()?;
        let mut file = self.file;
        loop {
            let mut chunk = Vec::new();
            let read = move || {
                Read::take(&mut file, CHUNK_BYTES).read_to_end(&mut chunk).map(|_| (file, chunk))
            };
            (file, chunk) = on_disk(read).await?;
            if chunk.is_empty() {
                return copy.finish().await.map(drop).explain();
            }
            copy.send(chunk).await.explain()?;
        }
    }
}

fn add(text: &mut Vec<u8>, value: &Value, column: &Column) -> Result<()> {
    text.push(b'\t');
    match value {
        Value::Null => text.extend(b"\\N"),
        Value::Text(value) if value.contains('\0') => {
            let name = &column.name;
            let problem = format!("{name} holds a NUL character, which PostgreSQL cannot store");
            return Err(Error::new(Kind::BadEntry, problem)
                .with_remedy("Correct it in 1C, or leave it out with `filter` or `fields`"));
        }
        Value::Text(value) | Value::Json(value) => escape(text, value),
        // As PostgreSQL spells it, in case the column has become text.
        Value::DateTime(moment) => text.extend(moment.to_string().bytes()),
        other => text.extend(other.to_string().bytes()),
    }
    Ok(())
}

fn escape(text: &mut Vec<u8>, value: &str) {
    for byte in value.bytes() {
        match byte {
            b'\\' => text.extend(b"\\\\"),
            b'\n' => text.extend(b"\\n"),
            b'\r' => text.extend(b"\\r"),
            b'\t' => text.extend(b"\\t"),
            other => text.push(other),
        }
    }
}

async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    spawn_blocking(work).await.map_err(|_| Error::stopped())?.map_err(|error| {
        Error::new(Kind::Unavailable, format!("cannot spool the rows to disk: {error}"))
            .with_remedy("Free some space in the system's temporary folder")
    })
}
