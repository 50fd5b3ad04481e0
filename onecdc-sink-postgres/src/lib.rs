//! The PostgreSQL replica of onecdc.
