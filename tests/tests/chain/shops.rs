//! A chain of simulated bases.

use onecdc_sim::Base;
use onecdc_tests::{Program, Stand};

pub(crate) const STOCK: &str = "AccumulationRegister_ТоварыНаСкладах";

/// The sources `shop_0`, `shop_1` and so on.
pub(crate) struct Shops {
    pub(crate) stand: Stand,
    pub(crate) bases: Vec<Base>,
}

impl Shops {
    pub(crate) async fn new(count: usize, base: fn() -> Base) -> Option<Self> {
        let stand = Stand::new(Base::empty()).await?;
        let bases: Vec<_> = (0..count).map(|_| base()).collect();
        for (shop, base) in bases.iter().enumerate() {
            stand.server.host(&format!("shop_{shop}"), base);
        }
        Some(Self { stand, bases })
    }

    /// The binary with a file that begins with `settings` and ends in the last shop's table.
    pub(crate) fn with(&self, settings: &str) -> Program {
        let mut file = format!("{settings}\n[database]\nurl = '${{DATABASE_URL}}'\n");
        for name in (0..self.bases.len()).map(|shop| format!("shop_{shop}")) {
            file += &format!("[sources.{name}]\nurl = '{}'\n", self.stand.server.url(&name));
        }
        self.stand.onecdc.configured(&file)
    }

    pub(crate) async fn rows(&self, sql: &str) -> Vec<String> {
        self.stand.db.rows(sql).await
    }

    /// How many rows there are, or none if there is no such table yet.
    pub(crate) async fn count(&self, from: &str) -> usize {
        self.stand.db.try_rows(&format!("select from {from}")).await.map_or(0, |rows| rows.len())
    }
}
