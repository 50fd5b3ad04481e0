//! How versions follow `keep_versions`, `keep_versions_for` and the rules for personal data.

use onecdc_sim::{Base, CUSTOMERS, NODE, ORDERS, Record, Type};
use onecdc_tests::{Stand, wait_until};

use super::*;

async fn dates(stand: &Stand) -> Vec<String> {
    let dates = r#"select "Date"::date, valid_to is null"#;
    stand.db.rows(&format!("{dates} from {ORDER_VERSIONS} order by valid_from")).await
}

#[tokio::test]
async fn versions_that_are_switched_off_stay_and_cost_nothing() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (on, off) = (stand.with_settings(KEEP_ALL), stand.with_settings(""));
    let triggers = "pg_trigger where tgname like 'onecdc_%' and tgname not like 'onecdc_note_%'";
    let order = post(&stand.base, None, JANUARY, &[1]);
    sync(&off).await;
    assert_eq!(stand.db.count(triggers).await, 0);
    sync(&on).await;
    let while_on = now(&stand).await;
    post(&stand.base, Some(&order), MARCH, &[1]);
    sync(&off).await.expect_log("no longer gets versions");
    assert_eq!(stand.db.count(triggers).await, 0);
    assert_eq!(dates(&stand).await, ["2025-01-15|f"]);

    sync(&on).await;
    assert_eq!(dates(&stand).await, ["2025-01-15|f", "2025-03-15|t"]);
    let asked = on.run(&["backdated", "--before", "2025-04-01", "--since", &while_on]).await;
    asked.expect_code(2).expect_log("earlier changes are not known");
}

#[tokio::test]
async fn a_new_tables_versions_reach_back_to_its_first_packet_though_they_begin_later() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings(&format!("{KEEP_ALL}settle = '2s'\nlease = '10s'"));
    // Their schema is created under this lock, so the process gets no further than the packet.
    let mut obstacle = stand.db.pool().begin().await.unwrap();
    let lock =
        "select pg_advisory_xact_lock(hashtext('onecdc migration'), hashtext('onecdc_versions'))";
    sqlx::raw_sql(lock).execute(&mut *obstacle).await.unwrap();
    let order = post(&stand.base, None, JANUARY, &[1]);
    let process = onecdc.spawn(&["sync"]);
    wait_until("the acknowledgement", async || stand.base.node(NODE).received_no > 0).await;
    let after_first = now(&stand).await;
    drop(process);
    obstacle.rollback().await.unwrap();
    assert_eq!(stand.db.count("onecdc.onecdc_versions").await, 0);

    post(&stand.base, Some(&order), MARCH, &[1]);
    let _successor = onecdc.spawn(&["run"]);
    let is_moved = format!(r#"{ORDERS_TABLE} where "Date" = '{MARCH}'"#);
    wait_until("the change", async || stand.db.count(&is_moved).await == 1).await;
    let then = format!(
        r#"select "Date"::date from {ORDER_VERSIONS} where tstzrange(valid_from, valid_to) @> '{after_first}'::timestamptz"#
    );
    assert_eq!(stand.db.rows(&then).await, ["2025-01-15"]);
}

#[tokio::test]
async fn old_versions_are_deleted_and_their_time_is_then_unknown() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let keep = "keep_versions = 'Document_*'\n";
    let onecdc = stand.with_settings(keep);
    let order = post(&stand.base, None, JANUARY, &[1]);
    for date in [JANUARY, MARCH, MAY] {
        post(&stand.base, Some(&order), date, &[1]);
        sync(&onecdc).await;
    }
    let images =
        "select images from onecdc.onecdc_versions where table_name = 'Document_ZakazKlienta'";
    let images = format!("onecdc.{}", stand.db.text(images).await);
    let age = format!(
        r#"update onecdc.onecdc_versions set started_at = '2020-01-01', complete_since = '2020-01-01';
           update {images} set onecdc_from = '2020-01-01', onecdc_to = '2020-02-01' where "Date" = '{JANUARY}';
           update {images} set onecdc_from = '2020-02-01' where "Date" = '{MARCH}'"#
    );
    stand.db.execute(&age).await;
    let ask = ["backdated", "--before", "2025-02-01", "--since", "2020-01-10"];
    onecdc.run(&ask).await.expect_code(3);

    sync(&stand.with_settings(&format!("{keep}keep_versions_for = '3y'"))).await;
    assert_eq!(stand.db.count(&images).await, 1);
    assert_eq!(dates(&stand).await, ["2025-03-15|f", "2025-05-15|t"]);
    onecdc.run(&ask).await.expect_code(2).expect_log("earlier changes are not known");
}

#[tokio::test]
async fn wrong_settings_are_refused() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let misspelt = stand.with_settings("keep_versions = ['Document_Заказ']");
    misspelt.run(&["sync"]).await.expect_code(2).expect_log("has no object Document_Заказ");
    stand.db.execute("drop schema onecdc cascade").await;
    let long = format!("schema = '{}'", "s".repeat(60));
    for (settings, refusal) in [
        ("keep_versions_for = 90", "is not a day or longer"),
        ("keep_versions_for = '6m'", "is not a day or longer"),
        (&format!("{KEEP_ALL}{long}"), "must have 1 to 63 bytes"),
    ] {
        stand.with_settings(settings).run(&["sync"]).await.expect_code(2).expect_log(refusal);
    }
}

#[tokio::test]
async fn what_a_person_drops_is_noticed_and_created_again() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let onecdc = stand.with_settings(KEEP_ALL);
    let order = post(&stand.base, None, JANUARY, &[1]);
    sync(&onecdc).await;
    post(&stand.base, Some(&order), MARCH, &[1]);
    sync(&onecdc).await;
    let story = ["versions", ORDERS, order.guid()];
    let narrow = format!(
        r#"drop view {ORDER_VERSIONS}; alter table {ORDERS_TABLE} alter "Number" type varchar(9)"#
    );
    stand.db.execute(&narrow).await;
    onecdc.run(&story).await.expect_code(1).expect_log("`onecdc sync` creates it again");
    sync(&onecdc).await;
    assert_eq!(dates(&stand).await, ["2025-01-15|f", "2025-03-15|t"]);

    stand.db.execute(&format!("drop trigger onecdc_image_update on {ORDERS_TABLE}")).await;
    onecdc.run(&["backdated", "--before", "2025-04-01"]).await.expect_code(1);
    sync(&onecdc).await.expect_log("its versions begin anew");
    assert_eq!(dates(&stand).await, ["2025-03-15|t"]);
}

#[tokio::test]
async fn a_new_rule_for_personal_data_reaches_the_versions() {
    let Some(stand) = Stand::new(Base::trading()).await else { return };
    let (base, onecdc) = (&stand.base, stand.with_settings(&format!("{KEEP_ALL}{FRESH_METADATA}")));
    base.alter(CUSTOMERS, |it| it.attribute("Паспорт", Type::Number));
    let customer = base.put(CUSTOMERS, Record::new());
    for edit in 1..=2 {
        let contact = Record::new().set("Представление", format!("secret-phone-{edit}"));
        let values = Record::new().set("ИНН", format!("secret-tax-{edit}"));
        let values = values.set("Паспорт", format!("450012345{edit}"));
        base.update(&customer, values.rows("КонтактнаяИнформация", [contact]));
        sync(&onecdc).await;
    }
    base.alter(CUSTOMERS, |it| it.attribute("Паспорт", Type::String));
    base.touch(&customer);
    sync(&onecdc).await;
    // The column that was set aside is then left only in the versions.
    let table = r#"onecdc."Catalog_Kontragenty""#;
    let old = format!(
        "select attname from pg_attribute where attrelid = '{table}'::regclass and attname like 'Pasport_Old%'"
    );
    let old = stand.db.text(&old).await;
    stand.db.execute(&format!(r#"alter table {table} drop "{old}" cascade"#)).await;

    let onecdc = stand.with_settings(&format!(
        "{KEEP_ALL}hash = ['*.ИНН']\nhash_key = 'sixteen letters or more'\n\
         exclude = ['*.Паспорт', '*.КонтактнаяИнформация']"
    ));
    sync(&onecdc).await;
    let story = onecdc.run(&["versions", CUSTOMERS, customer.guid()]).await.expect_code(0).stdout;
    assert_eq!(story.matches("ИНН").count(), 2, "{story}");
    let views = r#"select v::text from onecdc_versions."Catalog_Kontragenty" as v union all
        select v::text from onecdc_versions."Catalog_Kontragenty_KontaktnayaInformatsiya" as v"#;
    let shown = story + &stand.db.rows(views).await.join("\n");

    let status = onecdc.run(&["status"]).await.expect_code(3).stdout;
    for statement in status.lines().filter_map(|line| line.split("To remove them, run: ").nth(1)) {
        stand.db.execute(statement).await;
    }
    base.update(&customer, Record::new().set("Description", "Ромашка"));
    sync(&onecdc).await;
    let everything = shown + &dump(&stand);
    expect_nowhere(&everything, "secret-");
    expect_nowhere(&everything, "450012345");
}
