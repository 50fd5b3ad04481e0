//! The name of a schema, and the quoting of names and text.

use std::sync::Arc;

use onecdc_core::{Error, Kind, Result};
use onecdc_query::sql::qualified;
use sqlx::postgres::PgArguments;
use sqlx::query::{QueryAs, QueryScalar};
use sqlx::{AssertSqlSafe, FromRow, Postgres};

use crate::sql::Statement;

pub use onecdc_query::sql::{identifier, literal};

type Row = sqlx::postgres::PgRow;

/// A database schema. In SQL that it is given, `@.` stands for its quoted name.
#[derive(Debug, Clone)]
pub(crate) struct Schema(Arc<str>);

impl Schema {
    pub(crate) fn new(name: &str) -> Result<Self> {
        // A longer name would be cut silently, and `$` could end a function's body.
        if name.is_empty() || name.len() > 63 || name.contains(['\0', '$']) {
            let message = format!("the schema name {name:?} must have 1 to 63 bytes and no `$`");
            return Err(Error::new(Kind::Config, message));
        }
        Ok(Self(name.into()))
    }

    /// One whose name has been checked elsewhere.
    pub(crate) fn unchecked(name: &str) -> Self {
        Self(name.into())
    }

    pub(crate) fn name(&self) -> &str {
        &self.0
    }

    pub(crate) fn qualify(&self, table: &str) -> String {
        qualified(&self.0, table)
    }

    pub(crate) fn sql(&self, template: &'static str) -> AssertSqlSafe<String> {
        AssertSqlSafe(template.replace("@.", &format!("{}.", identifier(&self.0))))
    }

    pub(crate) fn query(&self, template: &'static str) -> Statement {
        sqlx::query(self.sql(template))
    }

    pub(crate) fn rows<T: for<'r> FromRow<'r, Row>>(
        &self,
        template: &'static str,
    ) -> QueryAs<'static, Postgres, T, PgArguments> {
        sqlx::query_as(self.sql(template))
    }

    pub(crate) fn scalar<T>(
        &self,
        template: &'static str,
    ) -> QueryScalar<'static, Postgres, T, PgArguments>
    where
        (T,): for<'r> FromRow<'r, Row>,
    {
        sqlx::query_scalar(self.sql(template))
    }
}

/// Names, quoted, with commas between them.
pub(crate) fn identifiers<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(names.into_iter().map(identifier)).join(", ")
}

/// Likewise, as columns of the table `alias`.
pub(crate) fn columns_of(alias: &str, names: &[&str]) -> String {
    Vec::from_iter(names.iter().map(|name| format!("{alias}.{}", identifier(name)))).join(", ")
}
