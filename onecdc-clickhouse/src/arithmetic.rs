//! Keeping `*` and `/` right in ClickHouse.
//!
//! It adds the scales of two decimals to multiply or divide them, and wraps around with no error
//! when the result passes its 128 or 256 bits. It refuses a divisor whose scale is greater than the
//! dividend's. So the decimals of a table share one scale, which is as small as their values allow.

use std::fmt::Display;

use onecdc_core::Result;
use onecdc_core::import::Digits;

use crate::Server;
use crate::sql::{identifier, list};
use crate::types::{MOST_DIGITS, decimal_digits};

/// A column that needs more keeps its scale to itself, or it would leave the others no room.
const MOST_SHARED_SCALE: u32 = 30;
const INT64_SIZE: f64 = i64::MAX as f64;
/// Keeps a statement under the server's `max_query_size`.
const AGGREGATES_PER_QUERY: usize = 200;

/// A number column, and how large its values are together.
struct Totals {
    name: String,
    /// `None` for integers.
    digits: Option<Digits>,
    sum: f64,
    sum_of_squares: f64,
}

/// The scale for columns that need these scales, and no less than `least`.
pub(crate) fn shared_scale(needs: impl IntoIterator<Item = u32>, least: u32) -> u32 {
    needs.into_iter().filter(|scale| *scale <= MOST_SHARED_SCALE).fold(least, u32::max)
}

/// The most digits after the point that each of these columns has in the rows of `from`.
pub(crate) async fn used_scales(server: &Server, from: &str, names: &[&str]) -> Result<Vec<u32>> {
    let longest = |name: &&str| {
        format!("max(length(splitByChar('.', ifNull(toString({}), ''))[2]))", identifier(name))
    };
    let scales = aggregate(server, from, names.iter().map(longest).collect()).await?;
    Ok(scales.into_iter().map(|scale| scale as u32).collect())
}

/// How the subjects of the notices about a table's numbers begin. A column's name follows.
pub(crate) fn subject_prefix(table: impl Display) -> String {
    format!("numbers of {table}: ")
}

/// The columns of a table or view on which `sum(a * b)` or `sum(a) / sum(b)` can wrap around, each
/// with the reason and what to do. `remedy` is for a decimal that has all 256 bits.
pub(crate) async fn wrapping_columns(
    server: &Server,
    table: &str,
    remedy: &str,
) -> Result<Vec<(String, String)>> {
    let totals = totals(server, table).await?;
    let integers = Vec::from_iter(totals.iter().filter(|column| column.digits.is_none()));
    let largest_integer_sum = integers.iter().map(|column| column.sum).fold(0.0, f64::max);
    let mut found = Vec::new();
    for Totals { name, digits, sum, sum_of_squares } in &totals {
        let Some(Digits { whole, scale }) = *digits else { continue };
        let precision = whole + scale;
        let power = precision as i32 - 2 * scale as i32;
        // No sum of products is greater than both columns' sums of squares.
        if sum.max(*sum_of_squares).max(largest_integer_sum) >= 10f64.powi(power) {
            let remedy = match precision {
                MOST_DIGITS => remedy.to_owned(),
                _ => format!(
                    "Run in ClickHouse: ALTER TABLE {} MODIFY COLUMN {} \
                     Nullable(Decimal({MOST_DIGITS}, {scale}))",
                    server.everywhere(table),
                    identifier(name),
                ),
            };
            let reason = format!(
                "`*` and `/` on {table}.{name} can be wrong: with Decimal({precision}, {scale}), \
                 ClickHouse wraps around past 1e{power}, and the table's numbers can reach that"
            );
            found.push((name.clone(), format!("{reason}. {remedy}")));
        }
    }
    for (name, expression) in wrapping_integers(server, table, &integers).await? {
        let reason = format!(
            "{expression} on {table} is wrong: ClickHouse wraps integers around past 9.2e18. \
             Write toInt256({name}) in such a query"
        );
        if found.iter().all(|(other, _)| *other != name) {
            found.push((name, reason));
        }
    }
    Ok(found)
}

/// Large integers are mostly codes, so only sums that do wrap around count.
async fn wrapping_integers(
    server: &Server,
    table: &str,
    columns: &[&Totals],
) -> Result<Vec<(String, String)>> {
    let (mut found, mut pairs) = (Vec::new(), Vec::new());
    for (at, a) in columns.iter().enumerate() {
        if a.sum >= INT64_SIZE {
            found.push((a.name.clone(), format!("sum({})", a.name)));
        }
        let may_wrap = |b: &&&Totals| (a.sum_of_squares * b.sum_of_squares).sqrt() >= INT64_SIZE;
        pairs.extend(columns[..at].iter().filter(may_wrap).map(|b| (&b.name, &a.name)));
    }
    let product = |(a, b): &(&String, &String)| format!("sum(abs({} * {}))", float(a), float(b));
    let sums =
        aggregate(server, &server.qualify(table), pairs.iter().map(product).collect()).await?;
    let wrapping = pairs.into_iter().zip(sums).filter(|(_, sum)| *sum >= INT64_SIZE);
    found.extend(wrapping.map(|((a, b), _)| (a.clone(), format!("sum({a} * {b})"))));
    Ok(found)
}

async fn totals(server: &Server, table: &str) -> Result<Vec<Totals>> {
    let mut columns = server.columns(table).await?;
    let is_integer = |kind: &str| kind.trim_start_matches("Nullable(").starts_with("Int");
    columns.retain(|it| is_integer(&it.sql_type) || decimal_digits(&it.sql_type).is_some());
    let sums = columns.iter().flat_map(|column| {
        let value = float(&column.name);
        [format!("sum(abs({value}))"), format!("sum({value} * {value})")]
    });
    let sums = aggregate(server, &server.qualify(table), sums.collect()).await?;
    let totals = columns.into_iter().zip(sums.as_chunks().0);
    let totals = totals.map(|(column, &[sum, sum_of_squares])| Totals {
        name: column.name,
        digits: decimal_digits(&column.sql_type),
        sum,
        sum_of_squares,
    });
    Ok(totals.collect())
}

fn float(column: &str) -> String {
    format!("toFloat64({})", identifier(column))
}

/// One number for each aggregate, or 0 for none.
async fn aggregate(server: &Server, from: &str, aggregates: Vec<String>) -> Result<Vec<f64>> {
    let mut numbers = Vec::new();
    for aggregates in aggregates.chunks(AGGREGATES_PER_QUERY) {
        let texts = aggregates.iter().map(|aggregate| format!("toString(ifNull({aggregate}, 0))"));
        let sql = format!("SELECT {} FROM {from}", list(texts));
        let row = server.rows::<Vec<String>>(&sql).await?.pop().unwrap_or_default();
        let number = |at| row.get(at).and_then(|text: &String| text.parse().ok()).unwrap_or(0.0);
        numbers.extend((0..aggregates.len()).map(number));
    }
    Ok(numbers)
}
