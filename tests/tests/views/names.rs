//! Every class and every name gets a view that can be read.

use std::fs;

use onecdc_core::ChangeSource;
use onecdc_odata::Client;
use onecdc_sim::{Base, ITEMS, Object, Record, Type};
use onecdc_tests::{SCHEMA, Stand, recordings};

use crate::shop::*;

/// Selects every column of every view and function, and gives how many views there are.
async fn select_from_all(stand: &Stand) -> usize {
    let listed = "select format('%I.%I%s', schema_name, name, case when is_function then '()' end)
        from onecdc.onecdc_views where schema_name <> 'onecdc_views'";
    let all = stand.db.rows(listed).await;
    for name in &all {
        stand.db.execute(&format!("select * from {name}")).await;
    }
    all.iter().filter(|name| !name.ends_with("()")).count()
}

async fn tables(stand: &Stand) -> usize {
    stand.db.count("pg_tables where schemaname = 'onecdc' and tablename not like 'onecdc%'").await
}

#[tokio::test]
async fn each_table_of_the_recorded_metadata_has_a_view() {
    let Some(folder) = recordings() else { return };
    let bookkeeping = Base::canned(fs::read(folder.join("metadata/bookkeeping-2016.xml")).unwrap());
    for base in [Base::recording(folder.join("trade-demo")).unwrap(), bookkeeping] {
        let Some(stand) = Stand::new(base).await else { return };
        let onecdc = with_views(&stand, "automatic_full_load = false");
        sync(&onecdc).await;
        let declared = stand.make_empty_tables().await.unwrap();
        sync(&onecdc).await;
        // One more lists all documents.
        assert_eq!((tables(&stand).await, select_from_all(&stand).await), (declared, declared + 1));
    }
}

#[tokio::test]
async fn every_class_has_its_standard_names() {
    let Some(stand) = Stand::new(Base::every_class()).await else { return };
    with_views(&stand, "subconto = true").run(&["load", "--all"]).await.expect_code(0);
    assert_eq!(select_from_all(&stand).await, tables(&stand).await + 1);
    for (query, expected) in [
        (
            "Родитель_Имя, Владелец_Имя, Содержимое from Справочник.Файлы_Вложения where not ЭтоГруппа",
            "Сканы|Ромашка & Ко|0J/RgNC40LLQtdGC",
        ),
        ("СчетДт_Имя, СчетКт_Имя, КоличествоКт from РегистрБухгалтерии.Хозрасчетный", "62|90|2"),
        (
            "Субконто1_Имя, СуммаОстатокКт from Остатки.Хозрасчетный() where Счет_Имя = '90'",
            "Стол|2501",
        ),
        (
            "count(ВидСубконто), bool_or(ТолькоОбороты) from ПланСчетов.Хозрасчетный_ВидыСубконто",
            "2|f",
        ),
        (
            "ВидРасчета_Имя is null, ПериодРегистрации::date, Сторно from РегистрРасчета.Начисления",
            "t|2025-03-01|f",
        ),
        (
            "Проведен, Ссылка_Имя from ЖурналДокументов.Заказы",
            "t|ЗаказКлиента 000000001 от 14.03.2025 10:30:00",
        ),
        (
            "Выполнена, БизнесПроцесс_Имя from Задача.ЗадачаИсполнителя",
            "f|Согласование 000000001 от 14.03.2025 10:30:00",
        ),
        ("Курс from СрезПоследних.КурсыВалют() where Валюта = 'USD'", "87.5"),
    ] {
        assert_eq!(stand.db.text(&format!("select {query}")).await, expected, "{query}");
    }
}

#[tokio::test]
async fn long_names_work_as_typed_and_never_read_another() {
    const LONG: &str = "ОтчетКомиссионераОПродажахТоваров";
    let base = Base::trading();
    let [object, rival] =
        ["Catalog_{}Опт", "Catalog_{}Розница"].map(|name| name.replace("{}", LONG));
    let fields = [(LONG, Type::Reference(ITEMS)), ("GTIN", Type::String), ("select", Type::String)];
    base.define(Object::new(&object).attributes(&fields));
    let item = base.put(ITEMS, named("Стол"));
    base.put(&object, Record::new().set(&format!("{LONG}_Key"), item.guid()).set("GTIN", "46"));
    let Some(stand) = Stand::new(base.clone()).await else { return };
    let onecdc = with_views(&stand, "");
    sync(&onecdc).await;
    let typed = format!("select {LONG}, GTIN from Справочник.{LONG}Опт");
    assert_eq!(stand.db.text(&typed).await, format!("{}|46", item.guid()));
    let given = async |end| {
        stand
            .db
            .text(&format!("select name from onecdc.onecdc_view_names where subject like '%{end}'"))
            .await
    };
    let presentation = format!("select {} from Справочник.", given("_Имя").await);
    assert_eq!(stand.db.text(&format!("{presentation}{LONG}Опт")).await, "Стол");

    base.define(Object::new(&rival));
    onecdc.run(&["load", &rival]).await.expect_code(0);
    expect_error(&stand, &typed, "does not exist").await;
    let renamed = format!("{presentation}{}", given("Опт").await);
    base.remove(&rival);
    onecdc.run(&["load", "--all"]).await.expect_code(0);
    assert_eq!(stand.db.text(&renamed).await, "Стол");
}

#[tokio::test]
async fn names_stay_names_whatever_they_contain() {
    const NAME: &str = r#"a"b'c\d$$; drop table x; --%s@.{{ e }}"#;
    let escaped = NAME.replace('"', "&quot;");
    let entity = |name: &str, key: &str, more: &str| {
        format!(
            r#"<EntityType Name="{name}"><Key><PropertyRef Name="{key}"/></Key>{more}</EntityType>"#
        )
    };
    let property = |name: &str, kind| format!(r#"<Property Name="{name}" Type="Edm.{kind}"/>"#);
    let composite = property(&escaped, "String") + &property(&format!("{escaped}_Type"), "String");
    let document = property("Ref_Key", "Guid") + &property("Number", "String") + &composite;
    let entities = entity(&format!("Document_{escaped}"), "Ref_Key", &document)
        + &entity(
            &format!("InformationRegister_{escaped}"),
            "Period",
            &(property("Period", "DateTime") + &composite),
        );
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let client = Client::builder(&stand.server.url(SCHEMA)).build().unwrap();
    let usual = client.fetch_metadata().await.unwrap();
    let usual = String::from_utf8(usual.to_vec()).unwrap();
    stand.base.set_metadata(usual.replacen("<EntityType ", &format!("{entities}<EntityType "), 1));
    let onecdc = with_views(&stand, "");
    sync(&onecdc).await;
    stand.make_empty_tables().await.unwrap();
    let quoted = format!("\"{}\"", NAME.replace('"', "\"\""));
    let table = format!("onecdc.\"Document_{}", &quoted[1..]);
    let fill = format!(
        r#"insert into {table} ("Ref_Key", "Number", is_deleted_or_empty) values (gen_random_uuid(), '1', false)"#
    );
    stand.db.execute(&fill).await;
    sync(&onecdc).await;
    assert_eq!(select_from_all(&stand).await, tables(&stand).await + 1);
    assert_eq!(
        stand.db.text(&format!("select Ссылка_Имя, {quoted} from Документ.{quoted}")).await,
        format!("{NAME} 1|NULL")
    );
    let dbt = onecdc.run(&["objects", "--dbt"]).await.expect_code(0).expect_log("dbt cannot take");
    assert!(!dbt.stdout.contains("{{"));
}
