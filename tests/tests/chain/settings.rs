//! Mistakes in the file, and files as people save them.

use onecdc_sim::{Base, ITEMS, Record};
use onecdc_tests::{Program, binary};

use crate::shops::Shops;

const SOURCES: &str = "[sources.a]\nurl = 'http://127.0.0.1:1/a'\n\
                       [sources.b]\nurl = 'http://127.0.0.1:1/b'\n";
const EXTRACT: &str = "[extracts.e]\nsources = '*'\nquery = 'Catalog_X'\n";

#[tokio::test]
async fn a_mistake_is_refused_at_the_start_with_its_line() {
    let Some(binary) = binary() else { return };
    // The mistake is on the last line.
    for (table, last_lines, problem) in [
        (EXTRACT, "cron = '0 25 * * *'", "not a usable cron line"),
        (EXTRACT, "cron = '0 3 * *'", "not a usable cron line"),
        (EXTRACT, "cron = '0 0 31 2 *'", "no date matches"),
        (EXTRACT, "cron = '@daily'\nevery = '3d'", "not both"),
        (EXTRACT, "every = '3 дня'", "not a length of time"),
        (EXTRACT, "every = '1ms'", "from a second"),
        (EXTRACT, "timezone = 'MSK+3'", "Europe/Moscow"),
        (EXTRACT, "start = 2030-01-01", "needs `cron` or `every`"),
        (EXTRACT, "every = '1d'\nstart = 2030-01-02\nend = '01.01.2030'", "earlier than"),
        (EXTRACT, "mode = 'merge'", "archive"),
        (EXTRACT, "corn = '@daily'", "unknown field"),
        (EXTRACT, "filter = 'Date ge {tomorow}'", "is not a date"),
        (EXTRACT, "table = 'a.b.c'", "reports.stock"),
        (EXTRACT, "table = 'a.onecdc_jobs'", "onecdc's own"),
        (EXTRACT, "[extracts.f]\nquery = 'A'\ntable = 'e'", "writes to this table too"),
        ("", "[extracts.e]\nsources = '*'\nquery = 'Catalog_X?$top=1'", "`filter`"),
        ("", "[extracts.e]\nquery = 'A'\nsources = ['a', 'shop_*']", "no source matches shop_*"),
        ("", "[reloads.r]\nobjects = '*'\nsource = 'c'", "no source matches c"),
        ("", "[reloads.r]\nsource = 'a'\nobjects = []", "names no object"),
        ("", "[reloads]\nr = { objects = '*' }", "needs `sources`"),
        (EXTRACT, "[reloads]\ne = { source = 'a', objects = '*' }", "also named e"),
        ("", "password = '${ONECDC_NO_SUCH}'", "ONECDC_NO_SUCH is not set"),
        ("", "[sources]\nc = { url = 'http://127.0.0.1:1/c', schema = 'a' }", "share the schema"),
        ("", "exclude = ['Catalog_X.Ref_Key']", "part of a key"),
        ("", "exclude = ['Catalog_X.']", "names no object or column"),
        ("", "hash = ['Catalog_X.ИНН']", "hash_key"),
        ("", "hash_key = '0123456789abcdef'\nhash = ['Catalog_X']", "only columns"),
    ] {
        let file = format!("{SOURCES}{table}{last_lines}");
        let onecdc = Program::new(&binary).configured(&file);
        let refusal = onecdc.run(&["jobs", "list"]).await.expect_code(2).expect_log(problem);
        refusal.expect_log(&format!("onecdc.toml, line {}:", file.lines().count()));
        assert!(!onecdc.folder().join("onecdc-data").exists());
    }
}

#[tokio::test]
async fn a_file_saved_on_windows_with_pasted_addresses_works() {
    let Some(shops) = Shops::new(2, Base::trading).await else { return };
    for base in &shops.bases {
        base.require_login("Обмен", "пароль");
        base.put(ITEMS, Record::new().set("Description", "Стул"));
    }
    let server = shops.stand.server.address();
    let file = format!(
        "\u{feff}[database]\nurl = '${{DATABASE_URL}}'\n\
         [defaults]\nuser = 'Обмен'\npassword = '${{file:password.txt}}'\n\
         [sources.shop_0]\nurl = 'http://{server}/shop_0/'\n\
         [sources.shop_1]\nurl = ' http://{server}/shop_1/odata/standard.odata/'\n\
         [extracts.items]\nsources = 'SHOP_*'\nquery = '/{ITEMS}'\ncron = ' 0  3 * * MON-FRI '\n\
         fields = 'Code, Description'\nfilter = '''\nDeletionMark eq false\nand Code ne 'x'\n'''\n"
    );
    let onecdc = shops.stand.onecdc.configured(&file.replace('\n', "\r\n"));
    std::fs::write(onecdc.folder().join("password.txt"), "\u{feff}пароль\r\n").unwrap();
    onecdc.run(&["jobs", "run", "items"]).await.expect_code(0);
    assert_eq!(shops.rows("select \"Description\" from extracts.items").await, ["Стул"; 2]);
}
