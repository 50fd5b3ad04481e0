//! Plots, in SVG.

use maud::{Markup, html};

use super::parts::{count, length};
use crate::history::Series;

const STEPS: usize = 120;
const SPARK_STEPS: usize = 30;

/// Throughput and lag, side by side.
pub(super) fn charts(series: &Series) -> Markup {
    let span = length(series.span().as_secs_f64());
    let chart = |title: &str, class: &str, values: Vec<f64>, label: fn(f64) -> String| {
        let top = ceiling(&values);
        html! {
            figure.card.(class) {
                figcaption { (title) }
                .plot { .scale { span { (label(top)) } span { (label(top / 2.0)) } span { "0" } } (area(&values, top)) }
                .axis { span { (span) " ago" } span { "now" } }
            }
        }
    };
    html! {
        section.charts {
            (chart("Rows changed a minute", "throughput", series.throughput(STEPS), |rows| count(rows as u64)))
            (chart("Lag: time since the last successful poll", "lag", series.lag(STEPS), length))
        }
    }
}

pub(super) fn spark(series: &Series) -> Markup {
    let values = series.throughput(SPARK_STEPS);
    area(&values, ceiling(&values))
}

/// A round number, at least 2, that no value exceeds.
fn ceiling(values: &[f64]) -> f64 {
    let most = values.iter().copied().fold(2.0, f64::max);
    let power = 10_f64.powf(most.log10().floor());
    (most / power / 2.0).ceil() * 2.0 * power
}

fn area(values: &[f64], top: f64) -> Markup {
    let step = 1000.0 / values.len().saturating_sub(1).max(1) as f64;
    let point = |(at, value): (usize, &f64)| {
        format!("{:.0},{:.0} ", at as f64 * step, 99.0 - value / top * 98.0)
    };
    let points: String = values.iter().enumerate().map(point).collect();
    html! {
        svg viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true" {
            @if values.len() > 1 {
                polygon points={ "0,100 " (points) "1000,100" } {}
                polyline points=(points) {}
            }
        }
    }
}
