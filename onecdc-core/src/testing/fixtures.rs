//! Objects and entries for the conformance suites, written as `|`-separated text.

use std::sync::Arc;

use bytes::Bytes;
use uuid::Uuid;

use crate::ColumnType::{self, Boolean, DateTime, Int16, Int32, Int64, Json, Number, Text};
use crate::{
    Change, Column, DeadLetter, Entry, Key, Object, Result, Row, Shape, Sink, Table, Transaction,
    Value,
};

fn table(name: &str, columns: &[(&str, ColumnType)], key: &[usize], owner: &[usize]) -> Table {
    let column = |&(name, kind): &(&str, _)| Column {
        is_resource: name == "Количество",
        ..Column::new(name, kind)
    };
    Table::new(name, columns.iter().map(column).collect(), key.to_vec(), owner.to_vec())
}

const REF_KEY: (&str, ColumnType) = ("Ref_Key", ColumnType::Uuid);
const RECORDER: (&str, ColumnType) = ("Recorder_Key", ColumnType::Uuid);

/// `key|version|comment`, with the section `key|line|item`.
pub(super) fn document(case: &str) -> Object {
    let own = [REF_KEY, ("DataVersion", Text), ("Комментарий", Text)];
    let lines = [REF_KEY, ("LineNumber", Int64), ("Товар", Text)];
    let mut object = Object::new(Shape::Item, table(&format!("Document_{case}"), &own, &[0], &[0]));
    object.tables.push(table(&format!("Document_{case}_Товары"), &lines, &[0, 1], &[0]));
    object
}

/// `recorder|line|quantity`, keyed by `key`.
pub(super) fn register(case: &str, key: &[usize]) -> Object {
    let columns = [RECORDER, ("LineNumber", Int64), ("Количество", Number)];
    Object::new(Shape::RecordSet, table(&format!("Register_{case}"), &columns, key, &[0]))
}

/// `recorder|line|date`.
pub(super) fn dated_register(case: &str) -> Object {
    let columns = [RECORDER, ("LineNumber", Int64), ("Period", DateTime)];
    let table = table(&format!("Register_{case}"), &columns, &[0, 1], &[0]);
    Object { date: Some(2), ..Object::new(Shape::RecordSet, table) }
}

/// `recorder|line|amount|date|item`, with turnovers by the item.
pub(super) fn totalled_register(case: &str) -> Object {
    let item = ("Товар_Key", REF_KEY.1);
    let columns =
        [RECORDER, ("LineNumber", Int64), ("Количество", Number), ("Period", DateTime), item];
    let own = table(&format!("AccumulationRegister_{case}"), &columns, &[0, 1], &[0]);
    let virtual_tables =
        vec![table("Turnovers", &[item, ("КоличествоTurnover", Number)], &[], &[])];
    Object { date: Some(3), virtual_tables, ..Object::new(Shape::RecordSet, own) }
}

/// A text key, then a column of every other type.
pub(super) fn every_type() -> Object {
    let kinds = [Text, Text, Boolean, Int16, Int32, Int64, Number, DateTime, Json, REF_KEY.1];
    let names: Vec<_> = (0..kinds.len()).map(|index| format!("Поле{index}")).collect();
    let columns: Vec<_> = names.iter().map(String::as_str).zip(kinds).collect();
    Object::new(Shape::Record, table("InformationRegister_Types", &columns, &[0], &[0]))
}

/// `-` is null, a GUID is a small number, and a leading `!` flags the row.
pub(super) fn row(table: &Table, text: &str) -> Row {
    let value = |(column, text): (&Column, &str)| match (column.kind, text) {
        (_, "-") => Value::Null,
        (ColumnType::Uuid, _) => Uuid::from_u128(text.parse().expect("a small number")).into(),
        (kind, _) => kind.parse(text).expect("a value of the column's type"),
    };
    let cells = text.trim_start_matches('!').split('|');
    Row {
        values: table.columns.iter().zip(cells).map(value).collect(),
        is_flagged: text.starts_with('!'),
    }
}

pub(super) fn key(object: &Object, text: &str) -> Key {
    Key::new(object, &row(object.table(), text).values)
}

pub(super) fn put(object: &Arc<Object>, entry: &str, tables: &[&[&str]]) -> Change {
    let tables = object.tables.iter().zip(tables);
    let rows = tables.map(|(table, rows)| rows.iter().map(|text| row(table, text)).collect());
    Change::Put(Entry::new(object.clone(), key(object, entry), rows.collect()))
}

pub(super) fn delete(object: &Arc<Object>, entry: &str) -> Change {
    Change::Delete(object.clone(), key(object, entry))
}

pub(super) fn park(key: Key) -> Change {
    Change::Park(DeadLetter::new(key, "unreadable", Bytes::from_static(b"<entry>\0\xff</entry>")))
}

/// Writes changes as the runtime does, and leaves the transaction open.
pub(super) async fn stage(
    sink: &dyn Sink,
    mut transaction: Box<dyn Transaction>,
    changes: &[Change],
) -> Result<Box<dyn Transaction>> {
    for change in changes {
        if let Some(object) = change.object() {
            sink.prepare(object).await?;
        }
        change.write_to(&mut *transaction).await?;
    }
    Ok(transaction)
}
