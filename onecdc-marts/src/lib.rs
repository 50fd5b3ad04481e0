//! Marts: tables that are made from one `SELECT` each, and kept equal to it.
//!
//! [`Marts`] is a folder of `.sql` files. Each [`Mart`] in it is a
//! [`Handler`](onecdc_core::handler::Handler), which a follower runs.
//!
//! PostgreSQL parses the query, and writes it back in a canonical form, which is compiled into
//! operators. A refresh takes the rows that came to each table and the images of those that left it,
//! and works out how each operator's rows change. Only differences are written, in one transaction
//! over one snapshot.

mod algebra;
mod bases;
mod canonical;
mod compile;
mod definition;
mod failure;
mod folder;
mod hashes;
mod home;
mod indexes;
mod mart;
mod plan;
mod query;
mod refresh;
mod rows;
mod source;
mod status;
mod tokens;
mod withholding;

pub use folder::{Marts, MartsBuilder};
pub use mart::Mart;
pub use status::{Explanation, Status, Strategy};
