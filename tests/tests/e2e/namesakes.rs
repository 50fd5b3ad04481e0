//! An exchange between bases can give documents of two types one GUID. Each keeps its own set.

use onecdc_sim::{Base, Key, ORDERS, Object, Record, Request, SALES, StaleType};
use onecdc_tests::Stand;

use crate::recorders::{DAY, live, sales};
use crate::support::*;

const RETURNS: &str = "Document_Возврат";
const ANSWERS: [StaleType; 3] = [StaleType::NoInstance, StaleType::EmptySet, StaleType::Found];

/// An order and a return with one GUID.
fn twins(base: &Base) -> [Key; 2] {
    base.define(Object::new(RETURNS));
    base.history(|base| {
        let first = base.put(ORDERS, order(DAY, 1));
        let twin = base.put(RETURNS, Record::new().set("Ref_Key", first.guid()));
        [first, twin]
    })
}

fn publish(stand: &Stand, are_published: [bool; 2]) {
    for (name, is_published) in [ORDERS, RETURNS].into_iter().zip(are_published) {
        stand.base.alter(name, |it| it.published(is_published));
    }
}

#[tokio::test]
async fn both_keep_their_sets_whichever_types_are_published_or_included() {
    let only_sales = format!("include = ['{SALES}']");
    for (are_published, rules) in [
        ([true, true], ""),
        ([true, true], &only_sales),
        ([true, false], ""),
        ([false, true], ""),
        ([false, false], ""),
    ] {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        let onecdc = stand.with_settings(&format!("automatic_full_load = false\n{rules}"));
        let ([first, twin], case) = (twins(&stand.base), format!("{are_published:?} {rules}"));
        publish(&stand, are_published);
        for (recorder, sums, expected) in [
            (&first, &["1", "2"][..], "2|3"),
            (&twin, &["10"], "3|13"),
            (&first, &["5"], "2|15"),
            (&twin, &["20"], "2|25"),
        ] {
            stand.base.put(SALES, sales(recorder, sums));
            drain(&onecdc).await;
            assert_eq!(live(&stand).await, expected, "{case}");
        }
        let asked = stand.base.stats().requests(Request::ByKey);
        assert_eq!(asked, 1, "{case}: asked only when they first meet");
        forget_gone_on(&stand, &[SALES_TABLE]).await;
        drain(&onecdc).await;
        assert_eq!(live(&stand).await, "2|25", "{case}: after an upgrade");
        for (sums, expected) in [(&[][..], "1|5"), (&["30"], "2|35")] {
            stand.base.put(SALES, sales(&twin, sums));
            drain(&onecdc).await;
            assert_eq!(live(&stand).await, expected, "{case}");
        }
        for command in [["load", SALES], ["verify", SALES]] {
            onecdc.run(&command).await.expect_code(0);
        }
        assert_eq!(live(&stand).await, "2|35", "{case}");
    }
}

#[tokio::test]
async fn both_keep_one_set_while_their_types_are_published_and_withdrawn() {
    for answer in ANSWERS {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        stand.base.behave(|behaviour| behaviour.stale_type = answer);
        let onecdc = stand.with_settings("automatic_full_load = false\nmetadata_refresh = '1ms'");
        let [first, twin] = twins(&stand.base);
        let steps = [[false, false], [false, true], [true, true], [true, false], [false, true]];
        for are_published in steps {
            publish(&stand, are_published);
            for (recorder, sum) in [(&twin, "10"), (&first, "1")] {
                stand.base.put(SALES, sales(recorder, &[sum]));
                drain(&onecdc).await;
                let expected =
                    if are_published == steps[0] && sum == "10" { "1|10" } else { "2|11" };
                assert_eq!(live(&stand).await, expected, "{answer:?} {are_published:?} {sum}");
            }
        }
    }
}

#[tokio::test]
async fn a_hidden_twin_from_before_an_upgrade_keeps_its_set() {
    for is_doubled in [false, true] {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        let [first, twin] = twins(&stand.base);
        publish(&stand, [true, false]);
        stand.base.put(SALES, sales(&twin, &["10"]));
        drain(&stand.onecdc).await;
        if is_doubled {
            stand.base.put(SALES, sales(&first, &["1"]));
            drain(&stand.onecdc).await;
        }
        forget_gone_on(&stand, &[SALES_TABLE]).await;
        let forget = "truncate onecdc.onecdc_confirmations, onecdc.onecdc_document_types;
                      update onecdc.onecdc_source set rules = null";
        stand.db.execute(forget).await;
        stand.base.put(SALES, sales(&first, &["2"]));
        drain(&stand.onecdc).await;
        assert_eq!(live(&stand).await, "2|12", "{is_doubled}");
    }
}

#[tokio::test]
async fn a_set_is_not_doubled_when_a_new_type_takes_the_name_of_its_recorders() {
    for (sums, is_upgraded, expected) in
        [(&["5"][..], false, "1|5"), (&[], false, "0|0"), (&["5"], true, "1|5")]
    {
        let Some(stand) = feed_only(Base::trading()).await else { return };
        let recorder = stand.base.put(ORDERS, order(DAY, 1));
        stand.base.put(SALES, sales(&recorder, &["1", "2"]));
        drain(&stand.onecdc).await;
        stand.db.execute(&format!("create table earlier as table {SALES_TABLE}")).await;
        let retired = "Document_УдалитьЗаказКлиента";
        stand.base.define(Object::new(retired));
        stand.base.history(|base| {
            base.put(SALES, sales(&recorder, &[]));
            base.delete(&recorder);
        });
        let renamed = stand.base.put(retired, Record::new().set("Ref_Key", recorder.guid()));
        stand.base.put(SALES, sales(&renamed, sums));
        drain(&stand.onecdc).await;
        if is_upgraded {
            let double = format!(
                "delete from {SALES_TABLE} where is_deleted_or_empty;
                 insert into {SALES_TABLE} table earlier"
            );
            stand.db.execute(&double).await;
            forget_gone_on(&stand, &[SALES_TABLE]).await;
            drain(&stand.onecdc).await;
        }
        assert_eq!(live(&stand).await, expected);
    }
}
