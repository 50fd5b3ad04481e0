//! No packet panics the decoder, and what it decodes has the shape of its object.

#![no_main]

use std::sync::{Arc, LazyLock};

use onecdc_odata::{Change, Metadata, decode_feed, parse_metadata};

/// `cargo xtask fuzz` writes it, with the seeds, into the folder in which it runs this.
static METADATA: LazyLock<Arc<Metadata>> = LazyLock::new(|| {
    let document = std::fs::read("metadata.xml").expect("metadata.xml in the working folder");
    Arc::new(parse_metadata(&document).expect("valid $metadata"))
});

libfuzzer_sys::fuzz_target!(|packet: &[u8]| {
    for change in decode_feed(packet, METADATA.clone()).flatten().flat_map(|batch| batch.changes) {
        if let Change::Put(entry) = change {
            entry.key.values(&entry.object).expect("a key that can be read back");
            assert_eq!(entry.rows.len(), entry.object.tables.len());
            for (table, rows) in entry.object.tables.iter().zip(&entry.rows) {
                assert!(rows.iter().all(|row| row.values.len() == table.columns.len()));
            }
        }
    }
});
