//! Keeps a warehouse in step with 1C:Enterprise.
fn main() {}
