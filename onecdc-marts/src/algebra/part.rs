//! An operator whose result is stored, and the statements that keep its table.
//!
//! A row that leaves is only marked until the refresh ends, so that the operators above can read it.

use onecdc_sink_postgres::extension::literal;

use super::delta::{image, uncancelled};
use super::expr::leading;
use super::{Col, Rel, SIGN, Sums, Tables, list, net};
use crate::hashes::{hash, probed};

pub(crate) const GONE: &str = "onecdc_is_gone";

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

    /// Its rows, from those of its input that meet the condition.
    pub(crate) fn compute(&self, tables: &Tables, condition: &str) -> String {
        let from = format!("from ({}) as t where {condition}", tables.rows(&self.input));
        match &self.upkeep {
            Upkeep::Sums(sums) => sums.compute(&self.keys, &from),
            Upkeep::Recompute { head, tail, .. } => format!("select {head} {from} {tail}"),
        }
    }

    /// Fills a new table. With no key, a publication lets it be updated only with a full identity.
    pub(crate) fn create(&self, tables: &Tables, table: &str) -> String {
        format!(
            "create table {table} as
                select {}{} as onecdc_hash, false as {GONE} from ({}) as t;
             alter table {table} replica identity full;
             create index on {table} (onecdc_hash);
             analyze {table}",
            leading(&self.columns),
            hash(&self.keys),
            self.compute(tables, "true")
        )
    }

    /// Follows `with … onecdc_delta`. It moves the sums that can be moved, and gives the columns of
    /// `onecdc_net`, the hashes of the keys that must be recomputed, and each key column's values there.
    pub(crate) fn absorb(&self, table: &str) -> String {
        let (keys, hashed) = (leading(&self.keys), hash(&self.keys));
        let old = probed(table, "onecdc_touched");
        let steps = match &self.upkeep {
            Upkeep::Sums(sums) => format!(
                ", onecdc_touched as materialized (
                    select *, {hashed} as onecdc_hash from ({}) as t
                 ), onecdc_old as materialized ({old}), onecdc_new as materialized ({}),
                 onecdc_stale as materialized (select onecdc_hash from onecdc_new where _is_stale)
                 {}",
                sums.moved(&self.keys),
                sums.combined(&self.keys),
                self.replace(
                    table,
                    "(select * from onecdc_old where onecdc_hash not in (table onecdc_stale))",
                    &format!(
                        "(select * from onecdc_new where onecdc_hash not in (table onecdc_stale) and {})",
                        sums.exists(&self.keys)
                    )
                )
            ),
            Upkeep::Recompute { .. } => format!(
                r#", onecdc_touched as materialized (
                    select distinct on (image collate "C") {keys}{hashed} as onecdc_hash from (
                        select *, sum({SIGN}) over (partition by image collate "C") as net
                        from (select *, {} as image from onecdc_delta) as t
                    ) as t where net <> 0
                 ), onecdc_old as ({old}), onecdc_stale as (select onecdc_hash from onecdc_touched),
                 onecdc_net as (select '{{}}'::text as come, '{{}}'::text as gone, '{{}}'::text as marked)"#,
                image(&self.input.columns)
            ),
        };
        // Keys can share a hash, and are then recomputed together.
        let values = self.keys.iter().map(|key| {
            format!("array_agg(distinct {key}) filter (where num_nulls({key}) = 0)::text, bool_or(num_nulls({key}) = 1)")
        });
        format!(
            "{steps} select * from onecdc_net, (
                select array_agg(distinct onecdc_hash)::text {}
                from (
                    select {keys}onecdc_hash from onecdc_touched
                    union all select {keys}onecdc_hash from onecdc_old
                ) as t where onecdc_hash in (table onecdc_stale)
             ) as stale",
            String::from_iter(values.map(|value| format!(", {value}")))
        )
    }

    /// Computes anew the keys that [`Part::absorb`] has named, and gives `onecdc_net`.
    /// Each key column comes with its values and with whether null is among them. The planner
    /// takes conditions on those down to the tables' indexes.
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
        let new = format!("({})", self.compute(tables, &condition));
        format!(
            "with onecdc_old as ({old}) {} table onecdc_net",
            self.replace(table, "onecdc_old", &new)
        )
    }

    /// Likewise, all of it.
    pub(crate) fn recompute_all(&self, tables: &Tables) -> String {
        let (table, new) = (&tables.parts[&self.id], format!("({})", self.compute(tables, "true")));
        format!(
            "with onecdc_old as (select *, ctid as onecdc_place from {table}) {} table onecdc_net",
            self.replace(table, "onecdc_old", &new)
        )
    }

    /// Steps that write the difference between two sets of rows. The last is `onecdc_net`, with the
    /// two columns of [`net`], and the `ctid`s of all the rows that it has marked.
    fn replace(&self, table: &str, old: &str, new: &str) -> String {
        let (columns, all, shown) =
            (leading(&self.columns), image(&self.columns), image(&self.shown));
        let differences = uncancelled(&format!(
            "(select {columns}onecdc_place, -1 as {SIGN}, {all} as image from {old} as t
              union all select {columns}null, 1, {all} from {new} as t) as t"
        ));
        format!(
            ", onecdc_differences as materialized ({differences}), onecdc_left as (
                update {table} set {GONE} = true
                where ctid = any (array(select onecdc_place from onecdc_differences where {SIGN} < 0))
                returning ctid as place, -1 as {SIGN}, {shown} as image
             ), onecdc_came as (
                insert into {table} ({})
                select {columns}{}, false from onecdc_differences where {SIGN} > 0
                returning ctid as place, 1 as {SIGN}, {shown} as image
             ), onecdc_net as (select *, array(select place from onecdc_left)::text from ({}) as t)",
            list(self.columns.iter().map(Col::to_string).chain(["onecdc_hash".into(), GONE.into()])),
            hash(&self.keys),
            net("(table onecdc_left union all table onecdc_came) as t")
        )
    }
}
