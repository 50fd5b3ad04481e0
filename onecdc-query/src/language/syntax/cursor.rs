//! The parser's place among the tokens, and its limits.

use super::tokens::Token;
use super::{Name, Word};
use crate::language::mistake::{Position, Result};

/// How deep brackets, queries, joins and `ВЫБОР` may nest. The stack must hold it.
const MAX_DEPTH: usize = 64;
/// The most names in one path.
const MAX_PATH: usize = 16;

pub(super) struct Cursor {
    tokens: Vec<(Token, Position)>,
    next: usize,
    depth: usize,
    /// The parameters that it has passed.
    pub(super) parameters: Vec<Name>,
}

/// A word or a sign.
pub(super) trait Expected: Copy + std::fmt::Display {
    fn is(self, token: &Token) -> bool;
}

impl Expected for Word {
    fn is(self, token: &Token) -> bool {
        matches!(token, Token::Name(_, Some(word)) if *word == self)
    }
}

impl Expected for &str {
    fn is(self, token: &Token) -> bool {
        matches!(token, Token::Sign(sign) if *sign == self)
    }
}

impl Cursor {
    pub(super) fn new(tokens: Vec<(Token, Position)>) -> Self {
        Self { tokens, next: 0, depth: 0, parameters: Vec::new() }
    }

    pub(super) fn at(&self) -> Position {
        self.tokens.get(self.next).or(self.tokens.last()).map(|it| it.1).unwrap_or_default()
    }

    pub(super) fn ahead(&self, count: usize) -> &Token {
        self.tokens.get(self.next + count).map_or(&Token::End, |it| &it.0)
    }

    /// The next word, unless a dot after it shows that it is a name.
    pub(super) fn word(&self) -> Option<Word> {
        match self.ahead(0) {
            Token::Name(_, word) if !".".is(self.ahead(1)) => *word,
            _ => None,
        }
    }

    pub(super) fn advance(&mut self) -> Token {
        let token = self.ahead(0).clone();
        if let Token::Parameter(name) = &token {
            self.parameters.push(name.clone());
        }
        self.next += 1;
        token
    }

    pub(super) fn sees(&self, expected: impl Expected) -> bool {
        let is_name = matches!(self.ahead(0), Token::Name(..)) && self.word().is_none();
        expected.is(self.ahead(0)) && !is_name
    }

    pub(super) fn take(&mut self, expected: impl Expected) -> bool {
        let is_there = self.sees(expected);
        self.next += usize::from(is_there);
        is_there
    }

    pub(super) fn take_both(&mut self, first: impl Expected, second: impl Expected) -> bool {
        let are_there = first.is(self.ahead(0)) && second.is(self.ahead(1));
        self.next += 2 * usize::from(are_there);
        are_there
    }

    pub(super) fn take_sign(&mut self, signs: &[&'static str]) -> Option<&'static str> {
        signs.iter().copied().find(|sign| self.take(*sign))
    }

    pub(super) fn expect(&mut self, expected: impl Expected) -> Result<()> {
        if self.take(expected) { Ok(()) } else { self.unexpected(&format!("`{expected}`")) }
    }

    pub(super) fn expect_end(&self) -> Result<()> {
        if *self.ahead(0) == Token::End { Ok(()) } else { self.unexpected("the end of the query") }
    }

    pub(super) fn unexpected<T>(&self, expected: &str) -> Result<T> {
        let found = match self.ahead(0) {
            Token::Name(name, _) => format!("`{name}`"),
            Token::Parameter(name) => format!("`&{name}`"),
            Token::Number(digits) => format!("`{digits}`"),
            Token::Text(_) => "text in quotes".to_owned(),
            Token::Sign(sign) => format!("`{sign}`"),
            Token::End => "the end of the query".to_owned(),
        };
        let mistake = self.at().mistake(format!("expected {expected}, found {found}"));
        // A misspelt keyword is often taken for an alias, and the mistake shows one token later.
        let near = [self.next, self.next.saturating_sub(1)].map(|at| self.tokens.get(at));
        let misspelt = near.into_iter().flatten().find_map(|(token, _)| {
            let Token::Name(name, None) = token else { return None };
            let typed = name.text.to_uppercase();
            let is_near =
                |word: &&str| word.chars().count() > 2 && strsim::osa_distance(word, &typed) == 1;
            Word::all_spellings().find(is_near)
        });
        Err(mistake.suggesting("", misspelt))
    }

    pub(super) fn name(&mut self) -> Result<Name> {
        let Token::Name(name, _) = self.ahead(0).clone() else { return self.unexpected("a name") };
        self.next += 1;
        Ok(name)
    }

    /// Names with dots between them. It stops before `.*` and `.(`.
    pub(super) fn path(&mut self) -> Result<Vec<Name>> {
        let mut path = vec![self.name()?];
        while self.sees(".") && !"*".is(self.ahead(1)) && !"(".is(self.ahead(1)) {
            if path.len() == MAX_PATH {
                return self
                    .at()
                    .wrong(format!("a path is longer than the limit of {MAX_PATH} names"));
            }
            self.next += 1;
            path.push(self.name()?);
        }
        Ok(path)
    }

    pub(super) fn whole_number(&mut self) -> Result<u64> {
        let number = match self.ahead(0) {
            Token::Number(digits) => digits.parse::<i64>().ok(),
            _ => None,
        };
        let Some(number) = number else { return self.unexpected("a whole number") };
        self.next += 1;
        Ok(number.unsigned_abs())
    }

    /// One or more, with commas between them.
    pub(super) fn list<T>(
        &mut self,
        mut one: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = vec![one(self)?];
        while self.take(",") {
            all.push(one(self)?);
        }
        Ok(all)
    }

    pub(super) fn in_brackets<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect("(")?;
        let inside = inside(self)?;
        self.expect(")").map(|()| inside)
    }

    pub(super) fn deeper<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return self
                .at()
                .wrong(format!("the query is nested deeper than the limit of {MAX_DEPTH} levels"));
        }
        self.depth += 1;
        let part = part(self);
        self.depth -= 1;
        part
    }
}
