//! 1C's model over the replica. It turns `$metadata` into PostgreSQL's SQL, and does no I/O.
//!
//! A [`Model`] is made of a source's [`Metadata`](onecdc_core::Metadata) and of what its replica
//! has [`Stored`]. It lists [`Table`]s and their [`Field`]s under 1C's names. A [`VirtualTable`]
//! writes the SQL of a balance, a turnover or a slice. [`Views`] puts both under 1C's names.
//!
//! Whatever is not replicated still gives valid SQL, which reads as no rows or as null, so that a
//! query can be checked before any load. Before you run one, call [`Table::require_stored`] and
//! [`Table::require_field`].
//!
//! An `alias` is pasted into SQL as it is given: quote it if it needs that.

mod dbt;
pub mod language;
mod model;
pub mod sql;
mod views;
mod virtual_table;

pub use dbt::DbtSources;
pub use model::{
    Class, Column, Field, FieldType, Model, Name, Role, Stored, StoredColumn, StoredTable, Table,
};
pub use views::{Claim, Definition, Prefix, ViewColumn, ViewSource, Views};
pub use virtual_table::{Arguments, Edges, Key, Request, VirtualKind, VirtualTable};
