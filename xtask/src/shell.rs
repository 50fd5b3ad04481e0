//! Running cargo and other tools.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use onecdc_tests::workspace_root;

pub(crate) fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(workspace_root());
    // Build scripts that watch these would rerun whenever cargo is called from outside this task.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Shows a command, runs it, and fails if it does.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    let status = command.status().with_context(|| format!("could not start `{line}`"))?;
    ensure!(status.success(), "`{line}` ended with {status}");
    Ok(())
}

pub(crate) fn succeeds(command: &mut Command) -> bool {
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}

/// Builds `onecdc` and these other packages, and returns the path of `onecdc`.
pub(crate) fn build_release(others: &[&str]) -> Result<PathBuf> {
    let packages = ["onecdc-cli"].iter().chain(others).flat_map(|name| ["--package", name]);
    run(cargo().args(["build", "--release"]).args(packages))?;
    binary("release", "onecdc")
}

pub(crate) fn binary(profile: &str, name: &str) -> Result<PathBuf> {
    Ok(target_folder()?.join(profile).join(format!("{name}{}", env::consts::EXE_SUFFIX)))
}

pub(crate) fn target_folder() -> Result<PathBuf> {
    let this = env::current_exe()?;
    Ok(this.ancestors().nth(2).context("xtask is not in a target folder")?.to_owned())
}
