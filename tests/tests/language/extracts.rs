//! Extracts with `rule`.

use onecdc_tests::Stand;
use onecdc_tests::world::{base, guid, replicated};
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

#[tokio::test]
async fn a_new_rule_finds_the_extracts_that_have_its_data_under_another_name() {
    const EXTRACTS: [(&str, &str); 12] = [
        ("quantity", "ВЫБРАТЬ КоличествоОстаток ИЗ РегистрНакопления.Запасы.Остатки"),
        ("sum", "ВЫБРАТЬ СуммаКонечныйОстаток ИЗ РегистрНакопления.Запасы.ОстаткиИОбороты"),
        ("sum_from_1c", "AccumulationRegister_Запасы/Balance"),
        ("sum_in_latin", "AccumulationRegister_Zapasy/Balance"),
        ("subconto", "ВЫБРАТЬ Субконто1 ИЗ РегистрБухгалтерии.Хозрасчетный.Остатки"),
        ("opposite", "ВЫБРАТЬ КорСубконто1 ИЗ РегистрБухгалтерии.Хозрасчетный.Обороты"),
        ("debit", "ВЫБРАТЬ СубконтоДт1 ИЗ РегистрБухгалтерии.Хозрасчетный.ДвиженияССубконто"),
        ("subconto_from_1c", "AccountingRegister_Хозрасчетный/RecordsWithExtDimensions"),
        ("account", "ВЫБРАТЬ КорСчет ИЗ РегистрБухгалтерии.Хозрасчетный.Обороты"),
        ("lines", "ВЫБРАТЬ Количество ИЗ Документ.Заказ.Товары"),
        ("lines_from_1c", "Document_Заказ_Товары"),
        ("orders", "ВЫБРАТЬ Номер ИЗ Документ.Заказ"),
    ];
    let Some((stand, onecdc)) = replicated("").await else { return };
    let mut extracts = String::new();
    for (name, text) in EXTRACTS {
        let is_rule = text.starts_with("ВЫБРАТЬ");
        let (key, value) = if is_rule { ("rule", name) } else { ("query", text) };
        extracts += &format!("[extracts.{name}]\n{key} = '{value}'\n");
    }
    let extracting = stand.with_settings(&format!("subconto = true\n{extracts}"));
    for (name, text) in EXTRACTS {
        fs::write(extracting.folder().join(name), text).unwrap();
    }
    for (name, _) in EXTRACTS {
        extracting.run(&["jobs", "run", name]).await.expect_code(0);
    }
    onecdc.run(&["status"]).await.expect_code(0);

    let mut found = Vec::new();
    for rules in [
        "subconto = true\nhash = ['*_Запасы.Сумма']\nhash_key = '0123456789abcdef'",
        "exclude = ['Document_Заказ.Товары']",
        "subconto = true\nexclude = ['Document_Заказ', 'AccountingRegister_*.ExtDimensionsDr']",
        "subconto = true\nexclude = ['*.AccountCr']",
    ] {
        let onecdc = stand.with_settings(rules);
        onecdc.run(&["sync"]).await;
        let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
        let is_named = |name: &&str| status.contains(&format!(r#"update "extracts"."{name}" set"#));
        found.push(Vec::from_iter(EXTRACTS.iter().map(|it| it.0).filter(is_named)).join(" "));
    }
    let expected = [
        "sum sum_from_1c sum_in_latin",
        "subconto opposite debit lines lines_from_1c",
        "subconto opposite debit subconto_from_1c lines lines_from_1c orders",
        "subconto_from_1c account",
    ];
    assert_eq!(found, expected);

    let rules = "subconto = true\nexclude = ['*.ExtDimensionsDr']\nhash = ['*.ExtDimensionsCr']\n\
        hash_key = '0123456789abcdef'\n[extracts.guarded]";
    let onecdc = stand.with_settings(&format!("{rules}\nquery = '{}'", EXTRACTS[7].1));
    onecdc.run(&["sync"]).await;
    onecdc.run(&["jobs", "run", "guarded"]).await.expect_code(0);
    let stored = r#"select max(length("ExtDimensionCr1")), bool_or(to_jsonb(it) ? 'ExtDimensionDr1')
        from extracts.guarded as it"#;
    assert_eq!(stand.db.text(stored).await, "64|f");
}

#[tokio::test]
async fn a_new_rule_finds_the_extract_of_a_section_that_is_not_replicated() {
    let Some(stand) = Stand::new(base()).await else { return };
    let settings = "[extracts.lines]\nquery = 'Document_Заказ_Товары'";
    let with = |rule| stand.with_settings(&format!("include = ['Catalog_*']\n{rule}\n{settings}"));
    with("").run(&["jobs", "run", "lines"]).await.expect_code(0);
    let onecdc = with("exclude = ['Document_Заказ']");
    onecdc.run(&["sync"]).await;
    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    assert!(status.contains(r#"update "extracts"."lines" set "Kolichestvo""#), "{status}");
}
