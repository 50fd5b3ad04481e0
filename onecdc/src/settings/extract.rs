//! `[extracts.NAME]`.

use std::ops::Range;
use std::path::PathBuf;

use onecdc_core::extract::{Mode, Target};
use onecdc_core::{Error, Kind, Result};
use onecdc_query::language::{Query, read_text};
use onecdc_runtime::{Call, Extract, Pattern, Template};
use toml::Spanned;

use super::Settings;
use super::schedule::scheduled_table;
use super::values::{List, Parsed};

const USUAL_SCHEMA: &str = "extracts";
/// PostgreSQL would cut a longer name without a word.
const MAX_NAME_BYTES: usize = 63;

scheduled_table! {
    pub(super) struct ExtractTable {
        #[serde(alias = "source")]
        sources: Option<Spanned<List<Parsed<Pattern>>>>,
        query: Option<Parsed<Call>>,
        rule: Option<Spanned<PathBuf>>,
        params: Option<Spanned<toml::Table>>,
        filter: Option<Parsed<Template>>,
        fields: Option<List<String>>,
        table: Option<Spanned<String>>,
        mode: Option<Mode>,
    }
}

impl ExtractTable {
    pub(super) fn extract(&self, name: &Spanned<String>, settings: &Settings) -> Result<Extract> {
        let (target, span) = self.target(name);
        let wrong = |problem: &str| Err(settings.file.error(span.clone(), problem));
        let tables = written_tables(&target);
        let is_usable = |name: &String| {
            (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(['.', '"', '$', '\0'])
        };
        if target.table.is_empty() || !tables.iter().chain([&target.schema]).all(is_usable) {
            return wrong(
                "write the table like reports.stock, each name within 63 bytes (55 for `archive`)",
            );
        }
        if target.table.starts_with("onecdc_") {
            return wrong("tables named onecdc_* are onecdc's own");
        }
        for (other, table) in &settings.extracts {
            let (theirs, _) = table.target(other);
            let is_shared = written_tables(&theirs).iter().any(|table| tables.contains(table));
            if other.span().start < name.span().start && theirs.schema == target.schema && is_shared
            {
                return wrong(&format!("the extract {other} writes to this table too"));
            }
        }
        let is_odata = self.filter.is_some() || self.fields.is_some();
        let mut extract = match (&self.query, &self.rule) {
            (Some(query), None) if self.params.is_none() => Extract::new(query.0.clone(), target),
            (None, Some(rule)) if !is_odata => {
                Extract::of_rule(read_rule(rule, settings)?, self.parameters(settings)?, target)
            }
            (None, None) => {
                return Err(settings
                    .file
                    .error(name.span(), format!("{name} needs `query` or `rule`")));
            }
            _ => {
                let problem =
                    "give either `query` with `filter` and `fields`, or `rule` with `params`";
                return Err(settings.file.error(name.span(), problem));
            }
        };
        extract.sources = settings.sources_matching(name, self.sources.as_ref())?;
        extract.filter = self.filter.clone().map(|filter| filter.0);
        // A pasted `$select` has commas.
        let fields = self.fields.iter().flat_map(|list| &list.0).flat_map(|text| text.split(','));
        extract.fields = fields.map(str::trim).filter(|f| !f.is_empty()).map(Into::into).collect();
        extract.priority = self.priority();
        Ok(extract)
    }

    fn parameters(&self, settings: &Settings) -> Result<Vec<(String, Template)>> {
        let Some(params) = &self.params else { return Ok(Vec::new()) };
        let parameter = |(name, value): (&String, &toml::Value)| {
            let template = parameter_text(value).and_then(|text| text.parse());
            let blame = |error: Error| settings.file.blame(params.span(), error.within(name));
            Ok((name.clone(), template.map_err(blame)?))
        };
        params.get_ref().iter().map(parameter).collect()
    }

    fn target(&self, name: &Spanned<String>) -> (Target, Range<usize>) {
        let given = self.table.as_ref().unwrap_or(name);
        let text = given.get_ref();
        let (schema, table) = text.split_once('.').unwrap_or((USUAL_SCHEMA, text));
        let [schema, table] = [schema, table].map(|name| name.trim().trim_matches('"').to_owned());
        (Target::new(schema, table, self.mode.unwrap_or(Mode::Replace)), given.span())
    }
}

fn written_tables(target: &Target) -> Vec<String> {
    let history = (target.mode == Mode::Archive).then(|| target.history());
    history.into_iter().chain([target.table.clone()]).collect()
}

fn read_rule(rule: &Spanned<PathBuf>, settings: &Settings) -> Result<String> {
    let path = settings.file.resolve(rule.get_ref());
    let text = std::fs::File::open(&path).and_then(read_text);
    let text = text.map_err(|error| Error::new(Kind::Config, error.to_string()));
    let checked = text.and_then(|text| Query::parse(&text).map(|_| text));
    checked.map_err(|error| settings.file.blame(rule.span(), error.within(path.display())))
}

/// As `--param` takes it.
fn parameter_text(value: &toml::Value) -> Result<String> {
    use toml::Value::{Array, Datetime, String as Text, Table};
    match value {
        Text(text) => Ok(text.clone()),
        Datetime(date) => Ok(date.to_string()),
        Table(_) => Err(Error::new(Kind::Config, "expected a text, a number, a date or a list")),
        Array(items) => {
            let quoted = |text: String| match text.trim().is_empty()
                || text.contains([',', '"', '(', ')']) && !is_call(&text)
            {
                true => format!("\"{}\"", text.replace('"', "\"\"")),
                false => text,
            };
            let items = items.iter().map(|item| parameter_text(item).map(quoted));
            Ok(format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(", ")))
        }
        other => Ok(other.to_string()),
    }
}

/// Whether it is `ЗНАЧЕНИЕ(…)` or `ДАТАВРЕМЯ(…)`, and not text.
fn is_call(text: &str) -> bool {
    let name = text.split_once('(').map(|(name, _)| name.trim().to_uppercase());
    name.is_some_and(|name| ["ЗНАЧЕНИЕ", "VALUE", "ДАТАВРЕМЯ", "DATETIME"].contains(&name.as_str()))
}
