//! The properties of a table's last row, to spare decoding those that the next row repeats.
//!
//! Most are repeated: a row has few filled fields, and the rows of one document share many.

use onecdc_core::Value;

/// A longer property is not remembered, so that a large one is not kept.
const MOST_BYTES: usize = 512;

/// By their place in the row.
pub(super) struct Recent(Vec<Option<Property>>);

pub(super) struct Property {
    pub(super) xml: Vec<u8>,
    pub(super) column: usize,
    pub(super) value: Value,
}

impl Recent {
    pub(super) fn new(places: usize) -> Self {
        Self((0..places).map(|_| None).collect())
    }

    #[inline]
    pub(super) fn get(&self, place: usize) -> Option<&Property> {
        self.0.get(place)?.as_ref()
    }

    #[inline]
    pub(super) fn note(&mut self, place: usize, xml: &[u8], column: usize, value: &Value) {
        let Some(slot) = self.0.get_mut(place).filter(|_| xml.len() <= MOST_BYTES) else { return };
        let mut kept = slot.take().map(|old| old.xml).unwrap_or_default();
        xml.clone_into(&mut kept);
        *slot = Some(Property { xml: kept, column, value: value.clone() });
    }
}
