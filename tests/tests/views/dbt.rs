//! `onecdc objects --dbt`.

use std::fs;

use crate::shop::*;

#[tokio::test]
async fn sources_have_descriptions_keys_and_a_freshness_that_follows_polls() {
    let Some((stand, onecdc)) = Shop::new().loaded("").await else { return };
    let sources = onecdc.run(&["objects", "--dbt", "Document_*"]).await.expect_code(0).stdout;
    for line in [
        r#"- name: "Document_ZakazKlienta_Tovary""#,
        r#"description: "Документ.ЗаказКлиента.Товары""#,
        r#"meta: {primary_key: ["Ref_Key","LineNumber"]}"#,
        r#"- {name: "Kontragent_Key", description: "Контрагент → Справочник.Контрагенты", quote: true}"#,
        r#"- {name: "Ссылка", description: "Ссылка", quote: true, data_tests: [{not_null: {name: "not_null_Документ_ЗаказКлиента_Ссылка"}}, {unique: {name: "unique_Документ_ЗаказКлиента_Ссылка"}}]}"#,
    ] {
        assert!(sources.lines().any(|it| it.trim() == line), "{line} is not in:\n{sources}");
    }
    assert!(!sources.contains("Catalog_"));

    let sources = onecdc.run(&["objects", "--dbt", STORES]).await.expect_code(0).stdout;
    let query =
        sources.lines().find_map(|line| line.trim().strip_prefix("loaded_at_query: ")).unwrap();
    let query: String = serde_json::from_str(query).unwrap();
    sync(&onecdc).await;
    let before = stand.db.text("select now()").await;
    let is_fresh = format!("select ({query}) > '{before}'");
    assert_eq!(stand.db.text(&is_fresh).await, "f");
    sync(&onecdc).await;
    assert_eq!(stand.db.text(&is_fresh).await, "t");
}

#[tokio::test]
async fn a_real_dbt_builds_a_model_on_the_sources() {
    let (shop, Some(dbt)) = (Shop::new(), onecdc_tests::dbt()) else { return };
    shop.post(STOCK, "2026-01-10T00:00:00", [shop.stock("Receipt", 0, 10)]);
    let Some((stand, onecdc)) = shop.loaded("").await else { return };
    let url = url::Url::parse(stand.db.url()).unwrap();
    let target = serde_json::json!({
        "type": "postgres", "host": url.host_str(), "port": url.port(), "user": url.username(),
        "password": url.password().unwrap_or_default(), "dbname": &url.path()[1..], "schema": "reports",
    });
    let model = r#"select items."Code", sum(ВНаличии) from {{ source('РегистрНакопления', 'ТоварыНаСкладах') }}
        join {{ source('onecdc', 'Catalog_Nomenklatura') }} as items on "Ref_Key" = Номенклатура group by 1"#;
    fs::create_dir(onecdc.folder().join("models")).unwrap();
    for (name, text) in [
        (
            "dbt_project.yml",
            "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}".to_owned(),
        ),
        ("profiles.yml", format!("shop: {{target: own, outputs: {{own: {target}}}}}")),
        ("models/stock.sql", model.to_owned()),
        ("models/sources.yml", onecdc.run(&["objects", "--dbt"]).await.expect_code(0).stdout),
    ] {
        fs::write(onecdc.folder().join(name), text).unwrap();
    }
    let dbt = onecdc.running(dbt).with("DO_NOT_TRACK", "1");
    // It parses all of the sources, and runs the tests of those that the model reads.
    let built =
        dbt.run(&["build", "--warn-error", "--select", "+stock"]).await.expect_code(0).stdout;
    assert!(built.contains("PASS unique_onecdc_Catalog_Nomenklatura_Ref_Key"), "{built}");
    assert_eq!(stand.db.text("table reports.stock").await, "001|10");
    let fresh = dbt.run(&["source", "freshness", "--select", "+stock"]).await.expect_code(0).stdout;
    assert_eq!(fresh.matches("PASS freshness").count(), 2, "{fresh}");
}
