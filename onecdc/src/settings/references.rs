//! `${NAME}` and `${file:PATH}` in the text of a setting.

use std::env;
use std::path::Path;

use onecdc_core::{Error, Kind, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// Replaces each reference, and gives its value to `note`. `$${` stands for `${` itself.
pub(super) fn expand(
    mut rest: &str,
    read: impl Fn(&Path) -> Result<String>,
    note: impl Fn(String),
) -> Result<String> {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        text.push_str(before);
        if before.ends_with('$') {
            text.push('{');
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').ok_or_else(malformed)?;
        let value = look_up(name.trim(), &read)?;
        if is_in_credentials(&text, after) {
            text.extend(utf8_percent_encode(&value, NON_ALPHANUMERIC));
        } else {
            text.push_str(&value);
        }
        note(value);
        rest = after;
    }
    Ok(text + rest)
}

fn look_up(name: &str, read: impl Fn(&Path) -> Result<String>) -> Result<String> {
    if let Some(path) = name.strip_prefix("file:") {
        let text = read(Path::new(path.trim()))?;
        return Ok(text.trim_end_matches(['\r', '\n']).to_owned());
    }
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return Err(malformed());
    }
    let value = env::var(name).ok().filter(|value| !value.is_empty());
    value.ok_or_else(|| Error::new(Kind::Config, format!("the variable {name} is not set")))
}

/// Between a URL's `://` and its `@`, where a password's `/` or `#` would end the host.
fn is_in_credentials(before: &str, after: &str) -> bool {
    let authority = before.split_once("://").map(|(_, authority)| authority);
    authority.is_some_and(|authority| !authority.contains(['@', '/']))
        && after.split_once('@').is_some_and(|(credentials, _)| !credentials.contains("//"))
}

/// It quotes nothing: this may be a password that happens to hold `${`.
fn malformed() -> Error {
    Error::new(Kind::Config, "`${` must begin ${NAME} or ${file:PATH}")
        .with_remedy("To mean those two characters, write `$${`")
}
