//! `$metadata`: read as it is written, then understood.

mod classify;
mod copies;
mod download;
mod edmx;

use std::sync::Arc;

use onecdc_core::rules::Rules;
use onecdc_core::{Metadata, Result, Version};
use uuid::Uuid;

pub(crate) use download::download;

use self::copies::Copies;
use crate::subconto;

/// Understands a saved `$metadata` document.
pub fn parse_metadata(document: &[u8]) -> Result<Metadata> {
    parse(document, Version::of(document), false)
}

/// Likewise, but bases with the same document share one copy.
pub(crate) fn parse_shared(document: &[u8], with_subconto: bool) -> Result<Arc<Metadata>> {
    static PARSED: Copies<(Uuid, bool), Metadata> = Copies::new();

    let version = Version::of(document);
    PARSED.get_or_make((version.0, with_subconto), || parse(document, version, with_subconto))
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
