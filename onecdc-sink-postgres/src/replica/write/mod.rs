//! A packet or a page on its way in: staged with no lock held, then merged under the write lock.

mod binary;
mod commit;
mod encode;
mod merge;
mod owners;
mod preparing;
mod purged;
mod refusals;
mod rivals;
mod staging;
mod subconto;
mod transaction;
mod width;

pub(crate) use staging::Staging;
