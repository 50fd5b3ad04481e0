//! Does all that `onecdc run` does, and prints the changes of every catalog too.

use futures::TryStreamExt;
use onecdc::handler::{BatchSize, Window};
use onecdc::{Result, Settings};
use serde_json::json;

async fn print(window: Window) -> Result<()> {
    for span in window.spans() {
        let mut batches = window.read(span, BatchSize::default());
        while let Some(batch) = batches.try_next().await? {
            batch.rows.iter().for_each(|row| println!("{}", json!(span.table.row_json(row))));
        }
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let printer = onecdc::handler_fn("printer", vec!["*.Catalog_*".parse()?], print);
    onecdc::run(Settings::load(None)?.with_handler(printer), &onecdc::stop_on_signal()?).await
}
