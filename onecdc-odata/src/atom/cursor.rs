//! Walks XML that is in memory, child by child.

use std::borrow::Cow;

use memchr::{memchr, memchr3};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Error as XmlError, Reader, XmlVersion};
use serde_json::{Map, Value as Json};

/// How deeply a structured value may nest. A type description needs 2.
const MAX_DEPTH: usize = 16;

/// Why the walk cannot go on.
#[derive(Debug)]
pub(super) enum Halt {
    /// The input ends too soon. More may be coming.
    Incomplete,
    NotUtf8,
    Malformed(String),
}

/// Why one value cannot be read, though the walk can go on.
pub(super) type Flaw = &'static str;

pub(super) struct Cursor<'a> {
    reader: Reader<&'a [u8]>,
    length: usize,
}

/// An element whose start tag has been read.
pub(super) struct Child<'a> {
    tag: BytesStart<'a>,
    is_empty: bool,
}

impl Child<'_> {
    /// Without its prefix.
    pub(super) fn name(&self) -> &str {
        self.tag.local_name().into_inner()
    }

    pub(super) fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        let mut attributes = self.tag.attributes();
        let mut valid = attributes.with_checks(false).map_while(Result::ok);
        let found = valid.find(|attribute| attribute.key.local_name().into_inner() == name)?;
        found.normalized_value(XmlVersion::Implicit1_0).ok()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.is_empty
    }

    pub(super) fn is_null(&self) -> bool {
        self.attribute("null").is_some_and(|null| null == "true" || null == "1")
    }
}

impl<'a> Cursor<'a> {
    /// The input may start among the children of an element.
    pub(super) fn new(input: &'a [u8]) -> Self {
        let mut reader = Reader::from_reader(input);
        reader.config_mut().allow_unmatched_ends = true;
        Self { reader, length: input.len() }
    }

    pub(super) fn offset(&self) -> usize {
        self.length - self.reader.get_ref().len()
    }

    /// What has not been read yet.
    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.reader.get_ref()
    }

    /// Reads `children`, which are whole elements, if exactly they come next.
    #[inline]
    pub(super) fn pass(&mut self, children: &[u8]) -> bool {
        self.rest().strip_prefix(children).map(|rest| *self.reader.get_mut() = rest).is_some()
    }

    /// The next child of the current element, or `None` after its end tag.
    #[inline]
    pub(super) fn child(&mut self) -> Result<Option<Child<'a>>, Halt> {
        self.reader.config_mut().trim_text_start = true;
        loop {
            match self.event()? {
                Event::Start(tag) => return Ok(Some(Child { tag, is_empty: false })),
                Event::Empty(tag) => return Ok(Some(Child { tag, is_empty: true })),
                Event::End(_) => return Ok(None),
                _ => {}
            }
        }
    }

    /// Likewise, for a `parent` that may have had no end tag to read.
    pub(super) fn child_of(&mut self, parent: &Child) -> Result<Option<Child<'a>>, Halt> {
        if parent.is_empty { Ok(None) } else { self.child() }
    }

    /// Reads the next child if it is `<d:Name>text</d:Name>` or `<d:Name/>`, with nothing to
    /// unescape, and `know` knows the name. Otherwise it reads nothing.
    ///
    /// Nearly all of a packet is such children. The general reader makes three events of each,
    /// and validates the long Cyrillic name twice.
    #[inline]
    pub(super) fn plain_child<T>(
        &mut self,
        know: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Option<(T, &'a str)> {
        let input = self.rest().trim_ascii_start().strip_prefix(b"<d:")?;
        let (tag, rest) = input.split_at(memchr(b'>', input)? + 1);
        let (name, text, rest) = match tag.strip_suffix(b"/>") {
            Some(name) => (name, &[][..], rest),
            None => {
                let (text, rest) = rest.split_at(memchr3(b'<', b'&', b'\r', rest)?);
                (&tag[..tag.len() - 1], text, rest.strip_prefix(b"</d:")?.strip_prefix(tag)?)
            }
        };
        let child = (know(name)?, simdutf8::basic::from_utf8(text).ok()?);
        *self.reader.get_mut() = rest;
        Some(child)
    }

    pub(super) fn skip(&mut self, element: &Child) -> Result<(), Halt> {
        let mut depth = usize::from(!element.is_empty);
        while depth > 0 {
            match self.child()? {
                Some(child) => depth += usize::from(!child.is_empty),
                None => depth -= 1,
            }
        }
        Ok(())
    }

    /// Reads the rest of `element` as text.
    #[inline]
    pub(super) fn text(&mut self, element: &Child) -> Result<Result<Cow<'a, str>, Flaw>, Halt> {
        self.content(element, |cursor, child| {
            cursor.skip(child).map(|()| Err("holds elements where a value belongs"))
        })
    }

    /// Reads the rest of `element` as a structured value.
    pub(super) fn json(
        &mut self,
        element: &Child,
        depth: usize,
    ) -> Result<Result<Json, Flaw>, Halt> {
        if depth > MAX_DEPTH {
            return self.skip(element).map(|()| Err("is nested more than 16 levels deep"));
        }
        let mut members = Vec::new();
        let text = self.content(element, |cursor, child| {
            let value = cursor.json(child, depth + 1)?;
            Ok(value.map(|value| members.push((child.name().to_owned(), value))))
        })?;
        let is_list = element.attribute("type").is_some_and(|kind| kind.starts_with("Collection("));
        let is_count = matches!(element.name(), "Digits" | "FractionDigits" | "Length");
        Ok(text.map(|text| match members.first() {
            _ if element.is_null() => Json::Null,
            first if is_list || first.is_some_and(|(name, _)| name == "element") => {
                members.into_iter().map(|(_, value)| value).collect()
            }
            Some(_) => Map::from_iter(members).into(),
            None => text.parse::<u64>().ok().filter(|_| is_count).map_or(text.into(), Json::from),
        }))
    }

    /// Gathers the text of `element`, and hands each child element to `on_child` to read.
    #[inline]
    fn content(
        &mut self,
        element: &Child,
        mut on_child: impl FnMut(&mut Self, &Child) -> Result<Result<(), Flaw>, Halt>,
    ) -> Result<Result<Cow<'a, str>, Flaw>, Halt> {
        let (mut text, mut flaw) = (Cow::Borrowed(""), Ok(()));
        if element.is_empty {
            return Ok(Ok(text));
        }
        loop {
            self.reader.config_mut().trim_text_start = false;
            let outcome = match self.event()? {
                Event::End(_) => break,
                Event::Text(piece) => {
                    text += piece.xml10_content();
                    continue;
                }
                Event::CData(piece) => {
                    text += piece.xml10_content();
                    continue;
                }
                Event::GeneralRef(name) => resolve(&name).map(|letter| text.to_mut().push(letter)),
                Event::Start(tag) => on_child(self, &Child { tag, is_empty: false })?,
                Event::Empty(tag) => on_child(self, &Child { tag, is_empty: true })?,
                _ => Ok(()),
            };
            flaw = flaw.and(outcome);
        }
        Ok(flaw.map(|()| text))
    }

    #[inline]
    fn event(&mut self) -> Result<Event<'a>, Halt> {
        match self.reader.read_event() {
            Ok(Event::Eof) => Err(Halt::Incomplete),
            Ok(Event::DocType(_)) => Err(Halt::Malformed("it has a DTD".to_owned())),
            Ok(event) => Ok(event),
            Err(error) => Err(self.halt(error)),
        }
    }

    #[cold]
    fn halt(&self, error: XmlError) -> Halt {
        match error {
            // A tag, a reference or a letter that the end of the input cuts in two.
            XmlError::Syntax(_) => Halt::Incomplete,
            _ if self.offset() == self.length => Halt::Incomplete,
            XmlError::Encoding(_) => Halt::NotUtf8,
            _ => Halt::Malformed(error.to_string()),
        }
    }
}

/// Only XML's own five entities are known: nothing is ever expanded.
fn resolve(name: &BytesRef) -> Result<char, Flaw> {
    let predefined = || resolve_xml_entity(name)?.chars().next();
    let letter = name.resolve_char_ref().ok().and_then(|letter| letter.or_else(predefined));
    letter.ok_or("holds a NUL character or an unknown entity")
}
