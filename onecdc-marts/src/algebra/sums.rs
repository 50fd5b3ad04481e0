//! Aggregates that move by the difference: one row for each group, with its running figures.

use onecdc_query::sql::list;

use super::expr::leading;
use super::{Col, SIGN};

/// The digits that [`Measure::Scales`] gives to the count of each scale.
const DIGITS: usize = 12;

pub(crate) struct Sums {
    /// How many rows the group has.
    pub(crate) rows: Col,
    pub(crate) measures: Vec<(Col, Measure)>,
}

/// A figure of one column of the input.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    Count(Col),
    /// How many values have each number of decimals, packed into one integer. A sum has as many
    /// decimals as its longest term, and so loses some when that term leaves.
    Scales(Col),
    /// Always `numeric`. It names its column's count, and its scales unless those are integers.
    Sum {
        of: Col,
        count: Col,
        scales: Option<Col>,
    },
    Min(Col),
    Max(Col),
}

impl Sums {
    /// `from` is that clause, with its `where`.
    pub(super) fn compute(&self, keys: &[Col], from: &str) -> String {
        let figures = self.figures(|_, measure| match measure {
            Measure::Count(of) => format!("count({of})"),
            Measure::Scales(of) => format!("coalesce(sum({}), 0)", weight(of)),
            Measure::Sum { of, .. } => format!("sum({of})::numeric"),
            Measure::Min(of) => format!("min({of})"),
            Measure::Max(of) => format!("max({of})"),
        });
        format!(
            "select {}count(*) as {} {figures} {from} {}",
            leading(keys),
            self.rows,
            group_by(keys)
        )
    }

    /// By how much `onecdc_delta` moves each group. For an extreme, it gives the best value that came,
    /// and under the column's name with `_lost` the best that left.
    pub(super) fn moved(&self, keys: &[Col]) -> String {
        let figures = self.figures(|column, measure| match measure {
            Measure::Count(of) => format!("sum({SIGN} * num_nonnulls({of}))"),
            Measure::Scales(of) => format!("sum({SIGN} * {})", weight(of)),
            Measure::Sum { of, .. } => format!("sum({SIGN} * {of}::numeric)"),
            Measure::Min(of) | Measure::Max(of) => {
                let best = format!("{}({of}) filter (where {column}_net", measure.best());
                format!("{best} < 0) as {column}_lost, {best} > 0)")
            }
        });
        let net = |(column, of)| {
            format!(
                ", sum({SIGN}) over (partition by {}{of}, {of}::text) as {column}_net",
                leading(keys)
            )
        };
        format!(
            "select {}sum({SIGN}) as {} {figures} from (select * {} from onecdc_delta) as t {}",
            leading(keys),
            self.rows,
            String::from_iter(self.extremes().map(net)),
            group_by(keys)
        )
    }

    /// Adds `onecdc_touched` to `onecdc_old`. A group is stale if only its rows can tell a figure.
    pub(super) fn combined(&self, keys: &[Col]) -> String {
        let figures = self.figures(|column, measure| match measure {
            Measure::Count(_) => format!("coalesce(sum({column}), 0)::bigint"),
            Measure::Scales(_) => format!("coalesce(sum({column}), 0)"),
            Measure::Sum { count, scales, .. } => {
                let scale = scales.map_or("0".to_owned(), scale);
                format!("case when sum({count}) > 0 then round(sum({column}), {scale}) end")
            }
            Measure::Min(_) | Measure::Max(_) => format!("{}({column})", measure.best()),
        });
        let is_stale = |&(column, measure): &(Col, Measure)| match measure {
            // NaN and infinity have no scale, and cannot be taken away again.
            Measure::Sum { scales: Some(_), .. } => {
                format!(
                    " or bool_or(_is_moved and {column} is not null and scale({column}) is null)"
                )
            }
            Measure::Min(_) => format!(" or min({column}_lost) <= min({column})"),
            Measure::Max(_) => format!(" or max({column}_lost) >= max({column})"),
            _ => String::new(),
        };
        // Equal numbers can differ in their decimals. A key keeps those of a row that is still there.
        let key = |key: &Col| match self.measures.iter().find(|it| it.1 == Measure::Scales(*key)) {
            Some((scales, _)) => format!("round({key}, {}) as {key}", scale(*scales)),
            None => key.to_string(),
        };
        let rows = self.rows;
        let shared =
            leading(keys.iter().chain([&rows]).chain(self.measures.iter().map(|it| &it.0)));
        let lost = || self.extremes().map(|it| it.0);
        format!(
            "select {}min(onecdc_hash) as onecdc_hash, min(onecdc_place) as onecdc_place,
                coalesce(sum({rows}), 0)::bigint as {rows} {figures},
                (sum({rows}) < 0 or {} and (false {})) is true as _is_stale
             from (
                select {shared}{}onecdc_hash, null as onecdc_place, true as _is_moved from onecdc_touched
                union all select {shared}{}onecdc_hash, onecdc_place, false from onecdc_old
             ) as t {}",
            leading(keys.iter().map(key)),
            if keys.is_empty() { "true".to_owned() } else { format!("sum({rows}) > 0") },
            String::from_iter(self.measures.iter().map(is_stale)),
            leading(lost().map(|column| format!("{column}_lost"))),
            leading(lost().map(|_| "null")),
            group_by(keys)
        )
    }

    /// The condition for a group to have a row. Aggregates over all rows always have one.
    pub(super) fn exists(&self, keys: &[Col]) -> String {
        if keys.is_empty() { "true".to_owned() } else { format!("{} > 0", self.rows) }
    }

    /// Each with the column that it is the least or the greatest of.
    pub(super) fn extremes(&self) -> impl Iterator<Item = (Col, Col)> {
        self.measures.iter().filter_map(|&(column, measure)| match measure {
            Measure::Min(of) | Measure::Max(of) => Some((column, of)),
            _ => None,
        })
    }

    fn figures(&self, sql: impl Fn(Col, Measure) -> String) -> String {
        let figure =
            |&(column, measure): &(Col, Measure)| format!(", {} as {column}", sql(column, measure));
        self.measures.iter().map(figure).collect()
    }
}

impl Measure {
    fn best(self) -> &'static str {
        if matches!(self, Self::Min(_)) { "min" } else { "max" }
    }
}

/// The most decimals that a group's [`Measure::Scales`] counts.
fn scale(scales: Col) -> String {
    format!("coalesce(length(sum({scales})::text) - 1, 0) / {DIGITS}")
}

/// The usual scales are looked up, because reading a number from text is slow. A quotient has 16
/// decimals or more.
fn weight(of: Col) -> String {
    let usual = list((0..=32).map(|scale| format!("1e{}", scale * DIGITS)));
    let other = format!("('1e' || ({DIGITS} * scale({of}))::text)::numeric");
    format!("coalesce(('{{{usual}}}'::numeric[])[scale({of}) + 1], {other})")
}

pub(crate) fn group_by(keys: &[Col]) -> String {
    if keys.is_empty() { String::new() } else { format!("group by {}", list(keys)) }
}
