//! An operator whose result is stored, and the statements that keep its table.
//!
//! Each of those gives the rows that came and those that left, as two arrays of text in the table's
//! own row type. The operators above take them as constants.

use onecdc_query::sql::{list, literal};

use super::expr::leading;
use super::{Col, MAX_CHANGES, Rel, SIGN, Sums, Tables};
use crate::hashes::{hash, probed};

pub(crate) struct Part {
    pub(crate) id: Col,
    pub(crate) input: Rel,
    /// Columns of both its input and its result. Rows that differ in them do not affect each other.
    pub(crate) keys: Vec<Col>,
    pub(crate) columns: Vec<Col>,
    /// Those that the operators above read.
    pub(crate) shown: Vec<Col>,
    pub(crate) upkeep: Upkeep,
}

pub(crate) enum Upkeep {
    /// Its rows move by the difference.
    Sums(Sums),
    /// The touched keys are computed anew, by `select HEAD from its input TAIL`.
    Recompute {
        head: String,
        tail: String,
        /// Why all of it is, if it has no keys.
        reason: String,
    },
}

impl Part {
    /// Why it is computed whole after each change of its input.
    pub(crate) fn whole_because(&self) -> Option<&str> {
        match &self.upkeep {
            Upkeep::Recompute { reason, .. } if self.keys.is_empty() => Some(reason),
            _ => None,
        }
    }

    /// Whether a change can make it compute some keys from their rows.
    pub(crate) fn may_recompute(&self) -> bool {
        !matches!(&self.upkeep, Upkeep::Sums(sums) if sums.extremes().next().is_none())
    }

    /// Its rows, from those of its input that meet the condition.
    pub(crate) fn compute(&self, tables: &Tables, condition: &str) -> String {
        let from = format!("from ({}) as t where {condition}", tables.rows(&self.input));
        match &self.upkeep {
            Upkeep::Sums(sums) => sums.compute(&self.keys, &from),
            Upkeep::Recompute { head, tail, .. } => format!("select {head} {from} {tail}"),
        }
    }

    /// Fills a new table, with room to update a row within its page. With no key, a publication lets
    /// it be updated only with a full identity.
    pub(crate) fn create(&self, tables: &Tables, table: &str) -> String {
        format!(
            "create table {table} with (fillfactor = 90) as select {}{} as onecdc_hash from ({}) as t;
             alter table {table} replica identity full;
             create index on {table} (onecdc_hash);
             analyze {table}",
            leading(&self.columns),
            hash(&self.keys),
            self.compute(tables, "true")
        )
    }

    /// Follows `with … onecdc_delta`. It moves the sums that can be moved. After the two arrays it gives
    /// the hashes of the keys that must be recomputed, and each key column's values there.
    pub(crate) fn absorb(&self, table: &str) -> String {
        let (keys, hashed) = (leading(&self.keys), hash(&self.keys));
        let old = probed(table, "onecdc_touched");
        let steps = match &self.upkeep {
            Upkeep::Sums(sums) => format!(
                ", onecdc_touched as materialized (
                    select *, {hashed} as onecdc_hash from ({moved}) as t
                 ), onecdc_old as materialized ({old}), onecdc_new as materialized ({combined}),
                 onecdc_stale as (select onecdc_hash from onecdc_new where _is_stale),
                 onecdc_moved as materialized (
                    select *, {exists} as _exists from onecdc_new where onecdc_hash not in (table onecdc_stale)
                 ), onecdc_updated as (
                    update {table} set ({columns}) = row({moved_columns}) from onecdc_moved
                    where ctid = onecdc_place and _exists
                 ), onecdc_deleted as (
                    delete from {table}
                    where ctid = any (array(select onecdc_place from onecdc_moved where not _exists))
                 ), onecdc_inserted as (
                    insert into {table}
                    select {columns}, onecdc_hash from onecdc_moved where _exists and onecdc_place is null
                 ), onecdc_came as (select {row} from onecdc_moved where _exists),
                 onecdc_left as (select {row} from onecdc_old where onecdc_hash not in (table onecdc_stale))",
                moved = sums.moved(&self.keys),
                combined = sums.combined(&self.keys),
                exists = sums.exists(&self.keys),
                columns = list(&self.columns),
                moved_columns = list(self.columns.iter().map(|it| format!("onecdc_moved.{it}"))),
                row = self.row(),
            ),
            Upkeep::Recompute { .. } => format!(
                r#", onecdc_touched as materialized (
                    select distinct on (image) {keys}{hashed} as onecdc_hash from (
                        select *, sum({SIGN}) over (partition by image) as net
                        from (select *, {} from onecdc_delta) as t
                    ) as t where net <> 0
                 ), onecdc_old as ({old}), onecdc_stale as (select onecdc_hash from onecdc_touched),
                 onecdc_came as (select '' as image limit 0), onecdc_left as (table onecdc_came)"#,
                image(&self.input.columns)
            ),
        };
        let values = self.keys.iter().map(|key| {
            format!(
                ", array_agg(distinct {key}) filter (where num_nulls({key}) = 0)::text,
                    bool_or(num_nulls({key}) = 1)"
            )
        });
        // Keys can share a hash, and are then recomputed together.
        format!(
            "{steps} select {}, array_agg(distinct onecdc_hash)::text {}
             from (
                select {keys}onecdc_hash from onecdc_touched
                union all select {keys}onecdc_hash from onecdc_old
             ) as t where onecdc_hash in (table onecdc_stale)",
            arrays(),
            String::from_iter(values)
        )
    }

    /// Computes anew the keys that [`Part::absorb`] has named. Each key column comes with its values
    /// and with whether null is among them. The planner takes those down to the tables' indexes.
    pub(crate) fn recompute(
        &self,
        tables: &Tables,
        hashes: &str,
        values: &[(Option<String>, bool)],
    ) -> String {
        let (table, hashes) = (&tables.parts[&self.id], format!("{}::bigint[]", literal(hashes)));
        let is_among = |(key, (values, has_null)): (&Col, &(Option<String>, bool))| {
            let values = values.iter().map(|values| format!("{key} = any ({})", literal(values)));
            let cases = Vec::from_iter(values.chain(has_null.then(|| format!("{key} is null"))));
            format!("({}) and ", cases.join(" or "))
        };
        let condition: String = self.keys.iter().zip(values).map(is_among).collect();
        let condition = format!("{condition}{} = any ({hashes})", hash(&self.keys));
        let old = probed(table, &format!("unnest({hashes}) as onecdc_hash"));
        self.replace(table, &old, &self.compute(tables, &condition))
    }

    /// Likewise, all of it.
    pub(crate) fn recompute_all(&self, tables: &Tables) -> String {
        let table = &tables.parts[&self.id];
        let old = format!("select *, ctid as onecdc_place from {table}");
        self.replace(table, &old, &self.compute(tables, "true"))
    }

    /// Writes the difference between two sets of rows.
    fn replace(&self, table: &str, old: &str, new: &str) -> String {
        format!(
            "with onecdc_differences as materialized (
                select * from (
                    select *, row_number() over (partition by image, {SIGN}) as nth,
                        sum({SIGN}) over (partition by image) as net
                    from (
                        select {columns}onecdc_place, -1 as {SIGN}, {image} from ({old}) as t
                        union all select {columns}null, 1, {image} from ({new}) as t
                    ) as t
                ) as t where nth <= net * {SIGN}
             ), onecdc_left as (
                delete from {table}
                where ctid = any (array(select onecdc_place from onecdc_differences where {SIGN} < 0))
                returning {row}
             ), onecdc_came as (
                insert into {table} select {columns}{} from onecdc_differences where {SIGN} > 0
                returning {row}
             )
             select {}",
            hash(&self.keys),
            arrays(),
            columns = leading(&self.columns),
            image = image(&self.columns),
            row = self.row(),
        )
    }

    /// One of its rows, with null for what nobody reads.
    fn row(&self) -> String {
        let cell =
            |it: &Col| if self.shown.contains(it) { it.to_string() } else { "null".to_owned() };
        format!("row({}null)::text as image", leading(self.columns.iter().map(cell)))
    }
}

/// Selects the text by which rows are compared. Unlike `=`, it works for every type, and tells 1.0 from 1.
fn image(columns: &[Col]) -> String {
    format!(r#"row({})::text collate "C" as image"#, list(columns))
}

/// One row more than can be taken in shows that there are too many.
fn arrays() -> String {
    let array = |step| format!("array(select image from {step} limit {MAX_CHANGES} + 1)");
    list(["onecdc_came", "onecdc_left"].map(array))
}
