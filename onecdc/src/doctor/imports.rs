//! Where each import's files come from.

use onecdc_files::Import;

use super::checks::Checks;

/// Lists the location, and opens no file.
pub(super) async fn examine(name: &str, import: &Import) -> Checks {
    let mut checks = Checks::of(&format!("imports.{name}"));
    match import.list_files().await {
        Ok(files) if files.is_empty() => {
            let remedy = "Unless the first is still to come, check `from` and `pattern`";
            checks.warn("files", "the folder has no file to import", remedy);
        }
        listed => {
            let count = listed.as_ref().map_or(0, Vec::len);
            checks.add("files", listed, format!("files to import in the folder: {count}"));
        }
    }
    checks
}
