//! A function never gives a partial sum.

use onecdc_sim::Record;
use onecdc_tests::Stand;

use crate::shop::*;

const BALANCE: &str = "select ВНаличииОстаток from Остатки.ТоварыНаСкладах()";

fn shop_with_two_years() -> Shop {
    let shop = Shop::new();
    for year in [2024, 2026] {
        shop.post(STOCK, &format!("{year}-01-10T00:00:00"), [shop.stock("Receipt", 0, 10)]);
        shop.base.put(
            RATES,
            Record::new().set("Period", format!("{year}-01-10T00:00:00")).set("Ставка", year),
        );
    }
    shop
}

#[tokio::test]
async fn a_register_that_is_not_whole_raises_an_error() {
    let shop = shop_with_two_years();
    let Some(stand) = Stand::new(shop.base.clone()).await else { return };
    let onecdc = with_views(&stand, "automatic_full_load = false");
    onecdc.run(&["load", STOCK, RATES, "--from", "2030-01-01"]).await.expect_code(0);
    expect_error(&stand, BALANCE, "not fully loaded").await;
    expect_error(&stand, "select from СрезПоследних.Ставки()", "not fully loaded").await;
    onecdc.run(&["load", STOCK]).await.expect_code(0);
    assert_eq!(stand.db.text(BALANCE).await, "20");

    let by_hand = format!(r#"delete from {STOCK_TABLE} where "Period" < '2025-01-01'"#);
    stand.db.execute(&by_hand).await;
    expect_error(&stand, BALANCE, "were deleted from its table").await;
    onecdc.run(&["load", STOCK]).await.expect_code(0);

    let set = shop.post(
        STOCK,
        "2026-02-01T00:00:00",
        [shop.stock("Receipt", 0, 1).set("Резерв", "много")],
    );
    onecdc.run(&["sync"]).await.expect_code(3);
    expect_error(&stand, BALANCE, "dead letters").await;
    shop.base.delete(&set);
    sync(&onecdc).await;
    assert_eq!(stand.db.text(BALANCE).await, "20");
}

#[tokio::test]
async fn since_leaves_only_what_needs_no_earlier_history() {
    let shop = shop_with_two_years();
    let Some((stand, _)) = shop.loaded("since = '2025-01-01'").await else { return };
    for table in [
        "Остатки.ТоварыНаСкладах('2027-01-01')",
        "ОстаткиИОбороты.ТоварыНаСкладах('2026-01-01')",
        "Обороты.ТоварыНаСкладах()",
        "Обороты.ТоварыНаСкладах('2024-12-31 23:59:59')",
        "СрезПоследних.Ставки('2025-06-01')",
        "СрезПервых.Ставки()",
    ] {
        expect_error(&stand, &format!("select from {table}"), "`since`").await;
    }
    assert_eq!(
        stand.db.text("select ВНаличииОборот from Обороты.ТоварыНаСкладах('2025-01-01')").await,
        "10"
    );
    assert_eq!(stand.db.text("select Ставка from СрезПервых.Ставки('2025-01-01')").await, "2026");
    sync(&with_views(&stand, "")).await;
    assert_eq!(stand.db.text(BALANCE).await, "20");
}

#[tokio::test]
async fn a_watched_register_is_whole_after_its_first_sync() {
    let shop = shop_with_two_years();
    let Some(stand) = Stand::new(shop.base.clone()).await else { return };
    let onecdc = stand.with_nodes(&[], &format!("watch = ['{STOCK}']\n[views.main]"));
    sync(&onecdc).await;
    assert_eq!(stand.db.text(BALANCE).await, "20");
    shop.post(STOCK, "2025-01-01T00:00:00", [shop.stock("Expense", 0, 3)]);
    onecdc.run(&["sync", "--sweep"]).await.expect_code(0);
    assert_eq!(stand.db.text(BALANCE).await, "17");
}

#[tokio::test]
async fn the_sides_of_a_balance_never_leave_out_an_account_that_the_chart_lacks() {
    let shop = Shop::new();
    let unknown = shop.posting(0, 2, 5).set("AccountDr_Key", uuid::Uuid::from_u128(7));
    shop.post(POSTINGS, "2026-01-10T00:00:00", [shop.posting(0, 2, 100), unknown]);
    let Some((stand, _)) = shop.loaded("").await else { return };
    let sides = "select sum(СуммаОстатокДт), sum(СуммаОстатокКт) from Остатки.Хозрасчетный()";
    assert_eq!(stand.db.text(sides).await, "105|105");
    let by_hand = r#"delete from onecdc."ChartOfAccounts_Khozraschetnyj" where "Code" = '90'"#;
    stand.db.execute(by_hand).await;
    expect_error(&stand, sides, "ChartOfAccounts_Хозрасчетный in the schema onecdc").await;
    assert_eq!(stand.db.text("select sum(СуммаОстаток) from Остатки.Хозрасчетный()").await, "0");
}
