//! The selected columns that `ИТОГИ` does not treat as plain values.

use super::Compiler;
use super::paths::Located;
use super::source::Body;
use crate::language::mistake::Result;
use crate::language::syntax::{Expression, Form, Item, Name, Select, Word};
use crate::language::value::Value;

/// Columns go by their places.
#[derive(Default)]
pub(super) struct Roles {
    pub(super) balances: Vec<Balance>,
    /// Each presentation, and the column that it presents.
    pub(super) presentations: Vec<(usize, usize)>,
}

/// A balance that is split by period. Only the first or the last of a series can be added up.
pub(super) struct Balance {
    pub(super) column: usize,
    pub(super) is_opening: bool,
    /// It is equal in the rows that have the same dimensions.
    pub(super) series: usize,
    /// It rises with time.
    pub(super) step: usize,
}

impl Compiler<'_> {
    /// Adds to `values` the columns without a name that the balances need.
    pub(super) fn roles(&mut self, select: &Select, values: &mut Vec<Value>) -> Result<Roles> {
        let mut roles = Roles::default();
        for column in 0..values.len() {
            let Some(source) = values[column].origin.map(|id| &mut self.sources[id]) else {
                continue;
            };
            let member = source.members.iter().find(|it| it.value.sql == values[column].sql);
            let (Body::Virtual(table), Some(member)) = (&mut source.body, member) else { continue };
            let Some(is_opening) = table.is_opening(member) else { continue };
            if select.is_distinct {
                return select
                    .at
                    .unsupported("ИТОГИ over РАЗЛИЧНЫЕ with a balance split by period");
            }
            let series = values.len();
            values.extend(table.number_rows(&source.alias));
            roles.balances.push(Balance { column, is_opening, series, step: series + 1 });
        }
        for item in &select.items {
            let Item::Field(field, _) = item else { continue };
            let Some(presented) = self.presented(field) else { continue };
            let presentation = self.expression(field)?;
            let column = values.iter().position(|it| *it == presented);
            let own = (0..values.len()).filter(|at| values[*at] == presentation);
            roles.presentations.extend(own.filter_map(|own| Some((own, column?))));
        }
        Ok(roles)
    }

    /// The `x` of `ПРЕДСТАВЛЕНИЕ(x)` or of `x.Представление`.
    fn presented(&mut self, field: &Expression) -> Option<Value> {
        match &*field.form {
            Form::Call(name, arguments)
                if matches!(name.word(), Some(Word::Presentation | Word::RefPresentation)) =>
            {
                self.expression(arguments.first()?).ok()
            }
            Form::Path(path) => {
                let (last, start) = path.split_last()?;
                last.word().filter(|word| *word == Word::Presentation)?;
                let Located { source, names, .. } = self.locate(path).ok()?;
                if names.len() > 1 {
                    return self.path(start).ok();
                }
                // A section can have a field of this name, which does not present its owner.
                let source = &self.sources[source];
                source.position(last).filter(|at| source.members[*at].is_hidden)?;
                self.path(&[start, &[Name::new("Ref", last.at)]].concat()).ok()
            }
            _ => None,
        }
    }
}
