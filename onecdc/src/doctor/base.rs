//! The way to one base, and the rights in it.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use bytesize::ByteSize;
use onecdc_core::{ChangeSource, Error, Kind, Metadata, Pattern, Period};
use onecdc_odata::Client;
use onecdc_runtime::missing_subconto;

use super::checks::{Checks, Verdict};
use super::nodes::{self, publishing_lines};
use super::{requests, watching};
use crate::settings::{Settings, SourceTable};

const LEAST_SPOOL: ByteSize = ByteSize::gib(1);
/// OData does not tell which objects a plan registers, so with no pattern some stand for all.
const MOST_SAMPLED_OBJECTS: usize = 200;

const PUBLISH_ODATA: &str = "Check the publication's name in `url`. Then, in the Designer run as \
    administrator: Администрирование → Публикация на веб-сервере → Публиковать стандартный интерфейс OData";
const CHECK_LOGIN: &str = "Check `user` and `password`. In the Designer: Администрирование → \
    Пользователи; the user needs Аутентификация 1С:Предприятия";
const GRANT_READING: &str = "In the Designer: Общие → Роли; give the user's role Чтение on the \
    object, with no row-level limits";

pub(super) async fn examine(
    name: &str,
    source: &SourceTable,
    client: &Client,
    settings: &Settings,
) -> Checks {
    let mut checks = Checks::of(name);
    let reached = reach(&mut checks, source, client).await;
    if let Some((metadata, _)) = &reached {
        let own = source.settings();
        if own.nodes.is_empty() && own.watch.is_empty() {
            let remedy = "Unless loads are all that you want, set `watch` or `nodes`";
            checks.warn("node", "no node is named, so no change is followed", remedy);
        }
        nodes::examine(&mut checks, &own.nodes, client, metadata).await;
        let loaded = settings.loaded_patterns(name);
        rights(&mut checks, &loaded, client, metadata).await;
        watching::examine(&mut checks, &own, client, metadata).await;
        // OData does not tell what a plan registers, so a node may bring any object.
        let replicated = metadata.objects().iter().filter(|object| {
            !own.nodes.is_empty() || loaded.iter().any(|it| it.matches_object(&object.name))
        });
        for gap in replicated.filter_map(|object| missing_subconto(object)) {
            checks.add_problem("subconto", Verdict::Warning, &gap);
        }
    }
    spool(&mut checks, client);
    if let Some((_, document)) = reached
        && let Err(error) =
            requests::examine(&mut checks, name, source, client, settings, document).await
    {
        checks.add_problem("address", Verdict::Failed, &error);
    }
    checks
}

/// `$metadata` can take 1C a minute, so its document is kept for the later checks.
async fn reach(
    checks: &mut Checks,
    source: &SourceTable,
    client: &Client,
) -> Option<(Arc<Metadata>, Bytes)> {
    let document = client.fetch_metadata().await.map_err(|error| match error.status() {
        Some(401) => ("login", error.with_remedy(CHECK_LOGIN)),
        Some(404) => ("publication", error.with_remedy(PUBLISH_ODATA)),
        Some(_) => ("publication", error),
        None => ("address", error),
    });
    let document =
        document.map_err(|(check, e)| checks.add_problem(check, Verdict::Failed, &e)).ok()?;
    checks.pass("address", format!("{} answers and accepts the login", client.url()));
    if client.sends_password_in_clear() {
        checks.warn("TLS", "the password travels unencrypted", "Publish over https://");
    }
    // The rules for personal data are checked here too, and hide what they exclude.
    let guarded = source.privacy.guard(Arc::new(client.clone()));
    let metadata = guarded.parse_metadata(document.clone()).await;
    let count = metadata.as_ref().map_or(0, |metadata| metadata.objects().len());
    let metadata = metadata.and_then(|metadata| match count {
        0 => Err(Error::new(Kind::NotFound, "OData is on, but no object is published")
            .with_remedy(publishing_lines("Справочники.Номенклатура"))),
        _ => Ok((metadata, document)),
    });
    checks.add("publication", metadata, format!("{count} objects are published"))
}

async fn rights(checks: &mut Checks, patterns: &[Pattern], client: &Client, metadata: &Metadata) {
    let (objects, mut wanted) = (metadata.objects(), BTreeSet::new());
    for pattern in patterns {
        let matched = Vec::from_iter(
            (0..objects.len()).filter(|&at| pattern.matches_object(&objects[at].name)),
        );
        if matched.is_empty() {
            let nearest =
                metadata.find(&pattern.to_string()).err().filter(|_| pattern.is_literal());
            let unknown =
                Error::new(Kind::NotFound, format!("no published object matches {pattern}"))
                    .with_remedy("`onecdc objects` lists those that are published");
            checks.add_problem("objects", Verdict::Failed, &nearest.unwrap_or(unknown));
        }
        wanted.extend(matched);
    }
    let verdict = if patterns.is_empty() { Verdict::Warning } else { Verdict::Failed };
    if patterns.is_empty() {
        wanted.extend(0..objects.len().min(MOST_SAMPLED_OBJECTS));
    }
    let mut readable = 0;
    for object in wanted.iter().map(|&at| &objects[at]) {
        let first_row = client.has_more_rows(object, Period::ALL, 0).await;
        match first_row.map_err(|error| error.within(&object.name)) {
            Ok(_) => readable += 1,
            Err(error) if error.kind() == Kind::Denied => {
                checks.add_problem("rights", verdict, &error.with_remedy(GRANT_READING));
            }
            // A base that has stopped answering would take as long again for each object.
            Err(error) if matches!(error.kind(), Kind::Timeout | Kind::Unavailable) => {
                return checks.add_problem("rights", Verdict::Failed, &error);
            }
            Err(error) => checks.add_problem("rights", verdict, &error),
        }
    }
    if readable > 0 {
        checks.pass(
            "rights",
            format!("{readable} of the {} objects tried can be read", wanted.len()),
        );
    }
}

fn spool(checks: &mut Checks, client: &Client) {
    let folder = client.spool_dir();
    let wrong = |problem: String| {
        Error::new(Kind::Config, problem).within(folder.display()).with_remedy(
            "Name in `spool_dir` a folder that onecdc can write to, with room for the largest packet",
        )
    };
    match tempfile::tempfile_in(folder).and_then(|_| fs4::available_space(folder)).map(ByteSize) {
        Ok(free) if free < LEAST_SPOOL => {
            checks.add_problem("spool", Verdict::Warning, &wrong(format!("only {free} is free")));
        }
        Ok(free) => checks.pass("spool", format!("{} has {free} free", folder.display())),
        Err(error) => checks.add_problem("spool", Verdict::Failed, &wrong(error.to_string())),
    }
}
