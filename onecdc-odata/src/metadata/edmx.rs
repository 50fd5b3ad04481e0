//! The declarations of an EDMX document, with no opinion on what they mean.

use std::collections::HashMap;

use onecdc_core::{Error, Kind, Result};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::failure::Failure;
use crate::http::MAX_ERROR_BYTES;

/// 1C's own documents are 6 deep.
const MAX_DEPTH: usize = 32;

/// All type names are without `StandardODATA.`.
#[derive(Default)]
pub(super) struct Edmx {
    pub(super) entities: Vec<Type>,
    pub(super) complex_types: Vec<Type>,
    /// For each association, the type at its end.
    pub(super) association_ends: HashMap<String, String>,
    pub(super) functions: Vec<Function>,
    /// Names, each with its members.
    pub(super) enumerations: Vec<(String, Vec<String>)>,
}

#[derive(Default)]
pub(super) struct Type {
    pub(super) name: String,
    pub(super) key: Vec<String>,
    /// Names and types.
    pub(super) properties: Vec<(String, String)>,
    /// For each navigation property, its association.
    pub(super) links: HashMap<String, String>,
}

#[derive(Default)]
pub(super) struct Function {
    pub(super) name: String,
    pub(super) bound_to: String,
    pub(super) returns: String,
}

/// The declaration whose children are being read.
enum Open {
    Nothing,
    Entity,
    ComplexType,
    Association(String),
}

pub(super) fn read(document: &[u8]) -> Result<Edmx> {
    let unusable = |why: &dyn std::fmt::Display| {
        Error::new(Kind::Unavailable, format!("the document is unusable: {why}"))
    };
    let foreign = || Failure::of_reply(200, &document[..document.len().min(MAX_ERROR_BYTES)]).error;
    let mut reader = Reader::from_reader(document);
    reader.config_mut().expand_empty_elements = true;
    let (mut edmx, mut open, mut depth) = (Edmx::default(), Open::Nothing, 0);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) if depth == 0 && root.local_name().into_inner() != "Edmx" => {
                return Err(foreign());
            }
            Ok(Event::DocType(name)) if !name.to_ascii_lowercase().starts_with("html") => {
                return Err(unusable(&"it has a DTD"));
            }
            Ok(Event::Eof) | Err(_) if depth == 0 => return Err(foreign()),
            Ok(Event::Start(_)) if depth == MAX_DEPTH => {
                return Err(unusable(&"it is nested more than 32 levels deep"));
            }
            Ok(Event::Start(tag)) => {
                depth += 1;
                edmx.declare(&tag, &mut open);
            }
            Ok(Event::End(_)) if depth == 1 => return Ok(edmx),
            Ok(Event::End(_)) => depth -= 1,
            Ok(Event::Eof) => return Err(unusable(&"it was cut short")),
            Ok(_) => {}
            Err(error) => return Err(unusable(&error)),
        }
    }
}

impl Edmx {
    fn declare(&mut self, tag: &BytesStart, open: &mut Open) {
        let get = |name| {
            let attribute = tag.try_get_attribute(name).ok().flatten();
            let value = attribute.and_then(|a| a.normalized_value(XmlVersion::Implicit1_0).ok());
            value.unwrap_or_default().replace("StandardODATA.", "")
        };
        let named = || Type { name: get("Name"), ..Type::default() };
        let current = match open {
            Open::Entity => self.entities.last_mut(),
            Open::ComplexType => self.complex_types.last_mut(),
            Open::Nothing | Open::Association(_) => None,
        };
        match (tag.local_name().into_inner(), current) {
            ("Property", Some(current)) => current.properties.push((get("Name"), get("Type"))),
            ("PropertyRef", Some(current)) => current.key.push(get("Name")),
            ("NavigationProperty", Some(current)) => {
                current.links.insert(get("Name"), get("Relationship"));
            }
            ("EntityType", _) => {
                self.entities.push(named());
                *open = Open::Entity;
            }
            ("ComplexType", _) => {
                self.complex_types.push(named());
                *open = Open::ComplexType;
            }
            ("EnumType", _) => self.enumerations.push((get("Name"), Vec::new())),
            ("Member", _) => {
                if let Some((_, members)) = self.enumerations.last_mut() {
                    members.push(get("Name"));
                }
            }
            ("Association", _) => *open = Open::Association(get("Name")),
            ("End", _) if get("Role") == "End" => {
                if let Open::Association(name) = open {
                    self.association_ends.insert(name.clone(), get("Type"));
                }
            }
            ("FunctionImport", _) => {
                let (name, returns) = (get("Name"), get("ReturnType"));
                self.functions.push(Function { name, returns, ..Function::default() });
            }
            ("Parameter", _) if get("Name") == "bindingParameter" => {
                if let Some(function) = self.functions.last_mut() {
                    function.bound_to = get("Type");
                }
            }
            _ => {}
        }
    }
}
