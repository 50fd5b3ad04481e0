use crate::{Field, Role, Table};

/// The rows that a virtual table is computed from.
#[derive(Debug, Clone)]
pub(super) struct Records {
    /// What stands for them in `FROM`, before the alias.
    pub(super) relation: String,
    pub(super) fields: Vec<Field>,
    /// Leave out the records that do not count, and raise an error if a table is not whole.
    pub(super) conditions: Vec<String>,
    /// That a record is a receipt or a debit. `None` where records have no side.
    pub(super) is_plus: Option<String>,
}

impl Records {
    /// The register's own rows.
    pub(super) fn of(register: &Table, alias: &str) -> Self {
        let side = register.standard("RecordType").map(|side| side.value.sql(alias));
        Self {
            relation: register.relation(),
            fields: register.fields.clone(),
            conditions: vec![register.is_active(alias)],
            is_plus: side.map(|side| format!("{side} = 'Receipt'")),
        }
    }

    pub(super) fn with_role(&self, role: Role) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.role == role)
    }

    pub(super) fn standard(&self, english: &str) -> Option<&Field> {
        self.with_role(Role::Standard).find(|field| field.name.english == english)
    }
}
