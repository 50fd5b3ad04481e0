//! The log and the progress bars, which share standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, Mutex, PoisonError};

use clap::{Args, ValueEnum};
use indicatif::MultiProgress;
use onecdc_core::Result;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::context::choice;

/// Bars added here are moved out of the way of each line of the log.
pub(crate) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// What takes the log in place of standard error.
static FILE: Mutex<Option<Box<dyn Write + Send>>> = Mutex::new(None);

#[derive(Args)]
pub(crate) struct Options {
    /// The least that is logged [default: ONECDC_LOG_LEVEL, or info]
    #[arg(long, global = true, ignore_case = true, value_name = "LEVEL")]
    log_level: Option<Level>,
    /// How the log is written [default: ONECDC_LOG_FORMAT, or text]
    #[arg(long, global = true, ignore_case = true, value_name = "FORMAT")]
    log_format: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    Debug,
    Info,
    #[value(alias = "warn")]
    Warning,
    #[value(alias = "critical")]
    Error,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Starts the log even if a variable is wrong, so that the error can be told.
pub(crate) fn start(options: &Options) -> Result<()> {
    let (level, format) = (choice("LOG_LEVEL"), choice("LOG_FORMAT"));
    let ours = match options.log_level.or(level.clone().unwrap_or_default()) {
        Some(Level::Debug) => LevelFilter::DEBUG,
        Some(Level::Info) | None => LevelFilter::INFO,
        Some(Level::Warning) => LevelFilter::WARN,
        Some(Level::Error) => LevelFilter::ERROR,
    };
    // The console of Windows Server prints colour codes as text.
    let has_colours = io::stderr().is_terminal() && !cfg!(windows);
    let lines = tracing_subscriber::fmt::layer().with_writer(|| AboveBars).with_target(false);
    let lines = match options.log_format.or(format.clone().unwrap_or_default()) {
        Some(Format::Json) => lines.json().flatten_event(true).with_span_list(false).boxed(),
        Some(Format::Text) | None => lines.with_ansi(has_colours).boxed(),
    };
    // Libraries stay silent: they log addresses and settings, which can hold secrets.
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("onecdc", ours))
        .init();
    level.and(format).map(drop)
}

/// Sends the rest of the log to `file`. A service of Windows has no standard error.
#[cfg(windows)]
pub(crate) fn redirect(file: impl Write + Send + 'static) {
    *FILE.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(file));
}

struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // A log that nobody reads any more is no reason to stop replicating.
        let _ = match &mut *FILE.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(file) => file.write_all(line),
            None => BARS.suspend(|| io::stderr().write_all(line)),
        };
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
