//! A proxy before PostgreSQL that can go silent, and can act as PgBouncer 1.24 in transaction mode.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use url::Url;

const TLS_REQUEST: [u8; 4] = [0x04, 0xd2, 0x16, 0x2f];

/// Each client opens one server connection, and keeps it until told to share. Dropping the proxy
/// closes them all.
pub struct Proxy {
    url: String,
    shared: Arc<Shared>,
    task: AbortHandle,
}

#[derive(Default)]
struct Shared(Mutex<State>);

#[derive(Default)]
struct State {
    swaps_until: Option<Instant>,
    /// Server connections that no client has, each with its last client. The last is lent first.
    idle: Vec<(usize, Peer)>,
    silence_at: Option<String>,
    silenced: usize,
    statements: usize,
    version: Option<String>,
}

impl Proxy {
    /// A proxy for the database at this URL.
    pub async fn start(database: &str) -> Result<Self> {
        let mut url = Url::parse(database)?;
        let server =
            format!("{}:{}", url.host_str().context("a host")?, url.port().unwrap_or(5432));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        url.set_host(Some("127.0.0.1"))?;
        url.set_port(Some(listener.local_addr()?.port())).ok().context("a port")?;
        let shared = Arc::new(Shared::default());
        let task = tokio::spawn(accept(listener, server, shared.clone())).abort_handle();
        Ok(Self { url: url.into(), shared, task })
    }

    /// The database's URL through it.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// For this long, a client keeps a server connection only to the end of a transaction. Its
    /// prepared statements and its name follow it; its settings and temporary tables do not.
    pub fn swap_for(&self, time: Duration) {
        self.shared.lock().swaps_until = Some(Instant::now() + time);
    }

    /// The next client to send a message that has this text is never heard again, and hears
    /// nothing. Both of its sockets stay open.
    pub fn silence_at(&self, text: &str) {
        self.shared.lock().silence_at = Some(text.to_owned());
    }

    /// How many connections have gone silent.
    pub fn silenced(&self) -> usize {
        self.shared.lock().silenced
    }

    /// How many statements its clients have run. A script of several counts as one.
    pub fn statements(&self) -> usize {
        self.shared.lock().statements
    }

    /// Tells new clients that the server has this version.
    pub fn claim_version(&self, version: &str) {
        self.shared.lock().version = Some(version.to_owned());
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no holder panics")
    }

    fn silences(&self, message: &[u8]) -> bool {
        let mut state = self.lock();
        let is_met = |text: &mut String| String::from_utf8_lossy(message).contains(text.as_str());
        let is_silenced = state.silence_at.take_if(is_met).is_some();
        state.silenced += usize::from(is_silenced);
        is_silenced
    }
}

async fn accept(listener: TcpListener, server: String, shared: Arc<Shared>) -> Result<()> {
    let mut clients = JoinSet::new();
    for id in 0.. {
        let (socket, _) = listener.accept().await?;
        let (server, shared) = (server.clone(), shared.clone());
        clients.spawn(async move {
            let (mut client, server) = Client::log_in(id, socket, &server, shared).await?;
            client.serve(server).await
        });
        while clients.try_join_next().is_some() {}
    }
    Ok(())
}

struct Client {
    id: usize,
    name: String,
    peer: Peer,
    /// The `Parse` message of each statement, by its name.
    prepared: BTreeMap<String, Vec<u8>>,
    shared: Arc<Shared>,
}

impl Client {
    async fn log_in(
        id: usize,
        mut socket: TcpStream,
        server: &str,
        shared: Arc<Shared>,
    ) -> Result<(Self, Peer)> {
        let mut server = Peer::new(TcpStream::connect(server).await?)?;
        let startup = loop {
            let mut body = vec![0; (socket.read_u32().await? as usize).saturating_sub(4)];
            socket.read_exact(&mut body).await?;
            if body != TLS_REQUEST {
                break body;
            }
            socket.write_all(b"N").await?;
        };
        server.send(&message(0, &startup)[1..]).await?;
        let mut peer = Peer::new(socket)?;
        loop {
            tokio::select! {
                asked = peer.next() => server.send(&asked?).await?,
                answer = server.next() => {
                    let mut answer = answer?;
                    if let Some(version) = &shared.lock().version
                        && answer[5..].starts_with(b"server_version\0")
                    {
                        answer = message(b'S', format!("server_version\0{version}\0").as_bytes());
                    }
                    peer.send(&answer).await?;
                    if answer[0] == b'Z' {
                        break;
                    }
                }
            }
        }
        let startup = String::from_utf8_lossy(&startup);
        let name = startup.split('\0').skip_while(|word| *word != "application_name").nth(1);
        let name = name.unwrap_or_default().to_owned();
        Ok((Self { id, name, peer, prepared: BTreeMap::new(), shared }, server))
    }

    async fn serve(&mut self, mut server: Peer) -> Result<()> {
        loop {
            self.relay_until_shared(&mut server).await?;
            self.shared.lock().idle.push((self.id, server));
            // A client that leaves takes a server connection with it, so the numbers stay equal.
            let has_asked = self.peer.fill().await;
            let (last_client, lent) = self.shared.lock().idle.pop().context("a connection")?;
            has_asked?;
            server = lent;
            if last_client != self.id {
                self.move_into(&mut server).await?;
            }
        }
    }

    async fn relay_until_shared(&mut self, server: &mut Peer) -> Result<()> {
        let (mut replies_due, mut is_mid_request) = (0, false);
        loop {
            tokio::select! {
                biased;
                asked = self.peer.next() => {
                    let asked = asked?;
                    if self.shared.silences(&asked) {
                        return pending().await;
                    }
                    self.note_statements(&asked);
                    replies_due += usize::from(matches!(asked[0], b'Q' | b'S'));
                    is_mid_request = !matches!(asked[0], b'Q' | b'S' | b'd' | b'c' | b'f');
                    server.send(&asked).await?;
                }
                answer = server.next() => {
                    let answer = answer?;
                    replies_due -= usize::from(answer[0] == b'Z');
                    self.peer.send(&answer).await?;
                    let is_free = answer == message(b'Z', b"I") && replies_due == 0 && !is_mid_request;
                    if is_free && self.shared.lock().swaps_until > Some(Instant::now()) {
                        return Ok(());
                    }
                }
            }
        }
    }

    fn note_statements(&mut self, asked: &[u8]) {
        let name = |at: usize| {
            let name = asked[at..].split(|byte| *byte == 0).next().unwrap_or_default();
            String::from_utf8_lossy(name).into_owned()
        };
        match asked[0] {
            b'P' => _ = self.prepared.insert(name(5), asked.to_vec()),
            b'Q' | b'E' => self.shared.lock().statements += 1,
            b'C' if asked[5] == b'S' => _ = self.prepared.remove(&name(6)),
            _ => {}
        }
    }

    async fn move_into(&self, server: &mut Peer) -> Result<()> {
        let reset = format!("deallocate all; set application_name = '{}'\0", self.name);
        let parses = self.prepared.values().map(|parse| [&parse[..], &message(b'S', b"")].concat());
        for request in [message(b'Q', reset.as_bytes())].into_iter().chain(parses) {
            server.send(&request).await?;
            while server.next().await?[0] != b'Z' {}
        }
        Ok(())
    }
}

/// A socket that is read in whole messages. A read can be cancelled.
struct Peer {
    socket: TcpStream,
    buffer: Vec<u8>,
}

impl Peer {
    fn new(socket: TcpStream) -> Result<Self> {
        socket.set_nodelay(true)?;
        Ok(Self { socket, buffer: Vec::with_capacity(1 << 16) })
    }

    /// Waits for a whole message, and gives its length.
    async fn fill(&mut self) -> Result<usize> {
        loop {
            if let [_, a, b, c, d, ..] = self.buffer[..] {
                let length = u32::from_be_bytes([a, b, c, d]) as usize + 1;
                if length <= self.buffer.len() {
                    return Ok(length);
                }
            }
            ensure!(self.socket.read_buf(&mut self.buffer).await? > 0, "closed");
        }
    }

    async fn next(&mut self) -> Result<Vec<u8>> {
        let length = self.fill().await?;
        let message = self.buffer[..length].to_vec();
        self.buffer.drain(..length);
        Ok(message)
    }

    async fn send(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.socket.write_all(bytes).await?)
    }
}

fn message(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[tag][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}
