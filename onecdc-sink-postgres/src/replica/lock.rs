//! The schema's write lock, and the stamps that are drawn under it.

use chrono::{DateTime, Utc};
use onecdc_core::Object;
use sqlx::{PgConnection, Postgres, Transaction};
use uuid::Uuid;

use crate::Replica;
use crate::schema::Schema;

/// Names the schema whose lock a transaction holds. Triggers tell writes by hand by its absence.
pub(crate) const LOCK_SETTING: &str = "onecdc.write_lock";

/// Held until the transaction ends.
pub(crate) struct SchemaLock {
    /// Later than every committed stamp, even if the clock has been set back.
    pub(crate) stamp: DateTime<Utc>,
    pub(crate) address: Option<String>,
    pub(crate) metadata_version: Option<Uuid>,
    /// The id of the stored rules.
    pub(crate) rules: Option<String>,
    /// Whether the ledger lists the tables of that `$metadata` under those rules.
    pub(crate) is_listed: bool,
}

impl SchemaLock {
    /// Whether the object is from the `$metadata` that the tables follow. A process with an older
    /// one would undo another's changes of type.
    pub(crate) fn admits(&self, object: &Object) -> bool {
        self.metadata_version.is_none_or(|version| version == object.version.0)
    }
}

impl Replica {
    /// Begins a transaction, and takes the write lock in it.
    pub(crate) async fn lock(&self) -> sqlx::Result<(Transaction<'static, Postgres>, SchemaLock)> {
        let mut transaction = self.pool().begin().await?;
        lock_schema(&mut transaction, &self.schema).await.map(|lock| (transaction, lock))
    }
}

pub(crate) async fn lock_schema(
    connection: &mut PgConnection,
    schema: &Schema,
) -> sqlx::Result<SchemaLock> {
    let draw = schema.rows(
        "update @.onecdc_source
         set stamp = greatest(clock_timestamp(), stamp + interval '1 microsecond')
         returning stamp, address, metadata_version, rules, is_listed, set_config($1, $2, true)",
    );
    let draw = draw.bind(LOCK_SETTING).bind(schema.name());
    let (stamp, address, metadata_version, rules, is_listed) = draw.fetch_one(connection).await?;
    Ok(SchemaLock { stamp, address, metadata_version, rules, is_listed })
}

/// Of one object, or of all that have tables. The caller holds the write lock.
pub(crate) async fn ask_for_loads(
    connection: &mut PgConnection,
    schema: &Schema,
    stamp: DateTime<Utc>,
    object: Option<&str>,
) -> sqlx::Result<()> {
    let ask = schema.query(
        "update @.onecdc_metadata_objects set full_load_is_required = true, full_load_asked_at = $1
         where object_full_name = owner_name
            and coalesce(owner_name = $2, declaration is not null or is_adopted)",
    );
    ask.bind(stamp).bind(object).execute(connection).await.map(drop)
}
