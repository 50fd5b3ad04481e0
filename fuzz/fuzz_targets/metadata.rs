//! No `$metadata` panics the parser, and every column that it points at exists.

#![no_main]

libfuzzer_sys::fuzz_target!(|document: &[u8]| {
    let Ok(metadata) = onecdc_odata::parse_metadata(document) else { return };
    for object in metadata.objects() {
        assert!(object.date.is_none_or(|date| date < object.table().columns.len()));
        for table in &object.tables {
            assert!(table.key.iter().chain(&table.owner).all(|&at| at < table.columns.len()));
            assert_eq!(table.owner.len(), object.table().owner.len());
        }
    }
});
