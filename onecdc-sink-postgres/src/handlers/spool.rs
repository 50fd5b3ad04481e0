//! A queue of byte strings whose sender never waits: what is not taken in time goes to a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use onecdc_core::{Error, Kind, Result};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

const PIECES_IN_MEMORY: usize = 3;

pub(super) fn channel() -> (Sender, Receiver) {
    let (pieces, queue) = mpsc::unbounded_channel();
    let (counter, taken) = watch::channel(0);
    (Sender { pieces, taken, sent: 0, file: None }, Receiver { queue, taken: counter })
}

pub(super) struct Sender {
    pieces: mpsc::UnboundedSender<Piece>,
    taken: watch::Receiver<usize>,
    sent: usize,
    file: Option<Arc<Mutex<File>>>,
}

pub(super) struct Receiver {
    queue: mpsc::UnboundedReceiver<Piece>,
    taken: watch::Sender<usize>,
}

pub(super) enum Piece {
    InMemory(Vec<u8>),
    InFile { file: Arc<Mutex<File>>, start: u64, length: usize },
}

impl Sender {
    /// Fails once the receiver is gone.
    pub(super) async fn send(&mut self, bytes: Vec<u8>) -> Result<()> {
        let piece = if self.sent - *self.taken.borrow() < PIECES_IN_MEMORY {
            Piece::InMemory(bytes)
        } else {
            let file = match &self.file {
                Some(file) => file.clone(),
                None => self
                    .file
                    .insert(Arc::new(tempfile::tempfile().map_err(explain)?.into()))
                    .clone(),
            };
            let append = move || {
                let mut locked = file.lock();
                let start = locked.seek(SeekFrom::End(0))?;
                locked.write_all(&bytes)?;
                Ok(Piece::InFile { file: file.clone(), start, length: bytes.len() })
            };
            let appended = tokio::task::spawn_blocking(append).await;
            appended.map_err(|_| Error::stopped())?.map_err(explain)?
        };
        self.sent += 1;
        self.pieces.send(piece).map_err(|_| Error::stopped())
    }

    /// Waits until the receiver has nearly caught up, and lets go of the file.
    pub(super) async fn drain(&mut self) -> Result<()> {
        self.file = None;
        let caught_up = self.taken.wait_for(|taken| self.sent - taken < PIECES_IN_MEMORY);
        caught_up.await.map(drop).map_err(|_| Error::stopped())
    }
}

impl Receiver {
    pub(super) async fn receive(&mut self) -> Option<Piece> {
        let piece = self.queue.recv().await?;
        self.taken.send_modify(|taken| *taken += 1);
        Some(piece)
    }
}

impl Piece {
    /// May block.
    pub(super) fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Self::InMemory(bytes) => Ok(bytes),
            Self::InFile { file, start, length } => {
                let (mut file, mut bytes) = (file.lock(), vec![0; length]);
                file.seek(SeekFrom::Start(start)).map_err(explain)?;
                file.read_exact(&mut bytes).map_err(explain)?;
                Ok(bytes)
            }
        }
    }
}

fn explain(error: io::Error) -> Error {
    Error::new(Kind::Unavailable, format!("cannot keep changed rows in a temporary file: {error}"))
        .with_remedy("Free some space there, or point TMPDIR at another folder")
}
