//! A PostgreSQL of our own, for users who name no database.

mod account;
mod programs;

use std::fs::{self, File};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use onecdc_core::{Error, Kind, Result};
use uuid::Uuid;

use account::Account;
pub use programs::server_programs;

const CLUSTER: &str = "pgdata";
const UNFINISHED_CLUSTER: &str = "pgdata.new";

/// A PostgreSQL server in a folder, on loopback, shared by all the processes that start it there.
///
/// It keeps its password, and its port while that is free. The last user to call
/// [`PrivateServer::stop`] stops it. If all are killed instead, it runs on and is found again.
pub struct PrivateServer {
    folder: Folder,
    url: String,
    /// Every user holds a shared lock on this file, which the system frees even after a kill.
    users: File,
}

struct Folder {
    path: PathBuf,
    programs: PathBuf,
    account: Account,
}

impl PrivateServer {
    /// Starts the server in `folder`, creating it if need be, or joins the one that runs there.
    pub async fn start(folder: impl AsRef<Path>) -> Result<Self> {
        let path = folder.as_ref().to_owned();
        let place = format!("the private PostgreSQL in {}", path.display());
        blocking(move || Self::join(&path)).await.map_err(|error| error.within(place))
    }

    /// How to connect. It holds the password.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A file that only this user can read, which holds [`PrivateServer::url`].
    pub fn url_file(&self) -> PathBuf {
        self.folder.path.join("url")
    }

    /// Leaves the server, and stops it unless another process still uses it.
    pub async fn stop(self) -> Result<()> {
        blocking(move || {
            let _alone = self.folder.lock()?;
            // Unlocking fails on Windows if no lock is held. Closing the file frees it anyway.
            let _ = self.users.unlock();
            if self.users.try_lock().is_ok() && self.folder.is_running() {
                self.folder.pg_ctl(&["stop", "--mode=fast", "--timeout=600"])?;
            }
            let _ = self.users.unlock();
            Ok(())
        })
        .await
    }

    fn join(path: &Path) -> Result<Self> {
        let version = fs::read_to_string(path.join(CLUSTER).join("PG_VERSION")).ok();
        let programs = programs::find(version.as_deref().map(str::trim))?;
        fs::create_dir_all(path).map_err(failed)?;
        let path = std::path::absolute(path).map_err(failed)?;
        let folder = Folder { account: Account::open(&path).map_err(failed)?, path, programs };

        let _alone = folder.lock()?;
        let users = File::create(folder.path.join("users.lock")).map_err(failed)?;
        users.lock_shared().map_err(failed)?;
        if !folder.path.join(CLUSTER).exists() {
            folder.create_cluster()?;
        }
        if !folder.is_running() {
            folder.start_cluster()?;
        }
        let (password, port) = (folder.read("password")?, folder.read("port")?);
        let url = format!("postgres://onecdc:{password}@127.0.0.1:{port}/postgres");
        folder.write_secret("url", &url)?;
        Ok(Self { folder, url, users })
    }
}

impl Folder {
    /// Keeps other processes from starting or stopping the server until it is dropped.
    fn lock(&self) -> Result<File> {
        let file = File::create(self.path.join("start.lock")).map_err(failed)?;
        file.lock().map_err(failed)?;
        Ok(file)
    }

    /// Works in another folder first, so that an interrupted attempt is never taken for a cluster.
    fn create_cluster(&self) -> Result<()> {
        let unfinished = self.path.join(UNFINISHED_CLUSTER);
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished).map_err(failed)?;
        }
        fs::create_dir(&unfinished).map_err(failed)?;
        self.write_secret(".gitignore", "*")?;
        self.write_secret("password", &Uuid::new_v4().simple().to_string())?;
        for name in [UNFINISHED_CLUSTER, "password"] {
            self.account.hand_over(&self.path.join(name)).map_err(failed)?;
        }
        let mut initdb = self.account.command(&self.programs.join("initdb"));
        initdb.args(["--username=onecdc", "--auth=scram-sha-256", "--encoding=UTF8"]);
        // Plain `C` would not know that `Ж` is the capital of `ж`.
        initdb.arg(if cfg!(target_os = "linux") { "--locale=C.UTF-8" } else { "--locale=C" });
        initdb.arg("--pwfile").arg(self.account.path_to("password"));
        let output = initdb.arg(self.account.path_to(UNFINISHED_CLUSTER)).output();
        let output = output.map_err(failed)?;
        if !output.status.success() {
            return Err(failed(format!("initdb: {}", String::from_utf8_lossy(&output.stderr))));
        }
        fs::rename(unfinished, self.path.join(CLUSTER)).map_err(failed)
    }

    fn start_cluster(&self) -> Result<()> {
        let usual = self.read("port").ok().and_then(|port| port.parse().ok()).unwrap_or(0);
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port))?.local_addr();
        let port = bind(usual).or_else(|_| bind(0)).map_err(failed)?.port();
        self.write_secret("port", &port.to_string())?;
        let log = self.account.path_to(CLUSTER).join("server.log");
        self.pg_ctl(&[
            "start",
            "--timeout=600",
            &format!("--log={}", log.display()),
            &format!("--options=-p {port} -h 127.0.0.1 -c unix_socket_directories="),
        ])
    }

    fn is_running(&self) -> bool {
        self.pg_ctl(&["status"]).is_ok()
    }

    fn pg_ctl(&self, arguments: &[&str]) -> Result<()> {
        let mut pg_ctl = self.account.command(&self.programs.join("pg_ctl"));
        pg_ctl.args(arguments).arg("--pgdata").arg(self.account.path_to(CLUSTER));
        // On Windows the server inherits pipes, and reading them would wait for it to end.
        if pg_ctl.stdout(Stdio::null()).stderr(Stdio::null()).status().map_err(failed)?.success() {
            return Ok(());
        }
        let log = self.path.join(CLUSTER).join("server.log");
        Err(failed(format!("pg_ctl {} failed", arguments[0]))
            .with_remedy(format!("The cause is at the end of {}", log.display())))
    }

    fn read(&self, name: &str) -> Result<String> {
        let text = fs::read_to_string(self.path.join(name));
        Ok(text.map_err(|error| failed(error).within(name))?.trim().to_owned())
    }

    fn write_secret(&self, name: &str, text: &str) -> Result<()> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create(true).truncate(true).open(self.path.join(name));
        file.and_then(|mut file| writeln!(file, "{text}")).map_err(|e| failed(e).within(name))
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}

fn failed(cause: impl ToString) -> Error {
    Error::new(Kind::Unavailable, cause.to_string().trim())
}
