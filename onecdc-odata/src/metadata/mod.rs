//! `$metadata`: read as it is written, then understood.

mod classify;
mod download;
mod edmx;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use onecdc_core::rules::Rules;
use onecdc_core::{Metadata, Result, Version};
use parking_lot::Mutex;

pub(crate) use download::download;

use crate::subconto;

/// Understands a saved `$metadata` document.
pub fn parse_metadata(document: &[u8]) -> Result<Metadata> {
    parse(document, Version::of(document), false)
}

/// Likewise, but the bases of a chain run one configuration, so they share one copy.
pub(crate) fn parse_shared(document: &[u8], with_subconto: bool) -> Result<Arc<Metadata>> {
    type Parsed = HashMap<(Version, bool), Weak<Metadata>>;
    static PARSED: LazyLock<Mutex<Parsed>> = LazyLock::new(Mutex::default);

    let version = Version::of(document);
    let mut parsed = PARSED.lock();
    if let Some(metadata) = parsed.get(&(version, with_subconto)).and_then(Weak::upgrade) {
        return Ok(metadata);
    }
    let metadata = Arc::new(parse(document, version, with_subconto)?);
    parsed.retain(|_, metadata| metadata.strong_count() > 0);
    parsed.insert((version, with_subconto), Arc::downgrade(&metadata));
    Ok(metadata)
}

fn parse(document: &[u8], version: Version, has_subconto: bool) -> Result<Metadata> {
    let edmx = edmx::read(document)?;
    let mut objects = classify::objects(&edmx);
    if has_subconto {
        objects.iter_mut().for_each(subconto::add_columns);
    }
    let rules = Rules { has_subconto, ..Rules::default() };
    Ok(Metadata::new(version, objects).with_enumerations(edmx.enumerations).with_rules(rules))
}
