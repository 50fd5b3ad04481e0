//! Downloads `$metadata`. The bases of a chain send the same one, all at once, and share one copy.

use std::sync::Arc;

use bytes::Bytes;
use onecdc_core::{Error, Kind, Result};
use onecdc_io::Spool;
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use super::copies::Copies;
use crate::Client;
use crate::address::Resource;
use crate::reply::crashed;

/// A whole configuration measures about 20 MB.
const MAX_METADATA_BYTES: usize = 256 << 20;

/// By their digests.
static DOCUMENTS: Copies<[u8; 32], Vec<u8>> = Copies::new();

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
    let read =
        move || DOCUMENTS.get_or_make(digest.finalize().into(), || spool.read_at(0, u64::MAX));
    Ok(Bytes::from_owner(Document(spawn_blocking(read).await.map_err(crashed)??)))
}
