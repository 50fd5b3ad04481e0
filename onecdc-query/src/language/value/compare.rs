//! When two values are equal, and which comes first.

use super::{Choice, Empty, Type, Value};
use crate::sql::{EMPTY_REFERENCE, literal};

const CAPITALS: &str = "АБВГДЕЁЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯІЇЄҐЎӘҒҚҢӨҰҮҺ";

/// How this database changes the case of letters.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LetterCase {
    pub(crate) knows_cyrillic: bool,
}

impl LetterCase {
    pub(crate) fn lower(self, text: &str) -> String {
        self.change("lower", text, CAPITALS, &CAPITALS.to_lowercase())
    }

    pub(crate) fn upper(self, text: &str) -> String {
        self.change("upper", text, &CAPITALS.to_lowercase(), CAPITALS)
    }

    fn change(self, function: &str, text: &str, from: &str, to: &str) -> String {
        match self.knows_cyrillic {
            true => format!("{function}({text})"),
            false => format!("translate({function}({text}), '{from}', '{to}')"),
        }
    }

    /// Text as it is compared: without case or trailing spaces.
    pub(crate) fn fold(self, text: &str) -> String {
        self.lower(&format!("rtrim({text})"))
    }

    /// Pairs that are all equal just when the values are. Each half is null for `NULL`.
    pub(crate) fn pairs(self, left: &Value, right: &Value) -> Vec<(String, String)> {
        let null = || "null::boolean".to_owned();
        let is_there = |value: &Value| value.unless_null("true");
        match (&left.kind, &right.kind) {
            (one, other) if one.is_always_null() || other.is_always_null() => {
                vec![(null(), null())]
            }
            (Type::Composite(Choice::Documents), Type::Composite(Choice::Documents)) => {
                vec![(left.exact(), right.exact())]
            }
            (Type::Composite(_), Type::Composite(_)) => {
                let texts = match (&left.guid, &right.guid) {
                    (None, None) => (left.exact(), right.exact()),
                    _ => (self.fold(&left.as_text()), self.fold(&right.as_text())),
                };
                vec![(type_unless_reference(left), type_unless_reference(right)), texts]
            }
            (Type::Composite(choice), kind) => {
                let mut pairs = vec![(self.holds_type_of(left, right), is_there(right))];
                if kind.is_guid() && choice.has_only_references() {
                    pairs.push((left.exact(), right.exact()));
                } else if matches!(kind, Type::Reference(_)) {
                    pairs.push((left.part_of_type(&Type::Reference(None)), right.exact()));
                } else if *kind != Type::Undefined && choice.allows(kind) {
                    let part = Value::new(kind.clone(), left.part_of_type(kind));
                    pairs.extend(self.pairs(&part, right));
                }
                pairs
            }
            (_, Type::Composite(_)) => {
                self.pairs(right, left).into_iter().map(|it| (it.1, it.0)).collect()
            }
            (Type::Text, Type::Text) if !is_spelled_alike(left, right) => {
                vec![(self.fold(&left.exact()), self.fold(&right.exact()))]
            }
            (one, other) if one.is_like(other) => vec![(left.exact(), right.exact())],
            _ => vec![(is_there(left), right.unless_null("false"))],
        }
    }

    /// The condition that a composite's type lets it equal a simple value.
    fn holds_type_of(self, composite: &Value, simple: &Value) -> String {
        match (&simple.kind, &simple.enumeration) {
            (_, Some(enumeration)) => self.holds_member(composite, enumeration),
            // It may have been made of a parameter's GUID, which comes with no type.
            (Type::Reference(Some(object)), _) if composite.ambiguity.hides_types => {
                let names = [object, Type::Reference(None).stored_name()].map(literal);
                format!("({} in ({}))", composite.type_name(), names.join(", "))
            }
            (kind, _) => composite.holds(kind),
        }
    }

    /// The condition that a composite holds a member of this enumeration, named in lower case.
    pub(crate) fn holds_member(self, composite: &Value, enumeration: &str) -> String {
        let mut names = vec![literal(enumeration), literal(&format!("enum_{enumeration}"))];
        // A member that came from a field of one type is text to us.
        names.extend(composite.ambiguity.hides_types.then(|| literal("string")));
        format!("({} in ({}))", self.lower(&composite.type_name()), names.join(", "))
    }

    pub(crate) fn equal(self, left: &Value, right: &Value) -> String {
        let pairs = self.pairs(left, right).into_iter();
        Vec::from_iter(pairs.map(|(left, right)| format!("{left} = {right}"))).join(" and ")
    }

    /// Like [`Self::equal`], for where false and null mean the same. Against a value that is never
    /// empty, a column needs no restoring, so its index and statistics serve.
    pub(crate) fn matches(self, left: &Value, right: &Value) -> String {
        let bare = |value: &Value| Value { empty: Empty::AsItself, ..value.clone() };
        match (&left.kind, &right.kind) {
            _ if left.empty != Empty::Never && right.empty != Empty::Never => {
                self.equal(left, right)
            }
            (Type::Composite(_), Type::Reference(_)) => {
                let holds = self.holds_type_of(left, right);
                format!("{holds} and {} = {}", left.reference(), right.sql)
            }
            (Type::Reference(_), Type::Composite(_)) => self.matches(right, left),
            _ => self.equal(&bare(left), &bare(right)),
        }
    }

    /// What sorts it, most significant first.
    pub(crate) fn sort_keys(self, value: &Value) -> Vec<String> {
        match &value.kind {
            Type::Text => vec![self.fold(&value.exact())],
            Type::Moment => vec![format!("({} collate \"C\")", value.sql)],
            Type::Composite(choice) if choice.has_only_references() => {
                vec![value.type_name(), value.exact()]
            }
            Type::Composite(_) => {
                let ranked = [Type::Undefined, Type::Boolean, Type::Number, Type::Date, Type::Text];
                let ranks = ranked
                    .iter()
                    .zip(0..)
                    .map(|(kind, rank)| format!("when {} then {rank} ", value.holds(kind)));
                let rank = format!("case {}else 5 end", String::from_iter(ranks));
                let is_plain =
                    format!("{} or {}", value.holds(&Type::Number), value.holds(&Type::Text));
                vec![
                    value.unless_null(&rank),
                    format!("coalesce({}, 0)", value.part_of_type(&Type::Number)),
                    format!("case when {is_plain} then '' else {} end", value.type_name()),
                    self.fold(&value.sql),
                ]
            }
            _ => vec![value.exact()],
        }
    }

    /// `<` and the like. `None` for two simple types that differ.
    pub(crate) fn order(self, left: &Value, sign: &str, right: &Value) -> Option<String> {
        let is_composite =
            |value: &Value| matches!(value.kind, Type::Composite(_) | Type::Undefined);
        let kind = left.kind.clone().with(&right.kind);
        if matches!(kind, Type::Composite(_)) && !is_composite(left) && !is_composite(right) {
            return None;
        }
        let [left, right] =
            [left, right].map(|it| self.sort_keys(&it.clone().widened(&kind)).join(", "));
        Some(format!("({left}) {sign} ({right})"))
    }
}

fn is_spelled_alike(left: &Value, right: &Value) -> bool {
    let is_stored = |value: &Value| value.is_member || value.is_column;
    left.is_member && is_stored(right) || right.is_member && is_stored(left)
}

/// A GUID alone tells which entry it is, though 1C names its type otherwise while it is unpublished.
fn type_unless_reference(value: &Value) -> String {
    format!(
        "case when {} <> {EMPTY_REFERENCE} then '' else {} end",
        value.reference(),
        value.type_name()
    )
}
