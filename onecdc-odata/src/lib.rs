//! A client for the standard OData interface of 1C:Enterprise. It needs no database.
//!
//! List what a base publishes, and query it:
//!
//! ```no_run
//! use futures::TryStreamExt;
//! use onecdc_odata::{Client, field};
//!
//! # async fn run() -> onecdc_odata::Result<()> {
//! let client = Client::builder("https://1c/trade").credentials("Обмен", "пароль").build()?;
//! let metadata = client.metadata().await?;
//! for object in metadata.objects() {
//!     println!("{}", object.name);
//! }
//! let posted = client.query(&metadata, "Document_ЗаказКлиента")?.filter(field("Posted").eq(true));
//! let mut orders = posted.select(["Number", "Date"]).entries();
//! while let Some(order) = orders.try_next().await? {
//!     println!("{:?} {:?}", order.get("Number"), order.get("Date"));
//! }
//! # Ok(()) }
//! ```
//!
//! Read a node's changes. Only one reader may use a node, and its selections must never overlap:
//!
//! ```no_run
//! use futures::TryStreamExt;
//! use onecdc_odata::{ChangeSource, Client, Committed, MessageNo, NodeName};
//!
//! # async fn run(client: Client) -> onecdc_odata::Result<()> {
//! let metadata = client.metadata().await?;
//! let node = client.node(&NodeName::new("ДляODATA", "CDC")).await?;
//! let no = MessageNo(node.received_no.0 + 1);
//! let mut batches = client.select(&node, no).await?.changes(metadata);
//! let store = async {
//!     while let Some(batch) = batches.try_next().await? {
//!         batch.changes.iter().for_each(|change| println!("{}", change.key()));
//!     }
//!     Ok::<_, onecdc_odata::Error>(())
//! };
//! let (committed, ()) = Committed::by(&node, no, store).await?;
//! client.acknowledge(committed).await
//! # }
//! ```

mod address;
mod atom;
mod client;
mod failure;
mod filter;
mod http;
mod locator;
mod metadata;
mod nodes;
mod query;
mod recipient;
mod reply;
mod source;
mod spool;
mod subconto;
mod waits;
mod write;

pub use atom::decode_feed;
pub use client::{Client, ClientBuilder};
pub use filter::{Field, Filter, field};
pub use metadata::parse_metadata;
pub use onecdc_core::{
    Change, ChangeSource, Committed, Entry, Error, Key, Kind, MessageNo, Metadata, Node, NodeName,
    Number, Object, Result, Value,
};
pub use query::Query;
pub use recipient::{ObjectRecipient, ServiceRecipient};
pub use write::Fields;
