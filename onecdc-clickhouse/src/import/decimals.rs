//! How many digits the decimals of an imported table get.

use onecdc_core::import::{Digits, Field, FieldType};

use crate::arithmetic;
use crate::types::{MOST_DIGITS, WIDEST};

/// The room of the usual decimal, which has 128 bits. Any other has 256.
pub(super) const NARROW: Digits = Digits { whole: 18, scale: 4 };
/// A first value with more digits before the point would leave products too little of those bits.
const MOST_NARROW_WHOLE: u32 = 12;
/// That of the outputs' views, so that their columns and these can be divided by each other.
const SECOND_SCALE: u32 = 10;
/// In a table of two billion rows, smaller numbers keep sums of products under their size.
const LARGE_INTEGER: u128 = 1 << 16;
const LARGE_NARROW_UNITS: u128 = 10_000_000_000;

/// The columns to create or change so that the table holds `wanted`, each decimal with its room.
/// When the table's shared scale grows, all its decimals follow.
pub(super) fn with_rooms(stored: &[Field], wanted: &[Field]) -> Vec<Field> {
    let before = arithmetic::shared_scale(scales(stored), NARROW.scale);
    let shared = arithmetic::shared_scale(scales(wanted).map(next_scale), before);
    let roomy = |field: &Field| {
        let FieldType::Decimal(digits) = field.kind else { return field.clone() };
        let own = stored.iter().filter(|other| other.name == field.name);
        let own = own.filter_map(decimal).fold(digits, Digits::union);
        let scale = next_scale(own.scale).max(shared);
        let is_narrow = scale == NARROW.scale && own.whole <= MOST_NARROW_WHOLE;
        let kind = if is_narrow { FieldType::Decimal(NARROW) } else { wide(scale) };
        Field { name: field.name.clone(), kind }
    };
    let follows = |field: &&Field| {
        let is_behind = decimal(field).is_some_and(|room| room.scale < shared);
        shared > before && is_behind && wanted.iter().all(|other| other.name != field.name)
    };
    wanted.iter().chain(stored.iter().filter(follows)).map(roomy).collect()
}

pub(super) fn is_large(units: i128, kind: FieldType) -> bool {
    match kind {
        FieldType::Integer => units.unsigned_abs() >= LARGE_INTEGER,
        FieldType::Decimal(NARROW) => units.unsigned_abs() >= LARGE_NARROW_UNITS,
        _ => true,
    }
}

fn decimal(field: &Field) -> Option<Digits> {
    if let FieldType::Decimal(digits) = field.kind { Some(digits) } else { None }
}

pub(super) fn scales(fields: &[Field]) -> impl Iterator<Item = u32> {
    fields.iter().filter_map(decimal).map(|digits| digits.scale)
}

/// Scales grow in steps, because each step rewrites the columns.
pub(super) fn next_scale(needed: u32) -> u32 {
    let step = [NARROW.scale, SECOND_SCALE].into_iter().find(|step| needed <= *step);
    step.unwrap_or(needed.next_multiple_of(2)).min(WIDEST.scale)
}

pub(super) fn wide(scale: u32) -> FieldType {
    FieldType::Decimal(Digits { scale, ..WIDEST })
}

/// What a stored decimal takes from files. The rest of its digits are for sums and products.
pub(super) fn room(stored: Digits) -> Option<FieldType> {
    let whole =
        if stored.whole + stored.scale == MOST_DIGITS { WIDEST.whole } else { NARROW.whole };
    (whole <= stored.whole).then_some(FieldType::Decimal(Digits { whole, ..stored }))
}

/// All of the 128 or 256 bits.
pub(super) fn stored_digits(room: Digits) -> Digits {
    let precision = if room.whole > NARROW.whole { MOST_DIGITS } else { MOST_DIGITS / 2 };
    Digits { whole: precision - room.scale, ..room }
}
