//! The harness of the end-to-end tests: the real binary between a simulated 1C and PostgreSQL.
//!
//! ```no_run
//! use onecdc_sim::{Base, Workload};
//! use onecdc_tests::Stand;
//!
//! # async fn test() {
//! let Some(stand) = Stand::new(Base::trading()).await else { return };
//! Workload::new(&stand.base, 1).steps(100);
//! stand.onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
//! stand.expect_replicated().await;
//! # }
//! ```
//!
//! | Variable | Meaning |
//! |---|---|
//! | `ONECDC_TEST_DB_URL` | A PostgreSQL server on which tests may create databases |
//! | `ONECDC_TEST_BIN` | The `onecdc` binary |
//! | `ONECDC_TEST_AMQP_URL`, `…_AMQPS_URL`, `…_AMQP_CA` | A RabbitMQ: see [`rabbitmq::Addresses`] |
//! | `ONECDC_TEST_PYTHON` | An interpreter that has `tests/servers/requirements.txt` |
//! | `ONECDC_TEST_PYTHON_PRODUCT` | An interpreter that has the Python `onecdc` 1.1.0 |
//! | `ONECDC_TEST_DBT` | The program `dbt`, with `dbt-postgres` |
//! | `ONECDC_TEST_REQUIRE=1` | Lacking any of them fails a test instead of skipping it |
//! | `ONECDC_TEST_REQUIRE_SHARED=1` | So does lacking the recordings |
//!
//! Helpers panic where a test would only unwrap.

#[cfg(unix)]
pub mod chaos;
mod compare;
mod database;
mod names;
mod needs;
#[cfg(unix)]
mod pgbouncer;
mod program;
mod proxy;
pub mod rabbitmq;
mod servers;
mod stand;
mod wait;
pub mod world;

pub use compare::differences;
pub use database::{Database, speed_up};
pub use names::Names;
pub use needs::{
    binary, database_server, dbt, example, program_on_path, python_product, recordings,
    recordings_folder, workspace_root,
};
#[cfg(unix)]
pub use pgbouncer::PgBouncer;
#[cfg(unix)]
pub use program::Signal;
pub use program::{Output, Process, Program};
pub use proxy::Proxy;
pub use servers::{ClickHouse, Ftp, http_client};
pub use stand::{SCHEMA, Stand};
pub use wait::{wait_until, wait_within};
