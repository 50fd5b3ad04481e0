//! RabbitMQ both ways, each acknowledged only after the other side has committed.
//!
//! A [`Publisher`] is a handler that sends changed rows to an exchange. An [`Inbox`] gives the
//! messages of a queue to a [`Recipient`](onecdc_core::delivery::Recipient), and those that cannot
//! be applied wait among its [`Queues`].

mod broker;
mod inbox;
mod link;
mod output;

pub use broker::Broker;
pub use inbox::{Backlog, DeadMessage, Inbox, InboxCounts, InboxSettings, Queues};
pub use output::{Publisher, PublisherCounts};
