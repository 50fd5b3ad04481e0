//! The files under `frozen` must never change. They are modules of a library, so nothing is linked.
#![allow(dead_code, deprecated, clippy::all, reason = "only an error breaks the promise")]

// The sink's program uses it by this name.
extern crate self as sqlite_sink;

#[rustfmt::skip]
#[path = "frozen/onecdc-core/examples/cycle.rs"]
mod cycle;
#[rustfmt::skip]
#[path = "frozen/onecdc/examples/embed.rs"]
mod embed;
#[rustfmt::skip]
#[path = "frozen/examples/sqlite-sink/src/lib.rs"]
mod sink;
#[rustfmt::skip]
#[path = "frozen/examples/sqlite-sink/src/main.rs"]
mod sink_program;
#[rustfmt::skip]
#[path = "frozen/examples/sqlite-sink/src/settings.rs"]
mod sink_settings;

pub use sink::open;
