//! ZIP archives, of which a workbook is one too.

use std::io::{self, Read, Seek};

use encoding_rs::{Encoding, IBM866};
use onecdc_core::{Error, Result};
use zip::ZipArchive;

use crate::bad_file;

const MAX_MEMBERS: usize = 100_000;

pub(crate) fn open<R: Read + Seek>(file: R, max_unpacked_size: u64) -> Result<ZipArchive<R>> {
    let archive = ZipArchive::new(file).map_err(damaged)?;
    if archive.len() > MAX_MEMBERS {
        return Err(bad_file(format!("it holds more than {MAX_MEMBERS} files")));
    }
    let sizes = (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok());
    let size = sizes.fold(0u64, |sum, entry| sum.saturating_add(entry.size()));
    if size > max_unpacked_size {
        let problem = format!("it unpacks to {size} bytes, and the limit is {max_unpacked_size}");
        return Err(too_large(problem));
    }
    Ok(archive)
}

/// A member's bytes, which fail if they outgrow the size that was checked against the limit.
pub(crate) fn unpack<R: Read + Seek>(
    archive: &mut ZipArchive<R>,
    index: usize,
) -> Result<impl Read> {
    struct Declared<R>(R, u64);

    impl<R: Read> Read for Declared<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let read = self.0.read(buffer)?;
            let left = self.1.checked_sub(read as u64);
            self.1 = left.ok_or_else(|| io::Error::other("it unpacks past its declared size"))?;
            Ok(read)
        }
    }

    let member = archive.by_index(index).map_err(damaged)?;
    let size = member.size();
    Ok(Declared(member, size))
}

/// A member's path, and an error if its file's name is probably misread.
pub(crate) fn path(raw: &[u8], encoding: Option<&'static Encoding>) -> (String, Option<Error>) {
    if let Ok(path) = str::from_utf8(raw) {
        return (path.replace('\\', "/"), None);
    }
    // Russian Windows writes names in its DOS code page, and does not say so.
    let used = encoding.unwrap_or(IBM866);
    let path = used.decode_without_bom_handling(raw).0.replace('\\', "/");
    let name = path.rsplit('/').next().unwrap_or(&path);
    let is_sure = match encoding {
        Some(_) => !name.contains(char::REPLACEMENT_CHARACTER),
        None => name.is_ascii() || is_russian(name),
    };
    let doubt = (!is_sure).then(|| {
        bad_file(format!("its name is not in UTF-8, and does not look like {}", used.name()))
            .with_remedy("Set `zip_encoding`, such as \"windows-1251\" or \"cp866\"")
    });
    (path, doubt)
}

/// Read as cp866, other encodings give box-drawing signs, letters inside Latin words, or only the
/// second half of the alphabet.
fn is_russian(name: &str) -> bool {
    let is_letter = |letter: char| matches!(letter, 'А'..='я' | 'Ё' | 'ё' | 'Є' | 'є' | 'Ї' | 'ї');
    let letters = Vec::from_iter(name.chars());
    let is_mixed = |three: &[char]| {
        is_letter(three[1])
            && !is_letter(three[0])
            && !is_letter(three[2])
            && (three[0].is_ascii_alphabetic() || three[2].is_ascii_alphabetic())
    };
    letters.iter().all(|letter| letter.is_ascii() || is_letter(*letter) || *letter == '№')
        && (name.contains(|letter| matches!(letter, 'А'..='п')) || !name.contains(is_letter))
        && !letters.windows(3).any(is_mixed)
}

pub(crate) fn too_large(problem: String) -> Error {
    bad_file(problem).with_remedy("If it is genuine, raise `max_unpacked_size`")
}

pub(crate) fn damaged(error: impl std::fmt::Display) -> Error {
    bad_file(format!("it cannot be unpacked: {error}"))
        .with_remedy("Upload it again, whole and with no password")
}
