//! Sets of several sources, and their settings.

use onecdc_sim::{ITEMS, NODE, PLAN, Record, Type};
use onecdc_tests::{Program, Proxy, Stand, binary};

use crate::shop::*;

#[tokio::test]
async fn a_set_of_several_sources_is_their_union() {
    let (omsk, tver) = (Shop::new(), Shop::new());
    omsk.post(STOCK, "2026-01-10T00:00:00", [omsk.stock("Receipt", 0, 10)]);
    tver.post(STOCK, "2026-01-10T00:00:00", [tver.stock("Receipt", 1, 4)]);
    tver.base
        .alter(ITEMS, |items| items.attributes(&[("Вес", Type::String), ("Цвет", Type::String)]));
    tver.base.update(&tver.items[0], Record::new().set("Вес", "мал").set("Цвет", "белый"));
    let Some(stand) = Stand::new(omsk.base.clone()).await else { return };
    let source = |name, url: &str| {
        format!(
            "[sources.{name}]\nurl = '{url}'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]\n"
        )
    };
    let settings = [
        "[database]\nurl = '${DATABASE_URL}'\n[defaults]\nrequests_per_second = 1000\n",
        &source("shop_omsk", "${BASE_URL}"),
        &source("shop_tver", &stand.server.host("tver", &tver.base)),
        "[views.all]\nsources = ['shop_*']\n[views.omsk]\nsources = 'shop_omsk'\nprefix = 'Омск'\n",
    ];
    let onecdc = stand.onecdc.configured(&settings.concat());
    onecdc.run(&["load", STOCK, "--source", "shop_omsk"]).await.expect_code(0);
    assert_eq!(
        stand.db.text("select ВНаличииОстаток from ОмскОстатки.ТоварыНаСкладах()").await,
        "10"
    );
    expect_error(&stand, "select from Остатки.ТоварыНаСкладах()", "does not exist").await;

    onecdc.run(&["load", ITEMS]).await.expect_code(0);
    let stock = "select source, Номенклатура_Имя, ВНаличииОстаток from Остатки.ТоварыНаСкладах()";
    expect_error(&stand, stock, "not fully loaded in the source shop_tver").await;
    assert_eq!(
        stand.db.text(&format!("{stock} where source = 'shop_omsk'")).await,
        "shop_omsk|Стол|10"
    );
    sync(&onecdc).await;
    onecdc.run(&["sync", "--source", "shop_tver"]).await.expect_code(0);
    assert_eq!(
        stand.db.rows(&format!("{stock} order by 1")).await,
        ["shop_omsk|Стол|10", "shop_tver|Стул|4"]
    );
    let items =
        "select source, Вес, Цвет from Справочник.Номенклатура where Код = '001' order by 1";
    assert_eq!(stand.db.rows(items).await, ["shop_omsk|0|NULL", "shop_tver|мал|белый"]);
    let plan =
        stand.db.rows("explain select ВНаличии from РегистрНакопления.ТоварыНаСкладах").await;
    assert!(!plan.concat().contains("Catalog_"), "{plan:?}");

    // A base stops publishing the register, and only a person knows whether it still counts.
    tver.base.alter(STOCK, |stock| stock.published(false));
    onecdc.run(&["objects"]).await.expect_code(0);
    sync(&onecdc).await;
    expect_error(&stand, stock, "not fully loaded in the source shop_tver").await;
    onecdc.run(&["objects", "drop", STOCK, "--source", "shop_tver", "--yes"]).await.expect_code(0);
    sync(&onecdc).await;
    assert_eq!(stand.db.text(stock).await, "shop_omsk|Стол|10");
}

#[tokio::test]
async fn wrong_settings_are_refused_with_their_line() {
    let Some(onecdc) = binary().map(Program::new) else { return };
    let sources =
        "[sources.a]\nurl = 'http://127.0.0.1:1/a'\n[sources.b]\nurl = 'http://127.0.0.1:1/b'\n";
    for (views, words) in [
        ("[views.x]", "line 5: x needs `sources`"),
        ("[views.x]\nsources = ['c*']", "line 6: no source matches c*"),
        ("[views.x]\nsources = 'a'\nprefix = 'a b'", "line 7: views.x: `prefix` must"),
        ("[views.x]\nsources = 'a'\nprefix = '1c_'", "not begin with a digit"),
        ("[views.x]\nsources = 'a'\n[views.y]\nsources = 'b'", "its own `prefix`"),
        ("[views.x]\nschema = 'a'", "unknown field `schema`"),
    ] {
        onecdc
            .configured(&format!("{sources}{views}"))
            .run(&["sync"])
            .await
            .expect_code(2)
            .expect_log(words);
    }
}

#[tokio::test]
async fn a_server_that_is_too_old_for_them_is_refused() {
    let Some(stand) = Stand::new(Shop::new().base).await else { return };
    let proxy = Proxy::start(stand.db.url()).await.unwrap();
    proxy.claim_version("13.4");
    let onecdc = with_views(&stand, "").with("DATABASE_URL", proxy.url());
    onecdc.run(&["sync"]).await.expect_code(2).expect_log("13 is too old: views need 14");
}
