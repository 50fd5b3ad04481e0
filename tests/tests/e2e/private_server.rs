//! The PostgreSQL that `onecdc` starts when no database is named.

use std::fs;

use onecdc_sim::{Base, ITEMS};
use onecdc_tests::{Program, binary};
use sqlx::{Connection, PgConnection};

use crate::support::{feed_only, item};

#[tokio::test]
async fn commands_in_one_folder_share_a_server_that_the_last_one_stops() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    let onecdc = stand.onecdc.without("ONECDC_DB_URL");
    let running = onecdc.spawn(&["run"]);
    running.wait_for_log("committed in").await;
    let url_file = onecdc.folder().join("onecdc-data/url");
    let url: url::Url = fs::read_to_string(&url_file).unwrap().trim().parse().unwrap();
    assert!(running.log().contains(url_file.to_str().unwrap()));
    assert!(!running.log().contains(url.password().unwrap()));
    assert_eq!(url.host_str(), Some("127.0.0.1"));

    let second = onecdc.run(&["verify"]).await.expect_code(0);
    assert!(second.stdout.contains("equal"), "{}", second.stdout);
    PgConnection::connect(url.as_str()).await.unwrap().close().await.unwrap();
    let mut guessed = url.clone();
    guessed.set_password(Some("onecdc")).unwrap();
    assert!(PgConnection::connect(guessed.as_str()).await.is_err());

    running.terminate().await.expect_code(0);
    assert!(!onecdc.folder().join("onecdc-data/pgdata/postmaster.pid").exists());
    assert!(onecdc.run(&["verify"]).await.expect_code(0).stdout.contains("equal"));
}

#[tokio::test]
async fn the_demo_shows_a_result_in_an_empty_folder_and_again_in_the_same() {
    let Some(onecdc) = binary().map(Program::new) else { return };
    let first = onecdc.run(&["demo"]).await.expect_code(0).stdout;
    let best_sellers = first.split("TOTAL").nth(1).unwrap();
    assert_eq!(best_sellers.trim().lines().count(), 5);
    assert!(onecdc.run(&["demo"]).await.expect_code(0).stdout.contains(best_sellers));
}

#[tokio::test]
async fn the_database_is_reached_over_tls_and_its_certificate_is_checked() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let folder = stand.onecdc.folder();
    let server = onecdc_sink_postgres::PrivateServer::start(folder.join("tls")).await.unwrap();
    let [ours, foreign] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    fs::write(folder.join("ours.pem"), ours.cert.pem()).unwrap();
    fs::write(folder.join("foreign.pem"), foreign.cert.pem()).unwrap();
    let cluster = folder.join("tls/pgdata");
    let (key, only_tls) = (ours.signing_key.serialize_pem(), "hostssl all all all scram-sha-256");
    for (name, text) in
        [("server.crt", &*ours.cert.pem()), ("server.key", &key), ("pg_hba.conf", only_tls)]
    {
        write_for_server(&cluster, name, text);
    }
    write_for_server(&cluster, "postgresql.auto.conf", "ssl = on");
    server.stop().await.unwrap();

    let server = onecdc_sink_postgres::PrivateServer::start(folder.join("tls")).await.unwrap();
    stand.base.put(ITEMS, item("Стол"));
    let sync = async |options: &str| {
        let url = format!("{}?{options}", server.url().replace("127.0.0.1", "localhost"));
        stand.onecdc.with("ONECDC_DB_URL", &url).run(&["sync"]).await
    };
    let plain = sync("sslmode=disable").await;
    let distrusted = sync("sslmode=verify-full&sslrootcert=foreign.pem").await;
    let trusted = sync("sslmode=verify-full&sslrootcert=ours.pem").await;
    server.stop().await.unwrap();
    plain.expect_code(1).expect_log("no encryption");
    distrusted.expect_code(1).expect_log("certificate");
    trusted.expect_code(0).expect_log("committed in");
}

fn write_for_server(cluster: &std::path::Path, name: &str, text: &str) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let path = cluster.join(name);
    fs::write(&path, text).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    chown(&path, Some(fs::metadata(cluster).unwrap().uid()), None).unwrap();
}
