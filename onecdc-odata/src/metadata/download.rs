//! Downloads `$metadata`. The bases of a chain send the same one, all at once, and share one copy.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use bytes::Bytes;
use onecdc_core::{Error, Kind, Result};
use onecdc_io::Spool;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use crate::Client;
use crate::address::Resource;
use crate::reply::crashed;

/// A whole configuration measures about 20 MB.
const MAX_METADATA_BYTES: usize = 256 << 20;

struct Document(Arc<Vec<u8>>);

impl AsRef<[u8]> for Document {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub(crate) async fn download(client: &Client) -> Result<Bytes> {
    let http = &client.0.http;
    let mut response = http.get(&Resource::new("$metadata")).await?;
    let spool = Spool::new(&client.0.limits.spool_dir);
    let (mut digest, mut size) = (Sha256::new(), 0);
    while let Some(chunk) = http.chunk(&mut response).await? {
        size += chunk.len();
        if size > MAX_METADATA_BYTES {
            return Err(Error::new(Kind::Rejected, "the document is over 256 MiB")
                .with_remedy("Publish fewer objects in the standard OData interface"));
        }
        digest.update(&chunk);
        spool.push(chunk).await?;
    }
    let read = spawn_blocking(move || shared_copy(digest.finalize().into(), &spool));
    Ok(Bytes::from_owner(read.await.map_err(crashed)??))
}

fn shared_copy(digest: [u8; 32], spool: &Spool) -> Result<Document> {
    type Copies = HashMap<[u8; 32], Weak<Vec<u8>>>;
    static COPIES: LazyLock<Mutex<Copies>> = LazyLock::new(Mutex::default);

    let mut copies = COPIES.lock();
    if let Some(copy) = copies.get(&digest).and_then(Weak::upgrade) {
        return Ok(Document(copy));
    }
    let copy = Arc::new(spool.read_at(0, u64::MAX)?);
    copies.retain(|_, copy| copy.strong_count() > 0);
    copies.insert(digest, Arc::downgrade(&copy));
    Ok(Document(copy))
}
