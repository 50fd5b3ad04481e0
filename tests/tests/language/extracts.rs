//! Extracts with `rule`.

use onecdc_tests::world::{guid, replicated};
use std::fs;

const RULE: &str =
    "ВЫБРАТЬ Товар.Наименование КАК Товар, КоличествоОстаток КАК Остаток, &Вчера КАК День
    ИЗ РегистрНакопления.Запасы.Остатки(&Дата, Склад В (&Склады))
    ГДЕ КоличествоОстаток > &Порог И Товар.Поставщик.Код В (&Коды)";

#[tokio::test]
async fn a_rule_runs_on_the_replica_with_the_dates_modes_and_records_of_any_extract() {
    let Some((stand, _)) = replicated("").await else { return };
    let with = |keys: &str, rule: &str| {
        let onecdc = stand.with_settings(&format!(
            "subconto = true\n[extracts.stock]\nrule = 'stock.sdbl'\n{keys}"
        ));
        fs::write(onecdc.folder().join("stock.sdbl"), rule).unwrap();
        onecdc
    };
    let params = format!(
        "mode = 'archive'\ntimezone = 'UTC'\nparams = {{ 'Дата' = 2026-02-01, 'Вчера' = '{{today - 1d}}', 'Склады' = ['{}'], 'Порог' = 0.5, 'Коды' = [''] }}",
        guid("Главный")
    );
    let onecdc = with(&params, RULE);
    let untouched = format!("{:?}", stand.base.stats());
    for _ in 0..2 {
        onecdc.run(&["jobs", "run", "stock"]).await.expect_code(0);
    }
    assert_eq!(format!("{:?}", stand.base.stats()), untouched);
    let rows = |table| {
        format!(
            "select source, run_id, \"Tovar\", \"Ostatok\", (extracted_on at time zone 'UTC') - \"Den\" between '1 day' and '49 hours' from extracts.{table}"
        )
    };
    assert_eq!(stand.db.rows(&rows("stock")).await, ["onecdc|2|Стол|8|t"]);
    assert_eq!(stand.db.rows(&rows("stock_history")).await, ["onecdc|1|Стол|8|t"]);

    let report = with("", "ВЫБРАТЬ Код ИЗ Справочник.Сейфы")
        .run(&["jobs", "run", "stock"])
        .await
        .expect_code(1)
        .stdout;
    assert!(report.contains("Справочник.Сейфы is not replicated"), "{report}");
    assert_eq!(stand.db.count("extracts.stock").await, 1);

    for (keys, rule, error) in [
        ("", "ВЫБРАТЬ\n(1", "stock.sdbl: line 2, column 3: expected `)`"),
        ("query = 'Catalog_Товары'", RULE, "give either `query`"),
        ("params = { 'Дата' = '{вчера}' }", RULE, "{вчера} is not a date"),
    ] {
        with(keys, rule).run(&["jobs", "run", "stock"]).await.expect_code(2).expect_log(error);
    }
}

#[tokio::test]
async fn a_new_rule_for_personal_data_finds_the_earlier_rows_of_a_rule() {
    let Some((stand, _)) = replicated("").await else { return };
    let with = |exclude: &str| {
        let onecdc = stand.with_settings(&format!(
            "subconto = true\nexclude = [{exclude}]\n[extracts.payers]\nrule = 'rule'"
        ));
        fs::write(
            onecdc.folder().join("rule"),
            "ВЫБРАТЬ \"ИНН \" + Контрагент.ИНН КАК Payer ИЗ Документ.Приход",
        )
        .unwrap();
        onecdc
    };
    with("").run(&["jobs", "run", "payers"]).await.expect_code(0);
    for (exclude, is_found) in
        [("'Catalog_Товары.Артикул'", false), ("'Catalog_Контрагенты.ИНН'", true)]
    {
        with(exclude).run(&["sync"]).await;
        let status = with(exclude).run(&["status", "--json"]).await.stdout;
        assert_eq!(status.contains("\\\"Payer\\\""), is_found, "{status}");
    }
}
