//! `$format=json` for queries.

use serde_json::{Map, Value, json};

use crate::object::{Property, Type};
use crate::shape::{Form, Member, Page, Shape};
use crate::store::View;

pub(crate) fn render(root: &str, page: &Page) -> String {
    let mut items = page.hits.iter().map(|hit| item(&page.shape, hit.view()));
    let mut reply = match page.form {
        Form::Entry => items.next().unwrap_or_default(),
        Form::Feed | Form::Result => json!({ "value": items.collect::<Value>() }),
    };
    reply["odata.metadata"] = format!("{root}/$metadata#{}", page.shape.type_name).into();
    if let Some(count) = page.inline_count {
        reply["odata.count"] = count.to_string().into();
    }
    reply.to_string()
}

fn item(shape: &Shape, view: View) -> Value {
    let member = |member: &Member| match member {
        Member::Value(property) => field(property, view),
        Member::Rows { name, properties, .. } => {
            let row = |row| properties.iter().map(|own| field(own, row)).collect::<Map<_, _>>();
            (name.clone(), view.rows(name).map(row).collect())
        }
    };
    Value::Object(shape.members.iter().map(member).collect())
}

fn field(property: &Property, view: View) -> (String, Value) {
    // 1C sends Int64 as a string.
    let is_bare = matches!(property.kind, Type::Boolean | Type::Int16 | Type::Int32 | Type::Number);
    let value = view.text(property).map_or(Value::Null, |text| {
        text.parse().ok().filter(|_| is_bare).unwrap_or_else(|| text.into())
    });
    (property.name.clone(), value)
}
