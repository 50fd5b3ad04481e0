//! Our modules in 1C's language: their syntax, and the throttle as the simulator models it.

mod syntax;
mod throttle;
