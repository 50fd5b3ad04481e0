use onecdc_sim::{Base, ITEMS, Object, Record, Type, Workload};
use onecdc_tests::{ClickHouse, Program, binary};

use crate::copy::Copy;

const RATES: &str = "InformationRegister_Курсы";
const VIEW: &str = "onecdc_InformationRegister_Kursy";
const TABLE: &str = "onecdc.\"InformationRegister_Kursy\"";

fn rates() -> Base {
    let base = Base::trading();
    let rates = Object::new(RATES).periodic();
    base.define(rates.dimension("Объём", Type::Number).resource("Курс", Type::Number));
    base
}

fn put_rate(base: &Base, period: &str, volume: &str, rate: &str) {
    base.put(RATES, Record::new().set("Period", period).set("Объём", volume).set("Курс", rate));
}

async fn generations(copy: &Copy) -> Vec<String> {
    let ours = "database = currentDatabase() AND name LIKE 'onecdc_onecdc_%Kursy%'";
    copy.clickhouse
        .rows(&format!("SELECT splitByChar('_', name)[-1] FROM system.tables WHERE {ours}"))
        .await
}

#[tokio::test]
async fn every_class_of_object_is_copied_with_its_changes_and_deletions() {
    let Some(copy) = Copy::new(Base::every_class()).await else { return };
    let base = &copy.stand.base;
    let mut workload = Workload::new(base, 1);
    workload.steps(100);
    let doomed = base.put(ITEMS, Record::new().set("Description", "'`\\ лишний"));
    copy.expect_synced("compression = true").await;
    let count = "SELECT count() FROM onecdc_Catalog_Nomenklatura WHERE Description LIKE '%лишний'";
    assert_eq!(copy.clickhouse.rows(count).await, ["1"]);

    base.delete(&doomed);
    base.alter(ITEMS, |items| items.attribute("Объём", Type::Number));
    base.put(ITEMS, Record::new().set("Объём", "1.5"));
    workload.steps(100);
    copy.expect_synced("").await;
    assert_eq!(copy.clickhouse.rows(count).await, ["0"]);
}

#[tokio::test]
async fn numbers_are_exact_or_refused_and_dates_out_of_range_keep_their_rows() {
    let Some(copy) = Copy::new(rates()).await else { return };
    let (base, db) = (&copy.stand.base, &copy.stand.db);
    for period in ["0001-01-01T09:30:00", "0224-05-05T09:30:00", "3999-12-31T23:59:59"] {
        put_rate(base, period, "1", "-9999999999999999999999999999.0000000001");
    }
    copy.expect_synced("").await;
    let periods = copy.clickhouse.rows(&format!("SELECT Period FROM {VIEW} ORDER BY 1")).await;
    let (first, last) = ("1900-01-01 09:30:00.000000", "2299-12-31 23:59:59.000000");
    assert_eq!(periods, [first, first, last]);

    put_rate(base, "2024-01-01T00:00:00", "1", "-0.12345678901234567890123456789012345678");
    put_rate(base, "2024-01-02T00:00:00", "1", "99999999999999999999999999999999999999");
    copy.expect_synced("").await;
    assert_eq!(generations(&copy).await, ["v1"], "a column is widened in place");
    put_rate(base, "2024-01-01T00:00:00", "1.00000000001", "2");
    copy.expect_synced("").await;
    assert_eq!(generations(&copy).await, ["v2"], "a column of the key is not");

    let rewrite = |rate| format!("update {TABLE} set \"Kurs\" = {rate}, merged_on = now()");
    db.execute(&rewrite("1e-39")).await;
    base.put(ITEMS, Record::new().set("Description", "Стул"));
    copy.sync("").await.expect_code(1).expect_log("Kurs holds a value that Decimal(76, 38) cannot");
    let others = "SELECT Description FROM onecdc_Catalog_Nomenklatura";
    assert_eq!(copy.clickhouse.rows(others).await, ["Стул"]);
    db.execute(&rewrite("3")).await;
    copy.expect_synced("").await;
}

#[tokio::test]
async fn a_copy_that_cannot_be_continued_is_made_again() {
    let Some(copy) = Copy::new(rates()).await else { return };
    let (base, db) = (&copy.stand.base, &copy.stand.db);
    let mut volumes = 1..;
    let mut change =
        || put_rate(base, "2024-01-01T00:00:00", &volumes.next().unwrap().to_string(), "2");
    change();
    copy.expect_synced("").await;
    for (loss, generation) in [("TRUNCATE", "v1"), ("DROP", "v1")] {
        copy.clickhouse.rows(&format!("{loss} TABLE onecdc_{VIEW}_v1")).await;
        change();
        copy.expect_synced("").await;
        assert_eq!(generations(&copy).await, [generation]);
    }

    let retype =
        "alter \"Kurs\" type numeric(9, 2), add f float8 default 0.1, add d date default now()";
    db.execute(&format!("alter table {TABLE} {retype}")).await;
    change();
    copy.expect_synced("").await;
    assert_eq!(generations(&copy).await, ["v2"]);

    db.execute(&format!("delete from {TABLE} where \"Obyom\" = 1")).await;
    db.execute("update onecdc_handlers set full_rebuild_is_required = true").await;
    copy.expect_synced("").await;

    change();
    let order =
        |column| format!("partition = 'month'\norder_by = {{ '*.*_Курсы' = ['{column}'] }}");
    copy.sync(&order("Kurs")).await.expect_code(2).expect_log("Kurs is not in the key");
    copy.expect_synced(&order("obyom")).await;
    let keys = format!(
        "SELECT partition_key, sorting_key FROM system.tables WHERE name = 'onecdc_{VIEW}_v4'"
    );
    let keys = copy.clickhouse.rows(&format!("{keys} AND database = currentDatabase()")).await;
    assert_eq!(keys, ["toYYYYMM(Period)|Obyom, Period, onecdc_exact_Period"]);
}

#[tokio::test]
async fn mistakes_are_named_and_harm_nothing() {
    let Some(copy) = Copy::new(rates()).await else { return };
    put_rate(&copy.stand.base, "2024-01-01T00:00:00", "1", "2");
    copy.sync("cluster = 'none'").await.expect_code(2).expect_log("\"none\" has 0 shards");

    copy.clickhouse.create().await;
    copy.clickhouse.rows(&format!("CREATE TABLE {VIEW} ENGINE = Log AS SELECT 7")).await;
    copy.sync("").await.expect_code(1).expect_log("that is not its copy");
    assert_eq!(copy.clickhouse.rows(&format!("SELECT * FROM {VIEW}")).await, ["7"]);

    let mut url = url::Url::parse(&copy.clickhouse.url()).unwrap();
    url.set_password(Some("hunter2")).unwrap();
    let one_c = copy.stand.server.host("other", &Base::empty());
    let one_c = url::Url::parse(&one_c).unwrap().origin().ascii_serialization();
    for (url, code, message) in [
        (url.as_str(), 1, "Check the user and password"),
        (&one_c, 1, "does not answer as ClickHouse does"),
        ("clickhouse://etl:hunter2@127.0.0.1/bi", 2, "not the URL of a database"),
        ("http://etl:hun/hunter2@127.0.0.1/bi", 2, "percent-encode"),
    ] {
        let output = format!("[outputs.bi]\nclickhouse = '{url}'\ntables = ['*.*']");
        let said = copy.stand.with_settings(&output).run(&["sync"]).await;
        assert!(!said.expect_code(code).expect_log(message).stderr.contains("hunter2"));
    }
}

#[tokio::test]
async fn clickhouse_is_the_only_server_that_a_user_needs() {
    let Some((binary, clickhouse)) = binary().zip(ClickHouse::shared()) else { return };
    let (base, server) = (Base::trading(), onecdc_sim::Server::start().unwrap());
    base.put(ITEMS, Record::new().set("Description", "Стул"));
    let (from, to) = (server.host("trade", &base), clickhouse.url());
    let onecdc = Program::new(binary).configured(&format!(
        "[sources.trade]\nurl = '{from}'\nnodes = [{{ plan = 'ДляODATA', node = 'CDC' }}]\n\
         [outputs.bi]\nclickhouse = '{to}'\ntables = ['trade.*']"
    ));
    onecdc.run(&["sync"]).await.expect_code(0);
    let items = clickhouse.rows("SELECT Description FROM trade_Catalog_Nomenklatura").await;
    assert_eq!(items, ["Стул"]);
}
