//! Real 1C output.

use std::fs;
use std::path::Path;

use onecdc_sim::{Base, Fault, NODE, Object, Record, Request, Times, Type};
use onecdc_tests::{Database, recordings};
use serde_json::{Map, Value};

use crate::support::{drain, feed_only};

#[tokio::test]
async fn the_recorded_packets_leave_the_rows_that_python_left() {
    let Some(folder) = recordings().map(|all| all.join("trade-demo")) else { return };
    let Some(stand) = feed_only(Base::recording(&folder).unwrap()).await else { return };
    let python_settings = (stand.onecdc.with("ONECDC_MODE", "once"))
        .with("ONECDC_DB_URL", &stand.db.url().replace("postgres://", "postgresql+psycopg2://"))
        .with("ONECDC_DB_TEMP_SCHEMA", "onecdc_temp")
        .with("ONECDC_LOG_LEVEL", "WARNING");
    for _ in 1..=5 {
        assert_eq!(python_settings.run(&[]).await.expect_code(0).stderr, "");
    }
    assert_eq!(stand.base.node(NODE).received_no, 5);
    assert_eq!(expect_python_rows(&stand.db, &folder).await, 129);
    expect_python_columns(&stand.db, &folder).await;

    let before = row_versions(&stand.db, &folder).await;
    stand.base.push_packet(folder.join("packet-5.xml"));
    python_settings.run(&[]).await.expect_code(0);
    assert_eq!(stand.base.node(NODE).received_no, 6);
    assert_eq!(row_versions(&stand.db, &folder).await, before);
}

#[tokio::test]
async fn the_feeds_of_2017_are_understood() {
    let Some(folder) = recordings().map(|all| all.join("feeds-2017")) else { return };
    let Some(stand) = feed_only(base_of_2017()).await else { return };
    let doomed = Record::new().set("Ref_Key", "7d01dea8-aa7f-11e7-be8e-b888e3a9a739");
    stand.base.put("Catalog_ПараметрыВыработкиОС", doomed.set("Description", "Удалён"));
    drain(&stand.onecdc).await;
    stand.base.push_packet(folder.join("changes-with-deletion.xml"));
    stand.base.push_packet(folder.join("chart-of-characteristic-types.xml"));
    drain(&stand.onecdc).await;

    let rows = async |columns: &str, table: &str| {
        stand.db.rows(&format!(r#"select {columns} from onecdc."{table}" order by 1"#)).await
    };
    let named = r#""Description", is_deleted_or_empty"#;
    assert_eq!(rows(named, "Catalog_ParametryVyrabotkiOS").await, ["Параметр 1|f", "Удалён|t"]);
    assert_eq!(rows(named, "Catalog_toro_VidyEkspluatatsii").await, ["Ремонт|f"]);
    let chart = r#""ValueType"->'Types'->>0, "DopustimyjMaksimum", "DopustimyjMaksimum_Type",
        "DopustimyjMinimum", "DopustimyjMinimum_Type""#;
    let table = "select identifier from onecdc.onecdc_name_claims where identifier like 'Chart%'";
    assert_eq!(rows(chart, &stand.db.text(table).await).await, ["Number|50|Double|NULL|Undefined"]);

    let error = Fault::reply(404, "application/xml", fs::read(folder.join("error.xml")).unwrap());
    stand.base.inject(Request::Select, Times::Once, error);
    let words = r#"code 8: "Catalog_ПараметрыВыработкиОС1" entity is not found"#;
    stand.onecdc.run(&["sync"]).await.expect_code(1).expect_log(words);
}

/// These feeds came with no `$metadata`.
fn base_of_2017() -> Base {
    let unit = ("ЕдиницаИзмерения", Type::Reference("Catalog_Единицы"));
    let limits =
        ["ДопустимыйМаксимум", "ДопустимыйМинимум", "КритическийМаксимум", "КритическийМинимум"];
    let base = Base::empty();
    base.define(Object::new("Catalog_ПараметрыВыработкиОС").attributes(&[unit]));
    base.define(Object::new("Catalog_торо_ВидыЭксплуатации").attributes(&[
        ("ОбязательныйВводВидаПуска", Type::Boolean),
        ("ТипЭксплуатации", Type::String),
        ("ДополнительныеРеквизиты.Значение", Type::Composite),
    ]));
    base.define(
        Object::new("ChartOfCharacteristicTypes_торо_ИзмеряемыеПоказателиОбъектовРемонта")
            .attributes(&[unit, ("ТочкаЗамера", Type::String)])
            .attributes(&limits.map(|limit| (limit, Type::Composite))),
    );
    base
}

fn expected_tables(folder: &Path) -> Vec<(String, String)> {
    let files = fs::read_dir(folder.join("expected")).unwrap().map(|file| file.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|end| end == "jsonl"));
    let name = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    files.map(|path| (name(&path), fs::read_to_string(&path).unwrap())).collect()
}

/// Gives how many rows it compared.
async fn expect_python_rows(db: &Database, folder: &Path) -> usize {
    let mut compared = 0;
    for (table, lines) in expected_tables(folder) {
        let mut stored = db.json(&format!(r#"select * from onecdc."{table}""#)).await;
        for line in lines.lines() {
            let mut expected: Map<String, Value> = serde_json::from_str(line).unwrap();
            if expected["is_deleted_or_empty"] == true {
                expected.remove("exchange_message_no");
            }
            let is_same = |row: &Value| expected.iter().all(|(name, cell)| same(&row[name], cell));
            let twin = stored.iter().position(is_same);
            stored.remove(twin.unwrap_or_else(|| panic!("{table} lacks {line}, in {stored:?}")));
            compared += 1;
        }
        assert_eq!(stored, [] as [Value; 0], "{table} has extra rows");
    }
    compared
}

/// Python's `4.0` and our `4` are one `numeric`.
fn same(one: &Value, other: &Value) -> bool {
    let digits = |number: &Value| match number.to_string() {
        text if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        text => text,
    };
    one == other || (one.is_number() && other.is_number() && digits(one) == digits(other))
}

async fn expect_python_columns(db: &Database, folder: &Path) {
    let columns = db.rows(
        "select relname, attname, format_type(atttypid, atttypmod), (attnum = any(indkey))::text
         from pg_class join pg_attribute on attrelid = oid join pg_index on indrelid = oid
         where relnamespace = 'onecdc'::regnamespace and indisprimary",
    );
    let columns = columns.await;
    let expected = fs::read_to_string(folder.join("expected/columns.tsv")).unwrap();
    let mut missing: Vec<_> = expected.lines().skip(1).map(|l| l.replace('\t', "|")).collect();
    assert!(missing.len() > 500);
    missing.retain(|column| !columns.contains(column));
    assert_eq!(missing, [] as [String; 0]);
}

/// The place and the writing transaction of every row: any write changes them.
async fn row_versions(db: &Database, folder: &Path) -> Vec<String> {
    let mut versions = Vec::new();
    for (table, _) in expected_tables(folder) {
        versions.extend(db.rows(&format!(r#"select ctid, xmin from onecdc."{table}""#)).await);
    }
    versions
}
