//! End-to-end tests of onecdc and their harness.
