//! The grammar of expressions, from the loosest operator to the tightest.

use super::cursor::{Cursor, Expected};
use super::tokens::Token;
use super::{Expression, Form, Name, Set, Word};
use crate::language::mistake::Result;

/// The most terms in one sum or product: PostgreSQL nests them.
const MAX_TERMS: usize = 500;

impl Cursor {
    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.deeper(|this| {
            this.joined_by(Word::Or, Form::Or, |this| {
                this.joined_by(Word::And, Form::And, Self::negation)
            })
        })
    }

    fn joined_by(
        &mut self,
        word: Word,
        form: fn(Vec<Expression>) -> Form,
        operand: fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let (at, mut operands) = (self.at(), vec![operand(self)?]);
        while self.take(word) {
            operands.push(operand(self)?);
        }
        Ok(if operands.len() == 1 {
            operands.remove(0)
        } else {
            Expression::new(at, form(operands))
        })
    }

    fn negation(&mut self) -> Result<Expression> {
        let at = self.at();
        match self.take(Word::Not) {
            true => Ok(Expression::new(at, Form::Not(self.deeper(Self::negation)?))),
            false => self.sum().and_then(|value| self.test_of(value)),
        }
    }

    /// `value` itself, unless a comparison or another test follows.
    fn test_of(&mut self, value: Expression) -> Result<Expression> {
        let at = self.at();
        let mut is_negated = self.take(Word::Not);
        let form = if self.take(Word::In) {
            let is_hierarchy = self.take(Word::Hierarchy);
            Form::In { value, is_hierarchy, set: self.in_brackets(Self::set)? }
        } else if self.take(Word::Between) {
            let low = self.sum()?;
            self.expect(Word::And)?;
            Form::Between(value, low, self.sum()?)
        } else if self.take(Word::Like) {
            let pattern = self.sum()?;
            let escape = self.take(Word::Escape).then(|| self.sum()).transpose()?;
            Form::Like { text: value, pattern, escape }
        } else if self.sees(Word::Refs) && ".".is(self.ahead(2)) {
            self.advance();
            Form::Refs(value, self.path()?)
        } else if is_negated {
            return self.unexpected("`В`, `МЕЖДУ` or `ПОДОБНО`");
        } else if self.take(Word::Is) {
            is_negated = self.take(Word::Not);
            self.expect(Word::Null)?;
            Form::IsNull(value)
        } else if let Some(sign) = self.take_sign(&["=", "<>", "<", "<=", ">", ">="]) {
            let right = if self.sees(Word::Not) { self.negation()? } else { self.sum()? };
            Form::Compare(value, sign, right)
        } else {
            return Ok(value);
        };
        let test = Expression::new(at, form);
        let test = if is_negated { Expression::new(at, Form::Not(test)) } else { test };
        self.deeper(|this| this.test_of(test))
    }

    fn set(&mut self) -> Result<Set> {
        match self.sees(Word::Select) {
            true => self.query().map(Set::Query),
            false => self.list(Self::expression).map(Set::List),
        }
    }

    fn sum(&mut self) -> Result<Expression> {
        self.arithmetic(&["+", "-"], |this| this.arithmetic(&["*", "/"], Self::signed))
    }

    fn arithmetic(
        &mut self,
        signs: &[&'static str],
        operand: fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let (at, first, mut rest) = (self.at(), operand(self)?, Vec::new());
        while let Some(sign) = self.take_sign(signs) {
            if rest.len() + 1 == MAX_TERMS {
                return at.wrong(format!(
                    "a sum or product has more than the limit of {MAX_TERMS} terms"
                ));
            }
            rest.push((sign, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::new(at, Form::Arithmetic(first, rest)) })
    }

    fn signed(&mut self) -> Result<Expression> {
        let at = self.at();
        match self.take_sign(&["-", "+"]) {
            Some("-") => Ok(Expression::new(at, Form::Negative(self.deeper(Self::signed)?))),
            Some(_) => self.deeper(Self::signed),
            None => {
                let value = Expression::new(at, self.operand()?);
                match !"*".is(self.ahead(1)) && self.take(".") {
                    true => Ok(Expression::new(at, Form::Dots(value, self.path()?))),
                    false => Ok(value),
                }
            }
        }
    }

    fn operand(&mut self) -> Result<Form> {
        let form = match (self.ahead(0), self.word()) {
            (Token::Number(digits), _) => Form::Number(digits.clone()),
            (Token::Text(text), _) => Form::Text(text.clone()),
            (Token::Parameter(name), _) => Form::Parameter(name.clone()),
            (Token::Sign("("), _) => return self.in_brackets(Self::bracketed),
            (_, Some(Word::Null)) => Form::Null,
            (_, Some(Word::Undefined)) => Form::Undefined,
            (_, Some(word @ (Word::True | Word::False))) => Form::Boolean(word == Word::True),
            (_, Some(Word::Case)) => return self.case(),
            (Token::Name(..), word) if !word.is_some_and(Word::is_reserved) => return self.named(),
            _ => return self.unexpected("a value"),
        };
        self.advance();
        Ok(form)
    }

    fn bracketed(&mut self) -> Result<Form> {
        Ok(match self.set()? {
            Set::Query(query) => Form::Query(query),
            Set::List(mut values) if values.len() == 1 => *values.remove(0).form,
            Set::List(values) => Form::Tuple(values),
        })
    }

    fn case(&mut self) -> Result<Form> {
        self.advance();
        let subject = (!self.sees(Word::When)).then(|| self.expression()).transpose()?;
        let mut branches = Vec::new();
        while branches.is_empty() || self.sees(Word::When) {
            self.expect(Word::When)?;
            let when = self.expression()?;
            self.expect(Word::Then)?;
            branches.push((when, self.expression()?));
        }
        let otherwise = self.take(Word::Else).then(|| self.expression()).transpose()?;
        // A dot may follow, so it is not `expect`.
        if !Word::End.is(self.ahead(0)) {
            return self.unexpected("`КОГДА`, `ИНАЧЕ` or `КОНЕЦ`");
        }
        self.advance();
        Ok(Form::Case { subject, branches, otherwise })
    }

    fn named(&mut self) -> Result<Form> {
        let mut path = self.path()?;
        if self.take_both(".", "(") {
            let is_empty_table = path[0].word() == Some(Word::EmptyTable);
            let items =
                self.list(|this| match is_empty_table && (this.sees(",") || this.sees(")")) {
                    true => Ok(None),
                    false => this.item().map(Some),
                })?;
            self.expect(")")?;
            return Ok(match is_empty_table {
                true => Form::Unsupported("ПУСТАЯТАБЛИЦА"),
                false => Form::Section(path, items.into_iter().flatten().collect()),
            });
        }
        match path.len() == 1 && self.sees("(") {
            true => self.in_brackets(|this| this.call(path.remove(0))),
            false => Ok(Form::Path(path)),
        }
    }

    fn call(&mut self, name: Name) -> Result<Form> {
        Ok(match name.word() {
            Some(Word::Value) => Form::Predefined(self.path()?),
            Some(Word::Type) => Form::Type(self.path()?),
            Some(Word::Cast) => {
                let value = self.expression()?;
                self.expect(Word::As)?;
                let target = self.path()?;
                let sizes = |this: &mut Self| this.in_brackets(|it| it.list(Self::whole_number));
                let sizes = if self.sees("(") { sizes(self)? } else { Vec::new() };
                Form::Cast(value, target, sizes)
            }
            Some(function) if function.is_aggregate() => {
                let is_distinct = self.take(Word::Distinct);
                let counts_rows = function == Word::Count && self.take("*");
                let argument = (!counts_rows).then(|| self.expression()).transpose()?;
                Form::Aggregate { function, is_distinct, argument }
            }
            _ if self.sees(")") => Form::Call(name, Vec::new()),
            _ => Form::Call(name, self.list(Self::expression)?),
        })
    }
}
