//! A reply in its spool. 1C's XML shrinks over ten times, for less than it costs to write it out.
//!
//! Each block is its two lengths, packed and not, and then its LZ4.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use lz4_flex::block::{compress_into, decompress_into, get_maximum_output_size};

#[derive(Default)]
pub(crate) struct Packer(Vec<u8>);

/// Reads blocks as the bytes that they were made of.
pub(crate) struct Unpacker<R> {
    blocks: BufReader<R>,
    packed: Vec<u8>,
    unpacked: Vec<u8>,
    unread: Range<usize>,
}

impl Packer {
    pub(crate) fn add_block(&mut self, bytes: &[u8], blocks: &mut Vec<u8>) {
        let room = room(&mut self.0, get_maximum_output_size(bytes.len()));
        let length = compress_into(bytes, room).expect("there is room for any output");
        blocks.extend([length, bytes.len()].into_iter().flat_map(usize::to_le_bytes));
        blocks.extend_from_slice(&room[..length]);
    }
}

impl<R: Read> Unpacker<R> {
    pub(crate) fn new(blocks: R) -> Self {
        let (packed, unpacked, unread) = Default::default();
        Self { blocks: BufReader::new(blocks), packed, unpacked, unread }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; size_of::<usize>()];
        self.blocks.read_exact(&mut bytes).map(|()| usize::from_le_bytes(bytes))
    }
}

impl<R: Read> BufRead for Unpacker<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() && !self.blocks.fill_buf()?.is_empty() {
            let (packed, unpacked) = (self.length()?, self.length()?);
            let packed = room(&mut self.packed, packed);
            self.blocks.read_exact(packed)?;
            let length = decompress_into(packed, room(&mut self.unpacked, unpacked));
            self.unread = 0..length.map_err(io::Error::other)?;
        }
        Ok(&self.unpacked[self.unread.clone()])
    }

    fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

/// A buffer only grows, so that it is not cleared for each block.
fn room(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    buffer.resize(buffer.len().max(length), 0);
    &mut buffer[..length]
}
