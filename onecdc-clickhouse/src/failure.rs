//! What ClickHouse's errors mean for us.

use onecdc_core::{Error, Kind};

const MAX_WORDS_BYTES: usize = 600;

pub(crate) fn of_transport(error: reqwest::Error, address: &str) -> Error {
    if error.is_timeout() && !error.is_connect() {
        let problem = format!("ClickHouse at {address} did not answer in time");
        return Error::new(Kind::Timeout, problem)
            .with_remedy("If it is only slow, raise `timeout`");
    }
    // The outer error quotes the URL, and with it the statement.
    let cause = onecdc_io::root_cause(&error.without_url());
    Error::new(Kind::Unavailable, format!("ClickHouse at {address} is unavailable: {cause}"))
        .with_remedy("Check that it is running, and that the URL has its HTTP port (8123 or 8443)")
}

pub(crate) fn of_reply(status: u16, body: &str, address: &str) -> Error {
    let words = body.find("Code: ").map(|start| &body[start..]);
    let code = words.and_then(|words| words["Code: ".len()..].split_once('.')?.0.parse().ok());
    let (Some(words), Some(code)) = (words, code) else { return foreign(status, address) };
    let words = words.split("Stack trace").next().unwrap_or(words);
    let words = words[..words.floor_char_boundary(MAX_WORDS_BYTES)].split_whitespace();
    let with = |kind| Error::new(kind, format!("ClickHouse: {}", Vec::from_iter(words).join(" ")));
    match code {
        192..=194 | 516 => with(Kind::Denied).with_remedy("Check the user and password in the URL"),
        164 | 497 => with(Kind::Denied)
            .with_remedy("The user must be able to create, alter, fill, read and drop its tables"),
        359 => with(Kind::Rejected).with_remedy(
            "Set max_table_size_to_drop and max_partition_size_to_drop to 0 on the server, or \
             let the user change them",
        ),
        // Out of time, slots, memory or disk; too many parts; a replica or Keeper out of reach.
        159 | 202 | 203 | 209 | 210 | 225 | 236 | 241..=243 | 252 | 319 | 394 | 473 | 517 | 999 => {
            with(Kind::Unavailable)
        }
        _ => with(Kind::Rejected),
    }
}

/// The error of an answer that a proxy or another program gave.
pub(crate) fn foreign(status: u16, address: &str) -> Error {
    let message = format!("{address} does not answer as ClickHouse does (HTTP {status})");
    Error::new(Kind::Unavailable, message)
        .with_remedy("Check that the URL has ClickHouse's HTTP port (8123 or 8443), and any proxy")
}
