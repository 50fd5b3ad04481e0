//! A base with a register of each kind, and what the tests do with it.

use onecdc_sim::Type::{Composite, Number, Reference, String as Text};
use onecdc_sim::{Base, CUSTOMERS, ITEMS, Key, ORDERS, Object, Record, SALES};
use onecdc_tests::{Program, Stand};

pub(crate) const STORES: &str = "Catalog_Склады";
pub(crate) const STOCK: &str = "AccumulationRegister_ТоварыНаСкладах";
pub(crate) const DEBTS: &str = "AccumulationRegister_РасчетыСКлиентами";
pub(crate) const PRICES: &str = "InformationRegister_ЦеныНоменклатуры";
pub(crate) const RATES: &str = "InformationRegister_Ставки";
pub(crate) const POSTINGS: &str = "AccountingRegister_Хозрасчетный";
pub(crate) const STOCK_TABLE: &str = r#"onecdc."AccumulationRegister_TovaryNaSkladakh""#;
const ACCOUNTS: &str = "ChartOfAccounts_Хозрасчетный";
pub(crate) const KINDS: &str = "ChartOfCharacteristicTypes_ВидыСубконто";
pub(crate) const ANALYTICS: &str = "ChartOfCharacteristicTypes_ВидыАналитики";

pub(crate) struct Shop {
    pub(crate) base: Base,
    /// Стол, Стул and Шкаф.
    pub(crate) items: [Key; 3],
    /// Север and Юг.
    pub(crate) stores: [Key; 2],
    /// Астра and Борей.
    pub(crate) customers: [Key; 2],
    /// 51 is active, 62 goes by the sign, and 90 is passive.
    pub(crate) accounts: [Key; 3],
    /// Контрагенты, and one that is not predefined and is for turnovers only.
    pub(crate) kinds: [Key; 2],
}

impl Shop {
    pub(crate) fn new() -> Self {
        Self::with_kinds_in(KINDS, true)
    }

    /// With its kinds of subconto in this chart. Whether 1C's `$metadata` links to it is not known.
    pub(crate) fn with_kinds_in(chart: &'static str, is_linked: bool) -> Self {
        let link = Reference(if is_linked { chart } else { "" });
        let base = Base::trading();
        let item = Reference(ITEMS);
        for object in [
            Object::new(STORES),
            Object::new(chart),
            Object::new(ACCOUNTS).attribute("ExtDimensionTypes.ExtDimensionType", link),
            (Object::new(STOCK).balances())
                .dimension("Номенклатура", item)
                .dimension("Склад", Reference(STORES))
                .resource("ВНаличии", Number)
                .resource("Резерв", Number)
                .attribute("Комментарий", Text),
            (Object::new(DEBTS).single_recorder(ORDERS).balances())
                .dimension("Контрагент", Reference(CUSTOMERS))
                .dimension("Сделка", Composite)
                .resource("Долг", Number),
            (Object::new(PRICES).subordinate().periodic())
                .dimension("Номенклатура", item)
                .resource("Цена", Number),
            Object::new(RATES).periodic().resource("Ставка", Number),
            (Object::new(POSTINGS).account_totals())
                .attributes(&[
                    ("AccountDr", Reference(ACCOUNTS)),
                    ("AccountCr", Reference(ACCOUNTS)),
                ])
                .dimension("Склад", Reference(STORES))
                .dimension("ВалютаDr", Text)
                .dimension("ВалютаCr", Text)
                .resource("Сумма", Number)
                .resource("КоличествоDr", Number)
                .resource("КоличествоCr", Number),
        ] {
            base.define(object);
        }
        let put = |object, code: &str, name: &str| base.put(object, named(name).set("Code", code));
        let kinds =
            [named("Контрагенты").set("PredefinedDataName", "Контрагенты"), named("Товары")];
        let kinds = kinds.map(|kind| base.put(chart, kind));
        let subconto = |at: usize| {
            Record::new()
                .set("ExtDimensionType_Key", kinds[at].guid())
                .set("TurnoversOnly", at == 1)
        };
        let accounts = [
            ("51", "Active", vec![]),
            ("62", "ActivePassive", vec![0]),
            ("90", "Passive", vec![1, 0]),
        ];
        let accounts = accounts.map(|(code, kind, own)| {
            let account = named("Счет").set("Code", code).set("Type", kind);
            base.put(ACCOUNTS, account.rows("ExtDimensionTypes", own.into_iter().map(subconto)))
        });
        Self {
            items: [("001", "Стол"), ("002", "Стул"), ("003", "Шкаф")]
                .map(|it| put(ITEMS, it.0, it.1)),
            stores: ["Север", "Юг"].map(|name| put(STORES, "", name)),
            customers: ["Астра", "Борей"].map(|name| put(CUSTOMERS, "", name)),
            accounts,
            kinds,
            base,
        }
    }

    /// Adds a chart of characteristic types that no account uses, with one predefined item.
    pub(crate) fn add_chart(&self, chart: &str, item: Record) -> Key {
        self.base.define(Object::new(chart));
        self.base.put(chart, item.set("PredefinedDataName", "Проекты"))
    }

    /// Writes these records under a new order of that date, and gives the key of their set.
    pub(crate) fn post(
        &self,
        register: &str,
        date: &str,
        rows: impl IntoIterator<Item = Record>,
    ) -> Key {
        let order = Record::new().set("Date", date).set("Number", "017").set("Posted", true);
        let order = self.base.put(ORDERS, order);
        let set = match register {
            DEBTS => Record::new().set("Recorder_Key", order.guid()),
            _ => Record::new().refer("Recorder", &order),
        };
        let rows = rows.into_iter().map(|row| row.set("Period", date));
        self.base.put(register, set.rows("RecordSet", rows))
    }

    /// A record of the stock in Север.
    pub(crate) fn stock(&self, side: &str, item: usize, amount: i32) -> Record {
        self.item(item)
            .set("Склад_Key", self.stores[0].guid())
            .set("RecordType", side)
            .set("ВНаличии", amount)
    }

    pub(crate) fn item(&self, item: usize) -> Record {
        Record::new().set("Номенклатура_Key", self.items[item].guid())
    }

    pub(crate) fn posting(&self, debit: usize, credit: usize, amount: i32) -> Record {
        let [debit, credit] = [debit, credit].map(|at| self.accounts[at].guid());
        Record::new().set("AccountDr_Key", debit).set("AccountCr_Key", credit).set("Сумма", amount)
    }

    /// A set of random records in each register, at one of the [`moments`].
    pub(crate) fn trade(&self, random: &mut fastrand::Rng) {
        let date = &random.choice(moments()).unwrap();
        let mut rows = |fill: &dyn Fn(Record, &mut fastrand::Rng) -> Record| {
            let row = |random: &mut fastrand::Rng| {
                let side = random.choice(["Receipt", "Expense"]).unwrap();
                fill(
                    Record::new().set("Active", random.u8(..8) > 0).set("RecordType", side),
                    random,
                )
            };
            Vec::from_iter((0..random.usize(1..4)).map(|_| row(random)))
        };
        // Few and small, so that sums often come to zero.
        let amount = |random: &mut fastrand::Rng| {
            random.choice(["0", "1", "1", "-1", "2.5", "0.001"]).unwrap()
        };
        let one_of = |keys: &[Key], random: &mut fastrand::Rng| {
            keys.get(random.usize(..=keys.len()))
                .map_or(uuid::Uuid::nil().to_string(), |it| it.guid().to_owned())
        };
        let stock = rows(&|row, random| {
            let row = row
                .set("Номенклатура_Key", one_of(&self.items, random))
                .set("Склад_Key", one_of(&self.stores, random));
            row.set("ВНаличии", amount(random)).set("Резерв", amount(random))
        });
        let debts = rows(&|row, random| {
            let row = row
                .set("Контрагент_Key", one_of(&self.customers, random))
                .set("Долг", amount(random));
            match random.usize(..4) {
                0 => row,
                1 => row.composite("Сделка", "5", "Edm.String"),
                2 => row.composite("Сделка", 5, "Edm.Double"),
                _ => row.refer("Сделка", &self.items[0]),
            }
        });
        let unsided = |row: Record| Record::new().set("Active", row.text("Active").unwrap());
        let sales = rows(&|row, random| {
            let row = unsided(row).set("Номенклатура_Key", one_of(&self.items, random));
            row.set("Контрагент_Key", one_of(&self.customers, random)).set("Сумма", amount(random))
        });
        let postings = rows(&|row, random| {
            let mut row = unsided(row).set("Склад_Key", self.stores[random.usize(..2)].guid());
            for side in ["Dr", "Cr"] {
                row = (row.set(&format!("Account{side}_Key"), one_of(&self.accounts, random)))
                    .set(&format!("Валюта{side}"), random.choice(["", "USD"]).unwrap())
                    .set(&format!("Количество{side}"), amount(random));
            }
            row.set("Сумма", amount(random))
        });
        for (register, rows) in
            [(STOCK, stock), (DEBTS, debts), (SALES, sales), (POSTINGS, postings)]
        {
            self.post(register, date, rows);
        }
        self.base.put(RATES, Record::new().set("Period", date).set("Ставка", random.u8(..)));
    }

    /// A stand with all of the base loaded, and the program that has these keys in its source.
    pub(crate) async fn loaded(&self, settings: &str) -> Option<(Stand, Program)> {
        let stand = Stand::new(self.base.clone()).await?;
        let onecdc = with_views(&stand, settings);
        onecdc.run(&["load", "--all"]).await.expect_code(0);
        Some((stand, onecdc))
    }
}

pub(crate) fn with_views(stand: &Stand, settings: &str) -> Program {
    stand.with_settings(&format!("requests_per_second = 1000\n{settings}\n[views.main]"))
}

pub(crate) fn named(name: &str) -> Record {
    Record::new().set("Description", name)
}

/// The seconds around the first midnight of three months.
pub(crate) fn moments() -> Vec<String> {
    let around = |(last, first)| {
        [format!("{last}T23:59:59"), format!("{first}T00:00:00"), format!("{first}T00:00:01")]
    };
    [("2025-12-31", "2026-01-01"), ("2026-01-31", "2026-02-01"), ("2026-02-28", "2026-03-01")]
        .map(around)
        .concat()
}

pub(crate) async fn sync(onecdc: &Program) {
    onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
}

/// Fails unless the query raises an error with these words.
pub(crate) async fn expect_error(stand: &Stand, query: &str, words: &str) {
    let outcome = stand.db.try_rows(query).await.map_err(|error| error.to_string());
    assert!(outcome.as_ref().is_err_and(|error| error.contains(words)), "{query}: {outcome:?}");
}
