//! What a followed table looks like in ClickHouse. Nothing here talks to it.

use onecdc_core::ColumnType;
use onecdc_core::handler::{FollowedColumn, FollowedTable, TableName};
use onecdc_core::import::Digits;
use onecdc_core::names::{IS_DELETED_OR_EMPTY, MERGED_ON};
use onecdc_core::{Error, Kind, Result};

use super::Partitioning;
use super::view::{self, View};
use crate::Server;
use crate::sql::{DURABLE, SqlColumn, definition, identifier, list, literal};
use crate::types::{MOST_DIGITS, Type, USUAL, WIDEST};

#[derive(Debug, Clone)]
pub(super) struct Shape {
    pub(super) source: TableName,
    pub(super) columns: Vec<Column>,
    /// The dates in the key. Two that are out of range can become one, so each is also stored as
    /// a number, which keeps their rows apart.
    pub(super) key_dates: Vec<usize>,
    /// The whole key and nothing else, so that all versions of a row meet.
    order: Vec<usize>,
    partitioning: Partitioning,
}

#[derive(Debug, Clone)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) kind: Type,
    pub(super) is_nullable: bool,
    /// The digits after the point that the view shows, once it shows this generation.
    pub(super) shown_scale: Option<u32>,
    comment: String,
}

impl Shape {
    pub(super) fn new(
        table: &FollowedTable,
        leading: &[String],
        partitioning: Partitioning,
    ) -> Result<Self> {
        let columns: Vec<_> = table.columns.iter().map(Column::new).collect();
        let in_key = |name: &String| {
            let is_named = |at: &usize| columns[*at].name.to_lowercase() == name.to_lowercase();
            table.key.iter().copied().find(is_named).ok_or_else(|| {
                let key = list(table.key.iter().map(|at| columns[*at].name.clone()));
                Error::new(Kind::Config, format!("`order_by`: {name} is not in the key ({key})"))
                    .with_remedy("A row whose other columns change would be shown twice")
            })
        };
        let mut order = Vec::new();
        for at in leading.iter().map(in_key).chain(table.key.iter().copied().map(Ok)) {
            let at = at?;
            order.extend((!order.contains(&at)).then_some(at));
        }
        let is_date = |at: &usize| table.columns[*at].kind == ColumnType::DateTime;
        let key_dates = table.key.iter().copied().filter(is_date).collect();
        Ok(Self { source: table.name.clone(), columns, key_dates, order, partitioning })
    }

    /// The view of the generation `table`.
    pub(super) fn view(&self, table: &str) -> View {
        let comments = self.columns.iter().map(|column| column.comment.clone());
        let columns = self.shown().into_iter().zip(comments.chain([String::new()]));
        let columns =
            columns.map(|((name, sql_type), comment)| SqlColumn { name, sql_type, comment });
        View { source: self.source.clone(), table: table.to_owned(), columns: columns.collect() }
    }

    /// The comment of a generation that is sorted and partitioned as this shape is.
    pub(super) fn signature(&self) -> String {
        view::mark(&self.source) + &self.arrangement()
    }

    pub(super) fn is_in_key(&self, column: usize) -> bool {
        self.order.contains(&column)
    }

    /// The names and stored types of the columns that are shown.
    fn shown(&self) -> Vec<(String, String)> {
        let own = self.columns.iter().map(|column| (column.name.clone(), column.sql_type()));
        own.chain([(MERGED_ON.to_owned(), Type::DateTime64.to_string())]).collect()
    }

    /// Those of all columns, in the order in which rows are encoded.
    pub(super) fn stored(&self) -> Vec<(String, String)> {
        let flag = (IS_DELETED_OR_EMPTY.to_owned(), Type::Bool.to_string());
        let exact = self.key_dates.iter().map(|at| (self.exact(*at), Type::Int64.to_string()));
        self.shown().into_iter().chain([flag]).chain(exact).collect()
    }

    /// Keeps the room that stored decimals have been given.
    pub(super) fn keep_widths(&mut self, is_stored_as: impl Fn(&str, &str) -> bool) {
        for column in self.columns.iter_mut().filter(|column| column.can_widen()) {
            let wide = Column { kind: Type::Decimal(WIDEST), ..column.clone() };
            if is_stored_as(&wide.name, &wide.sql_type()) {
                *column = wide;
            }
        }
    }

    pub(super) fn create_table(&self, server: &Server, name: &str) -> String {
        let own = self.columns.iter().map(Column::definition);
        let service = self.stored().split_off(self.columns.len()).into_iter();
        let service = service.map(|(name, kind)| format!("{} {kind}", identifier(&name)));
        // The index finds the latest stamp without reading the table.
        format!(
            "CREATE TABLE IF NOT EXISTS {} ({}, INDEX stamps {MERGED_ON} TYPE minmax GRANULARITY 1) \
             ENGINE = {}({MERGED_ON}) {} SETTINGS allow_nullable_key = 1, {DURABLE} COMMENT {}",
            server.everywhere(name),
            list(own.chain(service)),
            server.engine("ReplacingMergeTree"),
            self.arrangement(),
            literal(&self.signature()),
        )
    }

    fn arrangement(&self) -> String {
        let own = self.order.iter().map(|at| identifier(&self.columns[*at].name));
        let exact = self.key_dates.iter().map(|at| identifier(&self.exact(*at)));
        // A table of one row has no key, and ClickHouse wants one.
        let order = if self.order.is_empty() {
            format!("ignore({MERGED_ON})")
        } else {
            list(own.chain(exact))
        };
        let date = self.key_dates.first().map(|at| identifier(&self.columns[*at].name));
        match (self.partitioning, date) {
            (Partitioning::Year, Some(date)) => {
                format!("PARTITION BY toYear({date}) ORDER BY ({order})")
            }
            (Partitioning::Month, Some(date)) => {
                format!("PARTITION BY toYYYYMM({date}) ORDER BY ({order})")
            }
            _ => format!("ORDER BY ({order})"),
        }
    }

    fn exact(&self, column: usize) -> String {
        format!("onecdc_exact_{}", self.columns[column].name)
    }
}

impl Column {
    fn new(column: &FollowedColumn) -> Self {
        let kind = match (column.kind, column.sql_type.as_str()) {
            (ColumnType::Uuid, _) => Type::Uuid,
            (ColumnType::Text | ColumnType::Json, _) => Type::String,
            (ColumnType::Boolean, _) => Type::Bool,
            (ColumnType::Int16, _) => Type::Int16,
            (ColumnType::Int32, _) => Type::Int32,
            (ColumnType::Int64, _) => Type::Int64,
            (ColumnType::Number, "real") => Type::Float32,
            (ColumnType::Number, "double precision") => Type::Float64,
            (ColumnType::Number, other) => Type::Decimal(declared_digits(other).unwrap_or(USUAL)),
            (ColumnType::DateTime, "date") => Type::Date32,
            (ColumnType::DateTime, _) => Type::DateTime64,
        };
        let comment = column.comment.clone().unwrap_or_default();
        Self {
            name: column.name.clone(),
            kind,
            is_nullable: column.is_nullable,
            shown_scale: None,
            comment,
        }
    }

    pub(super) fn can_widen(&self) -> bool {
        self.kind == Type::Decimal(USUAL)
    }

    pub(super) fn definition(&self) -> String {
        definition(&self.name, &self.sql_type(), &self.comment)
    }

    pub(super) fn sql_type(&self) -> String {
        if self.is_nullable { self.kind.nullable() } else { self.kind.to_string() }
    }
}

/// Those of `numeric(15,2)`, if ClickHouse has such a type.
fn declared_digits(sql_type: &str) -> Option<Digits> {
    let (precision, scale) =
        sql_type.strip_prefix("numeric(")?.strip_suffix(')')?.split_once(',')?;
    let (precision, scale): (u32, u32) = (precision.parse().ok()?, scale.parse().ok()?);
    (precision <= MOST_DIGITS).then_some(Digits { whole: precision.checked_sub(scale)?, scale })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_a_cluster_tables_are_replicated_and_made_everywhere() {
        let server = Server::builder("http://127.0.0.1:8123/bi").cluster("main").build().unwrap();
        let columns = vec![FollowedColumn::new("Period", ColumnType::DateTime, "timestamp")];
        let table = FollowedTable::new(TableName::new("trade", "Rates"), columns, vec![0]);
        let shape = Shape::new(&table, &[], Partitioning::Month).unwrap();
        let types = Vec::from_iter(shape.shown().into_iter().map(|(_, kind)| kind));
        let (table, view) =
            (shape.create_table(&server, "t"), shape.view("t").create(&server, &types));
        assert!(table.contains("`bi`.`t` ON CLUSTER `main` ("), "{table}");
        let engine = "ReplicatedReplacingMergeTree(merged_on) PARTITION BY toYYYYMM(`Period`)";
        assert!(table.contains(engine), "{table}");
        assert!(view.contains("`bi`.`trade_Rates` ON CLUSTER `main` ("), "{view}");
    }
}
