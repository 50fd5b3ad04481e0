//! Views follow the configuration and the settings, and leave other people's objects alone.

use onecdc_sim::{Base, CUSTOMERS, ITEMS, ORDERS, Object, Record, Type, Workload};
use onecdc_tests::{Stand, wait_until};

use crate::shop::*;

/// The notices that `status` shows.
async fn notices(stand: &Stand) -> String {
    stand
        .db
        .rows("select message from onecdc.onecdc_notices where owner = 'views.main'")
        .await
        .concat()
}

#[tokio::test]
async fn a_running_process_follows_1c_and_a_busy_view_does_not_hold_up_the_feed() {
    let shop = Shop::new();
    let Some(stand) = Stand::new(shop.base.clone()).await else { return };
    let _running = with_views(&stand, "poll = '100ms'").spawn(&["run"]);
    let await_rows = async |query: &str, count| {
        wait_until(query, async || {
            stand.db.try_rows(query).await.is_ok_and(|it| it.len() == count)
        })
        .await;
    };
    await_rows("select from Справочник.Номенклатура", 3).await;
    let mut reader = stand.db.pool().begin().await.unwrap();
    // It holds the view alone, as a reader would hold the table too and so keep that from growing.
    sqlx::raw_sql("comment on view Справочник.Номенклатура is ''")
        .execute(&mut *reader)
        .await
        .unwrap();
    shop.base.alter(ITEMS, |items| items.attribute("Цвет", Type::String));
    shop.base.put(ITEMS, named("Полка").set("Цвет", "белый"));
    shop.base.define(Object::new("Catalog_Города"));
    shop.base.put("Catalog_Города", named("Омск"));
    await_rows("select from Справочник.Города", 1).await;
    await_rows("select from Справочник.Номенклатура", 4).await;
    expect_error(&stand, "select Цвет from Справочник.Номенклатура", "does not exist").await;
    reader.rollback().await.unwrap();
    stand.db.execute("drop view Справочник.Города").await;
    await_rows("select from Справочник.Города", 1).await;
    await_rows("select from Справочник.Номенклатура where Цвет = 'белый'", 1).await;
}

#[tokio::test]
async fn a_table_or_a_column_that_made_way_for_its_namesake_is_read_no_more() {
    const DAY: &str = "2026-01-10T00:00:00";
    let shop = Shop::new();
    shop.base.alter(STOCK, |stock| stock.resource("ВНаличии", Type::Int64));
    shop.base.alter(ORDERS, |orders| orders.attribute("Number", Type::Int64));
    shop.post(STOCK, DAY, [shop.stock("Receipt", 0, 10)]);
    let debt = |sum| Record::new().set("Period", DAY).set("RecordType", "Receipt").set("Долг", sum);
    shop.post(DEBTS, DAY, [debt(70)]);
    let Some((stand, onecdc)) = shop.loaded("").await else { return };

    // A quantity gets decimals, a number gets letters, and a register a second type of recorder.
    shop.base.alter(STOCK, |stock| stock.resource("ВНаличии", Type::Number));
    shop.base.alter(ORDERS, |orders| orders.attribute("Number", Type::String));
    shop.base.remove(DEBTS);
    let debts = Object::new(DEBTS).balances().dimension("Контрагент", Type::Reference(CUSTOMERS));
    shop.base.define(debts.dimension("Сделка", Type::Composite).resource("Долг", Type::Number));
    let order = shop.base.put(ORDERS, Record::new().set("Number", "А-1").set("Date", DAY));
    shop.base.put(DEBTS, Record::new().refer("Recorder", &order).rows("RecordSet", [debt(75)]));
    shop.post(STOCK, DAY, [shop.stock("Receipt", 0, 0).set("ВНаличии", "0.5")]);

    let stock = "select ВНаличииОстаток from Остатки.ТоварыНаСкладах()";
    let debts = "select ДолгОстаток from Остатки.РасчетыСКлиентами()";
    let keeps_no_views = stand.with_settings("requests_per_second = 1000");
    let log = keeps_no_views.run(&["load", STOCK, DEBTS, ORDERS]).await.expect_code(0).stderr;
    // That load began under the former `$metadata`, so another is due.
    sync(&keeps_no_views).await;
    expect_error(&stand, stock, "the former table or column").await;
    expect_error(&stand, debts, "the former table or column").await;
    assert!(log.contains("_Old_") && !log.contains("Recreate"), "{log}");
    sync(&onecdc).await;
    assert_eq!(stand.db.text(stock).await, "10.5");
    assert_eq!(stand.db.text(debts).await, "75");
    assert_eq!(stand.db.count("Документ.Все where Номер = 'А-1'").await, 1);
}

#[tokio::test]
async fn grants_outlive_changes_and_are_enough_to_read() {
    let shop = Shop::new();
    shop.post(STOCK, "2026-01-10T00:00:00", [shop.stock("Receipt", 0, 10)]);
    let Some((stand, onecdc)) = shop.loaded("").await else { return };
    let role = stand.db.text("select 'reader_' || current_database()").await;
    let grants = format!(
        r#"create role {role}; grant usage on schema Справочник, РегистрНакопления, Остатки to {role};
         grant select (Наименование) on Справочник.Номенклатура to {role};
         grant select on РегистрНакопления.ТоварыНаСкладах, {STOCK_TABLE}, onecdc."Catalog_Nomenklatura",
            onecdc."Catalog_Sklady" to {role};
         revoke all on function Остатки.ТоварыНаСкладах from public;
         grant execute on function Остатки.ТоварыНаСкладах to {role};
         alter default privileges in schema Справочник grant select on tables to {role}"#
    );
    stand.db.execute(&grants).await;
    shop.base.alter(ITEMS, |items| items.without("Вес").attribute("Артикул", Type::Number));
    shop.base.alter(STOCK, |stock| stock.without("Резерв").resource("Вес", Type::Number));
    onecdc.run(&["load", "--all"]).await.expect_code(0);

    expect_error(&stand, "select Вес from Справочник.Номенклатура", "does not exist").await;
    let as_reader = |query| format!("set local role {role}; select {query}");
    assert_eq!(
        stand.db.rows(&as_reader("Наименование from Справочник.Номенклатура")).await.len(),
        3
    );
    expect_error(
        &stand,
        &as_reader("Артикул + 1 from Справочник.Номенклатура"),
        "permission denied",
    )
    .await;
    let own =
        stand.db.text(&as_reader("Регистратор_Имя from РегистрНакопления.ТоварыНаСкладах")).await;
    assert_eq!(own, "ЗаказКлиента 017 от 10.01.2026 00:00:00");
    let balance =
        as_reader("Склад_Имя, ВНаличииОстаток, ВесОстаток from Остатки.ТоварыНаСкладах()");
    assert_eq!(stand.db.text(&balance).await, "Север|10|0");
    let is_public =
        "select has_function_privilege('public', 'Остатки.ТоварыНаСкладах'::regproc, 'execute')";
    assert_eq!(stand.db.text(is_public).await, "f");
    stand.db.execute(&format!("drop owned by {role}; drop role {role}")).await;
}

#[tokio::test]
async fn views_of_users_survive_and_those_that_read_something_old_are_named() {
    let shop = Shop::new();
    shop.base.put(CUSTOMERS, named("Вега").set("ИНН", "7707083893"));
    let Some((stand, _)) = shop.loaded("").await else { return };
    let mine = "create view public.names as select Наименование from Справочник.Контрагенты;
        create view public.numbers as select ИНН from Справочник.Контрагенты;
        create view public.stock as select Склад from Остатки.ТоварыНаСкладах()";
    stand.db.execute(mine).await;
    shop.base.alter(STOCK, |stock| stock.resource("Вес", Type::Number));
    let onecdc = with_views(&stand, "exclude = ['Catalog_Контрагенты.ИНН']");
    onecdc.run(&["load", "*ТоварыНаСкладах"]).await.expect_code(0);

    assert_eq!(stand.db.count("names").await, 3);
    assert_eq!(stand.db.count("numbers where ИНН is not null").await, 0);
    expect_error(&stand, "select ИНН from Справочник.Контрагенты", "does not exist").await;
    expect_error(&stand, "select from stock", "has changed").await;
    assert_eq!(stand.db.count("Остатки.ТоварыНаСкладах() where ВесОстаток = 0").await, 0);
    let said = notices(&stand).await;
    assert!(
        said.contains("public.numbers")
            && said.contains("public.stock")
            && !said.contains("public.names"),
        "{said}"
    );
    // No view keeps the excluded column from being dropped.
    stand
        .db
        .execute(r#"alter table onecdc."Catalog_Kontragenty" drop "INN"; drop view numbers, stock"#)
        .await;
    sync(&onecdc).await;
    assert_eq!(notices(&stand).await, "");
    assert_eq!(stand.db.count("pg_proc where proname like '%\\_Old\\_%'").await, 0);
}

#[tokio::test]
async fn an_object_can_be_dropped_from_under_the_views() {
    let shop = Shop::new();
    shop.post(STOCK, "2026-01-10T00:00:00", [shop.stock("Receipt", 0, 10)]);
    let Some((stand, onecdc)) = shop.loaded("").await else { return };
    stand.db.execute("create view public.mine as select from Справочник.Склады").await;
    let stock = "select Склад_Имя, ВНаличииОстаток from Остатки.ТоварыНаСкладах()";
    let drop = ["objects", "drop", STORES, "--yes"];
    onecdc.run(&drop).await.expect_code(1).expect_log("First drop the views");
    assert_eq!(stand.db.text(stock).await, "Север|10");
    stand.db.execute("drop view mine").await;
    onecdc.run(&drop).await.expect_code(0);
    assert_eq!(stand.db.text(stock).await, "NULL|10");
    expect_error(&stand, "select from Справочник.Склады", "does not exist").await;
}

#[tokio::test]
async fn a_schema_of_somebody_else_is_left_alone() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    Workload::new(&stand.base, 1).steps(30);
    stand.base.put(ITEMS, Record::new());
    stand
        .db
        .execute("create schema Справочник; create view Справочник.Номенклатура as select 7")
        .await;
    with_views(&stand, "").run(&["sync"]).await.expect_code(2).expect_log("`prefix`");
    assert!(notices(&stand).await.contains("Справочник"));
    assert_eq!(stand.db.count("pg_views where schemaname = 'Справочник'").await, 1);
    assert_eq!(stand.db.text("table Справочник.Номенклатура").await, "7");
    assert!(stand.db.count("Документ.ЗаказКлиента").await > 0);
    sync(&stand.with_settings("[views.main]\nprefix = 'UT_'")).await;
    assert!(stand.db.count("UT_Справочник.Номенклатура").await > 1);
    assert_eq!(notices(&stand).await, "");
}
