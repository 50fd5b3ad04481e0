//! The RabbitMQ that the tests share. Those that need it run only on Unix.

use anyhow::Result;
#[cfg(unix)]
use onecdc_tests::rabbitmq::Server;

/// Dropping it removes the broker.
pub(crate) struct Broker {
    #[cfg(unix)]
    server: Server,
}

pub(crate) async fn start() -> Result<Broker> {
    #[cfg(unix)]
    crate::install::rabbitmq()?;
    Ok(Broker {
        #[cfg(unix)]
        server: Server::start().await?,
    })
}

impl Broker {
    /// What tells the tests where it is.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&'static str, &String)> {
        #[cfg(unix)]
        return self.server.addresses().variables();
        #[cfg(not(unix))]
        std::iter::empty()
    }
}
