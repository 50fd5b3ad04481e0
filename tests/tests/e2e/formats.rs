//! Databases that releases wrote. Each dump in `tests/formats` is frozen, and must always open.

use std::fs::{self, File};
use std::process::Command;
use std::time::UNIX_EPOCH;

use onecdc_sim::{Base, ITEMS, Key, NODE, ORDERS, Record, Request};
use onecdc_tests::{Program, Stand, workspace_root};

use crate::support::*;

/// Something of every kind that keeps state in the database.
const SETTINGS: &str = r#"
keep_versions = ["*"]
[views.main]
[extracts.names]
sources = ["*"]
query = "Catalog_Номенклатура"
table = "reports.names"
mode = "archive"
[imports.pos]
from = "in"
[marts]
[outputs.hook]
command = ["cargo", "--version"]
tables = ["onecdc.*"]
"#;
const MART: &str = r#"-- key: name
select "Description" as name, sum("Tsena") as price from onecdc."Catalog_Nomenklatura"
where not is_deleted_or_empty group by 1"#;

/// The base as the dumps saw it. Gives a good item, and one that is parked.
fn fill(base: &Base) -> [Key; 2] {
    let guid = |number: u8| format!("00000000-0000-4000-8000-{number:012}");
    base.put(ORDERS, order("2026-01-02T03:04:05", 2).set("Ref_Key", guid(3)));
    [(1, "Стол", "10.5"), (2, "Стул", "x")].map(|(number, name, price)| {
        base.put(ITEMS, item(name).set("Ref_Key", guid(number)).set("Цена", price))
    })
}

fn configured(stand: &Stand, source: &str) -> Program {
    let onecdc = stand.with_settings(&format!("{source}{SETTINGS}"));
    for (name, text) in
        [("marts/prices.sql", MART), ("in/20260102_Sales.csv", "Item;Sum\nСтол;1,5\n")]
    {
        let path = onecdc.folder().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        File::options().write(true).open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    onecdc
}

#[tokio::test]
async fn every_released_format_opens_whole_and_is_continued() {
    let dumps = fs::read_dir(workspace_root().join("tests/formats")).unwrap();
    let dumps: Vec<_> = dumps.map(|dump| dump.unwrap().path()).collect();
    assert!(!dumps.is_empty());
    for dump in dumps {
        let Some(stand) = Stand::new(Base::trading()).await else { return };
        let [table, chair] = fill(&stand.base);
        stand.base.steal_packet(NODE);
        stand.db.restore(&dump);
        let address = stand.db.text("select address from onecdc.onecdc_source").await;
        // History is kept, however old the dump has become.
        let onecdc = configured(&stand, &format!("moved_from = 'http://{address}'"))
            .with("ONECDC_LOG_RETENTION_DAYS", "0");
        let said = async |arguments: &[&str]| onecdc.run(arguments).await.expect_code(0).stdout;
        assert!(said(&["dead-letters", "list"]).await.contains(chair.guid()));
        assert!(said(&["jobs", "runs", "names"]).await.contains("1 of 1 done"));
        assert_eq!(stand.db.rows("table marts.prices").await, ["Стол|10.5"]);
        let untouched =
            format!("select to_jsonb(line) - 'gone_on' from {GOODS_TABLE} as line order by 1");
        let (lines, loads) = (stand.db.rows(&untouched).await, "table onecdc.onecdc_import_loads");
        let imported = stand.db.rows(loads).await;

        stand.base.update(&table, Record::new().set("Цена", 11));
        stand.base.update(&chair, Record::new().set("Цена", 7));
        drain(&onecdc).await;
        let stats = stand.base.stats();
        assert_eq!((stats.selections[0].number, stats.requests(Request::Query)), (2, 0));
        assert_eq!(stand.db.count(OPEN_LETTERS).await, 0);
        assert_eq!(stand.db.rows(&untouched).await, lines);
        assert_eq!(stand.db.rows("table marts.prices order by 1").await, ["Стол|11", "Стул|7"]);
        stand.expect_objects_replicated(&[ITEMS, ORDERS]).await;
        let prices = r#"select "Tsena" from onecdc_versions."Catalog_Nomenklatura"
            where "Description" = 'Стол' order by valid_from"#;
        assert_eq!(stand.db.rows(prices).await, ["10.5", "11"]);
        let shown = "select Наименование, Цена from Справочник.Номенклатура order by 1";
        assert_eq!(stand.db.rows(shown).await, ["Стол|11", "Стул|7"]);

        said(&["jobs", "run", "pos"]).await;
        assert_eq!((imported.len(), stand.db.rows(loads).await), (1, imported));
        said(&["jobs", "run", "names"]).await;
        assert_eq!(stand.db.count("reports.names_history").await, 2);
    }
}

#[tokio::test]
#[ignore = "writes the next dump: run it when a release adds a migration"]
async fn freeze_todays_format() {
    let stand = Stand::new(Base::trading()).await.unwrap();
    let onecdc = configured(&stand, "");
    let [_, chair] = fill(&stand.base);
    onecdc.run(&["sync"]).await.expect_code(3);
    // An extract has no dead letters, and would fail on this value.
    stand.base.history(|base| base.update(&chair, Record::new().set("Цена", 1)));
    for routine in ["names", "pos"] {
        onecdc.run(&["jobs", "run", routine]).await.expect_code(0);
    }
    let anonymous = "update onecdc.onecdc_runs set started_by = 'user', worker = 'host:1';
        update onecdc.onecdc_jobs set worker = 'host:1' where worker is not null;
        update onecdc.onecdc_job_attempts set worker = 'host:1'";
    stand.db.execute(anonymous).await;

    let dump = Command::new("pg_dump").args(["--no-owner", stand.db.url()]).output().unwrap();
    assert!(dump.status.success());
    let dump = String::from_utf8(dump.stdout).unwrap();
    let is_noise = |line: &&str| {
        line.is_empty() || ["--", "\\restrict", "\\unrestrict"].iter().any(|s| line.starts_with(s))
    };
    let lines: Vec<_> = dump.lines().filter(|line| !is_noise(line)).collect();
    let folder = workspace_root().join("tests/formats");
    let version = fs::read_dir(&folder).unwrap().count() + 1;
    fs::write(folder.join(format!("{version}.sql")), lines.join("\n") + "\n").unwrap();
}
