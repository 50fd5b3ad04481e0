//! What a test needs from outside, and what happens when that is missing.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The URL of the test server, or `None` after saying that the test is skipped.
pub fn database_server() -> Option<String> {
    required_variable("ONECDC_TEST_DB_URL")
}

/// The binary under test, or `None` after saying that the test is skipped.
pub fn binary() -> Option<PathBuf> {
    required_variable("ONECDC_TEST_BIN").map(|path| workspace_root().join(path))
}

/// An interpreter that has the Python `onecdc`, or `None` after saying that the test is skipped.
pub fn python_product() -> Option<PathBuf> {
    required_variable("ONECDC_TEST_PYTHON_PRODUCT").map(PathBuf::from)
}

/// The program `dbt`, or `None` after saying that the test is skipped.
pub fn dbt() -> Option<PathBuf> {
    required_variable("ONECDC_TEST_DBT").map(PathBuf::from)
}

/// An example that `cargo test` has built beside the binary, or `None` after saying that the test
/// is skipped.
pub fn example(name: &str) -> Option<PathBuf> {
    let path = binary()?.with_file_name("examples").join(name.to_owned() + env::consts::EXE_SUFFIX);
    if !path.is_file() {
        skip(&format!("the example {name} is not built"), "ONECDC_TEST_REQUIRE");
        return None;
    }
    Some(path)
}

/// A program on `PATH`, or `None` after saying that the test is skipped.
pub fn program_on_path(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let folders = env::var_os("PATH").unwrap_or_default();
    let found =
        env::split_paths(&folders).map(|folder| folder.join(&file)).find(|path| path.is_file());
    if found.is_none() {
        skip(
            &format!("{name} is not on PATH; `cargo xtask test` installs it"),
            "ONECDC_TEST_REQUIRE",
        );
    }
    found
}

/// The recordings of real 1C output, or `None` after saying that the test is skipped.
pub fn recordings() -> Option<PathBuf> {
    let folder = recordings_folder();
    if !folder.is_dir() {
        skip(&format!("{} is absent", folder.display()), "ONECDC_TEST_REQUIRE_SHARED");
        return None;
    }
    Some(folder)
}

/// Where the recordings are, if they are anywhere.
pub fn recordings_folder() -> PathBuf {
    workspace_root().join("../shared/recordings")
}

/// The folder of the workspace's `Cargo.toml`.
pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is inside the workspace")
}

pub(crate) fn required_variable(name: &str) -> Option<String> {
    let value = env::var(name).ok().filter(|value| !value.is_empty());
    if value.is_none() {
        skip(&format!("{name} is not set; `cargo xtask test` sets it"), "ONECDC_TEST_REQUIRE");
    }
    value
}

pub(crate) fn skip(reason: &str, forbidden_by: &str) {
    assert!(!env::var(forbidden_by).is_ok_and(|value| value == "1"), "{reason}");
    // Not `eprintln!`, whose output the test runner hides when a test passes.
    let test = std::thread::current();
    writeln!(io::stderr(), "skipped {}: {reason}", test.name().unwrap_or("a test")).ok();
}
