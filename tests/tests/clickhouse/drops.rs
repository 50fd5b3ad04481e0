//! An import from a folder, into either database.

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use onecdc_tests::{ClickHouse, Database, Output, Program, binary};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

pub(crate) struct Drops {
    binary: PathBuf,
    pub(crate) db: Database,
    pub(crate) clickhouse: Option<ClickHouse>,
    folder: TempDir,
}

impl Drops {
    pub(crate) async fn postgres() -> Option<Self> {
        let folder = TempDir::new().unwrap();
        ["in", "sql"].iter().for_each(|name| fs::create_dir(folder.path().join(name)).unwrap());
        Some(Self { binary: binary()?, db: Database::fresh().await?, clickhouse: None, folder })
    }

    pub(crate) async fn both() -> Vec<Self> {
        let into_clickhouse = Self::with(ClickHouse::shared()).await;
        Self::postgres().await.into_iter().chain(into_clickhouse).collect()
    }

    pub(crate) async fn with(clickhouse: Option<ClickHouse>) -> Option<Self> {
        Some(Self { clickhouse: Some(clickhouse?), ..Self::postgres().await? })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        put(&self.path("in"), name, contents);
    }

    /// `settings` continue `[imports.pos]`.
    pub(crate) fn onecdc(&self, from: &str, settings: &str) -> Program {
        let (to, output) = self.clickhouse.as_ref().map_or_else(Default::default, |clickhouse| {
            ("to = 'bi'", format!("[outputs.bi]\nclickhouse = '{}'\n", clickhouse.url()))
        });
        Program::new(&self.binary).configured(&format!(
            "[database]\nurl = '{}'\n{output}[imports.pos]\nfrom = '{from}'\nafter = '{}'\n{to}\n{settings}",
            self.db.url(),
            self.path("sql").display(),
        ))
    }

    pub(crate) async fn run(&self, settings: &str) -> Output {
        self.onecdc(self.path("in").to_str().unwrap(), settings).run(&["jobs", "run", "pos"]).await
    }

    /// Sorted. `@` stands for the schema, where there is one.
    pub(crate) async fn rows(&self, sql: &str) -> Vec<String> {
        let mut rows = match &self.clickhouse {
            Some(clickhouse) => clickhouse.rows(&sql.replace('@', "")).await,
            None => self.db.rows(&sql.replace('@', "pos.")).await,
        };
        rows.iter_mut().for_each(|row| *row = row.replace(".000000", ""));
        rows.sort();
        rows
    }
}

/// Writes a file as if long ago, and later than any before it.
pub(crate) fn put(folder: &Path, name: &str, contents: impl AsRef<[u8]>) {
    static CLOCK: AtomicU64 = AtomicU64::new(1_700_000_000);
    let mut file = File::create(folder.join(name)).unwrap();
    file.write_all(contents.as_ref()).unwrap();
    let time = UNIX_EPOCH + Duration::from_secs(CLOCK.fetch_add(1, Ordering::Relaxed));
    file.set_modified(time).unwrap();
}

pub(crate) fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in members {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
