//! Personal data.

use onecdc_sim::{Base, CUSTOMERS, ITEMS, NODE, ORDERS, Record, Type};
use onecdc_tests::{Program, Stand};

use crate::shops::{STOCK, Shops};

/// In every value that must stay in 1C.
const MARK: &str = "770708389";
const KEY: &str = "hash_key = '0123456789abcdef'";

fn customer() -> Record {
    let contact = Record::new().set("Тип", "Телефон").set("Представление", format!("+{MARK}"));
    let customer = Record::new().set("Description", "Ромашка").set("ИНН", format!("{MARK}3"));
    customer.rows("КонтактнаяИнформация", [contact])
}

/// Runs a command, and fails if the mark is in its output or anywhere in the database.
async fn expect_no_leak(stand: &Stand, onecdc: &Program, command: &[&str], code: i32) -> String {
    let output = onecdc.with("ONECDC_LOG_LEVEL", "debug").run(command).await.expect_code(code);
    let output = output.stdout + &output.stderr;
    assert!(!output.contains(MARK), "{output}");
    let hex: String = MARK.bytes().map(|byte| format!("{byte:02x}")).collect();
    let tables = "select oid::regclass from pg_class where relkind = 'r' and oid >= 16384
                  and relpersistence <> 't'";
    for table in stand.db.rows(tables).await {
        let leaks = format!("{table} as found where found::text ~ '{MARK}|{hex}'");
        assert_eq!(stand.db.count(&leaks).await, 0, "in {table}");
    }
    output
}

#[tokio::test]
async fn excluded_and_hashed_values_reach_no_table_log_or_dead_letter() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let base = &stand.base;
    base.alter(CUSTOMERS, |them| {
        them.attributes(&[("Паспорт", Type::Int64), ("Долг", Type::Number)])
    });
    base.put(CUSTOMERS, customer().set("Паспорт", MARK));
    base.history(|base| base.put(CUSTOMERS, customer()));
    base.put(
        ORDERS,
        Record::new().set("Комментарий", MARK).composite("Основание", MARK, "Edm.String"),
    );
    let onecdc = stand.with_settings(&format!(
        "exclude = ['{CUSTOMERS}.КонтактнаяИнформация', '{ORDERS}.Kommentarij', '*.Основание']\n\
         hash = ['{CUSTOMERS}.ИНН', '*.паспорт']\n{KEY}\n\
         [extracts.customers]\nquery = '{CUSTOMERS}'\n\
         [extracts.contacts]\nquery = '{CUSTOMERS}_КонтактнаяИнформация'\n\
         [extracts.comments]\nquery = '{ORDERS}'\nfields = ['Комментарий']"
    ));
    expect_no_leak(&stand, &onecdc, &["sync"], 0).await;
    expect_no_leak(&stand, &onecdc, &["verify"], 0).await;
    expect_no_leak(&stand, &onecdc, &["jobs", "run", "customers"], 0).await;
    // printf 7707083893 | openssl dgst -sha256 -hmac 0123456789abcdef
    let expected = "Ромашка|736d290482cfec9d05718d2fc41b7c7c9dfab78fe170b7ba8b4183b678372a31";
    for table in ["onecdc.\"Catalog_Kontragenty\"", "extracts.customers"] {
        let rows = stand.db.rows(&format!("select \"Description\", \"INN\" from {table}")).await;
        assert_eq!(rows, [expected; 2]);
    }
    for refused in ["contacts", "comments"] {
        let output = expect_no_leak(&stand, &onecdc, &["jobs", "run", refused], 1).await;
        assert!(output.contains("is excluded as personal"), "{output}");
    }

    // One that cannot be decoded, one that the database refuses, and one with nothing personal.
    let unreadable = base.put(CUSTOMERS, customer().set("Долг", "12,5x"));
    let limit = r#"alter table onecdc."Catalog_Kontragenty" add check ("Dolg" < 100)"#;
    stand.db.execute(limit).await;
    base.put(CUSTOMERS, customer().set("Долг", 100));
    base.put(ITEMS, Record::new().set("Цена", "12,5x"));
    expect_no_leak(&stand, &onecdc, &["sync"], 3).await;
    let letters = "select object, xml is null from onecdc.onecdc_dead_letters order by 1";
    let [personal, other] = [format!("{CUSTOMERS}|t"), format!("{ITEMS}|f")];
    assert_eq!(stand.db.rows(letters).await, [&*personal, &personal, &other]);
    let list = onecdc.run(&["dead-letters", "list", "--json"]).await.stdout;
    assert!(list.contains(unreadable.guid()) && list.contains("Долг is not a number"), "{list}");

    // A packet and a page carry a property that `$metadata` does not declare yet.
    let declared = "select convert_from(document, 'utf8') from onecdc.onecdc_metadata";
    base.set_metadata(stand.db.text(declared).await);
    base.alter(ITEMS, |items| items.attribute("Паспорт", Type::String));
    let limit = r#"alter table onecdc."Catalog_Nomenklatura" add check ("Code" <> 'нет')"#;
    stand.db.execute(limit).await;
    base.put(ITEMS, Record::new().set("Паспорт", MARK));
    base.history(|base| base.put(ITEMS, Record::new().set("Паспорт", MARK).set("Code", "нет")));
    expect_no_leak(&stand, &onecdc, &["sync"], 3).await;
    expect_no_leak(&stand, &onecdc, &["load", ITEMS], 3).await;
    let bare = format!("onecdc.onecdc_dead_letters where object = '{ITEMS}' and xml is null");
    assert_eq!(stand.db.count(&bare).await, 2);
}

#[tokio::test]
async fn a_packet_of_nothing_but_excluded_objects_is_acknowledged() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(CUSTOMERS, customer());
    let onecdc = stand.with_settings(&format!("exclude = ['{CUSTOMERS}']\nload = ['Catalog_*']"));
    expect_no_leak(&stand, &onecdc, &["sync", "--until-empty"], 0).await;
    assert_eq!(stand.base.node(NODE).registered, 0);
    assert_eq!(stand.db.count("pg_tables where tablename like '%Kontragenty%'").await, 0);
}

#[tokio::test]
async fn shared_rules_add_to_a_sources_own_and_cover_virtual_tables() {
    let Some(shops) = Shops::new(1, Base::every_class).await else { return };
    let onecdc = shops.with(&format!(
        "[defaults]\nexclude = ['{STOCK}.ВНаличии']\n\
         [extracts.stock]\nquery = '{STOCK}/BalanceAndTurnovers'"
    ));
    let file = onecdc.folder().join("onecdc.toml");
    let settings = std::fs::read_to_string(&file).unwrap() + "exclude = ['*.Склад']";
    std::fs::write(&file, settings).unwrap();
    onecdc.run(&["jobs", "run", "stock"]).await.expect_code(0);
    let columns = "select jsonb_object_keys(to_jsonb(stock)) from extracts.stock";
    assert_eq!(shops.rows(columns).await, ["run_id", "source", "extracted_on", "Nomenklatura_Key"]);
}

#[tokio::test]
async fn a_rule_that_takes_a_key_or_matches_nothing_stops_the_source_with_its_line() {
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    for (rule, problem) in [
        ("exclude = ['InformationRegister_КурсыВалют.Валюта']", "part of a key"),
        ("hash = ['*.Валюта']", "part of a key"),
        ("exclude = ['Catalog_Контрагенты.ИННН']", "is no published"),
        ("hash = ['Catalog_Контрагенты.КонтактнаяИнформация']", "name its columns"),
    ] {
        let onecdc = stand.with_settings(&format!("{rule}\n{KEY}"));
        for command in ["sync", "run"] {
            let output = onecdc.run(&[command]).await.expect_code(2);
            output.expect_log("onecdc.toml, line 7").expect_log(problem);
        }
    }
    assert_eq!(stand.base.node(NODE).sent_no, 0);

    // The first release accepted a `hash` rule that matches a section as well as a column.
    stand.base.alter(CUSTOMERS, |them| them.attribute("Контакт", Type::String));
    stand.base.put(CUSTOMERS, customer());
    let section = format!("{CUSTOMERS}.КонтактнаяИнформация");
    for (more, code) in
        [(String::new(), 3), (format!("'*.Представление', '{section}.Представление'"), 0)]
    {
        let onecdc = stand.with_settings(&format!("hash = ['{CUSTOMERS}.Конт*', {more}]\n{KEY}"));
        let log = onecdc.run(&["sync"]).await.expect_code(0).stderr;
        assert_eq!(log.contains("only columns are hashed"), code == 3, "{log}");
        let status = onecdc.run(&["status"]).await.expect_code(code).stdout;
        assert_eq!(status.contains(&format!("{section}.COLUMN")), code == 3, "{status}");
    }
}

#[tokio::test]
async fn rules_can_be_added_to_a_replica_that_exists() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.alter(CUSTOMERS, |them| them.attribute("Паспорт", Type::Int64));
    stand.base.put(CUSTOMERS, customer().set("Паспорт", MARK).set("Code", MARK));
    stand.with_settings("").run(&["sync"]).await.expect_code(0);

    let onecdc = stand.with_settings(&format!(
        "exclude = ['*.КонтактнаяИнформация', '{CUSTOMERS}.Code']\nhash = ['*.ИНН', '*.Паспорт']\n{KEY}"
    ));
    onecdc.run(&["load", CUSTOMERS]).await.expect_code(0);
    let set_aside = "select attname from pg_attribute where attname like 'Pasport_Old_%'";
    let clean_up = format!(
        r#"drop table onecdc."Catalog_Kontragenty_KontaktnayaInformatsiya";
           alter table onecdc."Catalog_Kontragenty" drop "Code", drop "{}""#,
        stand.db.text(set_aside).await
    );
    stand.db.execute(&clean_up).await;
    stand.base.put(CUSTOMERS, customer().set("Паспорт", MARK));
    expect_no_leak(&stand, &onecdc, &["sync"], 0).await;
    let hashed = r#"onecdc."Catalog_Kontragenty" where length("INN" || "Pasport") = 128"#;
    assert_eq!(stand.db.count(hashed).await, 2);
}
