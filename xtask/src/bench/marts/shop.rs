//! A base that sells, and its long history.

use onecdc_sim::{Base, ITEMS, Key, ORDERS, Record, SALES};
use onecdc_tests::Database;

/// A packet changes one row for each of this many items.
pub(super) const CHANGED_ROWS: usize = 100;
pub(super) const PACKETS: usize = 15;
const LINES: usize = 5;

/// The 20 documents of one packet that it does one thing to.
#[derive(Clone, Copy)]
enum Batch {
    Changed,
    Removed,
    Added,
}

pub(super) struct Shop {
    pub(super) base: Base,
    schema: String,
    /// How many its sales are spread over.
    months: usize,
    /// The items that the base has. Only the replica has the others.
    pub(super) items: Vec<Key>,
}

impl Shop {
    /// It has the documents of every packet, and of one more.
    pub(super) fn open(base: Base, schema: &str, months: usize) -> Self {
        let item = |at| base.put(ITEMS, Record::new().set("Description", format!("Товар {at}")));
        let shop = Self {
            items: (0..CHANGED_ROWS).map(item).collect(),
            base,
            schema: schema.to_owned(),
            months,
        };
        for packet in 0..=PACKETS {
            shop.post(packet, &[(Batch::Changed, Some(1)), (Batch::Removed, Some(1))]);
        }
        shop
    }

    /// Changes 100 rows.
    pub(super) fn sell(&self, packet: usize, amount: usize) {
        self.post(packet, &[(Batch::Changed, Some(amount))]);
    }

    /// Changes 100 rows, removes 100 and adds 100.
    pub(super) fn sell_otherwise(&self, packet: usize) {
        let batches = [(Batch::Changed, Some(2)), (Batch::Removed, None), (Batch::Added, Some(3))];
        self.post(packet, &batches);
    }

    /// Posts each batch with this amount in every line, or with no lines.
    fn post(&self, packet: usize, batches: &[(Batch, Option<usize>)]) {
        self.base.transaction(|base| {
            for (order, items) in self.items.chunks(LINES).enumerate() {
                let month = (order + packet) % self.months;
                let period = format!("{}-{:02}-15T12:00:00", 2023 + month / 12, month % 12 + 1);
                for &(batch, amount) in batches {
                    let line = |item: &Key| {
                        let line = Record::new()
                            .set("Period", &period)
                            .set("Номенклатура_Key", item.guid());
                        Some(line.set("Сумма", amount?))
                    };
                    let recorder =
                        format!("00000000-0000-{:04}-{packet:04}-{order:012}", batch as u8 + 1);
                    let set = Record::new().rows("RecordSet", items.iter().filter_map(line));
                    base.put(
                        SALES,
                        set.composite("Recorder", recorder, &format!("StandardODATA.{ORDERS}")),
                    );
                }
            }
        });
    }

    /// History goes straight into the replica: the simulator could not hold ten million rows.
    /// As in life, a group's rows lie far apart within their month.
    pub(super) async fn fill(&self, db: &Database, rows: usize, items: usize) {
        let Self { schema, months, .. } = self;
        let facts = format!(r#"{schema}."AccumulationRegister_Prodazhi""#);
        let fill = format!(
            r#"set work_mem = '256MB'; set maintenance_work_mem = '512MB';
            insert into {schema}."Catalog_Nomenklatura"
                ("Ref_Key", "Description", is_deleted_or_empty, merged_on)
            select md5('item' || n)::uuid, 'Товар ' || n, false, '2020-01-01'
            from generate_series({CHANGED_ROWS}, {items} - 1) as n;
            alter table {facts} drop constraint "AccumulationRegister_Prodazhi_pkey";
            insert into {facts} ("Recorder", "Recorder_Type", "LineNumber", "Period", "Active",
                "Nomenklatura_Key", "Kolichestvo", "Summa", is_deleted_or_empty, merged_on)
            select md5('order' || n / 5)::uuid, '{ORDERS}', n % 5 + 1,
                timestamp '2023-01-10' + (n * {months} / {rows})::int * interval '1 month', true,
                "Ref_Key", 1, n % 100000 / 100.0, false, '2020-01-01'
            from generate_series(0::bigint, {rows} - 1) as n
            join (
                select "Ref_Key", row_number() over () - 1 as place from {schema}."Catalog_Nomenklatura"
            ) as item on place = n % {items};
            alter table {facts} add primary key ("Recorder", "Recorder_Type", "LineNumber")"#
        );
        db.execute(&fill).await;
        db.execute(&format!(r#"vacuum analyze {facts}, {schema}."Catalog_Nomenklatura""#)).await;
    }
}
