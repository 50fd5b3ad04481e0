//! The PostgreSQL replica of onecdc.

mod private;

pub use private::{PrivateServer, server_programs};
