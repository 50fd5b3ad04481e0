//! How one version of a mart is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use onecdc_core::{Result, Version};
use onecdc_query::sql::list;
use onecdc_sink_postgres::extension::Images;
use sqlx::{AssertSqlSafe, Executor, PgConnection};
use uuid::Uuid;

use crate::algebra::{Node, Part, Rel, Tables, Text};
use crate::compile::{Compiled, Stop, Types, compile};
use crate::definition::Definition;
use crate::failure::{Explain, explain};
use crate::home::Home;
use crate::query::{Column, Missing, Query};
use crate::source::{Dependencies, Source, SourceKind};
use crate::tokens::tokenize;

/// The connection is one of those for short statements. One snapshot serves all that is read of the
/// catalog, so that the plan and its signature agree.
const BEGIN: &str = "begin isolation level repeatable read; set local lock_timeout = '5s'";

pub(crate) struct Plan {
    pub(crate) file: Definition,
    /// The query that gives `columns`.
    pub(crate) sql: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) key: Vec<usize>,
    pub(crate) indexes: Vec<Vec<usize>>,
    pub(crate) sources: Vec<Source>,
    /// Those whose changes can show in the result, by their places.
    pub(crate) followed: BTreeMap<usize, Followed>,
    pub(crate) dependencies: Dependencies,
    /// Of those, when the plan was made.
    pub(crate) structure: String,
    /// What was built under another cannot be refreshed by this plan.
    pub(crate) fingerprint: Uuid,
    pub(crate) rel: Rel,
    /// Why `rel` is only text, if it is.
    pub(crate) whole_because: Option<String>,
    pub(crate) parts: Vec<Arc<Part>>,
}

pub(crate) struct Followed {
    /// The columns that are read.
    pub(crate) columns: Vec<String>,
    /// Of a replica's table, if it keeps any.
    pub(crate) images: Option<Images>,
}

/// What a file amounts to.
pub(crate) enum Readiness {
    Ready(Arc<Plan>),
    Waiting(Missing),
}

impl Plan {
    /// Changes nothing in the database.
    pub(crate) async fn make(home: &Home, mart: &str, file: &Definition) -> Result<Readiness> {
        home.refuse_cycle(mart, home.named_in(file).collect())?;
        let mut transaction = home.database.pool().begin_with(BEGIN).await.explain()?;
        let readiness = match Query::inspect(file, &home.database, &mut transaction).await? {
            Ok(query) => {
                let plan = Self::new(file, query, &mut transaction).await?;
                home.refuse_cycle(mart, plan.marts_in(&home.schema))?;
                Readiness::Ready(plan.into())
            }
            Err(missing) => Readiness::Waiting(missing),
        };
        transaction.rollback().await.explain()?;
        Ok(readiness)
    }

    async fn new(file: &Definition, query: Query, connection: &mut PgConnection) -> Result<Self> {
        let names: Vec<_> = query.columns.iter().map(|column| column.name.as_str()).collect();
        if let Some(name) = names.iter().find(|name| name.starts_with("onecdc_")) {
            let at = file.sql.find(name).unwrap_or_default();
            return Err(
                file.error(at, format!("names like {name} are reserved: rename the column"))
            );
        }
        let key = file.find(&file.key, &names)?;
        let indexes = file.indexes.iter().map(|index| file.find(index, &names));
        let indexes = indexes.collect::<Result<_>>()?;

        let hidden = why_unsteady_unseen(file, &query);
        let compiled = match hidden.clone() {
            Some(reason) => Err(reason),
            None => operators(&query, connection).await?,
        };
        let Compiled { rel, whole_because } =
            compiled.unwrap_or_else(|reason| as_text(&query, reason, hidden.is_some()));
        let Query { sql, columns, sources, functions, .. } = query;
        let mut followed = followed(&rel, &sources);
        let may_have_images = |source: &Source| !source.is_mart() && !source.has_children;
        for (place, it) in followed.iter_mut().filter(|it| may_have_images(&sources[*it.0])) {
            it.images =
                Images::of(connection, &sources[*place].name, &it.columns).await.explain()?;
        }
        let images = followed.values().filter_map(|it| Some(it.images.as_ref()?.table()));
        let is_followed = |place| followed.contains_key(&place);
        let dependencies = Dependencies::new(&sources, is_followed, images, functions);
        let structure = dependencies.signature(connection).await.explain()?.structure;
        let operators = Tables::new(&sources).rows(&rel);
        let fingerprint = digest(&format!("{} {structure} {operators}", file.sql));
        let (file, parts) = (file.clone(), rel.parts());
        Ok(Self {
            file,
            sql,
            columns,
            key,
            indexes,
            sources,
            followed,
            dependencies,
            structure,
            fingerprint,
            rel,
            whole_because,
            parts,
        })
    }

    /// The names of the marts of this schema that it reads.
    pub(crate) fn marts_in(&self, schema: &str) -> Vec<String> {
        let names =
            self.sources.iter().filter(|source| source.is_mart()).map(|source| &source.name);
        names.filter(|name| name.schema == schema).map(|name| name.table.clone()).collect()
    }

    /// Whether the result can change with nothing in the database to show for it.
    pub(crate) fn is_unsteady(&self) -> bool {
        self.rel.texts().any(|text| text.is_unsteady)
    }

    /// The query of all its rows, which reads the stored parts.
    pub(crate) fn results(&self, tables: &Tables) -> String {
        if tables.parts.is_empty() { self.sql.clone() } else { tables.rows(&self.rel) }
    }

    /// A table of rows with another layout cannot be reused.
    pub(crate) fn layout(&self) -> Uuid {
        let all: Vec<_> = (0..self.columns.len()).collect();
        let lists = [&all, &self.key].into_iter().chain(&self.indexes);
        digest(&lists.map(|places| self.describe(places)).collect::<Vec<_>>().join("; "))
    }

    pub(crate) fn key_layout(&self) -> String {
        self.describe(&self.key)
    }

    fn describe(&self, columns: &[usize]) -> String {
        let column =
            |&at: &usize| format!("{} {}", self.columns[at].name, self.columns[at].sql_type);
        list(columns.iter().map(column))
    }
}

/// The query as operators that PostgreSQL accepts, or why there are none.
async fn operators(
    query: &Query,
    connection: &mut PgConnection,
) -> Result<Result<Compiled, String>> {
    const TOO_LARGE: &str = "it is too large, or nested too deeply";
    if !query.is_inlined {
        return Ok(Err("its views cannot be put in their places".to_owned()));
    }
    let mut types = Types::new();
    loop {
        let (question, compiled) =
            match compile(&query.traits, &query.sources, &query.wanted(), &types) {
                Ok(compiled) => {
                    let rows = Tables::new(&query.sources).rows(&compiled.rel);
                    (format!("select array(select '' from ({rows}) as t limit 0)"), Some(compiled))
                }
                Err(Stop::NeedsTypes(question)) => (question, None),
                Err(Stop::Whole(reason)) => return Ok(Err(format!("it {reason}"))),
                Err(Stop::TooLarge) => return Ok(Err(TOO_LARGE.to_owned())),
            };
        connection.execute("savepoint question").await.explain()?;
        let ask = sqlx::query_scalar(AssertSqlSafe(question.as_str())).persistent(false);
        match (ask.fetch_one(&mut *connection).await.map_err(explain), compiled) {
            (Ok(answer), None) => _ = types.insert(question, answer),
            (Ok(_), Some(compiled)) => return Ok(Ok(compiled)),
            (Err(error), _) if error.is_transient() => return Err(error),
            (Err(error), _) => {
                connection.execute("rollback to question").await.explain()?;
                return Ok(Err(format!("its incremental form is refused: {}", error.message())));
            }
        }
    }
}

/// The query as its file has it.
fn as_text(query: &Query, reason: String, is_unsteady: bool) -> Compiled {
    let stamped = (0..query.sources.len()).filter(|&at| query.sources[at].stamps().is_some());
    let mut text = Text {
        tables: stamped.collect(),
        is_unstamped: query.sources.iter().any(Source::is_unstamped),
        is_unsteady: is_unsteady
            || query.traits.has_unsteady_keywords
            || !query.traits.unsteady_functions.is_empty(),
        ..Text::default()
    };
    text.push(&query.sql);
    Compiled { rel: Rel::new(Vec::new(), Node::Text(text.into())), whole_because: Some(reason) }
}

/// What can change the result, and cannot be traced to one part of the query's text.
fn why_unsteady_unseen(file: &Definition, query: &Query) -> Option<String> {
    let tokens = tokenize(&query.traits.canonical).unwrap_or_default();
    let calls = tokens.windows(2).filter(|pair| pair[1].text == "(");
    let called = BTreeSet::from_iter(calls.filter_map(|pair| pair[0].name()));
    let function = query.traits.unsteady_functions.iter().find(|name| !called.contains(*name));
    let foreign = query.sources.iter().find(|source| matches!(source.kind, SourceKind::Foreign));
    match (function, foreign) {
        (Some(name), _) => Some(format!("it uses {name}(), which can change when no table does")),
        (None, Some(source)) => Some(format!("{} is a foreign table", source.name)),
        (None, None) => file.has_clock_literal.then(|| "it has a date like 'today'".to_owned()),
    }
}

fn followed(rel: &Rel, sources: &[Source]) -> BTreeMap<usize, Followed> {
    let mut read = BTreeMap::<_, BTreeSet<_>>::new();
    for rel in rel.all() {
        match &rel.node {
            Node::Table(place, names) => read.entry(*place).or_default().extend(names),
            Node::Text(text) => {
                text.tables
                    .iter()
                    .for_each(|&at| read.entry(at).or_default().extend(&sources[at].read));
            }
            _ => {}
        }
    }
    let followed = |(place, read): (usize, BTreeSet<&String>)| {
        let columns = sources[place].columns.iter().filter(|name| read.contains(name)).cloned();
        (place, Followed { columns: columns.collect(), images: None })
    };
    read.into_iter().map(followed).collect()
}

pub(crate) fn digest(text: &str) -> Uuid {
    Version::of(text.as_bytes()).0
}
