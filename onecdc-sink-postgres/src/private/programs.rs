//! Finds PostgreSQL's server programs, which most systems keep off `PATH`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use onecdc_core::{Error, Kind, Result};

const USUAL_FOLDERS: [&str; 6] = [
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/libexec/postgresql*",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "C:/Program Files/PostgreSQL/*/bin",
];

/// A file that marks a system, and how to install the programs there.
const INSTALL_COMMANDS: [(&str, &str); 5] = [
    ("/etc/debian_version", "sudo apt-get install postgresql"),
    ("/etc/redhat-release", "sudo dnf install postgresql-server"),
    ("/etc/alpine-release", "sudo apk add postgresql"),
    ("/etc/arch-release", "sudo pacman -S postgresql"),
    ("/System/Library", "brew install postgresql@17"),
];

/// The folder with the newest `initdb` and `pg_ctl`, or the one that `ONECDC_PG_BIN` names.
///
/// The error gives the command that installs them on this system.
pub fn server_programs() -> Result<PathBuf> {
    find(None)
}

/// A cluster opens only with the major version that made it.
pub(super) fn find(major: Option<&str>) -> Result<PathBuf> {
    let named = env::var_os("ONECDC_PG_BIN").filter(|dir| !dir.is_empty());
    let folders: Vec<PathBuf> = match &named {
        Some(folder) => vec![folder.into()],
        None => {
            let usual = USUAL_FOLDERS.iter().flat_map(|pattern| glob::glob(pattern)).flatten();
            let path = env::var_os("PATH").unwrap_or_default();
            usual.flatten().chain(env::split_paths(&path)).collect()
        }
    };
    let found = folders.into_iter().filter_map(|folder| Some((major_version(&folder)?, folder)));
    let suitable = found.filter(|(version, _)| major.is_none_or(|m| m == version.to_string()));
    suitable.max().map(|(_, folder)| folder).ok_or_else(|| {
        let version = major.map_or(String::new(), |major| format!(" {major}"));
        let place = named.map_or(String::new(), |folder| format!(" in {}", folder.display()));
        let message = format!("the server programs of PostgreSQL{version} were not found{place}");
        Error::new(Kind::Unavailable, message).with_remedy(format!(
            "Install them with {}. If you have them, name the folder of `initdb` in ONECDC_PG_BIN",
            way_to_install()
        ))
    })
}

fn major_version(folder: &Path) -> Option<u32> {
    let output = Command::new(folder.join("initdb")).arg("--version").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    text.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

fn way_to_install() -> String {
    if cfg!(windows) {
        // Windows Server has no winget before 2025.
        return "`winget install PostgreSQL.PostgreSQL.17`, or with the installer from \
                https://www.postgresql.org/download/windows/"
            .to_owned();
    }
    let known = INSTALL_COMMANDS.iter().find(|(marker, _)| Path::new(marker).exists());
    format!("`{}`", known.map_or("conda install -c conda-forge postgresql", |(_, command)| command))
}
