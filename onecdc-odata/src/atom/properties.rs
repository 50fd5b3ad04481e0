//! Makes rows of the properties of one entry, or finds why it must be parked.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use onecdc_core::{Change, ColumnType, DeadLetter, Entry, Key, Object, Row, Shape, Table, Value};

use super::OMITTED;
use super::cursor::{Child, Cursor, Flaw, Halt};
use super::layout::{Layout, Slot};
use super::locator::Locator;
use super::recent::Recent;

/// An object that the reply has carried.
pub(super) struct Known {
    pub(super) layout: Layout,
    /// For each table, the columns whose absence was reported or is normal.
    excused: Vec<Vec<bool>>,
    recent: Vec<Recent>,
}

/// The properties of one entry, as far as they have been read.
struct Properties<'a> {
    layout: &'a Layout,
    excused: &'a mut [Vec<bool>],
    recent: &'a mut [Recent],
    ignores_undeclared: bool,
    /// For each table, the rows that came in a collection, if the collection came at all.
    nested: Vec<Option<Vec<Cells>>>,
    mismatches: Vec<String>,
    /// The first reason why the entry cannot be stored.
    cause: Option<String>,
}

struct Cells {
    values: Vec<Value>,
    is_read: Vec<bool>,
}

impl Cells {
    #[inline]
    fn set(&mut self, column: usize, value: Value) {
        (self.values[column], self.is_read[column]) = (value, true);
    }
}

impl Known {
    pub(super) fn new(object: &Arc<Object>) -> Self {
        let excused = |table: &Table| {
            let columns = table.columns.iter().enumerate();
            columns.map(|(at, column)| column.is_derived || table.owner.contains(&at)).collect()
        };
        let excused = object.tables.iter().map(excused).collect();
        let layout = Layout::new(object.clone());
        let recent = layout.tables.iter().map(|table| Recent::new(table.slots.len())).collect();
        Self { layout, excused, recent }
    }

    /// Reads the children of `element` as an entry's properties. Gives the mismatches too.
    pub(super) fn read(
        &mut self,
        cursor: &mut Cursor,
        element: &Child,
        locator: Option<&Locator>,
        ignores_undeclared: bool,
    ) -> Result<(Vec<Change>, Vec<String>), Halt> {
        let mut properties = Properties {
            layout: &self.layout,
            excused: &mut self.excused,
            recent: &mut self.recent,
            ignores_undeclared,
            nested: self.layout.tables.iter().map(|_| None).collect(),
            mismatches: Vec::new(),
            cause: None,
        };
        let own = properties.cells(cursor, element, 0, false)?;
        Ok((properties.finish(own, locator), properties.mismatches))
    }
}

impl Properties<'_> {
    /// Reads the children of `element` as the properties of a row of `table`.
    fn cells(
        &mut self,
        cursor: &mut Cursor,
        element: &Child,
        table: usize,
        is_nested: bool,
    ) -> Result<Cells, Halt> {
        let layout = &self.layout.tables[table];
        let width = layout.cells.len();
        let mut cells = Cells { values: vec![Value::Null; width], is_read: vec![false; width] };
        if element.is_empty() {
            return Ok(cells);
        }
        let plain_column = |name: &[u8]| match *layout.slots.get(name)? {
            Slot::Column(at) if layout.cells[at].kind != ColumnType::Json => Some(at),
            _ => None,
        };
        for place in 0.. {
            if let Some(same) = self.recent[table].get(place).filter(|it| cursor.pass(&it.xml)) {
                cells.set(same.column, same.value.clone());
                continue;
            }
            let rest = cursor.rest();
            if let Some((column, text)) = cursor.plain_child(plain_column) {
                let value = layout.cells[column].read(text);
                if let Ok(value) = &value {
                    let xml = &rest[..rest.len() - cursor.rest().len()];
                    self.recent[table].note(place, xml, column, value);
                }
                self.fill(&mut cells, table, column, value);
                continue;
            }
            let Some(property) = cursor.child()? else { break };
            match layout.slots.get(property.name().as_bytes()) {
                Some(&Slot::Column(column)) => {
                    let cell = &layout.cells[column];
                    let value = if cell.kind == ColumnType::Json {
                        let json = cursor.json(&property, 0)?;
                        json.map(
                            |j| if j.is_null() || j == "" { Value::Null } else { Value::json(&j) },
                        )
                    } else {
                        cursor.text(&property)?.and_then(|text| cell.read(&text))
                    };
                    self.fill(&mut cells, table, column, value);
                }
                Some(&Slot::Rows(table)) if !is_nested => {
                    let mut rows = self.nested[table].take().unwrap_or_default();
                    while let Some(row) = cursor.child_of(&property)? {
                        rows.push(self.cells(cursor, &row, table, true)?);
                    }
                    self.nested[table] = Some(rows);
                }
                slot => {
                    const FLAW: &str = "is not declared in $metadata";
                    match slot {
                        Some(Slot::Ignored) => {}
                        _ if self.ignores_undeclared => _ = self.note(table, property.name(), FLAW),
                        _ => self.reject(table, property.name(), FLAW),
                    }
                    cursor.skip(&property)?;
                }
            }
        }
        Ok(cells)
    }

    #[inline]
    fn fill(&mut self, cells: &mut Cells, table: usize, column: usize, value: Result<Value, Flaw>) {
        let declared = &self.layout.object.tables[table];
        match value {
            Ok(value) => cells.set(column, value),
            Err(flaw) => self.reject(table, &declared.columns[column].name, flaw),
        }
    }

    /// Notes why the entry must be parked. The value stays out of it: it may be personal.
    fn reject(&mut self, table: usize, property: &str, flaw: &str) {
        let cause = self.note(table, property, flaw);
        self.cause.get_or_insert(cause);
    }

    fn note(&mut self, table: usize, property: &str, flaw: &str) -> String {
        let mismatch = format!("{}.{property} {flaw}", self.layout.object.tables[table].name);
        if self.mismatches.last() != Some(&mismatch) {
            self.mismatches.push(mismatch.clone());
        }
        mismatch
    }

    fn finish(&mut self, own: Cells, locator: Option<&Locator>) -> Vec<Change> {
        if self.layout.object.shape != Shape::Record {
            return vec![self.change(own, locator)];
        }
        let Some(records) = self.nested[0].take() else { return vec![self.change(own, locator)] };
        // A group may be empty. Deletions are never inferred from one: rescans find them.
        let inherit = |mut record: Cells| {
            for column in (0..own.values.len()).filter(|&column| own.is_read[column]) {
                if !std::mem::replace(&mut record.is_read[column], true) {
                    record.values[column] = own.values[column].clone();
                }
            }
            record
        };
        records.into_iter().map(|record| self.change(inherit(record), None)).collect()
    }

    fn change(&mut self, own: Cells, locator: Option<&Locator>) -> Change {
        let object = self.layout.object.clone();
        let is_usable = |&column: &usize| own.is_read[column] && !own.values[column].is_null();
        let owner = &object.table().owner;
        let key_values = if owner.iter().all(is_usable) {
            Some(owner.iter().map(|&column| own.values[column].clone()).collect())
        } else {
            locator.and_then(|locator| locator.values(self.layout))
        };
        let Some(key_values): Option<Vec<Value>> = key_values else {
            let cause = format!("an entry of {} has no usable key", object.name);
            self.mismatches.push(cause.clone());
            let cause = self.cause.clone().unwrap_or(cause);
            return Change::Park(DeadLetter::new(Key::new(&object, []), cause, Bytes::new()));
        };
        let key = Key::new(&object, &key_values);

        let flag = self.layout.flag.as_ref();
        let flags =
            |cells: &Cells| flag.is_some_and(|(column, when)| cells.values[*column] == *when);
        let is_marked = flags(&own);
        let mut own = (object.shape != Shape::RecordSet).then_some(own);
        let mut rows = Vec::new();
        for table in 0..object.tables.len() {
            let cells = own.take().map(|own| vec![own]).or_else(|| self.nested[table].take());
            let cells = cells.unwrap_or_else(|| {
                self.note_missing_collection(table);
                Vec::new()
            });
            let row = |cells| {
                let is_flagged = if table == 0 { flags(&cells) } else { is_marked };
                Row { values: self.complete(table, cells, &key_values), is_flagged }
            };
            let table_rows: Vec<_> = cells.into_iter().map(row).collect();
            self.check_keys(table, &table_rows);
            rows.push(table_rows);
        }
        match &self.cause {
            None => Change::Put(Entry::new(object, key, rows)),
            Some(cause) => Change::Park(DeadLetter::new(key, cause, Bytes::new())),
        }
    }

    /// A folder may lack a section. A record set that lacks its records must not pass for empty.
    fn note_missing_collection(&mut self, table: usize) {
        if table == 0 {
            self.reject(0, "RecordSet", "is missing");
        } else {
            self.mismatches.push(format!("{} {OMITTED}", self.layout.object.tables[table].name));
        }
    }

    /// Fills in what a row did not carry: its owner, what is derived and what was omitted.
    fn complete(&mut self, table: usize, cells: Cells, owner: &[Value]) -> Vec<Value> {
        let Cells { mut values, is_read } = cells;
        let (declared, layout) = (&self.layout.object.tables[table], &self.layout.tables[table]);
        for column in (0..values.len()).filter(|&column| !is_read[column]) {
            if !declared.key.contains(&column) {
                values[column] = layout.cells[column].blank.clone();
            }
            if !std::mem::replace(&mut self.excused[table][column], true) {
                let name = &declared.columns[column].name;
                self.mismatches.push(format!("{}.{name} {OMITTED}", declared.name));
            }
        }
        for (&column, value) in declared.owner.iter().zip(owner) {
            values[column] = value.clone();
        }
        layout.composites.iter().for_each(|composite| composite.derive(&mut values));
        values
    }

    fn check_keys(&mut self, table: usize, rows: &[Row]) {
        let declared = &self.layout.object.tables[table];
        let key = &declared.key;
        if let Some(&column) = key.iter().find(|&&at| rows.iter().any(|r| r.values[at].is_null())) {
            return self.reject(table, &declared.columns[column].name, "is a key and has no value");
        }
        let of = |index: usize| key.iter().map(move |&column| &rows[index].values[column]);
        let is_ascending = (1..rows.len()).all(|index| of(index - 1).lt(of(index)));
        let mut seen = HashSet::new();
        if !is_ascending && !rows.iter().all(|row| seen.insert(row.project(key))) {
            self.cause
                .get_or_insert_with(|| format!("{} has two rows with one key", declared.name));
        }
    }
}
