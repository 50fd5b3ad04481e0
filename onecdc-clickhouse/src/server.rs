//! Requests to one ClickHouse database.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use onecdc_core::{Error, Kind, Result};
use onecdc_io::tls::http_client;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use reqwest::header::CONTENT_ENCODING;
use reqwest::{Body, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use url::Url;

use crate::sql::{SqlColumn, identifier, list, literal};
use crate::{binary, failure};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Less than the 3 seconds for which older servers keep an idle connection.
const IDLE_CONNECTION_LIFE: Duration = Duration::from_secs(2);
/// An insert may take as long as its size needs at this rate, besides the timeout.
const SLOWEST_BYTES_PER_SECOND: u64 = 256 << 10;
const MAX_REPLY_BYTES: usize = 16 << 20;

const JSON_ROWS: (&str, &str) = ("default_format", "JSONCompactEachRow");
const INSERT_SETTINGS: [(&str, &str); 3] = [
    // Rows come in batches already, and must be stored by the time of the answer.
    ("async_insert", "0"),
    // A replicated table would skip a batch that it has seen, even if it has lost it since.
    ("insert_deduplicate", "0"),
    ("max_partitions_per_insert_block", "0"),
];
/// A server refuses a setting that it does not know, so these go only to one that has them.
const NEWER_SETTINGS: [(&str, &str); 3] = [
    // Since 26.2 it overrides `insert_deduplicate`.
    ("deduplicate_insert", "disable"),
    // We drop only what we have replaced.
    ("max_table_size_to_drop", "0"),
    ("max_partition_size_to_drop", "0"),
];

/// One database of a ClickHouse server. Clones share their connections.
#[derive(Clone)]
pub struct Server(Arc<Connection>);

struct Connection {
    client: reqwest::Client,
    /// With no credentials and no database.
    address: Url,
    credentials: Option<(String, SecretString)>,
    database: String,
    cluster: Option<String>,
    compression: bool,
    timeout: Duration,
    /// Those of [`NEWER_SETTINGS`] that the server last took.
    newer_settings: Mutex<Vec<(&'static str, &'static str)>>,
}

/// The settings of a [`Server`].
#[must_use]
pub struct ServerBuilder {
    url: SecretString,
    ca_pem: Option<Vec<u8>>,
    cluster: Option<String>,
    compression: bool,
    timeout: Duration,
}

impl ServerBuilder {
    /// Certificates to trust besides the system's.
    pub fn trust(self, pem: Vec<u8>) -> Self {
        Self { ca_pem: Some(pem), ..self }
    }

    /// Creates replicated tables on every server of this cluster, which must have one shard.
    pub fn cluster(self, name: &str) -> Self {
        Self { cluster: Some(name.to_owned()), ..self }
    }

    /// Whether rows are sent with gzip. They are not by default.
    pub fn compression(self, compression: bool) -> Self {
        Self { compression, ..self }
    }

    /// How long a statement other than a script's may take. Five minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Checks the settings. It does not connect yet.
    pub fn build(self) -> Result<Server> {
        let wrong = |problem: &str| Error::new(Kind::Config, problem);
        let is_usable = |url: &Url| {
            let is_plain = url.query().is_none() && url.fragment().is_none();
            let is_one_name = !url.path().trim_matches('/').contains(['/', '@']);
            matches!(url.scheme(), "http" | "https") && is_plain && is_one_name
        };
        let url = Url::parse(self.url.expose_secret().trim()).ok().filter(is_usable);
        let url = url.ok_or_else(|| {
            wrong("`clickhouse` is not the URL of a database").with_remedy(
                "Write it like http://user:password@host:8123/database, and percent-encode any \
                 / ? # or % in the password",
            )
        })?;
        let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let user = Some(decode(url.username())).filter(|user| !user.is_empty());
        let password = decode(url.password().unwrap_or_default());
        let user = user.or(url.password().map(|_| "default".to_owned()));
        let database = Some(decode(url.path().trim_matches('/'))).filter(|name| !name.is_empty());
        let address = url.origin().ascii_serialization().parse();

        let client = http_client(self.ca_pem.as_deref(), url.scheme() == "https", |client| {
            client.connect_timeout(CONNECT_TIMEOUT).pool_idle_timeout(IDLE_CONNECTION_LIFE)
        })?;
        Ok(Server(Arc::new(Connection {
            client,
            address: address.map_err(|_| wrong("`clickhouse` names no host"))?,
            credentials: user.map(|user| (user, password.into())),
            database: database.unwrap_or_else(|| "default".to_owned()),
            cluster: self.cluster,
            compression: self.compression,
            timeout: self.timeout,
            newer_settings: Mutex::default(),
        })))
    }
}

impl Server {
    /// The database at `http://user:password@host:8123/database`, or at `https://…`.
    pub fn builder(url: &str) -> ServerBuilder {
        let timeout = Duration::from_secs(300);
        ServerBuilder { url: url.into(), ca_pem: None, cluster: None, compression: false, timeout }
    }

    /// Checks the cluster, and creates the database if there is none.
    pub(crate) async fn prepare(&self) -> Result<()> {
        let exists = self.check().await?;
        self.learn_settings().await?;
        // `IF NOT EXISTS` alone would still demand the right to create databases.
        if exists {
            return Ok(());
        }
        let database = identifier(&self.0.database);
        self.execute(&format!("CREATE DATABASE IF NOT EXISTS {database}{}", self.on_cluster()))
            .await
    }

    /// Asked before every run, because the server may have been upgraded.
    async fn learn_settings(&self) -> Result<()> {
        let names = list(NEWER_SETTINGS.iter().map(|(name, _)| literal(name)));
        let is_free = "readonly = 0 AND ifNull(min, '0') = '0'";
        let sql = format!("SELECT name FROM system.settings WHERE name IN ({names}) AND {is_free}");
        let known: Vec<(String,)> = self.rows(&sql).await?;
        let is_known = |(name, _): &(&str, _)| known.iter().any(|(known,)| known == name);
        *self.0.newer_settings.lock() = NEWER_SETTINGS.into_iter().filter(is_known).collect();
        Ok(())
    }

    fn with_newer(&self, settings: &[(&'static str, &'static str)]) -> Vec<(&str, &str)> {
        [settings, &self.0.newer_settings.lock()].concat()
    }

    /// Checks the cluster, and tells whether the database exists.
    pub(crate) async fn check(&self) -> Result<bool> {
        if let Some(name) = &self.0.cluster {
            let sql = "SELECT toUInt32(uniqExact(shard_num)) FROM system.clusters WHERE cluster =";
            let found: Vec<(u32,)> = self.rows(&format!("{sql} {}", literal(name))).await?;
            let shards = found.first().map_or(0, |(shards,)| *shards);
            if shards != 1 {
                let message = format!("the cluster {name:?} has {shards} shards");
                return Err(Error::new(Kind::Config, message)
                    .with_remedy("Set `cluster` to a name in system.clusters that has one shard"));
            }
        }
        let database = identifier(&self.0.database);
        match self.rows::<(u8,)>(&format!("EXISTS DATABASE {database}")).await?[..] {
            [(exists,)] => Ok(exists == 1),
            _ => Err(failure::foreign(200, &self.place())),
        }
    }

    pub(crate) fn database(&self) -> &str {
        &self.0.database
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.0.cluster.is_some()
    }

    pub(crate) fn qualify(&self, table: &str) -> String {
        format!("{}.{}", identifier(&self.0.database), identifier(table))
    }

    /// A table as a statement names it that every replica must carry out.
    pub(crate) fn everywhere(&self, table: &str) -> String {
        self.qualify(table) + &self.on_cluster()
    }

    /// A replicated engine takes its path in Keeper from the server's defaults.
    pub(crate) fn engine(&self, engine: &str) -> String {
        format!("{}{engine}", if self.is_cluster() { "Replicated" } else { "" })
    }

    fn on_cluster(&self) -> String {
        let clause = |name: &String| format!(" ON CLUSTER {}", identifier(name));
        self.0.cluster.as_ref().map(clause).unwrap_or_default()
    }

    /// The names and comments of the tables and views whose names meet a condition.
    pub(crate) async fn tables(&self, condition: &str) -> Result<Vec<(String, String)>> {
        let database = literal(&self.0.database);
        let from = format!("system.tables WHERE database = {database} AND ({condition})");
        self.rows(&format!("SELECT name, comment FROM {from}")).await
    }

    pub(crate) async fn columns(&self, table: &str) -> Result<Vec<SqlColumn>> {
        let (database, table) = (literal(&self.0.database), literal(table));
        let from = format!("system.columns WHERE database = {database} AND table = {table}");
        self.rows(&format!("SELECT name, type, comment FROM {from} ORDER BY position")).await
    }

    pub(crate) async fn alter(&self, table: &str, changes: &str) -> Result<()> {
        self.execute(&format!("ALTER TABLE {} {changes}", self.everywhere(table))).await
    }

    pub(crate) async fn execute(&self, sql: &str) -> Result<()> {
        self.query::<serde::de::IgnoredAny>(sql, &self.with_newer(&[JSON_ROWS])).await.map(drop)
    }

    /// Each row as a tuple.
    pub(crate) async fn rows<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<T>> {
        self.query(sql, &[JSON_ROWS]).await
    }

    async fn query<T: DeserializeOwned>(
        &self,
        sql: &str,
        settings: &[(&str, &str)],
    ) -> Result<Vec<T>> {
        let request = self.request(settings);
        let reply = self.send(request.timeout(self.0.timeout).body(sql.to_owned())).await?;
        let rows: Result<_, _> = serde_json::Deserializer::from_slice(&reply).into_iter().collect();
        rows.map_err(|_| self.refusal(200, &reply))
    }

    /// Runs a user's statement for as long as it takes. Those of one session share their settings
    /// and temporary tables.
    pub(crate) async fn execute_in_session(&self, session: &str, sql: &str) -> Result<()> {
        let database = self.database();
        let settings =
            [("database", database), ("session_id", session), ("default_format", "Null")];
        self.send(self.request(&settings).body(sql.to_owned())).await.map(drop)
    }

    /// `columns` are names and types, and `chunks` about `bytes` of their rows.
    pub(crate) async fn insert(
        &self,
        table: &str,
        columns: &[(String, String)],
        bytes: u64,
        chunks: BoxStream<'static, Result<Vec<u8>>>,
    ) -> Result<()> {
        // In the body, since a URL has no room for hundreds of names.
        let (table, names) =
            (self.qualify(table), columns.iter().map(|(name, _)| identifier(name)));
        let statement =
            format!("INSERT INTO {table} ({}) FORMAT {}\n", list(names), binary::FORMAT);
        let start = [statement.into_bytes(), binary::header(columns)].concat();
        let mut body = stream::iter([Ok(start)]).chain(chunks).boxed();
        let time = self.0.timeout + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND);
        let mut request = self.request(&self.with_newer(&INSERT_SETTINGS)).timeout(time);
        if self.0.compression {
            (request, body) = (request.header(CONTENT_ENCODING, "gzip"), gzip(body));
        }
        let reply = self.send(request.body(Body::wrap_stream(body))).await?;
        if reply.is_empty() { Ok(()) } else { Err(self.refusal(200, &reply)) }
    }

    fn request(&self, settings: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.0.address.clone();
        // Or an error could come after the status 200.
        url.query_pairs_mut().extend_pairs(settings).append_pair("wait_end_of_query", "1");
        let request = self.0.client.post(url);
        match &self.0.credentials {
            Some((user, password)) => request.basic_auth(user, Some(password.expose_secret())),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let lost = |error| failure::of_transport(error, &self.place());
        let mut response = request.send().await.map_err(lost)?;
        let mut body = Vec::new();
        while body.len() < MAX_REPLY_BYTES
            && let Some(chunk) = response.chunk().await.map_err(lost)?
        {
            body.extend_from_slice(&chunk);
        }
        match response.status().as_u16() {
            200 => Ok(body),
            status => Err(self.refusal(status, &body)),
        }
    }

    fn refusal(&self, status: u16, reply: &[u8]) -> Error {
        failure::of_reply(status, &String::from_utf8_lossy(reply), &self.place())
    }

    fn place(&self) -> String {
        self.0.address.origin().ascii_serialization()
    }
}

fn gzip(chunks: BoxStream<'static, Result<Vec<u8>>>) -> BoxStream<'static, Result<Vec<u8>>> {
    let pack = |mut encoder: GzEncoder<Vec<u8>>, chunk: Option<Vec<u8>>| match chunk {
        Some(chunk) => {
            encoder.write_all(&chunk).map(|()| (std::mem::take(encoder.get_mut()), Some(encoder)))
        }
        None => encoder.finish().map(|end| (end, None)),
    };
    let next = move |(mut chunks, encoder): (BoxStream<'static, Result<_>>, Option<_>)| async move {
        let Some(encoder) = encoder else { return Ok(None) };
        let chunk = chunks.try_next().await?;
        let packed = tokio::task::spawn_blocking(move || pack(encoder, chunk)).await;
        let (packed, encoder) = packed.ok().and_then(Result::ok).ok_or_else(Error::stopped)?;
        Ok(Some((packed, (chunks, encoder))))
    };
    let encoder = GzEncoder::new(Vec::new(), Compression::fast());
    stream::try_unfold((chunks, Some(encoder)), next).boxed()
}
