//! Personal data that a reply carries before `$metadata` declares it. Only the XML holds it.

use std::collections::HashMap;

use onecdc_core::{Batch, Change};

use super::clauses::Clauses;

/// Looks through the XML of one reply.
#[derive(Default)]
pub(super) struct Undeclared {
    /// A reply tells each mismatch once, with the first entry that has it.
    has_mismatches: bool,
    /// Whether a rule takes a property, by its object, section and name. Matching is slow.
    verdicts: HashMap<[String; 3], bool>,
}

impl Undeclared {
    /// Takes the XML from each change in which it names something that a rule takes.
    pub(super) fn withhold(&mut self, clauses: &Clauses, batch: &mut Batch) {
        self.has_mismatches |= !batch.mismatches.is_empty();
        if !self.has_mismatches || clauses.0.is_empty() {
            return;
        }
        let screen = |change: Change| {
            if self.is_personal(clauses, &change) { change.without_evidence() } else { change }
        };
        batch.changes = std::mem::take(&mut batch.changes).into_iter().map(screen).collect();
    }

    fn is_personal(&mut self, clauses: &Clauses, change: &Change) -> bool {
        let evidence = change.evidence();
        let xml = String::from_utf8_lossy(&evidence);
        let mut path = [change.key().object.clone(), String::new(), String::new()];
        // A closing tag gives an empty name, so only a section's name comes just before a row.
        let mut previous = "";
        xml.split('<').skip(1).any(|tag| {
            let name = tag.split([' ', '\t', '\r', '\n', '/', '>']).next().unwrap_or_default();
            let name = name.rsplit(':').next().unwrap_or_default();
            if name == "element" && !previous.is_empty() {
                previous.clone_into(&mut path[1]);
            }
            previous = name;
            name.clone_into(&mut path[2]);
            !name.is_empty() && self.is_taken(clauses, &path)
        })
    }

    fn is_taken(&mut self, clauses: &Clauses, path: &[String; 3]) -> bool {
        if let Some(&known) = self.verdicts.get(path) {
            return known;
        }
        let [object, section, name] = path;
        let is_taken = clauses.0.iter().map(|clause| &clause.rule).any(|rule| {
            rule.takes_column(object, name, false)
                || rule.takes_column(&format!("{object}_{section}"), name, false)
                || rule.takes_table(object, &format!("{object}_{name}"))
        });
        self.verdicts.insert(path.clone(), is_taken);
        is_taken
    }
}

#[cfg(test)]
mod tests {
    use onecdc_core::{DeadLetter, Key};

    use super::*;
    use crate::privacy::Privacy;

    #[test]
    fn xml_is_withheld_only_if_it_names_what_a_rule_takes() {
        const XML: &str = "<m:properties><d:Имя>Паспорт</d:Имя><d:Визы m:type=\"Collection\">\n\
            <d:element><d:Срок/></d:element><d:element><d:Номер>1</d:Номер></d:element></d:Визы>";
        for (rule, is_withheld) in [
            ("*.Имя", true),
            ("*.Vizy", true),
            ("Catalog_Люди.Виз*.Номер", true),
            ("Catalog_Люди.Паспорта.Номер", false),
            ("Document_*.Имя", false),
            ("*.Паспорт*", false),
        ] {
            let mut privacy = Privacy::default();
            privacy.exclude(rule.parse().unwrap(), "");
            let key = Key { object: "Catalog_Люди".to_owned(), parts: Vec::new() };
            let letter = Change::Park(DeadLetter::new(key, "", XML.into()));
            let found = Undeclared::default().is_personal(&privacy.clauses, &letter);
            assert_eq!(found, is_withheld, "{rule}");
        }
    }
}
