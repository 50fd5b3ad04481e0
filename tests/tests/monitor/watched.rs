//! A running `onecdc` with a monitor.

use onecdc_tests::{Process, Program, wait_until};
use reqwest::{Client, Method, RequestBuilder};

pub(crate) const MONITOR: &str = "\n[monitor]\nlisten = \"127.0.0.1:0\"\n";

pub(crate) struct Watched {
    pub(crate) process: Process,
    pub(crate) url: String,
    client: Client,
}

#[allow(deprecated, reason = "ring is the provider that the workspace uses")]
pub(crate) fn client() -> Client {
    rustls::crypto::ring::default_provider().install_default().ok();
    Client::builder().no_proxy().build().unwrap()
}

impl Watched {
    pub(crate) async fn start(onecdc: &Program) -> Self {
        let process = onecdc.spawn(&["run"]);
        process.wait_for_log("the monitor is at ").await;
        let log = process.log();
        let url =
            log.split("the monitor is at ").nth(1).unwrap().lines().next().unwrap().to_owned();
        let watched = Self { process, url, client: client() };
        wait_until("readiness", async || watched.code(watched.get("/ready")).await == 200).await;
        watched
    }

    pub(crate) fn get(&self, path: &str) -> RequestBuilder {
        self.client.request(Method::GET, format!("{}{path}", self.url))
    }

    pub(crate) fn post(&self, action: &str, form: &str) -> RequestBuilder {
        let request = self.client.post(format!("{}/actions/{action}", self.url));
        request.header("content-type", "application/x-www-form-urlencoded").body(form.to_owned())
    }

    pub(crate) async fn code(&self, request: RequestBuilder) -> u16 {
        request.send().await.unwrap().status().as_u16()
    }

    pub(crate) async fn text(&self, path: &str) -> String {
        self.get(path).send().await.unwrap().text().await.unwrap()
    }

    /// Gives the text at `path`, once it has these words.
    pub(crate) async fn await_text(&self, path: &str, words: &str) -> String {
        wait_until(&format!("{words:?} in {path}"), async || self.text(path).await.contains(words))
            .await;
        self.text(path).await
    }
}
