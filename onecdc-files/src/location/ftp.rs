//! A folder on an FTP server, which is only read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use chrono::{DateTime, NaiveDateTime, SubsecRound, Utc};
use encoding_rs::{Encoding, UTF_8};
use onecdc_core::import::FileVersion;
use onecdc_core::{Error, Kind, Result};
use onecdc_io::{Spool, tls};
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use secrecy::{ExposeSecret, SecretString};
use suppaftp::tokio::{AsyncRustlsConnector, AsyncRustlsFtpStream as Connection};
use suppaftp::tokio_rustls::TlsConnector;
use suppaftp::types::FileType;
use suppaftp::{Encoding as _, FtpError, FtpResult, Mode, Status};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::{Host, Url};

use super::listing::{self, Listed};
use super::{Filter, Visit};
use crate::{bad_file, dialect, no_room};

/// How long a listing or any other step may take, and a download stay silent.
const TIMEOUT: Duration = Duration::from_secs(120);
/// Servers close a connection that has been idle, as ours is while an archive loads.
const MAX_IDLE: Duration = Duration::from_secs(20);
/// Some servers give their local time for UTC.
const CLOCK_DOUBT: Duration = Duration::from_secs(24 * 3600);

/// Of a file that the server names, but tells nothing of.
const UNKNOWN_VERSION: FileVersion = FileVersion { modified_at: DateTime::UNIX_EPOCH, size: 0 };

pub(super) struct Server {
    host: String,
    port: u16,
    user: String,
    password: SecretString,
    folder: String,
    tls: Option<Arc<ClientConfig>>,
    names: Names,
}

pub(super) struct Session<'a> {
    server: &'a Server,
    /// And when it was last used. It is taken while in use, so that a failure closes it.
    idle: Option<(Connection, Instant)>,
}

#[derive(Debug, Clone, Copy)]
struct Names(&'static Encoding);

impl suppaftp::Encoding for Names {
    fn decode(&self, bytes: &[u8]) -> String {
        self.0.decode_without_bom_handling(bytes).0.into_owned()
    }

    fn encode(&self, text: &str) -> io::Result<Vec<u8>> {
        Ok(self.0.encode(text).0.into_owned())
    }
}

impl Server {
    pub(super) fn new(url: &str, ca_pem: Option<&[u8]>, encoding: Option<&str>) -> Result<Self> {
        let wrong = || {
            Error::new(Kind::Config, "`from` is neither a folder nor an FTP or FTPS URL").with_remedy(
                "Write it like ftp://user:password@host/folder, and percent-encode any / ? # or % \
                 in the password",
            )
        };
        let is_usable = |url: &Url| {
            let is_plain = url.query().is_none() && url.fragment().is_none();
            matches!(url.scheme(), "ftp" | "ftps") && is_plain && !url.path().contains('@')
        };
        let url = Url::parse(url.trim()).ok().filter(is_usable).ok_or_else(wrong)?;
        // A line break would end the command.
        let decode = |part: &str| {
            let text = percent_decode_str(part).decode_utf8_lossy().into_owned();
            if text.contains(char::is_control) { Err(wrong()) } else { Ok(text) }
        };
        let encoding = encoding.map(|label| dialect::encoding("ftp_encoding", label));
        Ok(Self {
            host: match url.host().ok_or_else(wrong)? {
                Host::Ipv6(address) => address.to_string(),
                host => host.to_string(),
            },
            port: url.port().unwrap_or(21),
            user: decode(if url.username().is_empty() { "anonymous" } else { url.username() })?,
            password: decode(url.password().unwrap_or_default())?.into(),
            folder: decode(url.path().strip_prefix('/').unwrap_or_default())?,
            tls: (url.scheme() == "ftps")
                .then(|| tls::client(ca_pem, true))
                .transpose()?
                .map(Arc::new),
            names: Names(encoding.transpose()?.unwrap_or(UTF_8)),
        })
    }

    pub(super) fn visit(&self) -> Session<'_> {
        Session { server: self, idle: None }
    }

    async fn connect(&self) -> Result<Connection> {
        let mut ftp = self.step(Connection::connect((self.host.as_str(), self.port))).await?;
        if ftp.get_ref().await.peer_addr().is_ok_and(|peer| peer.is_ipv6()) {
            ftp.set_mode(Mode::ExtendedPassive);
        }
        ftp.set_passive_nat_workaround(true);
        ftp.set_encoding(self.names).await;
        if let Some(tls) = &self.tls {
            let connector = AsyncRustlsConnector::from(TlsConnector::from(tls.clone()));
            ftp = self.step(ftp.into_secure(connector, &self.host)).await?;
        }
        self.step(ftp.login(self.user.as_str(), self.password.expose_secret())).await?;
        if self.names.0 == UTF_8 {
            // IIS needs to be told, and others refuse to be.
            self.step(unless_refused(ftp.opts("UTF8", Some("ON")))).await?;
        }
        self.step(ftp.transfer_type(FileType::Binary)).await?;
        if !self.folder.is_empty() {
            self.step(ftp.cwd(&self.folder)).await?;
        }
        Ok(ftp)
    }

    async fn step<T>(&self, step: impl Future<Output = FtpResult<T>>) -> Result<T> {
        let error = |kind, cause: &str| {
            Error::new(kind, format!("the FTP server {}:{}: {cause}", self.host, self.port))
        };
        let outcome = tokio::time::timeout(TIMEOUT, step).await;
        let outcome = outcome.map_err(|_| error(Kind::Timeout, "it does not answer"))?;
        outcome.map_err(|cause| match cause {
            FtpError::UnexpectedResponse(reply) => {
                let words = self.names.decode(&reply.body);
                match reply.status {
                    Status::NotLoggedIn => error(Kind::Denied, words.trim())
                        .with_remedy("Check the user and password in `from`"),
                    _ if reply.body.starts_with(b"4") => error(Kind::Unavailable, words.trim()),
                    _ => error(Kind::Rejected, words.trim()).with_remedy("Check `from`"),
                }
            }
            FtpError::SecureError(cause) if cause.contains("certificate") => {
                error(Kind::Rejected, &cause)
                    .with_remedy("Set `ca_file` to its authority's certificate")
            }
            other => error(Kind::Unavailable, &other.to_string()),
        })
    }

    /// The names in the folder, with their versions if the listing gives them.
    async fn listing(&self, ftp: &mut Connection) -> Result<Vec<Listed>> {
        if let Some(lines) = self.step(unless_refused(ftp.mlsd(None))).await? {
            return lines.iter().filter_map(|line| listing::parse(line).transpose()).collect();
        }
        // vsftpd and IIS have no MLSD, and LIST gives times to the minute at best.
        let names = match self.step(ftp.nlst(None)).await {
            Ok(names) => names,
            Err(error) if listing::says_empty(error.message()) => Vec::new(),
            // Some servers refuse to name the files of an empty folder, in words of their own.
            Err(error) if error.kind() == Kind::Rejected => {
                let lines = self.step(unless_refused(ftp.list(None))).await?;
                lines
                    .filter(|lines| lines.iter().all(|line| line.starts_with("total ")))
                    .ok_or(error)?;
                Vec::new()
            }
            Err(error) => return Err(error),
        };
        Ok(names.iter().map(|name| (name.trim_start_matches("./").to_owned(), None)).collect())
    }

    /// `None` for a folder.
    async fn version(&self, ftp: &mut Connection, name: &str) -> Result<Option<FileVersion>> {
        let size = match self.step(ftp.size(name)).await {
            Ok(size) => size,
            Err(error) if listing::says_folder(error.message()) => return Ok(None),
            // The download then waits for a busy file, and fails any other.
            Err(error) if error.message().contains(": 550") => return Ok(Some(UNKNOWN_VERSION)),
            Err(error) => {
                return Err(error.within(format_args!("cannot ask for the size of {name}")));
            }
        };
        let time = self.step(ftp.mdtm(name)).await?.to_string().parse::<NaiveDateTime>();
        let modified_at = time.unwrap_or_default().and_utc().trunc_subsecs(0);
        Ok(Some(FileVersion { modified_at, size: size as u64 }))
    }

    /// False if more or less than `size` came.
    async fn download(
        &self,
        ftp: &mut Connection,
        name: &str,
        size: u64,
        copy: File,
    ) -> Result<bool> {
        let open = async {
            let is_busy = |reply: &[u8]| listing::says_busy(&self.names.decode(reply));
            match ftp.retr_as_stream(name).await {
                // The file is busy: its uploader still has it.
                Err(FtpError::UnexpectedResponse(reply)) if is_busy(&reply.body) => Ok(None),
                outcome => outcome.map(Some),
            }
        };
        let Some(mut stream) = self.step(open).await? else { return Ok(false) };
        let (mut copy, mut buffer) = (tokio::fs::File::from_std(copy), vec![0; 1 << 18]);
        let mut left = size;
        loop {
            let read = async { stream.read(&mut buffer).await.map_err(FtpError::ConnectionError) };
            let read @ 1.. = self.step(read).await? else { break };
            let Some(rest) = left.checked_sub(read as u64) else { return Ok(false) };
            copy.write_all(&buffer[..read]).await.map_err(no_room)?;
            left = rest;
        }
        copy.flush().await.map_err(no_room)?;
        self.step(stream.finish()).await.map(|()| left == 0)
    }
}

impl Session<'_> {
    async fn connection(&mut self) -> Result<Connection> {
        match self.idle.take().filter(|(_, used_at)| used_at.elapsed() < MAX_IDLE) {
            Some((ftp, _)) => Ok(ftp),
            None => self.server.connect().await,
        }
    }
}

#[async_trait]
impl Visit for Session<'_> {
    async fn list(&mut self, wanted: Filter<'_>) -> Result<BTreeMap<String, FileVersion>> {
        let (server, mut files) = (self.server, BTreeMap::new());
        let mut ftp = self.connection().await?;
        let listed = server
            .listing(&mut ftp)
            .await
            .map_err(|error| error.within("cannot list the folder"))?;
        for (name, version) in listed.into_iter().filter(|(name, _)| wanted(name)) {
            let version = match version {
                None if name.contains(char::REPLACEMENT_CHARACTER) => Some(UNKNOWN_VERSION),
                None => server.version(&mut ftp, &name).await?,
                known => known,
            };
            files.extend(version.map(|version| (name, version)));
        }
        self.idle = Some((ftp, Instant::now()));
        Ok(files)
    }

    async fn fetch(
        &mut self,
        name: &str,
        version: FileVersion,
        spool_dir: &Path,
    ) -> Result<Option<File>> {
        let is_misread =
            |letter: char| letter == char::REPLACEMENT_CHARACTER || letter.is_control();
        if name.contains(is_misread) {
            return Err(bad_file(format!("its name is not in {}", self.server.names.0.name()))
                .with_remedy("Set `ftp_encoding`, such as \"windows-1251\""));
        }
        let (server, copy) = (self.server, Spool::file(spool_dir)?);
        let mut ftp = self.connection().await?;
        let writer = copy.try_clone().map_err(no_room)?;
        if !server.download(&mut ftp, name, version.size, writer).await? {
            return Ok(None);
        }
        // Only the size: a server's listing and its MDTM may be in different zones.
        let size = server.step(unless_refused(ftp.size(name))).await?;
        self.idle = Some((ftp, Instant::now()));
        Ok(size.is_none_or(|size| size as u64 == version.size).then_some(copy))
    }

    fn age(&self, version: FileVersion) -> Duration {
        let age = (Utc::now() - version.modified_at).to_std().unwrap_or_default();
        age.saturating_sub(CLOCK_DOUBT)
    }
}

/// `None` if the server lacks the command or its subject.
async fn unless_refused<T>(step: impl Future<Output = FtpResult<T>>) -> FtpResult<Option<T>> {
    let is_refusal = |words: &[u8]| matches!(words, [b'5', b'0' | b'5', ..] | [b'2', ..]);
    match step.await {
        Err(FtpError::UnexpectedResponse(reply)) if is_refusal(&reply.body) => Ok(None),
        outcome => outcome.map(Some),
    }
}
