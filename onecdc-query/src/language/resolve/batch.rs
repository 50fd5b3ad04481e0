//! A batch is one statement, in which each temporary table is a `WITH` query.

use onecdc_core::Column;

use super::Compiler;
use super::plan::{Plan, Rows};
use crate::language::compiled::Compiled;
use crate::language::mistake::{Mistake, Position, Result};
use crate::language::syntax::{Batch, Destination, Form, Item, Name, Query, Statement, Word};
use crate::language::value::Value;
use crate::sql::identifier;

/// PostgreSQL pastes a subquery's expression wherever its column is named, so a chain of them
/// multiplies it. Past this many copies a subquery is materialized, which ends the chain.
const MAX_COPIES: usize = 1000;

pub(super) struct Temporary {
    /// That of its `WITH` query.
    pub(super) name: String,
    pub(super) rows: Rows,
    pub(super) copies: usize,
}

impl Compiler<'_> {
    pub(super) fn batch(mut self, batch: &Batch) -> Result<Compiled> {
        self.refuse_misspelt_parameters(&batch.parameters)?;
        let (mut result, mut at) = (None::<Plan>, Position { line: 1, column: 1 });
        for statement in &batch.statements {
            let query = match statement {
                Statement::Query(query) => query,
                Statement::Drop(name) => {
                    self.take_temporary(name)?;
                    continue;
                }
            };
            // Only the last result is read, but PostgreSQL checks them all.
            if let Some(earlier) = result.take() {
                self.shared(earlier.rows());
            }
            let into = &query.selects[0].into;
            (at, self.copies) = (query.selects[0].at, 1);
            match into {
                Some(into) => self.store(query, into)?,
                None => result = Some(self.query(query, true)?),
            }
        }
        let last = batch.statements.iter().rev().find_map(|statement| match statement {
            Statement::Query(query) => query.selects[0].into.as_ref(),
            Statement::Drop(_) => None,
        });
        let result = match (result, last.and(self.with.last())) {
            (Some(result), _) => result,
            // As in 1C, a query that fills a table tells how many rows that has.
            (None, Some((table, _))) => Plan {
                names: vec![crate::Name::new("Количество", "Count")],
                values: vec![Value::number("count(*)")],
                rest: format!(" from {table}"),
            },
            (None, None) => return at.wrong("the batch has no query"),
        };
        self.finish(result, at)
    }

    fn finish(mut self, result: Plan, at: Position) -> Result<Compiled> {
        let (mut items, mut columns) = (Vec::new(), Vec::new());
        for (name, value) in result.names.iter().zip(&result.values) {
            let (sql, kind) = value.shown();
            items.push(format!("{sql} as {}", identifier(&name.russian)));
            columns.push(Column::new(&name.russian, kind.column_type()));
        }
        let with = Vec::from_iter(self.with.iter().map(|(name, sql)| format!("{name} as {sql}")));
        let with =
            if with.is_empty() { String::new() } else { format!("with {}\n", with.join(", ")) };
        let sql = format!("{with}select {}{}", items.join(",\n    "), result.rest);
        self.count_bytes(sql.len(), at)?;
        Ok(Compiled {
            sql,
            parameters: self.bound,
            columns,
            objects: self.objects.into_iter().collect(),
            reads: self.reads.into_iter().collect(),
            not_replicated: self.not_replicated.into_iter().collect(),
            preconditions: self.preconditions,
            warnings: self.warnings,
        })
    }

    /// The same rows, computed once however often they are read.
    pub(super) fn shared(&mut self, rows: Rows) -> Rows {
        self.with_query(rows, "")
    }

    fn with_query(&mut self, rows: Rows, manner: &str) -> Rows {
        let name = self.new_alias();
        let sql = format!("select * from {name}");
        self.with.push((name, format!("{manner}(\n{}\n)", rows.sql)));
        Rows { sql, ..rows }
    }

    /// Counts the copies that these rows add. If there are too many, gives the rows materialized.
    fn materialized_if_copied(&mut self, rows: &Rows) -> Option<Rows> {
        self.copies = self.copies.saturating_mul(rows.most_mentions());
        (self.copies > MAX_COPIES).then(|| {
            self.copies = 1;
            self.with_query(rows.clone(), "materialized ")
        })
    }

    /// A query in `ИЗ`. It cannot see the enclosing one.
    pub(super) fn nested_table(&mut self, query: &Query) -> Result<Rows> {
        let of_others = std::mem::replace(&mut self.copies, 1);
        let rows = self.apart(|this| this.subquery(query))?.rows();
        let rows = self.materialized_if_copied(&rows).unwrap_or(rows);
        self.copies = self.copies.max(of_others);
        Ok(rows)
    }

    /// `АВТОНОМЕРЗАПИСИ()` counts the rows as they enter the table: after `РАЗЛИЧНЫЕ`, the order
    /// and `ПЕРВЫЕ`.
    fn numbered(&mut self, query: &Query) -> Result<Plan> {
        let (mut query, mut counters) = (query.clone(), Vec::new());
        if let [select] = &mut query.selects[..] {
            for item in &mut select.items {
                if let Item::Field(value, alias) = item
                    && let Form::Call(name, arguments) = &*value.form
                    && name.word() == Some(Word::RecordNumber)
                    && arguments.is_empty()
                {
                    counters.push(alias.get_or_insert_with(|| name.clone()).text.clone());
                    *value.form = Form::Null;
                    // Only a query with a limit keeps its order.
                    select.top.get_or_insert(i64::MAX.unsigned_abs());
                }
            }
        }
        let plan = self.query(&query, false)?;
        if counters.is_empty() {
            return Ok(plan);
        }
        let mut plan = plan.rows().plan(&self.new_alias());
        for (name, value) in plan.names.iter().zip(&mut plan.values) {
            if counters.contains(&name.russian) {
                *value = Value::number("row_number() over ()");
            }
        }
        Ok(plan)
    }

    fn store(&mut self, query: &Query, Destination { table, appends }: &Destination) -> Result<()> {
        let mut plans =
            vec![if *appends { self.query(query, false)? } else { self.numbered(query)? }];
        if *appends {
            let Temporary { rows: earlier, copies, .. } = self.take_temporary(table)?;
            self.copies = self.copies.max(copies);
            if earlier.values.len() != plans[0].values.len() {
                return table.at.wrong(format!("{table} has {} fields", earlier.values.len()));
            }
            plans.insert(0, earlier.plan(&self.new_alias()));
        } else if self.temporary_tables.contains_key(&table.key) {
            return table.at.wrong(format!("the table {table} exists already"));
        }
        let rows = Plan::union(plans);
        let rows = self.materialized_if_copied(&rows).unwrap_or_else(|| self.shared(rows));
        let name = self.with.last().map(|it| it.0.clone()).unwrap_or_default();
        self.temporary_tables
            .insert(table.key.clone(), Temporary { name, rows, copies: self.copies });
        Ok(())
    }

    fn take_temporary(&mut self, name: &Name) -> Result<Temporary> {
        self.temporary_tables.remove(&name.key).ok_or_else(|| self.no_such_temporary(name))
    }

    pub(super) fn no_such_temporary(&self, name: &Name) -> Mistake {
        let problem = format!("no earlier query of this batch makes a table {name}");
        name.at.mistake(problem).suggesting(&name.text, self.temporary_tables.keys())
    }
}
