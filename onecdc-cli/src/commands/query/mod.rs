//! `onecdc query`.

mod formats;

use std::io;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use futures::TryStreamExt;
use onecdc::language::{Compiled, Purpose, Query, read_text};
use onecdc::{Installation, Queries};
use onecdc_core::{Error, Kind, Result};
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use formats::{Format, Printer};

#[derive(Args)]
#[command(group(ArgGroup::new("input").required(true)))]
pub(crate) struct Arguments {
    /// The query, as the console or a module has it
    #[arg(group = "input")]
    text: Option<String>,
    /// Read the query from this file, or from standard input if it is `-`
    #[arg(long, group = "input")]
    file: Option<PathBuf>,
    /// Run nothing: check these files against $metadata, and have PostgreSQL accept their SQL
    #[arg(long, group = "input", value_name = "FILE", num_args = 1..)]
    check: Vec<PathBuf>,
    /// A parameter: a text, a number, a date such as 2026-02-01, a GUID, or a list such as [a, b]
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, String)>,
    /// Print CSV
    #[arg(long, conflicts_with_all = ["check", "sql"])]
    csv: bool,
    /// Print the SQL, and do not run it
    #[arg(long, conflicts_with = "check")]
    sql: bool,
}

#[derive(Serialize)]
struct Checked {
    file: String,
    ok: bool,
    error: Option<String>,
    not_replicated: Vec<String>,
}

#[derive(Serialize)]
struct Statement {
    sql: String,
    parameters: Vec<String>,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it like Дата=2026-02-01")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let query = match (&arguments.text, &arguments.file) {
        (Some(text), _) => Some(Query::parse(text)?),
        (_, Some(file)) => Some(read(file).map_err(|error| error.within(file.display()))?),
        _ => None,
    };
    if arguments.csv && context.output.is_json {
        return Err(Error::new(Kind::Config, "choose either --csv or --json"));
    }
    let work = async |installation: &Installation| match &query {
        Some(query) => run(query, &arguments, installation, context).await,
        None => check(&arguments, installation, context).await,
    };
    context.with_installation_unless_stopped(work).await
}

fn read(path: &Path) -> Result<Query> {
    let text = match path.as_os_str() == "-" {
        true => read_text(io::stdin()),
        false => std::fs::File::open(path).and_then(read_text),
    };
    Query::parse(&text.map_err(|error| Error::new(Kind::Config, error.to_string()))?)
}

async fn only_source(installation: &Installation) -> Result<Queries> {
    match &installation.sources()[..] {
        [only] if installation.left_out().is_empty() => installation.queries(only).await,
        all => {
            let names = Vec::from_iter(all.iter().map(|it| it.source.name())).join(", ");
            let error = Error::new(Kind::Config, "a query reads one source");
            Err(error.with_remedy(format!("Choose it with --source, from: {names}")))
        }
    }
}

async fn run(
    query: &Query,
    arguments: &Arguments,
    installation: &Installation,
    context: &Context,
) -> Result<Exit> {
    let queries = only_source(installation).await?;
    let compiled = queries.compile(query, Purpose::Run, &arguments.parameters).await;
    let compiled = compiled
        .map_err(|error| arguments.file.iter().fold(error, |it, file| it.within(file.display())))?;
    if arguments.sql {
        print_statement(compiled, context);
        return Ok(Exit::Done);
    }
    let format = match (context.output.is_json, arguments.csv) {
        (true, _) => Format::Json,
        (_, true) => Format::Csv,
        _ => Format::Table,
    };
    let mut printer =
        Printer::new(format, compiled.columns.iter().map(|it| it.name.clone()).collect());
    let mut batches = queries.rows(compiled).await?;
    let mut is_read = true;
    while is_read && let Some(rows) = batches.try_next().await? {
        is_read = print(printer.rows(&rows)).await?;
    }
    print(printer.end()).await.map(|_| Exit::Done)
}

/// Whether anybody still reads. It may be `head`.
async fn print(text: String) -> Result<bool> {
    use io::Write;
    // A slow reader must not hold up the tasks that keep the connections.
    let written = tokio::task::spawn_blocking(move || {
        io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
    });
    match written.await.map_err(io::Error::other).flatten() {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => {
            Err(Error::new(Kind::Rejected, format!("the result cannot be written: {error}")))
        }
    }
}

fn print_statement(compiled: Compiled, context: &Context) {
    let parameters = compiled.parameters.iter().map(ToString::to_string).collect();
    context.output.print(
        &Statement { sql: compiled.sql, parameters },
        |Statement { sql, parameters }| {
            let values = parameters
                .iter()
                .zip(1..)
                .map(|(value, place)| format!("\n-- ${place} = {value:?}"));
            format!("{sql};{}", String::from_iter(values))
        },
    );
}

async fn check(
    arguments: &Arguments,
    installation: &Installation,
    context: &Context,
) -> Result<Exit> {
    let (queries, mut all) = (only_source(installation).await?, Vec::new());
    for file in &arguments.check {
        let outcome = async { queries.check(&read(file)?, &arguments.parameters).await };
        let (not_replicated, error) = match outcome.await {
            Ok(names) => (names, None),
            Err(error) if error.is_transient() && error.kind() != Kind::Stale => return Err(error),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        all.push(Checked {
            file: file.display().to_string(),
            ok: error.is_none(),
            error,
            not_replicated,
        });
    }
    let line = |Checked { file, error, not_replicated, .. }: &Checked| match error {
        Some(error) => format!("{file}: {error}\n"),
        None if not_replicated.is_empty() => format!("{file}: ok\n"),
        None => format!("{file}: ok. Not replicated yet: {}\n", not_replicated.join(", ")),
    };
    context.output.print_each(&all, line);
    Ok(if all.iter().all(|it| it.ok) { Exit::Done } else { Exit::Failed })
}
