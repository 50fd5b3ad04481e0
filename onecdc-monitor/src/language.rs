//! The page's two languages. Each text is written in both where it is used, so none can be missed.

use axum::extract::Request;
use axum::http::header::ACCEPT_LANGUAGE;
use axum::middleware::Next;
use axum::response::Response;

tokio::task_local! {
    static IS_RUSSIAN: bool;
}

/// Like [`say`], for texts with `{names}` in them.
macro_rules! phrase {
    ($english:literal, $russian:literal) => {
        $crate::language::say(format!($english), format!($russian))
    };
}
pub(crate) use phrase;

/// The one that is in the language of the request being answered.
pub(crate) fn say<T>(english: T, russian: T) -> T {
    if IS_RUSSIAN.try_get().unwrap_or(false) { russian } else { english }
}

pub(crate) async fn choose(request: Request, next: Next) -> Response {
    let accepted = request.headers().get(ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok());
    IS_RUSSIAN.scope(prefers_russian(accepted.unwrap_or_default()), next.run(request)).await
}

fn prefers_russian(accepted: &str) -> bool {
    let known = accepted.split(',').filter_map(|choice| {
        let (tag, weight) = choice.split_once(';').unwrap_or((choice, "q=1"));
        let weight: f32 = weight.trim().strip_prefix("q=")?.parse().ok()?;
        let language = tag.trim().split('-').next()?.to_ascii_lowercase();
        (weight > 0.0 && (language == "ru" || language == "en")).then(|| (weight, language == "ru"))
    });
    let best = known.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.is_some_and(|(_, is_russian)| is_russian)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_language_with_the_greatest_weight_wins() {
        for (accepted, is_russian) in [
            ("ru-RU,ru;q=0.9,en;q=0.8", true),
            ("kk, RU; q=0.5", true),
            ("en;q=0.2,ru;q=0.3", true),
            ("en-US,ru", false),
            ("ru;q=0", false),
            ("ru;q=x,;,*", false),
        ] {
            assert_eq!(super::prefers_russian(accepted), is_russian, "{accepted}");
        }
    }
}
