//! `onecdc_name_claims`: once a name is given, it is kept.

use std::collections::HashMap;
use std::iter::successors;

use onecdc_core::Object;
use onecdc_core::names::{Claims, GONE_ON};
use sqlx::PgConnection;

use super::catalog::Existing;
use crate::schema::Schema;

const TABLE_SCOPE: &str = "object";

/// The names of one table and of its columns, in the database.
pub(crate) struct Names {
    pub(crate) table: String,
    pub(crate) columns: Vec<String>,
    /// The service column `gone_on`, once the table has been given it.
    pub(crate) gone_on: Option<String>,
}

impl Names {
    /// A column that the table already has under that name is somebody's, and stays theirs.
    pub(super) fn choose_gone_on(&mut self, existing: Option<&Existing>) {
        let is_taken = |name: &String| {
            self.columns.contains(name) || existing.is_some_and(|t| t.columns.contains_key(name))
        };
        let mut candidates = successors(Some(GONE_ON.to_owned()), |n| Some(format!("onecdc_{n}")));
        self.gone_on = self.gone_on.take().or_else(|| candidates.find(|name| !is_taken(name)));
    }
}

/// Claims that are not stored yet. Only the holder of the write lock may store them.
#[derive(Default)]
pub(crate) struct NewClaims {
    scopes: Vec<String>,
    names: Vec<String>,
    identifiers: Vec<String>,
}

impl NewClaims {
    fn claim(&mut self, scope: &str, claims: &mut Claims, names: Vec<&str>) -> Vec<String> {
        for (name, identifier) in claims.claim(names.iter().copied()) {
            self.scopes.push(scope.to_owned());
            self.names.push(name);
            self.identifiers.push(identifier);
        }
        names.iter().filter_map(|name| claims.get(name)).map(str::to_owned).collect()
    }

    pub(crate) async fn store(
        self,
        connection: &mut PgConnection,
        schema: &Schema,
    ) -> sqlx::Result<()> {
        if self.names.is_empty() {
            return Ok(());
        }
        let insert = schema.query(
            "insert into @.onecdc_name_claims (scope, source_name, identifier, claimed_at)
             select *, now() from unnest($1::text[], $2::text[], $3::text[])",
        );
        let insert = insert.bind(self.scopes).bind(self.names).bind(self.identifiers);
        insert.execute(connection).await.map(drop)
    }
}

/// The names in the database of these tables.
pub(crate) async fn claim_tables(
    connection: &mut PgConnection,
    schema: &Schema,
    tables: Vec<&str>,
) -> sqlx::Result<(Vec<String>, NewClaims)> {
    let stored = stored(connection, schema, &[TABLE_SCOPE.to_owned()]).await?;
    let mut claims = Claims::of_tables(stored.into_values().flatten());
    let mut new = NewClaims::default();
    Ok((new.claim(TABLE_SCOPE, &mut claims, tables), new))
}

pub(super) async fn names(
    connection: &mut PgConnection,
    schema: &Schema,
    object: &Object,
) -> sqlx::Result<(Vec<Names>, NewClaims)> {
    let tables = object.tables.iter().map(|table| table.name.as_str()).collect();
    let (identifiers, mut new) = claim_tables(connection, schema, tables).await?;
    let given = schema.rows::<(String, String)>(
        "select object_full_name, gone_column from @.onecdc_metadata_objects
         where owner_name = $1 and gone_column is not null",
    );
    let mut given =
        HashMap::<_, _>::from_iter(given.bind(&object.name).fetch_all(&mut *connection).await?);
    let scopes = Vec::from_iter(object.tables.iter().map(|table| format!("field:{}", table.name)));
    let (mut stored, mut names) = (stored(connection, schema, &scopes).await?, Vec::new());
    for ((declared, table), scope) in object.tables.iter().zip(identifiers).zip(scopes) {
        let gone_on = given.remove(&declared.name);
        // No name in 1C has a space.
        let reserved = gone_on.clone().map(|name| ("service column".to_owned(), name));
        let stored = stored.remove(&scope).unwrap_or_default();
        let mut claims = Claims::of_columns(stored.into_iter().chain(reserved));
        let columns = declared.columns.iter().map(|column| column.name.as_str()).collect();
        names.push(Names { table, columns: new.claim(&scope, &mut claims, columns), gone_on });
    }
    Ok((names, new))
}

/// The names and their identifiers, by scope.
async fn stored(
    connection: &mut PgConnection,
    schema: &Schema,
    scopes: &[String],
) -> sqlx::Result<HashMap<String, Vec<(String, String)>>> {
    let claims = schema.rows(
        "select scope, source_name, identifier from @.onecdc_name_claims where scope = any ($1)",
    );
    let mut stored = HashMap::<_, Vec<_>>::new();
    for (scope, name, identifier) in claims.bind(scopes).fetch_all(connection).await? {
        stored.entry(scope).or_default().push((name, identifier));
    }
    Ok(stored)
}
