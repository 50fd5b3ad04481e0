//! An entry as the staged rows of its object's tables.

use std::iter::repeat;

use onecdc_core::{Error, Key, Kind, Result, Row, Value};

use super::binary::Rows;
use super::staging::StagedObject;
use super::width::{NARROW_THE_ROW, fits_in_page};
use crate::replica::tables::StoredTable;

impl StagedObject {
    /// With no `rows` it is a deletion. An error can leave part of the entry in the buffers.
    pub(super) fn encode(
        &mut self,
        position: i64,
        key: &Key,
        rows: Option<&[Vec<Row>]>,
    ) -> Result<()> {
        let own = &self.stored.tables[0];
        let values = key.values(&self.stored.object)?;
        self.keys.rows.begin_row(1 + values.len() + self.tables.len()).integer(position);
        for (&column, value) in own.declared.owner.iter().zip(&values) {
            let written = self.keys.rows.value(own.declared.columns[column].kind, value);
            written.map_err(|flaw| bad_value(own, column, flaw))?;
        }
        self.keys.count += 1;
        self.has_deletions |= rows.is_none();
        let rows = rows.unwrap_or_default().iter().map(Vec::as_slice).chain(repeat(&[][..]));
        for ((table, buffer), rows) in self.stored.tables.iter().zip(&mut self.tables).zip(rows) {
            self.keys.rows.integer(rows.len() as i64);
            buffer.count += rows.len() as u64;
            buffer.numbered_by = buffer.numbered_by.filter(|&line| {
                rows.iter()
                    .zip(1..)
                    .all(|(row, no)| row.values.get(line) == Some(&Value::Integer(no)))
            });
            rows.iter().try_for_each(|row| encode_row(&mut buffer.rows, table, position, row))?;
        }
        Ok(())
    }
}

fn encode_row(rows: &mut Rows, table: &StoredTable, position: i64, row: &Row) -> Result<()> {
    let start = rows.0.len();
    rows.begin_row(2 + row.values.len()).integer(position).field(&[u8::from(row.is_flagged)]);
    let columns = table.declared.columns.iter().zip(&table.capacities);
    for (index, ((column, capacity), value)) in columns.zip(&row.values).enumerate() {
        if capacity.is_some_and(|capacity| !capacity.holds(value)) {
            return Err(bad_value(table, index, "does not fit the narrowed type of its column"));
        }
        rows.value(column.kind, value).map_err(|flaw| bad_value(table, index, flaw))?;
    }
    if !fits_in_page(&rows.0[start..], &table.declared) {
        let problem = format!("a row of {} is too big for PostgreSQL", table.declared.name);
        return Err(Error::new(Kind::BadEntry, problem).with_remedy(NARROW_THE_ROW));
    }
    Ok(())
}

fn bad_value(table: &StoredTable, column: usize, flaw: &str) -> Error {
    let declared = &table.declared;
    Error::new(
        Kind::BadEntry,
        format!("{}.{} {flaw}", declared.name, declared.columns[column].name),
    )
}
