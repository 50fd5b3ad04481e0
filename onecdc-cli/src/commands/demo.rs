//! `onecdc demo`.

use std::path::Path;
use std::time::Duration;

use chrono::{Datelike, Local};
use clap::Args;
use onecdc::{Installation, Settings};
use onecdc_core::{Error, Kind, Result};
use onecdc_runtime::SyncOptions;
use onecdc_sim::{Action, Base, NODE, PLAN, Server, Workload};
use onecdc_sink_postgres::PrivateServer;
use serde::Serialize;
use sqlx::{Connection, PgConnection};

use super::{backdated, sync};
use crate::context::Context;
use crate::exit::Exit;
use crate::output::{Output, table};

/// The base is new each time, and so are its replica and marts.
const START_AFRESH: &str = "drop schema if exists
    onecdc_demo, onecdc_demo_versions, onecdc_demo_marts, onecdc_onecdc_demo_marts cascade";

/// Files that the user adds to it become marts too.
const MARTS_FOLDER: &str = "onecdc-data/demo-marts";

const MARTS: [(&str, &str); 2] = [
    ("sales_by_month.sql", include_str!("demo_mart.sql")),
    ("customers.sdbl", include_str!("demo_mart.sdbl")),
];

const BEST_SELLERS: &str = "select Номенклатура_Имя, sum(СуммаОборот)::text
from demo_Обороты.Продажи() where Номенклатура_Имя is not null
group by 1 order by sum(СуммаОборот) desc limit 5";

const ALL_SALES: &str =
    "select count(*), coalesce(sum(total), 0)::text from onecdc_demo_marts.sales_by_month";

#[derive(Args)]
pub(crate) struct Arguments {
    /// Keep the base trading, the replica following it and the monitor showing both, until stopped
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
    let base_url = server.host("trade", &base);
    let show = async |installation: &Installation| {
        let mut options = SyncOptions::default();
        options.until_empty = true;
        let exit = sync::sync(installation, options, context).await?;
        if !context.output.is_json {
            catch_backdating(installation, &mut trade, options, context).await?;
        }
        print_best_sellers(installation, context.output).await?;
        if arguments.follow {
            let _trading = trade.spawn(5);
            tracing::info!("the simulated base is at {base_url}");
            tracing::info!("marts are the files in {MARTS_FOLDER}: edit one, or add your own");
            tokio::select! {
                ended = installation.run(&context.stop) => ended?,
                () = watch_mart(installation, context.output) => {}
            }
        }
        Ok(exit)
    };
    let postgres = PrivateServer::start("onecdc-data").await?;
    let demo = async {
        let mut connection = PgConnection::connect(postgres.url()).await.map_err(failed)?;
        sqlx::raw_sql(START_AFRESH).execute(&mut connection).await.map_err(failed)?;
        connection.close().await.map_err(failed)?;
        std::fs::create_dir_all(MARTS_FOLDER).map_err(failed)?;
        for (name, text) in MARTS {
            std::fs::write(Path::new(MARTS_FOLDER).join(name), text).map_err(failed)?;
        }
        let installation = Installation::open(settings(&base_url)?).await?;
        let outcome = show(&installation).await;
        installation.close().await.and(outcome)
    };
    let outcome = demo.await;
    postgres.stop().await.and(outcome)
}

fn settings(url: &str) -> Result<Settings> {
    let text = format!(
        r#"
        [database]
        queue_schema = "onecdc_demo"

        [monitor]
        listen = "127.0.0.1:0"

        [sources.demo]
        url = "{url}"
        schema = "onecdc_demo"
        nodes = [{{ plan = "{PLAN}", node = "{NODE}" }}]
        poll = "2s"
        keep_versions = ["Document_*", "AccumulationRegister_*"]

        [views.demo]
        prefix = "demo_"

        [marts]
        dir = "{MARTS_FOLDER}"
        schema = "onecdc_demo_marts"
        "#
    );
    Settings::parse(&text)
}

/// The workload's seed makes the order one of an earlier month.
async fn catch_backdating(
    installation: &Installation,
    trade: &mut Workload,
    options: SyncOptions,
    context: &Context,
) -> Result<()> {
    trade.perform(Action::EditOrder);
    installation.sync(options, &context.stop).await?;
    let today = Local::now().date_naive();
    let before = today.with_day(1).unwrap_or(today);
    let story =
        format!("\nSomebody has just edited an old order.\n\nonecdc backdated --before {before}");
    context.output.print(&story, String::clone);
    backdated::check(installation, before.into(), None, context).await.map(drop)
}

async fn print_best_sellers(installation: &Installation, output: Output) -> Result<()> {
    let rows = sqlx::query_as(BEST_SELLERS)
        .fetch_all(installation.database().pool())
        .await
        .map_err(failed)?;
    let sales: Vec<_> = rows.into_iter().map(|(item, total)| Sales { item, total }).collect();
    output.print(&sales, |sales| {
        let rows = sales.iter().map(|sales| [sales.item.clone(), sales.total.clone()]);
        format!("\n{BEST_SELLERS};\n\n{}", table(["item", "total"], rows))
    });
    Ok(())
}

/// Prints the mart's total whenever it moves.
async fn watch_mart(installation: &Installation, output: Output) {
    let mut shown = None;
    loop {
        let found =
            sqlx::query_as::<_, (i64, String)>(ALL_SALES).fetch_one(installation.database().pool());
        if let Ok((rows, total)) = found.await
            && shown.replace(total.clone()).as_ref() != Some(&total)
        {
            let line = format!("The mart now has {rows} rows, and sales of {total}");
            output.print(&serde_json::json!({ "rows": rows, "total": total }), |_| line);
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn failed(cause: impl ToString) -> Error {
    Error::new(Kind::Failed, cause.to_string())
}
