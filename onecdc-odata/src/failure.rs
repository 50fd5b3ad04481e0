//! Turns every way in which a request fails into one error that keeps 1C's words.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use onecdc_core::{Error, Kind, SelectError};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use serde_json::Value as Json;

const MAX_QUOTED_CHARS: usize = 1000;
/// 1C's codes for an entity type that is not published, and for an entry that does not exist.
pub(crate) const NO_SUCH_TYPE: i32 = 8;
pub(crate) const NO_SUCH_ENTRY: i32 = 9;
#[cfg(feature = "recipients")]
pub(crate) const DUPLICATE_KEY: i32 = 15;
pub(crate) const ACCESS_DENIED: i32 = 20;
/// What stands before the cause on the platform's own error pages, in lower case.
const BEFORE_CAUSE: [&str; 2] = ["by reason:", "по причине:"];
/// Only these phrases tell a lack of rights that comes as 500 from any other failure. Each word is
/// a stem. An "access violation" with no exclamation mark is a crash.
const LACK_OF_RIGHTS: [&str; 16] = [
    "недостаточн прав",
    "нарушен прав доступ",
    "нет прав доступ",
    "ограничен доступ к данн",
    "доступ запрещ",
    "недостатн прав",
    "порушен прав доступ",
    "обмежен доступ до дан",
    "доступ заборон",
    "insufficient right",
    "insufficient user right",
    "insufficient access right",
    "access denied",
    "access right violat",
    "access violation!",
    "data access restrict",
];
const RIGHTS_REMEDY: &str = "Give the user the right to read the object, with no row-level limits";
const CHARACTER_REMEDY: &str = "A value in 1C holds a character that XML forbids. Find the object in \
    1C, remove the character and save it: until then 1C cannot send it, or any packet that holds it";
const NAMESPACES: [&str; 2] = ["/dataservices/metadata", "//v8.1c.ru/"];

/// A failed request.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) error: Error,
    /// Whether 1C is known not to be working on it any more.
    pub(crate) has_ended: bool,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl From<Failure> for SelectError {
    fn from(Failure { error, has_ended }: Failure) -> Self {
        if has_ended { Self::Ended(error) } else { Self::Lost(error) }
    }
}

impl Failure {
    /// The connection failed, or fell silent.
    pub(crate) fn of_transport(error: reqwest::Error, root: &str) -> Self {
        let cause = onecdc_io::root_cause(&error);
        let has_ended = error.is_connect() || error.is_builder();
        let error = if has_ended {
            Error::new(Kind::Unavailable, format!("cannot connect to {root}: {cause}")).with_remedy(
                if cause.contains("certificate") {
                    "If your own authority issued the certificate, name its file in `ca_file`"
                } else if cause.contains("corrupt message") {
                    "The server does not speak TLS on this port: check the port, or try http://"
                } else {
                    "Check the address, and that the web server is running"
                },
            )
        } else if error.is_timeout() {
            Error::new(Kind::Timeout, format!("{root} did not answer in time"))
                .with_remedy("If 1C is only slow, raise `timeout`")
        } else {
            Error::new(Kind::Unavailable, format!("the reply of {root} was cut short: {cause}"))
        };
        Self { error, has_ended }
    }

    /// The server answered, but not with what was asked for.
    pub(crate) fn of_reply(status: u16, body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body);
        let body = body.trim_start_matches('\u{feff}').trim();
        let own = own_words(body);
        // Whatever a gateway's reply looks like, 1C may go on behind it.
        let is_gateways = matches!(status, 408 | 502..);
        let has_ended = !is_gateways && (own.is_some() || (400..500).contains(&status));
        let error = match own {
            Some((code, messages)) => own_error(status, code, messages).with_reply(status, code),
            None => foreign_error(status, body).with_reply(status, None),
        };
        Self { error, has_ended }
    }

    /// Row-level security can fail a read with 500, which no smaller request cures.
    pub(crate) fn minding_rights(self) -> Self {
        if self.error.kind() != Kind::Failed || !tells_of_rights(self.error.message()) {
            return self;
        }
        let error = Error::new(Kind::Denied, self.error.message()).with_remedy(RIGHTS_REMEDY);
        Self {
            error: error.with_reply(self.error.status().unwrap_or(500), self.error.code()),
            ..self
        }
    }

    pub(crate) fn of_redirect(status: u16, location: &str) -> Self {
        // A login page's query can hold a token.
        let place = location.split(['?', '#']).next().unwrap_or_default();
        let error = Error::new(Kind::Rejected, format!("the server redirects to {}", quote(place)))
            .with_remedy("Redirects are not followed: give the base's final address")
            .with_reply(status, None);
        Self { error, has_ended: false }
    }
}

/// Whether 1C could not send a reply because of a character in one of its values.
pub(crate) fn is_forbidden_character(error: &Error) -> bool {
    error.remedy() == Some(CHARACTER_REMEDY)
}

/// Whether what the request asked for may be at fault, so that another request could succeed.
pub(crate) fn may_be_requests_fault(error: &Error) -> bool {
    matches!(error.kind(), Kind::Rejected | Kind::Failed)
        && matches!(error.status(), Some(200 | 400 | 500 | 501))
}

/// Whether the server may lack one of the request's options.
pub(crate) fn may_be_refusal(error: &Error) -> bool {
    may_be_requests_fault(error) && !is_forbidden_character(error)
}

/// Whether this answer to `$count` only says that there will be no count.
pub(crate) fn gives_no_count(error: &Error) -> bool {
    matches!(error.kind(), Kind::Rejected | Kind::NotFound | Kind::Failed)
}

fn tells_of_rights(message: &str) -> bool {
    let message = message.to_lowercase();
    let words: Vec<_> = message
        .split(|letter: char| !letter.is_alphabetic() && letter != '!')
        .filter(|word| !word.is_empty())
        .collect();
    LACK_OF_RIGHTS.iter().any(|phrase| {
        let stems: Vec<_> = phrase.split(' ').collect();
        let has_stems =
            |words: &[&str]| words.iter().zip(&stems).all(|(word, stem)| word.starts_with(stem));
        words.windows(stems.len()).any(has_stems)
    })
}

fn own_error(status: u16, code: Option<i32>, mut messages: Vec<String>) -> Error {
    let mut is_encoded = false;
    for message in &mut messages {
        if let Some(decoded) = decode_base64(message) {
            (*message, is_encoded) = (decoded, true);
        }
    }
    messages.dedup();
    let code_note = code.map_or(String::new(), |code| format!(", code {code}"));
    let words = quote(&messages.join(": "));
    let error = |kind| Error::new(kind, format!("1C answered {status}{code_note}: {words}"));
    match (status, code) {
        _ if is_encoded => error(Kind::Rejected).with_remedy(CHARACTER_REMEDY),
        (_, Some(ACCESS_DENIED)) => error(Kind::Denied).with_remedy(RIGHTS_REMEDY),
        (_, Some(NO_SUCH_TYPE)) => error(Kind::NotFound)
            .with_remedy("Check the name, and add the object to the standard OData interface"),
        (_, Some(NO_SUCH_ENTRY)) => error(Kind::NotFound),
        (401, _) => error(Kind::Denied).with_remedy("Check the user and the password"),
        // Seen while sessions are blocked for an update.
        (403, _) => error(Kind::Unavailable).with_remedy("Check that 1C admits new sessions"),
        (406, _) => error(Kind::Busy).with_remedy(POOL_REMEDY),
        (500 | 200, _) => error(Kind::Failed),
        (502.., _) => error(Kind::Unavailable),
        _ => error(Kind::Rejected),
    }
}

const POOL_REMEDY: &str = "If this lasts, raise `poolSize` in the publication's default.vrd";

fn foreign_error(status: u16, body: &str) -> Error {
    let what = match element_texts(body, "title").next() {
        Some(title) => format!("a page titled \"{}\"", quote(&title)),
        None if body.is_empty() => "nothing".to_owned(),
        None if body.starts_with('<') => "a page that is not OData".to_owned(),
        None if body.starts_with('{') => quote(body),
        None => format!("\"{}\"", quote(body.lines().next().unwrap_or_default())),
    };
    let cause = page_cause(body).map_or(String::new(), |cause| format!(": {}", quote(&cause)));
    let error =
        |kind| Error::new(kind, format!("the web server answered {status} with {what}{cause}"));
    match status {
        401 | 403 => error(Kind::Denied).with_remedy("Check the user and the password"),
        404 => error(Kind::Rejected)
            .with_remedy("Check the address, and that the base is published with OData on"),
        406 | 429 => error(Kind::Busy).with_remedy(POOL_REMEDY),
        408 | 504 => error(Kind::Timeout).with_remedy("Raise the timeout of the server or proxy"),
        // The platform's answer when its web extension cannot reach the base.
        409 => error(Kind::Unavailable).with_remedy(
            "If this lasts, check that the 1C server is up, and that the web server's extension \
             has the same version",
        ),
        400..500 | 501 => error(Kind::Rejected),
        // IIS puts a page of its own in place of 1C's error.
        500 => error(Kind::Failed).with_remedy("The cause is in 1C's event log"),
        _ => error(Kind::Unavailable).with_remedy("Check that 1C is up, and the address"),
    }
}

/// The text that follows `by reason:` on a page, without its markup.
fn page_cause(page: &str) -> Option<String> {
    let pieces = page.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    let text = pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    let cause = text.char_indices().find_map(|(at, _)| {
        BEFORE_CAUSE.iter().find_map(|sign| {
            let (head, rest) = text[at..].split_at_checked(sign.len())?;
            (head.ends_with(':') && head.to_lowercase() == *sign).then(|| rest.trim())
        })
    })?;
    Some(unescape(cause).as_deref().unwrap_or(cause).to_owned()).filter(|cause| !cause.is_empty())
}

/// The code and messages of an `m:error`, an `odata.error` or a nested `exception`, outermost first.
fn own_words(body: &str) -> Option<(Option<i32>, Vec<String>)> {
    let Ok(json) = serde_json::from_str::<Json>(body) else {
        // Gateways have XML errors too, but in neither OData's namespace nor the platform's.
        NAMESPACES.iter().find(|namespace| body.contains(*namespace))?;
        let messages: Vec<_> =
            element_texts(body, "message").chain(element_texts(body, "descr")).collect();
        let code = element_texts(body, "code").next().and_then(|code| code.parse().ok());
        return (!messages.is_empty()).then_some((code, messages));
    };
    if let Some(error) = json.get("odata.error") {
        let code = error["code"].to_string().trim_matches('"').parse().ok();
        let message = error["message"]["value"].as_str().or(error["message"].as_str());
        return Some((code, vec![message?.to_owned()]));
    }
    let chain = std::iter::successors(json.get("exception"), |outer| outer.get("inner"));
    let messages = chain.filter_map(|exception| exception["descr"].as_str());
    let messages: Vec<_> = messages.map(str::to_owned).collect();
    (!messages.is_empty()).then_some((None, messages))
}

/// The text of each element called `name`, in XML or in HTML that is not well formed.
fn element_texts(document: &str, name: &str) -> impl Iterator<Item = String> {
    let mut reader = Reader::from_str(document);
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends) = (false, true);
    config.allow_dangling_amp = true;
    std::iter::from_fn(move || {
        loop {
            match reader.read_event().ok()? {
                Event::Start(start)
                    if start.local_name().into_inner().eq_ignore_ascii_case(name) =>
                {
                    let raw = reader.read_text(start.name()).ok()?;
                    return Some(unescape(&raw).as_deref().unwrap_or(&raw).trim().to_owned());
                }
                Event::Eof => return None,
                _ => {}
            }
        }
    })
}

/// 1C sends its message in base64 when the message itself holds a character that XML forbids.
fn decode_base64(words: &str) -> Option<String> {
    let packed: String = words.split(['\r', '\n']).collect();
    String::from_utf8(STANDARD.decode(packed).ok()?).ok().filter(|text| text.contains(' '))
}

/// One line of bounded length, with no character that a terminal would obey.
fn quote(text: &str) -> String {
    let mut quoted = String::new();
    for letter in text.trim().chars().take(MAX_QUOTED_CHARS) {
        match letter {
            '\n' | '\r' | '\t' => quoted.push(' '),
            _ if letter.is_control() => quoted.extend(letter.escape_unicode()),
            _ => quoted.push(letter),
        }
    }
    quoted
}
