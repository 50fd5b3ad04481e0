//! A packet or a page on its way in: staged with no lock held, then merged under the write lock.

mod binary;
mod commit;
mod encode;
mod merge;
mod refusals;
mod staging;

pub(crate) use staging::Staging;
