//! A base that is small enough to work the answers of queries out by hand. [`FACTS`] begins with
//! its contents.

use onecdc_sim::Type::{Boolean, Composite, Int32, Number, Reference, String as Text};
use onecdc_sim::{Base, Key, Object, Record};

use crate::{Program, Stand};

/// Queries over it, each with its answer.
pub const FACTS: &str = include_str!("../tests/language/facts.txt");
/// A hierarchical catalog.
pub const GOODS: &str = "Catalog_Товары";
/// Documents with a section and a composite.
pub const ORDERS: &str = "Document_Заказ";
/// A register of balances.
pub const STOCK: &str = "AccumulationRegister_Запасы";
const PARTNERS: &str = "Catalog_Контрагенты";
const STORES: &str = "Catalog_Склады";
const RECEIPTS: &str = "Document_Приход";
const PRICES: &str = "InformationRegister_Цены";
const STAGES: &str = "InformationRegister_Этапы";
const PROPERTIES: &str = "InformationRegister_Свойства";
const LABELS: &str = "InformationRegister_Метки";
const ACCOUNTS: &str = "ChartOfAccounts_Хозрасчетный";
const KINDS: &str = "ChartOfCharacteristicTypes_ВидыСубконто";
const POSTINGS: &str = "AccountingRegister_Хозрасчетный";

/// Their GUIDs rise in this order.
const NAMES: [&str; 26] = [
    "Мебель",
    "Столы",
    "Стол",
    "Стул",
    "Лампа",
    "Ваза",
    "Ромашка",
    "Лютик",
    "Никто",
    "Главный",
    "Южный",
    "П1",
    "З1",
    "З2",
    "З3",
    "З4",
    "Товары",
    "Склады",
    "Контрагенты",
    "41",
    "41.1",
    "60",
    "90",
    "51",
    "Сейф",
    "Ключ",
];
const EMPTY: &str = "00000000-0000-0000-0000-000000000000";
const STATUSES: &str = "<EnumType Name=\"Статусы\" UnderlyingType=\"Edm.Int32\">\
    <Member Name=\"Активен\"/><Member Name=\"Закрыт\"/></EnumType><EnumType";

/// That of the entry with this name.
pub fn guid(name: &str) -> String {
    let place = NAMES.iter().position(|it| *it == name).unwrap_or_else(|| panic!("no {name}"));
    format!("00000000-0000-0000-0000-{:012}", place + 1)
}

/// Puts each entry's GUID in place of `<Name>`.
pub fn with_guids(text: &str) -> String {
    NAMES.iter().fold(text.replace("<пусто>", EMPTY), |text, name| {
        text.replace(&format!("<{name}>"), &guid(name))
    })
}

/// The reverse of [`with_guids`].
pub fn with_names(text: &str) -> String {
    NAMES.iter().fold(text.replace(EMPTY, "<пусто>"), |text, name| {
        text.replace(&guid(name), &format!("<{name}>"))
    })
}

/// That of the entry with this name.
pub fn key(base: &Base, object: &str, name: &str) -> Key {
    base.keys(object).into_iter().find(|key| key.guid() == guid(name)).expect("an entry")
}

/// A record of [`STOCK`].
pub fn movement(
    period: &str,
    side: &str,
    (item, store): (&str, &str),
    quantity: i32,
    sum: i32,
) -> Record {
    let record = Record::new().set("Period", period).set("RecordType", side);
    record
        .set("Товар_Key", guid(item))
        .set("Склад_Key", guid(store))
        .set("Количество", quantity)
        .set("Сумма", sum)
}

/// The world, replicated. `settings` continues the source's table.
pub async fn replicated(settings: &str) -> Option<(Stand, Program)> {
    let stand = Stand::new(base()).await?;
    let onecdc = stand.with_settings(&format!("subconto = true\n{settings}"));
    std::fs::create_dir(onecdc.folder().join("marts")).unwrap();
    onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
    stand.base.delete(&key(&stand.base, GOODS, "Ваза"));
    onecdc.run(&["sync", "--until-empty"]).await.expect_code(0);
    Some((stand, onecdc))
}

/// The base, with all its entries.
pub fn base() -> Base {
    let base = Base::empty();
    objects().into_iter().for_each(|object| base.define(object));
    let folder = tempfile::tempdir().unwrap();
    base.save_recording(&folder).unwrap();
    let declared = std::fs::read_to_string(folder.path().join("metadata.xml")).unwrap();
    base.set_metadata(declared.replacen("<EnumType", STATUSES, 1));
    fill(&base);
    base
}

fn objects() -> Vec<Object> {
    vec![
        Object::new(PARTNERS).attribute("ИНН", Text),
        Object::new(STORES),
        Object::new("Catalog_Сейфы"),
        Object::new(GOODS).attributes(&[
            ("Parent", Reference(GOODS)),
            ("IsFolder", Boolean),
            ("Артикул", Text),
            ("Цена", Number),
            ("Мест", Int32),
            ("Поставщик", Reference(PARTNERS)),
            ("Статус", Text),
            ("Марка", Reference("Catalog_Марки")),
        ]),
        Object::new(RECEIPTS).attribute("Контрагент", Reference(PARTNERS)),
        Object::new(ORDERS).attributes(&[
            ("Контрагент", Reference(PARTNERS)),
            ("Основание", Composite),
            ("Товары.Товар", Reference(GOODS)),
            ("Товары.Количество", Number),
        ]),
        Object::new(STOCK)
            .balances()
            .dimension("Товар", Reference(GOODS))
            .dimension("Склад", Reference(STORES))
            .resource("Количество", Number)
            .resource("Сумма", Number)
            .attribute("Комментарий", Text),
        Object::new(PRICES)
            .periodic()
            .dimension("Товар", Reference(GOODS))
            .dimension("Вид", Text)
            .resource("Цена", Number),
        Object::new(STAGES)
            .subordinate()
            .periodic()
            .dimension("Товар", Reference(GOODS))
            .resource("Этап", Text),
        Object::new(PROPERTIES).dimension("Имя", Text).resource("Значение", Composite),
        Object::new(LABELS)
            .dimension("Имя", Text)
            .dimension("Склад", Reference(STORES))
            .resource("Значение", Composite),
        Object::new(KINDS),
        Object::new(ACCOUNTS),
        Object::new(POSTINGS)
            .attributes(&[("AccountDr", Reference(ACCOUNTS)), ("AccountCr", Reference(ACCOUNTS))])
            .dimension("МестоDr", Reference(STORES))
            .dimension("МестоCr", Reference(STORES))
            .resource("Сумма", Number)
            .account_totals(),
    ]
}

fn named(name: &str) -> Record {
    Record::new().set("Ref_Key", guid(name)).set("Description", name)
}

fn predefined(name: &str) -> Record {
    named(name).set("Predefined", true).set("PredefinedDataName", name)
}

fn fill(base: &Base) {
    let partners = [named("Ромашка").set("ИНН", "001"), named("Лютик").set("ИНН", "=1+1")]
        .map(|it| base.put(PARTNERS, it));
    let stores = [predefined("Главный"), named("Южный")].map(|it| base.put(STORES, it));
    let folder = |name| named(name).set("IsFolder", true).null("Цена").null("Мест");
    let item = |name, article, price| {
        named(name).set("Артикул", article).set("Цена", price).set("Мест", 7)
    };
    let goods = [
        folder("Мебель"),
        folder("Столы").set("Parent_Key", guid("Мебель")),
        item("Стол", "A-1", 100)
            .set("Parent_Key", guid("Столы"))
            .set("Поставщик_Key", guid("Ромашка"))
            .set("Статус", "Активен"),
        item("Стул", "", 30).set("Parent_Key", guid("Мебель")).set("Статус", "Закрыт"),
        item("Лампа", "a-1", 0).set("DeletionMark", true).set("Поставщик_Key", guid("Никто")),
        item("Ваза", "B", 5),
    ]
    .map(|it| base.put(GOODS, it));

    let document = |name, date| {
        Record::new()
            .set("Ref_Key", guid(name))
            .set("Number", name)
            .set("Date", date)
            .set("Posted", true)
    };
    let line =
        |name, quantity| Record::new().set("Товар_Key", guid(name)).set("Количество", quantity);
    let dates = ["2026-01-10T10:00:00", "2026-01-31T23:59:59", "2026-02-01T00:00:00"];
    let receipt =
        base.put(RECEIPTS, document("П1", dates[0]).set("Контрагент_Key", guid("Ромашка")));
    let orders = [
        document("З1", dates[1])
            .set("Контрагент_Key", guid("Лютик"))
            .refer("Основание", &receipt)
            .rows("Товары", [line("Стол", 2), line("Стул", 1)]),
        document("З2", dates[2])
            .set("Контрагент_Key", guid("Лютик"))
            .composite("Основание", "Звонок", "Edm.String")
            .rows("Товары", [line("Стол", 3)]),
        document("З3", "2026-03-15T12:00:00")
            .set("Posted", false)
            .set("DeletionMark", true)
            .rows("Товары", [line("Лампа", 1)]),
        document("З4", "2026-04-01T08:00:00").composite("Основание", 5, "Edm.Double"),
    ]
    .map(|it| base.put(ORDERS, it));

    let write = |object, recorder: &Key, rows: Vec<Record>| {
        base.put(object, Record::new().refer("Recorder", recorder).rows("RecordSet", rows))
    };
    let received = [
        ("Стол", "Главный", 10, 1000),
        ("Стул", "Главный", 1, 30),
        ("Стол", "Южный", 5, 500),
        ("Стул", "Южный", -2, 0),
    ];
    write(
        STOCK,
        &receipt,
        received.map(|it| movement(dates[0], "Receipt", (it.0, it.1), it.2, it.3)).into(),
    );
    let spent =
        |date, item, store, quantity, sum| movement(date, "Expense", (item, store), quantity, sum);
    write(
        STOCK,
        &orders[0],
        vec![spent(dates[1], "Стол", "Главный", 2, 200), spent(dates[1], "Стул", "Главный", 1, 30)],
    );
    write(
        STOCK,
        &orders[1],
        vec![
            spent(dates[2], "Стол", "Главный", 3, 300),
            spent(dates[2], "Стол", "Южный", 100, 0).set("Active", false),
        ],
    );

    for (month, item, kind, price) in [
        (1, "Стол", "розница", 100),
        (2, "Стол", "розница", 120),
        (1, "Стол", "опт", 90),
        (3, "Стул", "розница", 30),
    ] {
        let record = Record::new()
            .set("Period", format!("2026-0{month}-01T00:00:00"))
            .set("Товар_Key", guid(item));
        base.put(PRICES, record.set("Вид", kind).set("Цена", price));
    }
    for (order, stage) in [(&orders[1], "второй"), (&orders[0], "первый")] {
        write(
            STAGES,
            order,
            vec![
                Record::new()
                    .set("Period", dates[2])
                    .set("Товар_Key", guid("Стол"))
                    .set("Этап", stage),
            ],
        );
    }
    let property = |name| Record::new().set("Имя", name);
    for record in [
        property("нет"),
        property("флаг").composite("Значение", true, "Edm.Boolean"),
        property("девять").composite("Значение", 9, "Edm.Double"),
        property("десять").composite("Значение", 10, "Edm.Double"),
        property("дата").composite("Значение", dates[0], "Edm.DateTime"),
        property("текст").composite("Значение", "10", "Edm.String"),
        property("товар").refer("Значение", &goods[2]),
        property("партнер").refer("Значение", &partners[0]),
        property("пустой").composite("Значение", EMPTY, &format!("StandardODATA.{STORES}")),
    ] {
        base.put(PROPERTIES, record);
    }

    for (name, kind) in
        [("статус", "StandardODATA.Статусы"), ("этап", "StandardODATA.Этапы"), ("", "Edm.String")]
    {
        base.put(LABELS, property(name).composite("Значение", "Закрыт", kind));
    }

    for kind in ["Товары", "Склады", "Контрагенты"] {
        base.put(KINDS, predefined(kind));
    }
    let account = |code: &str, kind, subconto: &[(&str, bool)]| {
        let line = |&(name, is_turnover): &(&str, bool)| {
            Record::new().set("ExtDimensionType_Key", guid(name)).set("TurnoversOnly", is_turnover)
        };
        named(code)
            .set("Code", code)
            .set("Type", kind)
            .rows("ExtDimensionTypes", subconto.iter().map(line))
    };
    for record in [
        account("41", "Active", &[]),
        account("41.1", "Active", &[("Склады", false), ("Товары", false)])
            .set("Parent_Key", guid("41")),
        account("51", "Active", &[]),
        account("60", "ActivePassive", &[("Контрагенты", false)]),
        account("90", "Passive", &[("Товары", true)]),
    ] {
        base.put(ACCOUNTS, record);
    }
    let posting = |date, debit, credit, sum, subconto: &[(&str, &str, &Key)]| {
        let record = Record::new()
            .set("Period", date)
            .set("AccountDr_Key", guid(debit))
            .set("AccountCr_Key", guid(credit));
        subconto.iter().fold(record.set("Сумма", sum), |record, (slot, kind, value)| {
            record
                .refer(&format!("ExtDimension{slot}"), value)
                .set(&format!("ExtDimensionType{slot}_Key"), guid(kind))
        })
    };
    let (store, table) = (&stores[0], &goods[2]);
    let bought =
        [("Dr1", "Склады", store), ("Dr2", "Товары", table), ("Cr1", "Контрагенты", &partners[0])];
    let bought = posting(dates[0], "41.1", "60", 1000, &bought);
    write(POSTINGS, &receipt, vec![bought.set("МестоDr_Key", guid("Южный")).null("МестоCr_Key")]);
    let sold = [("Dr1", "Товары", table), ("Cr1", "Склады", store), ("Cr2", "Товары", table)];
    let paid = [("Dr1", "Контрагенты", &partners[1])];
    write(
        POSTINGS,
        &orders[0],
        vec![
            posting(dates[1], "90", "41.1", 200, &sold),
            posting(dates[1], "60", "51", 300, &paid),
        ],
    );
}
