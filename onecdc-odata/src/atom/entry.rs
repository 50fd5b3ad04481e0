//! Decodes one child of a feed: an entry, a tombstone or a line of a virtual table.

use std::collections::HashSet;

use bytes::Bytes;
use onecdc_core::{Batch, Change, ColumnType, DeadLetter, Entry, Key, Row, Shape, Table, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use super::cursor::{Child, Cursor, Flaw, Halt};
use super::layout::{Layout, Slot, short_type_name};
use crate::locator::Locator;

/// Children of a feed that say nothing about data.
const FEED_FURNITURE: [&str; 7] =
    ["id", "title", "updated", "link", "author", "generator", "count"];

pub(super) struct Decoder {
    subject: Subject,
    known: FxHashMap<String, Known>,
    reported: FxHashSet<String>,
    pub(super) batch: Batch,
}

/// An object that the reply has carried.
struct Known {
    layout: Layout,
    /// For each table, the columns whose absence was reported or is normal.
    excused: Vec<Vec<bool>>,
}

/// The properties of one entry, as far as they have been read.
struct Draft<'a> {
    layout: &'a Layout,
    excused: &'a mut [Vec<bool>],
    ignores_undeclared: bool,
    own: Cells,
    /// For each table, the rows that came in a collection, if the collection came at all.
    nested: Vec<Option<Vec<Cells>>>,
    mismatches: Vec<String>,
    /// The first reason why the entry cannot be stored.
    cause: Option<String>,
}

#[derive(Default)]
struct Cells {
    values: Vec<Value>,
    is_read: Vec<bool>,
}

impl Decoder {
    pub(super) fn new(subject: Subject) -> Self {
        let (known, reported, batch) = Default::default();
        Self { subject, known, reported, batch }
    }

    /// Reads the rest of `element` and adds its changes to the batch. The cursor began at the
    /// start of `window`.
    pub(super) fn element(
        &mut self,
        cursor: &mut Cursor,
        element: &Child,
        window: &Bytes,
    ) -> Result<(), Halt> {
        let (mut name, mut locator, mut changes) = (None, None, None);
        match element.name() {
            "entry" => {
                while let Some(child) = cursor.child_of(element)? {
                    match child.name() {
                        "id" => {
                            locator = cursor.text(&child)?.ok().and_then(|id| Locator::parse(&id))
                        }
                        "category" => {
                            name = child.attribute("term").map(|t| short_type_name(&t).to_owned());
                            cursor.skip(&child)?;
                        }
                        // An entry with a stream has its properties beside its content.
                        "content" | "properties" => {
                            let read =
                                self.content(cursor, &child, name.as_deref(), locator.as_ref())?;
                            changes = read.or(changes);
                        }
                        _ => cursor.skip(&child)?,
                    }
                }
            }
            "element" => changes = self.properties(cursor, element, None, None)?,
            "deleted-entry" => {
                cursor.skip(element)?;
                locator = element.attribute("ref").and_then(|url| Locator::parse(&url));
                changes = locator.as_ref().and_then(|locator| self.tombstone(locator));
            }
            other if FEED_FURNITURE.contains(&other) => return cursor.skip(element),
            _ => cursor.skip(element)?,
        }
        let evidence = window.slice_ref(window[..cursor.offset()].trim_ascii_start());
        let changes = changes.unwrap_or_else(|| vec![self.not_understood(element, name, locator)]);
        self.batch.changes.extend(changes.into_iter().map(|mut change| {
            match &mut change {
                Change::Put(entry) => entry.evidence = evidence.clone(),
                Change::Park(letter) => letter.evidence = evidence.clone(),
                Change::Delete(..) => {}
            }
            change
        }));
        Ok(())
    }

    fn content(
        &mut self,
        cursor: &mut Cursor,
        element: &Child,
        name: Option<&str>,
        locator: Option<&Locator>,
    ) -> Result<Option<Vec<Change>>, Halt> {
        if element.name() == "properties" {
            return self.properties(cursor, element, name, locator);
        }
        let mut changes = None;
        while let Some(child) = cursor.child_of(element)? {
            match child.name() {
                "properties" => changes = self.properties(cursor, &child, name, locator)?,
                _ => cursor.skip(&child)?,
            }
        }
        Ok(changes)
    }

    /// `None` if the object is unknown.
    fn properties(
        &mut self,
        cursor: &mut Cursor,
        element: &Child,
        name: Option<&str>,
        locator: Option<&Locator>,
    ) -> Result<Option<Vec<Change>>, Halt> {
        let ignores_undeclared = matches!(self.subject, Subject::Only(_));
        let name = name.or(locator.map(|locator| &*locator.object)).unwrap_or_default();
        let Some(Known { layout, excused }) = self.know(name) else {
            return cursor.skip(element).map(|()| None);
        };
        let mut draft = Draft {
            nested: layout.tables.iter().map(|_| None).collect(),
            layout,
            excused,
            ignores_undeclared,
            own: Cells::default(),
            mismatches: Vec::new(),
            cause: None,
        };
        draft.own = draft.cells(cursor, element, 0, false)?;
        let changes = draft.finish(locator);
        let mismatches = draft.mismatches;
        mismatches.into_iter().for_each(|mismatch| self.report(mismatch));
        Ok(Some(changes))
    }

    fn tombstone(&mut self, locator: &Locator) -> Option<Vec<Change>> {
        let layout = &self.know(&locator.object)?.layout;
        let key = Key::new(&layout.object, &locator.values(layout)?);
        Some(vec![Change::Delete(layout.object.clone(), key)])
    }

    fn not_understood(
        &mut self,
        element: &Child,
        name: Option<String>,
        locator: Option<Locator>,
    ) -> Change {
        let object = name.or(locator.as_ref().map(|l| l.object.clone())).unwrap_or_default();
        let cause = if object.is_empty() {
            format!("<{}> names no object", element.name())
        } else if self.know(&object).is_none() {
            format!("{object} is not declared in $metadata")
        } else {
            format!("<{}> of {object} has no usable key or properties", element.name())
        };
        self.report(cause.clone());
        let parts = locator.and_then(|locator| locator.reference()).into_iter().collect();
        Change::Park(DeadLetter::new(Key { object, parts }, cause, Bytes::new()))
    }

    fn know(&mut self, name: &str) -> Option<&mut Known> {
        let object = match &self.subject {
            Subject::Any(metadata) => metadata.object(name)?,
            Subject::Only(object) => object,
        };
        if !self.known.contains_key(&object.name) {
            let excused = |table: &Table| {
                let columns = table.columns.iter().enumerate();
                columns.map(|(at, column)| column.is_derived || table.owner.contains(&at)).collect()
            };
            let excused = object.tables.iter().map(excused).collect();
            let known = Known { layout: Layout::new(object.clone()), excused };
            self.known.insert(object.name.clone(), known);
        }
        self.known.get_mut(&object.name)
    }

    fn report(&mut self, mismatch: String) {
        if !self.reported.contains(&mismatch) {
            self.reported.insert(mismatch.clone());
            self.batch.mismatches.push(mismatch);
        }
    }
}

impl Draft<'_> {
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
        loop {
            while let Some((column, text)) = cursor.plain_child(plain_column) {
                self.fill(&mut cells, table, column, layout.cells[column].read(text));
            }
            let Some(property) = cursor.child()? else { return Ok(cells) };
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
    }

    #[inline]
    fn fill(&mut self, cells: &mut Cells, table: usize, column: usize, value: Result<Value, Flaw>) {
        let declared = &self.layout.object.tables[table];
        match value {
            Ok(value) => (cells.values[column], cells.is_read[column]) = (value, true),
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

    fn finish(&mut self, locator: Option<&Locator>) -> Vec<Change> {
        let own = std::mem::take(&mut self.own);
        if self.layout.object.shape != Shape::Record {
            return vec![self.change(own, locator)];
        }
        let Some(records) = self.nested[0].take() else { return vec![self.change(own, locator)] };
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
            self.mismatches.push(format!("{} is omitted", self.layout.object.tables[table].name));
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
                self.mismatches.push(format!("{}.{name} is omitted", declared.name));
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
