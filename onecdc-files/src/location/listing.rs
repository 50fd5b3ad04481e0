//! What an FTP server says of its files.

use chrono::NaiveDateTime;
use onecdc_core::import::FileVersion;
use onecdc_core::{Error, Kind, Result};

/// A file's name, and its version if the listing tells it.
pub(super) type Listed = (String, Option<FileVersion>);

/// A line of `MLSD`, such as `type=file;size=5;modify=20241110093000; a.csv`. `None` for a folder.
pub(super) fn parse(line: &str) -> Result<Option<Listed>> {
    if line.trim().is_empty() {
        return Ok(None);
    }
    let has_facts = |(facts, name): &(&str, &str)| {
        (facts.is_empty() || facts.contains('=')) && !name.is_empty()
    };
    let (facts, name) = line.split_once(' ').filter(has_facts).ok_or_else(|| {
        let line = String::from_iter(line.chars().take(200));
        let problem = format!("the FTP server sent a line that cannot be read: {line:?}");
        Error::new(Kind::Rejected, problem).with_remedy("Turn MLSD off on the server")
    })?;
    let fact = |wanted: &str| {
        let mut facts = facts.split(';').filter_map(|fact| fact.split_once('='));
        facts.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    };
    let kind = fact("type").unwrap_or_default().to_lowercase();
    if matches!(&*kind, "dir" | "cdir" | "pdir") {
        return Ok(None);
    }
    // A link's facts are not those of its file.
    let version = || {
        let time =
            NaiveDateTime::parse_from_str(fact("modify")?.get(..14)?, "%Y%m%d%H%M%S").ok()?;
        Some(FileVersion { modified_at: time.and_utc(), size: fact("size")?.parse().ok()? })
    };
    Ok(Some((name.to_owned(), version().filter(|_| kind == "file"))))
}

pub(super) fn says_empty(reply: &str) -> bool {
    says(reply, &["no files found"])
}

pub(super) fn says_folder(reply: &str) -> bool {
    says(reply, &["not a regular", "not a plain", "is a directory"])
}

/// IIS answers 550, with the words of Windows, for a file that its uploader still has.
pub(super) fn says_busy(reply: &str) -> bool {
    reply.starts_with("450")
        || says(reply, &["another process", "другим процессом", "in use", "is locked"])
}

fn says(reply: &str, phrases: &[&str]) -> bool {
    let reply = reply.to_lowercase();
    phrases.iter().any(|phrase| reply.contains(phrase))
}
