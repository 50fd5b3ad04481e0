//! The folders in which replies and rows wait on disk.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use onecdc_core::{Error, Kind, Result};

use super::Settings;

impl Settings {
    /// The folder for spools that are not one source's: the top-level one, or else a source's.
    pub(crate) fn spool_dir(&self) -> PathBuf {
        let of_sources = self.sources.values().flat_map(|source| &source.spool_dir);
        self.named_or_temporary(self.spool_dir.iter().chain(of_sources).next())
    }

    /// Small replies stay in memory, so a wrong folder would show only at the first large one.
    pub(crate) fn check_spool_dirs(&self) -> Result<()> {
        let of_sources =
            self.sources.values().map(|source| self.named_or_temporary(source.spool_dir.as_ref()));
        for folder in BTreeSet::from_iter(of_sources.chain([self.spool_dir()])) {
            match tempfile::tempfile_in(&folder).map_err(|error| error.kind()) {
                // A full disk is no mistake in the settings, and is waited out.
                Ok(_) | Err(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => {}
                Err(cause) => return Err(unwritable(&folder, cause)),
            }
        }
        Ok(())
    }

    fn named_or_temporary(&self, named: Option<&PathBuf>) -> PathBuf {
        named.map_or_else(std::env::temp_dir, |folder| self.file.resolve(folder))
    }
}

fn unwritable(folder: &Path, cause: io::ErrorKind) -> Error {
    let folder = std::path::absolute(folder).unwrap_or(folder.to_owned());
    let folder = folder.display();
    let cause = match cause {
        io::ErrorKind::NotFound => "there is no such folder".to_owned(),
        other => other.to_string(),
    };
    let for_a_service = if cfg!(windows) {
        "For a service, grant its account the folder with `icacls`".to_owned()
    } else {
        format!(
            "Under systemd, add `ReadWritePaths=\"{folder}\"` to the unit, and \
             `SupplementaryGroups=` with a group that may write there"
        )
    };
    Error::new(Kind::Config, format!("cannot spool to {folder}: {cause}")).with_remedy(format!(
        "Name in `spool_dir` a folder that exists and that onecdc can write to. {for_a_service}"
    ))
}
