//! A query as it is written.

use std::fmt;

use super::Word;
use crate::language::mistake::Position;

#[derive(Debug, Clone)]
pub(crate) struct Name {
    pub(crate) text: String,
    /// In lower case, by which names are compared.
    pub(crate) key: String,
    pub(crate) at: Position,
}

#[derive(Debug, Clone)]
pub(crate) struct Batch {
    pub(crate) statements: Vec<Statement>,
    /// Each mention of a parameter.
    pub(crate) parameters: Vec<Name>,
}

#[derive(Debug, Clone)]
pub(crate) enum Statement {
    Query(Query),
    Drop(Name),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Query {
    /// The branches of a union. There is at least one.
    pub(crate) selects: Vec<Select>,
    pub(crate) order: Vec<Order>,
    pub(crate) is_auto_ordered: bool,
    pub(crate) totals: Option<Totals>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Select {
    pub(crate) at: Position,
    /// Whether `ОБЪЕДИНИТЬ` without `ВСЕ` stands before it.
    pub(crate) merges_duplicates: bool,
    pub(crate) is_distinct: bool,
    pub(crate) top: Option<u64>,
    pub(crate) items: Vec<Item>,
    pub(crate) into: Option<Destination>,
    pub(crate) from: Vec<Joined>,
    pub(crate) filter: Option<Expression>,
    /// From `{ГДЕ …}`.
    pub(crate) braced_filters: Vec<Braced>,
    pub(crate) groups: Vec<Expression>,
    pub(crate) having: Option<Expression>,
}

/// `ПОМЕСТИТЬ` or `ДОБАВИТЬ`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Destination {
    pub(crate) table: Name,
    pub(crate) appends: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Item {
    /// `*`, after a path that may be empty.
    All(Vec<Name>, Position),
    Field(Expression, Option<Name>),
}

/// An expression in braces. It counts only if all its parameters are given.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Braced {
    pub(crate) expression: Expression,
    pub(crate) parameters: Vec<Name>,
}

/// A table, and those that are joined to it in turn.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Joined {
    pub(crate) table: Table,
    pub(crate) alias: Option<Name>,
    pub(crate) joins: Vec<Join>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Join {
    pub(crate) kind: JoinKind,
    pub(crate) right: Joined,
    pub(crate) condition: Expression,
    /// It stands in braces, so it is made only if the query uses its fields.
    pub(crate) is_braced: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Table {
    Named(Vec<Name>, Vec<Argument>),
    Parameter(Name),
    Nested(Box<Query>),
}

/// One of a virtual table's.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Argument {
    pub(crate) at: Position,
    pub(crate) plain: Option<Expression>,
    pub(crate) braced: Vec<Braced>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Order {
    pub(crate) expression: Expression,
    pub(crate) is_descending: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Totals {
    pub(crate) at: Position,
    pub(crate) fields: Vec<(Expression, Option<Name>)>,
    pub(crate) has_overall: bool,
    pub(crate) levels: Vec<Level>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Level {
    pub(crate) expression: Expression,
    pub(crate) alias: Option<Name>,
    pub(crate) has_folders: bool,
    pub(crate) has_items: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Expression {
    pub(crate) at: Position,
    pub(crate) form: Box<Form>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Form {
    Null,
    Undefined,
    Boolean(bool),
    Number(String),
    Text(String),
    Parameter(Name),
    Path(Vec<Name>),
    /// `ВЫРАЗИТЬ(…).Поле`.
    Dots(Expression, Vec<Name>),
    /// `Документ.Товары.(…)`.
    Section(Vec<Name>, Vec<Item>),
    /// `ЗНАЧЕНИЕ(…)`.
    Predefined(Vec<Name>),
    /// `ТИП(…)`.
    Type(Vec<Name>),
    /// With the type's length and precision.
    Cast(Expression, Vec<Name>, Vec<u64>),
    Call(Name, Vec<Expression>),
    /// With no argument it counts rows.
    Aggregate {
        function: Word,
        is_distinct: bool,
        argument: Option<Expression>,
    },
    Case {
        subject: Option<Expression>,
        branches: Vec<(Expression, Expression)>,
        otherwise: Option<Expression>,
    },
    Negative(Expression),
    /// From left to right.
    Arithmetic(Expression, Vec<(&'static str, Expression)>),
    Compare(Expression, &'static str, Expression),
    Between(Expression, Expression, Expression),
    Like {
        text: Expression,
        pattern: Expression,
        escape: Option<Expression>,
    },
    IsNull(Expression),
    Refs(Expression, Vec<Name>),
    In {
        value: Expression,
        set: Set,
        is_hierarchy: bool,
    },
    Not(Expression),
    And(Vec<Expression>),
    Or(Vec<Expression>),
    /// Several values in brackets.
    Tuple(Vec<Expression>),
    /// A query in brackets.
    Query(Query),
    /// Good in 1C, and refused here by this name.
    Unsupported(&'static str),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Set {
    List(Vec<Expression>),
    Query(Query),
}

impl Name {
    pub(crate) fn new(text: impl Into<String>, at: Position) -> Self {
        let text = text.into();
        Self { key: text.to_lowercase(), text, at }
    }

    pub(crate) fn word(&self) -> Option<Word> {
        Word::of(&self.text)
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub(crate) fn dotted(path: &[Name]) -> String {
    Vec::from_iter(path.iter().map(|name| name.text.as_str())).join(".")
}

impl Expression {
    pub(crate) fn new(at: Position, form: Form) -> Self {
        Self { at, form: Box::new(form) }
    }

    pub(crate) fn path(&self) -> Option<&[Name]> {
        if let Form::Path(path) = &*self.form { Some(path) } else { None }
    }

    /// The values of a list in brackets, or else itself.
    pub(crate) fn as_list(&self) -> &[Self] {
        if let Form::Tuple(all) = &*self.form { all } else { std::slice::from_ref(self) }
    }

    /// The word, if it is one alone, such as `МЕСЯЦ`.
    pub(crate) fn word(&self) -> Option<Word> {
        if let [name] = self.path()? { name.word() } else { None }
    }

    pub(crate) fn has_aggregate(&self) -> bool {
        matches!(*self.form, Form::Aggregate { .. })
            || self.operands().into_iter().any(Self::has_aggregate)
    }

    /// All paths in it, without those of subqueries.
    pub(crate) fn paths(&self) -> Vec<&[Name]> {
        self.path().into_iter().chain(self.operands().into_iter().flat_map(Self::paths)).collect()
    }

    /// The expressions directly inside it, without those of subqueries.
    pub(crate) fn operands(&self) -> Vec<&Self> {
        match &*self.form {
            Form::Dots(one, _) | Form::Cast(one, ..) | Form::Refs(one, _) => vec![one],
            Form::Negative(one) | Form::IsNull(one) | Form::Not(one) => vec![one],
            Form::Call(_, all) | Form::And(all) | Form::Or(all) | Form::Tuple(all) => {
                all.iter().collect()
            }
            Form::Aggregate { argument, .. } => argument.iter().collect(),
            Form::Case { subject, branches, otherwise } => {
                let branches = branches.iter().flat_map(|(when, then)| [when, then]);
                subject.iter().chain(branches).chain(otherwise).collect()
            }
            Form::Arithmetic(first, rest) => {
                [first].into_iter().chain(rest.iter().map(|(_, next)| next)).collect()
            }
            Form::Compare(left, _, right) => vec![left, right],
            Form::Between(value, low, high) => vec![value, low, high],
            Form::Like { text, pattern, escape } => {
                [text, pattern].into_iter().chain(escape).collect()
            }
            Form::In { value, set: Set::List(list), .. } => {
                [value].into_iter().chain(list).collect()
            }
            Form::In { value, .. } => vec![value],
            _ => Vec::new(),
        }
    }
}
