//! Extracts: one query over many sources, with one item for each.

mod call;
mod dates;
mod runner;

use chrono::NaiveDateTime;
use onecdc_core::extract::{RowQuery, Rule, Target};
use onecdc_core::queue::NewJob;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use call::Call;
pub use dates::Template;
pub(crate) use runner::Extractor;

use crate::{Routine, RunContext};

pub(crate) const KIND: &str = "extract";

/// A [`Routine`] that copies the result of a query from each source into one table. It needs
/// [`Runtime::store_extracts_in`](crate::Runtime::store_extracts_in).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Extract {
    /// The names of its sources.
    pub sources: Vec<String>,
    /// What it reads.
    pub call: Call,
    /// Which rows it keeps.
    pub filter: Option<Template>,
    /// Which fields it keeps. With none, all.
    pub fields: Vec<String>,
    /// Where the rows go.
    pub target: Target,
    /// Its items' place in the queue. Lower runs first.
    pub priority: i32,
    /// A query in 1C's language, and its parameters. It takes the place of `call`.
    pub(crate) rule: Option<(String, Vec<(String, Template)>)>,
}

/// Dates are already worked out, so every source and every attempt asks the same.
#[derive(Serialize, Deserialize)]
struct Arguments {
    query: RowQuery,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rule: Option<Rule>,
    target: Target,
}

impl Extract {
    /// An extract of all rows and fields, from no source yet.
    pub fn new(call: Call, target: Target) -> Self {
        let (sources, fields) = (Vec::new(), Vec::new());
        Self { sources, call, filter: None, fields, target, priority: 0, rule: None }
    }

    /// An extract that runs a query in 1C's language on each source's replica. It needs
    /// [`Runtime::read_rules_with`](crate::Runtime::read_rules_with).
    pub fn of_rule(text: String, parameters: Vec<(String, Template)>, target: Target) -> Self {
        let call = Call { set: String::new(), parameters: Vec::new() };
        Self { rule: Some((text, parameters)), ..Self::new(call, target) }
    }

    /// The query of a run that starts at `local_time`. `None` if it has no source, or asks 1C
    /// nothing.
    #[doc(hidden)]
    pub fn query_at(&self, local_time: NaiveDateTime) -> Option<RowQuery> {
        (!self.sources.is_empty() && self.rule.is_none()).then(|| self.query(local_time))
    }

    fn query(&self, local_time: NaiveDateTime) -> RowQuery {
        let render = |template: &Template| template.render(local_time);
        let mut query = RowQuery::default();
        (query.set, query.fields) = (self.call.set.clone(), self.fields.clone());
        let parameters = self.call.parameters.iter();
        query.parameters = parameters.map(|(name, value)| (name.clone(), render(value))).collect();
        query.filter = self.filter.as_ref().map(render).filter(|filter| !filter.is_empty());
        query
    }
}

impl Routine for Extract {
    fn items(&self, context: &RunContext) -> Vec<NewJob> {
        let rule = self.rule.as_ref().map(|(text, parameters)| {
            let plain = |(name, value): &(String, Template)| {
                (name.clone(), value.render_plain(context.local_time))
            };
            Rule::new(text.clone(), parameters.iter().map(plain).collect())
        });
        let query = self.query(context.local_time);
        let arguments = json!(Arguments { query, rule, target: self.target.clone() });
        let name = format!("extract {}", context.routine);
        let item =
            |source: &String| NewJob::new(source, KIND, &name, arguments.clone(), self.priority);
        self.sources.iter().map(item).collect()
    }
}
