use std::sync::Arc;

use futures::stream::{BoxStream, TryStreamExt};
use uuid::Uuid;

use super::fixtures::{dated_register, delete, document, key, put, row, stage, totalled_register};
use super::promise::promises;
use crate::watch::{Grouping, Slice};
use crate::{Change, Inventory, Key, MessageNo, Number, Object, Period, Result, Sink};

/// Checks the [`Inventory`] of a sink against its contract.
///
/// # Panics
/// At the first promise that it breaks, with its name.
pub async fn conform_inventory(sink: &dyn Sink, inventory: &dyn Inventory) {
    promises!(Suite(sink, inventory);
        an_object_that_was_never_written_is_empty,
        flagged_entries_are_not_live,
        a_period_has_its_first_moment_and_not_its_last,
        entries_come_whole_with_their_flagged_rows,
        every_key_comes_once_however_many_there_are,
        own_rows_and_totals_leave_out_what_is_gone,
    );
}

struct Suite<'a>(&'a dyn Sink, &'a dyn Inventory);

async fn listed(batches: BoxStream<'_, Result<Vec<Key>>>) -> Vec<Key> {
    let mut keys = batches.try_concat().await.expect("list keys");
    keys.sort();
    keys
}

fn keys(object: &Object, entries: &[&str]) -> Vec<Key> {
    entries.iter().map(|entry| key(object, entry)).collect()
}

impl Suite<'_> {
    async fn write(&self, changes: &[Change]) {
        let transaction = self.0.begin(MessageNo(1)).await.expect("begin");
        stage(self.0, transaction, changes).await.expect("write").commit().await.expect("commit");
    }

    async fn an_object_that_was_never_written_is_empty(&self) {
        let object = Arc::new(document("Unwritten"));
        assert_eq!(listed(self.1.live_keys(&object, Period::ALL)).await, []);
        assert_eq!(self.1.live_rows(&object, Period::ALL).await.expect("count"), 0);
        assert!(self.1.entries(&object, &keys(&object, &["1"])).await.expect("read").is_empty());
    }

    async fn flagged_entries_are_not_live(&self) {
        let object = Arc::new(document("Listed"));
        let entries = [("1", "1|a|x"), ("2", "!2|a|marked"), ("3", "3|a|gone")];
        self.write(&entries.map(|(entry, row)| put(&object, entry, &[&[row], &[]]))).await;
        self.write(&[delete(&object, "3")]).await;
        assert_eq!(listed(self.1.live_keys(&object, Period::ALL)).await, keys(&object, &["1"]));
        assert_eq!(self.1.live_rows(&object, Period::ALL).await.expect("count"), 1);
        let existing = listed(self.1.existing_keys(&object, Period::ALL)).await;
        let allowed = [keys(&object, &["1"]), keys(&object, &["1", "2"])];
        assert!(allowed.contains(&existing), "the existing keys are {existing:?}");
        let all = keys(&object, &["1", "2", "3"]);
        if let Some(entries) = self.1.existing_entries(&object, &all).await.expect("read") {
            let mut found = Vec::from_iter(entries.into_iter().map(|entry| entry.key));
            found.sort();
            assert_eq!(found, all[..2], "the existing entries");
        }
    }

    async fn a_period_has_its_first_moment_and_not_its_last(&self) {
        let object = Arc::new(dated_register("Dated"));
        self.write(&[
            put(&object, "1", &[&["1|1|2024-01-31T23:59:59", "!1|2|2024-02-02T00:00:00"]]),
            put(&object, "2", &[&["2|1|2024-02-01T00:00:00", "2|2|2024-02-29T23:59:59"]]),
            put(&object, "3", &[&["3|1|2024-03-01T00:00:00"]]),
        ])
        .await;
        let (from, until) =
            ("2024-02-01T00:00:00".parse().ok(), "2024-03-01T00:00:00".parse().ok());
        for (period, entries, rows) in [
            (Period { from, until }, &["2"][..], 2),
            (Period { from, until: None }, &["2", "3"], 3),
            (Period { from: None, until }, &["1", "2"], 3),
        ] {
            let live = listed(self.1.live_keys(&object, period)).await;
            assert_eq!(live, keys(&object, entries), "the keys {period}");
            assert_eq!(self.1.live_rows(&object, period).await.expect("count"), rows, "{period}");
        }
    }

    async fn entries_come_whole_with_their_flagged_rows(&self) {
        let object = Arc::new(document("Read"));
        let other = put(&object, "2", &[&["2|a|y"], &["2|1|salt"]]);
        self.write(&[put(&object, "1", &[&["1|a|x"], &["1|1|tea", "1|2|jam"]]), other]).await;
        self.write(&[put(&object, "1", &[&["1|a|x"], &["1|1|tea"]])]).await;
        let mut entries = self.1.entries(&object, &keys(&object, &["1", "3"])).await.expect("read");
        assert_eq!(entries.len(), 1, "entries found");
        entries[0].rows.iter_mut().for_each(|rows| rows.sort());
        let lines = ["1|1|tea", "!1|2|jam"].map(|text| row(&object.tables[1], text));
        assert_eq!(entries[0].rows, [vec![row(object.table(), "1|a|x")], lines.into()]);
    }

    async fn own_rows_and_totals_leave_out_what_is_gone(&self) {
        let object = Arc::new(totalled_register("Totalled"));
        let set = |entry, rows: &[&str]| {
            let rows =
                Vec::from_iter(rows.iter().map(|row| format!("{row}|2024-01-01T00:00:00|{entry}")));
            put(&object, entry, &[&Vec::from_iter(rows.iter().map(String::as_str))])
        };
        self.write(&[set("1", &["1|1|0.1", "1|2|0.2", "1|3|7"]), set("2", &["2|1|5", "2|2|-5"])])
            .await;
        self.write(&[set("1", &["1|1|0.1", "1|2|0.2"])]).await;
        let (column, first) = ("Товар_Key".to_owned(), Uuid::from_u128(1));
        let slice = Slice { period: Period::ALL, references: Some((column.clone(), vec![first])) };
        let rows = self.1.own_rows(&object, &slice, &[2]).try_concat().await.expect("own_rows");
        let mut amounts = Vec::from_iter(rows.iter().map(|row| row.values[0].to_string()));
        amounts.sort();
        assert_eq!(amounts, ["0.1", "0.2"], "the rows of one item");

        let resources = vec!["Количество".to_owned()];
        let grouping =
            Grouping { columns: vec![column], resources, has_sides: false, is_by_account: false };
        if let Some(totals) = self.1.totals(&object, &grouping, Period::ALL).await.expect("totals")
        {
            assert_eq!(totals, [(vec![first.into()], Vec::from_iter(Number::parse("0.3")))].into());
        }
    }

    async fn every_key_comes_once_however_many_there_are(&self) {
        let object = Arc::new(dated_register("Many"));
        let set = |entry: u32| {
            let rows = [1, 2].map(|line| format!("{entry}|{line}|2024-01-01T00:00:00"));
            put(&object, &entry.to_string(), &[&[&rows[0], &rows[1]]])
        };
        let sets = Vec::from_iter((1..=5100).map(set));
        self.write(&sets).await;
        let live = listed(self.1.live_keys(&object, Period::ALL)).await;
        assert!(live.iter().eq(sets.iter().map(Change::key)), "{} keys are listed", live.len());
    }
}
