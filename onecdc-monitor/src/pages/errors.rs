//! An error on a page: the cause and the remedy first, and the rest on request.

use maud::{Markup, html};

use super::words;
use crate::error_text::ErrorText;
use crate::language::say;

/// For a place that has no room for more, or that is itself a link.
pub(super) fn brief(error: &str) -> Markup {
    let text = ErrorText::new(error);
    html! {
        p.error { (words::of_error(&text.cause())) }
        @if let Some(remedy) = text.remedy { p.remedy { (with_code(words::of_error(remedy))) } }
    }
}

/// What stands between backticks is a command or a setting.
fn with_code(text: &str) -> Markup {
    html! {
        @for (place, part) in text.split('`').enumerate() {
            @if place % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

pub(super) fn whole(error: &str) -> Markup {
    let text = ErrorText::new(error);
    html! {
        .explained {
            (brief(error))
            @if let Some(printed) = text.printed { pre.printed { (printed) } }
            @if text.cause() != text.chain {
                details { summary { (say("The whole error", "Ошибка целиком")) } p { (text.chain) } }
            }
        }
    }
}

pub(super) fn banner(error: &str) -> Markup {
    html! { .banner { (whole(error)) } }
}

/// A row under another, for its error.
pub(super) fn error_row(error: Option<&String>) -> Markup {
    html! { @if let Some(error) = error { tr.cause { td colspan="20" { (whole(error)) } } } }
}
