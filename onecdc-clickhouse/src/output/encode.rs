//! Changed rows in the order of [`Shape::stored`].

use onecdc_core::Value;
use onecdc_core::handler::ChangedRow;

use super::shape::{Column, Shape};
use crate::binary;
use crate::types::Type;

/// A value that its column cannot hold exactly.
pub(super) struct Misfit {
    pub(super) column: usize,
}

pub(super) fn rows(shape: &Shape, rows: &[ChangedRow]) -> Result<Vec<u8>, Misfit> {
    let mut out = Vec::with_capacity(rows.len() * (shape.columns.len() + 1) * 16);
    for row in rows {
        for (at, (column, value)) in shape.columns.iter().zip(&row.values).enumerate() {
            cell(column, value, &mut out).ok_or(Misfit { column: at })?;
        }
        out.extend_from_slice(&row.stamp.0.to_le_bytes());
        out.push(row.is_deleted.into());
        for date in shape.key_dates.iter().map(|at| row.values[*at].as_date_time()) {
            let exact = date.map_or(0, |date| date.and_utc().timestamp_micros());
            out.extend_from_slice(&exact.to_le_bytes());
        }
    }
    out.shrink_to_fit();
    Ok(out)
}

#[inline]
fn cell(column: &Column, value: &Value, out: &mut Vec<u8>) -> Option<()> {
    if column.is_nullable {
        out.push(value.is_null().into());
    }
    let mut put = |bytes: &[u8]| out.extend_from_slice(bytes);
    match (value, column.kind) {
        (Value::Null, _) if column.is_nullable => {}
        // Each half is little-endian by itself.
        (Value::Uuid(uuid), Type::Uuid) => put(&uuid.as_u128().rotate_left(64).to_le_bytes()),
        (Value::Text(text) | Value::Json(text), Type::String) => binary::string(text, out),
        (Value::Boolean(value), Type::Bool) => out.push((*value).into()),
        (Value::Integer(value), Type::Int16) => put(&i16::try_from(*value).ok()?.to_le_bytes()),
        (Value::Integer(value), Type::Int32) => put(&i32::try_from(*value).ok()?.to_le_bytes()),
        (Value::Integer(value), Type::Int64) => put(&value.to_le_bytes()),
        (Value::Number(n), Type::Float32) => put(&n.as_str().parse::<f32>().ok()?.to_le_bytes()),
        (Value::Number(n), Type::Float64) => put(&n.as_str().parse::<f64>().ok()?.to_le_bytes()),
        (Value::Number(n), Type::Decimal(room)) => {
            binary::decimal(n.is_negative(), n.digits(), room, out)?;
        }
        (Value::DateTime(moment), Type::Date32) => binary::date32(moment.date(), out),
        (Value::DateTime(moment), Type::DateTime64) => binary::date_time64(*moment, out),
        _ => return None,
    }
    Some(())
}
