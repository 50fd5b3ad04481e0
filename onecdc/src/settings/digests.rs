//! Tells which tables of the settings have changed, whatever became of comments and layout.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use onecdc_core::Version;
use toml::de::{DeTable, DeValue};

use super::file::File;

/// For each path of keys, such as `marts`, `sources.trade` or `sources.trade.hash`.
#[derive(Default)]
pub(super) struct Digests(HashMap<String, Version>);

impl Digests {
    pub(super) fn of(root: &DeTable, file: &File) -> Self {
        let (mut digests, mut tables) = (HashMap::new(), vec![(String::new(), root)]);
        while let Some((prefix, table)) = tables.pop() {
            for (key, value) in table {
                digests.insert(format!("{prefix}{key}"), digest(value.get_ref(), file));
                tables.extend(value.get_ref().as_table().map(|it| (format!("{prefix}{key}."), it)));
            }
        }
        Self(digests)
    }

    /// The innermost paths under which the two differ, or that only one has.
    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        let all = self.0.keys().chain(other.0.keys()).map(String::as_str);
        let all = BTreeSet::from_iter(all.filter(|path| self.get(path) != other.get(path)));
        let in_both = |path| self.get(path).and(other.get(path)).is_some();
        let parent = |path: &'a str| path.rsplit_once('.').map(|(parent, _)| parent);
        let named = all.iter().copied().filter(|path| parent(path).is_none_or(in_both));
        let named = BTreeSet::from_iter(named);
        &named - &named.iter().copied().filter_map(parent).collect()
    }

    pub(super) fn get(&self, name: &str) -> Option<Version> {
        self.0.get(name).copied()
    }
}

fn digest(value: &DeValue, file: &File) -> Version {
    let mut parts = match value {
        DeValue::Array(items) => {
            Vec::from_iter(items.iter().map(|item| digest(item.get_ref(), file).0.to_string()))
        }
        DeValue::Table(table) => Vec::from_iter(table.iter().map(|(key, value)| {
            // A renewed certificate keeps its path.
            let path = value.get_ref().as_str().filter(|_| key.get_ref() == "ca_file");
            let content = path.map(|path| file.bytes_of(Path::new(path)).ok());
            format!("{key} {} {content:?}", digest(value.get_ref(), file).0)
        })),
        other => vec![format!("{other:?}")],
    };
    if value.is_table() {
        parts.sort();
    }
    Version::of(parts.join("\n").as_bytes())
}
