//! The page in a real browser. `ONECDC_TEST_SCREENSHOTS` names a folder for pictures of it.

use std::path::Path;
use std::{env, fs};

use onecdc_sim::{Base, Fault, Gate, ITEMS, NODE, PLAN, Record, Request, Times, Workload};
use onecdc_tests::{Stand, wait_until};

use crate::browser::Browser;
use crate::watched::{MONITOR, Watched};

const MARKUP: &str = "<img src=x onerror=\"document.title='owned'\">";
const SHOPS: usize = 7;

const MARTS: [(&str, &str); 2] = [
    (
        "prices",
        "-- key: item\nselect \"Ref_Key\" as item, \"Tsena\" as price from onecdc.\"Catalog_Nomenklatura\"",
    ),
    ("dear_items", "-- key: item\nselect item from marts.prices where price > 100"),
];

#[tokio::test]
async fn an_operator_sees_a_base_stall_starts_a_job_and_retries_a_dead_letter() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let Some(browser) = Browser::open().await else { return };
    let shops: Vec<_> = (0..SHOPS).map(|_| Base::trading()).collect();
    let mut settings = format!(
        "{MONITOR}[defaults]\npoll = \"1s\"\nnodes = [{{ plan = \"{PLAN}\", node = \"{NODE}\" }}]\n\
         [reloads.items]\nsource = \"onecdc\"\nobjects = [\"{ITEMS}\"]\n[marts]\n"
    );
    let mut trading = Vec::new();
    for (number, shop) in (1..).zip(&shops) {
        let url = stand.server.host(&format!("shop{number}"), shop);
        settings += &format!("[sources.shop_{number}]\nurl = \"{url}\"\n");
        trading.push(Workload::new(shop, number).spawn(number as u32));
    }
    let onecdc = stand.with_settings(&settings);
    fs::create_dir(onecdc.folder().join("marts")).unwrap();
    for (name, query) in MARTS {
        fs::write(onecdc.folder().join(format!("marts/{name}.sql")), query).unwrap();
    }
    Workload::new(&stand.base, 1).steps(50);
    let broken =
        stand.base.put(ITEMS, Record::new().set("Description", MARKUP).set("Цена", "12,5x"));
    let watched = Watched::start(&onecdc).await;

    browser.resize(1440, 900).await;
    browser.visit(&watched.url).await;
    let tile =
        |name: &str, tone: &str| format!("//a[contains(@class, '{tone}')][strong = '{name}']");
    browser.await_element(&tile("shop_3", "good")).await;
    browser.await_element(&tile("shop_5", "good")).await;
    shops[2].inject(Request::Select, Times::Always, Fault::HoldBefore(Gate::new()));
    shops[4].require_login("Обмен", "another");
    browser.await_element(&tile("shop_3", "bad")).await;
    browser
        .await_element(&format!("{}/p[contains(., 'Check the user')]", tile("shop_5", "bad")))
        .await;
    let colour = "getComputedStyle(document.querySelector('.tile[href$=\"3\"]')).borderLeftColor";
    assert_eq!(browser.evaluate(colour).await, "rgb(255, 93, 93)");
    look(&browser, "bases").await;

    browser.click("//nav/a[. = 'Queue']").await;
    browser.click("//button[. = 'Run now']").await;
    browser.await_element("//output[contains(., 'Started run 1')]").await;
    browser.await_element("//span[. = '2 of 2 done']").await;
    look(&browser, "queue").await;
    browser.click("//a[@href = '/runs/1']").await;
    browser.await_element(&format!("//tr[td[contains(., '{ITEMS}')]]//span[. = 'done']")).await;
    look(&browser, "run").await;

    browser.click("//nav/a[. = 'Marts']").await;
    browser.await_element("//*[local-name() = 'text'][contains(., 'Catalog_Nomenklatura')]").await;
    assert_eq!(browser.evaluate("document.querySelectorAll('.graph path').length").await, 2);
    browser.click("//button[. = 'Rebuild']").await;
    browser.answer("accept").await;
    let rebuilt = "onecdc.onecdc_handlers where last_full_rebuild_dt is not null";
    wait_until("a rebuild", async || stand.db.count(rebuilt).await > 0).await;
    look(&browser, "marts").await;

    browser.visit(&format!("{}/sources/onecdc", watched.url)).await;
    browser.await_element(&format!("//tr[td = '{ITEMS}']//code[. = 'Catalog_Nomenklatura']")).await;
    look(&browser, "base").await;

    browser.click("//nav/a[. = 'Dead letters']").await;
    browser.click("//a[starts-with(@href, '/dead-letters/onecdc/')]").await;
    browser.await_element("//pre[contains(., '12,5x')][contains(., 'onerror')]").await;
    assert_eq!(browser.evaluate("document.querySelectorAll('main img').length").await, 0);
    look(&browser, "letter").await;
    stand.base.history(|base| base.update(&broken, Record::new().set("Цена", "12.5")));
    browser.click("//button[. = 'Retry']").await;
    browser.await_element("//output[. = '1 closed, 0 still open.']").await;
    stand.expect_replicated().await;

    drop(watched);
    browser.await_element("//p[@id = 'offline']").await;
}

/// No page is wider than a phone.
async fn look(browser: &Browser, name: &str) {
    for (device, width, height) in [("phone", 390, 1100), ("desktop", 1440, 900)] {
        browser.resize(width, height).await;
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth").await, width, "{name}");
        if let Some(folder) = env::var_os("ONECDC_TEST_SCREENSHOTS") {
            browser.photograph(&Path::new(&folder).join(format!("{name}-{device}.png"))).await;
        }
    }
}
