//! Who may look, and from where a button may be pressed.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Only its digest is kept and compared, so the time that a guess takes tells nothing.
#[derive(PartialEq)]
pub(crate) struct Token([u8; 32]);

impl Token {
    pub(crate) fn new(text: &[u8]) -> Self {
        Self(Sha256::digest(text).into())
    }

    /// A bearer token, or the password of any user: a browser can ask for that by itself.
    fn given_in(headers: &HeaderMap) -> Option<Self> {
        let (scheme, value) = text(headers, "authorization")?.split_once(' ')?;
        if scheme.eq_ignore_ascii_case("bearer") {
            return Some(Self::new(value.trim().as_bytes()));
        }
        let pair = BASE64_STANDARD.decode(value.trim()).ok()?;
        pair.splitn(2, |byte| *byte == b':').nth(1).map(Self::new)
    }
}

pub(crate) async fn check(
    State(token): State<Arc<Option<Token>>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let mut response = if token.is_some() && Token::given_in(headers) != *token {
        let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"onecdc\", charset=\"UTF-8\"")];
        let words = "Give the monitor's token: as the password of any user, or as a bearer token.";
        (StatusCode::UNAUTHORIZED, challenge, words).into_response()
    } else if token.is_none() && !is_addressed_to_loopback(headers) {
        (StatusCode::FORBIDDEN, "To reach the monitor by this name, give it a token.")
            .into_response()
    } else if !request.method().is_safe() && is_from_another_site(headers) {
        (StatusCode::FORBIDDEN, "Actions are taken only from the monitor's own page.")
            .into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Another site can point a name of its own at loopback, and would then pass for ours.
fn is_addressed_to_loopback(headers: &HeaderMap) -> bool {
    let authority = text(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    authority.is_some_and(|authority| match authority.host().trim_matches(['[', ']']) {
        "localhost" => true,
        host => host.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
    })
}

/// Browsers name the origin of every POST. A program names none.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => site != "same-origin",
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, host)| host) != text(headers, "host")
        }
        (None, None) => false,
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    std::str::from_utf8(headers.get(name)?.as_bytes()).ok()
}
