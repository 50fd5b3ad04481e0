//! Drives the feeds and loads of onecdc.
