//! What a new machine brings: files from Notepad, odd paths, closed folders and no PostgreSQL.

use std::fs;

use onecdc_sim::{Base, ITEMS, NODE, PLAN};
use onecdc_tests::{Program, binary};

use crate::support::{drain, expect_one_error, feed_only, item};

/// Nothing listens on the port, and no test that uses these settings gets as far as connecting.
const SOURCE: &str = "[sources.trade]\r\nurl = 'http://127.0.0.1:1/trade'\r\n";

fn utf_16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

#[tokio::test]
async fn settings_and_secrets_are_read_in_every_unicode_that_notepad_offers() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.require_login("Обмен", "пароль");
    let onecdc = stand.with_settings("user = 'Обмен'\npassword = '${file:пароль 1С.txt}'");
    let file = onecdc.folder().join("onecdc.toml");
    let text = format!("\u{feff}{}", fs::read_to_string(&file).unwrap().replace('\n', "\r\n"));
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        fs::write(&file, utf_16(&text, bytes_of)).unwrap();
        let secret = utf_16("\u{feff}пароль\r\n", bytes_of);
        fs::write(onecdc.folder().join("пароль 1С.txt"), secret).unwrap();
        onecdc.run(&["nodes"]).await.expect_code(0);
    }
}

#[tokio::test]
async fn a_file_that_notepad_has_spoilt_is_refused_with_the_cause() {
    let Some(onecdc) = binary().map(Program::new) else { return };
    let expect = async |words: &str| {
        expect_one_error(&onecdc.run(&["sync"]).await.expect_code(2), words);
    };
    fs::write(onecdc.folder().join("onecdc.toml.txt"), SOURCE).unwrap();
    expect("Rename onecdc.toml.txt to onecdc.toml").await;

    let file = onecdc.folder().join("onecdc.toml");
    let ansi = [SOURCE.as_bytes(), b"user = '\xce\xe1\xec\xe5\xed'"].concat();
    for bytes in [ansi, utf_16(SOURCE, u16::to_le_bytes)] {
        fs::write(&file, bytes).unwrap();
        expect("onecdc.toml: its encoding is not UTF-8. Save it as UTF-8").await;
    }
    for line in [
        r#"spool_dir = "D:\Обмен""#,
        r#"spool_dir = "D:\temp\new""#,
        r#"ca_file = "\\files\root.pem""#,
        r#"user = "OFFICE\robot""#,
        r#"password = "${file:secrets\trade.txt}""#,
    ] {
        fs::write(&file, format!("{SOURCE}{line}\r\n")).unwrap();
        expect("onecdc.toml, line 3: ").await;
        expect("Put text with backslashes in single quotes").await;
    }
}

#[tokio::test]
async fn everything_works_in_a_folder_with_russian_letters_and_spaces() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол").set("Артикул", "я".repeat(100_000)));
    let onecdc = stand.onecdc.configured("").with("TMPDIR", "absent");
    let folder = onecdc.folder().join("Обмен с 1С (новый)");
    for name in ["буфер обмена", "мои витрины"] {
        fs::create_dir_all(folder.join(name)).unwrap();
    }
    let settings = format!(
        "spool_dir = 'буфер обмена'\n[marts]\ndir = 'мои витрины'\n\
         [sources.trade]\nurl = '${{BASE_URL}}'\nnodes = [{{ plan = '{PLAN}', node = '{NODE}' }}]"
    );
    fs::write(folder.join("мои настройки.toml"), settings).unwrap();
    let mart = "-- key: id\nselect \"Ref_Key\" as id from trade.\"Catalog_Nomenklatura\"";
    fs::write(folder.join("мои витрины/items.sql"), mart).unwrap();
    let file = "Обмен с 1С (новый)/мои настройки.toml";
    onecdc.run(&["sync", "--config", file]).await.expect_code(0).expect_log("marts.items");
    assert!(folder.join("onecdc-data/pgdata").exists());
    let verified = onecdc.run(&["verify", "--config", file]).await.expect_code(0);
    assert!(verified.stdout.contains("equal"), "{}", verified.stdout);
}

#[tokio::test]
async fn with_no_postgresql_the_error_says_how_to_get_it() {
    let Some(onecdc) = binary().map(Program::new) else { return };
    let demo = onecdc.with("ONECDC_PG_BIN", "empty").run(&["demo"]).await.expect_code(1);
    expect_one_error(&demo, "were not found in empty. Install them with `");
    if fs::exists("/etc/debian_version").unwrap() {
        expect_one_error(&demo, "`sudo apt-get install postgresql`");
    }
    // The demo would not use it.
    assert!(!demo.stderr.contains("ONECDC_DB_URL"), "{}", demo.stderr);
    assert_eq!(fs::read_dir(onecdc.folder()).unwrap().count(), 0);

    let configured = onecdc.configured(SOURCE).with("ONECDC_PG_BIN", "empty");
    expect_one_error(&configured.run(&["sync"]).await.expect_code(1), "or ONECDC_DB_URL");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_spool_dir_that_cannot_be_written_is_found_before_1c_is_asked() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let absent = stand.with_settings("spool_dir = 'нет папки'");
    let absent_path = absent.folder().join("нет папки").display().to_string();
    for (onecdc, folder) in [
        (absent, absent_path.as_str()),
        // Not even root makes a file there.
        (stand.with_settings("spool_dir = '/proc'"), "/proc"),
        (stand.onecdc.with("TMPDIR", "/proc"), "/proc"),
    ] {
        for command in ["run", "sync"] {
            let output = onecdc.run(&[command]).await.expect_code(2);
            expect_one_error(&output, &format!("add `ReadWritePaths=\"{folder}\"` to the unit"));
        }
    }
    assert_eq!(stand.base.stats().log.len(), 0);
}

#[tokio::test]
async fn a_reload_that_brings_a_wrong_spool_dir_is_refused() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол"));
    let onecdc = stand.with_settings("automatic_full_load = false");
    let running = onecdc.spawn(&["run"]);
    running.wait_for_log("committed in").await;
    let file = onecdc.folder().join("onecdc.toml");
    fs::write(&file, fs::read_to_string(&file).unwrap() + "spool_dir = 'absent'").unwrap();
    onecdc.run(&["settings", "reload"]).await.expect_code(2);
    running.wait_for_log("the old settings stay in force: cannot spool to").await;
}

#[tokio::test]
async fn the_source_of_the_variables_spools_where_the_file_says() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(ITEMS, item("Стол").set("Артикул", "я".repeat(100_000)));
    fs::write(stand.onecdc.folder().join("onecdc.toml"), "spool_dir = '.'").unwrap();
    drain(&stand.onecdc.with("TMPDIR", "absent")).await;
    stand.expect_replicated().await;
}
