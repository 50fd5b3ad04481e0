//! The grammar of batches and queries.

use super::cursor::{Cursor, Expected};
use super::tokens::Token;
use super::tree::*;
use super::words::Word;
use crate::language::mistake::Result;

impl Cursor {
    pub(super) fn batch(mut self) -> Result<Batch> {
        let mut statements = Vec::new();
        loop {
            while self.take(";") {}
            if *self.ahead(0) == Token::End && !statements.is_empty() {
                return Ok(Batch { statements, parameters: self.parameters });
            }
            statements.push(match self.take(Word::Drop) {
                true => Statement::Drop(self.temporary_name()?),
                false => Statement::Query(self.query()?),
            });
            if self.sees(Word::Select) {
                return self.unexpected("`;` or `ОБЪЕДИНИТЬ`");
            } else if !self.sees(";") {
                self.expect_end()?;
            }
        }
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.deeper(|this| {
            let mut selects = vec![this.select()?];
            while this.take(Word::Union) {
                let merges_duplicates = !this.take(Word::All);
                selects.push(Select { merges_duplicates, ..this.select()? });
            }
            let mut query =
                Query { selects, order: Vec::new(), is_auto_ordered: false, totals: None };
            while this.closing_clause(&mut query)? {}
            Ok(query)
        })
    }

    /// 1C takes these in more than one order.
    fn closing_clause(&mut self, query: &mut Query) -> Result<bool> {
        if query.order.is_empty() && self.take_both(Word::Order, Word::By) {
            query.order = self.list(Self::order)?;
        } else if self.take(Word::AutoOrder) {
            query.is_auto_ordered = true;
        } else if query.totals.is_none() && self.sees(Word::Totals) {
            query.totals = Some(self.totals()?);
        } else if self.take_both(Word::Index, Word::By) {
            self.take(Word::Sets);
            self.list(Self::index)?;
        } else if self.sees("{") && !Word::Where.is(self.ahead(1)) {
            self.skip_braces()?;
        } else {
            return self.locking();
        }
        Ok(true)
    }

    /// An index changes no result.
    fn index(&mut self) -> Result<()> {
        match self.sees("(") {
            true => drop(self.deeper(|this| this.in_brackets(|it| it.list(Self::index)))?),
            false => drop(self.expression()?),
        }
        self.take(Word::Unique);
        Ok(())
    }

    /// `ДЛЯ ИЗМЕНЕНИЯ` changes no result either.
    fn locking(&mut self) -> Result<bool> {
        if !self.take_both(Word::For, Word::Update) {
            return Ok(false);
        }
        self.take(Word::Of);
        while self.sees_alias() {
            self.path()?;
            self.take(",");
        }
        Ok(true)
    }

    fn select(&mut self) -> Result<Select> {
        let mut select = Select { at: self.at(), ..Select::default() };
        self.expect(Word::Select)?;
        loop {
            if self.take(Word::Distinct) {
                select.is_distinct = true;
            } else if self.sees(Word::Top)
                && matches!(self.ahead(1), Token::Number(_) | Token::Parameter(_))
            {
                self.advance();
                select.top = Some(self.whole_number()?);
            } else if !self.take(Word::Allowed) {
                break;
            }
        }
        select.items = self.list(Self::item)?;
        self.braces(&mut select)?;
        let appends = self.take(Word::Add);
        if appends || self.take(Word::Into) {
            select.into = Some(Destination { table: self.temporary_name()?, appends });
        }
        self.braces(&mut select)?;
        if self.take(Word::From) {
            select.from = self.list(Self::joined)?;
        }
        self.braces(&mut select)?;
        select.filter = self.take(Word::Where).then(|| self.expression()).transpose()?;
        self.braces(&mut select)?;
        if self.take_both(Word::Group, Word::By) {
            select.groups = self.groups()?;
        }
        select.having = self.take(Word::Having).then(|| self.expression()).transpose()?;
        self.braces(&mut select)?;
        self.locking()?;
        Ok(select)
    }

    fn groups(&mut self) -> Result<Vec<Expression>> {
        let at = self.at();
        if !self.take_both(Word::Grouping, Word::Sets) {
            return self.list(Self::expression);
        }
        let set = |this: &mut Self| if this.take_both("(", ")") { Ok(()) } else { this.index() };
        self.in_brackets(|this| this.list(set))?;
        Ok(vec![Expression::new(at, Form::Unsupported("ГРУППИРУЮЩИМ НАБОРАМ"))])
    }

    fn temporary_name(&mut self) -> Result<Name> {
        let path = self.path()?;
        Ok(Name::new(dotted(&path), path[0].at))
    }

    pub(super) fn item(&mut self) -> Result<Item> {
        let at = self.at();
        let is_step = |step: &usize| {
            matches!(self.ahead(2 * step), Token::Name(..)) && ".".is(self.ahead(2 * step + 1))
        };
        let steps = (0..).take_while(is_step).count();
        if !"*".is(self.ahead(2 * steps)) {
            return Ok(Item::Field(self.expression()?, self.alias()?));
        }
        let path = if steps == 0 { Vec::new() } else { self.path()? };
        self.take(".");
        self.advance();
        Ok(Item::All(path, at))
    }

    fn sees_alias(&self) -> bool {
        matches!(self.ahead(0), Token::Name(..)) && !self.word().is_some_and(Word::follows_a_value)
    }

    fn alias(&mut self) -> Result<Option<Name>> {
        (self.take(Word::As) || self.sees_alias()).then(|| self.name()).transpose()
    }

    fn joined(&mut self) -> Result<Joined> {
        self.deeper(|this| {
            let mut joined = match this.sees("(") && !Word::Select.is(this.ahead(1)) {
                true => this.in_brackets(Self::joined)?,
                false => Joined { table: this.table()?, alias: None, joins: Vec::new() },
            };
            if joined.alias.is_none() && joined.joins.is_empty() {
                joined.alias = this.alias()?;
            }
            loop {
                let is_braced =
                    this.sees("{") && join_kind(this.ahead(1)).is_some() && this.take("{");
                let before = joined.joins.len();
                while let Some(join) = this.join(is_braced)? {
                    joined.joins.push(join);
                }
                if is_braced {
                    this.expect("}")?;
                } else if joined.joins.len() == before {
                    return Ok(joined);
                }
            }
        })
    }

    fn join(&mut self, is_braced: bool) -> Result<Option<Join>> {
        let Some(kind) = join_kind(self.ahead(0)) else { return Ok(None) };
        if !self.take(Word::Join) {
            self.advance();
            self.take(Word::Outer);
            self.expect(Word::Join)?;
        }
        let right = self.joined()?;
        self.expect(Word::By)?;
        Ok(Some(Join { kind, right, condition: self.expression()?, is_braced }))
    }

    fn table(&mut self) -> Result<Table> {
        if self.sees("(") {
            return self.in_brackets(Self::query).map(|query| Table::Nested(Box::new(query)));
        }
        if let Token::Parameter(name) = self.ahead(0).clone() {
            self.advance();
            return Ok(Table::Parameter(name));
        }
        if self.word().is_some_and(Word::is_reserved) {
            return self.unexpected("a table");
        }
        let path = self.path()?;
        let arguments = |this: &mut Self| this.in_brackets(|it| it.list(Self::argument));
        Ok(Table::Named(path, if self.sees("(") { arguments(self)? } else { Vec::new() }))
    }

    fn argument(&mut self) -> Result<Argument> {
        let mut argument = Argument { at: self.at(), ..Argument::default() };
        while !self.sees(",") && !self.sees(")") {
            if self.take("{") {
                argument.braced.extend(self.rest_of_braces()?);
            } else if argument.plain.is_none() {
                argument.plain = Some(self.expression()?);
                // The order of ДвиженияССубконто.
                if self.take(Word::Desc) || self.take(Word::Asc) {
                    argument.plain = Some(Expression::new(
                        argument.at,
                        Form::Unsupported("an order as an argument"),
                    ));
                }
            } else {
                break;
            }
        }
        Ok(argument)
    }

    fn braces(&mut self, select: &mut Select) -> Result<()> {
        while self.sees("{") {
            match self.take_both("{", Word::Where) {
                true => select.braced_filters.extend(self.rest_of_braces()?),
                false => self.skip_braces()?,
            }
        }
        Ok(())
    }

    /// Those of a list that have parameters. The others only offer a field to a report's user.
    fn rest_of_braces(&mut self) -> Result<Vec<Braced>> {
        let all = self.list(|this| {
            let known = this.parameters.len();
            let expression = this.offered()?;
            let parameters = this.parameters[known..].to_vec();
            let is_field =
                this.alias()?.is_some() && !matches!(*expression.form, Form::Parameter(_));
            Ok((!is_field && !parameters.is_empty()).then_some(Braced { expression, parameters }))
        })?;
        self.expect("}").map(|()| all.into_iter().flatten().collect())
    }

    /// An expression, with the `.*` that offers its own fields too.
    fn offered(&mut self) -> Result<Expression> {
        let expression = self.expression()?;
        self.take_both(".", "*");
        Ok(expression)
    }

    fn skip_braces(&mut self) -> Result<()> {
        let (at, mut depth) = (self.at(), 0_usize);
        loop {
            match self.advance() {
                Token::Sign("{") => depth += 1,
                Token::Sign("}") if depth == 1 => return Ok(()),
                Token::Sign("}") => depth -= 1,
                Token::End => return at.wrong("this brace is not closed"),
                _ => {}
            }
        }
    }

    fn order(&mut self) -> Result<Order> {
        let mut expression = self.expression()?;
        if self.sees(Word::Hierarchy) {
            expression = Expression::new(self.at(), Form::Unsupported("УПОРЯДОЧИТЬ ПО … ИЕРАРХИЯ"));
            self.advance();
        }
        let is_descending = !self.take(Word::Asc) && self.take(Word::Desc);
        Ok(Order { expression, is_descending })
    }

    fn totals(&mut self) -> Result<Totals> {
        let mut totals =
            Totals { at: self.at(), fields: Vec::new(), has_overall: false, levels: Vec::new() };
        self.advance();
        if !self.sees(Word::By) {
            totals.fields = self.list(|this| Ok((this.expression()?, this.alias()?)))?;
        }
        self.expect(Word::By)?;
        totals.has_overall = self.take(Word::Overall);
        if !totals.has_overall || self.take(",") || self.sees_alias() {
            totals.levels = self.list(Self::level)?;
        }
        Ok(totals)
    }

    fn level(&mut self) -> Result<Level> {
        let expression = self.expression()?;
        let has_items = !self.take_both(Word::Only, Word::Hierarchy);
        let has_folders = !has_items || self.take(Word::Hierarchy);
        // It adds no row to a flat result.
        if self.take(Word::Periods) {
            self.in_brackets(|this| this.list(Self::argument))?;
        }
        Ok(Level { expression, alias: self.alias()?, has_folders, has_items })
    }
}

fn join_kind(token: &Token) -> Option<JoinKind> {
    let Token::Name(_, Some(word)) = token else { return None };
    match word {
        Word::Join | Word::Inner => Some(JoinKind::Inner),
        Word::Left => Some(JoinKind::Left),
        Word::Right => Some(JoinKind::Right),
        Word::Full => Some(JoinKind::Full),
        _ => None,
    }
}
