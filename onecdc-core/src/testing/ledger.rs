use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::json;
use uuid::Uuid;

use super::fixtures::{document, key, put, register, stage};
use super::promise::{expect_error, promises};
use super::queue::{self, HOUR};
use super::{Subject, sink};
use crate::ledger::{
    Acquired, CycleStep, Lease, Ledger, ObjectState, Selection, StoredMetadata, Watermark, Write,
};
use crate::queue::{Checkpoint, Outcome, Queue};
use crate::watch::{self, WatchState};
use crate::{Change, Kind, MessageNo, Metadata, Node, Object, Result, Summary, Version};

/// Checks a new [`Ledger`] against its contract. `subject` reads its sink, and `queue` is the one
/// that it commits progress to. It stores a `$metadata`, so run it after the sink's other suites.
///
/// # Panics
/// At the first promise that it breaks, with its name.
pub async fn conform_ledger(subject: &dyn Subject, ledger: &dyn Ledger, queue: &dyn Queue) {
    promises!(Suite { tables: sink::Suite(subject), ledger, queue: queue::Suite(queue) };
        a_node_has_one_reader_and_a_former_one_commits_nothing,
        a_packet_moves_the_position_with_its_rows,
        a_selection_is_remembered_until_it_is_known_to_have_ended,
        the_feed_beats_a_page,
        a_page_takes_no_row_from_a_newer_entry,
        a_packet_that_raced_is_applied_and_read_again,
        a_page_commits_its_progress_and_only_under_its_lease,
        a_load_answers_only_the_requests_made_before_it,
        a_watchers_states_and_lease_are_seen,
        a_noted_data_version_lasts_until_the_entrys_next_commit,
        what_watching_commits_under_a_nodes_lease_leaves_the_node_as_it_is,
        a_ledger_that_watches_keeps_since_and_postpones_jobs,
        the_replica_keeps_to_one_base_and_its_newest_metadata,
    );
}

/// Each promise has a node and an object of its own.
struct Suite<'a> {
    tables: sink::Suite<'a>,
    ledger: &'a dyn Ledger,
    queue: queue::Suite<'a>,
}

fn node(number: u128) -> Node {
    Node::new("План", Uuid::from_u128(number))
}

fn item(object: &Arc<Object>, row: &str) -> Change {
    put(object, &row[..1], &[&[row], &[]])
}

impl Suite<'_> {
    async fn acquire(&self, number: u128) -> Lease {
        self.acquire_node(&node(number)).await
    }

    async fn acquire_node(&self, node: &Node) -> Lease {
        match self.ledger.acquire(node, HOUR).await.expect("acquire") {
            Acquired::Leased(lease) => lease,
            Acquired::HeldBy(other) => panic!("a free node is held by {other}"),
        }
    }

    async fn mark(&self) -> Watermark {
        self.ledger.mark().await.expect("mark")
    }

    async fn write(&self, write: Write, changes: &[Change]) -> Result<Summary> {
        stage(self.ledger.sink(), self.ledger.begin(write).await?, changes).await?.commit().await
    }

    async fn packet(&self, lease: Lease, no: i64, changes: &[Change]) -> Result<Summary> {
        self.write(Write::packet(lease, MessageNo(no), self.mark().await, true), changes).await
    }

    async fn object(&self, object: &Object) -> ObjectState {
        let states = self.ledger.objects().await.expect("objects");
        states.into_iter().find(|state| state.name == object.name).expect("the object's state")
    }

    async fn a_node_has_one_reader_and_a_former_one_commits_nothing(&self) {
        let (object, former) = (Arc::new(document("Fenced")), self.acquire(1).await);
        let second = self.ledger.acquire(&node(1), HOUR).await.expect("acquire");
        assert!(matches!(second, Acquired::HeldBy(_)), "a held node was leased again");
        self.ledger.release(former).await.expect("release");
        self.ledger.renew(self.acquire(1).await, HOUR).await.expect("renew");
        expect_error(Kind::Fenced, "renew", self.ledger.renew(former, HOUR).await);
        expect_error(Kind::Fenced, "position", self.ledger.position(former).await);
        expect_error(Kind::Fenced, "record", self.ledger.record(former, &CycleStep::Replied).await);
        expect_error(
            Kind::Fenced,
            "commit",
            self.packet(former, 1, &[item(&object, "1|a|x")]).await,
        );
        self.tables.expect(&object, &[&[]]).await;
    }

    async fn a_packet_moves_the_position_with_its_rows(&self) {
        let (object, lease) = (Arc::new(document("Positioned")), self.acquire(2).await);
        self.packet(lease, 7, &[item(&object, "1|a|x")]).await.expect("commit");
        let write = Write::packet(lease, MessageNo(8), self.mark().await, true);
        let open = self.ledger.begin(write).await.expect("begin");
        drop(stage(self.ledger.sink(), open, &[item(&object, "2|a|y")]).await.expect("write"));
        self.ledger.release(lease).await.expect("release");
        let position = self.ledger.position(self.acquire(2).await).await.expect("position");
        assert_eq!(position.committed, Some(MessageNo(7)), "the position of the next reader");
        self.tables.expect(&object, &[&["1|a|x"]]).await;
    }

    async fn a_selection_is_remembered_until_it_is_known_to_have_ended(&self) {
        let selecting = || CycleStep::Selecting { received: MessageNo(4), ask_for_loads: false };
        let failed = |selection| CycleStep::Failed { selection, error: None };
        let mut lease = self.acquire(3).await;
        for (note, is_selecting) in [
            (selecting(), true),
            (failed(Selection::NotMade), true),
            (failed(Selection::Ended), false),
            (failed(Selection::Lost), true),
            (selecting(), true),
            (CycleStep::Replied, false),
        ] {
            self.ledger.record(lease, &note).await.expect("record");
            self.ledger.release(lease).await.expect("release");
            lease = self.acquire(3).await;
            let position = self.ledger.position(lease).await.expect("position");
            assert_eq!(position.selecting_for.is_some(), is_selecting, "after {note:?}");
            assert_eq!([position.committed, position.received], [Some(MessageNo(4)); 2]);
        }
    }

    async fn the_feed_beats_a_page(&self) {
        let (object, lease) = (Arc::new(document("Beaten")), self.acquire(4).await);
        let mark = self.mark().await;
        self.packet(lease, 1, &[item(&object, "1|b|new")]).await.expect("commit");
        let ids = ["1", "2"].map(|entry| key(&object, entry).id());
        let confirmed = self.ledger.confirmed_since(mark.stamp, &ids).await.expect("confirmed");
        assert_eq!(confirmed, [ids[0]].into(), "the entries confirmed since the mark");
        let page = [item(&object, "1|a|old"), item(&object, "2|a|y")];
        self.write(Write::page(mark, None), &page).await.expect("commit");
        self.tables.expect(&object, &[&["1|b|new", "2|a|y"]]).await;
    }

    async fn a_page_takes_no_row_from_a_newer_entry(&self) {
        let (object, lease) = (Arc::new(register("Contested", &[1])), self.acquire(5).await);
        let mark = self.mark().await;
        self.packet(lease, 1, &[put(&object, "2", &[&["2|7|6"]])]).await.expect("commit");
        let page = [put(&object, "1", &[&["1|7|5", "1|8|5"]])];
        self.write(Write::page(mark, None), &page).await.expect("commit");
        self.tables.expect(&object, &[&["2|7|6", "1|8|5"]]).await;
    }

    async fn a_packet_that_raced_is_applied_and_read_again(&self) {
        let (object, lease) = (Arc::new(document("Raced")), self.acquire(6).await);
        let page = async || {
            let write = Write::page(self.mark().await, None);
            self.write(write, &[item(&object, "1|b|page")]).await.expect("commit")
        };
        let packet = Write::packet(lease, MessageNo(1), self.mark().await, true);
        page().await;
        let changes = [item(&object, "1|a|packet"), item(&object, "2|a|y")];
        assert_eq!(self.write(packet, &changes).await.expect("commit").doubtful, 1, "doubtful");
        self.tables.expect(&object, &[&["1|a|packet", "2|a|y"]]).await;
        self.ledger.ask_for_reread(&key(&object, "2"), HOUR).await.expect("ask_for_reread");
        assert_eq!(self.ledger.rereads().await.expect("rereads"), [key(&object, "1")]);
        page().await;
        assert_eq!(self.ledger.rereads().await.expect("rereads"), [], "after a page");

        let mark = self.mark().await;
        page().await;
        let rival = |(rival, own)| (key(&object, rival).id(), key(&object, own));
        let write = Write::page_with_rivals(mark, None, [("1", "3"), ("2", "4")].map(rival).into());
        let changes = [item(&object, "3|a|x"), item(&object, "4|a|x")];
        self.write(write, &changes).await.expect("commit");
        let due = self.ledger.rereads().await.expect("rereads");
        assert_eq!(due, [key(&object, "3")], "after a page that one of its rivals overtook");
        self.write(Write::page(self.mark().await, None), &changes).await.expect("commit");
    }

    async fn a_page_commits_its_progress_and_only_under_its_lease(&self) {
        let object = Arc::new(document("Paged"));
        self.queue.enqueue("paged", "a", 0).await;
        let job = self.queue.take("paged").await.expect("a job");
        let page = async |row: &str| {
            let mut checkpoint = Checkpoint::new(job.lease);
            checkpoint.set.insert("last".to_owned(), json!(row));
            self.write(Write::page(self.mark().await, Some(checkpoint)), &[item(&object, row)])
                .await
        };
        page("1|a|x").await.expect("commit");
        self.queue.finish(&job, Outcome::Interrupted).await;
        expect_error(Kind::Fenced, "a former worker's page", page("2|a|y").await);
        let progress = self.queue.take("paged").await.expect("the job again").progress;
        assert_eq!(json!(progress), json!({ "last": "1|a|x" }));
        self.tables.expect(&object, &[&["1|a|x"]]).await;
    }

    async fn a_load_answers_only_the_requests_made_before_it(&self) {
        let (object, lease) = (Arc::new(document("Loaded")), self.acquire(7).await);
        self.packet(lease, 1, &[item(&object, "1|a|x")]).await.expect("commit");
        let state = self.object(&object).await;
        assert!(state.is_in_feed && state.needs_load, "after its first packet: {state:?}");
        let started = self.mark().await.stamp;
        let gap = CycleStep::Selecting { received: MessageNo(9), ask_for_loads: true };
        self.ledger.record(lease, &gap).await.expect("record");
        self.ledger.record(lease, &CycleStep::Done { acknowledged: None }).await.expect("record");
        self.ledger.loaded(&object.name, started).await.expect("loaded");
        assert!(self.object(&object).await.needs_load, "a gap came during the load");
        self.ledger.loaded(&object.name, self.mark().await.stamp).await.expect("loaded");
        let state = self.object(&object).await;
        assert!(state.loaded_ago.is_some() && !state.needs_load, "after a later load: {state:?}");
    }

    async fn a_watchers_states_and_lease_are_seen(&self) {
        let Some(store) = self.ledger.watch_store() else { return };
        let mut states = ["Catalog_А", "Catalog_Б"].map(WatchState::new);
        store.store_states(&states).await.expect("store_states");
        states[1].polled_at = "2025-01-02T03:04:05Z".parse().ok();
        states[1].swept_back_to = "0001-01-01T00:00:00".parse().ok();
        (states[1].poll_seconds, states[1].sweep_error) = (0.25, Some("нет прав".to_owned()));
        store.store_states(&states[1..]).await.expect("store_states");
        let mut stored = store.states().await.expect("states");
        stored.sort_by(|one, other| one.object.cmp(&other.object));
        assert_eq!(stored, states);

        let lease = self.acquire_node(&watch::node()).await;
        assert!(store.has_watcher().await.expect("has_watcher"), "under a lease");
        self.ledger.release(lease).await.expect("release");
        assert!(!store.has_watcher().await.expect("has_watcher"), "after its release");
    }

    async fn a_noted_data_version_lasts_until_the_entrys_next_commit(&self) {
        let Some(store) = self.ledger.watch_store() else { return };
        let (object, lease) =
            (Arc::new(document("Noted")), self.acquire_node(&watch::node()).await);
        let commit = async |changes: &[Change]| {
            let write = Write::packet(lease, watch::MESSAGE_NO, self.mark().await, false);
            self.write(write, changes).await.expect("commit");
        };
        commit(&[item(&object, "1|a|x"), item(&object, "2|a|y")]).await;
        let ids = ["1", "2"].map(|entry| key(&object, entry).id());
        let versions = ids.map(|id| (id, "b".to_owned()));
        store.store_data_versions(&versions).await.expect("store_data_versions");
        commit(&[item(&object, "2|c|y")]).await;
        let noted = store.data_versions(&ids).await.expect("data_versions");
        assert_eq!(noted, [versions[0].clone()].into());
        self.ledger.release(lease).await.expect("release");
    }

    async fn what_watching_commits_under_a_nodes_lease_leaves_the_node_as_it_is(&self) {
        let Some(_) = self.ledger.watch_store() else { return };
        let ([fed, watched], lease) =
            (["Fed", "Watched"].map(document).map(Arc::new), self.acquire(8).await);
        self.packet(lease, 7, &[item(&fed, "1|a|x")]).await.expect("commit");
        self.packet(lease, watch::MESSAGE_NO.0, &[item(&watched, "1|a|x")]).await.expect("commit");
        let position = self.ledger.position(lease).await.expect("position");
        assert_eq!(position.committed, Some(MessageNo(7)));
        assert!(!self.object(&watched).await.is_in_feed, "the watched object is in the feed");
    }

    async fn a_ledger_that_watches_keeps_since_and_postpones_jobs(&self) {
        let Some(_) = self.ledger.watch_store() else { return };
        let object = Arc::new(document("Since"));
        let page = Write::page(self.mark().await, None);
        self.write(page, &[item(&object, "1|a|x")]).await.expect("commit");
        for since in ["2025-01-01T00:00:00".parse().ok(), None] {
            self.ledger.loaded_since(&object.name, since).await.expect("loaded_since");
            assert_eq!(self.object(&object).await.since, since);
        }
        self.queue.enqueue("postponed", "a", 0).await;
        for (pause, is_due) in [(Duration::ZERO, true), (HOUR, true), (HOUR, false)] {
            let job = self.queue.take("postponed").await;
            assert_eq!(job.as_ref().map(|job| job.failures), is_due.then_some(0), "its failures");
            if let Some(job) = job {
                self.queue.0.postpone(job.lease, pause).await.expect("postpone");
            }
        }
    }

    async fn the_replica_keeps_to_one_base_and_its_newest_metadata(&self) {
        assert!(self.ledger.metadata("here").await.expect("metadata").is_none());
        let mut objects = Vec::new();
        for text in [b"\xff<old/>\0".repeat(100_000), b"<new/>".to_vec()] {
            let metadata = Metadata::new(Version::of(&text), [document("Versioned")]);
            let stored = StoredMetadata::new(Bytes::from(text), Duration::ZERO, vec!["odd".into()]);
            self.ledger.store_metadata("here", &stored, &metadata).await.expect("store_metadata");
            let found = self.ledger.metadata("here").await.expect("metadata").expect("a document");
            assert!(found.document == stored.document, "the document differs");
            assert_eq!(found.mismatches, stored.mismatches);
            objects.push(metadata.objects()[0].clone());
        }
        expect_error(Kind::Config, "another base", self.ledger.metadata("there").await);
        let old =
            self.write(Write::page(self.mark().await, None), &[item(&objects[0], "1|a|x")]).await;
        expect_error(Kind::Stale, "a write by the older $metadata", old);
    }
}
