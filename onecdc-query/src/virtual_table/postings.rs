//! The records of an accounting register: postings, or each side of each posting, with subconto.

use onecdc_core::ColumnType;
use onecdc_core::rules::Treatment;

use super::kinds::Kinds;
use super::records::Records;
use super::{Arguments, Key, VirtualKind};
use crate::model::SIDES;
use crate::sql::{EMPTY_REFERENCE, UNDEFINED, identifier, literal};
use crate::{Column, Field, FieldType, Model, Name, NullMeans, Role, Table};

const POSTING: &str = "posting";
const IS_DEBIT: &str = "\"is debit\"";
const GUID: &str = "'^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$'";

/// The end of a name in OData and in Russian. Empty in a register without correspondence.
type Side = (&'static str, &'static str);

pub(super) struct Postings<'a> {
    register: &'a Table,
    /// How many subconto an account can have.
    pub(super) slots: usize,
    pub(super) chart: Option<&'a Table>,
    /// Whether `exclude` takes a dimension, which the register's fields then do not even list.
    pub(super) lacks_dimension: bool,
    /// The kinds of subconto of each account, if they are replicated.
    subconto: Option<Kinds<'a>>,
}

/// One `SELECT` over the register.
#[derive(Default)]
struct Select {
    fields: Vec<Field>,
    columns: Vec<String>,
    joins: String,
    /// What follows the condition that a posting is active.
    condition: String,
}

impl Select {
    /// The field's columns are named after their place, which is the same for both sides.
    fn add(&mut self, mut field: Field, values: Vec<String>) {
        for (column, sql) in field.columns_mut().zip(values) {
            *column = Column::new(format!("column {}", self.columns.len()), column.kind);
            self.columns.push(Key { sql, name: column.name.clone() }.selected());
        }
        self.fields.push(field);
    }

    fn copy(&mut self, field: &Field, name: Name) {
        let is_account = field.role == Role::Standard && field.name.english.starts_with("Account");
        let role = if is_account { Role::Dimension } else { field.role };
        let values = field.columns().map(|column| column.sql(POSTING)).collect();
        self.add(Field { name, role, ..field.clone() }, values);
    }

    fn sql(&self, register: &Table) -> String {
        let (columns, table) = (self.columns.join(", "), register.relation());
        let is_active = register.is_active(POSTING);
        format!(
            "select {columns} from {table} as {POSTING}{} where {is_active}{}",
            self.joins, self.condition
        )
    }
}

impl<'a> Postings<'a> {
    pub(super) fn new(model: &'a Model, register: &'a Table) -> Self {
        let declared = model.declared(register).into_iter().flat_map(|it| &it.virtual_tables);
        let has = |name: String| declared.clone().any(|table| table.position(&name).is_some());
        let has_slot = |slot: &usize| {
            ["Dr", ""].iter().any(|it| has(format!("ExtDimensionType{it}{slot}_Key")))
        };
        let account = register.standard("AccountDr").or(register.standard("Account"));
        let chart = account.and_then(|account| model.targets(account).pop());
        let has_column = register.fields.iter().any(|it| is_subconto(it) && it.is_stored);
        let subconto =
            chart.filter(|_| has_column).and_then(|chart| Kinds::new(model, register, chart));
        let totals =
            declared.clone().filter(|it| ["Balance", "Turnovers"].contains(&it.name.as_str()));
        let rules = model.metadata().rules();
        let lacks_dimension = totals.flat_map(|it| &it.columns).any(|column| {
            let treatment = || rules.treatment(&register.declared_name, &column.name, true);
            !is_total(&column.name) && matches!(treatment(), Treatment::Excluded)
        });
        let slots = (1..).take_while(has_slot).count();
        Self { register, slots, chart, lacks_dimension, subconto }
    }

    pub(super) fn records(&self, kind: VirtualKind, arguments: &Arguments, alias: &str) -> Records {
        let has_pairs = self.register.standard("AccountDr").is_some();
        let sides = if has_pairs { &SIDES[..] } else { &[("", "")] };
        let is_whole =
            matches!(kind, VirtualKind::DrCrTurnovers | VirtualKind::RecordsWithExtDimensions);
        let selects = if is_whole {
            vec![self.whole(sides, kind, arguments)]
        } else {
            let opposite = |side: &Side| sides.iter().find(|it| *it != side).copied();
            sides.iter().map(|side| self.side(*side, opposite(side), kind, arguments)).collect()
        };
        let union = Vec::from_iter(selects.iter().map(|select| select.sql(self.register)));
        // The replica may have a field for one side only.
        let fields = selects.into_iter().map(|select| select.fields).reduce(|mut debit, credit| {
            debit.iter_mut().zip(credit).for_each(|(own, other)| own.is_stored &= other.is_stored);
            debit
        });
        Records {
            relation: format!("({})", union.join(" union all ")),
            fields: fields.unwrap_or_default(),
            conditions: self.subconto.iter().flat_map(Kinds::guards).collect(),
            is_plus: (!is_whole).then(|| format!("{alias}.{IS_DEBIT}")),
        }
    }

    fn whole(&self, sides: &[Side], kind: VirtualKind, arguments: &Arguments) -> Select {
        let mut select = Select::default();
        for field in self.register.fields.iter().filter(|field| !is_subconto(field)) {
            select.copy(field, field.name.clone());
        }
        for (side, listed) in sides.iter().zip([&arguments.subconto, &arguments.opposite_subconto])
        {
            let name = Name::new("Субконто", "ExtDimension").followed_by(side.1, side.0);
            self.add_subconto(&mut select, *side, &name, listed, kind);
        }
        select
    }

    /// A posting counts once for each of its sides.
    fn side(
        &self,
        side: Side,
        opposite: Option<Side>,
        kind: VirtualKind,
        arguments: &Arguments,
    ) -> Select {
        let mut select = Select::default();
        let is_used = |it: &&Field| it.role != Role::Attribute;
        let fields = self.register.fields.iter().filter(is_used);
        // Both sides must select in one order, which is that of the debit's fields.
        let stems = Vec::from_iter(fields.clone().filter_map(|field| self.stem(field, SIDES[0])));
        for field in
            fields.filter(|field| SIDES.iter().all(|side| self.stem(field, *side).is_none()))
        {
            select.copy(field, field.name.clone());
        }
        for stem in &stems {
            self.sided(stem, side).into_iter().for_each(|field| select.copy(field, stem.clone()));
        }
        let subconto = Name::new("Субконто", "ExtDimension");
        self.add_subconto(&mut select, side, &subconto, &arguments.subconto, kind);
        if let Some(opposite) = opposite.filter(|_| kind == VirtualKind::Turnovers) {
            for stem in &stems {
                let Some(field) = self.sided(stem, opposite) else { continue };
                match field.role {
                    Role::Standard => select.copy(field, Name::new("КорСчет", "BalancedAccount")),
                    Role::Dimension => select.copy(field, stem.followed_by("Кор", "Balanced")),
                    _ => {}
                }
            }
            let name = Name::new("КорСубконто", "BalancedExtDimension");
            self.add_subconto(&mut select, opposite, &name, &arguments.opposite_subconto, kind);
        }
        let is_debit = match self.register.standard("RecordType").filter(|_| opposite.is_none()) {
            Some(written) => format!("{} = 'Debit'", written.value.sql(POSTING)),
            None => (side == SIDES[0]).to_string(),
        };
        // A posting to an off-balance account has only one side.
        if let Some(account) = self.sided(&Name::new("", "Account"), side) {
            select.condition = format!(" and {} is not null", account.value.sql(POSTING));
        }
        select.columns.push(format!("{is_debit} as {IS_DEBIT}"));
        select
    }

    /// The field's name without its side, if it is one of a pair.
    fn stem(&self, field: &Field, side: Side) -> Option<Name> {
        let Name { russian, english } = &field.name;
        let stem = Name::new(russian.strip_suffix(side.1)?, english.strip_suffix(side.0)?);
        SIDES.iter().all(|side| self.sided(&stem, *side).is_some()).then_some(stem)
    }

    fn sided(&self, stem: &Name, side: Side) -> Option<&'a Field> {
        let name = format!("{}{}", stem.english, side.0);
        self.register.fields.iter().find(|field| field.name.english == name)
    }

    /// The replica keeps subconto by their kind, and the chart says which kind has which place.
    fn add_subconto(
        &self,
        select: &mut Select,
        side: Side,
        name: &Name,
        listed: &[String],
        kind: VirtualKind,
    ) {
        let own =
            |english| self.sided(&Name::new("", english), side).map(|it| it.value.sql(POSTING));
        let sources = self.subconto.as_ref().zip(own("Account")).zip(own("ExtDimensions"));
        let slots = if listed.is_empty() { self.slots } else { listed.len() };
        for slot in 1..=slots {
            let mut values =
                ["null::text", "null::text", "null::uuid", "null::uuid"].map(str::to_owned);
            if let Some(((kinds, account), stored)) = &sources {
                let lines = kinds.lines;
                let [line, of_kind] =
                    ["line", "kind"].map(|it| identifier(&format!("{it} {}{slot}", side.0)));
                let of_line =
                    |name| lines.standard(name).map_or("null".to_owned(), |it| it.value.sql(&line));
                let kind_key = of_line("ExtDimensionType");
                let (join, place) = match listed.get(slot - 1) {
                    Some(wanted) => ("join", format!("{kind_key} = {wanted}")),
                    None => ("left join", format!("{} = {slot}", of_line("LineNumber"))),
                };
                select.joins += &format!(
                    " {join} {} as {line} on {} and {place} {}",
                    lines.relation(),
                    lines.is_target(&line, account),
                    kinds.join(&of_kind, &kind_key),
                );
                let mut found = kinds.find(&of_kind, &kind_key, &of_line("LineNumber"), stored);
                let mut is_kept = format!("{kind_key} is not null");
                if matches!(kind, VirtualKind::Balance | VirtualKind::BalanceAndTurnovers) {
                    let has_balance = format!("{} is not true", of_line("TurnoversOnly"));
                    found = format!("case when {has_balance} then {found} end");
                    is_kept += &format!(" and {has_balance}");
                }
                let [value, type_name] =
                    ["value", "type"].map(|it| format!("({found} ->> '{it}')"));
                let guid = format!(
                    "case when {type_name} <> 'String' and {value} ~ {GUID} \
                     then nullif({value}::uuid, {EMPTY_REFERENCE}) end"
                );
                // One that the account keeps is `НЕОПРЕДЕЛЕНО` until it is filled, and any other `NULL`.
                let type_name = format!(
                    "case when {is_kept} then coalesce({type_name}, {}) end",
                    literal(UNDEFINED)
                );
                values = [value, type_name, guid, kind_key];
            }
            let number = slot.to_string();
            let (name, is_stored) = (name.followed_by(&number, &number), sources.is_some());
            let column = |kind| Column::new("", kind);
            let field = Field {
                type_name: Some(column(ColumnType::Text)),
                guid: Some(column(ColumnType::Uuid)),
                is_stored,
                null_means: NullMeans::Null,
                ..Field::new(
                    name.clone(),
                    FieldType::Composite,
                    Role::Dimension,
                    column(ColumnType::Text),
                )
            };
            select.add(field, values[..3].to_vec());
            if kind == VirtualKind::RecordsWithExtDimensions {
                let name = Name::new(
                    format!("Вид{name}"),
                    name.english.replace("Dimension", "DimensionType"),
                );
                let chart = self.subconto.as_ref().and_then(|kinds| kinds.only_chart);
                let target = FieldType::Reference(chart.map(|chart| chart.object.clone()));
                let field = Field::new(name, target, Role::Attribute, column(ColumnType::Uuid));
                select.add(
                    Field { is_stored, null_means: NullMeans::Null, ..field },
                    values[3..].to_vec(),
                );
            }
        }
    }
}

fn is_total(column: &str) -> bool {
    let sideless = SIDES.iter().find_map(|side| column.strip_suffix(side.0)).unwrap_or(column);
    sideless.ends_with("Balance") || sideless.ends_with("Turnover")
}

fn is_subconto(field: &Field) -> bool {
    field.kind == FieldType::Structure && field.name.english.starts_with("ExtDimensions")
}
