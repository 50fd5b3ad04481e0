//! Functions of texts, numbers and any values.

use super::Compiler;
use super::constants::UNKNOWN_TARGET;
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Expression, Name, Word};
use crate::language::value::{Type, Value};
use crate::sql::qualified;

/// Each function, and how it is called.
const USAGE: &[(&[Word], &str)] = {
    use Word::*;
    &[
        (&[Year, Quarter, Month, DayOfYear, Day, Week, WeekDay, Hour, Minute, Second], "date"),
        (&[BeginOfPeriod, EndOfPeriod], "date, unit"),
        (&[DateAdd], "date, unit, count"),
        (&[DateDiff], "from, to, unit"),
        (&[DateTime], "year, month, day, hour, minute, second"),
        (&[StringLength, TrimLeft, TrimRight, TrimAll, Upper, Lower], "text"),
        (&[LeftPart, RightPart, Left, Right], "text, length"),
        (&[Substring], "text, start, length"),
        (&[Find], "text, part"),
        (&[Replace], "text, part, replacement"),
        (&[Int, Sqrt, Exp, Log, Log10, Sin, Cos, Tan, Asin, Acos, Atan], "number"),
        (&[Round], "number, digits"),
        (&[Pow], "base, exponent"),
        (&[IsNull], "value, replacement"),
        (&[ValueType, Presentation, RefPresentation, String, Uuid], "value"),
        (&[Sum, Count, Min, Max, Avg, Cast, Value, Type], "value"),
    ]
};

impl Compiler<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[Expression]) -> Result<Value> {
        let at = name.at;
        let usage = USAGE.iter().find(|it| name.word().is_some_and(|word| it.0.contains(&word)));
        let (function, usage) = match (name.word(), usage) {
            (Some(function), Some((_, usage))) => (function, usage),
            (Some(Word::RecordNumber), _) => {
                return at.wrong("АВТОНОМЕРЗАПИСИ() can only be a field of a query with ПОМЕСТИТЬ and no ОБЪЕДИНИТЬ");
            }
            (Some(word @ (Word::StoredDataSize | Word::GroupedBy)), _) => {
                return at.unsupported(word);
            }
            _ => {
                let functions = USAGE.iter().flat_map(|it| it.0).flat_map(|word| word.spellings());
                return Err(at
                    .mistake(format!("there is no function {name}"))
                    .suggesting(&name.text, functions));
            }
        };
        for family in
            [Self::date_function, Self::text_function, Self::number_function, Self::value_function]
        {
            if let Some(value) = family(self, function, arguments, at)? {
                return Ok(value);
            }
        }
        at.wrong(format!("write it as {name}({usage})"))
    }

    /// A length or a place in a text.
    fn letter_count(&mut self, number: &Expression) -> Result<String> {
        let number = self.typed(number, &Type::Number)?;
        Ok(format!("numeric_larger(trunc({number}), 0)::integer"))
    }

    fn text_function(
        &mut self,
        function: Word,
        arguments: &[Expression],
        _: Position,
    ) -> Result<Option<Value>> {
        const SPACES: &str = "E' \\t\\n\\r\\f\u{a0}'";
        let case = self.case;
        let mut text = |place: usize| self.typed(&arguments[place], &Type::Text);
        let sql = match (function, arguments) {
            (Word::StringLength, [_]) => {
                return Ok(Some(Value::number(format!("length({})", text(0)?))));
            }
            (Word::Find, [_, _]) => {
                let place = format!("strpos({}, {})", case.lower(&text(0)?), case.lower(&text(1)?));
                return Ok(Some(Value::number(place)));
            }
            (Word::TrimLeft, [_]) => format!("ltrim({}, {SPACES})", text(0)?),
            (Word::TrimRight, [_]) => format!("rtrim({}, {SPACES})", text(0)?),
            (Word::TrimAll, [_]) => format!("btrim({}, {SPACES})", text(0)?),
            (Word::Upper, [_]) => case.upper(&text(0)?),
            (Word::Lower, [_]) => case.lower(&text(0)?),
            (Word::LeftPart | Word::Left, [_, length]) => {
                format!("left({}, {})", text(0)?, self.letter_count(length)?)
            }
            (Word::RightPart | Word::Right, [_, length]) => {
                format!("right({}, {})", text(0)?, self.letter_count(length)?)
            }
            (Word::Substring, [_, start, length]) => {
                let (text, start) = (text(0)?, self.letter_count(start)?);
                format!("substr({text}, {start}, {})", self.letter_count(length)?)
            }
            (Word::Replace, [_, _, _]) => {
                format!("replace({}, {}, {})", text(0)?, text(1)?, text(2)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::new(Type::Text, sql)))
    }

    fn number_function(
        &mut self,
        function: Word,
        arguments: &[Expression],
        _: Position,
    ) -> Result<Option<Value>> {
        let mut number = |place: usize| self.typed(&arguments[place], &Type::Number);
        let name = format!("{function:?}").to_lowercase();
        Ok(Some(Value::number(match (function, arguments.len()) {
            (Word::Int, 1) => format!("trunc({})", number(0)?),
            (Word::Round, 1) => format!("round({})", number(0)?),
            (Word::Round, 2) => format!("round({}, {}::integer)", number(0)?, number(1)?),
            (Word::Pow, 2) => format!("trim_scale(power({}, {}))", number(0)?, number(1)?),
            (Word::Log, 1) => format!("trim_scale(ln({}))", number(0)?),
            (Word::Sqrt | Word::Exp | Word::Log10, 1) => {
                format!("trim_scale({name}({}))", number(0)?)
            }
            (Word::Sin | Word::Cos | Word::Tan | Word::Asin | Word::Acos | Word::Atan, 1) => {
                format!("{name}({}::float8)", number(0)?)
            }
            _ => return Ok(None),
        })))
    }

    fn value_function(
        &mut self,
        function: Word,
        arguments: &[Expression],
        at: Position,
    ) -> Result<Option<Value>> {
        if let (Word::IsNull, [value, replacement]) = (function, arguments) {
            let mut values = self.alike([value, replacement])?;
            values[0] = self.tested_for_null(values[0].clone(), at);
            let is_null = values[0].is_null();
            let is_simple =
                !matches!(values[0].kind.clone().with(&values[1].kind), Type::Composite(_));
            return Ok(Some(Value::combined(values, |parts| match is_simple {
                true => format!("coalesce({})", parts.join(", ")),
                false => format!("case when {is_null} then {} else {} end", parts[1], parts[0]),
            })));
        }
        let (
            [value],
            Word::ValueType
            | Word::Presentation
            | Word::RefPresentation
            | Word::String
            | Word::Uuid,
        ) = (arguments, function)
        else {
            return Ok(None);
        };
        let value = self.expression(value)?;
        Ok(Some(match (function, &value.kind) {
            (_, Type::Unknown) => value,
            (Word::ValueType, Type::Reference(None)) => return at.wrong(UNKNOWN_TARGET),
            (Word::ValueType, _) => value.type_of(),
            (Word::Uuid, _) => {
                let reference = value.narrowed(&Type::Reference(None));
                Value {
                    kind: Type::Uuid,
                    ..reference.ok_or_else(|| at.mistake("only a reference has a GUID"))?
                }
            }
            (Word::RefPresentation, kind)
                if !matches!(kind, Type::Reference(_) | Type::Composite(_)) =>
            {
                value
            }
            _ => self.presentation(value, at)?,
        }))
    }

    pub(super) fn presentation(&mut self, value: Value, at: Position) -> Result<Value> {
        let mut of_reference =
            || self.dots(value.clone(), &[Name::new("Представление", at)]).map(|it| it.exact());
        let sql = match &value.kind {
            Type::Boolean => {
                format!("case {} when true then 'Да' when false then 'Нет' end", value.sql)
            }
            Type::Date => {
                format!("{}({})", qualified(self.model.schema(), "onecdc_date_text"), value.sql)
            }
            Type::Reference(_) => value.unless_null(&format!("coalesce({}, '')", of_reference()?)),
            Type::Composite(choice) => {
                let mut parts = Vec::from_iter(
                    choice.allows(&Type::Reference(None)).then(of_reference).transpose()?,
                );
                for kind in [Type::Text, Type::Number, Type::Date, Type::Boolean] {
                    if let Some(part) = value.clone().narrowed(&kind) {
                        parts.push(self.presentation(part, at)?.sql);
                    }
                }
                parts.push("''".to_owned());
                value.unless_null(&format!("coalesce({})", parts.join(", ")))
            }
            _ => value.as_text(),
        };
        Ok(Value::new(Type::Text, sql))
    }
}
