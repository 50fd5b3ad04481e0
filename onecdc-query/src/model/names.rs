//! What 1C calls its classes and standard fields, in its two languages.

use std::fmt;

/// A name in 1C. What a configuration's author has named is the same in both languages.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    /// As in `Наименование`.
    pub(crate) russian: String,
    /// As in `Description`.
    pub(crate) english: String,
}

impl Name {
    /// A name in both languages.
    pub(crate) fn new(russian: impl Into<String>, english: impl Into<String>) -> Self {
        Self { russian: russian.into(), english: english.into() }
    }

    /// Whether `text` is this name, in either language and in any case.
    pub(crate) fn matches(&self, text: &str) -> bool {
        is_same(&self.russian, text) || is_same(&self.english, text)
    }

    pub(crate) fn followed_by(&self, russian: &str, english: &str) -> Self {
        Self::new(format!("{}{russian}", self.russian), format!("{}{english}", self.english))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.russian)
    }
}

pub(crate) fn is_same(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

/// Turns a name or a pattern as queries have it, `Справочник.Склады`, into `Catalog_Склады`. Any
/// other stays as it is.
pub fn odata_name(typed: &str) -> String {
    let parts = typed.trim().split_once('.');
    match parts.and_then(|(class, name)| Some((Class::find(class)?, name))) {
        Some((class, name)) => format!("{}_{}", class.english(), name.replace('.', "_")),
        None => typed.to_owned(),
    }
}

/// A class of objects. Each variant is its English name, which OData uses too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Class {
    Catalog,
    Document,
    DocumentJournal,
    InformationRegister,
    AccumulationRegister,
    AccountingRegister,
    CalculationRegister,
    ChartOfAccounts,
    ChartOfCharacteristicTypes,
    ChartOfCalculationTypes,
    ExchangePlan,
    BusinessProcess,
    Task,
    Constant,
}

/// Pairs of a name in English and in Russian.
type Words = &'static [(&'static str, &'static str)];

const REFERENCE: Words =
    &[("Ref", "Ссылка"), ("DataVersion", "ВерсияДанных"), ("DeletionMark", "ПометкаУдаления")];
const NAMED: Words = &[
    ("Code", "Код"),
    ("Description", "Наименование"),
    ("Predefined", "Предопределенный"),
    ("PredefinedDataName", "ИмяПредопределенныхДанных"),
];
const NESTED: Words = &[("Parent", "Родитель"), ("IsFolder", "ЭтоГруппа")];
const DATED: Words = &[("Number", "Номер"), ("Date", "Дата")];
const POSTED: Words = &[("Posted", "Проведен")];
const RECORDED: Words =
    &[("Recorder", "Регистратор"), ("LineNumber", "НомерСтроки"), ("Active", "Активность")];
const PERIODIC: Words = &[("Period", "Период")];
const SIDED: Words = &[("RecordType", "ВидДвижения")];
const ACCOUNTS: Words = &[("Account", "Счет"), ("AccountDr", "СчетДт"), ("AccountCr", "СчетКт")];
const CALCULATED: Words = &[
    ("RegistrationPeriod", "ПериодРегистрации"),
    ("CalculationType", "ВидРасчета"),
    ("ReversingEntry", "Сторно"),
    ("ActionPeriod", "ПериодДействия"),
    ("BegOfActionPeriod", "ПериодДействияНачало"),
    ("EndOfActionPeriod", "ПериодДействияКонец"),
    ("BegOfBasePeriod", "БазовыйПериодНачало"),
    ("EndOfBasePeriod", "БазовыйПериодКонец"),
];
const ACCOUNT: Words = &[("Type", "Вид"), ("OffBalance", "Забалансовый"), ("Order", "Порядок")];
const NODE: Words = &[
    ("SentNo", "НомерОтправленного"),
    ("ReceivedNo", "НомерПринятого"),
    ("ThisNode", "ЭтотУзел"),
    ("ExchangeDate", "ДатаОбмена"),
];
const PROCESS: Words =
    &[("Started", "Стартован"), ("Completed", "Завершен"), ("HeadTask", "ВедущаяЗадача")];
const TASK: Words = &[
    ("Description", "Наименование"),
    ("Executed", "Выполнена"),
    ("BusinessProcess", "БизнесПроцесс"),
    ("RoutePoint", "ТочкаМаршрута"),
];
const LINE: Words = &[("Ref", "Ссылка"), ("LineNumber", "НомерСтроки")];
const STANDARD_LINE: Words = &[
    ("ExtDimensionType", "ВидСубконто"),
    ("TurnoversOnly", "ТолькоОбороты"),
    ("CalculationType", "ВидРасчета"),
    ("Predefined", "Предопределенный"),
];

impl Class {
    /// Every class that OData publishes.
    pub(crate) const ALL: [Self; 14] = [
        Self::Catalog,
        Self::Document,
        Self::DocumentJournal,
        Self::InformationRegister,
        Self::AccumulationRegister,
        Self::AccountingRegister,
        Self::CalculationRegister,
        Self::ChartOfAccounts,
        Self::ChartOfCharacteristicTypes,
        Self::ChartOfCalculationTypes,
        Self::ExchangePlan,
        Self::BusinessProcess,
        Self::Task,
        Self::Constant,
    ];

    /// The class with this name, in either language and in any case.
    pub(crate) fn find(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| is_same(it.english(), name) || is_same(it.russian(), name))
    }

    /// As in `Справочник`.
    pub(crate) fn russian(self) -> &'static str {
        self.names().1
    }

    /// As in `Catalog`.
    pub(crate) fn english(self) -> &'static str {
        self.names().0
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Catalog => ("Catalog", "Справочник"),
            Self::Document => ("Document", "Документ"),
            Self::DocumentJournal => ("DocumentJournal", "ЖурналДокументов"),
            Self::InformationRegister => ("InformationRegister", "РегистрСведений"),
            Self::AccumulationRegister => ("AccumulationRegister", "РегистрНакопления"),
            Self::AccountingRegister => ("AccountingRegister", "РегистрБухгалтерии"),
            Self::CalculationRegister => ("CalculationRegister", "РегистрРасчета"),
            Self::ChartOfAccounts => ("ChartOfAccounts", "ПланСчетов"),
            Self::ChartOfCharacteristicTypes => {
                ("ChartOfCharacteristicTypes", "ПланВидовХарактеристик")
            }
            Self::ChartOfCalculationTypes => ("ChartOfCalculationTypes", "ПланВидовРасчета"),
            Self::ExchangePlan => ("ExchangePlan", "ПланОбмена"),
            Self::BusinessProcess => ("BusinessProcess", "БизнесПроцесс"),
            Self::Task => ("Task", "Задача"),
            Self::Constant => ("Constant", "Константа"),
        }
    }

    /// Whether references can point at its entries.
    pub(crate) fn has_references(self) -> bool {
        !self.english().ends_with("Register")
            && !matches!(self, Self::DocumentJournal | Self::Constant)
    }

    fn standard_fields(self) -> &'static [Words] {
        match self {
            Self::Catalog => &[REFERENCE, NAMED, NESTED, &[("Owner", "Владелец")]],
            Self::Document => &[REFERENCE, DATED, POSTED],
            Self::DocumentJournal => &[REFERENCE, DATED, POSTED, &[("Type", "Тип")]],
            Self::InformationRegister => &[RECORDED, PERIODIC],
            Self::AccumulationRegister => &[RECORDED, PERIODIC, SIDED],
            Self::AccountingRegister => &[RECORDED, PERIODIC, SIDED, ACCOUNTS],
            Self::CalculationRegister => &[RECORDED, CALCULATED],
            Self::ChartOfAccounts => &[REFERENCE, NAMED, NESTED, ACCOUNT],
            Self::ChartOfCharacteristicTypes => {
                &[REFERENCE, NAMED, NESTED, &[("ValueType", "ТипЗначения")]]
            }
            Self::ChartOfCalculationTypes => {
                &[REFERENCE, NAMED, &[("ActionPeriodIsBasic", "ПериодДействияБазовый")]]
            }
            Self::ExchangePlan => &[REFERENCE, NAMED, NODE],
            Self::BusinessProcess => &[REFERENCE, DATED, PROCESS],
            Self::Task => &[REFERENCE, DATED, TASK],
            Self::Constant => &[&[("Value", "Значение")]],
        }
    }

    /// The standard fields of the object's own table, or of its `section`.
    fn words(self, section: Option<&Name>) -> impl Iterator<Item = (&'static str, &'static str)> {
        let lists: &[Words] = match section {
            None => self.standard_fields(),
            Some(section) if section.russian == section.english => &[LINE],
            Some(_) => &[LINE, STANDARD_LINE],
        };
        lists.iter().copied().flatten().copied()
    }

    /// The Russian name of a standard field.
    pub(super) fn standard_field(self, section: Option<&Name>, name: &str) -> Option<&'static str> {
        self.words(section).find(|word| word.0 == name).map(|word| word.1)
    }

    /// The English name of a standard field.
    pub(super) fn english_field(self, section: Option<&Name>, name: &str) -> Option<&'static str> {
        self.words(section).find(|word| is_same(word.1, name)).map(|word| word.0)
    }

    pub(super) fn section(self, name: &str) -> Name {
        let russian = match (self, name) {
            (Self::ChartOfAccounts, "ExtDimensionTypes") => "ВидыСубконто",
            (Self::ChartOfCalculationTypes, "LeadingCalculationTypes") => "ВедущиеВидыРасчета",
            (Self::ChartOfCalculationTypes, "BaseCalculationTypes") => "БазовыеВидыРасчета",
            (Self::ChartOfCalculationTypes, "DisplacingCalculationTypes") => {
                "ВытесняющиеВидыРасчета"
            }
            _ => name,
        };
        Name::new(russian, name)
    }
}
