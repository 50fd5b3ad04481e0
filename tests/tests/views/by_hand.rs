//! Answers that were worked out by hand from 1C's documentation.

use onecdc_sim::{CUSTOMERS, ORDERS, Record, SALES};
use onecdc_tests::Stand;

use crate::shop::*;

const OWED: &str = "select Субконто1_Имя, СуммаОстаток from Остатки.Хозрасчетный()
    where Счет_Имя = '62' order by 1";
/// What that gives after [`keep_books`].
const DEBTORS: [&str; 2] = ["Астра|70", "Борей|-50"];

#[tokio::test]
async fn bounds_and_zeros_are_those_of_1c() {
    let shop = Shop::new();
    shop.post(
        STOCK,
        "2026-01-10T00:00:00",
        [shop.stock("Receipt", 0, 10), shop.stock("Receipt", 1, 4)],
    );
    shop.post(
        STOCK,
        "2026-01-31T23:59:59",
        [shop.stock("Expense", 0, 3), shop.stock("Expense", 1, 4)],
    );
    let inactive = shop.stock("Receipt", 2, 100).set("Active", false);
    shop.post(STOCK, "2026-02-01T00:00:00", [shop.stock("Receipt", 0, -2), inactive]);
    for (date, price, is_active) in
        [("01-10", 100, true), ("02-01", 120, true), ("03-01", 150, false)]
    {
        shop.post(
            PRICES,
            &format!("2026-{date}T00:00:00"),
            [shop.item(0).set("Цена", price).set("Active", is_active)],
        );
    }
    let Some((stand, _)) = shop.loaded("").await else { return };
    let all = "ВНаличииНачальныйОстаток, ВНаличииПриход, ВНаличииРасход, ВНаличииКонечныйОстаток";
    let turnovers = "ВНаличииОборот, ВНаличииПриход, ВНаличииРасход";
    for (columns, table, expected) in [
        // A balance is taken before its moment, and a zero one has no row.
        ("ВНаличииОстаток", "Остатки.ТоварыНаСкладах('2026-01-10')", &[][..]),
        (
            "ВНаличииОстаток",
            "Остатки.ТоварыНаСкладах('2026-01-31 23:59:59')",
            &["Стол|10", "Стул|4"],
        ),
        ("ВНаличииОстаток", "Остатки.ТоварыНаСкладах('2026-02-01')", &["Стол|7"]),
        ("ВНаличииОстаток", "Остатки.ТоварыНаСкладах()", &["Стол|5"]),
        ("ВНаличииОстаток", "Остатки.ТоварыНаСкладах('0001-01-01')", &["Стол|5"]),
        // Both ends are included, and a negative receipt stays a receipt.
        (
            turnovers,
            "Обороты.ТоварыНаСкладах('2026-01-10', '2026-01-31 23:59:59')",
            &["Стол|7|10|3", "Стул|0|4|4"],
        ),
        (turnovers, "Обороты.ТоварыНаСкладах('2026-02-01', '2026-02-01')", &["Стол|-2|-2|0"]),
        (
            turnovers,
            "Обороты.ТоварыНаСкладах(null, date '2026-01-31')",
            &["Стол|10|10|0", "Стул|4|4|0"],
        ),
        (
            all,
            "ОстаткиИОбороты.ТоварыНаСкладах('2026-01-10', '2026-01-31 23:59:59')",
            &["Стол|0|10|3|7", "Стул|0|4|4|0"],
        ),
        (all, "ОстаткиИОбороты.ТоварыНаСкладах('2026-02-01')", &["Стол|7|-2|0|5"]),
        (all, "ОстаткиИОбороты.ТоварыНаСкладах('2026-03-01', '2026-03-31')", &["Стол|5|0|0|5"]),
        ("Цена", "СрезПоследних.ЦеныНоменклатуры('2026-01-09')", &[]),
        ("Цена", "СрезПоследних.ЦеныНоменклатуры('2026-01-31 23:59:59')", &["Стол|100"]),
        ("Цена", "СрезПоследних.ЦеныНоменклатуры('2026-02-01')", &["Стол|120"]),
        ("Цена", "СрезПоследних.ЦеныНоменклатуры()", &["Стол|120"]),
        // A filter tests the latest record, and does not look for an earlier one.
        ("Цена", "СрезПоследних.ЦеныНоменклатуры() where Цена = 100", &[]),
        ("Цена", "СрезПервых.ЦеныНоменклатуры('2026-01-10')", &["Стол|100"]),
        ("Цена", "СрезПервых.ЦеныНоменклатуры('2026-01-10 00:00:01')", &["Стол|120"]),
        ("Активность", "РегистрНакопления.ТоварыНаСкладах where ВНаличии = 100", &["Шкаф|f"]),
    ] {
        let query = format!("select Номенклатура_Имя, {columns} from {table} order by 1");
        assert_eq!(stand.db.rows(&query).await, expected, "{query}");
    }

    stand
        .db
        .execute(&format!(r#"create index by_item on {STOCK_TABLE} ("Nomenklatura_Key")"#))
        .await;
    for table in ["Остатки", "Обороты", "ОстаткиИОбороты"] {
        let (item, no_scans) = (shop.items[0].guid(), "set local enable_seqscan = off");
        let query =
            format!("select Склад from {table}.ТоварыНаСкладах() where Номенклатура = '{item}'");
        let plan = stand.db.rows(&format!("{no_scans}; explain {query}")).await.concat();
        assert!(plan.contains("by_item") && !plan.contains("Catalog_"), "{plan}");
    }
    let plan = stand
        .db
        .rows("explain select ВНаличии from РегистрНакопления.ТоварыНаСкладах")
        .await
        .concat();
    assert!(!plan.contains("Catalog_") && !plan.contains("Document_"), "{plan}");
}

/// Астра owes 70, Борей has paid 50 in advance, and the bank account is overdrawn by 20.
fn keep_books(shop: &Shop) {
    let subconto = |row: Record, place: &str, kind: usize, value| {
        row.refer(&format!("ExtDimension{place}"), value)
            .set(&format!("ExtDimensionType{place}_Key"), shop.kinds[kind].guid())
    };
    let [astra, borey] = &shop.customers;
    let sale =
        subconto(subconto(shop.posting(1, 2, 100), "Dr1", 0, astra), "Cr1", 1, &shop.items[0]);
    shop.post(POSTINGS, "2026-01-10T00:00:00", [subconto(sale, "Cr2", 0, astra)]);
    let payments =
        [(30, astra), (50, borey)].map(|it| subconto(shop.posting(0, 1, it.0), "Cr1", 0, it.1));
    shop.post(POSTINGS, "2026-02-10T00:00:00", payments);
    shop.post(
        POSTINGS,
        "2026-02-11T00:00:00",
        [subconto(shop.posting(2, 0, 100), "Dr2", 0, borey)],
    );
}

#[tokio::test]
async fn accounts_keep_their_sides_and_their_order_of_subconto() {
    let shop = Shop::new();
    keep_books(&shop);
    let Some((stand, _)) = shop.loaded("subconto = true").await else { return };
    let rows = async |columns, table| {
        stand.db.rows(&format!("select {columns} from {table} order by 1, 2, 3")).await
    };
    assert_eq!(
        rows(
            "Счет_Имя, Субконто1_Имя, Субконто2_Имя, СуммаОстаток, СуммаОстатокДт, СуммаОстатокКт",
            "Остатки.Хозрасчетный()"
        )
        .await,
        [
            "51|NULL|NULL|-20|-20|0",
            "62|Астра|NULL|70|70|0",
            "62|Борей|NULL|-50|0|50",
            "90|NULL|Астра|-100|0|100",
            "90|NULL|Борей|100|0|-100",
        ]
    );
    assert_eq!(
        rows(
            "Счет_Имя, Субконто1_Имя, СуммаОборотДт, СуммаОборотКт",
            "Обороты.Хозрасчетный(null, '2026-01-31')"
        )
        .await,
        ["62|Астра|100|0", "90|Стол|0|100"]
    );
    assert_eq!(
        rows("Счет_Имя, Субконто1_Тип, СуммаОборотДт", "Обороты.Хозрасчетный('2026-02-11')").await,
        ["51|NULL|0", "90|Undefined|100"]
    );
    assert_eq!(
        rows(
            "СчетДт_Имя, СчетКт_Имя, СубконтоКт1_Имя, СуммаОборот",
            "ОборотыДтКт.Хозрасчетный('2026-02-01')"
        )
        .await,
        ["51|62|Астра|30", "51|62|Борей|50", "90|51|NULL|100"]
    );
    assert_eq!(
        rows(
            "Сумма, ВидСубконтоКт1_Имя, СубконтоКт1_Имя",
            "ДвиженияССубконто.Хозрасчетный(null, '2026-01-31')"
        )
        .await,
        ["100|Товары|Стол"]
    );
}

#[tokio::test]
async fn subconto_are_found_in_postings_that_came_before_the_chart_of_their_kinds() {
    let shop = Shop::new();
    keep_books(&shop);
    shop.base.alter(KINDS, |kinds| kinds.published(false));
    let Some((stand, onecdc)) = shop.loaded("subconto = true").await else { return };
    shop.base.alter(KINDS, |kinds| kinds.published(true));
    onecdc.run(&["load", "Chart*"]).await.expect_code(0);
    assert_eq!(stand.db.rows(OWED).await, DEBTORS);
}

#[tokio::test]
async fn a_renamed_kind_of_subconto_stops_balances_until_the_register_is_loaded() {
    let shop = Shop::with_kinds_in(ANALYTICS, true);
    keep_books(&shop);
    let Some((stand, onecdc)) = shop.loaded("subconto = true").await else { return };
    shop.base.update(&shop.kinds[0], Record::new().set("PredefinedDataName", "УдалитьКонтрагенты"));
    onecdc.run(&["load", ANALYTICS]).await.expect_code(0);
    expect_error(&stand, OWED, "the kind of subconto Контрагенты has another name").await;
    onecdc.run(&["load", POSTINGS]).await.expect_code(0);
    assert_eq!(stand.db.rows(OWED).await, DEBTORS);
}

#[tokio::test]
async fn a_kind_of_subconto_that_is_renamed_before_its_chart_is_loaded_stops_balances_too() {
    let shop = Shop::new();
    keep_books(&shop);
    let Some(stand) = Stand::new(shop.base.clone()).await else { return };
    let onecdc = with_views(&stand, "subconto = true");
    onecdc.run(&["load", POSTINGS, "ChartOfAccounts_*", CUSTOMERS]).await.expect_code(0);
    shop.base.update(&shop.kinds[0], Record::new().set("PredefinedDataName", "УдалитьКонтрагенты"));
    onecdc.run(&["load", KINDS]).await.expect_code(0);
    expect_error(&stand, OWED, "a kind of subconto named Контрагенты").await;
    onecdc.run(&["load", POSTINGS]).await.expect_code(0);
    assert_eq!(stand.db.rows(OWED).await, DEBTORS);
}

#[tokio::test]
async fn hashed_subconto_do_not_stop_the_load_of_a_renamed_kind() {
    let shop = Shop::new();
    keep_books(&shop);
    let Some(stand) = Stand::new(shop.base.clone()).await else { return };
    let onecdc = stand.with_settings(
        "subconto = true\nhash_key = 'a key that guards nothing'
         hash = ['AccountingRegister_*.ExtDimensions*']",
    );
    onecdc.run(&["load", POSTINGS, KINDS]).await.expect_code(0);
    let hashed = r#"onecdc."AccountingRegister_Khozraschetnyj" where "ExtDimensionsDr" !~ '^[{]'"#;
    assert!(stand.db.count(hashed).await > 0);
    shop.base.update(&shop.kinds[0], Record::new().set("PredefinedDataName", "УдалитьКонтрагенты"));
    onecdc.run(&["load", KINDS]).await.expect_code(0);
}

#[tokio::test]
async fn of_two_charts_of_subconto_the_unused_one_neither_hides_them_nor_raises_a_doubt() {
    let shop = Shop::with_kinds_in(KINDS, false);
    keep_books(&shop);
    let other = format!("{KINDS}Международные");
    // An exchange can leave one GUID in two charts, which must not double the sums.
    let unused = shop.add_chart(&other, named("Проекты").set("Ref_Key", shop.kinds[0].guid()));
    let Some((stand, onecdc)) = shop.loaded("subconto = true").await else { return };
    shop.base.update(&unused, Record::new().set("PredefinedDataName", "УдалитьПроекты"));
    onecdc.run(&["load", &other]).await.expect_code(0);
    assert_eq!(stand.db.count("onecdc.onecdc_metadata_objects where doubt is not null").await, 0);
    assert_eq!(stand.db.rows(OWED).await, DEBTORS);
}

#[tokio::test]
async fn a_linked_chart_names_a_kind_of_subconto_that_another_chart_has_too() {
    let shop = Shop::new();
    keep_books(&shop);
    shop.add_chart(ANALYTICS, named("Проекты").set("Ref_Key", shop.kinds[0].guid()));
    let Some((stand, _)) = shop.loaded("subconto = true").await else { return };
    assert_eq!(stand.db.rows(OWED).await, DEBTORS);
}

#[tokio::test]
async fn without_a_link_subconto_need_the_chart_that_holds_their_kinds_whatever_its_name() {
    let shop = Shop::with_kinds_in(ANALYTICS, false);
    keep_books(&shop);
    shop.add_chart(KINDS, named("Проекты"));
    shop.add_chart("ChartOfCharacteristicTypes_НикогдаНеЗагружен", named("Проекты"));
    let Some(stand) = Stand::new(shop.base.clone()).await else { return };
    let onecdc = with_views(&stand, "subconto = true");
    onecdc.run(&["load", POSTINGS, "ChartOfAccounts_*", CUSTOMERS, KINDS]).await.expect_code(0);
    expect_error(&stand, OWED, "ChartOfCharacteristicTypes_* in the schema").await;
    onecdc.run(&["load", ANALYTICS]).await.expect_code(0);
    assert_eq!(stand.db.rows(OWED).await, DEBTORS);
}

#[tokio::test]
async fn a_view_shows_what_1c_shows_with_presentations() {
    let shop = Shop::new();
    let order =
        |number: &str| Record::new().set("Number", number).set("Date", "2026-02-05T14:30:00");
    let first = shop.base.put(ORDERS, order("1").set("Контрагент_Key", shop.customers[0].guid()));
    for order in [
        order("2").set("Контрагент_Key", shop.customers[1].guid()).refer("Основание", &first),
        order("3").set("DeletionMark", true).refer("Основание", &shop.items[1]),
        order("4").set("Контрагент_Key", uuid::Uuid::from_u128(7)).composite(
            "Основание",
            "звонок",
            "Edm.String",
        ),
        order("5").composite("Основание", uuid::Uuid::nil(), "StandardODATA.Catalog_Склады"),
    ] {
        shop.base.put(ORDERS, order.rows("Товары", [shop.item(0)]));
    }
    let gone =
        shop.base.put(ORDERS, order("6").set("DeletionMark", true).rows("Товары", [shop.item(0)]));
    let Some((stand, onecdc)) = shop.loaded("").await else { return };
    shop.base.delete(&gone);
    shop.base.delete(&shop.customers[1]);
    shop.base.update(&shop.items[1], Record::new().set("DeletionMark", true));
    let expected = [
        "1|f|Астра|NULL",
        "2|f|NULL|ЗаказКлиента 1 от 05.02.2026 14:30:00",
        "3|t|NULL|Стул",
        "4|f|NULL|звонок",
        "5|f|NULL|NULL",
    ];
    let query = "select Номер, ПометкаУдаления, Контрагент_Имя, Основание_Имя from Документ.ЗаказКлиента order by 1";
    sync(&onecdc).await;
    assert_eq!(stand.db.rows(query).await, expected);
    assert_eq!(
        stand.db.count("Документ.ЗаказКлиента_Товары where Ссылка_Имя like 'ЗаказКлиента %'").await,
        4
    );
    let listed = "select Тип, Номер, Дата, Проведен from Документ.Все where Номер >= '5'";
    assert_eq!(stand.db.text(listed).await, format!("{ORDERS}|5|2026-02-05 14:30:00|f"));

    // With many possible targets, the view names none of them.
    (0..20)
        .for_each(|at| shop.base.define(onecdc_sim::Object::new(&format!("Catalog_Прочее{at}"))));
    onecdc.run(&["load", "Catalog_Прочее*"]).await.expect_code(0);
    assert_eq!(stand.db.rows(query).await, expected);
    let definition =
        stand.db.text("select pg_get_viewdef('Документ.ЗаказКлиента'::regclass)").await;
    assert!(!definition.contains("Catalog_Sklady"), "{definition}");
}

#[tokio::test]
async fn the_recipes_and_the_readme_give_the_right_answers() {
    let shop = Shop::new();
    keep_books(&shop);
    let [january, february] = ["2026-01-10T00:00:00", "2026-02-10T00:00:00"];
    shop.post(STOCK, january, [shop.stock("Receipt", 0, 10)]);
    shop.post(STOCK, february, [shop.stock("Expense", 0, 3)]);
    for (date, amount) in [(january, 100), (february, 120)] {
        shop.post(SALES, date, [shop.item(0).set("Сумма", amount)]);
        shop.post(PRICES, date, [shop.item(0).set("Цена", amount)]);
    }
    let debt =
        Record::new().set("Контрагент_Key", shop.customers[0].guid()).set("RecordType", "Receipt");
    shop.post(DEBTS, january, [debt.set("Долг", 70)]);
    let order = Record::new().set("Number", "9").set("Date", january).set("Posted", true);
    shop.base.put(ORDERS, order.rows("Товары", [shop.item(1).set("Сумма", 5)]));
    let Some((stand, _)) = shop.loaded("subconto = true").await else { return };
    let pages = [
        include_str!("../../../docs/recipes.md"),
        include_str!("../../../README.md"),
        include_str!("../../../README.ru.md"),
    ];
    let mut answers = Vec::new();
    for query in pages.concat().split("```").filter_map(|block| block.strip_prefix("sql")) {
        answers.push(stand.db.rows(query).await.join(", "));
    }
    let moved = |date: &str, side| format!("{ORDERS}|017|{}|{side}", date.replace('T', " "));
    assert_eq!(
        answers,
        [
            "Стол|10",
            "Север|Стол|10|0|3|7",
            "2026-01-01|100, 2026-02-01|120",
            "Астра|70",
            "Астра|70|0, Борей|0|50",
            "Стол|100|2026-01-10",
            "ЗаказКлиента 9 от 10.01.2026 00:00:00|NULL|Стул|5",
            &format!("{}, {}", moved(january, "Receipt|10"), moved(february, "Expense|3")),
            "Стол|220",
            "Стол|220",
        ]
    );
}
