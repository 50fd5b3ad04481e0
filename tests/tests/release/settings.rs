//! The keys of `onecdc.toml`, and the `ONECDC_*` variables.

use std::fs;

use onecdc_sim::Base;
use onecdc_tests::{Program, Stand, binary, workspace_root};

use crate::frozen::{Lines, being_frozen, expect_kept, promised};

/// Each kind of table, and settings that end inside one.
const TABLES: [(&str, &str); 16] = [
    ("top", ""),
    ("database", "[database]"),
    ("monitor", "[monitor]"),
    ("alerts", "[alerts]"),
    ("source", "[sources.a]"),
    ("node", "[[sources.a.nodes]]"),
    ("reload", "[reloads.a]"),
    ("extract", "[extracts.a]"),
    ("import", "[imports.a]"),
    ("marts", "[marts]"),
    ("views", "[views.a]"),
    ("inbox", "[inboxes.a]"),
    ("clickhouse", "[outputs.a]\nclickhouse = ''"),
    ("rabbitmq", "[outputs.a]\nrabbitmq = ''"),
    ("webhook", "[outputs.a]\nwebhook = ''"),
    ("command", "[outputs.a]\ncommand = ['a']"),
];

/// No variable can take it: it is no number, address or file, and too long for a schema.
const NONSENSE: &str = "not a value that any of these variables could ever be content to hold";

#[tokio::test]
async fn every_setting_is_still_known() {
    let Some(onecdc) = binary().map(Program::new) else { return };
    let mut known = Lines::new();
    for (table, settings) in TABLES {
        // The refusal of an unknown key lists the known ones, with their aliases.
        let onecdc = onecdc.configured(&format!("{settings}\nunknown = 1"));
        let refusal = onecdc.run(&["doctor"]).await.expect_code(2).expect_log("`unknown`").stderr;
        let keys = refusal.split_once("`unknown`").unwrap().1.split('`').skip(1).step_by(2);
        known.extend(keys.map(|key| format!("{table} {key}")));
    }
    expect_kept("settings.txt", &known);
}

#[tokio::test]
async fn every_variable_is_still_read() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    stand.base.require_login("odata", "secret");
    let mut onecdc = stand.onecdc.with("ONECDC_MODE", "once");
    onecdc = onecdc.with("ONECDC_ODATA_USER", "odata").with("ONECDC_ODATA_PASSWORD", "secret");
    // Only a private server needs PostgreSQL's programs.
    let probes = [(onecdc.without("ONECDC_DB_URL"), &["doctor"][..]), (onecdc, &[])];
    for (onecdc, arguments) in &probes {
        onecdc.run(arguments).await.expect_code(0);
    }
    let names = being_frozen().map_or_else(|| promised("variables.txt"), |_| candidates());
    let mut read = Lines::new();
    for name in names {
        for (onecdc, arguments) in &probes {
            if onecdc.with(&name, NONSENSE).run(arguments).await.code != Some(0) {
                read.insert(name);
                break;
            }
        }
    }
    expect_kept("variables.txt", &read);
}

/// Those that the settings' code names, and the one that the private server reads.
fn candidates() -> Lines {
    let code = workspace_root().join("onecdc/src/settings/environment.rs");
    let code = fs::read_to_string(code).unwrap();
    let is_name = |text: &&str| text.chars().all(|letter| matches!(letter, 'A'..='Z' | '_'));
    let names = code.split('"').filter(is_name).chain(["PG_BIN"]);
    names.map(|name| format!("ONECDC_{name}")).collect()
}
