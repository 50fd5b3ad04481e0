//! A database that the Python `onecdc` 1.1.0 wrote.

use std::path::PathBuf;

use onecdc_sim::{Base, ITEMS, NODE, Request};
use onecdc_tests::{Stand, recordings};

use crate::support::drain;

const COLUMNS: &str = "select relname, attname, atttypid from pg_class
    join pg_attribute on attrelid = oid
    where relnamespace = 'onecdc'::regnamespace and relkind = 'r' and relname not like 'onecdc%'";

async fn restored() -> Option<(Stand, PathBuf)> {
    let folder = recordings()?.join("trade-demo");
    let base = Base::canned(std::fs::read(folder.join("metadata.xml")).unwrap());
    base.set_counters(NODE, 5, 5);
    let stand = Stand::new(base).await?;
    stand.db.restore(&folder.join("python-onecdc.sql"));
    // The dump was made with automatic loads off. In service, each object has had its load.
    stand
        .db
        .execute(
            "update onecdc.onecdc_metadata_objects set full_load_is_required = false,
             last_full_load_dt = now()",
        )
        .await;
    Some((stand, folder))
}

#[tokio::test]
async fn it_is_continued_with_no_reload_and_no_renamed_column() {
    let Some((stand, folder)) = restored().await else { return };
    let columns = stand.db.rows(COLUMNS).await;
    let items = r#"select "Ref_Key", "Description", merged_on from onecdc."Catalog_Nomenklatura""#;
    let before = stand.db.rows(items).await;

    stand.base.push_packet(folder.join("packet-5.xml"));
    let output = stand.onecdc.run(&["sync", "--json"]).await.expect_code(0);
    assert!(output.stdout.contains(r#""rows_changed": 0"#), "{}", output.stdout);
    assert_eq!(stand.db.rows(items).await, before);

    // Packet 2 posts the order that packet 4 unposted.
    let live = r#"onecdc."AccumulationRegister_ZakazyKlientov" where not is_deleted_or_empty"#;
    let rows = stand.db.count(live).await;
    stand.base.push_packet(folder.join("packet-2.xml"));
    drain(&stand.onecdc).await;
    assert!(stand.db.count(live).await > rows);
    for number in [1, 3, 4] {
        stand.base.push_packet(folder.join(format!("packet-{number}.xml")));
    }
    drain(&stand.onecdc).await;
    assert_eq!(stand.db.count(live).await, rows);

    let stats = stand.base.stats();
    assert_eq!(stats.selections[0].number, 6);
    assert_eq!(stats.requests(Request::Query) + stats.requests(Request::Count), 0);
    let now = stand.db.rows(COLUMNS).await;
    assert!(columns.iter().all(|column| now.contains(column)));
    assert!(!now.iter().any(|column| column.contains("_Old_")));
}

#[tokio::test]
async fn a_placeholder_is_gone_even_under_an_owner_that_is_marked() {
    let Some((stand, _)) = restored().await else { return };
    drain(&stand.onecdc).await;
    let contacts = r#"select count(*) > 0, count("Tip") = count(*)
        from onecdc."Catalog_Kontragenty_KontaktnayaInformatsiya"
        where gone_on is null and is_deleted_or_empty"#;
    assert_eq!(stand.db.text(contacts).await, "t|t");
    let only_placeholders = r#"onecdc."Catalog_Kontragenty_DopolnitelnyeRekvizity""#;
    assert_eq!(stand.db.count(&format!("{only_placeholders} where gone_on is null")).await, 0);
}

#[tokio::test]
async fn an_object_that_python_saw_withdrawn_is_loaded_when_it_is_back() {
    let Some((stand, _)) = restored().await else { return };
    let objects = "onecdc.onecdc_metadata_objects";
    let withdraw = format!("set absent_from_metadata = true where object_full_name = '{ITEMS}'");
    stand.db.execute(&format!("update {objects} {withdraw}")).await;
    stand.onecdc.run(&["sync"]).await;
    let asked = format!("select object_full_name from {objects} where full_load_is_required");
    assert_eq!(stand.db.rows(&asked).await, [ITEMS]);
}

#[tokio::test]
async fn a_node_that_python_reads_is_left_to_it() {
    let Some((stand, _)) = restored().await else { return };
    let heartbeat = async |age: &str| {
        stand
            .db
            .execute(&format!(
                "update onecdc.onecdc_exchange_nodes
             set reader_owner = 'etl-host:42', reader_heartbeat_at = now() - interval '{age}'"
            ))
            .await
    };
    heartbeat("14 minutes").await;
    assert!(stand.onecdc.run(&["sync"]).await.expect_code(3).stdout.contains("etl-host:42"));
    assert_eq!(stand.base.stats().selections.len(), 0);

    heartbeat("16 minutes").await;
    let running = stand.onecdc.spawn(&["run"]);
    running.wait_for_log("reading the node").await;
    let as_python_sees_it = "onecdc.onecdc_exchange_nodes where reader_owner <> 'etl-host:42'
        and reader_heartbeat_at > now() - interval '1 minute'";
    assert_eq!(stand.db.count(as_python_sees_it).await, 1);
}
