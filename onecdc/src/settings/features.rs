//! Settings that need a cargo feature.

use onecdc_core::Result;
use toml::de::DeTable;

use super::file::File;

/// Each key, of the file or of an output, with its feature and whether that is on.
const NEEDS: [(&str, &str, bool); 9] = [
    ("alerts", "alerts", cfg!(feature = "alerts")),
    ("clickhouse", "clickhouse", cfg!(feature = "clickhouse")),
    ("command", "hooks", cfg!(feature = "hooks")),
    ("imports", "imports", cfg!(feature = "imports")),
    ("inboxes", "rabbitmq", cfg!(feature = "rabbitmq")),
    ("marts", "marts", cfg!(feature = "marts")),
    ("monitor", "monitor", cfg!(feature = "monitor")),
    ("rabbitmq", "rabbitmq", cfg!(feature = "rabbitmq")),
    ("webhook", "hooks", cfg!(feature = "hooks")),
];

pub(super) fn check(root: &DeTable, file: &File) -> Result<()> {
    let outputs = root.get("outputs").and_then(|all| all.get_ref().as_table());
    let outputs = outputs.into_iter().flat_map(DeTable::values);
    let outputs = outputs.filter_map(|output| output.get_ref().as_table());
    for key in outputs.chain([root]).flat_map(DeTable::keys) {
        if let Some((_, feature, false)) = NEEDS.iter().find(|(name, ..)| name == key.get_ref()) {
            let problem = format!("`{key}` needs the cargo feature `{feature}` of onecdc");
            return Err(file.error(key.span(), problem));
        }
    }
    Ok(())
}
