//! The DDL of one set. Each change is one message, and so one transaction that is never idle.

use std::collections::{BTreeSet, HashMap, HashSet};

use onecdc_core::names::retired_name;
use onecdc_core::{Error, Kind, Result, Version};
use onecdc_query::sql::{identifier, literal, qualified, type_name};
use onecdc_query::{Claim, Definition, Views};
use sqlx::{Connection, PgConnection};
use uuid::Uuid;

use super::ViewSet;
use crate::Database;
use crate::failure::{Explain, HAS_DEPENDENTS, LOCK_NOT_AVAILABLE, code, explain};
use crate::schema::Schema;
use crate::sql::run;

/// Each locks the tables that it names until its transaction ends.
const VIEWS_PER_TRANSACTION: usize = 20;
/// A function's result cannot be changed in place.
const OTHER_RESULT: &str = "42P13";

pub(super) struct Keeper<'a> {
    /// It holds the set's lock.
    connection: PgConnection,
    queue: &'a Schema,
    set: &'a ViewSet,
    comment: String,
    /// The pairs of a schema and a name that are in use.
    taken: HashSet<(String, String)>,
    errors: Vec<Error>,
}

/// A row of `onecdc_views`.
struct StoredView {
    schema: String,
    name: String,
    subject: Option<String>,
    is_function: bool,
    digest: Uuid,
}

impl StoredView {
    fn qualified(&self) -> String {
        qualified(&self.schema, &self.name)
    }

    fn kind(&self) -> &'static str {
        if self.is_function { "function" } else { "view" }
    }
}

impl<'a> Keeper<'a> {
    /// Waits for any other process that is at work on the set.
    pub(super) async fn open(database: &'a Database, set: &'a ViewSet) -> Result<Self> {
        // It leaves the pool, which may have only one place, and `plan_views` needs that meanwhile.
        let mut connection = database.pool().acquire().await.explain()?.detach();
        // While a view waits for a slow reader, its other readers wait too. The feed's DDL waits a second.
        // A process that freezes must not keep the set from the others.
        let lock = format!(
            "set idle_session_timeout = '3min'; set lock_timeout = '60s';
             select pg_advisory_lock(hashtext('onecdc views'), hashtext({}));
             set lock_timeout = '300ms'",
            literal(set.prefix.as_str())
        );
        run(&mut connection, &lock).await.explain()?;
        let (queue, comment) = (database.queue(), database.schema_comment(&set.prefix));
        Ok(Self { connection, queue, set, comment, taken: HashSet::new(), errors: Vec::new() })
    }

    pub(super) async fn close(self) {
        // The lock goes with the session either way.
        let _ = self.connection.close().await;
    }

    pub(super) async fn apply(&mut self, views: Views) -> sqlx::Result<Vec<Error>> {
        let Views { mut definitions, new_claims, .. } = views;
        self.store_claims(new_claims).await?;
        let unusable = self.make_schemas(&definitions).await?;
        definitions.retain(|it| !unusable.contains(&it.schema));
        let wanted: HashMap<_, _> =
            definitions.iter().map(|it| ((&it.schema, &it.subject), it)).collect();
        let mut kept = HashMap::new();
        for made in self.made().await?.into_iter().filter(|it| !unusable.contains(&it.schema)) {
            match made.subject.as_ref().and_then(|subject| wanted.get(&(&made.schema, subject))) {
                Some(definition) => {
                    _ = kept.insert((&definition.schema, &definition.subject), made)
                }
                None => {
                    let removed = self.remove(&made).await;
                    self.note(&made.qualified(), removed)?;
                }
            }
        }
        let mut new = Vec::new();
        for definition in &definitions {
            match kept.remove(&(&definition.schema, &definition.subject)) {
                Some(made) if made.digest == digest(definition) => {}
                Some(made) => {
                    let replaced = self.replace(made, definition).await;
                    self.note(&definition.subject, replaced)?;
                }
                None => new.push(definition),
            }
        }
        for batch in new.chunks(VIEWS_PER_TRANSACTION) {
            let statements =
                Vec::from_iter(batch.iter().map(|it| it.sql(false, &[]) + &self.record(it)));
            if self.run(statements.concat()).await.is_err() {
                for (definition, statement) in batch.iter().zip(statements) {
                    let created = self.run(statement).await;
                    self.note(&definition.subject, created)?;
                }
            }
        }
        Ok(std::mem::take(&mut self.errors))
    }

    /// The subject and the message of a notice for each thing that is kept only for its readers.
    pub(super) async fn outdated(&mut self) -> sqlx::Result<Vec<(String, String)>> {
        let found = self.queue.rows::<(String, String)>(include_str!("outdated.sql"));
        let found = found.bind(self.set.prefix.as_str()).fetch_all(&mut self.connection).await?;
        let notice = |(name, readers)| {
            let message = format!(
                "{name} no longer follows 1C, and is kept only for {readers}. Create those again"
            );
            (name, message)
        };
        Ok(found.into_iter().map(notice).collect())
    }

    async fn store_claims(&mut self, claims: Vec<Claim>) -> sqlx::Result<()> {
        let part = |of: fn(&Claim) -> &str| Vec::from_iter(claims.iter().map(of));
        let store = self.queue.query(
            "insert into @.onecdc_view_names select $1, * from unnest($2::text[], $3::text[], $4::text[])",
        );
        let store = store.bind(self.set.prefix.as_str()).bind(part(|it| &it.scope));
        let store = store.bind(part(|it| &it.subject)).bind(part(|it| &it.name));
        store.execute(&mut self.connection).await.map(drop)
    }

    /// Gives those that are somebody else's, or cannot be made.
    async fn make_schemas(&mut self, definitions: &[Definition]) -> sqlx::Result<HashSet<String>> {
        let found = "select nspname::text, obj_description(oid, 'pg_namespace') from pg_namespace";
        let found = sqlx::query_as::<_, (String, Option<String>)>(found)
            .fetch_all(&mut self.connection)
            .await?;
        let found: HashMap<_, _> = found.into_iter().collect();
        let is_foreign = |it: &(&String, &Option<String>)| it.1.as_ref() != Some(&self.comment);
        let mut unusable =
            HashSet::from_iter(found.iter().filter(is_foreign).map(|it| it.0.clone()));
        let wanted = BTreeSet::from_iter(definitions.iter().map(|it| it.schema.clone()));
        let foreign = Vec::from_iter(wanted.iter().filter(|it| unusable.contains(*it)).cloned());
        if !foreign.is_empty() {
            let problem = format!("these schemas were not made for it: {}", foreign.join(", "));
            let remedy = "They are left alone. Set another `prefix`, or rename them";
            self.errors.push(Error::new(Kind::Config, problem).with_remedy(remedy));
        }
        for schema in &wanted {
            if !found.contains_key(schema) {
                let (name, comment) = (identifier(schema), literal(&self.comment));
                let created = self
                    .run(format!("create schema {name}; comment on schema {name} is {comment}"))
                    .await;
                unusable.extend(created.is_err().then(|| schema.clone()));
                self.note(&format!("the schema {schema}"), created)?;
            }
        }
        Ok(unusable)
    }

    /// Forgets what somebody has dropped.
    async fn made(&mut self) -> sqlx::Result<Vec<StoredView>> {
        let listed = self.queue.rows::<(_, _, _, _, _, bool)>(include_str!("made.sql"));
        let listed = listed.bind(self.set.prefix.as_str()).fetch_all(&mut self.connection).await?;
        let (mut all, mut forget) = (Vec::new(), String::new());
        for (schema, name, subject, is_function, digest, exists) in listed {
            let made = StoredView { schema, name, subject, is_function, digest };
            if exists {
                self.taken.insert((made.schema.clone(), made.name.clone()));
                all.push(made);
            } else {
                forget += &self.forget(&made.schema, &made.name);
            }
        }
        self.run(forget).await.map(|()| all)
    }

    async fn remove(&mut self, made: &StoredView) -> sqlx::Result<()> {
        match self.run(self.drop(made)).await {
            Err(error) if code(&error) != HAS_DEPENDENTS || self.set.dropped.is_some() => {
                Err(error)
            }
            Err(_) if made.subject.is_some() => {
                let set_aside = self.set_aside(made).await?;
                self.run(set_aside).await
            }
            _ => Ok(()),
        }
    }

    /// In place where it can be. Otherwise it is made anew, with the same grants.
    async fn replace(&mut self, mut made: StoredView, definition: &Definition) -> sqlx::Result<()> {
        if made.name != definition.name {
            self.run(self.rename(&made, &definition.name, "subject")).await?;
            made.name.clone_from(&definition.name);
        }
        let columns = sqlx::query_as::<_, (String, String)>(
            "select attname::text, format_type(atttypid, null) from pg_attribute
             where attrelid = to_regclass($1) and attnum > 0 order by attnum",
        );
        let mut columns = columns.bind(made.qualified()).fetch_all(&mut self.connection).await?;
        let is_defined = |(name, kind): &(String, String)| {
            definition.columns.iter().any(|it| it.name == *name && type_name(it.kind) == kind)
        };
        let record = self.record(definition);
        if columns.iter().all(is_defined) {
            match self.run(definition.sql(true, &columns) + &record).await {
                Err(error) if code(&error) == OTHER_RESULT => {}
                replaced => return replaced,
            }
        }
        let names = Vec::from_iter(definition.columns.iter().map(|it| it.name.as_str()));
        let rights = sqlx::query_as(include_str!("grants.sql")).bind(made.qualified()).bind(names);
        let (revokes, grants): (String, String) = rights.fetch_one(&mut self.connection).await?;
        let create = format!("{}{revokes}{grants}{record}", definition.sql(false, &[]));
        match self.run(self.drop(&made) + &create).await {
            Err(error) if code(&error) == HAS_DEPENDENTS => {}
            made_anew => return made_anew,
        }
        if made.is_function {
            let set_aside = self.set_aside(&made).await?;
            return self.run(set_aside + &create).await;
        }
        // A view that others use cannot lose a column, so that column gets out of the way.
        let mut renames = String::new();
        for at in 0..columns.len() {
            let (old, kind) = columns[at].clone();
            // No name of ours has a Latin capital.
            if !is_defined(&columns[at]) && !old.contains("_Old_") {
                let new = retired_name(&old, &kind, |name| columns.iter().any(|it| it.0 == name));
                let (view, from, to) = (made.qualified(), identifier(&old), identifier(&new));
                renames += &format!("alter view {view} rename {from} to {to};");
                columns[at].0 = new;
            }
        }
        self.run(format!("{renames}{}{grants}{record}", definition.sql(true, &columns))).await
    }

    fn drop(&self, made: &StoredView) -> String {
        format!(
            "drop {} {};{}",
            made.kind(),
            made.qualified(),
            self.forget(&made.schema, &made.name)
        )
    }

    /// A function then only raises an error, because its sums could come from a column that is no
    /// longer written. That also tells a mart to read its file again.
    async fn set_aside(&mut self, made: &StoredView) -> sqlx::Result<String> {
        let mut disable = String::new();
        if made.is_function {
            let problem =
                format!("{}.{} has changed: create again what calls it", made.schema, made.name);
            let body = format!(
                "begin raise object_not_in_prerequisite_state using message = {}; end",
                literal(&problem)
            );
            let statement = sqlx::query_scalar(
                "select format(
                    'create or replace function %s(%s) returns %s language plpgsql stable as %L;',
                    $1::text, pg_get_function_arguments(id), pg_get_function_result(id), $2::text
                 )
                 from to_regproc($1) as id",
            );
            disable =
                statement.bind(made.qualified()).bind(body).fetch_one(&mut self.connection).await?;
        }
        let is_taken = |name: &str| self.taken.contains(&(made.schema.clone(), name.to_owned()));
        let salt = format!("{} {:?}", made.digest, made.subject);
        Ok(disable + &self.rename(made, &retired_name(&made.name, &salt, is_taken), "null"))
    }

    fn rename(&self, made: &StoredView, name: &str, subject: &str) -> String {
        format!(
            "alter {} {} rename to {}; update {} set name = {}, subject = {subject} {};",
            made.kind(),
            made.qualified(),
            identifier(name),
            self.queue.qualify("onecdc_views"),
            literal(name),
            only(&made.schema, &made.name),
        )
    }

    fn forget(&self, schema: &str, name: &str) -> String {
        format!("delete from {} {};", self.queue.qualify("onecdc_views"), only(schema, name))
    }

    fn record(&self, definition: &Definition) -> String {
        let Definition { schema, name, subject, .. } = definition;
        let texts = [self.set.prefix.as_str(), schema, name, subject].map(literal).join(", ");
        format!(
            "{} insert into {} values ({texts}, {}, '{}');",
            self.forget(schema, name),
            self.queue.qualify("onecdc_views"),
            definition.is_function(),
            digest(definition),
        )
    }

    async fn run(&mut self, statements: String) -> sqlx::Result<()> {
        run(&mut self.connection, &statements).await
    }

    /// Only a lost connection ends the round.
    fn note(&mut self, subject: &str, outcome: sqlx::Result<()>) -> sqlx::Result<()> {
        let Err(error) = outcome else { return Ok(()) };
        let Some(words) = error.as_database_error().map(|it| it.message()) else {
            return Err(error);
        };
        let refused = |kind, remedy: &str| {
            Error::new(kind, format!("PostgreSQL: {words}")).with_remedy(remedy)
        };
        let error = match code(&error).as_str() {
            LOCK_NOT_AVAILABLE => refused(
                Kind::Unavailable,
                "A long query keeps it from being replaced: let that end",
            ),
            HAS_DEPENDENTS => refused(Kind::Rejected, "First drop the views that use it"),
            "42P07" | "42723" => refused(
                Kind::Config,
                "That one is not onecdc's: rename it, or set another `prefix`",
            ),
            "42501" => refused(
                Kind::Denied,
                "The user needs CREATE on the database, and must own the views",
            ),
            // Another try would not help: it is too large, or something in it is not supported.
            other if other.starts_with("54") || ["0A000", "42601", "42P16"].contains(&other) => {
                refused(Kind::Rejected, "Leave the object out with `exclude`")
            }
            _ => explain(error),
        };
        self.errors.push(error.within(subject));
        Ok(())
    }
}

fn only(schema: &str, name: &str) -> String {
    format!("where schema_name = {} and name = {}", literal(schema), literal(name))
}

fn digest(definition: &Definition) -> Uuid {
    Version::of(definition.sql(false, &[]).as_bytes()).0
}
