//! Installs what a task lacks, and says so.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use onecdc_sink_postgres::server_programs;

use crate::shell::{cargo, run, succeeds, target_folder};

const PYTHON_PRODUCT: [&str; 2] = ["onecdc==1.1.0", "psycopg2-binary"];

/// Installing dbt-core 1.12 needs GitHub as well as PyPI.
const DBT: [&str; 2] = ["dbt-core==1.11.*", "dbt-postgres==1.11.0"];

struct PackageManager {
    program: &'static str,
    install: &'static [&'static str],
    postgres: &'static str,
    python: &'static str,
}

const PACKAGE_MANAGERS: [PackageManager; 5] = [
    PackageManager {
        program: "apt-get",
        install: &["install", "--yes", "--no-install-recommends"],
        postgres: "postgresql",
        python: "python3-venv",
    },
    PackageManager {
        program: "dnf",
        install: &["install", "--assumeyes"],
        postgres: "postgresql-server",
        python: "python3",
    },
    PackageManager {
        program: "pacman",
        install: &["--sync", "--noconfirm"],
        postgres: "postgresql",
        python: "python",
    },
    PackageManager { program: "apk", install: &["add"], postgres: "postgresql", python: "python3" },
    PackageManager {
        program: "brew",
        install: &["install"],
        postgres: "postgresql@17",
        python: "python",
    },
];

pub(crate) fn postgres() -> Result<()> {
    if server_programs().is_err() {
        system_package("PostgreSQL's server programs", |manager| manager.postgres)?;
        server_programs()?;
    }
    Ok(())
}

#[cfg(unix)]
pub(crate) fn rabbitmq() -> Result<()> {
    if onecdc_tests::rabbitmq::server_program().is_none() {
        system_package("RabbitMQ", |manager| match manager.program {
            "brew" | "pacman" => "rabbitmq",
            _ => "rabbitmq-server",
        })?;
    }
    Ok(())
}

/// Returns a conda environment that holds RabbitMQ 4, or `None` where nothing can install one.
#[cfg(unix)]
pub(crate) fn rabbitmq_4() -> Result<Option<PathBuf>> {
    let folder = target_folder()?.join("rabbitmq-4");
    let mark = folder.join("installed");
    if !mark.exists() {
        if !succeeds(Command::new("micromamba").arg("--version")) {
            return Ok(None);
        }
        eprintln!("Installing RabbitMQ 4 into {}", folder.display());
        let create = "create --yes --quiet --override-channels --channel conda-forge --prefix";
        let mut micromamba = Command::new("micromamba");
        run(micromamba.args(create.split(' ')).arg(&folder).arg("rabbitmq-server=4.2"))?;
        std::fs::write(mark, "")?;
    }
    Ok(Some(folder))
}

#[cfg(unix)]
pub(crate) fn pgbouncer() -> Result<()> {
    if onecdc_tests::PgBouncer::program().is_none() {
        system_package("PgBouncer", |_| "pgbouncer")?;
    }
    Ok(())
}

/// What the monitor's tests need.
pub(crate) fn browser_and_promtool() -> Result<()> {
    let lacks = |program| !succeeds(Command::new(program).arg("--version"));
    if lacks("chromedriver") {
        system_package("Chromium and its driver", |manager| match manager.program {
            "apt-get" => "chromium-driver",
            "apk" => "chromium-chromedriver",
            "pacman" => "chromium",
            _ => "chromedriver",
        })?;
    }
    if lacks("promtool") {
        system_package("promtool", |_| "prometheus")?;
    }
    Ok(())
}

pub(crate) fn lint_tools() -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if !succeeds(cargo().args([subcommand, "--version"])) {
            eprintln!("Installing {component}");
            run(Command::new("rustup").args(["component", "add", component]))?;
        }
    }
    Ok(())
}

/// Returns the interpreter of an environment that holds the Python `onecdc`.
pub(crate) fn python_product() -> Result<PathBuf> {
    python_environment("bench/python", "import onecdc, psycopg2", &PYTHON_PRODUCT)
}

/// Returns the interpreter of an environment that runs and checks `tests/servers`.
pub(crate) fn test_servers() -> Result<PathBuf> {
    let packages = Vec::from_iter(include_str!("../../tests/servers/requirements.txt").lines());
    python_environment("servers", "import chdb, mypy, OpenSSL, pyftpdlib, ruff", &packages)
}

/// Returns the program `dbt`.
pub(crate) fn dbt() -> Result<PathBuf> {
    let python = python_environment("dbt", "import dbt.adapters.postgres", &DBT)?;
    Ok(python.with_file_name(format!("dbt{}", std::env::consts::EXE_SUFFIX)))
}

fn python_environment(name: &str, proof: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = target_folder()?.join(name);
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    if !succeeds(Command::new(&python).args(["-c", proof])) {
        if !succeeds(Command::new("python3").args(["-c", "import ensurepip"])) {
            system_package("Python", |manager| manager.python)?;
        }
        eprintln!("Installing {} into {}", packages.join(" "), folder.display());
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet"]).args(packages))?;
    }
    Ok(python)
}

fn system_package(what: &str, package: fn(&PackageManager) -> &'static str) -> Result<()> {
    let manager = (PACKAGE_MANAGERS.iter())
        .find(|manager| succeeds(Command::new(manager.program).arg("--version")))
        .with_context(|| format!("install {what}: no known package manager is here to do it"))?;
    eprintln!("Installing {what} with {}", manager.program);
    let command = || {
        let mut command = Command::new(if needs_sudo(manager) { "sudo" } else { manager.program });
        command.args(needs_sudo(manager).then_some(manager.program));
        // The output of `cargo xtask db` is meant for a shell.
        command.env("DEBIAN_FRONTEND", "noninteractive").stdout(std::io::stderr());
        command
    };
    if manager.program == "apt-get" {
        run(command().arg("update"))?;
    }
    run(command().args(manager.install).arg(package(manager)))
}

fn needs_sudo(manager: &PackageManager) -> bool {
    #[cfg(unix)]
    if rustix::process::geteuid().is_root() {
        return false;
    }
    manager.program != "brew"
}
