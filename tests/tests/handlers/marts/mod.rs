//! Marts over a small shop, whose few values make rows meet and part all the time.

mod bases;
mod costs;
mod drift;
mod equivalence;
mod lifecycle;
#[cfg(unix)]
mod manual;
mod mistakes;
mod random_queries;
mod writes;

use std::fs;
use std::sync::Arc;

use onecdc_core::ColumnType::{Int32, Number, Text};
use onecdc_core::Object;
use onecdc_tests::{Database, Output, Program, binary, wait_until};

use crate::probe::{PACKET, Shop, register};

const TOTALS: &str = "-- key: name
select i.c1 as name, sum(s.c3) as total
from shop.sales s left join shop.items i on i.c0 = s.c1
where not s.is_deleted_or_empty
group by 1";

/// A number, an item, a branch and an amount.
fn sales() -> Arc<Object> {
    register("sales", &[Int32, Int32, Int32, Number])
}

/// A number, a name and a parent.
fn items() -> Arc<Object> {
    register("items", &[Int32, Text, Int32])
}

/// The shop with a few rows, and the binary with a folder of marts and no source.
struct Site {
    onecdc: Program,
    shop: Shop,
}

impl Site {
    async fn open() -> Option<Self> {
        let (binary, shop) = (binary()?, Shop::open().await?);
        let settings = format!("[database]\nurl = \"{}\"\n[marts]", shop.db.url());
        let onecdc = Program::new(binary).configured(&settings);
        fs::create_dir(onecdc.folder().join("marts")).unwrap();
        shop.put(PACKET, &items(), &["1|desk|-", "2|lamp|1"]).await;
        shop.put(PACKET, &sales(), &["1|1|1|10", "2|1|2|20", "3|2|1|5"]).await;
        Some(Self { onecdc, shop })
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        write_mart(&self.onecdc, name, text);
    }

    async fn sync(&self, code: i32) -> Output {
        self.onecdc.run(&["sync"]).await.expect_code(code)
    }

    async fn rows(&self, mart: &str) -> Vec<String> {
        self.shop.db.rows(&format!("select * from marts.{mart} order by 1")).await
    }

    async fn await_rows(&self, mart: &str, expected: &[&str]) {
        let sql = format!("select * from marts.{mart} order by 1");
        let is_shown = async || {
            self.shop.db.try_rows(&sql).await.is_ok() && self.shop.db.rows(&sql).await == expected
        };
        wait_until(&format!("{expected:?} in {mart}"), is_shown).await;
    }
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

fn write_mart(onecdc: &Program, name: &str, text: impl AsRef<[u8]>) {
    let folder = onecdc.folder().join("marts");
    fs::create_dir_all(&folder).unwrap();
    // A running process must not see half a file.
    fs::write(folder.join("draft"), text).unwrap();
    fs::rename(folder.join("draft"), folder.join(format!("{name}.sql"))).unwrap();
}

/// The rows that only the mart has, and those that only its query has.
async fn mismatches(db: &Database, mart: &str, query: &str) -> sqlx::Result<Vec<String>> {
    let compare = format!(
        "with shown as (select m::text from {mart} m), wanted as (select q::text from ({query}\n) q)
         select 'extra ' || m from (table shown except all table wanted) extra
         union all select 'missing ' || q from (table wanted except all table shown) missing"
    );
    Ok(db.try_rows(&compare).await?.into_iter().flatten().flatten().collect())
}
