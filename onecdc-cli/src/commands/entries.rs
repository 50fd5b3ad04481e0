//! The entry that a person names on the command line, and the source that has it.

use std::sync::Arc;

use onecdc::{Installation, Replication, odata_name};
use onecdc_core::{Error, Kind, Metadata, Result};
use onecdc_sink_postgres::EntryName;

/// What `look` finds in each source that has it. If none does, fails as the first of them did.
pub(super) async fn in_sources<T>(
    installation: &Installation,
    look: impl AsyncFn(&Replication) -> Result<T>,
) -> Result<Vec<(Replication, T)>> {
    let (mut found, mut first_miss) = (Vec::new(), None);
    for replication in installation.sources() {
        match look(&replication).await.map_err(|error| error.within(replication.source.name())) {
            Ok(it) => found.push((replication, it)),
            Err(error) if error.kind() == Kind::NotFound => _ = first_miss.get_or_insert(error),
            Err(error) => return Err(error),
        }
    }
    first_miss.filter(|_| found.is_empty()).map_or(Ok(found), Err)
}

/// Data is destroyed in several sources only if `--source` names them.
pub(super) fn refuse_several<T>(found: &[(Replication, T)], are_named: bool) -> Result<()> {
    if found.len() < 2 || are_named {
        return Ok(());
    }
    let names = Vec::from_iter(found.iter().map(|(it, _)| it.source.name())).join(", ");
    Err(Error::new(Kind::Config, format!("several sources have it: {names}"))
        .with_remedy("Name them with --source, which takes wildcards"))
}

pub(super) async fn named(
    Replication { source, .. }: &Replication,
    object: &str,
    key: &[String],
) -> Result<(Arc<Metadata>, EntryName)> {
    let metadata = source.metadata().await?;
    let entry = EntryName::parse(metadata.find(&odata_name(object))?, key)?;
    Ok((metadata, entry))
}

/// A result, with the source that it is about.
#[derive(serde::Serialize)]
pub(super) struct OfSource<T> {
    pub(super) source: String,
    #[serde(flatten)]
    pub(super) it: T,
}

impl<T> OfSource<T> {
    pub(super) fn new(replication: &Replication, it: T) -> Self {
        Self { source: replication.source.name().to_owned(), it }
    }
}
