//! Project automation: `cargo xtask --help`.

mod bench;
mod fuzz;
mod install;
mod postgres;
mod rabbitmq;
mod shell;
#[cfg(unix)]
mod trial;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use onecdc_tests::speed_up;

use crate::postgres::{Interrupted, with_server};
use crate::shell::{cargo, run};

/// Tasks that set up whatever they need.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check formatting, lints and docs, and run every test against throwaway servers
    Test,
    /// Start a throwaway PostgreSQL and RabbitMQ for `cargo test`, and wait for Ctrl-C
    Db,
    /// Replicate a simulated base into a private PostgreSQL
    Demo {
        /// Passed on to `onecdc demo`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Measure onecdc beside the Python product and the floor
    Bench(bench::Options),
    /// Feed the decoders mutated packets and $metadata
    Fuzz(fuzz::Options),
    /// Kill, freeze and disconnect real processes, and check that nothing is lost
    #[cfg(unix)]
    Chaos {
        /// How many faults to deal
        #[arg(long, default_value_t = 200)]
        faults: usize,
        #[command(flatten)]
        trial: trial::Options,
    },
    /// Run the whole product under faults, and check that nothing grows
    #[cfg(target_os = "linux")]
    Soak {
        /// For how long
        #[arg(long, default_value_t = 30)]
        minutes: u64,
        #[command(flatten)]
        trial: trial::Options,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    if let Err(error) = perform(Task::parse()).await {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn perform(task: Task) -> Result<()> {
    install::postgres()?;
    match task {
        Task::Test => test().await,
        Task::Db => db().await,
        Task::Demo { arguments } => {
            run(cargo().args(["run", "--bin", "onecdc", "--", "demo"]).args(arguments))
        }
        Task::Bench(options) => bench::run(options).await,
        Task::Fuzz(options) => fuzz::fuzz(&options).await,
        #[cfg(unix)]
        Task::Chaos { faults, trial } => trial.chaos(faults).await,
        #[cfg(target_os = "linux")]
        Task::Soak { minutes, trial } => trial.soak(minutes).await,
    }
}

async fn test() -> Result<()> {
    install::lint_tools()?;
    install::browser_and_promtool()?;
    #[cfg(unix)]
    install::pgbouncer()?;
    let everything = ["--workspace", "--all-features"];
    run(cargo().args(["fmt", "--all", "--check"]))?;
    run(cargo().arg("clippy").args(everything).args(["--all-targets", "--", "-D", "warnings"]))?;
    run(cargo().args(["check", "--package", "onecdc", "--no-default-features"]))?;
    run(cargo().args(["doc", "--no-deps"]).args(everything).env("RUSTDOCFLAGS", "-D warnings"))?;
    let (python, python_product) = (install::test_servers()?, install::python_product()?);
    let dbt = install::dbt()?;
    for check in ["ruff check --no-cache", "ruff format --check --no-cache", "mypy ."] {
        let mut command = std::process::Command::new(&python);
        command.current_dir(onecdc_tests::workspace_root().join("tests/servers"));
        run(command.arg("-m").args(check.split(' ')))?;
    }
    run(cargo().args(["build", "--workspace", "--bins", "--tests"]))?;
    let binary = shell::binary("debug", "onecdc")?;
    with_server(async |url| {
        speed_up(url).await?;
        let test = |broker: rabbitmq::Broker, arguments: &[&str]| {
            run(cargo()
                .args(["test", "--workspace", "--no-fail-fast"])
                .args(arguments)
                .env("SIMULATION_SCHEDULES", "10000")
                // Most tests wait on other processes.
                .env("RUST_TEST_THREADS", "4")
                .envs(broker.variables())
                .env("ONECDC_TEST_DB_URL", url)
                .env("ONECDC_TEST_BIN", &binary)
                .env("ONECDC_TEST_PYTHON", &python)
                .env("ONECDC_TEST_PYTHON_PRODUCT", &python_product)
                .env("ONECDC_TEST_DBT", &dbt)
                .env("ONECDC_TEST_REQUIRE", "1"))
        };
        test(rabbitmq::start().await?, &[])?;
        // The long test of faults starts its own broker, which `ONECDC_TEST_RABBITMQ_4` can choose.
        let again = ["--test", "rabbitmq", "--", "--skip", "faults::"];
        rabbitmq::start_version_4().await?.map_or(Ok(()), |broker| test(broker, &again))
    })
    .await
}

async fn db() -> Result<()> {
    with_server(async |url| {
        speed_up(url).await?;
        let broker = rabbitmq::start().await?;
        broker.variables().for_each(|(name, value)| println!("export {name}='{value}'"));
        println!("export ONECDC_TEST_DB_URL='{url}'");
        println!("export ONECDC_TEST_BIN='{}'", shell::binary("debug", "onecdc")?.display());
        println!("export ONECDC_TEST_PYTHON='{}'", install::test_servers()?.display());
        println!("export ONECDC_TEST_PYTHON_PRODUCT='{}'", install::python_product()?.display());
        println!("export ONECDC_TEST_DBT='{}'", install::dbt()?.display());
        eprintln!("Build that binary with `cargo build`. Ctrl-C removes the servers.");
        std::future::pending().await
    })
    .await
    .or_else(|error| error.downcast::<Interrupted>().map(drop))
}
