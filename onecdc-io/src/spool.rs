//! Bytes on their way, readable from their start while the rest still arrives.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use futures::stream::{self, Stream};
use onecdc_core::{Error, Kind, Result};
use parking_lot::{Condvar, Mutex};
use tempfile::SpooledTempFile;
use tokio::task::spawn_blocking;

/// Less, such as the empty packet of a quiet base, never touches the disk.
const IN_MEMORY_BYTES: usize = 64 * 1024;
const CHUNK_BYTES: u64 = 512 * 1024;

/// Its file has no name, so the system frees it even if the process is killed. Clones share it.
#[derive(Clone)]
pub struct Spool(Arc<(Mutex<State>, Condvar)>);

struct State {
    file: SpooledTempFile,
    size: u64,
    end: Option<Result<()>>,
}

struct Reader {
    spool: Spool,
    offset: u64,
}

impl Spool {
    /// An empty one, whose file will be in `folder`.
    pub fn new(folder: &Path) -> Self {
        Self::with_memory(IN_MEMORY_BYTES, folder)
    }

    /// Likewise, but it has no file until it is larger than `bytes`.
    pub fn with_memory(bytes: usize, folder: &Path) -> Self {
        let file = tempfile::spooled_tempfile_in(bytes, folder);
        Self(Arc::new((Mutex::new(State { file, size: 0, end: None }), Condvar::new())))
    }

    /// Adds bytes, and gives their offset. It may block.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let mut state = self.0.0.lock();
        let offset = state.file.seek(SeekFrom::End(0)).map_err(no_room)?;
        state.file.write_all(bytes).map_err(no_room)?;
        state.size += bytes.len() as u64;
        self.0.1.notify_all();
        Ok(offset)
    }

    /// Likewise, on another thread.
    pub async fn push(&self, bytes: impl AsRef<[u8]> + Send + 'static) -> Result<u64> {
        let spool = self.clone();
        spawn_blocking(move || spool.append(bytes.as_ref())).await.map_err(|_| Error::stopped())?
    }

    /// Says that nothing more comes, and why. Only the first call counts.
    pub fn close(&self, end: Result<()>) {
        self.0.0.lock().end.get_or_insert(end);
        self.0.1.notify_all();
    }

    /// Blocks where it catches up with the writer, until that closes. Its errors wrap an [`Error`].
    pub fn reader(&self) -> impl Read + Send + use<> {
        Reader { spool: self.clone(), offset: 0 }
    }

    /// Up to `most` of the bytes that it has from `offset` on. It may block.
    pub fn read_at(&self, offset: u64, most: u64) -> Result<Vec<u8>> {
        let mut state = self.0.0.lock();
        let mut bytes = vec![0; state.size.saturating_sub(offset).min(most) as usize];
        state.file.seek(SeekFrom::Start(offset)).map_err(no_room)?;
        state.file.read_exact(&mut bytes).map_err(no_room)?;
        Ok(bytes)
    }

    /// All the bytes that it has, read on another thread.
    pub fn chunks(self) -> impl Stream<Item = Result<Vec<u8>>> + Send {
        stream::try_unfold(0, move |offset| {
            let spool = self.clone();
            async move {
                let read = spawn_blocking(move || spool.read_at(offset, CHUNK_BYTES));
                let chunk = read.await.map_err(|_| Error::stopped())??;
                let next = offset + chunk.len() as u64;
                Ok((next > offset).then_some((chunk, next)))
            }
        })
    }

    /// A file with no name in `folder`, for what must be read in any order.
    pub fn file(folder: &Path) -> Result<std::fs::File> {
        tempfile::tempfile_in(folder).map_err(no_room)
    }
}

fn no_room(error: io::Error) -> Error {
    Error::new(Kind::Unavailable, format!("cannot spool to disk: {error}"))
        .with_remedy("Free some space, or name another folder in `spool_dir`")
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_ahead = |state: &mut State| state.end.is_none() && state.size <= self.offset;
        let (state, changed) = &*self.spool.0;
        let mut state = state.lock();
        changed.wait_while(&mut state, is_ahead);
        if let Some(Err(error)) = &state.end {
            return Err(io::Error::other(error.clone()));
        }
        state.file.seek(SeekFrom::Start(self.offset))?;
        let count = state.file.read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}
