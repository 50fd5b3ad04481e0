//! A real RabbitMQ, and a client of it that shares no code with onecdc.

mod client;
#[cfg(unix)]
mod server;

pub use client::Client;
#[cfg(unix)]
pub use server::{Server, server_program};

use crate::needs::required_variable;

/// The ways into one broker.
#[derive(Clone, Debug)]
pub struct Addresses {
    /// Its `amqp://` URL.
    pub url: String,
    /// Its `amqps://` URL.
    pub tls_url: String,
    /// The file of the authority that issued its certificate.
    pub ca_file: String,
}

const VARIABLES: [&str; 3] =
    ["ONECDC_TEST_AMQP_URL", "ONECDC_TEST_AMQPS_URL", "ONECDC_TEST_AMQP_CA"];

impl Addresses {
    /// The broker that tests share, or `None` after saying that the test is skipped.
    pub fn shared() -> Option<Self> {
        let [url, tls_url, ca_file] = VARIABLES;
        Some(Self {
            url: required_variable(url)?,
            tls_url: required_variable(tls_url)?,
            ca_file: required_variable(ca_file)?,
        })
    }

    /// The variables that make this the shared broker.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, &String)> {
        VARIABLES.into_iter().zip([&self.url, &self.tls_url, &self.ca_file])
    }
}
