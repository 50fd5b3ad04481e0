use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use governor::{Quota, RateLimiter};
use onecdc_core::{ChangeSource, Error, Kind, Metadata, Result};
use onecdc_io::tls::http_client;
use secrecy::SecretString;

use crate::address::Root;
use crate::http::{Gate, Http};
use crate::memory::{KeyLists, KindNames, LongestListing, Refusals};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than Apache's default of 5 s. A selection sent into a connection that the server is
/// just closing would look lost, and cost a whole `settle`.
const IDLE_CONNECTION_LIFE: Duration = Duration::from_secs(4);

/// A connection to one 1C infobase. Clones share their connections and limits.
///
/// It reads changes as a [`ChangeSource`].
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) http: Http,
    pub(crate) limits: Limits,
    pub(crate) has_subconto: bool,
    pub(crate) kind_names: KindNames,
    pub(crate) refusals: Refusals,
    pub(crate) key_lists: KeyLists,
    pub(crate) longest_listing: LongestListing,
}

#[derive(Debug, Clone)]
pub(crate) struct Limits {
    pub(crate) selection_timeout: Duration,
    pub(crate) max_entry_bytes: usize,
    pub(crate) max_reply_bytes: u64,
    pub(crate) spool_dir: PathBuf,
}

/// The settings of a [`Client`].
#[derive(Debug)]
#[must_use]
pub struct ClientBuilder {
    address: SecretString,
    credentials: Option<(String, SecretString)>,
    ca_pem: Option<Vec<u8>>,
    timeout: Duration,
    requests_per_second: u32,
    max_queries: usize,
    subconto: bool,
    limits: Limits,
}

impl Client {
    /// A client of the base at `address`, with or without `/odata/standard.odata`.
    pub fn builder(address: &str) -> ClientBuilder {
        ClientBuilder {
            address: address.into(),
            credentials: None,
            ca_pem: None,
            timeout: Duration::from_secs(10 * 60),
            requests_per_second: 50,
            max_queries: 4,
            subconto: false,
            limits: Limits {
                selection_timeout: Duration::from_secs(15 * 60),
                max_entry_bytes: crate::atom::DEFAULT_MAX_ENTRY_BYTES,
                max_reply_bytes: 32 << 30,
                spool_dir: std::env::temp_dir(),
            },
        }
    }

    /// Fetches and parses `$metadata`. It can take a minute, so keep the result.
    pub async fn metadata(&self) -> Result<Arc<Metadata>> {
        self.parse_metadata(self.fetch_metadata().await?).await
    }

    /// The address of its OData interface, with no credentials.
    pub fn url(&self) -> &str {
        self.0.http.root.as_str()
    }

    /// Where its replies are spooled.
    pub fn spool_dir(&self) -> &std::path::Path {
        &self.0.limits.spool_dir
    }

    /// Whether anyone on the network path can read the password.
    pub fn sends_password_in_clear(&self) -> bool {
        self.0.http.credentials.is_some() && !self.0.http.root.is_encrypted()
    }
}

impl ClientBuilder {
    /// Basic authentication, in UTF-8.
    pub fn credentials(mut self, user: &str, password: &str) -> Self {
        self.credentials = Some((user.to_owned(), password.into()));
        self
    }

    /// Trusts the certificates in `pem` as well as the system's.
    pub fn trust(mut self, pem: Vec<u8>) -> Self {
        self.ca_pem = Some(pem);
        self
    }

    /// How long the server may stay silent. 10 minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long to wait for a packet to begin, if longer than the timeout. 15 minutes by default.
    pub fn selection_timeout(mut self, timeout: Duration) -> Self {
        self.limits.selection_timeout = timeout;
        self
    }

    /// The rate limit. 50 by default.
    pub fn requests_per_second(mut self, rate: u32) -> Self {
        self.requests_per_second = rate;
        self
    }

    /// How many queries 1C may work on at once, besides the feed's requests. 4 by default.
    pub fn max_queries(mut self, queries: usize) -> Self {
        self.max_queries = queries;
        self
    }

    /// Adds the subconto of accounting postings, at the cost of more requests.
    pub fn subconto(mut self, is_on: bool) -> Self {
        self.subconto = is_on;
        self
    }

    /// Refuses a reply with a larger entry. 256 MiB by default.
    pub fn max_entry_size(mut self, bytes: usize) -> Self {
        self.limits.max_entry_bytes = bytes;
        self
    }

    /// Refuses a larger reply. 32 GiB by default.
    pub fn max_reply_size(mut self, bytes: u64) -> Self {
        self.limits.max_reply_bytes = bytes;
        self
    }

    /// Where replies are spooled. The system's temporary folder by default.
    pub fn spool_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.limits.spool_dir = folder.into();
        self
    }

    /// Checks the settings. Nothing is sent yet.
    pub fn build(self) -> Result<Client> {
        let wrong = |message: &str| Error::new(Kind::Config, message);
        let (root, in_address) = Root::parse(secrecy::ExposeSecret::expose_secret(&self.address))?;
        let in_address = in_address.map(|(user, password)| (user, password.into()));
        let rate = NonZeroU32::new(self.requests_per_second).filter(|_| self.max_queries > 0);
        let rate = rate.ok_or_else(|| wrong("the limits on requests must be above zero"))?;

        let client = http_client(self.ca_pem.as_deref(), root.is_encrypted(), |client| {
            let client = client.connect_timeout(CONNECT_TIMEOUT.min(self.timeout / 2));
            client.pool_idle_timeout(IDLE_CONNECTION_LIFE)
        })?;
        let http = Http {
            root,
            client,
            credentials: self.credentials.or(in_address),
            rate: RateLimiter::direct(Quota::per_second(rate)),
            gate: Gate::new(self.max_queries.min(1024)),
            timeout: self.timeout,
            waits: Default::default(),
        };
        Ok(Client(Arc::new(Shared {
            http,
            limits: self.limits,
            has_subconto: self.subconto,
            kind_names: KindNames::default(),
            refusals: Refusals::default(),
            key_lists: KeyLists::default(),
            longest_listing: LongestListing::default(),
        })))
    }
}
