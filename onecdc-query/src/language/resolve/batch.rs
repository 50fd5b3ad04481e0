//! A batch is one statement, in which each temporary table is a `WITH` query.

use onecdc_core::Column;

use super::Compiler;
use super::plan::{Plan, Rows};
use crate::language::compiled::Compiled;
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Batch, Destination, Name, Statement};
use crate::language::value::Value;
use crate::sql::identifier;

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
            let plan = self.query(query, into.is_none())?;
            at = query.selects[0].at;
            match into {
                Some(into) => self.store(plan, into)?,
                None => result = Some(plan),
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
        let with =
            Vec::from_iter(self.with.iter().map(|(name, sql)| format!("{name} as (\n{sql}\n)")));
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
        })
    }

    /// The same rows, computed once however often they are read.
    pub(super) fn shared(&mut self, rows: Rows) -> Rows {
        let name = self.new_alias();
        let sql = format!("select * from {name}");
        self.with.push((name, rows.sql));
        Rows { sql, ..rows }
    }

    fn store(&mut self, plan: Plan, Destination { table, appends }: &Destination) -> Result<()> {
        let mut plans = vec![plan];
        if *appends {
            let (_, earlier) = self.take_temporary(table)?;
            if earlier.values.len() != plans[0].values.len() {
                return table.at.wrong(format!("{table} has {} fields", earlier.values.len()));
            }
            plans.insert(0, earlier.plan(&self.new_alias()));
        } else if self.temporary_tables.contains_key(&table.key) {
            return table.at.wrong(format!("the table {table} exists already"));
        }
        let rows = self.shared(Plan::union(plans));
        let name = self.with.last().map(|it| it.0.clone()).unwrap_or_default();
        self.temporary_tables.insert(table.key.clone(), (name, rows));
        Ok(())
    }

    fn take_temporary(&mut self, name: &Name) -> Result<(String, Rows)> {
        self.temporary_tables.remove(&name.key).ok_or_else(|| self.no_such_temporary(name))
    }

    pub(super) fn no_such_temporary(&self, name: &Name) -> crate::language::mistake::Mistake {
        let problem = format!("no earlier query of this batch makes a table {name}");
        name.at.mistake(problem).suggesting(&name.text, self.temporary_tables.keys())
    }
}
