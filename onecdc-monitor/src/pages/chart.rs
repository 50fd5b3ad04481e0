//! Plots, in SVG. The script puts their times in the browser's zone, and reads a step out on hover.

use chrono::{DateTime, Utc};
use maud::{Markup, html};

use super::widgets::{count, duration};
use crate::SourceStatus;
use crate::history::{Series, Step};
use crate::language::{phrase, say};

const STEPS: usize = 120;
const SPARK_STEPS: usize = 30;
const TICKS: i32 = 4;

/// Throughput and lag of these sources, side by side.
pub(super) fn charts(series: &Series, sources: &[SourceStatus]) -> Markup {
    let all = sources.len();
    let unknown = match sources.iter().filter(|source| source.lag().is_none()).count() {
        0 => None,
        some if some == all => Some(say("unknown", "неизвестно").to_owned()),
        some => Some(phrase!(
            "unknown for {some} of {all} bases",
            "неизвестно для баз: {some} из {all}"
        )),
    };
    let rows = say("Rows changed a minute", "Изменено строк в минуту");
    let lag = say(
        "Lag: time since the last successful poll",
        "Отставание: время с последнего успешного опроса",
    );
    html! {
        section.charts #charts {
            figure.card.throughput { (chart(rows, None, &series.throughput(STEPS), |rows| count(rows as u64))) }
            figure.card.lag { (chart(lag, unknown, &series.lag(STEPS), duration)) }
        }
    }
}

pub(super) fn spark(series: &Series) -> Markup {
    let steps = series.throughput(SPARK_STEPS);
    plot(html! { (curves(&steps, ceiling(&steps))) })
}

fn chart(title: &str, note: Option<String>, steps: &[Step], label: fn(f64) -> String) -> Markup {
    let (top, is_known) = (ceiling(steps), steps.iter().any(|step| step.value.is_some()));
    let bands = html! {
        @for step in steps {
            @let (left, right) = (place(steps, step.from), place(steps, step.until));
            rect.unknown[step.value.is_none()] x=(left) width=(right - left) y="0" height="100"
                data-at=(step.until.to_rfc3339())
                data-value=(step.value.map_or(say("unknown", "неизвестно").to_owned(), label)) {}
        }
    };
    html! {
        figcaption { (title) span.readout {} }
        .plot {
            .scale { @if is_known { span { (label(top)) } span { (label(top / 2.0)) } span { "0" } } }
            (plot(html! { (curves(steps, top)) (bands) }))
            @if let Some(note) = note { p.note { (note) } }
        }
        .axis {
            @if let Some((first, last)) = steps.first().zip(steps.last()) {
                @for tick in 0..TICKS {
                    @let at = first.from + (last.until - first.from) * tick / (TICKS - 1);
                    time data-at=(at.to_rfc3339()) { (at.format("%T UTC")) }
                }
            }
        }
    }
}

fn plot(content: Markup) -> Markup {
    html! { svg viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true" { (content) } }
}

/// A round number, at least 2, that no value exceeds.
fn ceiling(steps: &[Step]) -> f64 {
    let most = steps.iter().filter_map(|step| step.value).fold(2.0, f64::max);
    let power = 10_f64.powf(most.log10().floor());
    (most / power / 2.0).ceil() * 2.0 * power
}

/// From 0 to 1000. `steps` is not empty.
fn place(steps: &[Step], at: DateTime<Utc>) -> i64 {
    let (start, end) = (steps[0].from, steps[steps.len() - 1].until);
    (at - start).num_milliseconds() * 1000 / (end - start).num_milliseconds().max(1)
}

/// Nothing is drawn where the value is unknown.
fn curves(steps: &[Step], top: f64) -> Markup {
    let known = steps.split(|step| step.value.is_none()).filter(|known| !known.is_empty());
    let point = |at, step: &Step| {
        format!("{},{:.0} ", place(steps, at), 99.0 - step.value.unwrap_or_default() / top * 98.0)
    };
    html! {
        @for known in known {
            @let (first, last) = (&known[0], &known[known.len() - 1]);
            @let points = known.iter().fold(point(first.from, first), |all, it| all + &point(it.until, it));
            polygon points={ (place(steps, first.from)) ",100 " (points) (place(steps, last.until)) ",100" } {}
            polyline points=(points) {}
        }
    }
}
