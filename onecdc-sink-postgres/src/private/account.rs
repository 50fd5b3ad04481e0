//! Who runs the server. PostgreSQL refuses root, so root hands the work to another account.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The account that runs the server's programs, and its way into the server's folder.
pub(super) struct Account {
    folder: PathBuf,
    #[cfg(unix)]
    deputy: Option<unix::Deputy>,
}

impl Account {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            folder: folder.to_owned(),
            #[cfg(unix)]
            deputy: unix::Deputy::of_root(folder)?,
        })
    }

    pub(super) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        #[cfg(unix)]
        if let Some(deputy) = &self.deputy {
            use std::os::unix::process::CommandExt;
            command.uid(deputy.uid).gid(deputy.gid).current_dir("/");
        }
        command
    }

    /// A path by which this account reaches a file in the folder.
    pub(super) fn path_to(&self, name: &str) -> PathBuf {
        #[cfg(target_os = "linux")]
        if let Some(deputy) = &self.deputy {
            use std::os::fd::AsRawFd;
            return format!("/proc/self/fd/{}/{name}", deputy.folder.as_raw_fd()).into();
        }
        self.folder.join(name)
    }

    #[cfg_attr(not(unix), expect(unused_variables))]
    pub(super) fn hand_over(&self, path: &Path) -> io::Result<()> {
        #[cfg(unix)]
        if let Some(deputy) = &self.deputy {
            std::os::unix::fs::chown(path, Some(deputy.uid), Some(deputy.gid))?;
        }
        Ok(())
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, File, Permissions};
    use std::io;
    use std::os::fd::OwnedFd;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;
    use std::process::Command;

    const NOBODY: u32 = 65534;

    pub(super) struct Deputy {
        pub(super) uid: u32,
        pub(super) gid: u32,
        /// Left open across `exec`. Through it the server enters a folder whose parents, such as
        /// `/root`, are closed to it, and no permission of those parents has to change.
        #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
        pub(super) folder: OwnedFd,
    }

    impl Deputy {
        /// `None` unless we are root.
        pub(super) fn of_root(folder: &Path) -> io::Result<Option<Self>> {
            if !rustix::process::geteuid().is_root() {
                return Ok(None);
            }
            let (uid, gid) = match fs::metadata(folder.join(crate::private::CLUSTER)) {
                Ok(cluster) => (cluster.uid(), cluster.gid()),
                Err(_) => postgres_id("-u").zip(postgres_id("-g")).unwrap_or((NOBODY, NOBODY)),
            };
            fs::set_permissions(folder, Permissions::from_mode(0o711))?;
            Ok(Some(Self { uid, gid, folder: rustix::io::dup(File::open(folder)?)? }))
        }
    }

    fn postgres_id(which: &str) -> Option<u32> {
        let output = Command::new("id").args([which, "postgres"]).output().ok()?;
        String::from_utf8(output.stdout).ok()?.trim().parse().ok()
    }
}
