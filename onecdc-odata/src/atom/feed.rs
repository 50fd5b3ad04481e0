//! Cuts a reply into entries, holding only a window of it in memory.

use std::io::{self, BufRead};

use bytes::{Buf, Bytes, BytesMut};
use onecdc_core::{Batch, Change, Error, Kind, Result};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::Subject;
use super::cursor::{Cursor, Halt};
use super::entry::Decoder;
use crate::failure::Failure;

pub(crate) const WINDOW_BYTES: usize = 512 * 1024;
/// Enough for the batches that wait for their consumer.
const MOST_SPARE_WINDOWS: usize = 16;

/// Yields one batch for each window of a reply.
pub(crate) struct Feed<R> {
    input: R,
    decoder: Decoder,
    /// What has been read and not yet decoded. It starts between two entries.
    window: Bytes,
    /// Earlier windows, to fill again once their entries are dropped. Fresh memory is slow.
    earlier: Vec<Bytes>,
    window_bytes: usize,
    max_entry_bytes: usize,
    has_all_input: bool,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    BeforeRoot,
    InRoot,
    AfterRoot,
    Finished,
}

/// Whether a body that starts with `head` is OData. `None` if it is too soon to tell.
pub(crate) fn has_odata_root(head: &[u8]) -> Option<bool> {
    let mut reader = Reader::from_reader(head);
    loop {
        match reader.read_event().ok()? {
            Event::Start(root) | Event::Empty(root) => {
                return Some(matches!(root.local_name().into_inner(), "feed" | "entry" | "Result"));
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

impl<R: BufRead> Iterator for Feed<R> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let batch = self.next_batch().transpose();
        if !matches!(batch, Some(Ok(_))) {
            self.place = Place::Finished;
        }
        batch
    }
}

impl<R: BufRead> Feed<R> {
    pub(crate) fn new(input: R, subject: Subject, max_entry_bytes: usize) -> Self {
        Self {
            input,
            decoder: Decoder::new(subject),
            window: Bytes::new(),
            earlier: Vec::new(),
            window_bytes: WINDOW_BYTES,
            max_entry_bytes,
            has_all_input: false,
            place: Place::BeforeRoot,
        }
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        while self.place != Place::Finished {
            self.refill()?;
            self.decode_window()?;
            let batch = std::mem::take(&mut self.decoder.batch);
            if !batch.changes.is_empty() {
                return Ok(Some(batch));
            }
            self.decoder.batch = batch;
        }
        Ok(None)
    }

    /// An entry that did not fit is read again in a window twice the size, so time stays linear.
    fn refill(&mut self) -> Result<()> {
        self.check_size(self.window.len())?;
        let room = self.max_entry_bytes.saturating_add(1) - self.window.len();
        let size = (self.window.len() + self.window.len().min(room)).max(self.window_bytes);
        let spare = self.earlier.iter().position(Bytes::is_unique);
        let mut window =
            BytesMut::from(spare.map(|at| self.earlier.remove(at)).unwrap_or_default());
        window.clear();
        window.reserve(size);
        window.extend_from_slice(&std::mem::take(&mut self.window));
        self.read_into(&mut window, size).map_err(|error| match error.downcast::<Error>() {
            Ok(error) => error,
            Err(error) => Error::new(Kind::Unavailable, format!("cannot read the reply: {error}")),
        })?;
        self.has_all_input = window.len() < size;
        // Entries keep their window alive, and a small packet should not hold a large one.
        let is_small = window.len() < self.window_bytes;
        self.window = if is_small { window[..].to_vec().into() } else { window.freeze() };
        if self.window.len() == self.window_bytes && self.earlier.len() < MOST_SPARE_WINDOWS {
            self.earlier.push(self.window.clone());
        }
        Ok(())
    }

    fn read_into(&mut self, window: &mut BytesMut, size: usize) -> io::Result<()> {
        while window.len() < size {
            let unread = match self.input.fill_buf() {
                Ok([]) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                unread => unread?,
            };
            let count = unread.len().min(size - window.len());
            window.extend_from_slice(&unread[..count]);
            self.input.consume(count);
        }
        Ok(())
    }

    fn decode_window(&mut self) -> Result<()> {
        while self.place != Place::AfterRoot {
            let step = match self.step() {
                Err(Halt::NotUtf8) => self.park_undecodable(),
                step => step,
            };
            match step {
                Ok(Step::Read(length)) => {
                    self.check_size(length)?;
                    self.window.advance(length);
                }
                Ok(Step::Error) => return Err(Failure::of_reply(200, &self.window).error),
                Err(Halt::Incomplete) if !self.has_all_input => return Ok(()),
                Err(Halt::Incomplete) => return Err(unusable("was cut short")),
                Err(Halt::NotUtf8) => return Err(unusable("is not in UTF-8")),
                Err(Halt::Malformed(why)) => return Err(unusable(&format!("is malformed: {why}"))),
            }
        }
        if !std::mem::take(&mut self.window).trim_ascii().is_empty() {
            return Err(unusable("goes on after its end"));
        }
        if self.has_all_input {
            self.place = Place::Finished;
        }
        Ok(())
    }

    /// Reads the root's start tag, one of its children or its end tag.
    fn step(&mut self) -> Result<Step, Halt> {
        let mut cursor = Cursor::new(&self.window);
        let element = cursor.child()?;
        self.place = match (self.place, element) {
            (Place::BeforeRoot, Some(root)) => match root.name() {
                "feed" | "Result" if root.is_empty() => Place::AfterRoot,
                "feed" | "Result" => Place::InRoot,
                "entry" => {
                    self.decoder.element(&mut cursor, &root, &self.window)?;
                    Place::AfterRoot
                }
                _ => return Ok(Step::Error),
            },
            (Place::BeforeRoot, None) => return Ok(Step::Error),
            (_, Some(child)) if child.name() == "error" => return Ok(Step::Error),
            (_, Some(child)) => {
                self.decoder.element(&mut cursor, &child, &self.window)?;
                Place::InRoot
            }
            (_, None) => Place::AfterRoot,
        };
        Ok(Step::Read(cursor.offset()))
    }

    /// Invalid UTF-8 is one entry's own fault. A lossy copy of it still tells its key.
    fn park_undecodable(&mut self) -> Result<Step, Halt> {
        const END: &[u8] = b"</entry>";
        let length = memchr::memmem::find(&self.window, END).ok_or(Halt::Incomplete)? + END.len();
        let lossy = Bytes::from(String::from_utf8_lossy(&self.window[..length]).into_owned());
        let mut cursor = Cursor::new(&lossy);
        let entry = cursor.child()?.filter(|child| child.name() == "entry").ok_or(Halt::NotUtf8)?;
        let first = self.decoder.batch.changes.len();
        self.decoder.element(&mut cursor, &entry, &lossy).map_err(|_| Halt::NotUtf8)?;
        for change in &mut self.decoder.batch.changes[first..] {
            *change = Change::Park(change.to_dead_letter("a value is not valid UTF-8"));
        }
        if self.place == Place::BeforeRoot {
            self.place = Place::AfterRoot;
        }
        Ok(Step::Read(length))
    }

    fn check_size(&self, entry_bytes: usize) -> Result<()> {
        if entry_bytes <= self.max_entry_bytes {
            return Ok(());
        }
        let message = format!("an entry is over {} bytes", self.max_entry_bytes);
        Err(Error::new(Kind::Rejected, message).with_remedy("Raise `max_entry_size`"))
    }
}

enum Step {
    /// This many bytes are dealt with.
    Read(usize),
    /// The window starts with an error or a foreign page.
    Error,
}

fn unusable(why: &str) -> Error {
    Error::new(Kind::Unavailable, format!("the reply {why}"))
        .with_remedy("Nothing of it was stored. If this repeats, check the web server and proxies")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use onecdc_core::{Column, ColumnType, Object, Shape, Table};

    use super::*;

    const FEED: &str = "\u{feff}<?xml version=\"1.0\"?><!-- <entry> --><feed>
        <entry><content><m:properties><d:Имя>Ёж &amp; <![CDATA[</entry>]]>&#x1D;</d:Имя>\
        </m:properties></content></entry>\r\n<entry><content><m:properties><d:Имя> я\r\nя </d:Имя>\
        </m:properties></content></entry></feed>\n";

    fn keys(reply: &[u8], window_bytes: usize) -> Result<Vec<String>> {
        let table = Table::new("A", vec![Column::new("Имя", ColumnType::Text)], vec![0], vec![0]);
        let subject = Subject::Only(Arc::new(Object::new(Shape::Record, table)));
        let batches: Result<Vec<_>> =
            Feed { window_bytes, ..Feed::new(reply, subject, 999) }.collect();
        Ok(batches?.iter().flat_map(|batch| &batch.changes).map(|c| c.key().to_string()).collect())
    }

    #[test]
    fn a_window_may_end_at_any_byte() {
        for window in 1..FEED.len() + 2 {
            let keys = keys(FEED.as_bytes(), window).unwrap();
            assert_eq!(keys, ["A(Ёж & </entry>\u{1d})", "A( я\nя)"], "window {window}");
        }
    }

    /// Only the prefix `d` takes the short way through [`Cursor::plain_child`].
    #[test]
    fn a_value_reads_the_same_under_any_prefix() {
        let pieces: Vec<_> =
            "<d:Имя>|</d:Имя>|<d:Имя/>|<d:Имя >|</d:Им>|ё| |\r\n|&lt;|>|/>|<!---->"
                .split('|')
                .collect();
        let (mut dice, mut read) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let value: String = (0..dice.u8(..4)).map(|_| *dice.choice(&pieces).unwrap()).collect();
            let entry =
                format!("<entry><m:properties><d:Имя>{value}</d:Имя></m:properties></entry>");
            let short = keys(entry.as_bytes(), 64).ok();
            assert_eq!(short, keys(entry.replace("d:", "x:").as_bytes(), 64).ok(), "{value}");
            read += usize::from(short.is_some());
        }
        assert!(read > 500, "{read}");
    }

    /// Nor is a property remembered under another prefix.
    #[test]
    fn a_row_reads_the_same_whatever_rows_came_before() {
        let kinds = [("К", ColumnType::Text), ("КК", ColumnType::Number), ("Я", ColumnType::Text)];
        let columns = kinds.map(|(name, kind)| Column::new(name, kind)).into();
        let object =
            Arc::new(Object::new(Shape::Record, Table::new("A", columns, vec![0], vec![0])));
        let rows = |reply: String| {
            let feed = Feed::new(reply.as_bytes(), Subject::Only(object.clone()), 999);
            let changes = Feed { window_bytes: 200, ..feed }.flat_map(|it| it.unwrap().changes);
            Vec::from_iter(changes.map(|change| match change {
                Change::Put(entry) => Ok(entry.rows),
                other => Err(other.key().clone()),
            }))
        };
        let (mut dice, mut reply) = (fastrand::Rng::with_seed(1), "<feed>".to_owned());
        for _ in 0..2000 {
            reply += "<entry><m:properties>";
            for _ in 0..dice.u8(1..5) {
                let name = dice.choice(["К", "К", "КК", "Я"]).unwrap();
                reply += &match dice.choice(["", "1", "1", "10", "я", "&lt;"]).unwrap() {
                    "" => format!("<d:{name}/>"),
                    text => format!("<d:{name}>{text}</d:{name}>"),
                };
            }
            reply += "</m:properties></entry>";
        }
        let [short, long] =
            ["d:", "x:"].map(|prefix| rows(reply.replace("d:", prefix) + "</feed>"));
        assert_eq!(short, long);
        assert!((500..1900).contains(&short.iter().flatten().count()));
    }

    #[test]
    fn a_reply_cut_at_any_byte_is_an_error() {
        for length in 0..FEED.trim_end().len() {
            assert!(keys(&FEED.as_bytes()[..length], 64).is_err(), "cut at {length}");
        }
    }
}
