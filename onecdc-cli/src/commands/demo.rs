//! `onecdc demo`.

use std::path::Path;

use clap::Args;
use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::SyncOptions;
use onecdc_sim::{Base, NODE, PLAN, Server, Workload};
use serde::Serialize;
use sqlx::{Connection, PgConnection};

use super::{Context, sync};
use crate::app::{App, Patience, with_private_server};
use crate::config::{Config, File};
use crate::exit::Exit;
use crate::output::{Output, table};

/// The base is new each time, and so is its replica.
const START_AFRESH: &str = "drop schema if exists onecdc_demo cascade";

const BEST_SELLERS: &str = r#"select n."Description" as item, sum(s."Summa")::text as total
from onecdc_demo."AccumulationRegister_Prodazhi" s
join onecdc_demo."Catalog_Nomenklatura" n on n."Ref_Key" = s."Nomenklatura_Key"
where not s.is_deleted_or_empty
group by 1 order by sum(s."Summa") desc limit 5"#;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Keep the base trading and the replica following it, until stopped
    #[arg(long)]
    follow: bool,
}

#[derive(Serialize)]
struct Sales {
    item: String,
    total: String,
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let (server, base) = (Server::start().map_err(failed)?, Base::trading());
    let mut trade = Workload::new(&base, 1);
    trade.history(2000);
    trade.steps(300);
    let mut config = settings(&server.host("trade", &base))?;
    let show = async |app: &App| {
        let mut options = SyncOptions::default();
        options.until_empty = true;
        let exit = sync::sync(app, options, context).await?;
        print_best_sellers(app, context.output).await?;
        if arguments.follow {
            let _trading = trade.spawn(5);
            app.runtime.run(&context.stop).await;
        }
        Ok(exit)
    };
    with_private_server(async |url| {
        let mut connection = PgConnection::connect(url).await.map_err(failed)?;
        sqlx::raw_sql(START_AFRESH).execute(&mut connection).await.map_err(failed)?;
        connection.close().await.map_err(failed)?;
        config.database.url = Some(url.to_owned().into());
        App::with(&config, Patience::Fail, show).await
    })
    .await
}

fn settings(url: &str) -> Result<Config> {
    let text = format!(
        r#"
        [database]
        queue_schema = "onecdc_demo"

        [sources.demo]
        url = "{url}"
        schema = "onecdc_demo"
        nodes = [{{ plan = "{PLAN}", node = "{NODE}" }}]
        poll = "2s"
        "#
    );
    Config::parse(File::new(Path::new("demo"), text))
}

async fn print_best_sellers(app: &App, output: Output) -> Result<()> {
    let rows = sqlx::query_as(BEST_SELLERS).fetch_all(app.database.pool()).await.map_err(failed)?;
    let sales: Vec<_> = rows.into_iter().map(|(item, total)| Sales { item, total }).collect();
    output.print(&sales, |sales| {
        let rows = sales.iter().map(|sales| [sales.item.clone(), sales.total.clone()]);
        format!("\n{BEST_SELLERS};\n\n{}", table(["item", "total"], rows))
    });
    Ok(())
}

fn failed(cause: impl ToString) -> Error {
    Error::new(Kind::Failed, cause.to_string())
}
