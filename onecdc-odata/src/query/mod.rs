//! Queries on objects, their flat sets and their virtual tables.

mod by_key;
mod computed;
mod gathering;
mod key_list;
mod keys;
mod listing;
mod page;
mod refusals;
mod segment;
mod selection;
mod stream;

use std::sync::Arc;

use futures::stream::{BoxStream, StreamExt};
use onecdc_core::extract::{QueryResult, RowQuery};
use onecdc_core::{Entry, Error, Kind, Metadata, Object, Result, Shape, Table, Value};

pub(crate) use computed::is_cut_short;
pub(crate) use gathering::{Contents, unsendable};

use crate::address::Resource;
use crate::filter::{literal, position};
use crate::http::MAX_ERROR_BYTES;
use crate::reply::{AtomReply, changes_in, into_entry};
use crate::{Client, Filter};
use selection::Selection;

const DEFAULT_PAGE_ENTRIES: u64 = 1000;

/// A query, from [`Client::query`]. Nothing is sent before [`Query::entries`] or [`Query::count`].
#[derive(Clone)]
#[must_use]
pub struct Query {
    pub(crate) client: Client,
    /// Describes the results. A flat set and a virtual table get an object of their own.
    pub(crate) object: Arc<Object>,
    path: Resource,
    /// The register whose virtual table this is.
    register: Option<Arc<Object>>,
    /// Names and literals.
    parameters: Vec<(String, String)>,
    condition: Option<Filter>,
    filter: Option<Filter>,
    fields: Option<Vec<String>>,
    /// What to ask for, if that is less than all of `object`.
    pub(crate) selection: Option<Arc<Selection>>,
    /// Whether replies are read as strictly as packets: what is not declared parks its entry.
    is_for_replica: bool,
    /// Whether it is a watcher's, which is sent so often that every request and field counts.
    is_listing: bool,
    page_entries: u64,
}

impl Client {
    /// Starts a query on one of:
    ///
    /// - an object, such as `Document_Заказ`, whose entries come with their tabular sections;
    /// - flat rows, such as `Document_Заказ_Товары` or `AccumulationRegister_Продажи_RecordType`;
    /// - a virtual table, such as `AccumulationRegister_Товары/Balance`.
    pub fn query(&self, metadata: &Metadata, name: &str) -> Result<Query> {
        let Some((set, function)) = name.split_once('/') else {
            let is_section = |table: &&Table| table.name == name;
            let section =
                metadata.objects().iter().find_map(|o| o.tables[1..].iter().find(is_section));
            let register = name.strip_suffix("_RecordType").and_then(|name| metadata.object(name));
            return Ok(match section.or(register.map(|register| register.table())) {
                Some(table) => Query::of_rows(self, name, table),
                None => Query::of_object(self, metadata.find(name)?.clone()),
            });
        };
        let register = metadata.find(set.strip_suffix("_RecordType").unwrap_or(set))?;
        Query::of_virtual_table(self, register, function.trim_end_matches("()"))
    }

    pub(crate) fn flat_rows(&self, metadata: &Metadata, asked: &RowQuery) -> Result<QueryResult> {
        let mut query = self.query(metadata, &asked.set)?;
        let whole = query.object.clone();
        if query.register.is_none() {
            let mut table = whole.table().clone();
            let sections = whole.tables.iter().filter_map(|table| whole.section_name(table));
            table.ignored.extend(sections.map(str::to_owned));
            query = Query::of_rows(self, &flat_set(&whole), &table);
            if whole.tables.len() > 1 {
                query.selection = Selection::new(&whole, &query.object).map(Arc::new);
            }
        }
        query.parameters.clone_from(&asked.parameters);
        query.filter = asked.filter.as_deref().map(Filter::raw);
        query.fields = Some(asked.fields.clone()).filter(|fields| !fields.is_empty());
        let mut object = Object::clone(&*query.object()?);
        object.name = whole.name.strip_suffix("_RecordType").unwrap_or(&whole.name).to_owned();
        Ok(QueryResult::new(Arc::new(object), query.batches()))
    }
}

impl Query {
    pub(crate) fn of_object(client: &Client, object: Arc<Object>) -> Self {
        Self {
            client: client.clone(),
            path: Resource::new(&object.name),
            object,
            register: None,
            parameters: Vec::new(),
            condition: None,
            filter: None,
            fields: None,
            selection: None,
            is_for_replica: false,
            is_listing: false,
            page_entries: DEFAULT_PAGE_ENTRIES,
        }
    }

    /// The entries of `object`, of which only the tables and columns of `wanted` are asked for.
    pub(crate) fn for_replica(client: &Client, object: &Object, wanted: &Object) -> Self {
        let selection = Selection::new(object, wanted).map(Arc::new);
        Self {
            selection,
            is_for_replica: true,
            ..Self::of_object(client, Arc::new(object.clone()))
        }
    }

    /// A set in which every row of `table` is an entry.
    pub(crate) fn of_rows(client: &Client, set: &str, table: &Table) -> Self {
        let mut table = table.clone();
        (table.name, table.owner) = (set.to_owned(), table.key.clone());
        Self::of_object(client, Arc::new(Object::new(Shape::Record, table)))
    }

    pub(crate) fn of_virtual_table(
        client: &Client,
        register: &Arc<Object>,
        function: &str,
    ) -> Result<Self> {
        let (name, tables) = (&register.name, &register.virtual_tables);
        let table = tables.iter().find(|table| table.name.eq_ignore_ascii_case(function));
        let table = table.ok_or_else(|| {
            let known: Vec<_> = tables.iter().map(|table| table.name.as_str()).collect();
            Error::new(Kind::Config, format!("{name} has no virtual table {function}"))
                .with_remedy(format!("It has these: [{}]", known.join(", ")))
        })?;
        let is_on_records = register.shape == Shape::RecordSet && table.name.starts_with("Slice");
        let set = if is_on_records { format!("{name}_RecordType") } else { name.clone() };
        Ok(Self {
            path: Resource::new(&set).child(&table.name),
            register: Some(register.clone()),
            ..Self::of_rows(client, &format!("{name}/{}", table.name), table)
        })
    }

    /// Keeps only what `filter` holds for, and every earlier filter too. Of record sets, it keeps
    /// those in which some row matches.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.filter = Some(self.filter.into_iter().fold(filter, |new, old| old.and(new)));
        self
    }

    /// Reads only these fields and the key, with no tabular sections.
    pub fn select(mut self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.fields = Some(fields.into_iter().map(Into::into).collect());
        self
    }

    /// Sets a parameter of a virtual table, such as `Period`.
    pub fn parameter(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.parameters.push((name.to_owned(), literal(&value.into())));
        self
    }

    /// Limits the register's records from which 1C computes a virtual table.
    pub fn condition(mut self, condition: Filter) -> Self {
        self.condition = Some(condition);
        self
    }

    /// How many entries to ask for at once. 1,000 by default, and at least 2.
    pub fn page_entries(mut self, entries: u64) -> Self {
        self.page_entries = entries.max(2);
        self
    }

    /// Describes the entries that the query yields.
    pub fn object(&self) -> Result<Arc<Object>> {
        let Some(fields) = &self.fields else { return Ok(self.object.clone()) };
        let whole = self.object.table();
        let mut kept = [&whole.key[..], &whole.owner].concat();
        for name in fields {
            kept.push(position(whole, name)?);
            let halves =
                ["_Type", "_Guid"].map(|suffix| whole.position(&format!("{name}{suffix}")));
            kept.extend(halves.into_iter().flatten());
        }
        kept.sort_unstable();
        kept.dedup();
        let moved = |old: &[usize]| old.iter().flat_map(|at| kept.binary_search(at)).collect();
        let columns = kept.iter().map(|&column| whole.columns[column].clone()).collect();
        let mut table = Table::new(&whole.name, columns, moved(&whole.key), moved(&whole.owner));
        // They come anyway from a server that refuses `$select`.
        let sections = self.object.tables.iter().filter_map(|own| self.object.section_name(own));
        let others = whole.columns.iter().map(|column| column.name.as_str()).chain(sections);
        let others = others.filter(|name| table.position(name).is_none()).map(str::to_owned);
        table.ignored = others.chain(whole.ignored.iter().cloned()).collect();
        Ok(Arc::new(Object::new(self.object.shape, table)))
    }

    /// How many entries match.
    pub async fn count(&self) -> Result<u64> {
        if self.is_whole_register() {
            return Ok(self.list_keys().await?.len() as u64);
        }
        self.count_matches().await
    }

    async fn count_matches(&self) -> Result<u64> {
        let (http, mut total) = (&self.client.0.http, 0u64);
        for part in self.narrowed()?.parts()? {
            let mut response =
                http.query(&part.resource(part.path.clone().child("$count"))?).await?;
            let mut body = Vec::new();
            http.read_into(&mut body, &mut response, MAX_ERROR_BYTES).await?;
            let count =
                String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').trim().parse();
            let foreign = |_| crate::failure::Failure::of_reply(200, &body);
            total = total.saturating_add(count.map_err(foreign)?);
        }
        if self.filter.is_some() {
            self.note(refusals::FILTER, false);
        }
        Ok(total)
    }

    /// Reads every match, page by page.
    ///
    /// 1C has no snapshots. An entry that stays as it is while the pages are read always comes.
    /// One that changes meanwhile may come twice or not at all. An entry that 1C cannot send, or
    /// that cannot be decoded, is an error of [`Kind::BadEntry`] with its key, and the rest follow.
    pub fn entries(self) -> BoxStream<'static, Result<Entry>> {
        let name = self.object.name.clone();
        let entry = move |change| into_entry(change).map_err(|error| error.within(&name));
        changes_in(self.batches()).map(move |change| entry(change?)).boxed()
    }

    /// The same query, with its choice of fields worked out.
    fn narrowed(&self) -> Result<Self> {
        if self.fields.is_none() {
            return Ok(self.clone());
        }
        let mut selection = Selection::new(&self.object, &*self.object()?);
        if let Some((selection, (flag, _))) = selection.as_mut().zip(self.object.flag_column())
            && self.is_listing
        {
            selection.drop_common(flag);
        }
        let selection = selection.map(Arc::new);
        Ok(Self { selection: selection.or_else(|| self.selection.clone()), ..self.clone() })
    }

    /// 1C builds every record set that matches, however few are asked for.
    fn is_whole_register(&self) -> bool {
        self.object.shape == Shape::RecordSet && self.filter.is_none() && self.register.is_none()
    }

    pub(crate) async fn send(&self, resource: Resource) -> Result<AtomReply> {
        let response = self.client.0.http.query(&resource).await?;
        Ok(AtomReply::begin(&self.client, response).await?)
    }

    /// This query, or several that share its results between them and each fit in a URL.
    fn parts(&self) -> Result<Vec<Self>> {
        let is_too_long = || self.listing().is_ok_and(|url| !self.leaves_room_for_selection(&url));
        let halves = self.filter.as_ref().and_then(Filter::halves);
        let Some(halves) = halves.filter(|_| is_too_long()) else {
            return Ok(vec![self.clone()]);
        };
        let [first, second] =
            halves.map(|half| Self { filter: Some(half), ..self.clone() }.parts());
        Ok([first?, second?].concat())
    }

    /// Ties in the order lose rows between pages, so it is the whole key. Record sets ignore it.
    fn order(&self) -> Option<String> {
        let table = self.object.table();
        let key: Vec<_> = table.key.iter().map(|&at| table.columns[at].name.as_str()).collect();
        (self.object.shape != Shape::RecordSet && !key.is_empty()).then(|| key.join(","))
    }

    /// All matches, in order.
    fn listing(&self) -> Result<Resource> {
        Ok(self.unordered()?.with_some("$orderby", self.order()))
    }

    pub(crate) fn unordered(&self) -> Result<Resource> {
        self.resource(self.path.clone())
    }

    /// Parameters go in the query, where IIS's limit on a path segment does not apply.
    fn resource(&self, mut resource: Resource) -> Result<Resource> {
        for (name, value) in &self.parameters {
            resource = resource.with(name, value);
        }
        let table = self.object.table();
        if let Some(condition) = &self.condition {
            let records = self.register.as_ref().map_or(table, |register| register.table());
            // 1C wants the quotes inside a condition not doubled.
            resource = resource.with("Condition", format!("'{}'", condition.render(records, "")?));
        }
        let filter = self.filter.as_ref().map(|filter| match self.object.shape {
            // One lambda holds the whole filter: two joined by `and` make 1C fail.
            Shape::RecordSet => Ok(format!("RecordSet/any(r: {})", filter.render(table, "r/")?)),
            Shape::Item | Shape::Record => filter.render(table, ""),
        });
        Ok(resource.with_some("$filter", filter.transpose()?))
    }
}

/// The set that has the object's own rows as entries.
pub(crate) fn flat_set(object: &Object) -> String {
    let suffix = if object.shape == Shape::RecordSet { "_RecordType" } else { "" };
    format!("{}{suffix}", object.name)
}
