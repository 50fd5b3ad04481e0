//! `[extracts.*]`.

use std::time::Duration;

use onecdc_sim::{Base, Fault, ITEMS, ORDERS, Record, Request, SALES, Times, Type};
use onecdc_tests::Program;
use sqlx::types::chrono::Utc;

use crate::shops::{STOCK, Shops};

fn item(name: &str) -> Record {
    Record::new().set("Description", name)
}

fn items(shops: &Shops, more: &str) -> Program {
    shops.with(&format!("[extracts.items]\nsources = ['shop_*']\nquery = '{ITEMS}'\n{more}"))
}

async fn run(onecdc: &Program, code: i32) -> String {
    onecdc.run(&["jobs", "run", "items"]).await.expect_code(code).stdout
}

fn names(table: &str) -> String {
    format!("select source, run_id, \"Description\" from {table} order by 1, 2, 3")
}

#[tokio::test]
async fn replacing_swaps_each_sources_rows_and_one_that_fails_keeps_its_last() {
    let Some(shops) = Shops::new(3, Base::trading).await else { return };
    let keys: Vec<_> = shops.bases.iter().map(|base| base.put(ITEMS, item("old"))).collect();
    let onecdc = items(&shops, "table = 'reports.items'\nmode = 'replace'");
    run(&onecdc, 0).await;

    shops.bases[0].update(&keys[0], item("a\tb\\N\n'"));
    shops.bases[1].update(&keys[1], item("new"));
    shops.bases[1].inject(Request::Query, Times::Always, Fault::Cut { content_length: false });
    shops.bases[2].delete(&keys[2]);
    let report = run(&onecdc, 1).await;
    assert!(report.contains("2 of 3 done, 1 failed") && report.contains("cut short"), "{report}");
    assert_eq!(shops.rows(&names("reports.items")).await, ["shop_0|2|a\tb\\N\n'", "shop_1|1|old"]);

    shops.bases[1].clear_faults();
    onecdc.run(&["jobs", "run", "items", "--source", "shop_1"]).await.expect_code(0);
    assert_eq!(shops.rows(&names("reports.items")).await, ["shop_0|2|a\tb\\N\n'", "shop_1|3|new"]);
}

#[tokio::test]
async fn a_failure_on_a_later_page_or_in_the_database_changes_no_row() {
    let Some(shops) = Shops::new(1, Base::trading).await else { return };
    let base = &shops.bases[0];
    base.history(|base| (0..1200).for_each(|n| _ = base.put(ITEMS, item(&n.to_string()))));
    let onecdc = items(&shops, "mode = 'archive'\nfields = 'Description'");
    run(&onecdc, 0).await;
    base.inject(Request::Query, Times::After(1), Fault::html(503, "Обновление"));
    run(&onecdc, 1).await;
    base.clear_faults();
    shops.rows("alter table extracts.items add check (run_id < 3)").await;
    run(&onecdc, 1).await;
    let runs =
        "select run_id, count(*), count(distinct \"Description\") from extracts.items group by 1";
    assert_eq!(shops.rows(runs).await, ["1|1200|1200"]);
    assert_eq!(shops.count("extracts.items_history").await, 0);
}

#[tokio::test]
async fn archiving_keeps_earlier_rows_while_the_tables_widen_to_fit_every_base() {
    let Some(shops) = Shops::new(2, Base::trading).await else { return };
    let [first, second] = &shops.bases[..] else { unreachable!() };
    let declare = |base: &Base, attributes: &[(&str, Type)]| {
        base.alter(ITEMS, |items| items.attributes(attributes));
    };
    declare(first, &[("Полка", Type::Int16), ("Срок", Type::Date), ("source", Type::String)]);
    let chair = item("стул").set("Полка", 7).set("Срок", "2030-01-02T03:04:05").set("source", "s");
    first.put(ITEMS, chair);
    let onecdc = items(&shops, "mode = 'archive'");
    run(&onecdc, 0).await;

    declare(second, &[("Полка", Type::Number), ("Срок", Type::String), ("Цвет", Type::String)]);
    second.put(ITEMS, item("стол").set("Полка", "1.5").set("Срок", "год").set("Цвет", "белый"));
    run(&onecdc, 0).await;
    let columns = r#"source, run_id, "Polka", "Srok", "Tsvet", source_36cd"#;
    assert_eq!(
        shops.rows(&format!("select {columns} from extracts.items order by 1")).await,
        ["shop_0|2|7|2030-01-02 03:04:05|NULL|s", "shop_1|2|1.5|год|белый|NULL"]
    );
    run(&onecdc, 0).await;
    assert_eq!(
        shops.rows(&format!("select {columns} from extracts.items_history order by 1, 2")).await,
        [
            "shop_0|1|7|2030-01-02 03:04:05|NULL|s",
            "shop_0|2|7|2030-01-02 03:04:05|NULL|s",
            "shop_1|2|1.5|год|белый|NULL",
        ]
    );
}

#[tokio::test]
async fn sets_sections_registers_and_virtual_tables_can_all_be_read() {
    let Some(shops) = Shops::new(1, Base::every_class).await else { return };
    let cases = [
        (&*format!("{STOCK}/Balance()"), "VNalichiiBalance", "8.5"),
        (
            &format!("{STOCK}/Turnovers(StartPeriod={{year-90y}}, EndPeriod={{now+90y}})"),
            "VNalichiiExpense",
            "2",
        ),
        ("InformationRegister_КурсыВалют/SliceLast(Condition='Валюта eq 'USD'')", "Kurs", "87.5"),
        ("InformationRegister_ЦеныНоменклатуры/SliceLast", "Tsena", "1250.5"),
        ("Document_ЗаказКлиента_Товары", "Summa", "2501"),
        ("document_zakazklienta", "Posted", "t"),
        (SALES, "Kolichestvo", "2"),
    ];
    let table = |(at, (query, ..)): (usize, &(&str, _, _))| {
        format!("[extracts.e{at}]\nquery = \"{query}\"\nevery = '1d'\n")
    };
    let onecdc = shops.with(&cases.iter().enumerate().map(table).collect::<String>());
    onecdc.run(&["sync"]).await.expect_code(0);
    for (at, (query, column, expected)) in cases.into_iter().enumerate() {
        let found = shops.rows(&format!("select \"{column}\" from extracts.e{at}")).await;
        assert_eq!(found, [expected], "{query}");
    }
    assert!(shops.bases[0].stats().requests(Request::Metadata) <= 1);
}

#[tokio::test]
async fn a_filter_takes_dates_relative_to_the_run_and_fields_choose_the_columns() {
    let Some(shops) = Shops::new(1, Base::trading).await else { return };
    for days in [3, 30] {
        let date = (Utc::now() - Duration::from_hours(24 * days)).format("%FT%T");
        shops.bases[0].put(ORDERS, Record::new().set("Date", date).set("Комментарий", days));
    }
    let extract = |fields: &str| {
        shops.with(&format!(
            "[extracts.items]\nquery = '{ORDERS}'\nmode = 'append'\n\
             filter = 'Date ge {{today - 7d}}'\nfields = {fields}"
        ))
    };
    run(&extract("['Комментарий', 'Основание']"), 0).await;
    let rows = "select to_jsonb(items) - 'extracted_on' - 'Osnovanie_Type' from extracts.items";
    let expected = r#"{"run_id": 1, "source": "shop_0", "Osnovanie": null, "Kommentarij": "3", "Osnovanie_Guid": null}"#;
    assert_eq!(shops.rows(rows).await, [expected]);

    assert!(run(&extract("['Скидка']"), 1).await.contains("has no field Скидка"));
    shops.bases[0].alter(ORDERS, |orders| orders.attribute("Бонус", Type::Number));
    run(&extract("['Бонус']"), 0).await;
    assert_eq!(shops.count("extracts.items").await, 2);
}

#[tokio::test]
async fn the_example_in_the_manual_runs() {
    let Some(shops) = Shops::new(2, Base::every_class).await else { return };
    let page = include_str!("../../../docs/extracts.md");
    let example = page.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    shops.with(example).run(&["jobs", "run", "stock"]).await.expect_code(0);
    assert_eq!(shops.rows("select \"VNalichiiBalance\" from reports.stock").await, ["8.5"; 2]);
}

#[tokio::test]
async fn somebody_elses_table_is_left_alone() {
    let Some(shops) = Shops::new(1, Base::trading).await else { return };
    shops.rows("create table public.mine as select 'shop_0' as source").await;
    assert!(run(&items(&shops, "table = 'public.mine'"), 1).await.contains("not an extract's"));
    assert_eq!(shops.rows("table public.mine").await, ["shop_0"]);
}
