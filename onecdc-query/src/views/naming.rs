//! The names of views, functions and their columns.
//!
//! PostgreSQL folds only Latin letters, and cuts a name at 63 bytes both when it is created and
//! when it is used. So a name that is folded and cut here works as it is typed in 1C.

use std::collections::{HashMap, HashSet};

use onecdc_core::Version;

const MAX_BYTES: usize = 63;
/// What a name that collides keeps of its beginning, and of its end.
const KEPT_BYTES: usize = 28;

/// The name that was given in place of one that collided. It never changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    /// A schema, or for a column a schema and what the view shows.
    pub scope: String,
    /// What is named, in 1C's words.
    pub subject: String,
    /// Its name in the database.
    pub name: String,
}

/// Something that needs a name.
#[derive(Debug, Clone)]
pub(super) struct Wish {
    /// Unique in its scope.
    pub(super) subject: String,
    pub(super) name: String,
    /// `Some` if onecdc adds it: the subject that it belongs to, or nothing.
    pub(super) added_to: Option<String>,
}

impl Wish {
    pub(super) fn new(subject: &str, name: &str) -> Self {
        Self { subject: subject.to_owned(), name: name.to_owned(), added_to: None }
    }

    /// One that onecdc adds, as it does `Склад_Имя` to `Склад`.
    pub(super) fn added(owner: Option<&Self>, suffix: &str) -> Self {
        let (subject, stem) = owner.map_or(("", ""), |it| (&*it.subject, &*it.name));
        Self {
            subject: format!("{subject} + {suffix}"),
            name: format!("{stem}{suffix}"),
            added_to: Some(subject.to_owned()),
        }
    }

    /// What onecdc adds gives way to its own field, and to one that has its very name.
    fn gives_way_to(&self, other: &Self) -> bool {
        let is_same = || self.name.eq_ignore_ascii_case(&other.name);
        let added_to = self.added_to.as_ref().filter(|_| other.added_to.is_none());
        added_to.is_some_and(|owner| *owner == other.subject || is_same())
    }
}

pub(super) struct Names {
    claimed: HashMap<String, HashMap<String, String>>,
    pub(super) new: Vec<Claim>,
}

impl Names {
    pub(super) fn new(stored: Vec<Claim>) -> Self {
        let mut claimed = HashMap::<_, HashMap<_, _>>::new();
        for Claim { scope, subject, name } in stored {
            claimed.entry(scope).or_default().insert(subject, name);
        }
        Self { claimed, new: Vec::new() }
    }

    /// Of names that collide, none keeps the cut name, or typing one would read another.
    pub(super) fn give(&mut self, scope: &str, wishes: &[&Wish]) -> Vec<String> {
        let claimed = self.claimed.remove(scope).unwrap_or_default();
        let mut rivals = HashMap::<_, Vec<&Wish>>::new();
        for wish in wishes {
            rivals.entry(as_typed(&wish.name)).or_default().push(wish);
        }
        let given: HashSet<_> = claimed.values().collect();
        let mut taken: HashSet<_> = rivals.keys().chain(claimed.values()).cloned().collect();
        let mut name = |wish: &&Wish| {
            if let Some(name) = claimed.get(&wish.subject) {
                return name.clone();
            }
            let typed = as_typed(&wish.name);
            let is_harmless = |it: &&Wish| it.subject == wish.subject || it.gives_way_to(wish);
            if rivals[&typed].iter().all(is_harmless)
                && !typed.is_empty()
                && !given.contains(&typed)
            {
                return typed;
            }
            let mut salt = wish.subject.clone();
            while taken.contains(&with_hash(&wish.name, &salt)) {
                salt.push('+');
            }
            let name = with_hash(&wish.name, &salt);
            taken.insert(name.clone());
            self.new.push(Claim {
                scope: scope.to_owned(),
                subject: wish.subject.clone(),
                name: name.clone(),
            });
            name
        };
        wishes.iter().map(&mut name).collect()
    }
}

/// What PostgreSQL makes of a name that is typed with no quotes.
pub(super) fn as_typed(name: &str) -> String {
    name[..name.floor_char_boundary(MAX_BYTES)].to_ascii_lowercase()
}

/// Names that collide have one beginning, so their ends tell them apart.
fn with_hash(name: &str, salt: &str) -> String {
    let hash = Version::of(salt.as_bytes()).0.simple().to_string();
    let (name, hash) = (name.to_ascii_lowercase(), &hash[..4]);
    if name.len() <= 2 * KEPT_BYTES {
        return format!("{name}_{hash}");
    }
    let head = &name[..name.floor_char_boundary(KEPT_BYTES)];
    format!("{head}_{hash}_{}", &name[name.ceil_char_boundary(name.len() - KEPT_BYTES)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: &str = "ОченьДлинноеИмяРеквизитаДокумента";

    fn wish(name: &str) -> Wish {
        Wish::new(name, name)
    }

    #[test]
    fn no_name_that_collides_keeps_the_cut_name_even_after_its_rival_has_left() {
        let (one, other) = (wish(&format!("{LONG}Один")), wish(&format!("{LONG}Два")));
        assert_eq!(Names::new(Vec::new()).give("", &[&one]), [as_typed(LONG)]);
        let mut names = Names::new(Vec::new());
        let given = names.give("", &[&one, &other]);
        assert!(given[0].ends_with("Один") && given[1].ends_with("Два"), "{given:?}");
        assert!(given.iter().all(|name| name.len() <= MAX_BYTES && *name != as_typed(LONG)));
        assert_eq!(Names::new(names.new).give("", &[&other]), given[1..]);
    }

    #[test]
    fn a_field_keeps_its_name_against_what_onecdc_adds() {
        let (long, short, namesake) = (wish(LONG), wish("GTIN"), wish("GTIN_Имя"));
        let [of_long, of_short] = [&long, &short].map(|it| Wish::added(Some(it), "_Имя"));
        let given =
            Names::new(Vec::new()).give("", &[&long, &short, &namesake, &of_long, &of_short]);
        assert_eq!(given[..3], [as_typed(LONG), "gtin".into(), "gtin_Имя".into()]);
        assert_eq!(HashSet::<_>::from_iter(&given).len(), 5, "{given:?}");
    }
}
