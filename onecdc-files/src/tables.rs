//! What one run knows of the import's tables, and of what fills them.

use std::collections::{BTreeSet, HashMap, HashSet};

use chrono::NaiveDate;
use onecdc_core::Result;
use onecdc_core::import::{Field, Journal, Load, Slot, Target};

use crate::names::fold;
use crate::pattern::original;

/// By folded name, so that `ПРОДАЖИ.csv` goes where `Продажи.csv` went.
pub(crate) struct Tables(HashMap<String, Table>);

pub(crate) struct Table {
    pub(crate) name: String,
    /// None if it does not exist yet.
    pub(crate) fields: Vec<Field>,
    pub(crate) loads: HashMap<Option<NaiveDate>, Load>,
}

/// What a file means for its slot.
pub(crate) enum Verdict {
    /// A newer file has filled it.
    Superseded,
    /// It is a whole table that was never loaded, and would erase this day of a file that is no older.
    Overtaken(NaiveDate),
    /// It holds these rows already.
    Unchanged,
    New,
}

impl Tables {
    /// Makes the journal forget the tables that are gone.
    pub(crate) async fn read(target: &dyn Target, journal: &dyn Journal) -> Result<Self> {
        let (mut tables, loads) = (Self(HashMap::new()), journal.loads().await?);
        for name in BTreeSet::from_iter(loads.keys().map(|slot| &slot.table)) {
            match target.fields(name).await {
                Ok(Some(fields)) => tables.insert(name.clone(), fields),
                Err(error) if error.is_transient() => return Err(error),
                // If another table has taken its name, its files will say so.
                Ok(None) | Err(_) => {
                    tracing::warn!("the table {name} is gone: its files are loaded again");
                    journal.forget(name).await?;
                }
            }
        }
        for (Slot { table, day }, load) in loads {
            if let Some(table) = tables.0.get_mut(&fold(&table)) {
                table.loads.insert(day, load);
            }
        }
        Ok(tables)
    }

    /// The table that a file calls by this name.
    pub(crate) async fn get(&mut self, target: &dyn Target, in_file: &str) -> Result<&mut Table> {
        let name = target.table_name(in_file);
        let known = match self.0.remove(&fold(&name)) {
            Some(known) => known,
            None => Table::new(name.clone(), target.fields(&name).await?.unwrap_or_default()),
        };
        Ok(self.0.entry(fold(&name)).or_insert(known))
    }

    /// The table that a name like `Продажи (1)` is a copy of: one that exists, or that a file is
    /// `named` for. A name that has a table of its own keeps it.
    pub(crate) async fn original_of(
        &mut self,
        target: &dyn Target,
        in_file: &str,
        named: &HashSet<String>,
    ) -> Result<Option<String>> {
        let Some(original) = original(in_file) else { return Ok(None) };
        let is_copy = !self.exists(target, in_file).await?
            && (named.contains(&fold(&original)) || self.exists(target, &original).await?);
        Ok(is_copy.then_some(original))
    }

    async fn exists(&mut self, target: &dyn Target, in_file: &str) -> Result<bool> {
        match self.get(target, in_file).await {
            Ok(table) => Ok(!table.fields.is_empty()),
            Err(error) if error.is_transient() => Err(error),
            // It is not this import's.
            Err(_) => Ok(false),
        }
    }

    fn insert(&mut self, name: String, fields: Vec<Field>) {
        self.0.insert(fold(&name), Table::new(name, fields));
    }
}

impl Table {
    fn new(name: String, fields: Vec<Field>) -> Self {
        Self { name, fields, loads: HashMap::new() }
    }

    pub(crate) fn judge(&self, day: Option<NaiveDate>, load: &Load) -> Verdict {
        // A file that changes is loaded even if its time goes back.
        let is_newer =
            |other: &Load| other.file != load.file && other.modified_at > load.modified_at;
        let own = self.loads.get(&day);
        if own.into_iter().chain(self.loads.get(&None)).any(is_newer) {
            return Verdict::Superseded;
        }
        // FTP gives many files one time, so a day that has this one's may be the newer.
        let is_as_new = |it: &Load| it.file != load.file && it.modified_at >= load.modified_at;
        if day.is_none()
            && let Some(newer) =
                self.loads.iter().filter(|(_, it)| is_as_new(it)).filter_map(|(day, _)| *day).min()
        {
            let was_loaded = own.is_some_and(|own| {
                own.modified_at == load.modified_at || own.fingerprint == load.fingerprint
            });
            return if was_loaded { Verdict::Superseded } else { Verdict::Overtaken(newer) };
        }
        let is_alone = day.is_some() || self.loads.len() == 1;
        match own {
            Some(own) if is_alone && own.fingerprint == load.fingerprint => Verdict::Unchanged,
            // It is only read again, and the days came after it.
            Some(own) if own == load => Verdict::Superseded,
            _ => Verdict::New,
        }
    }

    pub(crate) fn fill(&mut self, day: Option<NaiveDate>, load: Load) {
        if day.is_none() {
            self.loads.clear();
        }
        self.loads.insert(day, load);
    }
}
