//! Object definitions: what `$metadata` declares.

/// A field that every write raises, in an entry and in all its rows, wherever it is declared.
pub const VERSION: &str = "Версия";
pub(crate) const RECORD_SET: &str = "RecordSet";
pub(crate) const EMPTY_GUID: &str = "00000000-0000-0000-0000-000000000000";

/// The type of an attribute, dimension or resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// `Edm.String`.
    String,
    /// `Edm.Boolean`.
    Boolean,
    /// `Edm.Int16`.
    Int16,
    /// `Edm.Int32`.
    Int32,
    /// `Edm.Int64`.
    Int64,
    /// `Edm.Double`.
    Number,
    /// `Edm.DateTime`.
    Date,
    /// `Edm.Guid` that refers to nothing.
    Uuid,
    /// `X_Key`, with an association if the named object is published.
    Reference(&'static str),
    /// `X` and `X_Type`.
    Composite,
    /// The complex type `TypeDescription`; set its value with [`Record::raw`](crate::Record::raw).
    TypeDescription,
    /// A value storage: the stream `X`, `X_Base64Data` and `X_Type`.
    Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Attribute,
    Dimension,
    Resource,
}

/// One `Property` of `$metadata`. An attribute yields up to three.
#[derive(Clone, Debug)]
pub(crate) struct Property {
    pub(crate) name: String,
    pub(crate) attribute: String,
    pub(crate) kind: Type,
    pub(crate) role: Role,
    pub(crate) edm: &'static str,
    pub(crate) empty: &'static str,
}

impl Property {
    pub(crate) fn expand(attribute: &str, kind: Type, role: Role) -> Vec<Self> {
        let parts: &[(&str, &'static str, &'static str)] = match kind {
            Type::String => &[("", "Edm.String", "")],
            Type::Boolean => &[("", "Edm.Boolean", "false")],
            Type::Int16 => &[("", "Edm.Int16", "0")],
            Type::Int32 => &[("", "Edm.Int32", "0")],
            Type::Int64 => &[("", "Edm.Int64", "0")],
            Type::Number => &[("", "Edm.Double", "0")],
            Type::Date => &[("", "Edm.DateTime", "0001-01-01T00:00:00")],
            Type::Uuid => &[("", "Edm.Guid", EMPTY_GUID)],
            Type::Reference(_) => &[("_Key", "Edm.Guid", EMPTY_GUID)],
            Type::Composite => {
                &[("", "Edm.String", ""), ("_Type", "Edm.String", "StandardODATA.Undefined")]
            }
            Type::TypeDescription => &[("", "StandardODATA.TypeDescription", "")],
            Type::Storage => &[
                ("", "Edm.Stream", ""),
                ("_Base64Data", "Edm.Binary", ""),
                ("_Type", "Edm.String", "application/octet-stream"),
            ],
        };
        let property = |&(suffix, edm, empty): &(&str, &'static str, &'static str)| {
            let name = format!("{attribute}{suffix}");
            Self { name, attribute: attribute.to_owned(), kind, role, edm, empty }
        };
        parts.iter().map(property).collect()
    }

    pub(crate) fn is_numeric(&self) -> bool {
        matches!(self.kind, Type::Int16 | Type::Int32 | Type::Int64 | Type::Number)
    }

    pub(crate) fn is_composite_value(&self) -> bool {
        self.kind == Type::Composite && self.name == self.attribute
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.edm == "Edm.Stream"
    }
}

/// The properties and key of an entity type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) properties: Vec<Property>,
    pub(crate) key: Vec<String>,
}

impl Layout {
    pub(crate) fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.name == name)
    }

    pub(crate) fn add(&mut self, attribute: &str, kind: Type, role: Role) {
        let position = self.properties.iter().position(|own| own.attribute == attribute);
        self.properties.retain(|own| own.attribute != attribute);
        let at = position.unwrap_or(self.properties.len());
        self.properties.splice(at..at, Property::expand(attribute, kind, role));
    }

    fn add_to_key(&mut self, attribute: &str, kind: Type, role: Role) {
        self.remove("SurrogateKey");
        self.remove(attribute);
        self.add(attribute, kind, role);
        self.key.extend(Property::expand(attribute, kind, role).into_iter().map(|own| own.name));
    }

    fn remove(&mut self, attribute: &str) {
        self.properties.retain(|own| own.attribute != attribute);
        self.key.retain(|name| self.properties.iter().any(|own| &own.name == name));
    }

    fn keyed(key: &[(&str, Type)]) -> Self {
        let mut layout = Self::default();
        for &(name, kind) in key {
            layout.add_to_key(name, kind, Role::Attribute);
        }
        layout
    }
}

/// A tabular section, or the `RecordSet` of a subordinate register.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub(crate) name: String,
    /// The entity set of its flat rows.
    pub(crate) set: String,
    pub(crate) row_type: String,
    pub(crate) layout: Layout,
}

/// The definition of a catalog, document type, register and so on.
///
/// ```
/// use onecdc_sim::{Object, Type};
///
/// let rates = Object::new("InformationRegister_Курсы")
///     .periodic()
///     .dimension("Валюта", Type::Reference("Catalog_Валюты"))
///     .resource("Курс", Type::Number);
/// let invoice = Object::new("Document_Счёт").attribute("Услуги.Сумма", Type::Number);
/// ```
#[derive(Clone, Debug)]
pub struct Object {
    pub(crate) name: String,
    pub(crate) layout: Layout,
    pub(crate) sections: Vec<Section>,
    pub(crate) published: bool,
    pub(crate) readable: bool,
    pub(crate) restricted: bool,
    pub(crate) has_account_totals: bool,
}

impl Object {
    /// An object with the standard properties of the class that its name begins with.
    ///
    /// An information register starts independent and not periodic, an accumulation register as
    /// one of turnovers, and a constant with a string `Value`.
    pub fn new(name: &str) -> Self {
        use Type::{Boolean, Composite, Date, Int32, Int64, Reference, String as Text};
        const NAMED: [(&str, Type); 2] = [("Code", Text), ("Description", Text)];
        const DATED: [(&str, Type); 2] = [("Number", Text), ("Date", Date)];
        const PREDEFINED: [(&str, Type); 2] =
            [("Predefined", Boolean), ("PredefinedDataName", Text)];

        let keyed = |key: &str, kind| Self {
            name: name.to_owned(),
            layout: Layout::keyed(&[(key, kind)]),
            sections: Vec::new(),
            published: true,
            readable: true,
            restricted: false,
            has_account_totals: false,
        };
        let reference = || {
            keyed("Ref", Reference(""))
                .attributes(&[("DataVersion", Text), ("DeletionMark", Boolean)])
        };
        let named = || reference().attributes(&NAMED).attributes(&PREDEFINED);
        let dated = || reference().attributes(&DATED);
        let surrogate = || keyed("SurrogateKey", Int32);
        let movements = || surrogate().subordinate().attribute("Period", Date);
        match class_of(name) {
            "Catalog" => named(),
            "Document" => dated().attribute("Posted", Boolean),
            "ExchangePlan" => reference().attributes(&NAMED).attributes(&[
                ("SentNo", Int64),
                ("ReceivedNo", Int64),
                ("ExchangeDate", Date),
            ]),
            "ChartOfCharacteristicTypes" => named().attribute("ValueType", Type::TypeDescription),
            "ChartOfAccounts" => named().attributes(&[
                ("Parent", Reference("")),
                ("Order", Text),
                ("Type", Text),
                ("OffBalance", Boolean),
                ("ExtDimensionTypes.ExtDimensionType", Reference("")),
                ("ExtDimensionTypes.TurnoversOnly", Boolean),
            ]),
            "ChartOfCalculationTypes" => named().attributes(&[
                ("ActionPeriodIsBasic", Boolean),
                ("LeadingCalculationTypes.CalculationType", Reference("")),
                ("DisplacingCalculationTypes.CalculationType", Reference("")),
                ("BaseCalculationTypes.CalculationType", Reference("")),
            ]),
            "BusinessProcess" => dated().attributes(&[
                ("Started", Boolean),
                ("Completed", Boolean),
                ("HeadTask", Reference("")),
            ]),
            "Task" => dated().attributes(&[
                ("Description", Text),
                ("Executed", Boolean),
                ("BusinessProcess", Composite),
                ("RoutePoint", Composite),
            ]),
            "Constant" => surrogate().attribute("Value", Text),
            "DocumentJournal" => keyed("Ref", Composite)
                .attributes(&DATED)
                .attributes(&[("DeletionMark", Boolean), ("Posted", Boolean)]),
            "InformationRegister" => surrogate(),
            "AccumulationRegister" => movements(),
            "AccountingRegister" => movements()
                .attributes(&[("AccountDr", Reference("")), ("AccountCr", Reference(""))]),
            "CalculationRegister" => surrogate().subordinate().attributes(&[
                ("RegistrationPeriod", Date),
                ("CalculationType", Reference("")),
                ("ReversingEntry", Boolean),
                ("ActionPeriod", Date),
                ("BegOfActionPeriod", Date),
                ("EndOfActionPeriod", Date),
            ]),
            class => panic!("1C has no class {class}"),
        }
    }

    /// Adds an attribute, or changes the type of the one with this name.
    ///
    /// `Товары.Цена` names an attribute of a tabular section, which is created if it is new.
    pub fn attribute(mut self, path: &str, kind: Type) -> Self {
        match path.split_once('.') {
            Some((section, name)) => self.section_mut(section).add(name, kind, Role::Attribute),
            None => self.records_mut().add(path, kind, Role::Attribute),
        }
        self
    }

    /// Calls [`Object::attribute`] for each pair.
    pub fn attributes(self, attributes: &[(&str, Type)]) -> Self {
        attributes.iter().fold(self, |object, &(path, kind)| object.attribute(path, kind))
    }

    /// Adds a dimension. In an information register it joins the key.
    pub fn dimension(mut self, name: &str, kind: Type) -> Self {
        if self.class() == "InformationRegister" {
            self.records_mut().add_to_key(name, kind, Role::Dimension);
        } else {
            self.records_mut().add(name, kind, Role::Dimension);
        }
        self
    }

    /// Adds a resource.
    pub fn resource(mut self, name: &str, kind: Type) -> Self {
        self.records_mut().add(name, kind, Role::Resource);
        self
    }

    /// Removes an attribute, dimension, resource, tabular section or `Section.Attribute`.
    pub fn without(mut self, path: &str) -> Self {
        match path.split_once('.') {
            Some((section, name)) => self.section_mut(section).remove(name),
            None => self.records_mut().remove(path),
        }
        self.sections.retain(|section| section.name != path);
        self
    }

    /// Adds `Period` to the key of an information register.
    pub fn periodic(mut self) -> Self {
        self.records_mut().add_to_key("Period", Type::Date, Role::Attribute);
        self
    }

    /// Subordinates an information register to recorders. Call it before adding fields.
    pub fn subordinate(self) -> Self {
        self.recorded_by(Type::Composite)
    }

    /// Gives a register one recorder type, and so `Recorder_Key`. Call it before adding fields.
    pub fn single_recorder(self, document: &'static str) -> Self {
        self.recorded_by(Type::Reference(document))
    }

    /// Makes an accumulation register one of balances, with `RecordType`.
    pub fn balances(self) -> Self {
        self.attribute("RecordType", Type::String)
    }

    /// Gives an accounting register `Balance`, `Turnovers` and `BalanceAndTurnovers` by account.
    /// Otherwise it has only `Turnovers`, which adds up whole postings.
    pub fn account_totals(self) -> Self {
        Self { has_account_totals: true, ..self }
    }

    /// Replaces the key of the object's records; for a subordinate register, of its `_RecordType`.
    pub fn key(mut self, properties: &[&str]) -> Self {
        self.records_mut().key = properties.iter().map(|&name| name.to_owned()).collect();
        self
    }

    /// Whether OData shows the object. Changes of a hidden one stay registered and unstamped.
    ///
    /// Composites that refer to a hidden object, recorders and other keys included, call its type
    /// `UnavailableEntities.UnavailableEntity_<guid>`. A [`Key`](crate::Key) from before a
    /// change of that name still finds its entry.
    pub fn published(self, published: bool) -> Self {
        Self { published, ..self }
    }

    /// Whether the user may query the object. If not, queries get 401 with code 20.
    pub fn readable(self, readable: bool) -> Self {
        Self { readable, ..self }
    }

    /// Whether row-level security bars some of its rows. If so, queries get 500.
    pub fn restricted(self, restricted: bool) -> Self {
        Self { restricted, ..self }
    }

    pub(crate) fn class(&self) -> &str {
        class_of(&self.name)
    }

    pub(crate) fn record_set(&self) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == RECORD_SET)
    }

    /// The layout that holds the object's own fields: for a subordinate register, its rows.
    pub(crate) fn records(&self) -> &Layout {
        self.record_set().map_or(&self.layout, |set| &set.layout)
    }

    /// The property by which entries are indexed.
    pub(crate) fn date_field(&self) -> Option<&'static str> {
        let is_date =
            |name: &&str| self.records().property(name).is_some_and(|own| own.kind == Type::Date);
        ["Date", "Period", "RegistrationPeriod"].into_iter().find(is_date)
    }

    pub(crate) fn is_independent_register(&self) -> bool {
        self.class() == "InformationRegister" && self.record_set().is_none()
    }

    fn recorded_by(mut self, recorder: Type) -> Self {
        let mut rows = Layout::keyed(&[("Recorder", recorder), ("LineNumber", Type::Int64)]);
        rows.add("Active", Type::Boolean, Role::Attribute);
        if self.class() == "InformationRegister" {
            rows.key.retain(|name| name != "LineNumber");
        }
        let inherited = self.record_set().into_iter().flat_map(|set| &set.layout.properties);
        for property in inherited.filter(|own| own.attribute != "Recorder") {
            rows.add(&property.attribute, property.kind, property.role);
        }
        self.layout = Layout::keyed(&[("Recorder", recorder)]);
        self.sections = vec![Section {
            name: RECORD_SET.to_owned(),
            set: format!("{}_RecordType", self.name),
            row_type: format!("{}_RowType", self.name),
            layout: rows,
        }];
        self
    }

    fn records_mut(&mut self) -> &mut Layout {
        match self.sections.iter_mut().find(|section| section.name == RECORD_SET) {
            Some(set) => &mut set.layout,
            None => &mut self.layout,
        }
    }

    fn section_mut(&mut self, name: &str) -> &mut Layout {
        let known = self.sections.iter().position(|section| section.name == name);
        let index = known.unwrap_or_else(|| {
            self.sections.push(Section {
                name: name.to_owned(),
                set: format!("{}_{name}", self.name),
                row_type: format!("{}_{name}_RowType", self.name),
                layout: Layout::keyed(&[("Ref", Type::Reference("")), ("LineNumber", Type::Int64)]),
            });
            self.sections.len() - 1
        });
        &mut self.sections[index].layout
    }
}

fn class_of(name: &str) -> &str {
    name.split_once('_').map_or(name, |(class, _)| class)
}
