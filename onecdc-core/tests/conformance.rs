//! The in-memory sink against the suite that every sink must pass.

use onecdc_core::testing::{MemorySink, conform};

#[test]
fn the_in_memory_sink_conforms() {
    futures::executor::block_on(conform(&MemorySink::default()));
}
