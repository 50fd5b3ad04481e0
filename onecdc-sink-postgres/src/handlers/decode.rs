//! Rows in PostgreSQL's binary `COPY` format, as [`Layout::select_list`] selects them.

use chrono::DateTime;
use onecdc_core::handler::{ChangedRow, Cursor, Progress, RowBatch};
use onecdc_core::ledger::Stamp;
use onecdc_core::{ColumnType, Error, Kind, Number, Result, Value};
use uuid::Uuid;

use super::layout::Layout;

/// From 1970 to 2000, where PostgreSQL counts from.
const EPOCH_MICROS: i64 = 946_684_800_000_000;

/// `bytes` holds one row or more, with no header or trailer.
pub(super) fn batch(layout: &Layout, bytes: &[u8]) -> Result<RowBatch> {
    let table = &layout.table;
    let garbled = || Error::new(Kind::Unavailable, "PostgreSQL sent rows that cannot be read");
    let (mut input, mut digits) = (Input(bytes), String::new());
    let (mut rows, mut cursor) = (Vec::new(), None);
    while !input.0.is_empty() {
        let mut row = input.row_without_values().ok_or_else(garbled)?;
        row.values.reserve_exact(layout.kinds.len());
        for (at, &kind) in layout.kinds.iter().enumerate() {
            let field = input.field().ok_or_else(garbled)?;
            let value = field.map_or(Some(Value::Null), |field| value(kind, field, &mut digits));
            row.values.push(value.ok_or_else(|| {
                let column = table.columns.get(at).map_or("", |column| &column.name);
                let message = format!("{}.{column} holds a value that is no {kind}", table.name);
                Error::new(Kind::Rejected, message).with_remedy(
                    "NaN and infinity cannot be followed: replace them, or cast to text",
                )
            })?);
        }
        if input.0.is_empty() {
            let key = layout.order.iter().map(|(_, at)| row.values[*at].to_string()).collect();
            cursor = Some(Cursor { stamp: row.stamp, key: Some(key) });
        }
        row.values.truncate(table.columns.len());
        rows.push(row);
    }
    let progress = Progress { table: table.name.clone(), cursor: cursor.ok_or_else(garbled)? };
    Ok(RowBatch::new(rows, progress))
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*array)
    }

    /// The inner `None` is a null.
    #[inline]
    fn field(&mut self) -> Option<Option<&'a [u8]>> {
        match usize::try_from(i32::from_be_bytes(self.array()?)) {
            Ok(length) => self.0.split_off(..length).map(Some),
            Err(_) => Some(None),
        }
    }

    fn row_without_values(&mut self) -> Option<ChangedRow> {
        let _field_count = self.array::<2>()?;
        let mut row = ChangedRow::new(Vec::new(), Stamp(micros(self.field()??)?));
        for flag in
            [&mut row.is_deleted, &mut row.is_from_load, &mut row.is_new, &mut row.is_new_in_1c]
        {
            *flag = self.field()? == Some(&[1]);
        }
        Some(row)
    }
}

#[inline]
pub(crate) fn value(kind: ColumnType, field: &[u8], digits: &mut String) -> Option<Value> {
    Some(match kind {
        ColumnType::Uuid => Value::Uuid(Uuid::from_slice(field).ok()?),
        ColumnType::Text => str::from_utf8(field).ok()?.into(),
        ColumnType::Boolean => Value::Boolean(field == [1]),
        ColumnType::Int16 => Value::Integer(i16::from_be_bytes(field.try_into().ok()?).into()),
        ColumnType::Int32 => Value::Integer(i32::from_be_bytes(field.try_into().ok()?).into()),
        ColumnType::Int64 => Value::Integer(i64::from_be_bytes(field.try_into().ok()?)),
        ColumnType::Number => Value::Number(number(field, digits)?),
        ColumnType::DateTime => DateTime::from_timestamp_micros(micros(field)?)?.naive_utc().into(),
        ColumnType::Json => kind.parse(str::from_utf8(field).ok()?)?,
    })
}

fn micros(field: &[u8]) -> Option<i64> {
    i64::from_be_bytes(field.try_into().ok()?).checked_add(EPOCH_MICROS)
}

/// Groups of four digits, the first of which counts `10000^weight`.
fn number(field: &[u8], digits: &mut String) -> Option<Number> {
    let ([_count, weight, sign, _scale, groups @ ..], []) = field.as_chunks::<2>() else {
        return None;
    };
    digits.clear();
    match u16::from_be_bytes(*sign) {
        0 if groups.is_empty() => return Some(Number::ZERO),
        0 => {}
        0x4000 => digits.push('-'),
        _ => return None,
    }
    let whole_groups = isize::from(i16::from_be_bytes(*weight)) + 1;
    for place in whole_groups.min(0)..whole_groups.max(groups.len() as isize) {
        if place == whole_groups {
            digits.push('.');
        }
        let group = usize::try_from(place).ok().and_then(|place| groups.get(place));
        let group = group.map_or(0, |group| u16::from_be_bytes(*group));
        digits.extend([1000, 100, 10, 1].map(|unit| char::from(b'0' + (group / unit % 10) as u8)));
    }
    Number::parse(digits)
}
