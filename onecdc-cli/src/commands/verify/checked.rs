//! The result for one object, whichever way it was compared.

use onecdc_core::Object;
use onecdc_runtime::Source;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Checked<T> {
    pub(super) source: String,
    pub(super) object: String,
    #[serde(flatten)]
    pub(super) found: T,
    /// With `--repair`, whether the differences found are gone.
    pub(super) repaired: Option<bool>,
}

impl<T> Checked<T> {
    pub(super) fn new(source: &Source, object: &Object, found: T, repaired: Option<bool>) -> Self {
        Self { source: source.name().to_owned(), object: object.name.clone(), found, repaired }
    }
}

pub(super) fn state(is_equal: bool, repaired: Option<bool>) -> &'static str {
    match repaired {
        Some(true) => "repaired",
        Some(false) => "still differs",
        None if is_equal => "equal",
        None => "differs",
    }
}
