//! Expressions other than tests and functions.

use super::Compiler;
use super::constants::{enumeration, literal_of};
use crate::language::mistake::{Position, Result};
use crate::language::syntax::{Expression, Form, Name};
use crate::language::value::{Choice, Type, Value, when};

impl Compiler<'_> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Result<Value> {
        self.expression_like(expression, &Type::Null)
    }

    /// A parameter is read as a value of the type `hint`.
    pub(super) fn expression_like(
        &mut self,
        expression: &Expression,
        hint: &Type,
    ) -> Result<Value> {
        let scope = self.scope();
        let selected =
            scope.selected.iter().find(|it| it.0 == *expression && scope.grouping.is_none());
        let value = match (selected.map(|it| it.1.clone()), &*expression.form) {
            (_, Form::Parameter(name)) => self.parameter(name, hint)?,
            (Some(value), _) => value,
            _ => match self.grouped_expression(expression) {
                Some(value) => value,
                None => self.computed(expression)?,
            },
        };
        self.count_bytes(value.parts().map(String::len).sum(), expression.at)?;
        Ok(value)
    }

    /// A value that must be of a simple type. A composite gives its part of that type.
    pub(super) fn typed_value(&mut self, expression: &Expression, kind: &Type) -> Result<Value> {
        let value = self.expression_like(expression, kind)?;
        narrowed(value, kind, expression.at)
    }

    pub(super) fn typed(&mut self, expression: &Expression, kind: &Type) -> Result<String> {
        Ok(self.typed_value(expression, kind)?.exact())
    }

    /// Values that are compared or mixed. Parameters among them take the type of the others.
    pub(super) fn alike<'q>(
        &mut self,
        all: impl IntoIterator<Item = &'q Expression>,
    ) -> Result<Vec<Value>> {
        let all = Vec::from_iter(all);
        let is_parameter = |it: &Expression| matches!(*it.form, Form::Parameter(_));
        let known =
            all.iter().map(|it| (!is_parameter(it)).then(|| self.expression(it)).transpose());
        let known = known.collect::<Result<Vec<_>>>()?;
        let hint = known.iter().flatten().fold(Type::Null, |kind, value| kind.with(&value.kind));
        let complete = |(value, it): (Option<Value>, _)| {
            value.map_or_else(|| self.expression_like(it, &hint), Ok)
        };
        known.into_iter().zip(all).map(complete).collect()
    }

    fn computed(&mut self, expression: &Expression) -> Result<Value> {
        let at = expression.at;
        match &*expression.form {
            Form::Null => Ok(Value::null(Type::Null)),
            Form::Undefined => Ok(Value::undefined()),
            Form::Boolean(value) => Ok(literal_of(Type::Boolean, &value.to_string())),
            Form::Number(digits) => Ok(literal_of(Type::Number, digits)),
            Form::Text(text) => Ok(literal_of(Type::Text, text)),
            Form::Path(path) => self.path(path),
            Form::Dots(value, names) => {
                self.expression(value).and_then(|value| self.dots(value, names))
            }
            Form::Section(path, items) => self.nested_result(path, items),
            Form::Predefined(path) => self.predefined(path),
            Form::Type(path) => self.type_literal(path),
            Form::Cast(value, target, sizes) => self.cast(value, target, sizes),
            Form::Call(name, arguments) => self.call(name, arguments),
            Form::Aggregate { .. } => self.aggregate(expression),
            Form::Case { subject, branches, otherwise } => {
                self.case_expression(subject.as_ref(), branches, otherwise.as_ref())
            }
            Form::Negative(value) => {
                let value = self.typed_value(value, &Type::Number)?;
                Ok(Value::new(Type::Number, format!("(- {})", value.sql)))
            }
            Form::Arithmetic(first, rest) => self.arithmetic(first, rest),
            Form::Tuple(_) => at.wrong("a list in brackets can stand only before В"),
            Form::Query(_) => at.wrong("a nested query can stand only in ИЗ, or after В"),
            Form::Unsupported(what) => at.unsupported(what),
            _ => self.test(expression).map(Value::condition),
        }
    }

    fn case_expression(
        &mut self,
        subject: Option<&Expression>,
        branches: &[(Expression, Expression)],
        otherwise: Option<&Expression>,
    ) -> Result<Value> {
        let mut conditions = Vec::new();
        for (when, _) in branches {
            conditions.push(match subject {
                Some(subject) => self.condition(&Expression::new(
                    when.at,
                    Form::Compare(subject.clone(), "=", when.clone()),
                ))?,
                None => self.condition(when)?,
            });
        }
        let values = self.alike(branches.iter().map(|branch| &branch.1).chain(otherwise))?;
        Ok(Value::combined(values, |parts| {
            let whens = conditions
                .iter()
                .zip(&parts)
                .map(|(when, then)| format!(" when {when} then {then}"));
            let otherwise = parts.get(conditions.len()).map(|last| format!(" else {last}"));
            format!("case{} end", String::from_iter(whens.chain(otherwise)))
        }))
    }

    fn arithmetic(&mut self, first: &Expression, rest: &[(&str, Expression)]) -> Result<Value> {
        let operands = Vec::from_iter([first].into_iter().chain(rest.iter().map(|it| &it.1)));
        let may_be_text = rest.iter().all(|(sign, _)| *sign == "+");
        let values = match may_be_text {
            true => self.alike(operands.iter().copied())?,
            false => operands
                .iter()
                .map(|it| self.expression_like(it, &Type::Number))
                .collect::<Result<_>>()?,
        };
        let is_text = |value: &Value| match &value.kind {
            Type::Composite(choice) => choice.allows(&Type::Text) && !choice.allows(&Type::Number),
            kind => *kind == Type::Text,
        };
        if values.iter().all(|value| value.kind.is_always_null()) {
            return Ok(Value::null(values.iter().fold(Type::Null, |kind, it| kind.with(&it.kind))));
        }
        let kind =
            if may_be_text && values.iter().any(is_text) { Type::Text } else { Type::Number };
        if may_be_text && values.iter().all(|it| it.kind == Type::Composite(Choice::Any)) {
            return first.at.wrong("these may be numbers or texts: say which with ВЫРАЗИТЬ");
        }
        let typed =
            values.into_iter().zip(operands).map(|(value, it)| narrowed(value, &kind, it.at));
        let values = typed.collect::<Result<Vec<_>>>()?;
        let mut sql = values[0].exact();
        for ((sign, _), value) in rest.iter().zip(&values[1..]) {
            sql += &format!(" {} {}", if kind == Type::Text { "||" } else { sign }, value.exact());
        }
        let is_quotient = rest.iter().any(|(sign, _)| *sign == "/");
        let known = values
            .iter()
            .map(|it| it.known.as_deref())
            .collect::<Option<String>>()
            .filter(|_| kind == Type::Text);
        Ok(Value {
            known,
            ..Value::new(kind, format!("{}({sql})", if is_quotient { "trim_scale" } else { "" }))
        })
    }

    fn cast(&mut self, value: &Expression, target: &[Name], sizes: &[u64]) -> Result<Value> {
        let (kind, at) = (self.named_type(target)?, target[0].at);
        let value = self.expression_like(value, &kind)?;
        let own = value.kind.clone();
        // Text and the members of all enumerations are one type here, but a composite tells them apart.
        let holds = match (&own, &kind, enumeration(target)) {
            (Type::Composite(_), _, Some(name)) => {
                self.members(name)?;
                Some(self.case.holds_member(&value, &name.key))
            }
            (Type::Composite(_), Type::Text, None) => {
                Some(format!("{} = '{}'", value.type_name(), kind.stored_name()))
            }
            _ => None,
        };
        let value = match value.narrowed(&kind) {
            Some(value) => Value { sql: when(holds.as_deref(), &value.sql), ..value },
            None if matches!(own, Type::Composite(_) | Type::Undefined)
                || own.is_guid() && kind.is_guid() =>
            {
                Value::null(kind.clone())
            }
            None => return at.wrong(format!("ВЫРАЗИТЬ does not turn {own} into {kind}")),
        };
        let rounded =
            |digits: u64| Value::new(Type::Number, format!("round({}, {digits})", value.sql));
        match (&kind, sizes) {
            (_, []) | (Type::Text, [0]) => Ok(value),
            (Type::Number, [_]) => Ok(rounded(0)),
            (Type::Number, [_, digits @ 0..=38]) => Ok(rounded(*digits)),
            (Type::Text, [length @ 1..=1_000_000]) => {
                Ok(Value::new(Type::Text, format!("left({}, {length})", value.exact())))
            }
            _ => at.wrong(format!("{kind} cannot have this length or precision")),
        }
    }
}

pub(super) fn narrowed(value: Value, kind: &Type, at: Position) -> Result<Value> {
    let own = value.kind.clone();
    value.narrowed(kind).ok_or_else(|| at.mistake(format!("expected {kind}, found {own}")))
}
