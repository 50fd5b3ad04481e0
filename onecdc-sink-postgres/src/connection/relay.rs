//! The driver connects to this process itself, which connects on to the server.
//!
//! sqlx takes no socket but its own, and has no deadline on one. Holding the real socket here lets
//! the watchdog close it under any statement, and lets each new connection choose its host.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use onecdc_core::{Error, Kind, Result};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::address::{Destination, Host};
use super::link::Links;
use super::tls::{CERTIFICATE_REMEDY, Socket, is_about_certificate};
use super::watchdog::BACKEND;
use super::wire::{self, Message};
use crate::failure::{CANNOT_CONNECT_NOW, CHECK_THE_SERVER};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(15);
/// A pool reports this code at once, whereas it tries again after [`CANNOT_CONNECT_NOW`].
const CANNOT_CONNECT: &str = "08001";

pub(super) struct Relay {
    destination: Destination,
    links: Arc<Links>,
    /// The driver gives it as its name, which keeps other programs from using our certificate.
    secret: String,
    /// The name that the server is given in its place.
    name: String,
}

/// What the server says of a new session.
#[derive(Default)]
struct Identity {
    backend: String,
    is_read_only: bool,
}

impl Relay {
    /// Gives the options with which the driver reaches the relay, and the task that serves it.
    pub(super) async fn start(
        destination: Destination,
        options: PgConnectOptions,
        name: &str,
        links: Arc<Links>,
    ) -> Result<(PgConnectOptions, AbortOnDropHandle<()>)> {
        let secret = Uuid::new_v4().to_string();
        let options = options.ssl_mode(PgSslMode::Disable).application_name(&secret);
        let (listener, options) = local::listen(options).await.map_err(|cause| {
            Error::new(Kind::Unavailable, format!("cannot open a local socket: {cause}"))
        })?;
        let relay = Arc::new(Self { destination, links, secret, name: name.to_owned() });
        let accept = async move {
            loop {
                match local::accept(&listener).await {
                    Ok(driver) => _ = tokio::spawn(relay.clone().serve(driver)),
                    // The process is out of file descriptors.
                    Err(_) => sleep(Duration::from_millis(100)).await,
                }
            }
        };
        Ok((options, AbortOnDropHandle::new(tokio::spawn(accept))))
    }

    async fn serve(self: Arc<Self>, mut driver: Socket) {
        let startup = timeout(LOGIN_TIMEOUT, wire::read_body(&mut driver)).await;
        let Some(startup) = startup.ok().and_then(|read| self.admit(&read.ok()?)) else { return };
        match self.connect(&mut driver, &startup).await {
            Ok((server, host, backend)) => self.links.carry(driver, server, host, backend).await,
            Err(refusal) => _ = driver.write_all(&refusal.to_bytes()).await,
        }
    }

    /// The first message as the server is to get it, if it has the secret.
    fn admit(&self, startup: &[u8]) -> Option<Vec<u8>> {
        let secret = self.secret.as_bytes();
        let at = startup.windows(secret.len()).position(|part| part == secret)?;
        let (before, after) = (&startup[..at], &startup[at + secret.len()..]);
        Some(wire::with_length(&[before, self.name.as_bytes(), after].concat()))
    }

    /// Gives the socket, its host and its backend. The error is the message for the driver.
    async fn connect(
        &self,
        driver: &mut Socket,
        startup: &[u8],
    ) -> Result<(Socket, usize, String), Message> {
        let (host, mut server) = self.destination.open().await.map_err(no_host_answers)?;
        let has_others = self.destination.hosts.len() > 1;
        let code = if has_others { CANNOT_CONNECT_NOW } else { CANNOT_CONNECT };
        let login = async {
            let last = self.log_in(driver, &mut server, startup).await?;
            if last.tag == wire::ERROR {
                return Ok(Err(last));
            }
            let Identity { backend, is_read_only } = identify(&mut server).await?;
            if is_read_only && has_others {
                let remedy = "Name the primary server among the URL's hosts";
                return Ok(Err(Message::error(code, "no host that answers takes writes", remedy)));
            }
            driver.write_all(&last.to_bytes()).await.map(|()| Ok(backend))
        };
        let refusal = match timeout(LOGIN_TIMEOUT, login).await {
            Ok(Ok(Ok(backend))) => return Ok((server, host, backend)),
            Ok(Ok(Err(refusal))) => refusal,
            Ok(Err(cause)) => Message::error(code, &cause.to_string(), CHECK_THE_SERVER),
            Err(_) => Message::error(
                code,
                "no session could be had in time",
                "Check the server. A pooler needs a session for each of onecdc's connections",
            ),
        };
        self.destination.move_on_from(host);
        Err(refusal)
    }

    /// Passes the login through, and keeps back its last message: "ready", or an error.
    async fn log_in(
        &self,
        driver: &mut Socket,
        server: &mut Socket,
        startup: &[u8],
    ) -> io::Result<Message> {
        send(server, startup).await?;
        loop {
            let message = Message::read(server).await?;
            self.links.note_heard();
            if matches!(message.tag, wire::READY | wire::ERROR) {
                return Ok(message);
            }
            driver.write_all(&message.to_bytes()).await?;
            if message.is_challenge() {
                send(server, &Message::read(driver).await?.to_bytes()).await?;
            }
        }
    }
}

/// Asks with a query, because a pooler makes up the process id that it gives at login.
async fn identify(server: &mut Socket) -> io::Result<Identity> {
    let ask = format!(
        "set local role none;
         select concat(current_setting('transaction_read_only'), ' ', {BACKEND})
         from pg_stat_get_activity(pg_backend_pid())"
    );
    send(server, &Message::query(&ask).to_bytes()).await?;
    let mut identity = Identity::default();
    loop {
        let message = Message::read(server).await?;
        match (message.tag, message.only_value().and_then(|text| text.split_once(' '))) {
            (wire::ROW, Some((read_only, backend))) => {
                identity = Identity { backend: backend.into(), is_read_only: read_only == "on" };
            }
            (wire::READY, _) => return Ok(identity),
            _ => {}
        }
    }
}

async fn send(server: &mut Socket, bytes: &[u8]) -> io::Result<()> {
    server.write_all(bytes).await?;
    server.flush().await
}

fn no_host_answers(failures: Vec<(&Host, io::Error)>) -> Message {
    let causes = || failures.iter().map(|(_, cause)| cause);
    let is_restarting = causes().all(|cause| cause.kind() == io::ErrorKind::ConnectionRefused);
    let code = if is_restarting { CANNOT_CONNECT_NOW } else { CANNOT_CONNECT };
    let remedy =
        if causes().any(is_about_certificate) { CERTIFICATE_REMEDY } else { CHECK_THE_SERVER };
    let described = match &failures[..] {
        [(_, cause)] => vec![cause.to_string()],
        all => all.iter().map(|(host, cause)| format!("{host}: {cause}")).collect(),
    };
    Message::error(code, &described.join("; "), remedy)
}

/// An abstract socket needs neither a port nor a file.
#[cfg(target_os = "linux")]
mod local {
    use tokio::net::UnixListener;

    use super::*;

    pub(super) async fn listen(
        options: PgConnectOptions,
    ) -> io::Result<(UnixListener, PgConnectOptions)> {
        let folder = format!("\0onecdc-{}", Uuid::new_v4());
        let listener = UnixListener::bind(format!("{folder}/.s.PGSQL.{}", options.get_port()))?;
        Ok((listener, options.socket(folder)))
    }

    pub(super) async fn accept(listener: &UnixListener) -> io::Result<Socket> {
        Ok(Box::new(listener.accept().await?.0))
    }
}

#[cfg(not(target_os = "linux"))]
mod local {
    use std::net::Ipv4Addr;

    use tokio::net::TcpListener;

    use super::*;

    pub(super) async fn listen(
        options: PgConnectOptions,
    ) -> io::Result<(TcpListener, PgConnectOptions)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        Ok((listener, options.host("127.0.0.1").hostaddr(Ipv4Addr::LOCALHOST).port(port)))
    }

    pub(super) async fn accept(listener: &TcpListener) -> io::Result<Socket> {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        Ok(Box::new(socket))
    }
}
