//! Queries on objects, their flat sets and their virtual tables.

use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use onecdc_core::extract::{QueryResult, RowQuery};
use onecdc_core::{
    Batch, Entry, Error, Kind, Metadata, Object, Pager, Result, Shape, Table, Turn, Value,
};

use crate::address::{MAX_QUERY_BYTES, Resource};
use crate::filter::{literal, position};
use crate::http::MAX_ERROR_BYTES;
use crate::reply::{AtomReply, into_entry};
use crate::{Client, Filter};

const DEFAULT_PAGE_ENTRIES: u64 = 1000;
/// Room in a URL for `$top` and `$skip`.
const PAGING_BYTES: usize = 48;

/// A query, from [`Client::query`]. Nothing is sent before [`Query::entries`] or [`Query::count`].
#[derive(Clone)]
#[must_use]
pub struct Query {
    client: Client,
    /// Describes the results. A flat set and a virtual table get an object of their own.
    object: Arc<Object>,
    path: Resource,
    /// The register whose virtual table this is.
    register: Option<Arc<Object>>,
    /// Names and literals.
    parameters: Vec<(String, String)>,
    condition: Option<Filter>,
    filter: Option<Filter>,
    fields: Option<Vec<String>>,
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
            let suffix = if whole.shape == Shape::RecordSet { "_RecordType" } else { "" };
            query = Query::of_rows(self, &format!("{}{suffix}", whole.name), &table);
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
            page_entries: DEFAULT_PAGE_ENTRIES,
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
        let table = Table::new(&whole.name, columns, moved(&whole.key), moved(&whole.owner));
        Ok(Arc::new(Object::new(self.object.shape, table)))
    }

    /// How many entries match.
    pub async fn count(&self) -> Result<u64> {
        let (http, mut total) = (&self.client.0.http, 0u64);
        for part in self.parts()? {
            let mut response =
                http.query(&part.resource(part.path.clone().child("$count"))?).await?;
            let mut body = Vec::new();
            http.read_into(&mut body, &mut response, MAX_ERROR_BYTES).await?;
            let count =
                String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').trim().parse();
            let foreign = |_| crate::failure::Failure::of_reply(200, &body);
            total = total.saturating_add(count.map_err(foreign)?);
        }
        Ok(total)
    }

    /// Reads every match, page by page.
    ///
    /// 1C has no snapshots. An entry that stays as it is while the pages are read always comes.
    /// One that changes meanwhile may come twice or not at all.
    pub fn entries(self) -> BoxStream<'static, Result<Entry>> {
        let name = self.object.name.clone();
        let changes = self.batches().map_ok(|batch| stream::iter(batch.changes).map(Ok));
        let entry = move |change| into_entry(change).map_err(|error| error.within(&name));
        changes.try_flatten().map(move |change: Result<_>| entry(change?)).boxed()
    }

    fn batches(self) -> BoxStream<'static, Result<Batch>> {
        let name = self.object.name.clone();
        let parts = stream::once(async move { self.parts() });
        let parts = parts.map_ok(|parts| stream::iter(parts).flat_map(Self::read_all));
        parts.try_flatten().map_err(move |error| error.within(&name)).boxed()
    }

    fn read_all(self) -> BoxStream<'static, Result<Batch>> {
        if self.register.is_some() {
            // `$top` would not spare 1C any of the computation, so one reply is cheapest.
            let reply =
                async move { Ok::<_, Error>(self.whole().await?.batches_of(self.object()?)) };
            return stream::once(reply).try_flatten().boxed();
        }
        let pages = stream::try_unfold(Some((self, Pager::default())), |state| async move {
            let Some((query, mut pager)) = state else { return Ok::<_, Error>(None) };
            let reply = query.page(pager.skip(), query.page_entries).await?;
            let (mut page, mut batches) = (Batch::default(), reply.batches_of(query.object()?));
            while let Some(batch) = batches.try_next().await? {
                page.changes.extend(batch.changes);
                page.mismatches.extend(batch.mismatches);
            }
            let is_full = page.changes.len() as u64 >= query.page_entries;
            let (first_new, next) = match pager.turn(&page.changes, is_full)? {
                Turn::Next(first_new) => (first_new, Some((query, pager))),
                Turn::Last(first_new) => (first_new, None),
                Turn::Shifted => (page.changes.len(), Some((query, pager))),
            };
            page.changes.drain(..first_new);
            Ok(Some((page, next)))
        });
        pages.boxed()
    }

    pub(crate) async fn whole(&self) -> Result<AtomReply> {
        self.send(self.listing()?).await
    }

    pub(crate) async fn page(&self, skip: u64, top: u64) -> Result<AtomReply> {
        let page = self.listing()?.with("$top", top).with_some("$skip", (skip > 0).then_some(skip));
        self.send(page).await
    }

    async fn send(&self, resource: Resource) -> Result<AtomReply> {
        let response = self.client.0.http.query(&resource).await?;
        Ok(AtomReply::begin(&self.client, response).await?)
    }

    /// This query, or several that share its results between them and each fit in a URL.
    fn parts(&self) -> Result<Vec<Self>> {
        let halves = self.filter.as_ref().and_then(Filter::halves);
        let Some(halves) = halves.filter(|_| self.listing().is_ok_and(|url| !fits(&url))) else {
            return Ok(vec![self.clone()]);
        };
        let [first, second] =
            halves.map(|half| Self { filter: Some(half), ..self.clone() }.parts());
        Ok([first?, second?].concat())
    }

    fn listing(&self) -> Result<Resource> {
        let table = self.object.table();
        // Ties in the order lose rows between pages, so it is the whole key. Record sets ignore it.
        let key = table.key.iter().map(|&column| table.columns[column].name.as_str());
        let order = key.collect::<Vec<_>>().join(",");
        let is_ordered = self.object.shape != Shape::RecordSet && !order.is_empty();
        let all_fields =
            self.resource(self.path.clone())?.with_some("$orderby", is_ordered.then_some(order));
        if self.fields.is_none() || self.object.shape == Shape::RecordSet {
            return Ok(all_fields);
        }
        let object = self.object()?;
        let declared = object.table().columns.iter().filter(|column| !column.is_derived);
        let names: Vec<_> = declared.map(|column| column.name.as_str()).collect();
        let selected = all_fields.clone().with("$select", names.join(","));
        // The decoder passes over fields that were not asked for.
        Ok(if fits(&selected) { selected } else { all_fields })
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

fn fits(resource: &Resource) -> bool {
    resource.query_bytes() + PAGING_BYTES <= MAX_QUERY_BYTES
}
