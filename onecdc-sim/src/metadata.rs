//! `$metadata`, rendered from the published objects.

use crate::object::{Layout, Object, Property, Section, Type};
use crate::state::State;
use crate::virtual_tables;
use crate::xml::METADATA_NAMESPACE;

const QUALIFIERS: &[(&str, &[(&str, &str)])] = &[
    (
        "TypeDescription",
        &[
            ("Types", "Collection(Edm.String)"),
            ("NumberQualifiers", "StandardODATA.NumberQualifiers"),
            ("StringQualifiers", "StandardODATA.StringQualifiers"),
            ("DateQualifiers", "StandardODATA.DateQualifiers"),
            ("BinaryDataQualifiers", "StandardODATA.BinaryDataQualifiers"),
        ],
    ),
    (
        "NumberQualifiers",
        &[("AllowedSign", "Edm.String"), ("Digits", "Edm.Int16"), ("FractionDigits", "Edm.Int16")],
    ),
    ("StringQualifiers", &[("AllowedLength", "Edm.String"), ("Length", "Edm.Int64")]),
    ("DateQualifiers", &[("DateFractions", "Edm.String")]),
    ("BinaryDataQualifiers", &[("AllowedLength", "Edm.String"), ("Length", "Edm.Int64")]),
];

/// 1C really declares this twice.
const ALLOWED_LENGTH: &str = "<EnumType Name=\"AllowedLength\" UnderlyingType=\"Edm.Int32\">\
    <Member Name=\"Fixed\"/><Member Name=\"Variable\"/></EnumType>\n";

/// The parts of the schema, in the order in which 1C writes them.
#[derive(Default)]
struct Schema {
    entity_types: String,
    complex_types: String,
    associations: String,
    sets: String,
    functions: String,
}

pub(crate) fn render(state: &State) -> String {
    let mut schema = Schema::default();
    for (name, properties) in QUALIFIERS {
        let properties = properties.iter().map(|(name, edm)| property(name, edm, false));
        schema.complex_type(name, &properties.collect::<String>());
    }
    state.published().for_each(|store| schema.object(state, &store.object));
    let Schema { entity_types, complex_types, associations, sets, functions } = schema;
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <edmx:Edmx xmlns:edmx=\"http://schemas.microsoft.com/ado/2007/06/edmx\" Version=\"1.0\">\n\
         <edmx:DataServices xmlns:m=\"{METADATA_NAMESPACE}\" m:DataServiceVersion=\"3.0\" \
         m:MaxDataServiceVersion=\"3.0\">\n\
         <Schema xmlns=\"http://schemas.microsoft.com/ado/2009/11/edm\" \
         Namespace=\"StandardODATA\">\n\
         {entity_types}{complex_types}{ALLOWED_LENGTH}{ALLOWED_LENGTH}{associations}\
         <EntityContainer Name=\"EnterpriseV8\" m:IsDefaultEntityContainer=\"true\">\n\
         {sets}{functions}</EntityContainer>\n</Schema>\n</edmx:DataServices>\n</edmx:Edmx>"
    )
}

impl Schema {
    fn object(&mut self, state: &State, object: &Object) {
        self.entity_type(state, &object.name, &object.layout, &object.sections);
        for section in &object.sections {
            self.entity_type(state, &section.set, &section.layout, &[]);
            self.complex_type(&section.row_type, &properties(&section.layout, &[]));
        }
        for table in virtual_tables::of(object) {
            if table.is_complex {
                self.complex_type(&table.result_type, &properties(&table.layout, &[]));
            }
            let result = format!(
                "IsSideEffecting=\"false\" ReturnType=\"Collection(StandardODATA.{})\"",
                table.result_type
            );
            self.function(table.name, &result, &table.bound_to, table.parameters);
        }
        if object.class() == "Document" {
            for action in ["Post", "Unpost"] {
                let parameters = [("PostingModeOperational", "Edm.Boolean")];
                self.function(action, "IsSideEffecting=\"true\"", &object.name, &parameters);
            }
        }
    }

    fn entity_type(&mut self, state: &State, name: &str, layout: &Layout, sections: &[Section]) {
        let has_composites = layout.properties.iter().any(Property::is_composite_value);
        let open = if has_composites { " OpenType=\"true\"" } else { "" };
        let key: String =
            layout.key.iter().map(|name| format!("<PropertyRef Name=\"{name}\"/>")).collect();
        self.entity_types += &format!("<EntityType Name=\"{name}\"{open}>\n\t<Key>{key}</Key>\n");
        self.entity_types += &properties(layout, sections);
        for Property { attribute, kind, .. } in &layout.properties {
            let Type::Reference(target) = kind else { continue };
            let is_linked = attribute != "Recorder" || state.behaviour.recorder_links;
            if !is_linked || !state.published().any(|store| store.object.name == *target) {
                continue;
            }
            self.entity_types += &format!(
                "\t<NavigationProperty Name=\"{attribute}\" \
                 Relationship=\"StandardODATA.{name}_{attribute}\" \
                 FromRole=\"Begin\" ToRole=\"End\"/>\n"
            );
            self.associations += &format!(
                "<Association Name=\"{name}_{attribute}\">\n\
                 \t<End Role=\"Begin\" Type=\"StandardODATA.{name}\" Multiplicity=\"*\"/>\n\
                 \t<End Role=\"End\" Type=\"StandardODATA.{target}\" Multiplicity=\"0..1\"/>\n\
                 </Association>\n"
            );
        }
        self.entity_types += "</EntityType>\n";
        self.sets += &format!("<EntitySet Name=\"{name}\" EntityType=\"StandardODATA.{name}\"/>\n");
    }

    fn complex_type(&mut self, name: &str, properties: &str) {
        self.complex_types +=
            &format!("<ComplexType Name=\"{name}\">\n{properties}</ComplexType>\n");
    }

    fn function(&mut self, name: &str, traits: &str, bound_to: &str, parameters: &[(&str, &str)]) {
        self.functions += &format!(
            "<FunctionImport Name=\"{name}\" IsBindable=\"true\" {traits}>\n\
             \t<Parameter Name=\"bindingParameter\" Type=\"StandardODATA.{bound_to}\"/>\n"
        );
        for (name, edm) in parameters {
            self.functions += &format!("\t<Parameter Name=\"{name}\" Type=\"{edm}\"/>\n");
        }
        self.functions += "</FunctionImport>\n";
    }
}

/// Values, then collections, then the `_Type` halves of composites.
fn properties(layout: &Layout, sections: &[Section]) -> String {
    let declare = |own: &Property| property(&own.name, own.edm, !layout.key.contains(&own.name));
    let collection = |section: &Section| {
        let edm = format!("Collection(StandardODATA.{})", section.row_type);
        property(&section.name, &edm, section.name != crate::object::RECORD_SET)
    };
    let (types, values): (Vec<_>, Vec<_>) = layout
        .properties
        .iter()
        .partition(|own| own.kind == Type::Composite && !own.is_composite_value());
    let values = values.into_iter().map(declare);
    values.chain(sections.iter().map(collection)).chain(types.into_iter().map(declare)).collect()
}

fn property(name: &str, edm: &str, nullable: bool) -> String {
    format!("\t<Property Name=\"{name}\" Type=\"{edm}\" Nullable=\"{nullable}\"/>\n")
}
