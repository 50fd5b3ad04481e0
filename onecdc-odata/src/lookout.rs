//! Spots the objects in a large reply as it arrives, long before the decoder comes to them.

use futures::stream::{self, BoxStream, StreamExt};
use memchr::{memchr, memmem};
use tokio::sync::watch;

/// How 1C spells it. An object that is spelled otherwise, or cut between chunks, is only missed.
const CATEGORY: &[u8] = br#"<category term="StandardODATA."#;
/// Until here the decoder is never far behind.
const UNWATCHED_BYTES: u64 = 4 << 20;
const MOST_NAMES: usize = 1000;
const MOST_NAME_BYTES: usize = 512;

pub(crate) struct Lookout {
    names: watch::Sender<Vec<String>>,
    finder: memmem::Finder<'static>,
}

/// What a [`Lookout`] has seen.
pub(crate) struct Sighted(watch::Receiver<Vec<String>>);

impl Lookout {
    pub(crate) fn new() -> (Self, Sighted) {
        let (names, sighted) = watch::channel(Vec::new());
        (Self { names, finder: memmem::Finder::new(CATEGORY) }, Sighted(sighted))
    }

    /// `chunk` ends at the byte `end` of the reply. Entries come grouped by their object, so its
    /// first one is enough.
    pub(crate) fn scan(&self, chunk: &[u8], end: u64) {
        if end > UNWATCHED_BYTES
            && let Some(rest) = self.finder.find(chunk).map(|at| &chunk[at + CATEGORY.len()..])
            && let Some(length) = memchr(b'"', &rest[..rest.len().min(MOST_NAME_BYTES)])
        {
            self.note(&String::from_utf8_lossy(&rest[..length]));
        }
    }

    fn note(&self, name: &str) {
        self.names.send_if_modified(|names| {
            let is_new = names.len() < MOST_NAMES && !names.iter().any(|known| known == name);
            names.extend(is_new.then(|| name.to_owned()));
            is_new
        });
    }
}

impl Sighted {
    /// From the first. It ends when the lookout is dropped.
    pub(crate) fn names(&self) -> BoxStream<'static, String> {
        let next = |(mut names, at): (watch::Receiver<Vec<String>>, usize)| async move {
            let name = names.wait_for(|names| names.len() > at).await.ok()?[at].clone();
            Some((name, (names, at + 1)))
        };
        stream::unfold((self.0.clone(), 0), next).boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_object_of_a_large_reply_is_named_once_and_a_cut_name_never() {
        let entry = |name| format!(r#"<category term="StandardODATA.{name}" scheme=""/>"#);
        let (lookout, sighted) = Lookout::new();
        lookout.scan(entry("Early").as_bytes(), UNWATCHED_BYTES);
        let cut = entry("Cut").split("t\"").map(str::to_owned).next();
        for chunk in ["А", "А", "Б", "А"].map(entry).into_iter().chain(cut) {
            lookout.scan(chunk.as_bytes(), UNWATCHED_BYTES + 1);
        }
        drop(lookout);
        assert_eq!(sighted.names().collect::<Vec<_>>().await, ["А", "Б"]);
    }
}
