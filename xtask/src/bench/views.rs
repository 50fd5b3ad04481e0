//! The functions beside hand-written SQL, the making of many views, and the cost of `verify --totals`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use onecdc_sim::Type::{Composite, Number, Reference, String as Text};
use onecdc_sim::{Base, CUSTOMERS, ITEMS, Object, SALES, Workload};
use onecdc_tests::Stand;

use super::{Bench, judge};

const SETTINGS: &str = "requests_per_second = 1000\n";
const VIEWS: &str = "requests_per_second = 1000\n[views.main]";
const STOCK: &str = "AccumulationRegister_Товары";
const TABLE: &str = r#"onecdc."AccumulationRegister_Tovary""#;
const OBJECTS: usize = 3000;

/// The dates of the turnovers, and the item of the filtered queries.
const QUARTER: [&str; 2] = ["'2025-04-01'", "'2025-06-30 23:59:59'"];
const ITEM: &str = "md5('7')::uuid";

pub(super) async fn balances(bench: &Bench, binary: &Path, movements: usize) -> Result<()> {
    let base = Base::trading();
    let stock = Object::new(STOCK).balances().dimension("Товар", Reference(ITEMS));
    let stock = stock.dimension("Владелец", Reference(CUSTOMERS));
    base.define(stock.resource("Количество", Number).resource("Сумма", Number));
    let stand = Stand::on(&bench.database_server, binary, base).await?;
    stand.with_settings(VIEWS).run(&["load", "--all"]).await.expect_code(0);
    // 5,000 items with 4 owners each, over two years.
    let fill = format!(
        r#"insert into {TABLE} ("Recorder", "Recorder_Type", "LineNumber", "Period", "Active",
            "RecordType", "Tovar_Key", "Vladelets_Key", "Kolichestvo", "Summa", is_deleted_or_empty)
         select lpad(to_hex(n / 5), 32, '0')::uuid, 'Document_ЗаказКлиента', n % 5,
            date_trunc('second', timestamp '2024-01-01' + interval '730 days' * (n::float8 / {movements})), true,
            case when n % 3 = 0 then 'Expense' else 'Receipt' end, md5((n % 5000)::text)::uuid,
            md5((n / 5000 % 4)::text)::uuid, n % 17 + 1, n % 1000 * 1.25, n % 97 = 0
         from generate_series(1, {movements}) as n;
         create index on {TABLE} ("Tovar_Key"); create index on {TABLE} ("Period")"#
    );
    stand.db.execute(&fill).await;
    stand.db.execute(&format!("vacuum analyze {TABLE}")).await;
    println!("{movements} movements");
    for (scope, own, theirs) in [
        ("whole", "true".to_owned(), "true".to_owned()),
        ("for one item", format!("Товар = {ITEM}"), format!(r#""Tovar_Key" = {ITEM}"#)),
    ] {
        let [from, to] = QUARTER;
        let signed =
            |of| format!(r#"sum(case when "RecordType" = 'Receipt' then "{of}" else -"{of}" end)"#);
        let side = |of, side| {
            format!(r#"coalesce(sum("{of}") filter (where "RecordType" = '{side}'), 0)"#)
        };
        let sides =
            ["Kolichestvo", "Summa"].map(|of| [side(of, "Receipt"), side(of, "Expense")]).concat();
        let by_hand = |sums: &[String], dates: &str| {
            format!(
                r#"select "Tovar_Key", "Vladelets_Key", {} from {TABLE}
                 where not is_deleted_or_empty and "Period" {dates} and {theirs}
                 group by 1, 2 having {} <> 0"#,
                sums.join(", "),
                sums.join(" <> 0 or ")
            )
        };
        let balance = format!(
            "select Товар, Владелец, КоличествоОстаток, СуммаОстаток from Остатки.Товары('2025-12-01') where {own}"
        );
        let expected = by_hand(&["Kolichestvo", "Summa"].map(signed), "< '2025-12-01'");
        race(bench, &stand, &format!("a balance, {scope}"), [&balance, &expected]).await?;
        let turnover = format!(
            "select Товар, Владелец, КоличествоПриход, КоличествоРасход, СуммаПриход, СуммаРасход
             from Обороты.Товары({from}, {to}) where {own}"
        );
        let expected = by_hand(&sides, &format!("between {from} and {to}"));
        race(bench, &stand, &format!("a turnover, {scope}"), [&turnover, &expected]).await?;
    }
    Ok(())
}

/// The two take turns, for `--repeat` rounds and at least three seconds.
async fn race(bench: &Bench, stand: &Stand, title: &str, queries: [&str; 2]) -> Result<()> {
    let mut answers = [stand.db.rows(queries[0]).await, stand.db.rows(queries[1]).await];
    answers.iter_mut().for_each(|rows| rows.sort());
    ensure!(!answers[0].is_empty() && answers[0] == answers[1], "{title}: the answers differ");
    let (mut times, began) = ([Vec::new(), Vec::new()], Instant::now());
    while times[0].len() < bench.repeat.into() || began.elapsed() < Duration::from_secs(3) {
        let first = times[0].len() % 2;
        for side in [first, 1 - first] {
            let start = Instant::now();
            stand.db.try_rows(queries[side]).await?;
            times[side].push(start.elapsed());
        }
    }
    let [own, by_hand] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    });
    println!("{title}: {} rows in {own:.2?}, and by hand in {by_hand:.2?}", answers[0].len());
    let ratio = own.div_duration_f64(by_hand);
    judge("times as long", ratio, "at most 1.2", ratio <= 1.2);
    Ok(())
}

pub(super) async fn create(bench: &Bench, binary: &Path) -> Result<()> {
    let base = Base::trading();
    for number in 0..OBJECTS {
        let mut object = match number % 6 {
            0 | 1 => Object::new(&format!("Catalog_Справочник{number}")),
            2 | 3 => Object::new(&format!("Document_Документ{number}"))
                .attributes(&[("Товары.Товар", Reference(ITEMS)), ("Товары.Сумма", Number)]),
            4 => Object::new(&format!("InformationRegister_Сведения{number}")).periodic(),
            _ => Object::new(&format!("AccumulationRegister_Остатки{number}")).balances(),
        };
        if number % 6 >= 4 {
            object = object.dimension("Товар", Reference(ITEMS)).dimension("Партия", Composite);
            object = object.resource("Количество", Number).resource("Сумма", Number);
        }
        let kinds = [Text, Number, Reference(CUSTOMERS), Text, Reference(ITEMS)].repeat(3);
        for (at, kind) in kinds.into_iter().chain([Composite]).enumerate() {
            object = object.attribute(&format!("Реквизит{at}"), kind);
        }
        base.define(object);
    }
    let stand = Stand::on(&bench.database_server, binary, base).await?;
    stand.with_settings(SETTINGS).run(&["sync"]).await.expect_code(0);
    stand.make_empty_tables().await?;
    let mut times = Vec::new();
    for _ in 0..2 {
        let start = Instant::now();
        stand.with_settings(VIEWS).run(&["sync"]).await.expect_code(0);
        times.push(start.elapsed());
    }
    let [views, functions] =
        ["not is_function", "is_function"].map(|it| format!("onecdc.onecdc_views where {it}"));
    let (views, functions) = (stand.db.count(&views).await, stand.db.count(&functions).await);
    ensure!(views > OBJECTS && stand.db.count("Документ.Все").await == 0);
    println!(
        "{OBJECTS} objects: {views} views and {functions} functions. The next sync took {:.1?}",
        times[1]
    );
    let seconds = times[0].as_secs_f64();
    judge("seconds of the sync that makes them", seconds, "under 60", seconds < 60.0);
    Ok(())
}

pub(super) async fn totals(bench: &Bench, binary: &Path, rows: usize) -> Result<()> {
    let stand = Stand::on(&bench.database_server, binary, Base::trading()).await?;
    Workload::new(&stand.base, 1).seed_sales(rows);
    let onecdc = stand.with_settings(SETTINGS);
    onecdc.run(&["load", SALES]).await.expect_code(0);
    println!("A register of {rows} movements");
    let mut seconds = Vec::new();
    for arguments in [&["verify"][..], &["verify", "--totals"]] {
        stand.base.reset_stats();
        onecdc.run(arguments).await.expect_code(0);
        let cost = stand.base.stats().cost;
        println!(
            "  {}: {:.1} seconds of 1C, {} requests",
            arguments.join(" "),
            cost.seconds(),
            cost.requests
        );
        seconds.push(cost.seconds());
    }
    let share = seconds[1] / seconds[0];
    judge("share of a full verify", share, "at most 0.1", share <= 0.1);
    Ok(())
}
