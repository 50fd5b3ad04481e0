//! `onecdc query --check`, and the limits of the compiler.

use std::fs;

use onecdc_query::language::{Options, Purpose, Query};
use onecdc_query::{Model, Stored};
use onecdc_sim::Base;
use onecdc_tests::world;
use onecdc_tests::{Database, Stand, recordings};
use serde_json::{Value, json};

#[tokio::test]
async fn a_check_needs_no_sync_and_no_values_and_lists_what_is_not_replicated() {
    let Some(stand) = Stand::new(world::base()).await else { return };
    let onecdc = stand.with_settings("");
    for (name, text) in [
        (
            "good",
            "ВЫБРАТЬ Товар.Наименование, &П.Поле ИЗ РегистрНакопления.Запасы.Остатки(&Дата, Склад В ИЕРАРХИИ (&Склады)) ГДЕ &Условие",
        ),
        (
            "table",
            "ВЫБРАТЬ Т.Код, Т.Цена ПОМЕСТИТЬ ВТ ИЗ &Таблица КАК Т; ВЫБРАТЬ Код + \"а\", СУММА(Цена) ИЗ ВТ СГРУППИРОВАТЬ ПО Код",
        ),
        ("wrong", "ВЫБРАТЬ\n  Ценна ИЗ Справочник.Товары"),
        ("unplanned", "ВЫБРАТЬ 1 / 0"),
    ] {
        fs::write(onecdc.folder().join(name), text).unwrap();
    }
    let output = onecdc.run(&["query", "--check", "good", "table"]).await.expect_code(0);
    let listed = "РегистрНакопления.Запасы, Справочник.Товары";
    assert_eq!(output.stdout, format!("good: ok. Not replicated yet: {listed}\ntable: ok\n"));

    let output = onecdc
        .run(&["query", "--json", "--check", "wrong", "table", "unplanned", "absent"])
        .await
        .expect_code(1);
    let files: Vec<Value> = serde_json::from_str(&output.stdout).unwrap();
    let error = "line 2, column 3: Справочник.Товары has no field Ценна. Did you mean Цена?";
    assert_eq!(
        files[0],
        json!({"file": "wrong", "ok": false, "error": error, "not_replicated": []})
    );
    assert_eq!((&files[1]["ok"], &files[1]["error"]), (&json!(true), &Value::Null));
    assert_eq!(
        (&files[2]["error"], &files[3]["ok"]),
        (&json!("PostgreSQL: division by zero"), &json!(false))
    );
}

#[tokio::test]
async fn every_table_of_a_recorded_configuration_passes_the_check() {
    let Some(recordings) = recordings() else { return };
    for name in ["metadata/bookkeeping-2016.xml", "trade-demo/metadata.xml"] {
        let document = fs::read(recordings.join(name)).unwrap();
        let model =
            Model::new(onecdc_odata::parse_metadata(&document).unwrap().into(), &Stored::default());
        let Some(stand) = Stand::new(Base::canned(document)).await else { return };
        let mut files = Vec::new();
        for table in model.tables() {
            let kinds = model
                .virtual_kinds(table)
                .into_iter()
                .map(|kind| format!("{table}.{}", kind.russian()));
            for name in kinds.chain([table.to_string()]) {
                files.push(files.len().to_string());
                fs::write(
                    stand.onecdc.folder().join(&files[files.len() - 1]),
                    format!("ВЫБРАТЬ РАЗЛИЧНЫЕ * ИЗ {name}"),
                )
                .unwrap();
            }
        }
        let arguments = ["query", "--check"].into_iter().chain(files.iter().map(String::as_str));
        let output = stand.onecdc.run(&Vec::from_iter(arguments)).await.expect_code(0);
        assert_eq!(output.stdout.lines().count(), files.len());
    }
}

#[tokio::test]
async fn without_subconto_their_arguments_disappear_and_the_rest_shift() {
    let Some(stand) = Stand::new(world::base()).await else { return };
    let folder = stand.onecdc.folder();
    stand.base.save_recording(folder).unwrap();
    let declared = fs::read_to_string(folder.join("metadata.xml")).unwrap();
    stand.base.set_metadata(String::from_iter(
        declared
            .lines()
            .filter(|it| !it.contains("<Property Name=\"ExtDimension") || it.contains("Types\"")),
    ));
    let query = |arguments| {
        format!("ВЫБРАТЬ СуммаОстаток ИЗ РегистрБухгалтерии.Хозрасчетный.Остатки({arguments})")
    };
    fs::write(folder.join("three"), query(", ИСТИНА, Счет.Код = \"60\"")).unwrap();
    fs::write(folder.join("four"), query(", ИСТИНА, , ИСТИНА")).unwrap();
    let output =
        stand.onecdc.run(&["query", "--check", "three", "four"]).await.expect_code(1).stdout;
    assert!(output.starts_with("three: ok") && output.ends_with("takes 3 arguments\n"), "{output}");
}

fn compile(text: &str, options: &Options) -> Result<String, String> {
    let model = Model::new(Default::default(), &Stored::default());
    let compiled = Query::parse(text).and_then(|query| query.compile(&model, options));
    compiled.map(|it| it.sql).map_err(|error| error.to_string())
}

#[test]
fn size_and_nesting_are_limited_and_the_limits_fit_a_thread_s_stack() {
    let nested = |open: &str, inner: &str, close: &str, depth| {
        format!("ВЫБРАТЬ {}{inner}{}", open.repeat(depth), close.repeat(depth))
    };
    let options = Options::new(Purpose::Run);
    for (open, inner, close, deepest) in [
        ("(", "1", ")", 62),
        ("НЕ ", "ИСТИНА", "", 62),
        ("ВЫБОР КОГДА ИСТИНА ТОГДА ", "1", " КОНЕЦ", 62),
        ("ЛОЖЬ ИЛИ ИСТИНА И 1 = 1 + 1 * ВЫБОР КОГДА ", "ИСТИНА", " ТОГДА 1 КОНЕЦ", 60),
        ("1 + 1 * Окр(", "1", ")", 62),
        ("* ИЗ (ВЫБРАТЬ ", "1", ") Т", 31),
        ("ИСТИНА В (ВЫБРАТЬ ", "ИСТИНА", ")", 30),
    ] {
        assert_eq!(compile(&nested(open, inner, close, deepest), &options).err(), None, "{open}");
        let error = compile(&nested(open, inner, close, 100), &options).unwrap_err();
        assert!(error.contains("deeper than the limit of 64"), "{error}");
    }
    let sums = Vec::from_iter((0..=1000).map(|number| format!("СУММА({number}) = 0")));
    for (text, expected) in [
        (nested("1 + ", "1", "", 500), "limit of 500 terms"),
        (nested("1, ", "1", "", 400), "limit of 400 fields"),
        (
            nested("", "1 УПОРЯДОЧИТЬ ПО NULL", ", NULL", 400),
            "ordered by more than the limit of 400",
        ),
        (nested("", &sums.join(" ИЛИ "), "", 0), "limit of 1000 keys and aggregates"),
        (nested("А.", "А", "", 16), "limit of 16 names"),
        (nested(" ", "1", "", 1 << 20), "limit of 1 MB"),
        (nested("КОНЕЦПЕРИОДА(", "ДАТАВРЕМЯ(2026, 1, 1)", ", ДЕКАДА)", 30), "limit of 4 MB"),
    ] {
        let error = compile(&text, &options).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_chain_of_queries_does_not_multiply_an_expression_in_postgresql_s_plan() {
    let Some(db) = Database::fresh().await else { return };
    let first = "ВЫБРАТЬ СУММА(1) КАК А";
    let step = |at: usize| format!("ВЫБРАТЬ А + А КАК А ПОМЕСТИТЬ Т{} ИЗ Т{at};", at + 1);
    let batch =
        format!("{first} ПОМЕСТИТЬ Т0; {} ВЫБРАТЬ А ИЗ Т15", String::from_iter((0..15).map(step)));
    let nested = format!("{}{first}{}", "ВЫБРАТЬ А + А КАК А ИЗ (".repeat(15), ") Т".repeat(15));
    for text in [batch, nested] {
        let sql = compile(&text, &Options::new(Purpose::Run)).unwrap();
        assert!(db.rows(&format!("explain verbose {sql}")).await.concat().len() < 100_000);
        assert_eq!(db.text(&sql).await, "32768");
    }
}

#[tokio::test]
async fn the_classes_and_standard_fields_have_their_russian_names() {
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    stand.onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
    stand.onecdc.run(&["load", "DocumentJournal_Заказы"]).await.expect_code(0);
    let typed = "ВЫБРАТЬ Тип ИЗ ЖурналДокументов.Заказы ГДЕ Тип = ТИП(Документ.ЗаказКлиента)";
    let output = stand.onecdc.run(&["query", "--csv", typed]).await.expect_code(0);
    assert_eq!(output.stdout, "Тип\nDocument_ЗаказКлиента\n");

    let batch = "ВЫБРАТЬ Владелец, Родитель, ЭтоГруппа, ВерсияДанных ИЗ Справочник.Файлы_Вложения;
        ВЫБРАТЬ Ссылка, Номер, Дата, Проведен ИЗ ЖурналДокументов.Заказы;
        ВЫБРАТЬ КоличествоДт, КоличествоКт ИЗ РегистрБухгалтерии.Хозрасчетный;
        ВЫБРАТЬ ВидРасчета ИЗ РегистрРасчета.Начисления, ПланВидовРасчета.Начисления КАК П;
        ВЫБРАТЬ ТипЗначения, Порядок ИЗ ПланВидовХарактеристик.ВидыСубконто, ПланСчетов.Хозрасчетный;
        ВЫБРАТЬ Стартован, Выполнена ИЗ БизнесПроцесс.Согласование, Задача.ЗадачаИсполнителя;
        ВЫБРАТЬ НомерПринятого, Значение ИЗ ПланОбмена.Филиалы, Константа.ОсновнаяВалюта";
    fs::write(stand.onecdc.folder().join("names"), batch).unwrap();
    stand.onecdc.run(&["query", "--check", "names"]).await.expect_code(0);
}

#[tokio::test]
async fn cyrillic_is_folded_in_a_database_whose_locale_cannot() {
    let Some(db) = Database::fresh().await else { return };
    let mut options = Options::new(Purpose::Run);
    options.knows_cyrillic = false;
    let sql = compile("ВЫБРАТЬ \"ЁЖ Ґ\" = \"ёж ґ\", ВРег(\"ёж\"), \"ЁЖ\" ПОДОБНО \"ё_\"", &options)
        .unwrap();
    assert_eq!(db.text(&sql.replace("'::text", "'::text collate \"C\"")).await, "t|ЁЖ|t");
}
