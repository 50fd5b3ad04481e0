//! Prepares tables in the background, while their rows are staged as `$metadata` declares them.

use std::sync::Arc;

use onecdc_core::{Error, Kind, Object, Result};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::staging::Staging;
use crate::replica::tables::{Extent, StoredObject};

/// `false` if the object's tables are known already, or none can hold it.
pub(super) async fn begin(staging: &mut Staging, object: &Arc<Object>) -> bool {
    let (replica, object) = (staging.replica.clone(), object.clone());
    if replica.known(&object).await.is_some() {
        return false;
    }
    let Some(assumed) = StoredObject::assumed(&replica.schema, &object) else { return false };
    let (place, earlier) = (staging.add_object(assumed.into()), staging.preparing.take());
    // One after another: each needs the write lock, and would hold a connection while it waited.
    let prepare = async move {
        let mut prepared = match earlier {
            Some(earlier) => earlier.await.map_err(|_| Error::stopped())??,
            None => Vec::new(),
        };
        prepared.push((place, replica.stored(&object, Extent::ForFirstWrite).await?));
        Ok(prepared)
    };
    staging.preparing = Some(AbortOnDropHandle::new(tokio::spawn(prepare.in_current_span())));
    true
}

/// `false` if a table is not as it was assumed. What is staged is then given up.
pub(super) async fn finish(staging: &mut Staging) -> Result<bool> {
    let Some(preparing) = staging.preparing.take() else { return Ok(true) };
    staging.flush(0).await?;
    // Without its session, a write that stops here can never be committed.
    let session = staging.session().await?;
    let prepared = match preparing.await.map_err(|_| Error::stopped())? {
        Ok(prepared) if prepared.iter().all(|(_, stored)| stored.is_as_assumed()) => prepared,
        Err(error) if error.kind() != Kind::BadEntry => return Err(error),
        _ => {
            session.recycle();
            return Ok(false);
        }
    };
    for (place, stored) in prepared {
        staging.objects[place].stored = stored;
    }
    staging.resume(session);
    Ok(true)
}
