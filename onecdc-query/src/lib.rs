//! 1C's model over the replica. It turns `$metadata` into PostgreSQL's SQL, and does no I/O.
//!
//! A [`Model`] is made of a source's [`Metadata`](onecdc_core::Metadata) and of what its replica
//! has [`Stored`]. It lists [`Table`]s under 1C's names, and defines their balances, turnovers and
//! slices. [`Views`] and the [`language`] are both built on it.

mod dbt;
pub mod language;
mod model;
pub mod sql;
mod views;
mod virtual_table;

pub use dbt::DbtSources;
pub use model::{Model, Stored, StoredColumn, StoredTable, Table, odata_name};
pub use views::{Claim, Definition, Prefix, ViewColumn, ViewSource, Views};
pub use virtual_table::VirtualKind;

use model::{Class, Column, Field, FieldType, Name, NullMeans, Role};
use virtual_table::{Arguments, Edges, Key, Request, VirtualTable};
