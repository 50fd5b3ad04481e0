//! Loads files in two stages, so that one is read while the target takes the one before.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use onecdc_core::import::{FileVersion, Journal, Load, Slot, Target};
use onecdc_core::{Error, Kind, Result};
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::archive::too_large;
use crate::location::Visit;
use crate::names::fold;
use crate::package::{Member, Package, one_for_each_slot};
use crate::scan::{Scan, Scanner, Spooled};
use crate::tables::{Tables, Verdict};
use crate::{Import, bad_file, blocking};

/// What a run did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many days and whole tables it replaced.
    pub loads: usize,
    /// The rows of those.
    pub rows: u64,
    /// Why files were not loaded, and last why a script failed. The next run tries them again.
    pub failures: Vec<Error>,
}

impl Report {
    /// An error that tells the first failure and counts the others, if there are any.
    pub fn into_result(self) -> Result<()> {
        let Some(first) = self.failures.first() else { return Ok(()) };
        let message = match self.failures.len() {
            1 => first.to_string(),
            count => format!("{count} failures, of which the first is {first}"),
        };
        Err(Error::new(Kind::Rejected, message))
    }
}

/// What the first stage hands to the second.
pub(crate) enum Step {
    /// The rows of a file, or of the member with this path.
    Replace(Slot, Load, Spooled, Option<String>),
    Confirm(Slot, Load),
    Refuse(Error),
    /// The steps since the last of these were this file's.
    EndFile(String, FileVersion),
    /// Is answered once all steps before it are done.
    Drain(oneshot::Sender<()>),
}

/// The first stage: fetches and reads files, and widens tables for them.
pub(crate) struct Reader<'a> {
    pub(crate) import: &'a Import,
    pub(crate) target: &'a Arc<dyn Target>,
    pub(crate) tables: Tables,
    /// The folded names of the tables that files have been seen for.
    pub(crate) named: HashSet<String>,
    pub(crate) steps: mpsc::Sender<Step>,
}

impl Reader<'_> {
    /// False if the file turns out to be changing.
    pub(crate) async fn file(
        &mut self,
        visit: &mut dyn Visit,
        name: &str,
        version: FileVersion,
    ) -> Result<bool> {
        match self.members(visit, name, version).await {
            Ok(false) => return Ok(false),
            Ok(true) => {}
            Err(error) => self.send(Step::Refuse(own_fault(error)?)).await?,
        }
        self.send(Step::EndFile(name.to_owned(), version)).await.map(|()| true)
    }

    async fn send(&self, step: Step) -> Result<()> {
        self.steps.send(step).await.map_err(|_| Error::stopped())
    }

    async fn members(
        &mut self,
        visit: &mut dyn Visit,
        name: &str,
        version: FileVersion,
    ) -> Result<bool> {
        let (pattern, limit) = (self.import.pattern.clone(), self.import.max_unpacked_size);
        if version.size > limit {
            let problem = format!("it has {} bytes, and the limit is {limit}", version.size);
            return Err(too_large(problem));
        }
        let Some(copy) = visit.fetch(name, version, &self.import.spool_dir).await? else {
            return Ok(false);
        };
        let (file, dialect) = (name.to_owned(), self.import.dialect.clone());
        let (package, members) =
            blocking(move || Package::open(&file, copy, &pattern, &dialect, limit)).await?;
        if members.is_empty() {
            tracing::warn!("{name} holds no CSV or XLSX file whose name matches `pattern`");
        }
        let package = Arc::new(Mutex::new(package));
        for member in self.join_copies(members).await? {
            let outcome = match member {
                Ok(member) => {
                    let (file, fingerprint) = (name.to_owned(), member.fingerprint.clone());
                    let load = Load { file, modified_at: version.modified_at, fingerprint };
                    let outcome = self.member(&package, &member, load).await;
                    outcome.map_err(|error| within(member.path.as_deref(), error))
                }
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                self.send(Step::Refuse(own_fault(error)?)).await?;
            }
        }
        Ok(true)
    }

    /// Sends `Продажи (1).csv` to the table of `Продажи.csv`. In one archive, the later of them wins.
    async fn join_copies(&mut self, members: Vec<Result<Member>>) -> Result<Vec<Result<Member>>> {
        self.named.extend(members.iter().flatten().map(|member| fold(&member.slot.table)));
        let (mut ranked, mut wrong) = (Vec::new(), Vec::new());
        for member in members {
            let Ok(mut member) = member else {
                wrong.push(member);
                continue;
            };
            let original = self.tables.original_of(&**self.target, &member.slot.table, &self.named);
            let original = original.await?;
            let rank = (member.written, original.is_some());
            if let Some(original) = original {
                tracing::info!("{} is taken for a copy of {original}", member.slot.table);
                member.slot.table = original;
            }
            ranked.push((rank, member));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(one_for_each_slot(ranked.into_iter().map(|(_, member)| member)).chain(wrong).collect())
    }

    async fn member(
        &mut self,
        package: &Arc<Mutex<Package>>,
        member: &Member,
        mut load: Load,
    ) -> Result<()> {
        let Self { import, target, tables, steps, .. } = self;
        let (table, day) = (tables.get(&***target, &member.slot.table).await?, member.slot.day);
        let slot = Slot { table: table.name.clone(), day };
        let verdict = table.judge(day, &load);
        if matches!(verdict, Verdict::Superseded) {
            tracing::info!("{}: a newer file has replaced {slot}", load.file);
            return Ok(());
        }
        if let Verdict::Overtaken(day) = verdict {
            let problem =
                format!("it would replace {slot}, but {day} is from a file as new or newer");
            return Err(bad_file(problem).with_remedy(
                "Drop the table to load all its files in order, upload this one again to replace \
                 that day too, or remove it",
            ));
        }
        let mut is_widened = false;
        loop {
            // The place is taken first, so that few files wait in memory.
            let place = steps.reserve().await.map_err(|_| Error::stopped())?;
            if matches!(verdict, Verdict::Unchanged) {
                place.send(Step::Confirm(slot, load.clone()));
                break;
            }
            let (dialect, stored) = (import.dialect.clone(), table.fields.clone());
            let scanner = Scanner { target: target.clone(), dialect, stored, day };
            let (mut package, own) = (package.clone().lock_owned().await, member.clone());
            let folder = import.spool_dir.clone();
            let scan = move || {
                package.read(&own, &scanner.dialect, &folder, |rows| scanner.scan(&folder, rows))
            };
            match blocking(scan).await? {
                Scan::Fits(rows) => {
                    // The same file must be read again once a setting has ended the doubt.
                    if rows.doubt.is_some() {
                        load.fingerprint.clear();
                    }
                    place.send(Step::Replace(slot, load.clone(), rows, member.path.clone()));
                    break;
                }
                Scan::Needs(fields) if is_widened => {
                    let names = Vec::from_iter(fields.iter().map(|field| &field.name));
                    return Err(bad_file(format!("the columns {names:?} cannot hold its values")));
                }
                Scan::Needs(fields) => {
                    let (drained, wait) = oneshot::channel();
                    place.send(Step::Drain(drained));
                    wait.await.map_err(|_| Error::stopped())?;
                    let widened = target.widen(&table.name, &fields).await;
                    table.fields = target.fields(&table.name).await?.unwrap_or_default();
                    is_widened = widened.map(|()| true)?;
                }
            }
        }
        table.fill(day, load);
        Ok(())
    }
}

/// The second stage: replaces slots, and keeps the journal.
pub(crate) async fn write(
    mut steps: mpsc::Receiver<Step>,
    target: &dyn Target,
    journal: &dyn Journal,
) -> Result<Report> {
    let (mut report, mut faults) = (Report::default(), Vec::new());
    // The first stage has gone on as if these had been replaced.
    let mut refused = HashMap::new();
    while let Some(step) = steps.recv().await {
        match step {
            Step::Replace(slot, load, rows, path) => {
                match replace(target, journal, &slot, &load, rows).await {
                    Ok(rows) => {
                        (report.loads, report.rows) = (report.loads + 1, report.rows + rows);
                        refused.remove(&slot);
                    }
                    Err(error) => {
                        faults.push(own_fault(within(path.as_deref(), error.clone()))?);
                        refused.insert(slot, error);
                    }
                }
            }
            Step::Confirm(slot, load) => match refused.get(&slot) {
                Some(error) => faults.push(error.clone()),
                None => journal.confirm_load(&slot, &load).await?,
            },
            Step::Refuse(error) => faults.push(error),
            Step::EndFile(name, version) => {
                let errors = Vec::from_iter(faults.iter().map(Error::to_string)).join("\n");
                journal
                    .record_file(&name, version, Some(&*errors).filter(|e| !e.is_empty()))
                    .await?;
                for error in faults.drain(..).map(|error| error.within(&name)) {
                    tracing::warn!("{error}");
                    report.failures.push(error);
                }
            }
            Step::Drain(drained) => _ = drained.send(()),
        }
    }
    Ok(report)
}

async fn replace(
    target: &dyn Target,
    journal: &dyn Journal,
    slot: &Slot,
    load: &Load,
    Spooled { doubt, fields, encoded }: Spooled,
) -> Result<u64> {
    let rows = encoded.rows;
    let staged = target.stage(slot, &fields, encoded).await?;
    // The job is still ours after staging, so any successor deals with what was staged.
    journal.begin_load(slot).await?;
    staged.replace().await?;
    journal.record_load(slot, load, rows).await?;
    tracing::info!(file = load.file, rows, "replaced {slot}");
    if let Some(doubt) = doubt {
        let notice = format!("{} may be misread in {slot}: {doubt}", load.file);
        tracing::warn!("{notice}");
        journal.record_doubt(slot, &format!("{notice}. Then upload the file again")).await?;
    }
    Ok(rows)
}

/// The error, if the run can go on with the next file.
fn own_fault(error: Error) -> Result<Error> {
    if error.is_transient() || error.kind() == Kind::Denied { Err(error) } else { Ok(error) }
}

fn within(member: Option<&str>, error: Error) -> Error {
    member.into_iter().fold(error, Error::within)
}
