//! Each function against the simulator's virtual table, which shares no code with it.

use std::collections::BTreeMap;

use onecdc_core::Number;
use onecdc_sim::SALES;
use onecdc_tests::{SCHEMA, Stand};
use serde_json::Value;

use crate::shop::*;

/// OData's words in the names of columns, each before those that it contains.
const WORDS: [(&str, &str); 17] = [
    ("_Key", ""),
    ("_Type", "_Тип"),
    ("Opening", "Начальный"),
    ("Closing", "Конечный"),
    ("Balance", "Остаток"),
    ("Turnover", "Оборот"),
    ("Receipt", "Приход"),
    ("Expense", "Расход"),
    ("Account", "Счет"),
    ("Dr", "Дт"),
    ("Cr", "Кт"),
    ("Period", "Период"),
    ("Recorder", "Регистратор"),
    ("LineNumber", "НомерСтроки"),
    ("Active", "Активность"),
    ("StandardODATA.", ""),
    ("Edm.", ""),
];

type Row = BTreeMap<String, String>;

#[tokio::test]
async fn on_random_movements_each_function_equals_the_virtual_table_of_1c() {
    let (shop, mut random) = (Shop::new(), fastrand::Rng::with_seed(20));
    (0..25).for_each(|_| shop.trade(&mut random));
    for date in moments() {
        let mut price =
            |item| shop.item(item).set("Цена", random.u8(..)).set("Active", random.u8(..4) > 0);
        shop.post(PRICES, &date, [price(0), price(1)]);
    }
    let Some((stand, onecdc)) = shop.loaded("").await else { return };
    // Rows that are gone, and rows that came by the feed.
    for register in [STOCK, DEBTS, SALES, POSTINGS, PRICES] {
        shop.base.keys(register).iter().step_by(5).for_each(|set| shop.base.delete(set));
    }
    (0..10).for_each(|_| shop.trade(&mut random));
    sync(&onecdc).await;

    let dates = Vec::from_iter(moments().into_iter().map(Some).chain([None]));
    let mut compared = 0;
    for date in &dates {
        let moment = [("Period", date.clone())];
        let other = random.choice(&dates).unwrap().clone();
        let (start, end) = match (date.clone(), other) {
            (Some(one), Some(other)) if one > other => (Some(other), Some(one)),
            pair => pair,
        };
        let interval = [("StartPeriod", start), ("EndPeriod", end)];
        for register in [STOCK, DEBTS, POSTINGS] {
            compared += compare(&stand, register, ("Balance", "Остатки"), &moment).await;
            compared +=
                compare(&stand, register, ("BalanceAndTurnovers", "ОстаткиИОбороты"), &interval)
                    .await;
        }
        for register in [STOCK, DEBTS, SALES, POSTINGS] {
            compared += compare(&stand, register, ("Turnovers", "Обороты"), &interval).await;
        }
        // The simulator has no turnovers by pairs of accounts, but their sides must add up to those.
        let [from, to] = interval.each_ref().map(|it| argument(&it.1));
        for side in ["Дт", "Кт"] {
            let sums = async |account: &str, sum: &str, table: &str| {
                let query = format!(
                    "select {account}, sum({sum})::float8 from {table}.Хозрасчетный({from}, {to})
                     where {account} is not null group by 1 having sum({sum}) <> 0 order by 1"
                );
                stand.db.rows(&query).await
            };
            let expected = sums("Счет", &format!("СуммаОборот{side}"), "Обороты").await;
            let account = format!("Счет{side}");
            assert_eq!(sums(&account, "СуммаОборот", "ОборотыДтКт").await, expected);
            assert_eq!(sums(&account, "Сумма", "ДвиженияССубконто").await, expected);
        }
        for set in [&format!("{PRICES}_RecordType"), RATES] {
            compared += compare(&stand, set, ("SliceLast", "СрезПоследних"), &moment).await;
            compared += compare(&stand, set, ("SliceFirst", "СрезПервых"), &moment).await;
        }
    }
    assert!(compared > 500, "only {compared} rows were compared");
}

/// Gives how many rows both have.
#[allow(deprecated, reason = "ring is the provider that the workspace uses")]
async fn compare(
    stand: &Stand,
    set: &str,
    (english, russian): (&str, &str),
    dates: &[(&str, Option<String>)],
) -> usize {
    let given = dates
        .iter()
        .filter_map(|(name, date)| Some(format!("{name}=datetime'{}'", date.as_ref()?)));
    let url = format!(
        "{}/{set}/{english}({})?$format=json",
        stand.server.url(SCHEMA),
        Vec::from_iter(given).join(",")
    );
    rustls::crypto::ring::default_provider().install_default().ok();
    let reply =
        reqwest::Client::builder().no_proxy().build().unwrap().get(&url).send().await.unwrap();
    let reply: Value =
        serde_json::from_str(&reply.error_for_status().unwrap().text().await.unwrap()).unwrap();
    let mut theirs = Vec::from_iter(reply["value"].as_array().unwrap().iter().map(row));

    let arguments = dates.iter().map(|it| argument(&it.1));
    let name = set.split('_').nth(1).unwrap();
    let query = format!("select * from {russian}.{name}({})", Vec::from_iter(arguments).join(", "));
    let mut ours = Vec::from_iter(stand.db.json(&query).await.iter().map(row));
    ours.iter_mut()
        .for_each(|it| it.retain(|name, _| !name.ends_with("_Имя") && !name.ends_with("_Ссылка")));
    ours.sort();
    theirs.sort();
    assert_eq!(ours, theirs, "{query}");
    ours.len()
}

fn argument(date: &Option<String>) -> String {
    date.as_ref().map_or("null".to_owned(), |date| format!("'{date}'"))
}

fn row(json: &Value) -> Row {
    let cell = |(name, value): (&String, &Value)| {
        let text = match value {
            Value::Null => String::new(),
            Value::String(text) if *text == uuid::Uuid::nil().to_string() => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        (
            translated(name),
            Number::parse(&text).map_or_else(|| translated(&text), |it| it.to_string()),
        )
    };
    json.as_object().unwrap().iter().map(cell).collect()
}

fn translated(text: &str) -> String {
    WORDS.iter().fold(text.to_owned(), |text, (english, russian)| text.replace(english, russian))
}
