//! Runs the fuzz targets under libFuzzer, on the stable toolchain.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clap::Args;
use onecdc_sim::Base;
use onecdc_tests::world;

use crate::postgres::with_server;
use crate::shell::{cargo, run, target_folder};

const TARGETS: [&str; 3] = ["feed", "metadata", "query"];
const COVERAGE: &str = "--cfg fuzzing -Cdebug-assertions -Coverflow-checks -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(Args)]
pub(crate) struct Options {
    /// [default: all]
    #[arg(value_parser = TARGETS)]
    targets: Vec<String>,
    /// How long to run each
    #[arg(long, default_value_t = 600)]
    seconds: u32,
}

pub(crate) async fn fuzz(options: &Options) -> Result<()> {
    let folder = target_folder()?.join("fuzz");
    write_seeds(&folder)?;
    // With a target named, the flags spare build scripts, which have no libFuzzer to link with.
    let host = String::from_utf8(Command::new("rustc").arg("--print=host-tuple").output()?.stdout)?;
    run(cargo()
        .args(["build", "--release", "--package", "onecdc-fuzz", "--features", "libfuzzer"])
        .args(["--target", host.trim()])
        .env("RUSTFLAGS", COVERAGE))?;
    let is_wanted =
        |name: &&str| options.targets.is_empty() || options.targets.iter().any(|t| t == name);
    let binaries = target_folder()?.join(host.trim()).join("release");
    for target in TARGETS.into_iter().filter(is_wanted) {
        let mut command = Command::new(binaries.join(target));
        command
            .args([target, "-max_len=30000", "-timeout=10", "-verbosity=0", "-print_final_stats=1"])
            .arg(format!("-max_total_time={}", options.seconds))
            .current_dir(&folder);
        match target {
            "query" => with_server(async |url| run(command.env("ONECDC_TEST_DB_URL", url))).await?,
            _ => run(&mut command)?,
        }
    }
    Ok(())
}

/// Each query of the tests, with its parameters, and the `$metadata` that they are written for.
fn write_query_seeds(folder: &Path) -> Result<()> {
    for (number, case) in world::FACTS.split("\n\n").enumerate() {
        let lines = case
            .lines()
            .filter_map(|it| it.strip_prefix("? ").or(it.starts_with("& ").then_some(it)));
        let text = world::with_guids(&Vec::from_iter(lines).join("\n"));
        fs::write(folder.join(format!("query/seed-{number}")), text)?;
    }
    world::base().save_recording(folder)?;
    Ok(fs::rename(folder.join("metadata.xml"), folder.join("query.xml"))?)
}

/// Small inputs, one for each class of object, so that every mutation counts.
fn write_seeds(folder: &Path) -> Result<()> {
    TARGETS.iter().try_for_each(|target| fs::create_dir_all(folder.join(target)))?;
    write_query_seeds(folder)?;
    let objects = Base::every_class().objects();
    for (number, kept) in objects.iter().enumerate() {
        let base = Base::every_class();
        for other in objects.iter().filter(|other| *other != kept) {
            base.alter(other, |object| object.published(false));
        }
        base.save_recording(folder)?;
        fs::rename(folder.join("packet-1.xml"), folder.join(format!("feed/seed-{number}")))?;
        fs::rename(folder.join("metadata.xml"), folder.join(format!("metadata/seed-{number}")))?;
    }
    let tombstone = "<feed><at:deleted-entry ref=\"http://1c/InformationRegister_КурсыВалют\
        (Period=datetime'2025-03-13T00%3A00%3A00', Валюта='U''SD')\"/></feed>";
    fs::write(folder.join("feed/seed-tombstone"), tombstone)?;
    Ok(Base::every_class().save_recording(folder)?)
}
