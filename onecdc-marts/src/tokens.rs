//! SQL as a flat list of tokens, cut by PostgreSQL's lexical rules. It has no grammar, so whatever
//! the server accepts can be read.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// A keyword, an unquoted name or a number.
    Word,
    QuotedName,
    Text,
    LineComment,
    BlockComment,
    /// Any other single character.
    Mark,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'a> {
    pub(crate) class: Class,
    pub(crate) text: &'a str,
    pub(crate) start: usize,
    /// How many brackets are open around it. A bracket is outside itself.
    pub(crate) depth: usize,
}

/// Where the text cannot be SQL, and why.
pub(crate) type Flaw = (usize, &'static str);

/// Consecutive tokens of one text.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Phrase<'a> {
    source: &'a str,
    pub(crate) tokens: &'a [Token<'a>],
}

pub(crate) fn tokenize(source: &str) -> Result<Vec<Token<'_>>, Flaw> {
    let (mut tokens, mut open) = (Vec::new(), Vec::new());
    let mut rest = source.trim_ascii_start();
    while !rest.is_empty() {
        let start = source.len() - rest.len();
        let (class, length) = first_token(rest).map_err(|problem| (start, problem))?;
        let text = &rest[..length];
        if matches!(text, ")" | "]") {
            open.pop().ok_or((start, "this bracket closes nothing"))?;
        }
        tokens.push(Token { class, text, start, depth: open.len() });
        if matches!(text, "(" | "[") {
            open.push(start);
        }
        rest = rest[length..].trim_ascii_start();
    }
    open.pop().map_or(Ok(tokens), |start| Err((start, "this bracket is never closed")))
}

fn first_token(text: &str) -> Result<(Class, usize), &'static str> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii();
    let end = |is_inside: &dyn Fn(char) -> bool, from: usize| {
        text[from..].find(|c| !is_inside(c)).map_or(text.len(), |length| from + length)
    };
    let (class, length) = match text.as_bytes() {
        [b'-', b'-', ..] => (Class::LineComment, Some(end(&|c| c != '\n' && c != '\r', 0))),
        [b'/', b'*', ..] => (Class::BlockComment, comment_end(text.as_bytes())),
        [b'"', ..] => (Class::QuotedName, quote_end(text.as_bytes(), 0, false)),
        [b'\'', ..] => (Class::Text, quote_end(text.as_bytes(), 0, false)),
        [b'e' | b'E', b'\'', ..] => (Class::Text, quote_end(text.as_bytes(), 1, true)),
        [b'$', ..] if text[end(&is_in_name, 1)..].starts_with('$') => {
            let (tag, body) = text.split_at(end(&is_in_name, 1) + 1);
            (Class::Text, body.find(tag).map(|length| length + 2 * tag.len()))
        }
        _ if text.starts_with(is_in_name) => {
            (Class::Word, Some(end(&|c| is_in_name(c) || c == '$', 0)))
        }
        _ => (Class::Mark, Some(1)),
    };
    let unclosed = match class {
        Class::BlockComment => "this comment is never closed",
        _ => "this quote is never closed",
    };
    Ok((class, length.ok_or(unclosed)?))
}

fn quote_end(text: &[u8], opening: usize, has_escapes: bool) -> Option<usize> {
    let (quote, mut at) = (text[opening], opening + 1);
    loop {
        at += match *text.get(at)? {
            b'\\' if has_escapes => 2,
            byte if byte != quote => 1,
            _ if text.get(at + 1) == Some(&quote) => 2,
            _ => return Some(at + 1),
        };
    }
}

/// Comments nest.
fn comment_end(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match text.get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

impl Token<'_> {
    pub(crate) fn is_comment(&self) -> bool {
        matches!(self.class, Class::LineComment | Class::BlockComment)
    }

    /// The name that PostgreSQL would take it for.
    pub(crate) fn name(&self) -> Option<String> {
        match self.class {
            Class::Word => Some(self.text.to_ascii_lowercase()),
            Class::QuotedName => Some(self.text[1..self.text.len() - 1].replace("\"\"", "\"")),
            _ => None,
        }
    }

    /// In PostgreSQL's canonical text, where a name with a capital letter would be quoted.
    pub(crate) fn is_name(&self) -> bool {
        let is_other =
            self.text.starts_with(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit());
        self.class == Class::QuotedName || (self.class == Class::Word && !is_other)
    }

    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

impl<'a> Phrase<'a> {
    pub(crate) fn new(source: &'a str, tokens: &'a [Token<'a>]) -> Self {
        Self { source, tokens }
    }

    pub(crate) fn text(self) -> &'a str {
        let ends = self.tokens.first().zip(self.tokens.last());
        ends.map_or("", |(first, last)| &self.source[first.start..last.end()])
    }

    pub(crate) fn is_empty(self) -> bool {
        self.tokens.is_empty()
    }

    pub(crate) fn contains(self, word: &str) -> bool {
        self.tokens.iter().any(|token| token.text == word)
    }

    /// Takes these words off the front, if it begins with them.
    pub(crate) fn eat(&mut self, words: &str) -> bool {
        let rest = self.after(0, words);
        *self = rest.unwrap_or(*self);
        rest.is_some()
    }

    /// Takes the first token, if it is wanted.
    pub(crate) fn take_if(&mut self, is_wanted: impl Fn(&Token) -> bool) -> Option<Token<'a>> {
        let (first, rest) = self.tokens.split_first().filter(|(first, _)| is_wanted(first))?;
        self.tokens = rest;
        Some(*first)
    }

    /// Takes the parentheses at the front, and gives what is in them.
    pub(crate) fn take_group(&mut self) -> Option<Self> {
        let open = self.tokens.first().filter(|first| first.text == "(")?;
        let close = 1 + self.tokens[1..].iter().position(|token| token.depth == open.depth)?;
        let inside = self.slice(1..close);
        self.tokens = &self.tokens[close + 1..];
        Some(inside)
    }

    /// What is in the parentheses, if they enclose it all.
    pub(crate) fn inside(mut self) -> Option<Self> {
        self.take_group().filter(|_| self.is_empty())
    }

    /// What stands before and after the first of these words outside brackets.
    pub(crate) fn split_once(self, words: &str) -> Option<(Self, Self)> {
        let depth = self.tokens.first()?.depth;
        let mut outside = (0..self.tokens.len()).filter(|&at| self.tokens[at].depth == depth);
        outside.find_map(|at| Some((self.slice(0..at), self.after(at, words)?)))
    }

    pub(crate) fn split(mut self, words: &str) -> Vec<Self> {
        let mut parts = Vec::new();
        while let Some((part, rest)) = self.split_once(words) {
            parts.push(part);
            self = rest;
        }
        parts.extend(Some(self).filter(|last| !last.is_empty()));
        parts
    }

    /// Cuts off the clause that begins with these words, and gives the rest of it.
    pub(crate) fn cut_clause(&mut self, words: &str) -> Option<Self> {
        let (before, clause) = self.split_once(words)?;
        *self = before;
        Some(clause)
    }

    /// Cuts it at the earliest of these words outside brackets, and gives the rest, with that word.
    pub(crate) fn cut_at_any(&mut self, words: &[&str]) -> Option<Self> {
        let end =
            words.iter().filter_map(|word| Some(self.split_once(word)?.0.tokens.len())).min()?;
        let rest = self.skip(end);
        *self = self.slice(0..end);
        Some(rest)
    }

    /// Both names of every `a.b`.
    pub(crate) fn qualified_names(self) -> impl Iterator<Item = (String, String)> {
        let triples = self.tokens.windows(3).filter(|triple| triple[1].text == ".");
        triples.filter_map(|triple| triple[0].name().zip(triple[2].name()))
    }

    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        Self { tokens: &self.tokens[range], ..self }
    }

    pub(crate) fn skip(self, count: usize) -> Self {
        self.slice(count..self.tokens.len())
    }

    /// The text of one token, or nothing past either end.
    pub(crate) fn word(self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    /// What separates a token from the one before it.
    pub(crate) fn space_before(self, at: usize) -> &'static str {
        if at > 0 && self.tokens[at - 1].end() < self.tokens[at].start { " " } else { "" }
    }

    /// Whether it is a query in canonical text, and not an expression or a join.
    pub(crate) fn is_query(mut self) -> bool {
        ["SELECT", "WITH", "VALUES"].contains(&self.word(0))
            || (self.take_group().is_some()
                && ["UNION", "INTERSECT", "EXCEPT"].contains(&self.word(0)))
    }

    /// The query in the parentheses that open at this token.
    pub(crate) fn query_at(self, at: usize) -> Option<Self> {
        self.skip(at).take_group().filter(|inside| inside.is_query())
    }

    /// The place of the token after this one, or after the whole subquery that it opens.
    pub(crate) fn step_over(self, at: usize) -> usize {
        at + self.query_at(at).map_or(1, |inside| inside.tokens.len() + 2)
    }

    /// Without the parentheses around it, but with those of a subquery.
    pub(crate) fn bare(mut self) -> Self {
        while let Some(inside) = self.inside().filter(|inside| !inside.is_query()) {
            self = inside;
        }
        self
    }

    /// Also without the cast with which a `varchar` is compared.
    pub(crate) fn uncast(self) -> Self {
        let mut rest = self.bare();
        let inside = rest.take_group().filter(|_| rest.eat(": : text") && rest.is_empty());
        inside.unwrap_or(self).bare()
    }

    /// Both sides, if it is an equality.
    pub(crate) fn sides(self) -> Option<[Self; 2]> {
        let (left, right) = self.bare().split_once("=")?;
        let is_alone = self.bare().space_before(left.tokens.len()) == " "
            && !["ANY", "ALL", ">"].contains(&right.word(0));
        is_alone.then_some([left, right])
    }

    /// The conditions that `AND` joins.
    pub(crate) fn conjuncts(self) -> Vec<Self> {
        let (mut found, mut next) = (Vec::new(), vec![self]);
        while let Some(part) = next.pop() {
            match part.bare().split("AND") {
                several if several.len() > 1 => next.extend(several.into_iter().rev()),
                _ => found.push(part),
            }
        }
        found
    }

    fn after(self, mut at: usize, words: &str) -> Option<Self> {
        for word in words.split(' ') {
            self.tokens.get(at).filter(|token| token.text == word)?;
            at += 1;
        }
        Some(self.skip(at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_comments_hide_what_is_in_them() {
        let text = r#"a$1 'it''s (' E'\'(' "ё"")" $x$ $$ ; $x$ /* /* ) */ ' */ $1 -- ("#;
        let found: Vec<_> = tokenize(text).unwrap().iter().map(|token| token.text).collect();
        let expected = r#"a$1|'it''s ('|E'\'('|"ё"")"|$x$ $$ ; $x$|/* /* ) */ ' */|$|1|-- ("#;
        assert_eq!(found.join("|"), expected);
    }

    #[test]
    fn what_is_left_open_is_found() {
        for (text, at) in [("a 'b", 2), ("(a (b)", 0), ("a)", 1), ("a /*/", 2), (r"e'\", 0)] {
            assert_eq!(tokenize(text).unwrap_err().0, at, "{text}");
        }
    }

    #[test]
    fn a_phrase_splits_only_outside_brackets() {
        let text = "(a, b), f(c, d), ARRAY[1, 2]";
        let tokens = tokenize(text).unwrap();
        let parts = Phrase::new(text, &tokens).split(",");
        let texts: Vec<_> = parts.iter().map(|part| part.text()).collect();
        assert_eq!(texts, ["(a, b)", "f(c, d)", "ARRAY[1, 2]"]);
        assert_eq!(parts[0].inside().unwrap().text(), "a, b");
    }
}
