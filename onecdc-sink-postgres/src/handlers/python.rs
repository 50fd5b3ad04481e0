//! The handlers of the Python `onecdc`, which subscribe in a source's own schema. The triggers of
//! `python_001.sql` serve them.

use onecdc_core::Result;
use sqlx::types::Json;

use super::HandlerStatus;
use crate::Replica;
use crate::failure::Explain;

impl Replica {
    /// The Python handlers that have subscribed to its tables, by name.
    pub async fn python_handlers(&self) -> Result<Vec<HandlerStatus>> {
        let handlers = self.schema.scalar::<Json<HandlerStatus>>(include_str!("python.sql"));
        let handlers = handlers.bind(self.schema()).fetch_all(self.pool()).await.explain()?;
        Ok(handlers.into_iter().map(|handler| handler.0).collect())
    }

    /// Makes one of them start again from nothing. `false` if there is none of that name.
    pub async fn ask_for_python_rebuild(&self, handler: &str) -> Result<bool> {
        let ask =
            "update @.onecdc_python_handlers set full_rebuild_is_required = true where name = $1";
        self.change_python_handler(ask, handler).await
    }

    /// Forgets one of them. `false` if there is none of that name.
    pub async fn remove_python_handler(&self, handler: &str) -> Result<bool> {
        let remove = "delete from @.onecdc_python_handlers where name = $1";
        self.change_python_handler(remove, handler).await
    }

    async fn change_python_handler(&self, statement: &'static str, handler: &str) -> Result<bool> {
        let Some(name) = handler.strip_prefix(&format!("python.{}.", self.schema())) else {
            return Ok(false);
        };
        let change = self.schema.query(statement).bind(name);
        Ok(change.execute(self.pool()).await.explain()?.rows_affected() > 0)
    }
}
