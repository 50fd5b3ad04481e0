//! The tables' files in what was dropped: the file itself, or the members of an archive.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use onecdc_core::Result;
use onecdc_core::import::Slot;
use onecdc_io::Spool;
use zip::ZipArchive;

use crate::archive::{self, damaged, unpack};
use crate::names::fold;
use crate::read::{Delimited, Rows, read_workbook};
use crate::{Dialect, FilePattern, bad_file, no_room};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Format {
    Delimited,
    Workbook,
    Archive,
}

/// One file that fills one slot.
#[derive(Debug, Clone)]
pub(crate) struct Member {
    /// Its path, if it is in an archive.
    pub(crate) path: Option<String>,
    pub(crate) slot: Slot,
    pub(crate) fingerprint: String,
    /// The date and time that an archive gives it.
    pub(crate) written: Option<(u16, u16)>,
    format: Format,
    index: usize,
}

pub(crate) struct Package {
    contents: Contents,
    max_unpacked_size: u64,
}

enum Contents {
    Plain(File),
    Archive(ZipArchive<BufReader<File>>),
}

/// Whether a file of this name has anything for the import, or is worth a complaint.
pub(crate) fn is_wanted(name: &str, pattern: &FilePattern) -> bool {
    is_archive(name) || !matches!(identify(name, pattern), Ok(None))
}

/// Whether this is a loose file with no day.
pub(crate) fn is_whole_table(name: &str, pattern: &FilePattern) -> bool {
    matches!(identify(name, pattern), Ok(Some((_, Slot { day: None, .. }))))
}

impl Package {
    /// Opens a file that [`is_wanted`]. A member whose name is wrong comes as an error.
    pub(crate) fn open(
        name: &str,
        mut file: File,
        pattern: &FilePattern,
        dialect: &Dialect,
        max_unpacked_size: u64,
    ) -> Result<(Self, Vec<Result<Member>>)> {
        file.rewind().map_err(no_room)?;
        if is_archive(name) {
            let archive = archive::open(BufReader::new(file), max_unpacked_size)?;
            let members = members(&archive, pattern, dialect)?;
            return Ok((Self { contents: Contents::Archive(archive), max_unpacked_size }, members));
        }
        let fingerprint = checksum(&file).map_err(no_room)?;
        let member = |(format, slot)| {
            Ok(Member { path: None, slot, fingerprint, written: None, format, index: 0 })
        };
        let members = identify(name, pattern)?.map(member).into_iter().collect();
        Ok((Self { contents: Contents::Plain(file), max_unpacked_size }, members))
    }

    /// Gives a member's rows to `read`.
    pub(crate) fn read<T>(
        &mut self,
        member: &Member,
        dialect: &Dialect,
        spool_dir: &Path,
        read: impl FnOnce(&mut dyn Rows) -> Result<T>,
    ) -> Result<T> {
        let mut bytes: Box<dyn Read> = match &mut self.contents {
            Contents::Plain(file) => Box::new(file.rewind().map(|()| file).map_err(no_room)?),
            Contents::Archive(archive) => Box::new(unpack(archive, member.index)?),
        };
        if member.format == Format::Delimited {
            return read(&mut Delimited::open(bytes, dialect)?);
        }
        let mut book = Spool::file(spool_dir)?;
        io::copy(&mut bytes, &mut book).map_err(damaged)?;
        read_workbook(&book, self.max_unpacked_size, dialect, read)
    }
}

/// The table that a file of this name is for.
pub(crate) fn table_of(name: &str, pattern: &FilePattern) -> Option<String> {
    identify(name, pattern).ok().flatten().map(|(_, slot)| slot.table)
}

fn is_archive(name: &str) -> bool {
    matches!(split(name), Some((_, extension)) if extension == "zip")
}

/// The name less its extension, and that in lower case. `None` for hidden and lock files.
fn split(name: &str) -> Option<(&str, String)> {
    let (stem, extension) = name.rsplit_once('.').filter(|_| !name.starts_with(['.', '~']))?;
    Some((stem, extension.to_lowercase()))
}

fn identify(name: &str, pattern: &FilePattern) -> Result<Option<(Format, Slot)>> {
    let Some((stem, extension)) = split(name) else { return Ok(None) };
    let format = match extension.as_str() {
        "csv" | "tsv" | "txt" => Some(Format::Delimited),
        "xlsx" => Some(Format::Workbook),
        "zip" => Some(Format::Archive),
        "xls" | "xlsb" | "ods" | "rar" | "7z" | "gz" => None,
        _ => return Ok(None),
    };
    // With no date, a text file is more likely a note to people.
    let is_note = |slot: &Slot| extension == "txt" && slot.day.is_none();
    let Some(slot) = pattern.slot(stem)?.filter(|slot| !is_note(slot)) else { return Ok(None) };
    match format {
        Some(Format::Archive) => Err(bad_file("an archive inside an archive is not read")),
        Some(format) => Ok(Some((format, slot))),
        None => Err(bad_file(format!(".{extension} files are not read"))
            .with_remedy("Save it as CSV or XLSX, packed in ZIP if at all")),
    }
}

fn members<R: Read + Seek>(
    archive: &ZipArchive<R>,
    pattern: &FilePattern,
    dialect: &Dialect,
) -> Result<Vec<Result<Member>>> {
    let (mut entries, mut doubts) = (Vec::new(), BTreeMap::new());
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(damaged)?;
        let (path, doubt) = archive::path(entry.name_raw(), dialect.zip_encoding);
        doubts.extend(doubt.map(|doubt| (index, doubt)));
        let is_absolute = path.starts_with('/') || path.get(1..2) == Some(":");
        if is_absolute || entry.is_symlink() || path.split('/').any(|part| part == "..") {
            return Err(bad_file(format!("{path:?} leads out of the archive's folder")));
        }
        let written = entry.last_modified().map(|at| (at.datepart(), at.timepart()));
        entries.push((written, path, index, fingerprint(entry.crc32(), entry.size())));
    }
    entries.sort();
    let (mut members, mut wrong) = (Vec::new(), Vec::new());
    for (written, path, index, fingerprint) in entries {
        let name = path.rsplit('/').next().unwrap_or(&path);
        // A misread name may match no pattern.
        let doubt = doubts.remove(&index).filter(|_| is_wanted(name, &FilePattern::default()));
        match doubt.map_or_else(|| identify(name, pattern), Err) {
            Ok(None) => {}
            Ok(Some((format, slot))) => {
                members.push(Member {
                    path: Some(path),
                    slot,
                    fingerprint,
                    written,
                    format,
                    index,
                });
            }
            Err(error) => wrong.push(Err(error.within(path))),
        }
    }
    Ok(one_for_each_slot(members).chain(wrong).collect())
}

/// Takes members oldest first, and gives the last for each slot. Whole tables come before their days.
pub(crate) fn one_for_each_slot(
    members: impl IntoIterator<Item = Member>,
) -> impl Iterator<Item = Result<Member>> {
    let mut slots = BTreeMap::<_, Vec<Member>>::new();
    for member in members {
        slots.entry((member.slot.day, fold(&member.slot.table))).or_default().push(member);
    }
    slots.into_values().filter_map(newest)
}

/// Of members for one slot, oldest first. In different folders they may be parts, not versions.
fn newest(mut rivals: Vec<Member>) -> Option<Result<Member>> {
    let newest = rivals.pop()?;
    let path = newest.path.as_deref().unwrap_or_default();
    for rival in rivals.iter().filter(|rival| rival.fingerprint != newest.fingerprint) {
        let other = rival.path.as_deref().unwrap_or_default();
        if other.rsplit_once('/').map(|split| split.0) != path.rsplit_once('/').map(|split| split.0)
        {
            let error = bad_file(format!("{other} and {path} would replace each other's rows"));
            return Some(Err(error.with_remedy("Join them, or give them different names")));
        }
        tracing::warn!("{other} is left out: {path} replaces the same rows");
    }
    Some(Ok(newest))
}

fn checksum(file: &File) -> io::Result<String> {
    let (mut reader, mut crc) = (BufReader::with_capacity(1 << 16, file), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = reader.fill_buf()? {
        crc.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(fingerprint(crc.finalize(), file.metadata()?.len()))
}

/// What an archive knows of a member without unpacking it.
fn fingerprint(crc32: u32, size: u64) -> String {
    format!("{crc32:08x}:{size}")
}
