//! The ClickHouse output and imports, through the binary and against real servers.

mod chaos;
mod copy;
mod drops;
mod ftp;
mod imports;
mod output;
