//! Views and functions under 1C's names, `verify --totals` and `objects --dbt`.

mod by_hand;
mod dbt;
mod guards;
mod lifecycle;
mod marts;
mod names;
mod random;
mod shop;
mod sources;
mod totals;
