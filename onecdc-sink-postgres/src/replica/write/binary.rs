//! PostgreSQL's binary `COPY` format.

use chrono::NaiveDate;
use memchr::memchr;
use onecdc_core::{ColumnType, Number, Value};

pub(super) const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub(super) const TRAILER: &[u8] = &[0xff, 0xff];

const EPOCH_MICROS: i64 = NaiveDate::from_ymd_opt(2000, 1, 1)
    .expect("a valid date")
    .and_time(chrono::NaiveTime::MIN)
    .and_utc()
    .timestamp_micros();
const NEGATIVE: u16 = 0x4000;
const JSONB_VERSION: u8 = 1;

/// Rows in the binary format, without its header and trailer.
#[derive(Default)]
pub(super) struct Rows(pub(super) Vec<u8>);

impl Rows {
    pub(super) fn begin_row(&mut self, fields: usize) -> &mut Self {
        self.0.extend((fields as i16).to_be_bytes());
        self
    }

    #[inline]
    pub(super) fn field(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend((bytes.len() as i32).to_be_bytes());
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub(super) fn integer(&mut self, integer: i64) -> &mut Self {
        self.field(&integer.to_be_bytes())
    }

    #[inline]
    pub(super) fn null(&mut self) -> &mut Self {
        self.0.extend((-1i32).to_be_bytes());
        self
    }

    pub(super) fn jsonb(&mut self, text: &str) -> &mut Self {
        self.0.extend((text.len() as i32 + 1).to_be_bytes());
        self.0.push(JSONB_VERSION);
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// Fails, with the reason, for a value that a column of this type cannot take.
    #[inline]
    pub(super) fn value(&mut self, kind: ColumnType, value: &Value) -> Result<(), &'static str> {
        use ColumnType::{Int16, Int32, Int64};
        const NUL: &str = "holds a NUL character, which PostgreSQL cannot store";
        match (value, kind) {
            (Value::Null, _) => self.null(),
            (Value::Uuid(uuid), ColumnType::Uuid) => self.field(uuid.as_bytes()),
            (Value::Text(text), _) if memchr(0, text.as_bytes()).is_some() => return Err(NUL),
            (Value::Text(text) | Value::Json(text), ColumnType::Text) => {
                self.field(text.as_bytes())
            }
            (Value::Json(text), ColumnType::Json) => {
                if text.contains("\\u0000") && text.replace("\\\\", "").contains("\\u0000") {
                    return Err(NUL);
                }
                self.jsonb(text)
            }
            (Value::Boolean(value), ColumnType::Boolean) => self.field(&[u8::from(*value)]),
            (Value::Integer(integer), Int16 | Int32 | Int64) => self.integer(*integer),
            (Value::Number(number), ColumnType::Number) => self.numeric(number),
            (Value::DateTime(at), ColumnType::DateTime) => {
                self.integer(at.and_utc().timestamp_micros() - EPOCH_MICROS)
            }
            _ => return Err("is not of the declared type"),
        };
        Ok(())
    }

    /// Groups of four digits, aligned at the point. The server strips groups of zeros itself.
    fn numeric(&mut self, number: &Number) -> &mut Self {
        if *number == Number::ZERO {
            return self.field(&[0; 8]);
        }
        let (whole, fraction) = number.digits();
        let whole_groups = whole.len().div_ceil(4);
        let groups = whole_groups + fraction.len().div_ceil(4);
        self.0.extend((8 + 2 * groups as i32).to_be_bytes());
        self.0.extend((groups as i16).to_be_bytes());
        self.0.extend((whole_groups as i16 - 1).to_be_bytes());
        self.0.extend((if number.is_negative() { NEGATIVE } else { 0 }).to_be_bytes());
        self.0.extend((fraction.len() as i16).to_be_bytes());
        let padding = std::iter::repeat_n(b'0', whole_groups * 4 - whole.len());
        let mut digits = padding.chain(whole.bytes()).chain(fraction.bytes());
        for _ in 0..groups {
            let next = |sum, _| sum * 10 + i16::from(digits.next().unwrap_or(b'0') - b'0');
            self.0.extend((0..4).fold(0i16, next).to_be_bytes());
        }
        self
    }
}
