//! What the manual shows.

use std::fs;

use onecdc_tests::{Program, binary, database_server, wait_until, workspace_root};
use sqlx::{AssertSqlSafe, PgPool};

/// The name and text of each file in the page that reads the demo's tables.
fn files_in_page() -> Vec<(String, String)> {
    let page = fs::read_to_string(workspace_root().join("docs/marts.md")).unwrap();
    let file = |block: &str| {
        let text = block.split("```").next()?.trim();
        let name = text.lines().next()?.strip_prefix("-- onecdc-data/demo-marts/")?;
        Some((name.strip_suffix(".sql")?.to_owned(), text.to_owned()))
    };
    page.split("```sql").filter_map(file).collect()
}

#[tokio::test]
async fn the_pages_marts_follow_the_demo() {
    let Some((binary, _)) = binary().zip(database_server()) else { return };
    let (onecdc, files) = (Program::new(binary), files_in_page());
    assert_eq!(files.len(), 2);
    let demo = onecdc.spawn(&["demo", "--follow"]);
    // The private server stops only with its last user, so the demo must end properly.
    let check = async {
        demo.wait_for_log("sales_by_month refreshed").await;
        demo.wait_for_log("customers refreshed").await;
        let folder = onecdc.folder().join("onecdc-data");
        for (name, text) in &files {
            fs::write(folder.join(format!("demo-marts/{name}.sql")), text).unwrap();
        }
        let pool = PgPool::connect(&fs::read_to_string(folder.join("url")).unwrap()).await.unwrap();
        for (name, text) in &files {
            demo.wait_for_log(&format!("onecdc_demo_marts.{name} refreshed")).await;
            let equal = format!(
                "with shown as (table onecdc_demo_marts.{name}), wanted as ({text}\n)
                 select from shown where not exists (
                    (table shown except table wanted) union (table wanted except table shown)
                 ) limit 1"
            );
            let is_equal = async || {
                let found = sqlx::query(AssertSqlSafe(equal.as_str())).fetch_optional(&pool);
                found.await.unwrap().is_some()
            };
            wait_until(name, is_equal).await;
        }
    };
    let checked = futures::FutureExt::catch_unwind(std::panic::AssertUnwindSafe(check)).await;
    let output = demo.terminate().await.expect_code(0);
    assert!(checked.is_ok() && output.stdout.contains("The mart now"), "{output:?}");
}
