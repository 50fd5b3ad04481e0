//! The ClickHouse and FTP servers of tests, which are the programs in `tests/servers`.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use url::Url;

use crate::needs::{required_variable, workspace_root};

/// A client that keeps no connection between requests.
pub fn http_client() -> reqwest::Client {
    #[allow(deprecated, reason = "as in the product")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().pool_max_idle_per_host(0).build().expect("TLS")
}

/// A database of a test's own in ClickHouse, which onecdc has yet to create.
pub struct ClickHouse {
    /// With the credentials.
    address: Url,
    database: String,
    client: reqwest::Client,
    own: Option<OwnEngine>,
}

struct OwnEngine {
    python: PathBuf,
    script: Option<Script>,
    folder: TempDir,
}

/// An FTP server over a temporary folder.
pub struct Ftp {
    script: Script,
    folder: TempDir,
}

/// A running server. Dropping it kills it.
struct Script {
    child: Child,
    port: u16,
}

impl ClickHouse {
    /// On the server in `ONECDC_TEST_CLICKHOUSE_URL`, or else as [`ClickHouse::own`].
    pub fn shared() -> Option<Self> {
        match std::env::var("ONECDC_TEST_CLICKHOUSE_URL") {
            Ok(url) => Some(Self::at(&url, None)),
            Err(_) => Self::own(),
        }
    }

    /// On a new server, or `None` if the test is to be skipped.
    pub fn own() -> Option<Self> {
        Some(Self::with_python(&python()?))
    }

    /// On a new server that this interpreter runs.
    pub fn with_python(python: &Path) -> Self {
        let folder = TempDir::with_prefix("onecdc-clickhouse-").expect("a temporary folder");
        let mut own = OwnEngine { python: python.to_owned(), script: None, folder };
        let url = format!("http://etl:s3cret%2F%D0%B6@127.0.0.1:{}", own.start(0));
        Self::at(&url, Some(own))
    }

    fn at(url: &str, own: Option<OwnEngine>) -> Self {
        let database = format!("t{}", &uuid::Uuid::new_v4().simple().to_string()[..8]);
        Self { address: url.parse().expect("a URL"), database, client: http_client(), own }
    }

    /// The database's URL, for `clickhouse = …`.
    pub fn url(&self) -> String {
        self.address.join(&self.database).expect("a URL").into()
    }

    /// Kills a server of the test's own.
    pub fn kill(&mut self) {
        self.own.as_mut().expect("a server of its own").script = None;
    }

    /// Makes it take connections and answer none.
    #[cfg(unix)]
    pub fn freeze(&self) {
        use rustix::process::{Pid, Signal, kill_process};

        let script =
            self.own.as_ref().and_then(|own| own.script.as_ref()).expect("a running server");
        kill_process(Pid::from_child(&script.child), Signal::STOP).expect("signalling a child");
    }

    /// Kills it, and starts it again with its data and port.
    pub fn restart(&mut self) {
        self.kill();
        let port = self.address.port().expect("a port");
        self.own.as_mut().expect("a server of its own").start(port);
    }

    /// Creates the database.
    pub async fn create(&self) {
        let create = format!("CREATE DATABASE IF NOT EXISTS {}", self.database);
        self.post(self.address.clone(), create.into()).await.expect("creating a database");
    }

    /// Each row with `|` between its values, and `NULL` for none.
    pub async fn rows(&self, sql: &str) -> Vec<String> {
        self.try_rows(sql).await.unwrap_or_else(|error| panic!("{error}\nin: {sql}"))
    }

    /// As [`ClickHouse::rows`], or the error, as when a table does not exist yet.
    pub async fn try_rows(&self, sql: &str) -> Result<Vec<String>> {
        let text = self.send(sql.to_owned().into()).await?;
        let line = |line: &str| {
            let cells: Vec<Option<String>> = serde_json::from_str(line)?;
            let shown = cells.iter().map(|cell| cell.as_deref().unwrap_or("NULL"));
            Ok(Vec::from_iter(shown).join("|").replace("ᴺᵁᴸᴸ", "NULL"))
        };
        text.lines().map(line).collect()
    }

    /// Sends a statement, perhaps with its data after it.
    pub async fn send(&self, body: reqwest::Body) -> Result<String> {
        let mut url = self.address.clone();
        let format = "JSONCompactStringsEachRow";
        url.set_query(Some(&format!("database={}&default_format={format}", self.database)));
        self.post(url, body).await
    }

    async fn post(&self, url: Url, body: reqwest::Body) -> Result<String> {
        let response = self.client.post(url).body(body).send().await?;
        let (status, text) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "{text}");
        Ok(text)
    }
}

impl OwnEngine {
    fn start(&mut self, port: u16) -> u16 {
        let port = port.to_string();
        let script =
            Script::start(&self.python, "clickhouse_front.py", self.folder.path(), &[&port]);
        self.script.insert(script).port
    }
}

impl Ftp {
    /// A server with these options of `ftp_server.py`, or `None` if the test is to be skipped.
    pub fn start(options: &[&str]) -> Option<Self> {
        let folder = TempDir::with_prefix("onecdc-ftp-").expect("a temporary folder");
        let script = Script::start(&python()?, "ftp_server.py", folder.path(), options);
        Some(Self { script, folder })
    }

    /// Its URL, less the scheme.
    pub fn address(&self) -> String {
        format!("pos:s3cret%2Fx@127.0.0.1:{}", self.script.port)
    }

    /// The folder that it serves.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Script {
    fn start(python: &Path, name: &str, folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(python);
        command.arg(workspace_root().join("tests/servers").join(name)).arg(folder).args(arguments);
        let child = command.stdout(Stdio::piped()).spawn().expect("starting Python");
        let mut script = Self { child, port: 0 };
        let line = BufReader::new(script.child.stdout.take().expect("a pipe")).lines().next();
        let port = line.and_then(|line| line.ok()?.parse().ok());
        script.port = port.unwrap_or_else(|| panic!("{name} did not start"));
        script
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// An interpreter that has `requirements.txt`, or `None` after saying that the test is skipped.
fn python() -> Option<PathBuf> {
    required_variable("ONECDC_TEST_PYTHON").map(PathBuf::from)
}
