//! A simulated 1C:Enterprise for demos, tests and benchmarks.
