//! Keeps the messages of one key in order, and lets other keys pass.

use std::collections::{HashMap, VecDeque};

use onecdc_core::delivery::Message;
use serde_json::Value as Json;
use uuid::Uuid;

/// Messages with no key share one lane, since nothing says that they are independent.
pub(super) type Key = Option<String>;

/// The value of a top-level field, spelt one way.
pub(super) fn key_of(body: &[u8], field: &str) -> Key {
    let text = match Message::new(body).json().ok()?.get(field)? {
        Json::Null => return None,
        Json::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    Some(Uuid::try_parse(&text).map_or(text, |guid| guid.to_string()))
}

/// For each key that has a message under way, those that wait behind it.
pub(super) struct Lanes<T>(HashMap<Key, VecDeque<T>>);

impl<T> Lanes<T> {
    pub(super) fn new() -> Self {
        Self(HashMap::new())
    }

    /// Gives the message back if it may start now.
    pub(super) fn enter(&mut self, key: &Key, message: T) -> Option<T> {
        match self.0.get_mut(key) {
            Some(waiting) => {
                waiting.push_back(message);
                None
            }
            None => {
                self.0.insert(key.clone(), VecDeque::new());
                Some(message)
            }
        }
    }

    /// Ends the message under way, and gives the next one of its key.
    pub(super) fn leave(&mut self, key: &Key) -> Option<T> {
        let next = self.0.get_mut(key)?.pop_front();
        if next.is_none() {
            self.0.remove(key);
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guid_is_one_key_however_it_is_spelt() {
        let key = |body: &str| key_of(body.as_bytes(), "Ref_Key");
        let plain = key(r#"{"Ref_Key": "0a000000-0000-4000-8000-00000000000b"}"#);
        assert!(plain.is_some());
        assert_eq!(
            plain,
            key("\u{feff}{\"Ref_Key\": \" {0A000000-0000-4000-8000-00000000000B}\"}")
        );
        for keyless in ["", "[1]", "{}", r#"{"Ref_Key": null}"#] {
            assert_eq!(key(keyless), None, "{keyless}");
        }
    }
}
