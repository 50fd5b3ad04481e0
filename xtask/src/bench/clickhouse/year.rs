//! A year of daily archives. The floor unpacks them, and ClickHouse reads the files itself.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use chrono::NaiveDate;
use onecdc_tests::{ClickHouse, Database, Program};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{conclude, expect_same, time};
use crate::bench::Bench;
use crate::bench::contender::Cost;

const DAYS: usize = 365;
/// The files are spelled as ClickHouse can read them.
const COLUMNS: [(&str, &str); 8] = [
    ("Время", "DateTime64(6, \\'UTC\\')"),
    ("Магазин", "Int64"),
    ("Чек", "Int64"),
    ("Артикул", "String"),
    ("Товар", "String"),
    ("Количество", "Int64"),
    ("Цена", "Decimal(38, 4)"),
    ("Сумма", "Decimal(38, 4)"),
];

pub(crate) async fn compare(
    bench: &Bench,
    binary: &Path,
    python: &Path,
    rows: usize,
) -> Result<()> {
    let archives = TempDir::new()?;
    let rows_a_day = rows.div_ceil(DAYS);
    let (rows, bytes) = (DAYS * rows_a_day, write_year(archives.path(), rows_a_day)?);
    println!("Importing {DAYS} daily archives: {rows} rows, {} MB unpacked", bytes / 1_000_000);
    let mut rounds = Vec::new();
    for _ in 0..bench.repeat {
        let (db, clickhouse) =
            (Database::create(&bench.database_server).await?, ClickHouse::with_python(python));
        let onecdc = Program::new(binary).configured(&format!(
            "[database]\nurl = '{}'\n[outputs.bi]\nclickhouse = '{}'\n[imports.pos]\nfrom = '{}'\nto = 'bi'",
            db.url(),
            clickhouse.url(),
            archives.path().display(),
        ));
        let ours = Cost::of(&onecdc, &["jobs", "run", "pos"]).await?;

        clickhouse.try_rows("CREATE TABLE floor AS `Продажи`").await?;
        let unpacked = TempDir::new()?;
        let floor = time(unpack_and_read(archives.path(), unpacked.path(), &clickhouse)).await?;
        let columns = COLUMNS.map(|(name, _)| format!("`{name}`")).join(", ") + ", file_date";
        expect_same(&clickhouse, ["`Продажи`", "floor"], &columns, rows).await?;
        rounds.push((floor, ours));
    }
    conclude(rounds);
    Ok(())
}

async fn unpack_and_read(archives: &Path, folder: &Path, clickhouse: &ClickHouse) -> Result<()> {
    for entry in fs::read_dir(archives)? {
        ZipArchive::new(File::open(entry?.path())?)?.extract(folder)?;
    }
    let structure = COLUMNS.map(|(name, kind)| format!("`{name}` {kind}")).join(", ");
    let insert = format!(
        "INSERT INTO floor SELECT toDate(left(_file, 8)), * \
         FROM file('{}/*.csv', CSVWithNames, '{structure}') \
         SETTINGS max_partitions_per_insert_block = 0",
        folder.display()
    );
    clickhouse.try_rows(&insert).await.map(drop)
}

/// Gives the size of the files inside.
fn write_year(folder: &Path, rows_a_day: usize) -> Result<usize> {
    let (mut dice, mut bytes) = (fastrand::Rng::with_seed(1), 0);
    let first = NaiveDate::from_ymd_opt(2023, 1, 1).unwrap_or_default();
    for day in first.iter_days().take(DAYS) {
        let mut text = COLUMNS.map(|(name, _)| name).join(",") + "\n";
        for row in 0..rows_a_day {
            let (second, item, count) =
                (28_800 + row * 43_200 / rows_a_day, dice.u32(..20_000), dice.u32(1..6));
            let (hour, minute, second) = (second / 3600, second / 60 % 60, second % 60);
            let (shop, receipt, price) = (dice.u8(1..200), row / 3 + 1, 1000 + item * 37 % 90_000);
            let [price, sum] =
                [price, price * count].map(|n| format!("{}.{:02}", n / 100, n % 100));
            write!(text, "{day} {hour:02}:{minute:02}:{second:02},{shop},{receipt},")?;
            writeln!(text, "{item:08},Товар номер {item},{count},{price},{sum}")?;
        }
        let name = day.format("%Y%m%d");
        let mut archive = ZipWriter::new(File::create(folder.join(format!("{name}.zip")))?);
        let options = SimpleFileOptions::default().compression_level(Some(3));
        archive.start_file(format!("{name}_Продажи.csv"), options)?;
        archive.write_all(text.as_bytes())?;
        archive.finish()?.set_modified(UNIX_EPOCH)?;
        bytes += text.len();
    }
    Ok(bytes)
}
