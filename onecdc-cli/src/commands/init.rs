//! `onecdc init`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::Args;
use onecdc::{USUAL_FILE, variable};
use onecdc_core::{Error, Kind, Node, Result};
use onecdc_odata::Client;
use serde_json::json;

use super::nodes;
use crate::context::Context;
use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The base's address, such as https://1c/trade
    url: String,
    /// The user of 1C [default: ONECDC_ODATA_USER]. The password is read from ONECDC_ODATA_PASSWORD
    #[arg(long)]
    user: Option<String>,
    /// The name of the source, and of its schema
    #[arg(long, default_value = "trade")]
    name: String,
}

enum Found {
    /// Those of the published exchange plans.
    Nodes(Vec<Node>),
    /// The classes of the objects of a base that publishes no plan.
    Classes(Vec<String>),
}

pub(super) async fn perform(arguments: Arguments, context: &Context) -> Result<Exit> {
    let user = arguments.user.or(variable("ODATA_USER"));
    let mut builder = Client::builder(&arguments.url);
    if let Some(user) = &user {
        builder = builder.credentials(user, &variable("ODATA_PASSWORD").unwrap_or_default());
    }
    let client = builder.build()?;
    let path = context.config_file.as_deref().unwrap_or(Path::new(USUAL_FILE));
    let unwritable = |error: std::io::Error| match error.kind() {
        ErrorKind::AlreadyExists => Error::new(Kind::Config, format!("{} exists", path.display()))
            .with_remedy("Name another file with --config"),
        _ => Error::new(Kind::Failed, error.to_string()).within(path.display()),
    };
    let found = match context.unless_stopped(look_at(&client)).await {
        Err(error) if error.kind() == Kind::Stopped => return Err(error),
        found => found.inspect_err(|error| tracing::warn!("{error}")).ok(),
    };
    let (following, next) = match &found {
        Some(Found::Classes(classes)) => {
            (watch(classes, ""), "The base publishes no exchange plan, so it is watched. Run")
        }
        Some(Found::Nodes(nodes)) => (choices(nodes), "Choose a node or `watch` in it, then run"),
        None => (choices(&[]), "Choose a node or `watch` in it, then run"),
    };
    let text = settings(&arguments.name, &client, user.as_deref(), &following);
    File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(unwritable)?;
    context.output.print(&json!({ "file": path }), |_| {
        format!("Wrote {}. {next} `onecdc doctor`.", path.display())
    });
    Ok(Exit::needs_person_if(found.is_none()))
}

async fn look_at(client: &Client) -> Result<Found> {
    let metadata = client.metadata().await?;
    let plans = nodes::published_plans(&metadata);
    if !plans.is_empty() {
        return nodes::nodes_of(client, plans).await.map(Found::Nodes);
    }
    // A journal only repeats its documents.
    let classes = metadata.objects().iter().map(|object| object.class());
    let classes = classes.filter(|class| *class != "DocumentJournal");
    let classes = BTreeSet::from_iter(classes.map(str::to_owned));
    if classes.is_empty() {
        return Err(Error::new(Kind::NotFound, "the base publishes no object")
            .with_remedy("Add those that you need to the standard OData interface"));
    }
    Ok(Found::Classes(Vec::from_iter(classes)))
}

/// `off` goes before the setting.
fn watch(classes: &[impl AsRef<str>], off: &str) -> String {
    let patterns = Vec::from_iter(classes.iter().map(|it| quoted(&format!("{}_*", it.as_ref()))));
    format!(
        r#"# These objects are loaded, and then compared with 1C. Name fewer to spare the base.
{off}watch = [{}]
# Dated objects are compared this far back at each poll, and over all time this often.
# recent = "45d"
# sweep = "1d"
# Leave earlier history out, and keep loads and sweeps to the night.
# since = "2025-01-01"
# load_hours = "20:00-07:00"
"#,
        patterns.join(", ")
    )
}

/// No node is chosen: reading one that another system uses would take that system's changes.
fn choices(nodes: &[Node]) -> String {
    let choice = |node: &Node| {
        let [plan, code, about] =
            [&node.plan, &node.code, &node.description].map(|text| quoted(text));
        format!("# nodes = [{{ plan = {plan}, node = {code} }}]  # {about}\n")
    };
    let choices = nodes.iter().filter(|node| !node.is_own && !node.code.is_empty());
    let mut choices: String = choices.map(choice).collect();
    if choices.is_empty() {
        choices += "# nodes = [{ plan = \"ДляODATA\", node = \"CDC\" }]\n";
    }
    let watch = watch(&["Catalog", "Document", "AccumulationRegister"], "# ");
    format!(
        r#"# Choose a node that nothing else reads, and that is not the base's own.
# `onecdc nodes create CDC --plan NAME` makes one.
{choices}# Objects to load at once. Others are loaded when they first change.
# load = ["Catalog_*"]

# Or follow the base with no node.
{watch}"#
    )
}

fn settings(name: &str, client: &Client, user: Option<&str>, following: &str) -> String {
    let is_bare = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let (name, url) = (if is_bare { name.to_owned() } else { quoted(name) }, quoted(client.url()));
    let off = if user.is_some() { "" } else { "# " };
    let user = quoted(user.unwrap_or("odata"));
    format!(
        r#"# The settings of onecdc. ${{NAME}} reads a variable, and ${{file:PATH}} a file.

[database]
# With no URL, onecdc starts a private PostgreSQL in onecdc-data, beside this file.
# url = "postgres://etl:${{PGPASSWORD}}@dwh/dwh"

# The source's name is also that of its schema.
[sources.{name}]
url = {url}
{off}user = {user}
{off}password = "${{ONECDC_ODATA_PASSWORD}}"

{following}
# The pause between polls.
# poll = "60s"

# The monitor's page and metrics.
# [monitor]
# listen = "127.0.0.1:8642"
"#
    )
}

/// TOML text on one line, in which nothing is a reference.
fn quoted(text: &str) -> String {
    let text = text.replace(char::is_control, " ").replace("${", "$${");
    toml::Value::from(text).to_string()
}
