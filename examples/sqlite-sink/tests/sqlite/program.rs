//! The real binary, killed and started again.

use std::time::Duration;

use onecdc_sim::{
    Base, CUSTOMERS, Fault, Gate, ITEMS, NODE, ORDERS, Object, Record, Request, SALES, Times, Type,
    Workload,
};

use crate::stand::{Stand, until};

fn reads(stand: &Stand) -> [usize; 4] {
    [Request::Metadata, Request::Query, Request::Count, Request::ByKey]
        .map(|kind| stand.base.stats().requests(kind))
}

#[test]
fn every_class_is_replicated_under_the_names_that_postgresql_has() {
    let stand = Stand::new(Base::every_class());
    Workload::new(&stand.base, 1).steps(200);
    let names = ["Catalog_Сер", "Catalog_Сэр", "Catalog_сер"];
    for name in names {
        let fields = ["Мать", "Мат", "МАт", "merged_on"].map(|field| (field, Type::String));
        stand.base.define(Object::new(name).attributes(&fields));
    }
    // The order of `$metadata` decides who gets a name, and not the order of changes.
    for name in names.into_iter().rev() {
        stand.base.put(name, Record::new().set("Мать", name).set("МАт", "it's"));
    }
    stand.once(&[]).unwrap();
    stand.expect_equal(&[]);
    let tables = stand.column("select name from sqlite_schema where type = 'table'");
    for name in ["Catalog_Nomenklatura", "Document_ZakazKlienta_Tovary", "Catalog_Ser_facd"] {
        assert!(tables.iter().any(|table| table == name), "{name} is not among {tables:?}");
    }
    let row = "select Mat, Mat_00cc, exchange_message_no, merged_on = inserted_on from Catalog_Ser";
    assert_eq!(stand.column(row), ["Catalog_Сер", "", "1", "1"]);
}

#[test]
fn a_kill_during_a_selection_makes_the_node_settle() {
    let (stand, gate) = (Stand::new(Base::trading()), Gate::new());
    stand.base.put(ITEMS, Record::new());
    stand.base.inject(Request::Select, Times::Once, Fault::HoldBefore(gate.clone()));
    let running = stand.start(&[]);
    until("it selects", || gate.arrivals() > 0);
    drop(running);

    assert!(stand.once(&[]).unwrap_err().contains("settling"));
    assert_eq!(stand.base.stats().requests(Request::Select), 1);
    gate.release();
    let running = stand.start(&[("SETTLE", "2")]);
    until("the node is drained", || stand.is_drained());
    drop(running);
    stand.expect_equal(&[ITEMS]);
    assert_eq!(stand.base.stats().overlapping_selections, 0);
}

#[test]
fn a_killed_load_goes_on_from_its_last_page() {
    let (stand, gate) = (Stand::new(Base::trading()), Gate::new());
    stand.base.behave(|behaviour| behaviour.page_cap = Some(50));
    stand.base.history(|base| (0..500).for_each(|_| _ = base.put(ITEMS, Record::new())));
    stand.base.put(ITEMS, Record::new());
    stand.base.inject(Request::Query, Times::After(8), Fault::HoldBefore(gate.clone()));
    let running = stand.start(&[]);
    until("most is loaded", || gate.arrivals() > 0);
    drop(running);
    stand.base.clear_faults();
    let stored = stand.column("select Ref_Key from Catalog_Nomenklatura").len();
    assert!((250..500).contains(&stored), "{stored} rows are stored");

    stand.base.reset_stats();
    stand.once(&[("SETTLE", "0")]).unwrap();
    stand.expect_equal(&[ITEMS]);
    let served = stand.base.stats().entries_served;
    assert!(served < 500 - stored + 100, "{stored} were stored, and {served} were read");
}

#[cfg(unix)]
#[test]
fn a_clean_restart_reads_nothing_again() {
    let stand = Stand::new(Base::trading());
    let mut workload = Workload::new(&stand.base, 2);
    workload.history(100);
    workload.steps(100);
    stand.once(&[]).unwrap();
    stand.expect_equal(&[]);
    for _ in 0..2 {
        stand.base.reset_stats();
        workload.steps(20);
        let mut running = stand.start(&[]);
        until("it has polled for a while", || {
            stand.is_drained() && stand.base.stats().selections.len() > 15
        });
        let stop = std::process::Command::new("kill").arg(running.0.id().to_string()).status();
        assert!(stop.unwrap().success() && running.0.wait().unwrap().success());
        assert_eq!(reads(&stand), [0; 4]);
        stand.expect_equal(&[]);
    }
    // It has nothing to settle either.
    stand.once(&[]).unwrap();
}

#[test]
fn after_50_kills_under_writes_it_equals_the_base() {
    let (stand, mut random) = (Stand::new(Base::trading()), fastrand::Rng::with_seed(1));
    let mut workload = Workload::new(&stand.base, 3);
    workload.history(1000);
    let settle = [("SETTLE", "0.5")];
    let requests = || stand.base.stats().by_kind.values().sum::<usize>();
    let have_packets_flowed = || stand.base.stats().acknowledgements.len() > 10;
    // On a busy machine fewer packets get through between kills, so it gets more kills.
    for _ in (0..200).take_while(|&kills| kills < 50 || !have_packets_flowed()) {
        let (running, last) = (stand.start(&settle), requests() + random.usize(2..14));
        // Counted in requests, so that a slow machine is killed at the same steps as a fast one.
        until("it has worked a little", || {
            if stand.base.node(NODE).registered < 10 {
                workload.step();
            }
            requests() >= last
        });
        std::thread::sleep(Duration::from_millis(random.u64(..30)));
        workload.steps(3);
        drop(running);
    }
    assert!(have_packets_flowed(), "packets flowed between the kills");
    for object in [ITEMS, CUSTOMERS, ORDERS, SALES] {
        stand.base.touch(&stand.base.keys(object)[0]);
    }
    stand.once(&[("SETTLE", "0")]).unwrap();
    stand.expect_equal(&[]);
}

#[test]
fn a_gap_starts_loads_unless_they_are_switched_off() {
    for (automatic, rows) in [("Yes", 2), ("off", 1)] {
        let (stand, variables) =
            (Stand::new(Base::trading()), [("AUTOMATIC_FULL_LOAD", automatic)]);
        stand.base.put(ITEMS, Record::new());
        stand.once(&variables).unwrap();
        stand.base.put(ITEMS, Record::new());
        stand.base.steal_packet(NODE);
        stand.once(&variables).unwrap();
        assert_eq!(stand.column("select Ref_Key from Catalog_Nomenklatura").len(), rows);
    }
}

#[test]
fn a_changed_type_or_key_sets_the_old_aside_and_loads_only_that_object() {
    const RATES: &str = "InformationRegister_Курсы";
    let stand = Stand::new(Base::trading());
    stand
        .base
        .define(Object::new(RATES).dimension("Код", Type::String).resource("Курс", Type::Number));
    stand.base.put(RATES, Record::new().set("Код", "a").set("Курс", "1.5"));
    let items =
        ["1", "2"].map(|article| stand.base.put(ITEMS, Record::new().set("Артикул", article)));
    stand.base.put(CUSTOMERS, Record::new());
    stand.once(&[]).unwrap();

    stand.base.alter(ITEMS, |items| {
        items.attributes(&[("Артикул", Type::Int32), ("Цвет", Type::String)])
    });
    stand.base.alter(RATES, |rates| rates.dimension("Банк", Type::String));
    stand.base.update(&items[0], Record::new().set("Цвет", "синий"));
    stand.base.reset_stats();
    stand.once(&[]).unwrap();
    stand.expect_equal(&[]);
    let old = stand.column("select name from pragma_table_info('Catalog_Nomenklatura') where name glob 'Artikul_Old_*'");
    let kept = stand.column(&format!("select {} from Catalog_Nomenklatura order by 1", old[0]));
    assert_eq!(kept, ["1", "2"]);
    assert_eq!(
        stand.column("select name from sqlite_schema where name glob 'Inf*Kursy_Old_*'").len(),
        1
    );
    assert!(!stand.base.stats().log.iter().any(|request| request.contains(CUSTOMERS)));
}

#[test]
fn it_refuses_a_wrong_variable_another_base_and_a_second_copy() {
    let stand = Stand::new(Base::trading());
    for (name, value) in
        [("MODE", "twice"), ("SETTLE", "-1"), ("SETTLE", "1e30"), ("QUEUE_GUID", " ")]
    {
        assert!(stand.once(&[(name, value)]).unwrap_err().contains(&format!("ONECDC_{name}")));
    }
    stand.once(&[]).unwrap();
    let other = stand.server.host("other", &Base::trading());
    assert!(stand.once(&[("ODATA_URL", &other)]).unwrap_err().contains("holds another base"));
    let _running = stand.start(&[]);
    until("it polls", || stand.base.stats().selections.len() > 1);
    assert!(stand.once(&[]).unwrap_err().contains("another sqlite-sink"));
}

#[test]
fn a_recorder_is_told_from_a_document_of_another_type_with_its_guid() {
    let returns = "Document_Возврат";
    for is_published in [true, false] {
        let stand = Stand::new(Base::trading());
        stand.base.define(Object::new(returns).published(is_published));
        let first = stand.base.put(ORDERS, Record::new());
        let twin = stand.base.put(returns, Record::new().set("Ref_Key", first.guid()));
        let post = |recorder, sum: u32| {
            let line = Record::new().set("Period", "2025-01-01T00:00:00").set("Сумма", sum);
            let set = Record::new().refer("Recorder", recorder).rows("RecordSet", [line]);
            stand.base.put(SALES, set);
            stand.once(&[]).unwrap();
            stand.expect_equal(&[SALES]);
        };
        for (recorder, sum) in [(&twin, 1), (&first, 2), (&twin, 3), (&first, 4)] {
            post(recorder, sum);
        }
        stand.base.alter(returns, |it| it.published(!is_published));
        post(&twin, 5);
    }
}
