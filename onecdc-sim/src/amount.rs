//! Exact sums.

const FRACTION_DIGITS: usize = 9;

pub(crate) fn fixed_point(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    format!("{whole}{fraction:0<FRACTION_DIGITS$.FRACTION_DIGITS$}").parse().ok()
}

pub(crate) fn decimal(amount: i128) -> String {
    let digits = format!("{:0>width$}", amount.unsigned_abs(), width = FRACTION_DIGITS + 1);
    let (whole, fraction) = digits.split_at(digits.len() - FRACTION_DIGITS);
    let sign = if amount < 0 { "-" } else { "" };
    format!("{sign}{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').to_owned()
}
