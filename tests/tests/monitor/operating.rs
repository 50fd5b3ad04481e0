//! The page as an operator uses it, in a real browser.

use std::fs;

use onecdc_sim::{Base, CUSTOMERS, Fault, Gate, ITEMS, Key, ORDERS, Record, Request, Times};
use onecdc_tests::{Program, Stand, wait_until};

use crate::browser::Browser;
use crate::watched::{MONITOR, Watched};

const TAB: &str = "\u{e004}";
const ENTER: &str = "\u{e007}";
const RELOAD: &str = "[reloads.items]\nobjects = ['Catalog_Номенклатура']\n";
const PRICES: &str = r#"-- key: item
select "Ref_Key" as item, "Tsena" as price from onecdc."Catalog_Nomenklatura""#;

/// A base with one item, and a browser on the monitor.
struct Desk {
    browser: Browser,
    site: Watched,
    onecdc: Program,
    stand: Stand,
}

#[derive(Default)]
struct Setup<'a> {
    settings: &'a str,
    marts: &'a [(&'a str, &'a str)],
    language: Option<&'a str>,
}

impl Setup<'_> {
    async fn open(self, path: &str, prepare: impl FnOnce(&Base)) -> Option<Desk> {
        let stand = Stand::new(Base::trading()).await?;
        stand.base.put(ITEMS, Record::new().set("Description", "Стол"));
        prepare(&stand.base);
        let onecdc = stand.with_settings(&format!("poll = '300ms'\n{}{MONITOR}", self.settings));
        fs::create_dir(onecdc.folder().join("marts")).unwrap();
        for (name, query) in self.marts {
            fs::write(onecdc.folder().join(format!("marts/{name}.sql")), query).unwrap();
        }
        let browser = Browser::in_language(self.language.unwrap_or("en-US"));
        let (site, browser) = tokio::join!(Watched::start(&onecdc), browser);
        let desk = Desk { browser: browser?, site, onecdc, stand };
        desk.browser.resize(1440, 900).await;
        desk.visit(path).await;
        Some(desk)
    }
}

impl Desk {
    async fn open(settings: &str, path: &str, prepare: impl FnOnce(&Base)) -> Option<Self> {
        Setup { settings, ..Setup::default() }.open(path, prepare).await
    }

    async fn visit(&self, path: &str) {
        self.browser.visit(&format!("{}{path}", self.site.url)).await;
    }

    /// The texts of the visible elements that a selector finds.
    async fn shown(&self, selector: &str) -> String {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        self.browser
            .text(&format!(
                "{all}.filter(it => it.checkVisibility()).map(it => it.innerText).join('|')"
            ))
            .await
    }

    async fn await_shown(&self, selector: &str, words: &str) {
        let what = format!("{words:?} in {selector}");
        wait_until(&what, async || self.shown(selector).await.contains(words)).await;
    }

    async fn await_refresh(&self) {
        let before = self.browser.text("document.querySelector('main').innerHTML").await;
        let now = async || self.browser.text("document.querySelector('main').innerHTML").await;
        wait_until("a refresh", async || now().await != before).await;
    }
}

fn unreadable_item(base: &Base) -> Key {
    base.put(ITEMS, Record::new().set("Цена", "12,5x"))
}

fn refuse(base: &Base) {
    base.require_login("Обмен", "another");
}

#[tokio::test]
async fn a_base_lists_when_each_object_last_changed_and_the_list_can_be_searched() {
    let others = |base: &Base| _ = [ORDERS, CUSTOMERS].map(|it| base.put(it, Record::new()));
    let Some(desk) = Desk::open("", "/sources/onecdc", others).await else { return };
    let names = "tr[data-names] > td:first-child";
    desk.await_shown(names, ORDERS).await;
    desk.browser.click("//input[@id = 'search']").await;
    desk.browser.press("nomenkl").await;
    assert_eq!(desk.shown(names).await, ITEMS);

    desk.stand.base.put(ITEMS, Record::new().set("Description", "Стул"));
    let items = r#"onecdc."Catalog_Nomenklatura""#;
    wait_until("the change", async || desk.stand.db.count(items).await == 2).await;
    let stamp =
        format!("select floor(extract(epoch from max(merged_on)) * 1000)::bigint from {items}");
    let shown = "Date.parse(document.querySelector('tr:not([hidden]) > .changed time').dateTime)";
    desk.browser.await_true(&format!("{shown} === {}", desk.stand.db.text(&stamp).await)).await;
    assert_eq!(desk.shown(names).await, ITEMS, "the search outlasts a refresh");
    desk.browser.press("z").await;
    assert_eq!(desk.shown("#unmatched").await, "No object has such a name.");
}

#[tokio::test]
async fn focus_and_scrolling_outlast_a_refresh() {
    let Some(desk) = Desk::open(RELOAD, "/", |_| ()).await else { return };
    let browser = &desk.browser;
    browser.resize(700, 300).await;
    browser.await_element("//section[@id = 'well']").await;
    let is_on_tile = "document.activeElement.id === 'base-onecdc'";
    wait_until("the tile", async || {
        browser.press(TAB).await;
        browser.evaluate(is_on_tile).await == true
    })
    .await;
    let scrolled = browser.evaluate("scrollY").await;
    desk.await_refresh().await;
    assert!(scrolled != 0 && browser.evaluate("scrollY").await == scrolled);
    assert_eq!(browser.evaluate(is_on_tile).await, true);
    desk.stand.base.inject(Request::Select, Times::Always, Fault::lock_conflict());
    browser.await_element("//section[@id = 'problems']//a[@id = 'base-onecdc']").await;
    assert_eq!(browser.evaluate(is_on_tile).await, true, "also when the tile moves");

    desk.visit("/jobs").await;
    browser.evaluate("document.querySelector('#schedules button').focus()").await;
    browser.press(ENTER).await;
    desk.await_shown("output", "Started run 1").await;
    let sideways = "document.querySelector('#ended .scroll').scrollLeft";
    browser.await_element("//section[@id = 'ended']//table").await;
    browser.evaluate(&format!("{sideways} = 40")).await;
    desk.await_refresh().await;
    assert_eq!(browser.evaluate("document.activeElement.textContent").await, "Run now");
    assert_eq!(browser.evaluate(sideways).await, 40);
}

#[tokio::test]
async fn the_page_says_that_it_is_paused_while_text_is_selected() {
    let Some(desk) = Desk::open("", "/sources/onecdc", |_| ()).await else { return };
    desk.await_shown("h1", "healthy").await;
    desk.browser.evaluate("getSelection().selectAllChildren(document.querySelector('h1'))").await;
    desk.await_shown("#paused", "Paused").await;
    refuse(&desk.stand.base);
    desk.browser.await_true("document.title.startsWith('⚠')").await;
    assert!(desk.browser.text("String(getSelection())").await.contains("healthy"));
    desk.browser.evaluate("getSelection().empty()").await;
    desk.await_shown("h1", "failing").await;
    assert_eq!(desk.shown("#paused").await, "");
}

#[tokio::test]
async fn a_cancelled_run_shows_as_cancelled_and_is_no_problem() {
    let hold =
        |base: &Base| base.inject(Request::Count, Times::Always, Fault::HoldBefore(Gate::new()));
    let settings = format!("automatic_full_load = false\n{RELOAD}");
    let Some(desk) = Desk::open(&settings, "/jobs", hold).await else { return };
    desk.browser.click("//button[. = 'Run now']").await;
    desk.browser.click(&format!("//tr[td[contains(., '{ITEMS}')]]//button[. = 'Cancel']")).await;
    desk.await_shown("#schedules .badge", "1 of 2 cancelled").await;
    desk.visit("/runs/1").await;
    assert!(!desk.shown("main").await.contains("failed"));
    let runs = desk.onecdc.run(&["jobs", "runs"]).await.stdout;
    assert!(runs.contains("1 cancelled") && !runs.contains("failed"), "{runs}");
    desk.onecdc.run(&["status"]).await.expect_code(0);
}

#[tokio::test]
async fn the_lag_of_a_base_that_was_never_polled_is_unknown_and_not_zero() {
    let Some(desk) = Desk::open("", "/sources/onecdc", refuse).await else { return };
    desk.browser.await_true("!!document.querySelector('.lag rect.unknown')").await;
    assert_eq!(desk.shown(".lag .plot").await.trim(), "unknown");
    let lines = |plot| format!("document.querySelectorAll('.{plot} polyline').length");
    assert_eq!(desk.browser.evaluate(&lines("lag")).await, 0);
    assert_eq!(desk.browser.evaluate(&lines("throughput")).await, 1);
}

#[tokio::test]
async fn plots_have_times_and_show_a_value_on_hover() {
    let Some(desk) = Desk::open("", "/", |_| ()).await else { return };
    desk.browser.await_true("!!document.querySelector('.lag polyline')").await;
    let times = desk.shown(".lag .axis time").await;
    let is_time = |text: &str| chrono::NaiveTime::parse_from_str(text, "%T").is_ok();
    assert!(times.split('|').filter(|it| is_time(it)).count() == 4, "{times}");
    desk.browser.point_at("(//figure[contains(@class, 'lag')]//*[@data-value])[last()]").await;
    let readout = desk.shown(".lag .readout").await;
    let (time, value) = readout.split_once(" · ").unwrap();
    assert!(is_time(time) && value.ends_with("\u{a0}s"), "{readout}");
}

#[tokio::test]
async fn a_retry_that_does_not_help_is_a_failure_and_keeps_the_first_time() {
    let Some(desk) = Desk::open("", "/dead-letters", |it| _ = unreadable_item(it)).await else {
        return;
    };
    desk.browser.await_element("//button[. = 'Retry']").await;
    let time = async |at| {
        desk.browser.text(&format!("document.querySelectorAll('td time')[{at}].dateTime")).await
    };
    let (first, last) = (time(0).await, time(1).await);
    desk.browser.click("//button[. = 'Retry']").await;
    desk.await_shown("output.bad", "1 still open: Catalog_Номенклатура.Цена").await;
    assert!(time(0).await == first && time(1).await > last);
}

#[tokio::test]
async fn a_base_leads_to_its_dead_letters() {
    let Some(desk) = Desk::open("", "/", |it| _ = unreadable_item(it)).await else { return };
    desk.browser.click("//a[@id = 'base-onecdc'][contains(., 'dead letters')]").await;
    desk.browser.click("//main//a[contains(., 'Dead letters: 1')]").await;
    desk.await_shown(":target", "Цена").await;
}

#[tokio::test]
async fn a_double_click_starts_one_run() {
    let settings = format!("{RELOAD}[reloads.other]\nobjects = ['{ORDERS}']\n");
    let Some(desk) = Desk::open(&settings, "/jobs", |_| ()).await else { return };
    let count = "(window.posts = 0, addEventListener('submit', () => posts++))";
    desk.browser.evaluate(count).await;
    desk.browser.double_click("#schedules button").await;
    desk.await_shown("output", "Started run 1").await;
    assert_eq!(desk.browser.evaluate("posts").await, 1);
    // As from a browser with no script.
    let press = || desk.site.code(desk.site.post("run", "name=other"));
    assert_eq!(tokio::join!(press(), press()), (200, 200));
    let runs = desk.stand.db.rows("select routine from onecdc.onecdc_runs order by 1").await;
    assert_eq!(runs, ["items", "other"]);
}

#[tokio::test]
async fn a_rebuild_is_confirmed_first_and_shown_afterwards() {
    let setup = Setup { settings: "[marts]", marts: &[("prices", PRICES)], language: None };
    let Some(desk) = setup.open("/handlers", |_| ()).await else { return };
    desk.await_shown(".badge", "following").await;
    desk.browser.click("//button[. = 'Rebuild']").await;
    assert!(desk.browser.answer("dismiss").await.starts_with("Rebuild marts.prices?"));
    desk.await_refresh().await;
    assert_eq!(desk.shown(".rebuilt, output").await, "never");
    desk.browser.click("//button[. = 'Rebuild']").await;
    desk.browser.answer("accept").await;
    desk.await_shown(".rebuilt", "ago, took ").await;
}

#[tokio::test]
async fn the_unwell_marts_and_jobs_come_first() {
    let settings = format!("[marts]\n{RELOAD}[reloads.typo]\nobjects = ['Catalog_Нет']\n");
    let marts = [("a", PRICES), ("z", "-- key: x\nselect no_such_column as x")];
    let setup = Setup { settings: &settings, marts: &marts, language: None };
    let Some(desk) = setup.open("/handlers", |_| ()).await else { return };
    desk.await_shown("tr[id] > td:first-child", "marts.z|marts.a").await;
    desk.onecdc.run(&["jobs", "run", "typo"]).await.expect_code(1);
    desk.onecdc.run(&["jobs", "run", "items"]).await.expect_code(0);
    desk.visit("/jobs").await;
    assert_eq!(desk.shown("#schedules td:first-child").await, "typo|items");
    let states = desk.shown("tr[id^=job] .badge").await;
    assert!(states.starts_with("failed|done"), "{states}");
}

#[cfg(unix)]
#[tokio::test]
async fn a_failing_command_shows_the_end_of_its_standard_error_without_secrets() {
    let settings = r#"[outputs.dbt]
        command = ["sh", "-c", 'seq 100 >&2; echo "<b>no model</b> $KEY $ONECDC_DB_URL" >&2; echo out; exit 7']
        env.KEY = "hunter2"
        tables = ["onecdc.*"]"#;
    let Some(desk) = Desk::open(settings, "/handlers", |_| ()).await else { return };
    desk.await_shown(".error", "it ended with exit status: 7").await;
    let printed = desk.shown(".printed").await;
    assert!(
        printed.starts_with("92\n") && printed.ends_with("100\n<b>no model</b> *** ***"),
        "{printed}"
    );
}

#[tokio::test]
async fn the_graph_has_all_that_a_mart_reads_and_a_waiting_mart_names_its_table() {
    let settings = format!("[marts]\n[extracts.stock]\nquery = '{ITEMS}'\n");
    let query = r#"-- key: n
        select count(*) as n from extracts.stock, public.targets, onecdc."Catalog_Nomenklatura""#;
    let setup = Setup { settings: &settings, marts: &[("all", query)], language: None };
    let Some(desk) = setup.open("/handlers", |_| ()).await else { return };
    desk.await_shown("tr[id] td", "waiting for extracts.stock").await;
    let told = desk.onecdc.run(&["status"]).await.expect_code(0).stdout;
    assert!(told.contains("waiting for extracts.stock"), "{told}");

    desk.stand.db.execute("create table public.targets (n integer)").await;
    desk.onecdc.run(&["jobs", "run", "stock"]).await.expect_code(0);
    desk.await_shown(".badge", "following").await;
    let drawn =
        "[...document.querySelectorAll('.graph text')].map(it => it.textContent).sort().join()";
    let all = "extracts.stock,marts.all,onecdc.Catalog_Nomenklatura,public.targets";
    assert_eq!(desk.browser.text(drawn).await, all);
    assert_eq!(desk.browser.evaluate("document.querySelectorAll('.graph path').length").await, 3);
    assert!(!desk.onecdc.run(&["status"]).await.stdout.contains("waiting"));
}

#[tokio::test]
async fn an_error_gives_its_cause_and_remedy_first_and_the_rest_on_request() {
    let chain = "Ошибка вызова метода: Ошибка выполнения запроса: Сеансы заблокированы";
    let fail =
        |base: &Base| base.inject(Request::Select, Times::Always, Fault::xml_error(403, -1, chain));
    let Some(desk) = Desk::open("", "/sources/onecdc", fail).await else { return };
    desk.await_shown("td .error", "1C answered 403, code -1: Сеансы заблокированы").await;
    assert!(desk.shown("td .remedy").await.starts_with("Check that 1C admits new sessions"));
    assert!(!desk.shown("main").await.contains("Ошибка выполнения запроса"));
    desk.browser.click("//td//summary").await;
    desk.await_refresh().await;
    assert!(desk.shown("main").await.contains(chain));
}

#[tokio::test]
async fn each_tab_names_its_page_and_shows_trouble() {
    let Some(desk) = Desk::open("", "/", |_| ()).await else { return };
    desk.browser.await_true("document.title === 'Bases · onecdc'").await;
    for (path, title) in [
        ("/jobs", "Queue"),
        ("/runs", "Runs"),
        ("/handlers", "Marts and outputs"),
        ("/dead-letters", "Dead letters"),
        ("/sources/onecdc", "onecdc"),
        ("/versions", "Versions"),
    ] {
        desk.visit(path).await;
        assert_eq!(desk.browser.text("document.title").await, format!("{title} · onecdc"));
    }
    unreadable_item(&desk.stand.base);
    desk.browser.await_true("document.title === '⚠ Versions · Problems: 1 · onecdc'").await;
    drop(desk.site);
    desk.browser.await_true("document.title === '⚠ Versions · No answer · onecdc'").await;
}

#[tokio::test]
async fn on_a_phone_a_message_is_in_sight_and_covers_no_control() {
    let letters = |base: &Base| (0..6).for_each(|_| _ = unreadable_item(base));
    let Some(desk) = Desk::open("", "/dead-letters", letters).await else { return };
    desk.browser.resize(390, 640).await;
    desk.browser.click("(//button[. = 'Retry'])[3]").await;
    desk.await_shown("output", "still open").await;
    let check = "(said => ({
        inSight: said.top >= 0 && said.bottom <= innerHeight + 1 && said.right <= innerWidth,
        covered: [...document.querySelectorAll('a, button, .error')].map(it => it.getBoundingClientRect())
            .filter(it => it.top < said.bottom && it.bottom > said.top).length,
    }))(document.querySelector('output').getBoundingClientRect())";
    let found = desk.browser.evaluate(check).await;
    assert_eq!(found, serde_json::json!({ "inSight": true, "covered": 0 }));
}

#[tokio::test]
async fn a_russian_browser_gets_every_page_in_russian() {
    let settings =
        "[reloads.\"товары\"]\nobjects = ['Catalog_Номенклатура']\nevery = '1000d'\n[marts]";
    let setup = Setup { settings, marts: &[("prices", PRICES)], language: Some("ru-RU") };
    let Some(desk) = setup.open("/dead-letters", |it| _ = unreadable_item(it)).await else {
        return;
    };
    desk.browser.click("//button[. = 'Повторить']").await;
    desk.await_shown("output", "Закрыто: 0, осталось: 1").await;
    desk.site.code(desk.site.post("run", "name=товары")).await;
    for path in [
        "/",
        "/sources/onecdc",
        "/jobs",
        "/runs",
        "/runs/1",
        "/handlers",
        "/versions",
        "/dead-letters/onecdc/1",
    ] {
        desk.visit(path).await;
        let own =
            "nav, h1, h2, th, button, label, .badge, .state, .empty, .headlines, .charts, time";
        let text = desk.shown(own).await + &desk.browser.text("document.title").await;
        let words = text.split(|letter: char| !letter.is_ascii_alphabetic());
        let english = Vec::from_iter(words.filter(|it| !["", "onecdc", "UTC"].contains(it)));
        assert_eq!(english, [""; 0], "{path}");
    }
    assert_eq!(desk.browser.text("document.documentElement.lang").await, "ru");
}
