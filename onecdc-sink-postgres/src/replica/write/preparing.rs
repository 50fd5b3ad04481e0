//! Prepares tables in the background, while their rows are staged as `$metadata` declares them.

use std::sync::Arc;

use onecdc_core::{Error, Kind, Object, Result};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::staging::{Preparing, Staging};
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
            Some(mut earlier) => outcome(&mut earlier).await?,
            None => Vec::new(),
        };
        prepared.push((place, replica.stored(&object, Extent::ForFirstWrite).await?));
        Ok(prepared)
    };
    staging.preparing = Some(AbortOnDropHandle::new(tokio::spawn(prepare.in_current_span())));
    true
}

/// `false` if a table is not as it was assumed. The write can then never be committed.
pub(super) async fn finish(staging: &mut Staging) -> Result<bool> {
    // DDL can wait long, and a small packet should hold no session meanwhile.
    if staging.preparing.is_some() && staging.has_session() {
        staging.flush(0).await?;
    }
    let Some(preparing) = &mut staging.preparing else { return Ok(true) };
    let prepared = outcome(preparing).await;
    staging.preparing = None;
    match prepared {
        Ok(prepared) if prepared.iter().all(|(_, stored)| stored.is_as_assumed()) => {
            for (place, stored) in prepared {
                staging.objects[place].stored = stored;
            }
            Ok(true)
        }
        unsuited => {
            staging.give_up();
            unsuited.err().filter(|error| error.kind() != Kind::BadEntry).map_or(Ok(false), Err)
        }
    }
}

async fn outcome(preparing: &mut Preparing) -> Result<Vec<(usize, Arc<StoredObject>)>> {
    let crashed = |cause| Error::new(Kind::Unavailable, format!("cannot prepare tables: {cause}"));
    preparing.await.map_err(crashed)?
}
