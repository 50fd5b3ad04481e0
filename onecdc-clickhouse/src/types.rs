//! The column types that onecdc creates.

use std::fmt;

use onecdc_core::import::Digits;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Uuid,
    String,
    Bool,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Decimal(Digits),
    Date32,
    DateTime64,
}

/// What 128 bits hold. `$metadata` does not say how many digits a number has.
pub(crate) const USUAL: Digits = Digits { whole: 28, scale: 10 };

/// Room for any number of 38 digits, wherever its point is.
pub(crate) const WIDEST: Digits = Digits { whole: 38, scale: 38 };

/// What 256 bits hold.
pub(crate) const MOST_DIGITS: u32 = 76;

/// Those of a decimal, nullable or not, as `system.columns` spells it.
pub(crate) fn decimal_digits(sql_type: &str) -> Option<Digits> {
    let inner = sql_type.trim_start_matches("Nullable(").strip_prefix("Decimal(")?;
    let (precision, scale) = inner.trim_end_matches(')').split_once(", ")?;
    let (precision, scale): (u32, u32) = (precision.parse().ok()?, scale.parse().ok()?);
    Some(Digits { whole: precision.checked_sub(scale)?, scale })
}

/// Whether it is a decimal with more digits after the point than [`USUAL`].
pub(crate) fn has_long_scale(sql_type: &str) -> bool {
    decimal_digits(sql_type).is_some_and(|digits| digits.scale > USUAL.scale)
}

impl Type {
    pub(crate) fn nullable(self) -> String {
        format!("Nullable({self})")
    }
}

/// As `system.columns` spells it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uuid => f.write_str("UUID"),
            Self::Decimal(Digits { whole, scale }) => {
                write!(f, "Decimal({}, {scale})", whole + scale)
            }
            // 1C's times have no zone. In UTC they are shown as they were written.
            Self::DateTime64 => f.write_str("DateTime64(6, 'UTC')"),
            plain => write!(f, "{plain:?}"),
        }
    }
}
