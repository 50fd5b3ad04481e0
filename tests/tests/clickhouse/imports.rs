use std::fs;
use std::io::Write;
use std::time::Duration;

use onecdc_tests::wait_until;

use crate::drops::{Drops, zip, zip_with_raw_name};
use crate::workbooks::around_sheet;

const SALES: &str = "select file_date, \"Сумма\" from @\"Продажи\"";

fn sum(amount: &str) -> String {
    format!("Товар;Сумма\r\nЧай;{amount}\r\n")
}

/// A title, a header, a text with a zero, a sum with a binary fraction's noise, and a date.
fn workbook() -> Vec<u8> {
    let text =
        |at: &str, text: &str| format!("<c r='{at}' t='inlineStr'><is><t>{text}</t></is></c>");
    let rows = format!(
        "<row r='1'>{}</row><row r='3'>{}{}{}</row>\
         <row r='4'>{}<c r='B4'><v>1234.4999999999998</v></c><c r='C4' s='1'><v>45657</v></c></row>",
        text("A1", "Отчёт"),
        text("A3", "Код"),
        text("B3", "Сумма"),
        text("C3", "Дата"),
        text("A4", "007"),
    );
    around_sheet(&format!("<sheetData>{rows}</sheetData>"), "")
}

/// An archive as Russian Windows packs it: the name is in cp866, and nothing says so.
fn windows_archive(text: &str) -> Vec<u8> {
    zip_with_raw_name(b"out\\20241103_\x8f\x90\x8e\x84\x80\x86\x88.CSV", text)
}

#[tokio::test]
async fn every_kind_of_file_gives_the_same_rows_and_later_ones_widen_the_table() {
    for drops in Drops::both().await {
        let russian = "\u{feff}Отчёт;;\r\n;;\r\nКод;СУММА;Дата\r\n007;1 234,50;31.12.2024\r\n";
        drops.put("20241101_Продажи.csv", "Код,Сумма,Дата\n007,1234.5,2024-12-31\n");
        drops.put("20241102_Продажи.xlsx", workbook());
        drops.put("выгрузка.zip", windows_archive(russian));
        drops.put("20241104_Продажи.csv.part", "not yet");
        drops.run("").await.expect_code(0);
        let same =
            "select count(*), \"Код\", \"Сумма\", \"Дата\" from @\"Продажи\" group by 2, 3, 4";
        assert_eq!(drops.rows(same).await, ["3|007|1234.5|2024-12-31"]);

        let (odd, long) = ("a`b'\\\"; drop --", "Очень длинное название ".repeat(3));
        let header = format!("n;d;t;later;xmin;\"{}\";{long}1;{long}2", odd.replace('"', "\"\""));
        drops
            .put(&format!("20241101_{long}.csv"), format!("{header}\n1;1,5;01.02.2024;;5;x;1;2\n"));
        drops.put(
            &format!("20241102_{long}.csv"),
            "n;d;t;later\n2,5;-0,1234567;01.02.2024 9:05;3\n",
        );
        let wide = "-12345678901234567890123456,789012345678";
        drops.put(&format!("20241103_{long}.csv"), format!("new;d\n\"a\\\tb\nc\";{wide}\n"));
        drops.run("").await.expect_code(0);
        let name = drops
            .db
            .text("select distinct table_name from onecdc_import_loads where table_name like 'Оч%'")
            .await;
        let expected = [
            "1|1.5|2024-02-01 00:00:00|NULL|NULL",
            "2.5|-0.1234567|2024-02-01 09:05:00|4|NULL",
            "NULL|-12345678901234567890123456.789012345678|NULL|NULL|a\\\tb\nc",
        ];
        assert_eq!(
            drops.rows(&format!("select n, d, t, later + 1, new from @\"{name}\"")).await,
            expected
        );
    }
}

#[tokio::test]
async fn a_file_is_loaded_once_and_the_newest_version_of_a_day_wins() {
    for drops in Drops::both().await {
        let loads = async || drops.run("").await.expect_code(0).stderr.matches("replaced ").count();
        drops.put("old.csv.held", sum("0"));
        drops.put(
            "b.zip",
            zip(&[("20241110_Продажи.csv", &sum("1")), ("20241111_Продажи.csv", &sum("2"))]),
        );
        drops.put("a.zip", zip(&[("20241110_Продажи.csv", &sum("3"))]));
        assert_eq!((loads().await, loads().await), (3, 0));
        fs::rename(drops.path("in/old.csv.held"), drops.path("in/20241111_Продажи.csv")).unwrap();
        drops.run("").await.expect_code(0);
        assert_eq!(drops.rows(SALES).await, ["2024-11-10|3", "2024-11-11|2"]);

        drops.put(
            "a.zip",
            zip(&[("20241110_Продажи.csv", &sum("3")), ("20241112_Продажи.csv", &sum("4"))]),
        );
        drops.put("20241111_Продажи.csv", "Товар;Сумма\r\n");
        assert_eq!(loads().await, 2, "an unchanged member is left alone");
        assert_eq!(drops.rows(SALES).await, ["2024-11-10|3", "2024-11-12|4"]);

        drops.rows("drop table @\"Продажи\"").await;
        drops.run("").await.expect_code(0).expect_log("is gone");
        assert_eq!(drops.rows(SALES).await, ["2024-11-10|3", "2024-11-12|4"]);

        for amount in ["5", "6"] {
            drops.put("Продажи.csv", sum(amount));
            assert_eq!(loads().await, 1);
            assert_eq!(drops.rows("select \"Сумма\" from @\"Продажи\"").await, [amount]);
        }

        fs::remove_file(drops.path("in/Продажи.csv")).unwrap();
        drops.rows("drop table @\"Продажи\"").await;
        drops.run("").await.expect_code(0);
        assert_eq!(drops.rows(SALES).await, ["2024-11-10|3", "2024-11-12|4"], "replaced days");
    }
}

#[tokio::test]
async fn a_whole_table_that_a_newer_day_has_overtaken_fails_until_both_are_loaded() {
    let Some(drops) = Drops::postgres().await else { return };
    let (settings, both) = ("empty = ['н/д']", ["2024-11-10|2", "NULL|1", "NULL|NULL"]);
    drops.put("Продажи.csv", format!("{}Сок;н/д\r\n", sum("1")));
    drops.put("20241110_Продажи.csv", sum("2"));
    drops.put("Склады.csv", sum("3"));
    drops.run("").await.expect_code(1);
    drops.run(settings).await.expect_code(1).expect_log("2024-11-10 is from a file as new");
    for (table, loads) in [("Продажи", 2), ("Склады", 1)] {
        drops.rows(&format!("drop table @\"{table}\"")).await;
        let log = drops.run(settings).await.expect_code(0).stderr;
        assert_eq!(log.matches(": replaced ").count(), loads, "{log}");
        assert_eq!(drops.rows(SALES).await, both);
    }
}

#[tokio::test]
async fn a_whole_table_erases_no_day_that_has_its_time() {
    let Some(drops) = Drops::postgres().await else { return };
    let put = |name| {
        drops.put(name, sum("1"));
        let file = fs::File::options().write(true).open(drops.path("in").join(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + Duration::from_hours(480_000)).unwrap();
    };
    put("20241110_Продажи.csv");
    drops.run("").await.expect_code(0);
    put("Продажи.csv");
    drops.run("").await.expect_code(1).expect_log("2024-11-10 is from a file as new");
    assert_eq!(drops.rows(SALES).await, ["2024-11-10|1"]);

    drops.rows("drop table @\"Продажи\"").await;
    put("Склады.csv");
    for _ in 0..2 {
        drops.run("").await.expect_code(0);
        assert_eq!(drops.rows(SALES).await, ["2024-11-10|1", "NULL|1"]);
        // Every file is then read again.
        drops.rows("drop table @\"Склады\"").await;
    }
}

#[tokio::test]
async fn many_days_in_one_run_arrive_once_each_and_leave_no_staging_table() {
    const DAYS: usize = 40;
    for drops in Drops::both().await {
        let days = chrono::NaiveDate::from_ymd_opt(2020, 1, 1).unwrap().iter_days().take(DAYS);
        let names = Vec::from_iter(days.map(|day| format!("{day}_Продажи.csv")));
        let (one, other) = (sum("1"), sum("2"));
        drops.put("b.zip", zip(&Vec::from_iter(names.iter().map(|name| (&**name, &*one)))));
        drops.put("a.zip", zip(&[(&names[DAYS - 1], &other), (&names[0], &other)]));
        drops.run("").await.expect_code(0);
        let total = "select count(*), sum(\"Сумма\") from @\"Продажи\"";
        assert_eq!(drops.rows(total).await, [format!("{DAYS}|{}", DAYS + 2)]);
        let left =
            "select count(*) from information_schema.tables where table_name like '%staging%'";
        assert_eq!(drops.rows(left).await, ["0"]);
    }
}

#[tokio::test]
async fn the_work_for_an_archive_grows_in_step_with_its_days() {
    const DAYS: usize = 300;
    let Some(drops) = Drops::postgres().await else { return };
    let days = chrono::NaiveDate::from_ymd_opt(2020, 1, 1).unwrap().iter_days().take(DAYS);
    let (names, text) = (Vec::from_iter(days.map(|day| format!("{day}_Продажи.csv"))), sum("1"));
    drops.put(&names[0], &text);
    drops.run("").await.expect_code(0);
    // Statistics that come while the tables are small would change the plans.
    for table in ["onecdc_import_loads", "pos.\"Продажи\""] {
        drops.db.execute(&format!("alter table {table} set (autovacuum_enabled = off)")).await;
    }
    drops.put("days.zip", zip(&Vec::from_iter(names.iter().map(|name| (&**name, &*text)))));
    drops.run("").await.expect_code(0);
    // A session reports its counts when it ends.
    let total = async |counts: &str| {
        let tables = "pg_stat_user_tables where relname in ('onecdc_import_loads', 'Продажи')";
        drops
            .db
            .text(&format!("select sum({counts}) from {tables}"))
            .await
            .parse::<usize>()
            .unwrap()
    };
    wait_until("the counts", async || total("n_tup_ins").await == 2 * DAYS).await;
    let read = total("seq_tup_read + idx_tup_fetch").await;
    assert!(read < 10 * DAYS, "{read} rows were read");
}

#[tokio::test]
async fn a_bad_file_keeps_the_old_day_and_holds_up_no_other() {
    for drops in Drops::both().await {
        drops.put("20241110_Продажи.csv", sum("1,5"));
        drops.run("").await.expect_code(0);
        drops.rows("create view @\"Чужая\" as select 7 as x").await;

        let good = ("20241112_Продажи.csv", &*sum("9"));
        let bad = [
            (
                "20241110_Продажи.csv",
                format!("{}Сок;н/д\r\n", sum("2")).into_bytes(),
                "\"Сумма\": line 3",
            ),
            ("cp1251.csv", b"\xca\xee\xe4;a\r\n1;2\r\n".to_vec(), "Set `encoding`"),
            ("out.zip", zip(&[good, ("../x.csv", "a\n1")]), "leads out of the archive's folder"),
            (
                "bomb.zip",
                zip(&[good, ("x.csv", &"0".repeat(2_000_000))]),
                "raise `max_unpacked_size`",
            ),
            (
                "shops.zip",
                zip(&[
                    ("a/20241112_Продажи.csv", good.1),
                    ("b/20241112_Продажи (1).csv", &sum("8")),
                ]),
                "would replace each other's rows",
            ),
            ("cut.zip", zip(&[good])[..60].to_vec(), "cannot be unpacked"),
            ("fake.xlsx", b"a;b".to_vec(), "cannot be unpacked"),
            ("20241310_Продажи.csv", sum("1").into_bytes(), "is not a day"),
            ("Чужая.csv", sum("1").into_bytes(), "is not this import's"),
            (
                "some.zip",
                zip(&[("20241109_Продажи.csv", ""), ("20241111_Продажи.csv", &sum("3"))]),
                "it is empty",
            ),
        ];
        bad.iter().for_each(|(name, contents, _)| drops.put(name, contents));
        drops.run("max_unpacked_size = '1MB'").await.expect_code(1).expect_log("10 failures");
        for (name, _, message) in bad {
            let error = format!("select error from onecdc_import_files where file = '{name}'");
            let error = drops.db.text(&error).await;
            assert!(error.contains(message), "{name}: {error}");
        }
        assert_eq!(drops.rows(SALES).await, ["2024-11-10|1.5", "2024-11-11|3"]);
        assert_eq!(drops.rows("select * from @\"Чужая\"").await, ["7"]);

        drops.run("encoding = 'windows-1251'\nmax_unpacked_size = '1MB'").await.expect_code(1);
        assert_eq!(drops.rows("select \"Код\" from @cp1251").await, ["1"]);
    }
}

#[tokio::test]
async fn a_failed_script_stops_the_rest_and_a_retry_starts_from_it() {
    for drops in Drops::both().await {
        let script = |name: &str, sql: &str| fs::write(drops.path("sql").join(name), sql).unwrap();
        let engine = if drops.clickhouse.is_some() { "engine = Memory" } else { "" };
        script(
            "10.sql",
            &format!(
                "\u{feff}-- итоги;\r\ncreate table if not exists log (said text) {engine};\r\n"
            ),
        );
        script("20.sql", "insert into log values ('a;');\nselect * from missing;");
        script(
            "30.SQL",
            "create temporary table t as select 'c' as c; insert into log select c from t",
        );
        drops.run("").await.expect_code(0);
        drops.put("Продажи.csv", sum("1"));
        drops.run("").await.expect_code(1).expect_log("script 20.sql");
        script("20.sql", "insert into log select 'b' from \"Продажи\"");
        drops.run("").await.expect_code(0);
        drops.run("").await.expect_code(0);
        assert_eq!(drops.rows("select * from @log where said <> 'a;'").await, ["b", "c"]);
        drops.put("Продажи.csv", sum("2"));
        drops.run("").await.expect_code(0);

        let runs = "select string_agg(script || case when error ~ 'missing' then '!' else '' end, ' ' order by id)
            from onecdc_import_scripts where duration > '0'";
        assert_eq!(drops.db.text(runs).await, "10.sql 20.sql! 20.sql 30.SQL 10.sql 20.sql 30.SQL");
    }
}

#[tokio::test]
async fn a_run_waits_for_a_file_that_is_being_written_and_loads_the_others_meanwhile() {
    let Some(drops) = Drops::postgres().await else { return };
    drops.put("20241110_Продажи.csv", sum("1"));
    let mut upload = fs::File::create(drops.path("in/20241111_Продажи.csv")).unwrap();
    upload.write_all(b"a;b\n").unwrap();
    let onecdc = drops.onecdc(drops.path("in").to_str().unwrap(), "quiet = '2s'");
    let (mut run, mut written) = (onecdc.spawn(&["jobs", "run", "pos"]), 0);
    wait_until("two waits", async || {
        upload.write_all(b"1;2\n").unwrap();
        written += 1;
        run.log().matches("waiting until uploads").count() > 1
    })
    .await;
    assert!(run.is_running());
    assert_eq!(drops.rows(SALES).await, ["2024-11-10|1"]);
    run.wait().await.expect_code(0);
    assert_eq!(drops.db.count("pos.\"Продажи\" where a = 1").await, written);
}

#[tokio::test]
async fn a_schedule_picks_files_up() {
    let Some(drops) = Drops::postgres().await else { return };
    let settings = "every = '1s'\nschema = 'drops'\npattern = '(?<table>.+)-(?<date>\\d{8})'";
    let _run = drops.onecdc(drops.path("in").to_str().unwrap(), settings).spawn(&["run"]);
    tokio::time::sleep(Duration::from_millis(500)).await;
    drops.put("sales-20241110.csv", sum("1"));
    let loaded = "select from drops.sales where file_date = '2024-11-10'";
    wait_until("the load", async || {
        drops.db.try_rows(loaded).await.is_ok_and(|rows| rows.len() == 1)
    })
    .await;
}

#[tokio::test]
async fn wrong_settings_are_refused_with_their_line() {
    let Some(drops) = Drops::postgres().await else { return };
    for (from, settings, message) in [
        ("in", "to = 'bi'", "there is no [outputs.bi]"),
        ("in", "encoding = 'russian'", "`encoding` is \"russian\""),
        ("in", "pattern = '*.csv'", "`pattern` "),
        ("sftp://pos:hunter2@127.0.0.1/in", "", "neither a folder nor an FTP or FTPS URL"),
        ("pos:hunter2@127.0.0.1/in", "", "neither a folder nor an FTP or FTPS URL"),
        ("ftp://pos:hunter2%0D%0ANOOP@127.0.0.1/in", "", "neither a folder nor an FTP or FTPS URL"),
    ] {
        let said = drops.onecdc(from, settings).run(&["jobs", "run", "pos"]).await.expect_code(2);
        assert!(
            !said.expect_log("line 3: imports.pos").expect_log(message).stderr.contains("hunter2")
        );
    }
}
