//! The names of tables and columns.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use onecdc_core::Sink;
use onecdc_core::names::Claims;
use onecdc_sim::{Base, ITEMS, Type};
use onecdc_sink_postgres::Replica;
use onecdc_tests::{Database, Names, SCHEMA, recordings};

use crate::support::{ORDERS_TABLE, drain, feed_only, item, order};

#[test]
fn hard_names_are_those_of_the_python_product() {
    let Some(folder) = recordings() else { return };
    let cases = fs::read_to_string(folder.join("../names.tsv")).unwrap();
    let mut scopes = BTreeMap::new();
    for case in cases.lines().skip(1) {
        let [kind, object, name, expected] = case.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{case}");
        };
        let claims = scopes.entry((kind, object)).or_insert_with(|| match kind {
            "object" => Claims::of_tables([]),
            _ => Claims::of_columns([]),
        });
        claims.claim([name]);
        assert_eq!(claims.get(name), Some(expected));
    }
    assert_eq!(scopes.len(), 2);
}

#[tokio::test]
async fn every_object_of_a_real_configuration_gets_its_own_tables_and_columns() {
    let (Some(folder), Some(db)) = (recordings(), Database::fresh().await) else { return };
    let document = fs::read(folder.join("metadata/bookkeeping-2016.xml")).unwrap();
    let metadata = onecdc_odata::parse_metadata(&document).unwrap();
    let database = onecdc_sink_postgres::Database::builder(db.url()).connect().await.unwrap();
    let replica = Replica::open(&database, SCHEMA).await.unwrap();
    for object in metadata.objects() {
        replica.prepare(object).await.unwrap();
    }

    let names = Names::read(&db, SCHEMA).await.unwrap();
    let mut tables = HashSet::new();
    for declared in metadata.objects().iter().flat_map(|object| &object.tables) {
        let table = names.table(&declared.name).unwrap();
        let columns = declared.columns.iter().map(|c| names.column(&declared.name, &c.name));
        let columns: HashSet<_> = columns.map(Option::unwrap).collect();
        assert_eq!(columns.len(), declared.columns.len(), "{table}");
        db.execute(&format!("select {} from {table}", Vec::from_iter(columns).join(","))).await;
        assert!(tables.insert(table), "{}", declared.name);
    }
    // Each entity set but a register's `_RecordType` is a table.
    let text = String::from_utf8(document).unwrap();
    let sets = text.split("<EntitySet Name=\"").skip(1).map(|set| set.split('"').next().unwrap());
    assert_eq!(tables.len(), sets.filter(|set| !set.ends_with("_RecordType")).count());
}

#[tokio::test]
async fn a_field_named_like_a_system_column_is_stored() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    let awkward = ["xmin", "ctid", "merged_on", "select"].map(|name| (name, Type::String));
    stand.base.alter(ITEMS, |items| items.attributes(&awkward));
    stand
        .base
        .put(ITEMS, awkward.iter().fold(item("Стол"), |item, (name, _)| item.set(name, name)));
    drain(&stand.onecdc).await;
    stand.expect_replicated().await;
}

#[tokio::test]
async fn comments_give_the_names_in_1c() {
    let Some(stand) = feed_only(Base::trading()).await else { return };
    stand.base.put(onecdc_sim::ORDERS, order("2025-01-01T00:00:00", 1));
    drain(&stand.onecdc).await;
    let comments = stand.db.text(&format!(
        "select obj_description(attrelid, 'pg_class'), col_description(attrelid, attnum)
         from pg_attribute where attrelid = '{ORDERS_TABLE}'::regclass and attname = 'Kontragent_Key'"
    )).await;
    assert!(comments.starts_with("Document_ЗаказКлиента|Контрагент_Key"), "{comments}");
    assert!(comments.contains("Catalog_Контрагенты"), "{comments}");
}
