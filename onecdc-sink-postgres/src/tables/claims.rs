//! `onecdc_name_claims`: once a name is given, it is kept.

use onecdc_core::Object;
use onecdc_core::names::Claims;
use sqlx::PgConnection;

use crate::schema::Schema;

const TABLE_SCOPE: &str = "object";

/// The names of one table and of its columns, in the database.
pub(crate) struct Names {
    pub(crate) table: String,
    pub(crate) columns: Vec<String>,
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
    let mut claims = Claims::of_tables(stored(connection, schema, TABLE_SCOPE).await?);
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
    let mut names = Vec::new();
    for (declared, table) in object.tables.iter().zip(identifiers) {
        let scope = format!("field:{}", declared.name);
        let mut claims = Claims::of_columns(stored(connection, schema, &scope).await?);
        let columns = declared.columns.iter().map(|column| column.name.as_str()).collect();
        names.push(Names { table, columns: new.claim(&scope, &mut claims, columns) });
    }
    Ok((names, new))
}

async fn stored(
    connection: &mut PgConnection,
    schema: &Schema,
    scope: &str,
) -> sqlx::Result<Vec<(String, String)>> {
    let claims =
        schema.rows("select source_name, identifier from @.onecdc_name_claims where scope = $1");
    claims.bind(scope).fetch_all(connection).await
}
