//! Takes a stored error apart. It is text: `place: place: cause: deeper cause. Remedy`, and then,
//! on further lines, whatever a program has printed.

use std::ops::Range;

/// What stands before 1C's own words, which can be any text.
const WORDS_OF_1C: [&str; 2] = ["1C answered ", "the web server answered "];
/// How the remedies begin that can follow those words.
const REMEDIES_FOR_1C: [&str; 11] = [
    "Check th",
    "Give the user",
    "A value in 1C",
    "If this lasts, ",
    "Raise the timeout",
    "The cause is in 1C",
    "1C may still be",
    "Ask for less",
    "A full load of ",
    "Run `onecdc ",
    "`onecdc ",
];
/// With these statuses 1C has begun the work, so its words may quote an entry.
const STATUSES_ABOUT_DATA: [&str; 3] = ["200", "400", "500"];
/// After these words, what stands in quotes is a name. After any other it may be a row's value.
const BEFORE_NAMES: [&str; 12] = [
    "column",
    "relation",
    "table",
    "view",
    "schema",
    "function",
    "constraint",
    "index",
    "database",
    "user",
    "role",
    "titled",
];
const QUOTES: [char; 6] = ['"', '\'', '«', '»', '“', '”'];

pub(crate) struct ErrorText<'a> {
    /// The places and the causes.
    pub(crate) chain: &'a str,
    pub(crate) remedy: Option<&'a str>,
    /// The end of a program's standard error.
    pub(crate) printed: Option<&'a str>,
}

impl<'a> ErrorText<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let (line, printed) = text.split_once('\n').map_or((text, None), |(a, b)| (a, Some(b)));
        let quoted_from = WORDS_OF_1C.iter().filter_map(|sign| line.find(sign)).min();
        let (quotations, key) = (quotations(line), key_in(line));
        let is_remedy = |at: &usize| {
            let rest = &line[at + 2..];
            if quoted_from.is_some_and(|from| from < *at) {
                return REMEDIES_FOR_1C.iter().any(|start| rest.starts_with(start));
            }
            let quotation = quotations.get(quotations.partition_point(|it| it.end <= *at));
            let is_in_value = quotation.into_iter().chain(&key).any(|it| it.contains(at));
            !is_in_value
                && (rest.starts_with(|c: char| c.is_ascii_uppercase() || c == '`')
                    || rest.starts_with("1C "))
        };
        match line.match_indices(". ").map(|(at, _)| at).find(is_remedy) {
            Some(at) => Self { chain: &line[..at], remedy: Some(&line[at + 2..]), printed },
            None => Self { chain: line, remedy: None, printed },
        }
    }

    /// What failed and the deepest cause, without the places before them or the links between.
    pub(crate) fn cause(&self) -> String {
        // A place is one word. So is the end of `exit status: 1`, which stays with its link.
        // The type of a Python exception is no place.
        let is_link = |piece: &str| {
            let is_exception = piece.ends_with("Error") || piece.ends_with("Exception");
            (piece.contains(' ') || is_exception) && !piece.starts_with(QUOTES)
        };
        let mut links: Vec<String> = Vec::new();
        for piece in self.chain.split(": ") {
            match links.last_mut() {
                Some(link) if !is_link(piece) => *link += &format!(": {piece}"),
                None if !is_link(piece) => {}
                _ => links.push(piece.to_owned()),
            }
        }
        match &links[..] {
            [] => self.chain.to_owned(),
            [only] => only.clone(),
            [first, .., last] => format!("{first}: {last}"),
        }
    }

    pub(crate) fn in_short(&self) -> String {
        self.remedy.iter().fold(self.cause(), |cause, remedy| format!("{cause}. {remedy}"))
    }

    /// The chain, without what may be a row's value.
    pub(crate) fn chain_without_values(&self) -> String {
        let mut chain = self.chain;
        for (sign, status) in WORDS_OF_1C.iter().flat_map(|it| STATUSES_ABOUT_DATA.map(|s| (it, s)))
        {
            if let Some(at) = chain.find(&format!("{sign}{status}")) {
                let words = [": ", " with "].iter().filter_map(|it| chain[at..].find(it)).min();
                chain = words.map_or(chain, |words| &chain[..at + words]);
            }
        }
        without_keys(&without_quoted(chain))
    }
}

/// A value can hold quotes itself, so all goes from the first such quote to the last.
pub(crate) fn without_quoted(text: &str) -> String {
    let opens_value = |(at, _): &(usize, &str)| {
        let before = &text[..*at];
        let word = before.strip_suffix(' ').and_then(|it| it.rsplit(' ').next());
        (before.is_empty() || before.ends_with([' ', '(', '=', '[', ':']))
            && !word.is_some_and(|word| BEFORE_NAMES.contains(&word))
    };
    let Some((start, quote)) = text.match_indices(QUOTES).find(opens_value) else {
        return text.to_owned();
    };
    let rest = text[start + quote.len()..].rsplit_once(QUOTES).map_or("", |(_, rest)| rest);
    format!("{}\"…\"{rest}", &text[..start])
}

/// Where the text stands in quotes, in order. They can be nested, lack their end, or have one too many.
fn quotations(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut depth) = (Vec::<Range<usize>>::new(), 0_usize);
    for (at, quote) in text.match_indices(QUOTES) {
        let follows_word = text[..at].ends_with(char::is_alphanumeric);
        let starts_word = text[at + quote.len()..].starts_with(char::is_alphanumeric);
        match (follows_word, starts_word) {
            // An apostrophe.
            (true, true) => {}
            (false, _) if depth == 0 => {
                found.push(at..text.len());
                depth = 1;
            }
            (false, true) => depth += 1,
            _ => {
                depth = depth.saturating_sub(1);
                if let Some(last) = found.last_mut().filter(|_| depth == 0) {
                    last.end = at;
                }
            }
        }
    }
    found
}

/// An entry is named like `InformationRegister_Цены(2024-01-01, Стол)`. Its key can hold brackets
/// itself, so this goes on to the last one.
fn key_in(text: &str) -> Option<Range<usize>> {
    let opens_key = |(at, _): &(usize, &str)| {
        let name = text[..*at].rsplit(' ').next().unwrap_or_default();
        name.starts_with(char::is_uppercase) && name.contains('_')
    };
    let (start, _) = text.match_indices('(').find(opens_key)?;
    Some(start..text[start..].rfind(')').map_or(text.len(), |end| start + end + 1))
}

fn without_keys(text: &str) -> String {
    let hide = |key: Range<usize>| format!("{}(…){}", &text[..key.start], &text[key.end..]);
    key_in(text).map_or_else(|| text.to_owned(), hide)
}

#[cfg(test)]
mod tests {
    use super::ErrorText;

    #[test]
    fn the_cause_and_the_remedy_are_found() {
        for (text, short) in [
            ("", ""),
            ("a: b", "a: b"),
            ("ValueError: no such day", "ValueError: no such day"),
            (
                "sh: it ended with exit status: 1. See the log\nx. Y",
                "it ended with exit status: 1. See the log",
            ),
            (
                "shop: Catalog_А: 1C answered 500: An error. It is bad: no. Disk is full. Check the disk",
                "1C answered 500: no. Disk is full. Check the disk",
            ),
        ] {
            assert_eq!(ErrorText::new(text).in_short(), short);
        }
    }

    #[test]
    fn values_are_left_out_and_names_stay() {
        for (text, told, remedy) in [
            (r#"a.sql: bad integer: "ООО "Роза". Иванов""#, r#"a.sql: bad integer: "…""#, None),
            (r#"bad integer: "J. Smith". Correct it"#, r#"bad integer: "…""#, Some("Correct it")),
            (r#"bad: "OOO "Rosa. Ltd"". Correct it"#, r#"bad: "…""#, Some("Correct it")),
            (r#"bad: "5" pipe. Steel". Correct it"#, r#"bad: "…""#, Some("Correct it")),
            ("bad: 'J. Smith' as Int8. Correct it", r#"bad: "…" as Int8"#, Some("Correct it")),
            ("bad: \"J. Smith\nLondon\". Correct it", r#"bad: "…""#, None),
            (r#"near "(". Set `a = "b"`"#, r#"near "…""#, Some(r#"Set `a = "b"`"#)),
            (
                "whether InformationRegister_Ц(J. Smith) is gone (1C answered 400: x). Run `onecdc load`",
                "whether InformationRegister_Ц(…) is gone (1C answered 400",
                Some("Run `onecdc load`"),
            ),
            (r#"column "x" is not 1C's"#, r#"column "x" is not 1C's"#, None),
            ("cannot parse 'Иванов", r#"cannot parse "…""#, None),
            (
                "InformationRegister_Ц(Иванов (ИП), 1): it is gone",
                "InformationRegister_Ц(…): it is gone",
                None,
            ),
            (
                "1C answered 500, code -1: Bad. Smith owes. Check that",
                "1C answered 500, code -1",
                Some("Check that"),
            ),
            ("1C answered 403: Идёт обновление", "1C answered 403: Идёт обновление", None),
            ("it failed\nИванов", "it failed", None),
        ] {
            let text = ErrorText::new(text);
            assert_eq!((text.chain_without_values().as_str(), text.remedy), (told, remedy));
        }
    }
}
