//! Compares a register's balances and turnovers with 1C's virtual tables.
//!
//! 1C adds up cheaply, and pays for each row that it sends. So totals are asked for in full detail
//! only where that makes few rows, or where a coarser total has differed.

mod repair;
mod timeline;
mod verdict;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::mem::take;
use std::sync::Arc;

use futures::TryStreamExt;
use onecdc_core::ledger::Stamp;
use onecdc_core::rules::Rules;
use onecdc_core::watch::{Grouping, Slice, Totals};
use onecdc_core::{Count, Error, Inventory, Kind, Number, Object, Period, Result, Value};

use crate::Source;
use timeline::{ROWS_PER_TOTAL, Stretch, Timeline};
pub use verdict::{Sums, TotalsDifference, TotalsVerdict};

const MOST_EXAMPLES: usize = 1000;
/// A reply of this many rows costs 1C about as much as the request.
const FEW_GROUPS: u64 = 200;
/// A reply in full detail may have one row for so many records.
const ROWS_PER_GROUP: u64 = 10;
const MOST_GROUPS: u64 = 100_000;
/// With more values than this that differ, a filter does not name them.
const MOST_NAMED_VALUES: usize = 100;
/// How often totals that differ are asked for again while the replica keeps changing.
const SECOND_LOOKS: usize = 2;

/// Why [`Source::verify_totals`] would refuse this object, if it would.
pub fn missing_totals(object: &Object, rules: &Rules) -> Option<Error> {
    groupings(object, rules).err()
}

/// The groupings by each dimension alone and by all of them, and the column of the date.
fn groupings(register: &Object, rules: &Rules) -> Result<(Vec<Grouping>, Grouping, usize)> {
    let under = |rules| {
        let mut single = Grouping::all(register, rules);
        single.extend(Grouping::by_account(register, rules));
        single
    };
    let single = under(rules);
    if let Some((full, date)) = Grouping::merged(&single).zip(register.date) {
        return Ok((single, full, date));
    }
    let cause = match register.class() {
        _ if !under(&Rules::default()).is_empty() => {
            "`hash` or `exclude` takes a field that they need"
        }
        "AccountingRegister" => "`$metadata` declares no turnovers of it by account",
        "AccumulationRegister" => "it has no resource that is a replicated number",
        _ => "only accumulation and accounting registers have totals",
    };
    Err(Error::new(Kind::Config, format!("it has no totals to compare, because {cause}"))
        .with_remedy("Verify it in full"))
}

impl Source {
    /// Compares the turnovers of an accumulation or accounting register from `since` on and, if
    /// that leaves nothing out, its balance. A total that the next polls put right does not count.
    pub async fn verify_totals(&self, register: &Arc<Object>) -> Result<TotalsVerdict> {
        let compare = async { Comparer::new(self, register).await?.compare().await };
        self.announce(register, "comparing totals", compare).await
    }
}

struct Comparer<'a> {
    source: &'a Source,
    inventory: &'a dyn Inventory,
    register: &'a Arc<Object>,
    timeline: Timeline,
    /// By each dimension alone. Empty once 1C has refused one.
    single: Vec<Grouping>,
    /// By all of them.
    full: Grouping,
    verdict: TotalsVerdict,
    /// The replies behind the verdict.
    suspects: Vec<Suspect>,
    hasher: RandomState,
    /// The last commit before those replies were asked for.
    stamp: Stamp,
}

/// A reply in which some totals differed.
struct Suspect {
    grouping: Grouping,
    period: Option<Period>,
    /// Their groups, as hashes, because there may be millions.
    groups: HashSet<u64>,
}

impl<'a> Comparer<'a> {
    async fn new(source: &'a Source, register: &'a Arc<Object>) -> Result<Self> {
        let (inventory, metadata) = (source.inventory()?, source.metadata().await?);
        let (mut single, full, date) = groupings(register, metadata.rules())?;
        let (history, mut days) = (source.history(register), BTreeMap::new());
        let (slice, columns) = (Slice::from(history), [date]);
        let mut batches = inventory.own_rows(register, &slice, &columns);
        while let Some(rows) = batches.try_next().await? {
            for date in rows.iter().filter_map(|row| row.values[0].as_date_time()) {
                *days.entry(date.date()).or_default() += 1;
            }
        }
        let timeline = Timeline::new(&days, history.from);
        // The replica's rows size the requests, so where it lacks them 1C would send all of its own.
        // After a load, that is the time before its first row: `since` has moved, or somebody has
        // deleted old rows.
        let doubtful = match source.is_loaded(&register.name).await? {
            true => Some(0..1).filter(|first| timeline.rows(first) == 0),
            false => Some(timeline.whole()),
        };
        if let Some(stretch) = doubtful {
            let counted =
                source.base.count(register, timeline.period(&stretch), Count::All).await?;
            if counted > Some(timeline.rows(&stretch) + ROWS_PER_TOTAL) {
                let remedy = format!("Run `onecdc load {}`", register.name);
                return Err(
                    Error::new(Kind::Rejected, "it is not fully loaded").with_remedy(remedy)
                );
            }
        }
        single.retain(|grouping| *grouping != full);
        Ok(Self {
            source,
            inventory,
            register,
            timeline,
            single,
            full,
            verdict: TotalsVerdict::default(),
            suspects: Vec::new(),
            hasher: RandomState::new(),
            stamp: source.ledger.mark().await?.stamp,
        })
    }

    async fn compare(mut self) -> Result<TotalsVerdict> {
        for window in self.timeline.windows() {
            self.compare_window(window).await?;
        }
        self.look_again().await?;
        let has_balances = self.register.virtual_tables.iter().any(|table| table.name == "Balance");
        if has_balances
            && self.verdict.differing == 0
            && self.source.history(self.register) == Period::ALL
        {
            self.compare_balance().await?;
        }
        Ok(self.verdict)
    }

    /// Each month by one dimension, and then the months that agree by each dimension.
    async fn compare_window(&mut self, window: Stretch) -> Result<()> {
        let (period, rows) = (Some(self.timeline.period(&window)), self.timeline.rows(&window));
        let groups = self.ours(&self.full, period).await?.len() as u64;
        let groupings = self.groupings(groups <= FEW_GROUPS.max(rows / ROWS_PER_GROUP));
        let mut months = self.timeline.blocks(&window);
        months.retain(|month| self.timeline.rows(month) > 0);
        let mut unchecked = window.start;
        // Even a single month is compared apart from the empty time, to which rows may have moved.
        if months.first().is_some_and(|month| *month != window) {
            let mut coarsest = (groups, self.full.clone());
            for grouping in self.single.iter().filter(|_| groups > FEW_GROUPS) {
                let groups = self.ours(grouping, period).await?.len() as u64;
                coarsest = std::cmp::min_by_key(coarsest, (groups, grouping.clone()), |it| it.0);
            }
            for month in months {
                if self
                    .differs(std::slice::from_ref(&coarsest.1), Some(self.timeline.period(&month)))
                    .await?
                {
                    self.search(unchecked..month.start, &groupings).await?;
                    unchecked = month.end;
                    self.search(month, &groupings).await?;
                }
            }
        }
        self.search(unchecked..window.end, &groupings).await
    }

    /// A balance leaves out what has come to zero, so it often affords the full detail that shows
    /// two records that have swapped a dimension.
    async fn compare_balance(&mut self) -> Result<()> {
        let (groups, rows) = (
            self.ours(&self.full, None).await?.len() as u64,
            self.timeline.rows(&self.timeline.whole()),
        );
        let groupings = self
            .groupings(groups <= (3 * rows / ROWS_PER_GROUP).clamp(5 * FEW_GROUPS, MOST_GROUPS));
        if !self.differs(&groupings, None).await? {
            return Ok(());
        }
        for grouping in &groupings {
            if self.verdict.differing == 0 {
                self.list(grouping, None, None).await?;
                self.look_again().await?;
            }
        }
        if self.verdict.differing == 0 {
            return Ok(());
        }
        let balance = take(&mut self.verdict);
        self.suspects.clear();
        for window in self.timeline.windows() {
            self.search(window, &groupings).await?;
        }
        self.look_again().await?;
        if self.verdict.differing == 0 {
            self.verdict = balance;
        }
        Ok(())
    }

    /// On a busy base, some changes are always on their way. So only a total that still differs
    /// after a poll counts, and only the replies that had one are asked for again.
    async fn look_again(&mut self) -> Result<()> {
        for _ in 0..SECOND_LOOKS {
            if self.suspects.is_empty() {
                break;
            }
            self.source.await_feed(&self.register.name).await?;
            let stamp = self.source.ledger.mark().await?.stamp;
            if stamp == self.stamp {
                break;
            }
            (self.stamp, self.verdict) = (stamp, TotalsVerdict::default());
            for Suspect { grouping, period, groups } in take(&mut self.suspects) {
                self.list(&grouping, period, Some(&groups)).await?;
            }
        }
        Ok(())
    }

    fn groupings(&self, is_full_cheap: bool) -> Vec<Grouping> {
        if is_full_cheap || self.single.is_empty() {
            vec![self.full.clone()]
        } else {
            self.single.clone()
        }
    }

    /// Halves what differs, and lists that in full detail.
    async fn search(&mut self, stretch: Stretch, groupings: &[Grouping]) -> Result<()> {
        let mut waiting = Vec::from_iter((!stretch.is_empty()).then_some(stretch));
        while let Some(stretch) = waiting.pop() {
            let period = Some(self.timeline.period(&stretch));
            if self.differs(groupings, period).await? {
                match self.timeline.halves(&stretch) {
                    Some([earlier, later]) => waiting.extend([later, earlier]),
                    None => self.list(&self.full.clone(), period, None).await?,
                }
            }
        }
        Ok(())
    }

    async fn differs(&mut self, groupings: &[Grouping], period: Option<Period>) -> Result<bool> {
        for grouping in groupings {
            let (used, theirs) = self.theirs(grouping, period).await?;
            if self.ours(&used, period).await? != theirs {
                return Ok(true);
            } else if used == self.full {
                break;
            }
        }
        Ok(false)
    }

    /// Adds the totals that differ to the verdict. With `only`, those among these groups.
    async fn list(
        &mut self,
        asked: &Grouping,
        period: Option<Period>,
        only: Option<&HashSet<u64>>,
    ) -> Result<()> {
        let (grouping, theirs) = self.theirs(asked, period).await?;
        let ours = self.ours(&grouping, period).await?;
        let groups = theirs.keys().chain(ours.keys()).filter(|it| theirs.get(*it) != ours.get(*it));
        let mut groups = BTreeSet::from_iter(groups);
        if let Some(only) = only.filter(|_| grouping == *asked) {
            groups.retain(|group| only.contains(&self.hasher.hash_one(group)));
        }
        if groups.is_empty() {
            return Ok(());
        }
        let names =
            if period.is_some() { grouping.turnover_names() } else { grouping.balance_names() };
        for &group in groups.iter().take(MOST_EXAMPLES - self.verdict.examples.len()) {
            let sum = |totals: &Totals, at| {
                totals.get(group).and_then(|it| it.get(at)).unwrap_or(&Number::ZERO).to_string()
            };
            let sums = names.iter().enumerate().map(|(at, name)| {
                (name.clone(), Sums { in_source: sum(&theirs, at), in_replica: sum(&ours, at) })
            });
            self.verdict.examples.push(TotalsDifference {
                period,
                dimensions: grouping
                    .columns
                    .iter()
                    .cloned()
                    .zip(group.iter().map(Value::to_string))
                    .collect(),
                sums: sums.filter(|it| it.1.in_source != it.1.in_replica).collect(),
            });
        }
        self.verdict.differing += groups.len() as u64;
        let slice = period.map(|period| self.slice(period, &grouping, &groups));
        self.verdict.slices.extend(slice);
        let groups = groups.iter().map(|group| self.hasher.hash_one(group)).collect();
        self.suspects.push(Suspect { grouping, period, groups });
        Ok(())
    }

    /// The records of these groups, by the first reference among the dimensions that a filter can name.
    fn slice(&self, period: Period, grouping: &Grouping, groups: &BTreeSet<&Vec<Value>>) -> Slice {
        let named = |(at, column): (usize, &String)| {
            self.register.table().position(column)?;
            let key = |group: &&Vec<Value>| {
                if let Value::Uuid(key) = group[at] { Some(key) } else { None }
            };
            let keys: BTreeSet<_> = groups.iter().map(key).collect::<Option<_>>()?;
            (keys.len() <= MOST_NAMED_VALUES).then(|| (column.clone(), Vec::from_iter(keys)))
        };
        let mut slice = Slice::from(period);
        slice.references = grouping.columns.iter().enumerate().find_map(named);
        slice
    }

    /// Turnovers, or with no period the balance. Also gives the grouping that 1C has agreed to.
    async fn theirs(
        &mut self,
        grouping: &Grouping,
        period: Option<Period>,
    ) -> Result<(Grouping, Totals)> {
        loop {
            let grouping = if self.single.is_empty() { &self.full } else { grouping };
            let totals = match period {
                Some(period) => self.source.base.totals(self.register, grouping, period).await?,
                None => self.source.base.balances(self.register, grouping).await?,
            };
            match totals {
                Some(totals) => return Ok((grouping.clone(), totals)),
                None if *grouping != self.full => self.single.clear(),
                None => return Err(refused("1C gives no totals of it")),
            }
        }
    }

    async fn ours(&self, grouping: &Grouping, period: Option<Period>) -> Result<Totals> {
        let totals = match period {
            Some(period) => self.inventory.totals(self.register, grouping, period).await?,
            None => self.inventory.balances(self.register, grouping).await?,
        };
        totals.ok_or_else(|| refused("the replica gives no totals of it"))
    }
}

fn refused(problem: &str) -> Error {
    Error::new(Kind::Rejected, problem).with_remedy("Verify it in full")
}
