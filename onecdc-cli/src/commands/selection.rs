//! The objects that a person names on the command line.

use std::sync::Arc;

use onecdc::odata_name;
use onecdc_core::{Error, Kind, Object, Result};
use onecdc_runtime::{Pattern, Source};

use crate::exit::Exit;

/// The objects of `source` that `names` mean, each once. A name that means none is reported.
pub(super) async fn objects(
    source: &Source,
    names: &[String],
    exit: &mut Exit,
) -> Vec<Arc<Object>> {
    let mut objects: Vec<Arc<Object>> = Vec::new();
    let within = |error: Error| error.within(source.name());
    // A pattern must find what is newly published. `$metadata` can take 1C a minute, so all
    // patterns share one reading.
    let metadata = match names.iter().any(|name| is_pattern(name)) {
        true => source.fresh_metadata().await,
        false => source.metadata().await,
    };
    // A base that is out of reach is one error, not one for each name.
    if exit.check(metadata.map_err(within)).is_none() {
        return objects;
    }
    for name in names {
        for object in exit.check(meant_by(source, name).await.map_err(within)).unwrap_or_default() {
            if !objects.iter().any(|known| known.name == object.name) {
                objects.push(object);
            }
        }
    }
    objects
}

pub(super) fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?'])
}

async fn meant_by(source: &Source, name: &str) -> Result<Vec<Arc<Object>>> {
    let name = &odata_name(name);
    if !is_pattern(name) {
        let misnamed = |error: Error| match (error.kind(), error.status()) {
            (Kind::NotFound, None) => Error::new(Kind::Config, error.to_string()),
            _ => error,
        };
        return Ok(vec![source.find_object(name).await.map_err(misnamed)?]);
    }
    let pattern: Pattern = name.parse()?;
    let mut objects = source.metadata().await?.objects().to_vec();
    objects.retain(|object| pattern.matches_object(&object.name));
    if objects.is_empty() {
        return Err(Error::new(Kind::Config, format!("no published object matches {name}"))
            .with_remedy("`onecdc objects` lists them"));
    }
    Ok(objects)
}
