use std::cmp::Ordering;
use std::fmt;

use compact_str::CompactString;

/// 1C's numbers have at most 38 digits. The limit keeps `1e999999999` from becoming a gigabyte.
const MAX_DIGITS: usize = 1000;

/// An exact decimal, kept as its digits: no exponent, no needless zeros, no negative zero.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Number(CompactString);

impl Number {
    /// Zero.
    pub const ZERO: Self = Self(CompactString::const_new("0"));

    /// Reads `-12.50` or `1.25E+1`. `None` for anything else, and beyond 1,000 digits.
    pub fn parse(text: &str) -> Option<Self> {
        if text == "0" {
            return Some(Self::ZERO);
        }
        let negative = text.starts_with('-');
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut digits = CompactString::new(whole);
        digits.push_str(fraction);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = digits.trim_start_matches('0');
        let leading_zeros = digits.len() - significant.len();
        let point = whole.len() as isize - leading_zeros as isize + isize::from(exponent);
        Self::from_digits(negative, significant.trim_end_matches('0'), point)
    }

    /// The number `0.digits × 10^point`.
    fn from_digits(negative: bool, digits: &str, point: isize) -> Option<Self> {
        if digits.is_empty() {
            return Some(Self::ZERO);
        }
        if digits.len().max(point.unsigned_abs()) > MAX_DIGITS {
            return None;
        }
        let zeros = |count| std::iter::repeat_n('0', count);
        let mut text = CompactString::const_new(if negative { "-" } else { "" });
        let places = point.unsigned_abs();
        if point <= 0 {
            text.push_str("0.");
            text.extend(zeros(places));
            text.push_str(digits);
        } else if places >= digits.len() {
            text.push_str(digits);
            text.extend(zeros(places - digits.len()));
        } else {
            text.extend([&digits[..places], ".", &digits[places..]]);
        }
        Some(Self(text))
    }

    /// The number in plain notation.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is below zero.
    pub fn is_negative(&self) -> bool {
        self.0.starts_with('-')
    }

    /// Their sum. `None` if it needs more than 38 digits.
    pub(crate) fn checked_add(&self, other: &Self) -> Option<Self> {
        let scale = self.digits().1.len().max(other.digits().1.len());
        let scaled = |number: &Self| {
            let (sign, (whole, fraction)) =
                (if number.is_negative() { "-" } else { "" }, number.digits());
            format!("{sign}0{whole}{fraction:0<scale$}").parse::<i128>().ok()
        };
        Self::parse(&format!("{}e-{scale}", scaled(self)?.checked_add(scaled(other)?)?))
    }

    /// The digits before and after the point. Either is empty where it would be zero.
    pub fn digits(&self) -> (&str, &str) {
        let unsigned = self.0.trim_start_matches(['-', '0']);
        unsigned.split_once('.').unwrap_or((unsigned, ""))
    }
}

/// By value.
impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        let (own, others) = (self.digits(), other.digits());
        let size = (own.0.len(), own).cmp(&(others.0.len(), others));
        let sign = other.is_negative().cmp(&self.is_negative());
        sign.then(if self.is_negative() { size.reverse() } else { size })
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(compact_str::format_compact!("{value}"))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_number_gives_its_plain_digits() {
        let long = "1234567890123456789012345678.9012345678";
        for (text, plain) in [
            ("-0.00", "0"),
            ("+007.50", "7.5"),
            ("1.25E+1", "12.5"),
            ("1E-7", "0.0000001"),
            ("-12e3", "-12000"),
            ("100", "100"),
            (".5", "0.5"),
            ("0.00120e2", "0.12"),
            (long, long),
        ] {
            assert_eq!(Number::parse(text).unwrap().as_str(), plain, "{text}");
        }
    }

    #[test]
    fn sums_are_exact() {
        let add = |a, b| Number::parse(a).unwrap().checked_add(&Number::parse(b).unwrap());
        for (a, b, sum) in [
            ("0.1", "0.2", "0.3"),
            ("-0.05", "10", "9.95"),
            ("-7", "7", "0"),
            ("0", "-1.5", "-1.5"),
        ] {
            assert_eq!(add(a, b).unwrap().as_str(), sum);
        }
        assert_eq!(add("1e30", "1e-30"), None);
    }

    #[test]
    fn numbers_order_by_value() {
        let rising = "-1e38 -10 -9.5 -9 -0.5 -0.05 0 1e-38 0.05 0.5 0.51 2 9.99 10 10.01 100 1e38";
        let numbers = || rising.split(' ').map(|text| Number::parse(text).unwrap()).enumerate();
        for (place, one) in numbers() {
            for (other_place, other) in numbers() {
                assert_eq!(one.cmp(&other), place.cmp(&other_place), "{one} and {other}");
            }
        }
    }

    #[test]
    fn what_is_not_a_number_is_refused() {
        for text in ["", "-", ".", "12,5x", "1 000", "NaN", "INF", "1e", "1.2.3", "--1", "1e9999"] {
            assert_eq!(Number::parse(text), None, "{text}");
        }
    }
}
