//! The arguments of a virtual table, and its periodicity. The model knows what it means.

use onecdc_core::ColumnType;

use super::dates::{UNITS, period_start};
use super::expressions::narrowed;
use super::source::{Body, Member, Source};
use super::{Compiler, Scope};
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{self, Argument, Expression, Form, Word};
use crate::language::value::{Empty, SourceId, Type, Value, when};
use crate::sql::{EMPTY_DATE, EMPTY_REFERENCE, UNDEFINED, clause, identifier, list, literal};
use crate::{
    Arguments, Class, Column, Edges, Key, Name, Request, Role, Table, VirtualKind, VirtualTable,
};

/// Stands for the recorder of the row at the interval's end, because it sorts after any.
const LAST_GUID: &str = "'ffffffff-ffff-ffff-ffff-ffffffffffff'::uuid";

pub(super) struct Virtual<'a> {
    table: VirtualTable<'a>,
    /// What its condition sees.
    records: SourceId,
    condition: Option<String>,
    splits: Vec<Split>,
    has_edges: bool,
    /// Whether its rows tell their series and their step.
    is_numbered: bool,
    at: Position,
}

impl Virtual<'_> {
    /// `None` unless the member is a balance that may be split by period.
    pub(super) fn is_opening(&self, member: &Member) -> Option<bool> {
        member.field.as_ref().filter(|it| it.role == Role::Total && !self.splits.is_empty())?;
        let stem = member.name.russian.trim_end_matches("Дт").trim_end_matches("Кт");
        let stem = stem.strip_suffix("Остаток")?.trim_end_matches("Развернутый");
        Some(stem.ends_with("Начальный"))
    }

    /// Gives the series and the step of the row `alias`.
    pub(super) fn number_rows(&mut self, alias: &str) -> [Value; 2] {
        self.is_numbered = true;
        ["series", "step"].map(|name| Value::number(format!("{alias}.\"its {name}\"")))
    }
}

/// One key that splits totals in time.
struct Split {
    key: Key,
    /// Its value in the rows at the start and at the end of the interval.
    edges: [String; 2],
    /// With `Авто`, it counts only if the query uses one of these members.
    wanted_by: Option<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Moment,
    Start,
    End,
    Periodicity,
    Supplement,
    Condition,
    Subconto,
    OppositeSubconto,
    Refused(&'static str),
}

fn slots(kind: VirtualKind, is_accounting: bool) -> &'static [Slot] {
    use Slot::*;
    match (kind, is_accounting) {
        (VirtualKind::Balance, true) => &[Moment, Condition, Subconto, Condition],
        (VirtualKind::Turnovers, true) => {
            &[Start, End, Periodicity, Condition, Subconto, Condition, Condition, OppositeSubconto]
        }
        (VirtualKind::Turnovers, false) => &[Start, End, Periodicity, Condition],
        (VirtualKind::BalanceAndTurnovers, true) => {
            &[Start, End, Periodicity, Supplement, Condition, Subconto, Condition]
        }
        (VirtualKind::BalanceAndTurnovers, false) => {
            &[Start, End, Periodicity, Supplement, Condition]
        }
        (VirtualKind::DrCrTurnovers, _) => {
            &[Start, End, Periodicity, Condition, Subconto, Condition, OppositeSubconto, Condition]
        }
        (VirtualKind::RecordsWithExtDimensions, _) => &[
            Start,
            End,
            Condition,
            Refused("the order of ДвиженияССубконто"),
            Refused("the limit of ДвиженияССубконто"),
        ],
        _ => &[Moment, Condition],
    }
}

/// The arguments, sorted by what they are.
#[derive(Default)]
struct Given<'q> {
    bounds: Arguments,
    conditions: Vec<&'q Expression>,
    periodicity: Option<Word>,
    supplement: Option<Word>,
}

impl<'a> Compiler<'a> {
    pub(super) fn virtual_table(
        &mut self,
        register: &'a Table,
        kind: VirtualKind,
        arguments: &[Argument],
        at: Position,
        alias: String,
        is_optional: bool,
    ) -> Result<Source<'a>> {
        let given = self.arguments(register, kind, arguments)?;
        let (title, inner) = (format!("{register}.{}", kind.russian()), self.new_alias());
        let table = self.model.virtual_table(register, kind, &given.bounds, &inner);
        let table = table.map_err(|error| {
            let kinds = self.model.virtual_kinds(register).into_iter().map(VirtualKind::russian);
            match list(kinds) {
                others if others.is_empty() => at.mistake(error.to_string()),
                others => at.mistake(format!("{error}. It has {others}")),
            }
        })?;
        self.require(register, None, at)?;
        for field in ["Period", "RecordType"].into_iter().filter_map(|name| register.standard(name))
        {
            self.require(register, Some(field), at)?;
        }

        let mut records = Source::new(
            inner,
            format!("the condition of {title}"),
            Body::Relation(String::new()),
            false,
        );
        let fields = table.record_fields().iter();
        records.add_fields(
            register,
            fields.filter(|it| !table.has_totals() || it.role == Role::Dimension),
        );
        if !given.bounds.subconto.is_empty() || !given.bounds.opposite_subconto.is_empty() {
            for field in
                table.record_fields().iter().filter(|it| it.name.russian.contains("Субконто"))
            {
                self.require(register, Some(field), at)?;
            }
        }
        let mut names = given.conditions.iter().flat_map(|it| it.paths()).map(|path| &path[0]);
        if let Some(name) = names.find(|name| lacks_side(&records, name)) {
            return name.at.wrong(format!(
                "{name} with no side is not supported here: write the condition for Дт and for Кт, with ИЛИ between them"
            ));
        }
        let records = self.add_source(records, at)?;
        let conditions = self
            .within(Scope { sources: vec![records], ..Scope::default() }, |this| {
                given.conditions.iter().map(|it| this.filter(it)).collect::<Result<Vec<_>>>()
            })?;
        let condition = Some(conditions.concat().join(" and ")).filter(|it| !it.is_empty());

        let mut source = Source::new(alias, title, Body::Unknown, is_optional);
        let splits = add_periods(&mut source, &table, &self.sources[records].alias, &given, kind);
        source.add_fields(register, table.fields());
        let has_edges =
            kind == VirtualKind::BalanceAndTurnovers && given.supplement != Some(Word::Movements);
        source.body = Body::Virtual(Box::new(Virtual {
            table,
            records,
            condition,
            splits,
            has_edges,
            is_numbered: false,
            at,
        }));
        Ok(source)
    }

    fn arguments<'q>(
        &mut self,
        register: &Table,
        kind: VirtualKind,
        arguments: &'q [Argument],
    ) -> Result<Given<'q>> {
        let is_accounting = register.class == Class::AccountingRegister;
        let has_subconto = is_accounting && self.model.subconto_slots(register) > 0;
        let is_there =
            |slot: &&Slot| has_subconto || !matches!(slot, Slot::Subconto | Slot::OppositeSubconto);
        let slots = Vec::from_iter(slots(kind, is_accounting).iter().filter(is_there));
        let mut given = Given::default();
        for (place, argument) in arguments.iter().enumerate() {
            let all = Vec::from_iter(argument.plain.iter().chain(self.given(&argument.braced)));
            let Some(&last) = all.last() else { continue };
            let Some(slot) = slots.get(place) else {
                return argument.at.wrong(format!(
                    "{register}.{} takes {} arguments",
                    kind.russian(),
                    slots.len()
                ));
            };
            match slot {
                Slot::Moment => given.bounds.moment = self.bound_date(last)?,
                Slot::Start => given.bounds.start = self.bound_date(last)?,
                Slot::End => given.bounds.end = self.bound_date(last)?,
                Slot::Condition => given.conditions.extend(all),
                Slot::Subconto => given.bounds.subconto = self.subconto(last)?,
                Slot::OppositeSubconto => given.bounds.opposite_subconto = self.subconto(last)?,
                Slot::Periodicity => {
                    let others = [Word::Period, Word::Recorder, Word::Record, Word::Auto];
                    given.periodicity =
                        Some(one_of(last, &[&UNITS.map(|unit| unit.0)[..], &others].concat())?);
                }
                Slot::Supplement => {
                    given.supplement =
                        Some(one_of(last, &[Word::Movements, Word::MovementsAndBounds])?)
                }
                Slot::Refused(what) => return argument.at.unsupported(what),
            }
        }
        Ok(given)
    }

    fn bound_date(&mut self, date: &Expression) -> Result<Option<String>> {
        if matches!(*date.form, Form::Compare(..) | Form::In { .. } | Form::And(_) | Form::Or(_)) {
            return date.at.wrong("this argument is a date. Put more commas before the condition");
        }
        let value = self.expression_like(date, &Type::Date)?;
        if value.kind == Type::Undefined {
            return Ok(None);
        }
        Ok(Some(narrowed(value, &Type::Date, date.at)?.sql))
    }

    fn subconto(&mut self, kinds: &Expression) -> Result<Vec<String>> {
        let mut values = self.listed(kinds.as_list(), &Type::Reference(None))?;
        values.retain(|value| !value.kind.is_always_null() && value.kind != Type::Undefined);
        if values.len() > 10 || values.iter().any(|value| !value.kind.is_guid()) {
            return kinds.at.wrong("expected up to 10 kinds of subconto");
        }
        Ok(values.iter().map(Value::exact).collect())
    }

    /// Grouped by what the query has used.
    pub(super) fn virtual_sql(&self, own: &Virtual, source: &Source) -> Result<String> {
        let is_wanted = |it: &&Split| {
            it.wanted_by.as_ref().is_none_or(|all| all.iter().any(|it| source.used.contains(it)))
        };
        let splits = Vec::from_iter(own.splits.iter().filter(is_wanted));
        let edge = |end: usize| splits.iter().map(|split| split.edges[end].clone()).collect();
        let request = Request {
            fields: source
                .used
                .iter()
                .filter_map(|place| source.members[*place].field.as_ref())
                .collect(),
            split: splits.iter().map(|split| split.key.clone()).collect(),
            edges: (own.has_edges && !splits.is_empty())
                .then(|| Edges { start: edge(0), end: edge(1) }),
            joins: self.sources[own.records].joins.clone(),
            condition: own.condition.clone(),
            // A slice must select something, even if the query only counts its rows.
            keys: Vec::from_iter(
                (!own.table.has_totals() && source.used.is_empty())
                    .then(|| Key { sql: "true".to_owned(), name: "is there".to_owned() }),
            ),
        };
        let sql = own.table.sql(&request).map_err(|error| own.at.mistake(error.to_string()))?;
        if !own.is_numbered {
            return Ok(sql);
        }
        let dimensions = request.fields.iter().filter(|field| field.role == Role::Dimension);
        let series = dimensions.flat_map(|it| it.columns()).map(|it| identifier(&it.name));
        let steps = request.split.iter().map(|it| identifier(&it.name) + " nulls first");
        Ok(format!(
            "select *, dense_rank() over ({}) as \"its series\", row_number() over ({}) as \"its step\" from ({sql}) as split",
            clause("order by", series),
            clause("order by", steps)
        ))
    }
}

/// Whether the records have it only for each side, as `СчетДт` or `СубконтоДт1`.
fn lacks_side(records: &Source, name: &syntax::Name) -> bool {
    let stem = name.text.trim_end_matches(|it: char| it.is_ascii_digit());
    let has = |side: &str| {
        let sided = format!("{stem}{side}{}", &name.text[stem.len()..]);
        records.members.iter().any(|member| member.name.matches(&sided))
    };
    !has("") && (has("Дт") || has("Dr"))
}

fn one_of(expression: &Expression, words: &[Word]) -> Result<Word> {
    expression.word().filter(|word| words.contains(word)).ok_or_else(|| {
        let names = list(words);
        expression.at.mistake(format!("expected one of {names}"))
    })
}

/// Adds the members that the periodicity brings, and gives the keys that make them.
fn add_periods(
    source: &mut Source,
    table: &VirtualTable,
    records: &str,
    given: &Given,
    kind: VirtualKind,
) -> Vec<Split> {
    let standard = |name: &str| {
        table.record_fields().iter().find(|it| it.role == Role::Standard && it.name.english == name)
    };
    let (Some(periodicity), Some(period)) =
        (given.periodicity.filter(|it| *it != Word::Period), standard("Period"))
    else {
        return Vec::new();
    };
    let is_auto = periodicity == Word::Auto;
    let by_recorder = matches!(periodicity, Word::Auto | Word::Recorder | Word::Record);
    let units = match periodicity {
        Word::Auto => UNITS.map(|unit| unit.0).to_vec(),
        _ => vec![if by_recorder { Word::Second } else { periodicity }],
    };
    let (alias, is_present) = (source.alias.clone(), source.is_present.clone());
    let mut splits = Vec::new();
    for unit in units {
        let column = Column::new(format!("period {unit:?}"), ColumnType::DateTime);
        let edge = |date: &Option<String>| {
            period_start(
                &format!("nullif({}, {EMPTY_DATE})", date.as_deref().unwrap_or(EMPTY_DATE)),
                unit,
            )
        };
        let wanted_by = is_auto.then(|| vec![source.members.len()]);
        let key =
            Key { sql: period_start(&period.value.sql(records), unit), name: column.name.clone() };
        splits.push(Split {
            key,
            edges: [edge(&given.bounds.start), edge(&given.bounds.end)],
            wanted_by,
        });
        let name = match is_auto {
            true => Name::new(
                format!("Период{}", capitalised(unit.spellings()[0])),
                format!("{unit:?}Period"),
            ),
            false => period.name.clone(),
        };
        source.members.push(Member::new(name, Value::new(Type::Date, column.sql(&alias))));
    }
    if let Some(recorder) = standard("Recorder").filter(|_| by_recorder) {
        let place = source.members.len();
        // A running balance needs its recorders in order of time.
        let second = splits.last_mut().and_then(|split| split.wanted_by.as_mut());
        second
            .filter(|_| kind == VirtualKind::BalanceAndTurnovers)
            .into_iter()
            .for_each(|it| it.push(place));
        for (key, end) in
            Key::of(recorder, records).into_iter().zip([LAST_GUID, "null::text", "null::uuid"])
        {
            let edges = ["null".to_owned(), end.to_owned()];
            splits.push(Split { key, edges, wanted_by: is_auto.then(|| vec![place]) });
        }
        let mut value = Value::of_field(&recorder.selected(), &alias, is_present.as_deref());
        if kind == VirtualKind::BalanceAndTurnovers {
            let filled = |sql: String| when(is_present.as_deref(), &sql);
            value.sql =
                filled(format!("coalesce(nullif({}, {LAST_GUID}), {EMPTY_REFERENCE})", value.sql));
            value.type_name = value
                .type_name
                .map(|name| filled(format!("coalesce({name}, {})", literal(UNDEFINED))));
            value.empty = Empty::AsItself;
        }
        source.members.push(Member::new(recorder.name.clone(), value));
    }
    if let Some(line) = standard("LineNumber").filter(|_| periodicity == Word::Record) {
        let key = Key { sql: line.value.sql(records), name: line.value.name.clone() };
        splits.push(Split { key, edges: ["0".to_owned(), "0".to_owned()], wanted_by: None });
        source
            .members
            .push(Member::new(line.name.clone(), Value::of_field(&line.selected(), &alias, None)));
    }
    splits
}

fn capitalised(word: &str) -> String {
    word.chars().take(1).chain(word.chars().skip(1).flat_map(char::to_lowercase)).collect()
}
