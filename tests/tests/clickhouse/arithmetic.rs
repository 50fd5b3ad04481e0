//! Products and ratios of sums, against PostgreSQL's.

use onecdc_sim::{Base, Object, Record, Type};
use onecdc_tests::{ClickHouse, Database};

use crate::copy::Copy;
use crate::drops::Drops;

const REGISTER: &str = "InformationRegister_Sales";
const VIEW: &str = "onecdc_InformationRegister_Sales";
const LIVE: &str = "onecdc.\"InformationRegister_Sales\" where not is_deleted_or_empty";
const COLUMNS: [&str; 4] = ["depth", "price", "amount", "rate"];

/// Each outgrows what the rows before it needed. The first needs nothing but room for products.
const ROWS: [[&str; 4]; 5] = [
    ["1", "12345678901.25", "9876543210.5", "0.5"],
    ["2", "2.3333333", "2.5", "1"],
    ["3", "2.333333333333", "-7", "0.25"],
    ["4", "1.5", "3", "0.1234567890123456789012"],
    ["5.00000000001", "4", "0.123456789012345678901234", "2"],
];

async fn sales() -> Option<Copy> {
    let (base, [depth, resources @ ..]) = (Base::trading(), COLUMNS);
    let register = Object::new(REGISTER).dimension(depth, Type::Number);
    base.define(resources.iter().fold(register, |it, name| it.resource(name, Type::Number)));
    Copy::new(base).await
}

fn put(copy: &Copy, row: [&str; 4]) {
    let cells = COLUMNS.into_iter().zip(row);
    copy.stand.base.put(REGISTER, cells.fold(Record::new(), |it, (name, cell)| it.set(name, cell)));
}

fn as_table(rows: &[[&str; 4]]) -> String {
    let rows = Vec::from_iter(rows.iter().map(|row| format!("({}::numeric)", row.join(", "))));
    format!("(values {}) as sales ({})", rows.join(", "), COLUMNS.join(", "))
}

/// Products must be exact, and ratios right to the last digit of their type.
async fn expect_agreement(
    (clickhouse, theirs): (&ClickHouse, &str),
    (db, ours): (&Database, &str),
    pairs: impl IntoIterator<Item = (&str, &str)>,
) {
    let pairs = Vec::from_iter(pairs);
    let ask = |(a, b): &(&str, &str)| {
        format!("sum({a} * {b}), sum({a}) / sum({b}) AS {a}_{b}, toTypeName({a}_{b})")
    };
    let asked = Vec::from_iter(pairs.iter().map(ask)).join(", ");
    let row = clickhouse.rows(&format!("SELECT {asked} FROM {theirs}")).await.remove(0);
    let cells = Vec::from_iter(row.split('|'));
    assert_eq!(cells.len(), pairs.len() * 3);
    for ((a, b), found @ [product, ratio, kind]) in pairs.into_iter().zip(cells.as_chunks().0) {
        let scale = kind.split_once(", ").map_or("12", |(_, scale)| scale.trim_end_matches(')'));
        let exact = format!("sum({a})::numeric(200, 80) / sum({b})");
        let agrees = format!(
            "select (sum({a} * {b}) = {product} and abs({exact} - ({ratio})) < 1e-{scale})::text
             from {ours}"
        );
        assert_eq!(db.text(&agrees).await, "true", "{a} and {b}: {found:?}");
    }
}

fn all_pairs() -> impl Iterator<Item = (&'static str, &'static str)> {
    COLUMNS.into_iter().flat_map(|a| COLUMNS.map(|b| (a, b)))
}

async fn expect_copy_to_agree(copy: &Copy) {
    copy.expect_synced("").await;
    expect_agreement((&copy.clickhouse, VIEW), (&copy.stand.db, LIVE), all_pairs()).await;
}

async fn status(copy: &Copy, code: i32) -> String {
    copy.onecdc("", "").run(&["status"]).await.expect_code(code).stdout
}

#[tokio::test]
async fn replicated_columns_multiply_and_divide_however_they_are_widened() {
    let Some(copy) = sales().await else { return };
    for row in ROWS {
        put(&copy, row);
        expect_copy_to_agree(&copy).await;
    }
    let retype = "alter table onecdc.\"InformationRegister_Sales\"
        alter depth type numeric(9, 0), alter price type numeric(15, 2)";
    copy.stand.db.execute(&format!("{retype}; update onecdc_cursors set stamp = 'epoch'")).await;
    expect_copy_to_agree(&copy).await;
    status(&copy, 0).await;
}

#[tokio::test]
async fn a_view_of_the_first_release_is_mended_though_its_table_does_not_change() {
    let Some(copy) = sales().await else { return };
    put(&copy, ROWS[2]);
    put(&copy, ROWS[4]);
    copy.expect_synced("").await;
    let table = "SELECT currentDatabase() || '.' || name, name FROM system.tables \
        WHERE database = currentDatabase() AND name LIKE '%Sales_v%'";
    let table = copy.clickhouse.rows(table).await.remove(0);
    let (qualified, table) = table.split_once('|').unwrap();
    let as_it_was = format!(
        "CREATE OR REPLACE VIEW {VIEW} AS (SELECT {}, merged_on FROM {qualified} FINAL \
         WHERE NOT is_deleted_or_empty) COMMENT 'onecdc: onecdc.{REGISTER}; {table}'",
        COLUMNS.join(", ")
    );
    copy.clickhouse.rows(&as_it_was).await;
    expect_copy_to_agree(&copy).await;
}

#[tokio::test]
async fn status_reports_a_column_for_as_long_as_it_can_wrap_around() {
    let Some(copy) = sales().await else { return };
    put(&copy, ROWS[1]);
    put(&copy, ["1", "9000000000000000000000000000", "1", "1"]);
    expect_copy_to_agree(&copy).await;
    status(&copy, 0).await;

    // No value passes the size alone.
    put(&copy, ["3", "9000000000000000000000000000", "1", "1"]);
    put(&copy, ["4", "1", "1", "0.12345678901234567890123456789012345678"]);
    copy.expect_synced("").await;
    let said = status(&copy, 3).await;
    assert!(said.contains("Sales.price can be wrong") && said.contains("past 1e56"), "{said}");
    assert!(said.contains("Sales.rate can be wrong") && !said.contains("Sales.amount"), "{said}");
    let others = [("depth", "amount"), ("amount", "depth"), ("rate", "amount")];
    expect_agreement((&copy.clickhouse, VIEW), (&copy.stand.db, LIVE), others).await;

    copy.stand.db.execute("update onecdc_notices set is_dismissed = subject ~ 'price'").await;
    put(&copy, ["4", "1", "1", "0.5"]);
    copy.expect_synced("").await;
    status(&copy, 0).await;
    expect_agreement((&copy.clickhouse, VIEW), (&copy.stand.db, LIVE), [("depth", "rate")]).await;
}

#[tokio::test]
async fn status_reports_integers_whose_products_wrap_around() {
    let Some(copy) = sales().await else { return };
    put(&copy, ["1", "1", "1", "1"]);
    copy.expect_synced("").await;
    let retype = "alter table onecdc.\"InformationRegister_Sales\"
        alter price type bigint, alter amount type bigint";
    copy.stand.db.execute(retype).await;
    put(&copy, ["2", "4607001234567", "3", "1"]);
    copy.expect_synced("").await;
    status(&copy, 0).await;
    put(&copy, ["3", "5000000000", "5000000000", "1"]);
    copy.expect_synced("").await;
    assert!(status(&copy, 3).await.contains("sum(price * amount)"));
}

fn drop_day(drops: &Drops, day: usize, row: [&str; 4]) {
    let text = format!("{}\n{}\n", COLUMNS.join(";"), row.join(";"));
    drops.put(&format!("2024110{day}_sales.csv"), text);
}

#[tokio::test]
async fn imported_columns_multiply_and_divide_however_they_are_widened() {
    let Some(drops) = Drops::with(ClickHouse::shared()).await else { return };
    let clickhouse = drops.clickhouse.as_ref().unwrap();
    for (day, row) in (1..).zip(ROWS) {
        drop_day(&drops, day, row);
        drops.run("").await.expect_code(0);
        expect_agreement((clickhouse, "sales"), (&drops.db, &as_table(&ROWS[..day])), all_pairs())
            .await;
    }
}

#[tokio::test]
async fn imported_columns_of_the_first_release_are_mended_with_no_loss() {
    let Some(drops) = Drops::with(ClickHouse::shared()).await else { return };
    let clickhouse = drops.clickhouse.as_ref().unwrap();
    let rows = [["1", "2.3333333333333333333333", "2.5", "-1234567890123456789.5"]];
    drop_day(&drops, 1, rows[0]);
    drops.run("").await.expect_code(0);
    let as_it_was = "ALTER TABLE sales MODIFY COLUMN price Nullable(Decimal(76, 38)), \
        MODIFY COLUMN amount Nullable(Decimal(38, 4)), MODIFY COLUMN rate Nullable(Decimal(76, 38))";
    clickhouse.rows(as_it_was).await;

    drops.run("").await.expect_code(0);
    assert_eq!(
        drops.rows("select depth, price, amount, rate from sales").await,
        [rows[0].join("|")]
    );
    let kept = drops.rows("select toTypeName(depth), toTypeName(amount) from sales").await;
    assert_eq!(kept, ["Nullable(Int64)|Nullable(Decimal(38, 4))"]);
    let pairs = [("price", "price"), ("price", "amount"), ("price", "rate"), ("rate", "price")];
    expect_agreement((clickhouse, "sales"), (&drops.db, &as_table(&rows)), pairs).await;
}

#[tokio::test]
async fn status_reports_an_imported_column_until_its_remedy_is_followed() {
    let Some(drops) = Drops::with(ClickHouse::shared()).await else { return };
    let rows = [["1", "2.5", "2.5", "1.5"], ["2", "123456789012345678.5", "1.5", "1.5"]];
    let onecdc = drops.onecdc(drops.path("in").to_str().unwrap(), "");
    for (day, code) in [(1, 0), (2, 3)] {
        drop_day(&drops, day, rows[day - 1]);
        drops.run("").await.expect_code(0);
        onecdc.run(&["status"]).await.expect_code(code);
    }
    let said = onecdc.run(&["status"]).await.stdout;
    let remedy = said.split_once("Run in ClickHouse: ").expect(&said).1;
    drops.rows(remedy.lines().next().unwrap()).await;
    drops.run("").await.expect_code(0);
    onecdc.run(&["status"]).await.expect_code(0);
    let clickhouse = drops.clickhouse.as_ref().unwrap();
    expect_agreement((clickhouse, "sales"), (&drops.db, &as_table(&rows)), all_pairs()).await;
}
