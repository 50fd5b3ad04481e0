//! `marts/NAME.sdbl`.

use std::fs;

use onecdc_sim::{Base, NODE, Object, PLAN, Record, Type, Workload};
use onecdc_tests::world::{self, GOODS, ORDERS, STOCK, key, movement};
use onecdc_tests::{Program, Stand};
use serde_json::Value;

/// Each is kept incrementally.
const MARTS: [(&str, &str); 7] = [
    (
        "stock",
        "// key: Товар\nВЫБРАТЬ Номенклатура.Наименование КАК Товар, СУММА(КоличествоОборот) КАК Оборот ИЗ РегистрНакопления.Продажи.Обороты() СГРУППИРОВАТЬ ПО Номенклатура.Наименование",
    ),
    (
        "months",
        "// key: Период, Контрагент\n// index: Имя\nВЫБРАТЬ Период, Контрагент, Контрагент.Наименование КАК Имя, СуммаОборот ИЗ РегистрНакопления.Продажи.Обороты(, , Месяц) УПОРЯДОЧИТЬ ПО Имя",
    ),
    (
        "lines",
        "// key: Ссылка, НомерСтроки\n// param: Порог = 10\nВЫБРАТЬ Ссылка, НомерСтроки, ПРЕДСТАВЛЕНИЕ(Номенклатура) КАК Товар, Сумма / 3 КАК Треть, КОНЕЦПЕРИОДА(Ссылка.Дата, ДЕКАДА) КАК Срок ИЗ Документ.ЗаказКлиента.Товары ГДЕ Сумма > &Порог И Ссылка.Проведен",
    ),
    (
        "batch",
        "// key: Ссылка\nВЫБРАТЬ Контрагент, МАКСИМУМ(Дата) КАК Дата ПОМЕСТИТЬ ВТ ИЗ Документ.ЗаказКлиента СГРУППИРОВАТЬ ПО Контрагент;\nВЫБРАТЬ К.Ссылка, ВТ.Дата, ВТ.Контрагент ЕСТЬ NULL КАК Новый ИЗ Справочник.Контрагенты КАК К ЛЕВОЕ СОЕДИНЕНИЕ ВТ ПО ВТ.Контрагент = К.Ссылка",
    ),
    (
        "recorders",
        "// key: ДокументКоторыйЗаписалЭтиДвиженияВРегистр\nВЫБРАТЬ Регистратор КАК ДокументКоторыйЗаписалЭтиДвиженияВРегистр, Регистратор.Номер, СУММА(Сумма) КАК Сумма ИЗ РегистрНакопления.Продажи СГРУППИРОВАТЬ ПО Регистратор",
    ),
    (
        "unsold",
        "// key: Ссылка\nВЫБРАТЬ Ссылка ИЗ Справочник.Номенклатура ГДЕ НЕ Ссылка В (ВЫБРАТЬ Номенклатура ИЗ Документ.ЗаказКлиента.Товары) И Наименование ПОДОБНО \"%[а-я]%\"",
    ),
    (
        "kinds",
        "// key: Ссылка, Основание\nВЫБРАТЬ Ссылка, Основание ИЗ Документ.ЗаказКлиента ОБЪЕДИНИТЬ ВЫБРАТЬ Ссылка, Цена ИЗ Справочник.Номенклатура",
    ),
];

fn save(onecdc: &Program, name: &str, text: &str) {
    fs::create_dir_all(onecdc.folder().join("marts")).unwrap();
    fs::write(onecdc.folder().join(format!("marts/{name}.sdbl")), text).unwrap();
}

#[tokio::test]
async fn a_mart_stays_equal_to_its_query_and_is_incremental() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings("[marts]");
    MARTS.iter().for_each(|(name, text)| save(&onecdc, name, text));
    let mut workload = Workload::new(&stand.base, 21);
    for steps in [150, 20, 20] {
        workload.steps(steps);
        onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
    }
    for (name, text) in MARTS {
        let sql = onecdc
            .run(&["query", "--sql", &text.replace("&Порог", "10")])
            .await
            .expect_code(0)
            .stdout;
        let rows = async |from: &str| {
            stand.db.rows(&format!("select t::text from ({from}) as t order by 1")).await
        };
        let expected = rows(sql.trim_end().trim_end_matches(';')).await;
        assert!(!expected.is_empty(), "{name}");
        assert_eq!(rows(&format!("table marts.{name}")).await, expected, "{name}");
    }
    let explained = onecdc.run(&["marts", "explain", "--json"]).await.expect_code(0).stdout;
    let explained: Vec<Value> = serde_json::from_str(&explained).unwrap();
    assert_eq!(explained.len(), MARTS.len());
    assert!(explained.iter().all(|it| it["strategy"] == "incremental"), "{explained:#?}");
}

#[tokio::test]
async fn a_dot_through_a_composite_follows_each_of_its_types_whether_they_are_few_or_many() {
    const LABELS: &str = "Catalog_Ярлыки";
    for types in [3, 7, 12] {
        let base = Base::trading();
        base.define(Object::new(LABELS).attribute("Объект", Type::Composite));
        let label = |weight: i32| {
            let object = format!("Document_Вид{weight}");
            let numbers = ["Вес", "Мест"].into_iter();
            base.define(
                numbers.fold(Object::new(&object), |it, name| it.attribute(name, Type::Number)),
            );
            let document = base.put(&object, Record::new().set("Вес", weight).set("Мест", 1));
            base.put(LABELS, Record::new().refer("Объект", &document));
            document
        };
        let documents = Vec::from_iter((1..=types).map(label));
        let Some(stand) = Stand::new(base).await else { return };
        let onecdc = stand.with_settings("[marts]");
        // With 7 types, the first field has a join for each, and the second a union.
        let query = "ВЫБРАТЬ Ссылка, Объект.Вес * Объект.Мест КАК Вес, Объект.Вес КАК Тоже ИЗ Справочник.Ярлыки";
        save(&onecdc, "weights", &format!("// key: Ссылка\n{query}"));
        let totals = "select count(*), count(Тоже), sum(Вес) from marts.weights";
        let all = types * (types + 1) / 2;
        onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
        assert_eq!(stand.db.text(totals).await, format!("{types}|{types}|{all}"));

        stand.base.delete(&documents[0]);
        stand.base.update(&documents[2], Record::new().set("Вес", 103));
        let synced = onecdc.run(&["sync", "--until-empty"]).await;
        synced.expect_code(0).expect_log("marts.weights refreshed");
        assert_eq!(stand.db.text(totals).await, format!("{types}|{}|{}", types - 1, all + 99));
    }
}

#[tokio::test]
async fn a_mart_unites_its_sources_waits_for_its_tables_and_names_its_mistakes() {
    let Some(stand) = Stand::new(world::base()).await else { return };
    let other = world::base();
    let url = stand.server.host("other", &other);
    let onecdc = stand.with_settings(&format!(
        "[sources.other]\nurl = '{url}'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]\n[marts]"
    ));
    let stock = "// Остатки\r\n// key: Товар\r\n// sources: o*\r\n// param: Склад = ЗНАЧЕНИЕ(Справочник.Склады.Главный)\r\n\
        ВЫБРАТЬ Товар.Наименование КАК Товар, КоличествоОстаток КАК Остаток ИЗ РегистрНакопления.Запасы.Остатки(, Склад = &Склад)";
    save(&onecdc, "stock", stock);
    save(&onecdc, "safes", "// key: Код\r// sources: other\rВЫБРАТЬ Код ИЗ Справочник.Сейфы");
    save(
        &onecdc,
        "safe",
        "// key: С\n// sources: other\n// params: С = Справочник.Сейфы.Сейф\nВЫБРАТЬ &С КАК С",
    );
    onecdc
        .run(&["sync", "--until-empty"])
        .await
        .expect_code(0)
        .expect_log("marts.safes waits for the table")
        .expect_log("marts.safe waits for the table");
    let rows = "select * from marts.stock order by 1, 2";
    assert_eq!(stand.db.rows(rows).await, ["onecdc|Стол|5", "other|Стол|5"]);

    let sold = movement("2026-04-01T08:00:00", "Expense", ("Стул", "Главный"), 4, 0);
    other.put(
        STOCK,
        Record::new().refer("Recorder", &key(&other, ORDERS, "З4")).rows("RecordSet", [sold]),
    );
    other.update(&key(&other, GOODS, "Стол"), Record::new().set("Description", "Парта"));
    other.put("Catalog_Сейфы", Record::new().set("Code", "7").set("PredefinedDataName", "Сейф"));
    // A process with only one of the sources leaves the mart alone.
    onecdc.run(&["sync", "--until-empty", "--source", "other"]).await.expect_code(0);
    assert_eq!(stand.db.rows(rows).await, ["onecdc|Стол|5", "other|Стол|5"]);
    assert_eq!(stand.db.rows("table marts.safes").await, ["other|7"]);
    onecdc.run(&["sync"]).await.expect_code(0);
    assert_eq!(stand.db.rows(rows).await, ["onecdc|Стол|5", "other|Парта|5", "other|Стул|-4"]);
    let explained =
        onecdc.run(&["marts", "explain", "stock", "--json"]).await.expect_code(0).stdout;
    assert_eq!(
        serde_json::from_str::<Value>(&explained).unwrap()[0]["strategy"],
        "incremental",
        "{explained}"
    );

    for (text, error) in [
        (
            stock.replace("Товар.Наименование", "Товар.Имя"),
            "stock.sdbl, line 5, column 15: Справочник.Товары has no field Имя",
        ),
        (
            stock.replace("key: Товар", "key: Склад"),
            "stock.sdbl, line 2: the query has no column Склад",
        ),
        (
            stock.replace("КАК Остаток", "КАК СуммаВзаиморасчетовНачальныйОстатокДт, 0 КАК СуммаВзаиморасчетовНачальныйОстатокКт"),
            "to the same 63 bytes",
        ),
        (stock.replace("key:", "ключ:"), "the mart has no key"),
        (stock.replace("sources: o*", "sources: shop_*"), "no source matches shop_*"),
        (stock.replace("// sources: o*", ""), "does not say which bases it reads"),
        (stock.replace("Склады.Главный", "Склады.Нет"), "has no predefined item Нет"),
    ] {
        save(&onecdc, "stock", &text);
        let output = onecdc.run(&["marts", "explain", "marts/stock.sdbl"]).await;
        assert_ne!(output.code, Some(0));
        output.expect_log(error);
    }
}

#[tokio::test]
async fn bases_whose_fields_come_in_another_order_are_not_mixed_up() {
    const BOXES: &str = "Catalog_Тара";
    let base = |fields: [&str; 2]| {
        let base = Base::trading();
        base.define(Object::new(BOXES).attributes(&fields.map(|name| (name, Type::Number))));
        base.put(BOXES, Record::new().set("Вес", 1).set("Объем", 2));
        base
    };
    let Some(stand) = Stand::new(base(["Вес", "Объем"])).await else { return };
    let other = base(["Объем", "Вес"]);
    let url = stand.server.host("other", &other);
    let onecdc = stand.with_settings(&format!(
        "[sources.other]\nurl = '{url}'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]\n[marts]"
    ));
    let query =
        |fields| format!("// key: Ссылка\n// sources: *\nВЫБРАТЬ {fields} ИЗ Справочник.Тара");
    save(&onecdc, "boxes", &query("Ссылка, Вес, Объем"));
    onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
    let rows = stand.db.rows("select source, Вес, Объем from marts.boxes order by 1").await;
    assert_eq!(rows, ["onecdc|1|2", "other|1|2"]);

    save(&onecdc, "boxes", &query("*"));
    let output = onecdc.run(&["marts", "explain", "boxes"]).await;
    assert_ne!(output.code, Some(0));
    output.expect_log("Name them in place of *");
}
