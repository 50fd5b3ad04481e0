//! The settings and commands of `docs/chain.md`.

use std::fs;
use std::time::Duration;

use onecdc_sim::{Base, CUSTOMERS, Record, SALES};
use onecdc_tests::Stand;
use sqlx::types::chrono::Utc;

const PAGE: &str = include_str!("../../../docs/chain.md");

fn blocks(language: &str) -> Vec<&'static str> {
    PAGE.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)).collect()
}

#[tokio::test]
async fn the_page_takes_a_reader_from_one_base_to_a_chain() {
    let Some(stand) = Stand::new(Base::empty()).await else { return };
    for (name, password) in [("office", "общий"), ("omsk", "общий"), ("tver", "свой")]
    {
        let base = Base::every_class();
        base.require_login("Обмен", password);
        base.put(CUSTOMERS, Record::new().set("ИНН", "7707083893"));
        // A day ago in Moscow.
        let yesterday = (Utc::now() - Duration::from_hours(21)).format("%FT%T");
        let sale = Record::new().set("Period", yesterday).set("Сумма", 99);
        base.update(&base.keys(SALES)[0], Record::new().rows("RecordSet", [sale]));
        stand.server.host(name, &base);
    }
    let configured = |settings: &[&str]| {
        let server = format!("http://{}", stand.server.address());
        let settings = settings.concat().replace("https://1c.example", &server);
        stand.onecdc.configured(&settings).with("ODATA_PASSWORD", "общий")
    };
    let settings = blocks("toml");
    configured(&settings[..1]).run(&["sync"]).await.expect_code(0);
    assert_eq!(stand.db.count("office.\"Catalog_Kontragenty\"").await, 2);

    let onecdc = configured(&settings[1..]);
    let secrets = onecdc.folder().join("secrets");
    fs::create_dir(&secrets).unwrap();
    fs::write(secrets.join("hash-key"), "0123456789abcdef\n").unwrap();
    fs::write(secrets.join("tver"), "свой\n").unwrap();
    for command in blocks("sh")[0].trim().lines() {
        onecdc.run(&command.split(' ').skip(1).collect::<Vec<_>>()).await.expect_code(0);
    }
    let stock = r#"select source, "VNalichiiBalance" from reports.stock order by 1"#;
    assert_eq!(stand.db.rows(stock).await, ["shop_omsk|8.5", "shop_tver|8.5"]);
    let sales = r#"select source, "SummaTurnover" from reports.daily_sales"#;
    assert_eq!(stand.db.rows(sales).await, ["shop_omsk|99"]);
    assert_eq!(stand.db.count("shop_tver.\"Document_ZakazKlienta\"").await, 1);
    let hashes = r#"shop_omsk."Catalog_Kontragenty" where length("INN") = 64"#;
    assert_eq!(stand.db.count(hashes).await, 1);
}
