//! 1C's query language: what it means, `onecdc query`, and marts and extracts that are written in it.

mod checking;
mod command;
mod extracts;
mod facts;
mod marts;
