//! Headless Chromium, through WebDriver.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use onecdc_tests::{program_on_path, wait_until};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::watched::client;

pub(crate) struct Browser {
    session: String,
    driver: Child,
    _profile: TempDir,
}

impl Browser {
    /// `None` if the test is to be skipped.
    pub(crate) async fn open() -> Option<Self> {
        Self::in_language("en-US").await
    }

    pub(crate) async fn in_language(language: &str) -> Option<Self> {
        let (chromium, chromedriver) =
            (program_on_path("chromium")?, program_on_path("chromedriver")?);
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut driver = Command::new(chromedriver);
        driver.arg(format!("--port={port}")).stdout(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut driver, 0);
        let (session, profile) =
            (format!("http://127.0.0.1:{port}/session"), TempDir::new().unwrap());
        let mut flags = vec![format!("--user-data-dir={}", profile.path().display())];
        let mut browser = Self { session, driver: driver.spawn().unwrap(), _profile: profile };
        wait_until("chromedriver", async || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        })
        .await;

        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
            --disable-background-networking --disable-component-update --hide-scrollbars \
            --disable-extensions --renderer-process-limit=1 --in-process-gpu";
        flags.extend(quiet.split(' ').map(str::to_owned));
        #[cfg(unix)]
        flags.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        flags.push(format!("--accept-lang={language}"));
        let options = json!({
            "goog:chromeOptions": { "binary": chromium, "args": flags },
            "unhandledPromptBehavior": "ignore",
        });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": options } })).await;
        browser.session += &format!("/{}", session["sessionId"].as_str().expect("a session"));
        Some(browser)
    }

    pub(crate) async fn visit(&self, url: &str) {
        self.post("/url", json!({ "url": url })).await;
    }

    pub(crate) async fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
            .await
    }

    /// Waits for an element that this XPath finds, and that is not hidden.
    pub(crate) async fn await_element(&self, path: &str) {
        let path = format!("{path}[not(@hidden)]");
        wait_until(&path, async || self.find(&path).await.is_some()).await;
    }

    /// A refresh can replace the element under the pointer, so it tries until a click lands.
    pub(crate) async fn click(&self, path: &str) {
        wait_until(path, async || match self.find(path).await {
            Some(element) => {
                self.post(&format!("/element/{element}/click"), json!({})).await.is_null()
            }
            None => false,
        })
        .await;
    }

    pub(crate) async fn text(&self, expression: &str) -> String {
        let value = self.evaluate(expression).await;
        value.as_str().unwrap_or_else(|| panic!("{expression} is {value}")).to_owned()
    }

    pub(crate) async fn await_true(&self, expression: &str) {
        wait_until(expression, async || self.evaluate(expression).await == true).await;
    }

    /// Moves the mouse to an element.
    pub(crate) async fn point_at(&self, path: &str) {
        self.await_element(path).await;
        let origin = json!({ "element-6066-11e4-a52e-4f735466cecf": self.find(path).await });
        let actions = [json!({ "type": "pointerMove", "origin": origin, "x": 0, "y": 0 })];
        self.perform(json!({ "type": "pointer", "id": "mouse", "actions": actions })).await;
    }

    /// WebDriver would count the clicks by their times, which a busy machine stretches.
    pub(crate) async fn double_click(&self, selector: &str) {
        let at = self
            .evaluate(&format!(
                "document.querySelector({selector:?}).getBoundingClientRect().toJSON()"
            ))
            .await;
        let [x, y] = ["x", "y"].map(|axis| at[axis].as_f64().unwrap() + 10.0);
        for count in [1, 2] {
            for kind in ["mousePressed", "mouseReleased"] {
                let params =
                    json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": count });
                let command = json!({ "cmd": "Input.dispatchMouseEvent", "params": params });
                self.post("/goog/cdp/execute", command).await;
            }
        }
    }

    pub(crate) async fn press(&self, keys: &str) {
        let strokes = |key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        let actions = Vec::from_iter(keys.chars().flat_map(strokes));
        self.perform(json!({ "type": "key", "id": "keyboard", "actions": actions })).await;
    }

    /// Answers a confirmation with `accept` or `dismiss`, and gives its question.
    pub(crate) async fn answer(&self, answer: &str) -> String {
        let question = async || self.send(Method::GET, "/alert/text", None).await;
        wait_until("a confirmation", async || question().await.is_string()).await;
        let question = question().await.as_str().unwrap().to_owned();
        self.post(&format!("/alert/{answer}"), json!({})).await;
        question
    }

    async fn perform(&self, device: Value) {
        assert_eq!(self.post("/actions", json!({ "actions": [device] })).await, Value::Null);
    }

    pub(crate) async fn resize(&self, width: u32, height: u32) {
        let params =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.post(
            "/goog/cdp/execute",
            json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": params }),
        )
        .await;
    }

    pub(crate) async fn photograph(&self, file: &Path) {
        let image = self.send(Method::GET, "/screenshot", None).await;
        std::fs::write(file, BASE64_STANDARD.decode(image.as_str().unwrap()).unwrap()).unwrap();
    }

    async fn find(&self, path: &str) -> Option<String> {
        let found = self.post("/elements", json!({ "using": "xpath", "value": path })).await;
        Some(found.get(0)?.as_object()?.values().next()?.as_str()?.to_owned())
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.send(Method::POST, path, Some(body)).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Value {
        let request = client().request(method, format!("{}{path}", self.session));
        let reply =
            request.body(body.map(|body| body.to_string()).unwrap_or_default()).send().await;
        let mut reply: Value = serde_json::from_str(&reply.unwrap().text().await.unwrap()).unwrap();
        reply["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // The browser is in the group that the driver leads.
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            kill_process_group(Pid::from_child(&self.driver), Signal::KILL).ok();
        }
        self.driver.kill().and_then(|()| self.driver.wait()).ok();
    }
}
