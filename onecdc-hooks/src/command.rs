//! Runs a program for each window.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use onecdc_core::handler::{Handler, Options, Span, TablePattern, Window};
use onecdc_core::{Error, Kind, Result};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tempfile::TempPath;

use crate::program;
use crate::secrets::Secrets;
use crate::tail::Tail;

/// Runs a program, with no shell, whenever its tables have changed. Exit status 0 moves the
/// cursors; after any other the window comes again.
///
/// | Variable | Holds |
/// |---|---|
/// | `ONECDC_OUTPUT` | The handler's name |
/// | `ONECDC_WINDOW_AFTER`, `ONECDC_WINDOW_UNTIL` | Every unseen row has `after < merged_on <= until` |
/// | `ONECDC_WINDOW_IS_REBUILD` | `true` or `false` |
/// | `ONECDC_WINDOW_FILE` | A JSON file that lists the changed tables, each with its own bounds |
#[must_use]
pub struct Command {
    name: String,
    tables: Vec<TablePattern>,
    options: Options,
    program: PathBuf,
    arguments: Vec<OsString>,
    folder: Option<PathBuf>,
    variables: Vec<(String, SecretString)>,
    hidden: Secrets,
    timeout: Duration,
}

impl Command {
    /// The handler `name`, which runs `program` after changes of `tables`.
    pub fn new(name: &str, program: impl Into<PathBuf>, tables: Vec<TablePattern>) -> Self {
        Self {
            name: name.to_owned(),
            tables,
            options: Options::default(),
            program: program.into(),
            arguments: Vec::new(),
            folder: None,
            variables: Vec::new(),
            hidden: Secrets::default(),
            timeout: Duration::from_hours(1),
        }
    }

    /// When it runs.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The program's arguments.
    pub fn arguments(self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        Self { arguments: arguments.into_iter().map(Into::into).collect(), ..self }
    }

    /// The program's working folder. By default, that of this process.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Adds a variable to those that the program inherits.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// Keeps these values out of the log and of errors, if the program prints them.
    #[doc(hidden)]
    pub fn hiding<'a>(self, values: impl Iterator<Item = &'a str>) -> Self {
        Self { hidden: self.hidden.and(values), ..self }
    }

    /// How long a run may take before it is killed: an hour by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs the program once, with these variables too, and with `input` on its standard input.
    #[doc(hidden)]
    pub async fn run_with(&self, variables: &[(&str, &str)], input: &[u8]) -> Result<()> {
        // A pipe would hold us up if the program did not read it.
        let file = temporary_file(input).await.map_err(unwritable)?;
        let mut command = tokio::process::Command::new(&self.program);
        command
            .envs(variables.iter().copied())
            .stdin(std::fs::File::open(&file).map_err(unwritable)?);
        self.run(command).await
    }

    async fn run(&self, mut command: tokio::process::Command) -> Result<()> {
        let variables =
            || self.variables.iter().map(|(name, value)| (name.as_str(), value.expose_secret()));
        let set = Vec::from_iter(command.as_std().get_envs().map(|(name, _)| name.to_owned()));
        let unset = variables().filter(|(name, _)| !set.iter().any(|it| it == name));
        command.args(&self.arguments).envs(unset);
        if let Some(folder) = &self.folder {
            // The system would only say that something is not found.
            if !folder.is_dir() {
                let problem = format!("there is no folder {}", folder.display());
                return Err(Error::new(Kind::Rejected, problem).with_remedy("Check `dir`"));
            }
            command.current_dir(folder);
        }
        let secrets = self.hidden.clone().and_found_in(&self.arguments, variables());
        // More people see an error than the log, so it hides every variable that was given.
        let tail = Tail::new(secrets.clone().and(variables().map(|(_, value)| value)));
        let ran = program::run(command, &self.name, self.timeout, secrets, tail).await;
        ran.map_err(|error| error.within(self.program.display()))
    }
}

#[async_trait]
impl Handler for Command {
    fn name(&self) -> &str {
        &self.name
    }

    fn tables(&self) -> Vec<TablePattern> {
        self.tables.clone()
    }

    fn options(&self) -> Options {
        self.options.with_needs_deletions(true)
    }

    async fn check(&self) -> Result<()> {
        let folder = self.folder.clone().unwrap_or(".".into());
        which::which_in(&self.program, std::env::var_os("PATH"), folder).map(drop).map_err(|_| {
            Error::new(Kind::Config, format!("there is no program {}", self.program.display()))
                .with_remedy("Check `command` and `dir`")
        })
    }

    async fn handle(&self, window: &Window) -> Result<()> {
        let file = window_file(window).await.map_err(unwritable)?;
        let after = window.spans().iter().map(Span::seen).min().unwrap_or_default();
        let until = window.spans().iter().map(|span| span.until).max().unwrap_or_default();
        let mut command = tokio::process::Command::new(&self.program);
        command
            .stdin(Stdio::null())
            .env("ONECDC_OUTPUT", &self.name)
            .env("ONECDC_WINDOW_AFTER", after.to_string())
            .env("ONECDC_WINDOW_UNTIL", until.to_string())
            .env("ONECDC_WINDOW_IS_REBUILD", window.is_rebuild().to_string())
            .env("ONECDC_WINDOW_FILE", &file);
        self.run(command).await
    }
}

/// A thousand tables would not fit in a variable.
async fn window_file(window: &Window) -> io::Result<TempPath> {
    let describe = |span: &Span| {
        let table = &span.table;
        json!({
            "schema": table.name.schema, "table": table.name.table, "name_in_1c": table.name_in_1c,
            "after": span.seen().to_string(), "until": span.until.to_string(),
        })
    };
    let tables: serde_json::Value = window.spans().iter().map(describe).collect();
    temporary_file(tables.to_string().as_bytes()).await
}

async fn temporary_file(json: &[u8]) -> io::Result<TempPath> {
    let path = tempfile::NamedTempFile::with_suffix(".json")?.into_temp_path();
    tokio::fs::write(&path, json).await?;
    Ok(path)
}

fn unwritable(error: io::Error) -> Error {
    Error::new(Kind::Unavailable, format!("cannot write a temporary file: {error}"))
}
