//! What an extract would ask, with no run.

use chrono::{NaiveDateTime, Utc};
use onecdc_core::extract::RowQuery;
use serde::Deserialize;

use crate::{Extract, Routine, RunContext};

impl Extract {
    /// The query of a run that starts at `local_time`. `None` if it has no source, or asks 1C
    /// nothing.
    #[doc(hidden)]
    pub fn query_at(&self, local_time: NaiveDateTime) -> Option<RowQuery> {
        let context = RunContext { routine: String::new(), local_time, first_run: Utc::now() };
        RowQuery::deserialize(&self.items(&context).first()?.arguments["query"])
            .ok()
            .filter(|_| self.rule.is_none())
    }
}
