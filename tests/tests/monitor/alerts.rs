//! Alerts and the heartbeat, against a receiver of the test's own.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use onecdc_sim::{Base, Fault, ITEMS, NODE, PLAN, Record, Request, Times};
use onecdc_tests::{Process, Program, Stand, binary, wait_until};
use serde_json::Value;
use tokio::net::TcpSocket;

use crate::watched::Watched;

#[derive(Clone, Default)]
struct Receiver {
    url: String,
    heard: Arc<Mutex<Heard>>,
}

#[derive(Default)]
struct Heard {
    messages: Vec<Value>,
    beats: usize,
    mood: Mood,
}

#[derive(Clone, Copy, Default)]
enum Mood {
    #[default]
    Accepts,
    Refuses,
    Hangs,
}

impl Receiver {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() };
        let (heard, beats) = (receiver.heard.clone(), receiver.heard.clone());
        let take = async move |headers: HeaderMap, body: String| {
            let message: Value = serde_json::from_str(&body).unwrap();
            assert_eq!(message["id"], headers["idempotency-key"].to_str().unwrap());
            heard.lock().unwrap().messages.push(message);
            let mood = heard.lock().unwrap().mood;
            match mood {
                Mood::Accepts => StatusCode::OK,
                Mood::Refuses => StatusCode::BAD_GATEWAY,
                Mood::Hangs => std::future::pending().await,
            }
        };
        let beat = async move || beats.lock().unwrap().beats += 1;
        let router = axum::Router::new().route("/hush", post(take)).route("/beat", get(beat));
        tokio::spawn(axum::serve(listener, router).into_future());
        receiver
    }

    fn settings(&self) -> String {
        let url = &self.url;
        format!(
            "[alerts]\nwebhook = '{url}/hush'\nafter = '2s'\n\
             heartbeat = '{url}/beat'\nheartbeat_every = '250ms'\n"
        )
    }

    fn set(&self, mood: Mood) {
        self.heard.lock().unwrap().mood = mood;
    }

    fn messages(&self) -> Vec<Value> {
        self.heard.lock().unwrap().messages.clone()
    }

    fn beats(&self) -> usize {
        self.heard.lock().unwrap().beats
    }

    async fn await_message(&self, number: usize) -> Value {
        wait_until(&format!("message {number}"), async || self.messages().len() >= number).await;
        self.messages().remove(number - 1)
    }

    async fn await_beats(&self, more: usize) {
        let awaited = self.beats() + more;
        wait_until("heartbeats", async || self.beats() >= awaited).await;
    }
}

/// A base that has been read once, so that a slow start is no problem.
async fn installation(more: &str) -> Option<(Stand, Program, Receiver)> {
    let (stand, receiver) = (Stand::new(Base::trading()).await?, Receiver::start().await);
    stand.base.put(ITEMS, Record::new().set("Description", "Иванов"));
    stand.with_settings("").run(&["sync"]).await.expect_code(0);
    let settings = format!("poll = '300ms'\nsettle = '1s'\n{more}\n{}", receiver.settings());
    let onecdc = stand.with_settings(&settings);
    Some((stand, onecdc, receiver))
}

fn break_down(base: &Base) {
    base.inject(Request::Select, Times::Always, Fault::html(401, "Unauthorized"));
}

/// It refuses connections, and no other test's server can take its port.
fn closed_socket() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}

/// Kills the process that the query names.
async fn kill(stand: &Stand, processes: &mut Vec<Process>, worker: &str) {
    let worker = stand.db.text(worker).await;
    let before = processes.len();
    processes.retain(|process| !worker.contains(&format!(":{}:", process.pid())));
    assert_eq!(processes.len(), before - 1, "{worker}");
}

#[tokio::test]
async fn two_processes_send_one_alert_and_one_all_clear_although_the_sender_is_killed() {
    let Some((stand, onecdc, receiver)) = installation("").await else { return };
    let mut processes = vec![onecdc.spawn(&["run"]), onecdc.spawn(&["run"])];
    let states = || Vec::from_iter(receiver.messages().iter().map(|it| it["state"].clone()));
    let delivered = "onecdc.onecdc_alerts where delivered_at is not null";
    for (round, kills) in [(0, false), (1, true)] {
        receiver.await_beats(4).await;
        break_down(&stand.base);
        let alert = receiver.await_message(2 * round + 1).await;
        let (problem, beats) = (&alert["problems"][0], receiver.beats());
        assert_eq!(problem["remedy"], "Check the user and the password", "{alert}");
        assert!(
            alert["text"].as_str().unwrap().contains("onecdc: ")
                && problem["cause"].as_str().unwrap().contains("401")
        );
        wait_until("its record", async || stand.db.count(delivered).await > 2 * round).await;
        if kills {
            let sender = "select sender from onecdc.onecdc_alerts order by number desc limit 1";
            kill(&stand, &mut processes, sender).await;
        }
        onecdc.run(&["status"]).await.expect_code(3);
        assert_eq!(receiver.beats(), beats, "no heartbeat while a base is down");
        stand.base.clear_faults();
        let over = receiver.await_message(2 * round + 2).await;
        assert_eq!((&over["problems"][0], over["id"] != alert["id"]), (problem, true));
    }
    receiver.await_beats(6).await;
    assert_eq!(states(), ["problem", "over", "problem", "over"]);
    assert_eq!(stand.db.count("onecdc.onecdc_alerts").await, 4);
}

#[tokio::test]
async fn a_receiver_that_hangs_or_fails_delays_nothing_and_gets_the_same_id_after_a_crash() {
    let Some((stand, onecdc, receiver)) = installation("").await else { return };
    receiver.set(Mood::Hangs);
    let mut processes = vec![onecdc.spawn(&["run"]), onecdc.spawn(&["run"])];
    stand.base.put(ITEMS, Record::new().set("Цена", "x"));
    let first = receiver.await_message(1).await;
    stand.base.put(ITEMS, Record::new());
    let items = r#"onecdc."Catalog_Nomenklatura""#;
    wait_until("the next change", async || stand.db.count(items).await == 2).await;
    assert_eq!(receiver.messages().len(), 1, "it still hangs");

    receiver.set(Mood::Refuses);
    kill(&stand, &mut processes, "select sender from onecdc.onecdc_alerts where number = 1").await;
    assert_eq!(receiver.await_message(2).await, first);
    let status = async || onecdc.run(&["status"]).await.expect_code(3).stdout;
    wait_until("the failure", async || status().await.contains("not delivered yet")).await;
    let told = status().await;
    assert!(told.contains("answered 502") && !told.contains("hush"), "{told}");
    receiver.set(Mood::Accepts);
    wait_until("the delivery", async || !status().await.contains("not delivered")).await;
    assert!(receiver.messages().iter().filter(|it| **it == first).count() >= 3);
}

#[tokio::test]
async fn bases_that_fail_together_make_one_message() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (receiver, shops) = (Receiver::start().await, [(); 3].map(|()| Base::trading()));
    let mut settings =
        format!("[defaults]\npoll = '300ms'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]\n");
    for (number, shop) in shops.iter().enumerate() {
        let url = stand.server.host(&format!("shop{number}"), shop);
        settings += &format!("[sources.shop{number}]\nurl = '{url}'\n");
    }
    let onecdc = stand.with_settings(&(settings + &receiver.settings()));
    onecdc.run(&["sync"]).await.expect_code(0);
    shops.iter().for_each(break_down);
    onecdc.run(&["sync"]).await.expect_code(1);
    let _running = onecdc.spawn(&["run"]);
    let alert = receiver.await_message(1).await;
    assert!(alert["text"].as_str().unwrap().contains("\nshop0, shop1, shop2: "), "{alert}");
}

#[tokio::test]
async fn a_watched_object_that_fails_hides_no_outage_of_its_base() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let receiver = Receiver::start().await;
    let settings = format!("poll = '300ms'\nwatch = ['Catalog_*']\n{}", receiver.settings());
    let onecdc = stand.with_nodes(&[], &settings);
    onecdc.run(&["sync"]).await.expect_code(0);
    let fail = format!(
        "create function fail() returns trigger language plpgsql
            as $$ begin new.sweep_error := 'no right'; return new; end $$;
         create trigger fail before update on onecdc.onecdc_watched_objects
            for each row when (new.object = '{ITEMS}') execute function fail()"
    );
    stand.db.execute(&fail).await;
    let _running = onecdc.spawn(&["run"]);
    let partial = receiver.await_message(1).await;
    assert!(partial["text"].as_str().unwrap().contains("\nSince 20"), "{partial}");
    stand.base.require_login("Обмен", "another");
    let outage = receiver.await_message(2).await;
    assert_eq!((&partial["state"], &outage["state"]), (&"problem".into(), &"problem".into()));
}

#[tokio::test]
async fn an_import_that_fails_gets_its_all_clear() {
    let socket = closed_socket();
    let import = format!("[imports.pos]\nfrom = 'ftp://{}/in'", socket.local_addr().unwrap());
    let Some((stand, onecdc, receiver)) = installation(&import).await else { return };
    let site = Watched::start(&onecdc.with("ONECDC_MONITOR", "0")).await;
    assert_eq!(site.code(site.post("run", "name=pos")).await, 200);
    let alert = receiver.await_message(1).await;
    assert_eq!(alert["problems"][0]["subject"], "imports.pos", "{alert}");
    let job = stand.db.text("select id from onecdc.onecdc_jobs where routine = 'pos'").await;
    onecdc.run(&["jobs", "cancel", &job]).await.expect_code(0);
    let over = receiver.await_message(2).await;
    assert_eq!((&over["state"], &over["problems"]), (&"over".into(), &alert["problems"]));
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_that_prints_its_token_puts_it_in_no_log_and_no_error() {
    let Some(binary) = binary() else { return };
    let settings = r#"[marts]
        [alerts]
        env = { CHAT_TOKEN = "hunter2", ROOM = "room ${HOOK}" }
        command = ["sh", "-c", 'echo "as $CHAT_TOKEN $HOOK"; echo "no $0" >&2; exit 1',
            "https://chat.invalid/bot1:hunter3/sendMessage"]"#;
    let onecdc = Program::new(&binary).configured(settings).with("HOOK", "hunter4");
    let failed = onecdc.run(&["alerts", "test"]).await;
    let log =
        failed.expect_code(1).expect_log("as *** ***").expect_log("no https://chat.invalid***");
    assert!(!log.stderr.contains("hunter"), "{}", log.stderr);
}

#[tokio::test]
async fn a_running_and_a_starting_process_say_that_the_database_is_down_and_back() {
    let Some((stand, onecdc, receiver)) = installation("").await else { return };
    let _running = onecdc.spawn(&["run"]);
    receiver.await_beats(1).await;
    let server = sqlx::PgPool::connect(&onecdc_tests::database_server().unwrap()).await.unwrap();
    let name = stand.db.text("select current_database()").await;
    let administer =
        async |sql| sqlx::raw_sql(sqlx::AssertSqlSafe(sql)).execute(&server).await.unwrap();
    administer(format!("alter database {name} allow_connections false")).await;
    administer(format!(
        "select pg_terminate_backend(pid) from pg_stat_activity where datname = '{name}'"
    ))
    .await;
    let _starting = onecdc.spawn(&["run"]);
    let alerts = [receiver.await_message(1).await, receiver.await_message(2).await];
    administer(format!("alter database {name} allow_connections true")).await;
    for alert in alerts {
        assert!(alert["state"] == "problem" && alert["problems"][0]["subject"] == "the database");
        let is_over = |it: &Value| it["state"] == "over" && it["problems"] == alert["problems"];
        wait_until("the all-clear", async || receiver.messages().iter().any(is_over)).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn an_alert_holds_no_value_and_no_secret_and_a_command_gets_it_as_text() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.put(ITEMS, Record::new().set("Description", "Иванов"));
    stand.with_settings("").run(&["sync"]).await.expect_code(0);
    let words = "$(touch owned) `touch owned`; <b>";
    stand.base.inject(Request::Select, Times::Always, Fault::xml_error(403, -1, words));
    let socket = closed_socket();
    let closed = socket.local_addr().unwrap();
    let onecdc = stand.with_settings(&format!(
        r#"poll = '300ms'
        [marts]
        [outputs.loud]
        command = ["sh", "-c", "echo Иванов >&2; exit 1"]
        tables = ["onecdc.*"]
        [outputs.hook]
        webhook = "http://etl:hunter2@{closed}/hunter2"
        tables = ["onecdc.*"]
        [alerts]
        after = '1s'
        command = ["sh", "-c", 'cat >> json; printf "%s\n" "$ONECDC_ALERT_STATE $ONECDC_ALERT_TEXT" >> text']"#
    ));
    std::fs::create_dir(onecdc.folder().join("marts")).unwrap();
    let query =
        "-- key: n\nselect \"Description\"::integer as n from onecdc.\"Catalog_Nomenklatura\"";
    std::fs::write(onecdc.folder().join("marts/numbers.sql"), query).unwrap();
    let _running = onecdc.spawn(&["run"]);
    let written = |name| std::fs::read_to_string(onecdc.folder().join(name)).unwrap_or_default();
    let awaited =
        ["problem onecdc:", "outputs.loud", "outputs.hook", "invalid input syntax", words];
    wait_until("the alerts", async || awaited.iter().all(|it| written("text").contains(it))).await;
    let all = written("text") + &written("json");
    assert!(
        all.contains(r#""remedy":"#) && !all.contains("Иванов") && !all.contains("hunter2"),
        "{all}"
    );
    assert!(!onecdc.folder().join("owned").exists());
    assert!(onecdc.run(&["status"]).await.stdout.contains("Иванов"), "the errors do hold it");
}

#[tokio::test]
async fn a_sample_is_sent_with_no_database_and_mistakes_are_refused() {
    let Some(binary) = binary() else { return };
    let receiver = Receiver::start().await;
    let test = async |settings: &str| {
        Program::new(&binary)
            .configured(&format!("[marts]\n{settings}"))
            .run(&["alerts", "test"])
            .await
    };
    test(&receiver.settings()).await.expect_code(0);
    assert_eq!((&receiver.messages()[0]["state"], receiver.beats()), (&"test".into(), 1));
    receiver.set(Mood::Refuses);
    let refused = test(&receiver.settings()).await.expect_code(1).expect_log("answered 502");
    assert!(!refused.stderr.contains("hush") && receiver.beats() == 2);
    test("[alerts]\ncommand = 'a'\ndir = 'b'")
        .await
        .expect_code(1)
        .expect_log("there is no folder");
    for (settings, expected) in [
        ("", "have no [alerts]"),
        ("[alerts]\nafter = '1m'", "line 2: alerts: give `webhook`, `command` or `heartbeat`"),
        ("[alerts]\nwebhook = 'a'\ncommand = 'b'", "not both"),
        ("[alerts]\nheartbeat = 'hush'", "heartbeat: the webhook is not an http"),
        ("[alerts]\ncommand = 'a | b'", "no shell reads"),
        ("[alerts]\ncommand = 'a'\nheaders.A = 'b'", "`headers` needs `webhook`"),
    ] {
        test(settings).await.expect_code(2).expect_log(expected);
    }
}
