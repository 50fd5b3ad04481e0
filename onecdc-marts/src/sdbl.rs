//! A mart in 1C's query language. It is translated into the text of an SQL mart.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use onecdc_core::names::preferred_table_name;
use onecdc_core::{Error, Kind, Pattern, Result};
use onecdc_query::Model;
use onecdc_query::language::{self, Compiled, Options, Purpose, Query};
use onecdc_query::sql::{list, literal, qualified};
use onecdc_sink_postgres::Database;

use crate::definition::{Definition, cut_name};

pub(crate) const EXTENSION: &str = "sdbl";

/// The sources, as marts in 1C's query language see them.
#[async_trait]
pub trait Models: Send + Sync {
    /// The name of each source in the settings, and whether this process has it.
    fn sources(&self) -> Vec<(String, bool)>;

    /// One source as it is now. It is asked for before each refresh.
    async fn model(&self, source: &str) -> Result<Arc<Model>>;
}

pub(crate) struct File<'a> {
    path: &'a Path,
    text: String,
    /// The settings that an SQL mart has too, as its comments, each on its own line.
    header: Vec<String>,
    sources: Vec<Pattern>,
    parameters: Vec<(String, String)>,
}

pub(crate) fn is_sdbl(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(EXTENSION))
}

impl<'a> File<'a> {
    pub(crate) fn read(path: &'a Path) -> Result<Self> {
        let text = std::fs::File::open(path).and_then(language::read_text);
        let text = text.map_err(|error| {
            Error::new(Kind::Rejected, error.to_string()).within(path.display())
        })?;
        let (header, sources, parameters) = (Vec::new(), Vec::new(), Vec::new());
        let mut file = Self { path, text: text.clone(), header, sources, parameters };
        let text = text.replace("\r\n", "\n");
        let lines = text.split(['\n', '\r']).map(str::trim);
        for line in lines.take_while(|line| line.is_empty() || line.starts_with("//")) {
            let comment = file.read_setting(line.trim_start_matches('/'));
            let comment = comment.map_err(|problem| file.error(problem))?;
            file.header.push(comment);
        }
        if !file.header.iter().any(|line| line.starts_with("-- key:")) {
            return Err(file.error("the mart has no key").with_remedy(
                "Above the query, name the fields that tell its rows apart: `// key: Месяц, Товар`",
            ));
        }
        Ok(file)
    }

    fn read_setting(&mut self, comment: &str) -> Result<String, &'static str> {
        let (name, value) = comment.split_once(':').unwrap_or_default();
        let (name, value) = (name.trim().to_lowercase(), value.trim());
        match name.as_str() {
            "key" | "index" | "min_interval" => {
                return Ok(format!("-- {name}: {value}"));
            }
            "sources" => {
                for name in value.split([',', ';', ' ', '\t']).filter(|name| !name.is_empty()) {
                    let pattern = name.trim_matches(['"', '\'']).parse();
                    self.sources
                        .push(pattern.map_err(|_| "expected names of sources, such as shop_*")?);
                }
            }
            "param" | "params" => {
                let (name, value) =
                    value.split_once('=').ok_or("expected `// param: Имя = value`")?;
                self.parameters.push((name.trim().to_owned(), value.trim().to_owned()));
            }
            _ => {}
        }
        Ok(String::new())
    }

    /// At the line after those that were read.
    fn error(&self, problem: &str) -> Error {
        let place = format!("{}, line {}", self.path.display(), self.header.len() + 1);
        Error::new(Kind::Rejected, problem).within(place)
    }

    /// Each with whether this process has it.
    pub(crate) fn sources(&self, models: &dyn Models) -> Result<Vec<(String, bool)>> {
        let mut all = models.sources();
        if let Some(idle) =
            self.sources.iter().find(|it| !all.iter().any(|(name, _)| it.matches(name)))
        {
            return Err(self.error(&format!("no source matches {idle}")));
        }
        if self.sources.is_empty() && all.len() != 1 {
            return Err(self
                .error("the mart does not say which bases it reads")
                .with_remedy("Add `// sources: *` for all"));
        }
        all.retain(|(name, _)| {
            self.sources.is_empty() || self.sources.iter().any(|it| it.matches(name))
        });
        Ok(all)
    }

    pub(crate) async fn translate(
        &self,
        models: &dyn Models,
        database: &Database,
    ) -> Result<Definition> {
        let blame = |error: Error| match error.is_transient() {
            true => error,
            false => Error::new(Kind::Rejected, format!("{}, {error}", self.path.display())),
        };
        let query = Query::parse(&self.text).map_err(blame)?;
        let mut options = database.query_options(Purpose::Mart).await?;
        options.parameters = self.parameters.clone();
        let (mut branches, mut first_fields) = (Vec::new(), None);
        for (source, _) in self.sources(models)? {
            let model = models.model(&source).await?;
            let within = |error: Error| {
                if self.sources.is_empty() { blame(error) } else { blame(error).within(&source) }
            };
            let compiled = match query.compile(&model, &options) {
                Ok(compiled) => compiled,
                Err(error) => {
                    return self.definition(
                        &awaited(&query, &model, &options, &error).ok_or_else(|| within(error))?,
                    );
                }
            };
            distinct_names(&compiled).map_err(within)?;
            let fields = list(compiled.columns.iter().map(|column| &column.name));
            same_fields(&fields, first_fields.get_or_insert_with(|| fields.clone()))
                .map_err(within)?;
            database.test_preconditions(&compiled).await.map_err(within)?;
            branches.push(match self.sources.is_empty() {
                true => compiled.sql,
                false => format!(
                    "select {}::text as source, * from ({}) as query",
                    literal(&source),
                    compiled.sql
                ),
            });
        }
        self.definition(&branches.join("\nunion all\n"))
    }

    fn definition(&self, sql: &str) -> Result<Definition> {
        // Two bases can give the same row, so their name is always in the key.
        let line =
            |line: &String| match line.strip_prefix("-- key:").filter(|_| !self.sources.is_empty())
            {
                Some(key) => format!("-- key: source,{key}\n"),
                None => format!("{line}\n"),
            };
        let header = String::from_iter(self.header.iter().map(line));
        Definition::translated(self.path, &(header + sql), self.header.len() + 1)
    }
}

fn distinct_names(compiled: &Compiled) -> Result<()> {
    let mut seen = HashMap::new();
    for column in &compiled.columns {
        if let Some(other) = seen.insert(cut_name(&column.name), &column.name) {
            return Err(Error::new(
                Kind::Rejected,
                format!(
                    "PostgreSQL cuts {other} and {} to the same 63 bytes. Give one a shorter alias",
                    column.name
                ),
            ));
        }
    }
    Ok(())
}

/// A union lines columns up by their places, and `*` gives each base's fields in its own order.
fn same_fields(own: &str, first: &str) -> Result<()> {
    if own.to_lowercase() == first.to_lowercase() {
        return Ok(());
    }
    let problem = format!(
        "the query gives the fields {own} here, and {first} in the first base. Name them in place of *"
    );
    Err(Error::new(Kind::Rejected, problem))
}

/// If `error` is for want of a table: a query of that table, for which the mart then waits.
fn awaited(query: &Query, model: &Model, options: &Options, error: &Error) -> Option<String> {
    let mut options = (error.kind() == Kind::NotFound).then(|| options.clone())?;
    options.purpose = Purpose::Check;
    let objects = query.compile(model, &options).ok()?.objects;
    let table = objects.iter().filter_map(|it| model.object(it)).find(|it| !it.is_stored())?;
    Some(format!("select from {}", qualified(model.schema(), &preferred_table_name(&table.object))))
}
