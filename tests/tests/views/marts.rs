//! Marts over the views and functions.

use std::fs;

use onecdc_sim::{Record, Type};
use onecdc_tests::Stand;

use crate::shop::*;

/// Each with its key.
const MARTS: [(&str, &str); 12] = [
    (
        "Ссылка",
        "select Ссылка, Ссылка_Имя, Контрагент_Имя, Основание_Имя from Документ.ЗаказКлиента",
    ),
    ("Ссылка", "select * from Документ.Все"),
    ("Регистратор, НомерСтроки", "select * from РегистрНакопления.ТоварыНаСкладах"),
    (
        "Товар",
        "select Номенклатура_Имя as Товар, sum(Сумма) from РегистрНакопления.Продажи where Активность group by 1",
    ),
    ("Номенклатура, Склад", "select * from Остатки.ТоварыНаСкладах()"),
    (
        "Товар",
        "select Номенклатура_Имя as Товар, sum(ВНаличииОстаток) from Остатки.ТоварыНаСкладах('2026-02-01') group by 1",
    ),
    (
        "Контрагент, Сделка, Сделка_Тип",
        "select * from ОстаткиИОбороты.РасчетыСКлиентами('2026-01-01', '2026-02-01')",
    ),
    ("Номенклатура, Контрагент", "select * from Обороты.Продажи('2026-01-01', '2026-02-01')"),
    (
        "Номенклатура",
        "select Номенклатура, Номенклатура_Имя, Цена from СрезПоследних.ЦеныНоменклатуры()",
    ),
    ("Период", "select * from СрезПервых.Ставки('2026-01-01')"),
    (
        "Счет, Склад, Валюта, Субконто1, Субконто2",
        "select * from ОстаткиИОбороты.Хозрасчетный('2026-01-01', '2026-02-28')",
    ),
    (
        "Дебет, Кредит",
        "select СчетДт_Имя as Дебет, СчетКт_Имя as Кредит, sum(СуммаОборот) from ОборотыДтКт.Хозрасчетный() group by 1, 2",
    ),
];

#[tokio::test]
async fn marts_over_views_and_functions_are_incremental_and_right() {
    // Subconto have the most complex SQL where several charts may hold their kinds.
    let (shop, mut random) = (Shop::with_kinds_in(KINDS, false), fastrand::Rng::with_seed(7));
    shop.add_chart(ANALYTICS, named("Проекты"));
    (0..10).for_each(|_| shop.trade(&mut random));
    let Some((stand, _)) = shop.loaded("subconto = true").await else { return };
    let onecdc = with_views(&stand, "subconto = true\n[marts]");
    let folder = onecdc.folder().join("marts");
    fs::create_dir(&folder).unwrap();
    for (at, (key, query)) in MARTS.iter().enumerate() {
        fs::write(folder.join(format!("m{at}.sql")), format!("-- key: {key}\n{query}")).unwrap();
    }
    let explained = onecdc.run(&["marts", "explain"]).await.expect_code(0).stdout;
    assert_eq!(explained.matches("is kept incrementally").count(), MARTS.len(), "{explained}");

    // A mart is built once more if a later one widens the images of a table that both read.
    sync(&onecdc).await;
    sync(&onecdc).await;
    for (round, date) in moments().iter().enumerate().take(3) {
        shop.trade(&mut random);
        shop.post(PRICES, date, [shop.item(round % 2).set("Цена", round)]);
        shop.base.update(&shop.items[round % 3], named(&format!("Товар {round}")));
        shop.base
            .update(&shop.accounts[1], Record::new().set("Type", ["Active", "Passive"][round % 2]));
        [STOCK, DEBTS, POSTINGS].iter().for_each(|it| shop.base.delete(&shop.base.keys(it)[0]));
        if round == 2 {
            shop.base.alter(STOCK, |stock| stock.resource("Вес", Type::Number));
            shop.post(STOCK, date, [shop.stock("Receipt", 0, 1).set("Вес", 5)]);
        }
        let log = onecdc.run(&["sync", "--until-empty"]).await.expect_code(0).stderr;
        let is_anew = log.contains(" built ") || log.contains(" recomputed ");
        assert_eq!(is_anew, round == 2, "{log}");
        for (at, (_, query)) in MARTS.iter().enumerate() {
            let [mut kept, mut expected] =
                [stand.db.rows(&format!("table marts.m{at}")).await, stand.db.rows(query).await];
            kept.sort();
            expected.sort();
            assert_eq!(kept, expected, "round {round}: {query}");
        }
    }
}

#[tokio::test]
async fn a_mart_takes_no_partial_sum_and_follows_a_resource_that_is_retyped() {
    const DAY: &str = "2026-01-10T00:00:00";
    let shop = Shop::new();
    shop.base.alter(STOCK, |stock| stock.resource("ВНаличии", Type::Int64));
    let receipt = |amount| [shop.stock("Receipt", 0, 0).set("ВНаличии", amount)];
    shop.post(STOCK, DAY, receipt("10"));
    let Some(stand) = Stand::new(shop.base.clone()).await else { return };
    let onecdc = with_views(&stand, "[marts]");
    let (folder, stock) =
        (onecdc.folder().join("marts"), "select ВНаличииОстаток from marts.stock");
    fs::create_dir(&folder).unwrap();
    let query = "select Номенклатура, ВНаличииОстаток from Остатки.ТоварыНаСкладах()";
    fs::write(folder.join("stock.sql"), format!("-- key: Номенклатура\n{query}")).unwrap();
    sync(&onecdc).await;

    shop.post(STOCK, DAY, receipt("1"));
    let unfit = shop.post(STOCK, DAY, receipt("много"));
    onecdc.run(&["sync"]).await.expect_log("partial result");
    assert_eq!(stand.db.text(stock).await, "10");

    shop.base.delete(&unfit);
    shop.base.alter(STOCK, |stock| stock.resource("ВНаличии", Type::Number));
    shop.post(STOCK, DAY, receipt("0.5"));
    onecdc.run(&["objects"]).await.expect_code(0);
    sync(&onecdc).await;
    assert_eq!(stand.db.text(stock).await, "11.5");
}
