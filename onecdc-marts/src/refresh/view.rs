//! The view that users read, and its move to a new table of rows.

use std::time::Duration;

use onecdc_core::Result;
use onecdc_query::sql::{identifier, list};

use super::session::Session;
use super::storage::Storage;
use crate::failure::{Explain, attempt, code, explain};

const LOCK_NOT_AVAILABLE: &str = "55P03";
const OTHER_COLUMNS: &str = "42P16";
const LOCK_ATTEMPTS: u32 = 600;
const LOCK_PAUSE: Duration = Duration::from_secs(1);

/// Points the view at `storage`, and drops the table that it showed. With no `old` one, a view
/// of this name would be somebody else's, and is an error.
pub(super) async fn show(
    session: &mut Session,
    view: &str,
    storage: &Storage<'_>,
    old: Option<&str>,
) -> Result<()> {
    let names: Vec<_> = storage.plan.columns.iter().map(|column| column.name.as_str()).collect();
    let columns = list(names.iter().map(|name| identifier(name)));
    let rows = storage.name;
    let body = format!("view {view} as select {columns} from {rows} where not onecdc_is_deleted");
    let Some(old) = old else { return session.run(format!("create {body}")).await };

    // This locks its table too. Waiting for that later would keep readers from the view meanwhile.
    // If the view is gone, there is nothing to lock.
    retry_while_locked(session, format!("lock table {view}")).await?.ok();
    match retry_while_locked(session, format!("create or replace {body}")).await? {
        Err(error) if code(&error) == OTHER_COLUMNS => {
            let grants = grants(session, view, &names).await?;
            retry_while_locked(session, format!("drop view {view}")).await?.explain()?;
            session.run(format!("create {body}")).await?;
            // Default privileges may give what the old view's owner had taken away.
            let revocations = revocations(session, view).await?;
            session.run(revocations + &grants).await?;
        }
        replaced => replaced.explain()?,
    }
    retry_while_locked(session, format!("drop table if exists {old}")).await?.map_err(explain)
}

/// While a statement waits for a slow reader, every other reader waits behind it. So it waits only
/// briefly, and tries again.
async fn retry_while_locked(session: &mut Session, sql: String) -> Result<sqlx::Result<()>> {
    session.run("set local lock_timeout = '200ms'").await?;
    for _ in 1..LOCK_ATTEMPTS {
        match attempt(session.connection(), sql.clone()).await? {
            Err(error) if code(&error) == LOCK_NOT_AVAILABLE => {
                tokio::time::sleep(LOCK_PAUSE).await
            }
            outcome => return Ok(outcome),
        }
    }
    attempt(session.connection(), sql).await
}

/// The statements that give back the view's privileges, and those of the columns that stay.
async fn grants(session: &mut Session, view: &str, columns: &[&str]) -> Result<String> {
    let grants = sqlx::query_scalar(include_str!("grants.sql")).bind(view).bind(columns);
    grants.fetch_one(session.connection()).await.explain()
}

async fn revocations(session: &mut Session, view: &str) -> Result<String> {
    let revocations = sqlx::query_scalar(
        "select coalesce(string_agg(format(
            'revoke all on %s from %s;', $1,
            case grantee when 0 then 'public' else grantee::regrole::text end
         ), ''), '')
         from pg_class, aclexplode(relacl) where oid = $1::regclass and grantee <> relowner",
    );
    revocations.bind(view).fetch_one(session.connection()).await.explain()
}
