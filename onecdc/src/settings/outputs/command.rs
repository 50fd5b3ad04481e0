//! An output with `command`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onecdc_core::handler::{Handler, TablePattern};
use onecdc_core::{Error, Kind, Result};
use onecdc_hooks::Command;
use serde::Deserialize;

use super::CommonSettings;
use crate::settings::File;
use crate::settings::values::{Interval, Secret};

/// What a shell would give a meaning to.
const SHELL_MARKS: [char; 9] = ['"', '\'', '|', '&', ';', '<', '>', '$', '`'];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommandTable {
    command: Words,
    #[serde(default)]
    dir: PathBuf,
    #[serde(default)]
    env: BTreeMap<String, Secret>,
    timeout: Option<Interval>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of words, like [\"dbt\", \"run\"]")]
pub(crate) enum Words {
    Line(String),
    List(Vec<String>),
}

impl CommandTable {
    pub(super) fn handler(&self, common: CommonSettings) -> Result<Arc<dyn Handler>> {
        let CommonSettings { name, tables, options, file, database_url, .. } = common;
        let command = self.command.command(name, tables, &self.dir, file)?;
        let command = command.options(options).variable("ONECDC_DB_URL", database_url);
        let mut command = with_variables(command, &self.env);
        if let Some(Interval(timeout)) = self.timeout {
            command = command.timeout(timeout);
        }
        Ok(Arc::new(command))
    }
}

pub(crate) fn with_variables(command: Command, variables: &BTreeMap<String, Secret>) -> Command {
    variables.iter().fold(command, |command, (name, value)| command.variable(name, value.expose()))
}

impl Words {
    pub(crate) fn command(
        &self,
        name: &str,
        tables: Vec<TablePattern>,
        dir: &Path,
        file: &File,
    ) -> Result<Command> {
        let words = self.split()?;
        let (program, arguments) =
            words.split_first().ok_or_else(|| wrong("`command` is empty"))?;
        let folder = std::path::absolute(Path::new(".").join(file.resolve(dir)));
        let folder = folder.map_err(|error| wrong(&format!("`dir`: {error}")))?;
        // Platforms disagree on which folder a relative program is found from.
        let is_path = program.contains(std::path::is_separator);
        let program = if is_path { folder.join(program) } else { program.into() };
        let command = Command::new(name, program, tables).arguments(arguments).folder(folder);
        Ok(command.hiding(file.referenced().iter().map(Secret::expose)))
    }

    fn split(&self) -> Result<Vec<&str>> {
        match self {
            Self::List(words) => Ok(words.iter().map(String::as_str).collect()),
            Self::Line(line) if line.contains(SHELL_MARKS) => Err(wrong(
                "no shell reads `command`",
            )
            .with_remedy(
                "Write it as a list, like [\"python\", \"my job.py\"] or [\"sh\", \"-c\", \"…\"]",
            )),
            Self::Line(line) => Ok(line.split_whitespace().collect()),
        }
    }
}

fn wrong(problem: &str) -> Error {
    Error::new(Kind::Config, problem)
}
