//! `onecdc query`: its input, its output and its guards.

use std::fs;

use onecdc_sim::{Fault, Record, Request, Times};
use onecdc_tests::world::{self, ORDERS, guid, key, replicated};
use onecdc_tests::{Program, Stand, wait_until};
use serde_json::{Value, json};

const PARTNERS: &str = "ВЫБРАТЬ Наименование КАК Я, ИНН, -1.50 КАК Б, NULL КАК А ИЗ Справочник.Контрагенты УПОРЯДОЧИТЬ ПО Я";

async fn printed(onecdc: &Program, arguments: &[&str]) -> String {
    onecdc.run(&[&["query"], arguments].concat()).await.expect_code(0).stdout
}

async fn refused(onecdc: &Program, query: &str, code: i32, error: &str) {
    let output = onecdc.run(&["query", query, "--json"]).await.expect_code(code).expect_log(error);
    assert_eq!(output.stdout, "");
}

#[tokio::test]
async fn a_result_comes_in_each_format_from_each_kind_of_text_while_1c_is_down() {
    let Some((stand, onecdc)) = replicated("").await else { return };
    stand.base.inject(Request::Metadata, Times::Always, Fault::html(503, "Обновление"));
    drop(stand.server);

    let table = "Я        ИНН   Б     А\nЛютик    =1+1  -1.5  NULL\nРомашка  001   -1.5  NULL\n";
    assert_eq!(printed(&onecdc, &[PARTNERS]).await, table);
    assert_eq!(
        printed(&onecdc, &[PARTNERS, "--csv"]).await,
        "Я,ИНН,Б,А\nЛютик,'=1+1,-1.5,\nРомашка,001,-1.5,\n"
    );
    let text = printed(&onecdc, &[PARTNERS, "--json"]).await;
    assert!(text.contains(r#"{"Я": "Лютик", "ИНН": "=1+1", "Б": -1.5, "А": null}"#), "{text}");
    assert_eq!(serde_json::from_str::<Vec<Value>>(&text).unwrap().len(), 2);
    assert_eq!(printed(&onecdc, &["ВЫБРАТЬ 1 ГДЕ ЛОЖЬ", "--json"]).await, "[]\n");

    let named = "ВЫБРАТЬ Т.Поставщик.ИНН, Т.Код, С.Код, 1 ИЗ Справочник.Товары КАК Т, Справочник.Склады КАК С ГДЕ ЛОЖЬ";
    assert_eq!(printed(&onecdc, &[named, "--csv"]).await, "ПоставщикИНН,Код,Код1,Поле1\n");

    // Several batches of rows.
    let many = "ВЫБРАТЬ А.Имя ИЗ РегистрСведений.Свойства А, РегистрСведений.Свойства Б, РегистрСведений.Свойства В1, Документ.Заказ";
    let rows: Vec<Value> =
        serde_json::from_str(&printed(&onecdc, &[many, "--json"]).await).unwrap();
    assert_eq!(rows.len(), 9 * 9 * 9 * 4);

    let sql = printed(
        &onecdc,
        &["ВЫБРАТЬ Цена ИЗ Справочник.Товары ГДЕ Артикул = \"a-1\" УПОРЯДОЧИТЬ ПО Цена", "--sql"],
    )
    .await;
    assert_eq!(stand.db.rows(&sql).await, ["0", "100"]);
    let sql = printed(&onecdc, &["ВЫБРАТЬ &А", "--sql", "--param", "А=один\ndrop"]).await;
    assert!(sql.ends_with("$1::text as \"Поле1\";\n-- $1 = \"один\\ndrop\"\n"), "{sql}");

    let module = "\tЗапрос.Текст =\r\n\t\"ВЫБРАТЬ\r\n\t|\t\"\"а\"\" КАК Б\r\n\t// |, \"x\"\r\n\t|ГДЕ ИСТИНА\"; // всё\r\n";
    let utf_16 =
        [0xfeff].into_iter().chain(module.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{module}").into_bytes(), utf_16] {
        fs::write(onecdc.folder().join("q.txt"), bytes).unwrap();
        assert_eq!(printed(&onecdc, &["--file", "q.txt", "--csv"]).await, "Б\nа\n");
    }
    fs::write(onecdc.folder().join("q.txt"), b"SELECT \"\xe0\"").unwrap();
    let output = onecdc.run(&["query", "--file", "q.txt"]).await.expect_code(2);
    output.expect_log("q.txt: its encoding is not UTF-8");
    refused(
        &onecdc,
        "\"ВЫБРАТЬ\n\t|  Нет\";",
        2,
        "line 2, column 5: no table or field here is called Нет",
    )
    .await;
    refused(
        &onecdc,
        "\"ВЫБРАТЬ 1\" + Условие",
        2,
        "column 13: code follows the query's closing quote",
    )
    .await;
}

#[tokio::test]
async fn what_the_replica_lacks_is_an_error_and_never_an_empty_result() {
    let Some((stand, onecdc)) = replicated("exclude = ['Catalog_Контрагенты.ИНН']").await
    else {
        return;
    };
    for query in [
        "ВЫБРАТЬ ИНН ИЗ Справочник.Контрагенты",
        "ВЫБРАТЬ 1 ИЗ Документ.Заказ ГДЕ Контрагент.ИНН = \"\"",
    ] {
        refused(&onecdc, query, 2, "Справочник.Контрагенты.ИНН is not replicated: `exclude`").await;
    }

    // Only the data tells that a composite leads there.
    let dot = "ВЫБРАТЬ Основание.Дата ИЗ Документ.Заказ ГДЕ Номер = \"З4\"";
    let rows: Value = serde_json::from_str(&printed(&onecdc, &[dot, "--json"]).await).unwrap();
    assert_eq!(rows, json!([{"ОснованиеДата": null}]));
    let safe = Record::new().composite("Основание", guid("Сейф"), "StandardODATA.Catalog_Сейфы");
    stand.base.update(&key(&stand.base, ORDERS, "З4"), safe);
    onecdc.run(&["sync"]).await.expect_code(0);
    let error =
        "Код cannot be read, because it is not replicated for a value of the type Catalog_Сейфы";
    refused(&onecdc, "ВЫБРАТЬ Основание.Код ИЗ Документ.Заказ", 1, error).await;

    stand.db.execute("update onecdc.onecdc_metadata_objects set full_load_is_required = true where declaration is not null").await;
    refused(
        &onecdc,
        "ВЫБРАТЬ * ИЗ РегистрНакопления.Запасы.Остатки",
        1,
        "would give a partial result",
    )
    .await;
    let output = onecdc.run(&["query", "ВЫБРАТЬ Код ИЗ Справочник.Склады"]).await.expect_code(0);
    output.expect_log("may lack rows of Catalog_Склады, because it is not fully loaded");
    let dot = "ВЫБРАТЬ Значение.ИмяПредопределенныхДанных ИЗ РегистрСведений.Свойства";
    onecdc.run(&["query", dot]).await.expect_code(0).expect_log("may lack rows of Catalog_Товары");
}

#[cfg(unix)]
#[tokio::test]
async fn an_expanded_balance_is_refused_without_subconto_or_a_dimension() {
    let Some(stand) = Stand::new(world::base()).await else { return };
    let onecdc = stand.with_settings("");
    onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
    let query = |field| {
        format!(
            "ВЫБРАТЬ {field} КАК С ИЗ РегистрБухгалтерии.Хозрасчетный.Остатки(, Счет.Код = \"60\")"
        )
    };
    assert_eq!(printed(&onecdc, &["--csv", &query("СуммаОстатокКт")]).await, "С\n700\n");
    refused(&onecdc, &query("СуммаРазвернутыйОстатокКт"), 1, "need `subconto = true`").await;

    let without = async |field| {
        let onecdc = stand.with_settings(&format!("subconto = true\nexclude = ['*.{field}']"));
        onecdc.run(&["sync", "--until-empty"]).await;
        onecdc
    };
    let onecdc = without("ExtDimensionsCr").await;
    refused(&onecdc, &query("Субконто1"), 1, "Субконто1 is not replicated").await;
    let onecdc = without("Место").await;
    printed(&onecdc, &[&query("Субконто1")]).await;
    refused(&onecdc, &query("СуммаРазвернутыйОстатокКт"), 1, "need every dimension").await;
}

#[tokio::test]
async fn a_stopped_query_ends_on_the_server_too() {
    let Some((stand, onecdc)) = replicated("").await else { return };
    if stand.db.text("show server_version_num").await.starts_with("13") {
        return;
    }
    let tables = Vec::from_iter((0..11).map(|at| format!("РегистрСведений.Свойства Т{at}")));
    let query = onecdc
        .spawn(&["query", &format!("ВЫБРАТЬ КОЛИЧЕСТВО(*) КАК Долго ИЗ {}", tables.join(", "))]);
    let running = "pg_stat_activity where datname = current_database() and state = 'active' \
        and pid <> pg_backend_pid() and query like '%Долго%'";
    wait_until("the query runs", async || stand.db.count(running).await > 0).await;
    assert_ne!(query.terminate().await.code, Some(0));
    wait_until("the query ends", async || stand.db.count(running).await == 0).await;
}
