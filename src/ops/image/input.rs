//! Reads an image's body in chunks, and checks its checksum on the way.

use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use xxhash_rust::xxh3::Xxh3Default;

use super::file::io_error;
use crate::error::{Error, Result};
use crate::layout::pass::Fallible;

/// Small enough to stay in the cache between reading, hashing and decoding.
const CHUNK_BYTES: usize = 512 << 10;
const CHUNKS_AHEAD: usize = 4;
/// Room before each chunk for the end of the one before, so that no scalar is seen in two halves.
const CARRY_BYTES: usize = 16;

pub(super) trait Source: Read + Seek + Send {}

impl<S: Read + Seek + Send> Source for S {}

/// An image of known length that is read from its start.
pub(super) struct Reader<'s> {
    reader: &'s mut dyn Source,
    pub len: u64,
    position: u64,
    path: &'s Path,
    hasher: Xxh3Default,
}

impl<'s> Reader<'s> {
    pub fn new(reader: &'s mut dyn Source, len: u64, path: &'s Path) -> Self {
        Self { reader, len, position: 0, path, hasher: Xxh3Default::new() }
    }

    pub fn read(&mut self, mut bytes: &mut [u8]) -> Result<()> {
        while !bytes.is_empty() {
            match self.reader.read(bytes) {
                Ok(0) => return Err(Error::CutShort { len: self.position, needed: self.len }),
                Ok(count) => {
                    self.position += count as u64;
                    bytes = &mut bytes[count..];
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(io_error("read", self.path, error)),
            }
        }
        Ok(())
    }

    pub fn left(&self) -> usize {
        (self.len - self.position) as usize
    }

    /// Goes back to where so many bytes were [left](Self::left).
    pub fn go_back(&mut self, left: usize) -> Result<()> {
        (self.position, self.hasher) = (self.len - left as u64, Xxh3Default::new());
        let sought = self.reader.seek(SeekFrom::Start(self.position));
        sought.map(drop).map_err(|source| io_error("read", self.path, source))
    }

    /// Fills `chunk` from `CARRY_BYTES` on, unless the image has ended.
    fn next_chunk(&mut self, mut chunk: Vec<u8>) -> Result<Option<Vec<u8>>> {
        if self.left() == 0 {
            return Ok(None);
        }
        chunk.resize(CARRY_BYTES + self.left().min(CHUNK_BYTES), 0);
        self.read(&mut chunk[CARRY_BYTES..])?;
        self.hasher.update(&chunk[CARRY_BYTES..]);
        Ok(Some(chunk))
    }

    /// Lets `decode` read the rest. A wrong checksum outranks what it reports, since damage is the
    /// likelier cause of a bad value.
    pub fn stream<R>(
        &mut self,
        checksum: u64,
        decode: impl FnOnce(Input<'_>) -> Result<R>,
    ) -> Result<R> {
        let decoded: Result<R> = match self.left() > 2 * CHUNK_BYTES {
            true => self.decode_beside(decode)?,
            false => {
                let mut failure: Result<()> = Ok(());
                let decoded: Result<R> = decode(Input::new(&mut |chunk| {
                    self.next_chunk(chunk).map_err(|error| failure = Err(error)).ok()?
                }));
                failure.map(|()| decoded)?
            }
        };
        if let Err(Error::Driver { .. } | Error::OutOfMemory { .. }) = decoded {
            return decoded;
        }
        let mut chunk: Vec<u8> = Vec::new();
        while let Some(read) = self.next_chunk(chunk)? {
            chunk = read;
        }
        match self.hasher.digest() == checksum {
            true => decoded,
            false => Err(Error::altered("the body's checksum does not match")),
        }
    }

    /// Reads and hashes on a thread of its own, since it blocks. The outer error is the reader's.
    fn decode_beside<R>(
        &mut self,
        decode: impl FnOnce(Input<'_>) -> Result<R>,
    ) -> Result<Result<R>> {
        let path: &Path = self.path;
        thread::scope(|scope| {
            let (send_full, full) = mpsc::channel::<Vec<u8>>();
            let (send_spare, spare) = mpsc::channel::<Vec<u8>>();
            let read_all = move || -> Result<()> {
                for chunk in std::iter::repeat_n(Vec::new(), CHUNKS_AHEAD).chain(spare) {
                    let Some(chunk) = self.next_chunk(chunk)? else { break };
                    if send_full.send(chunk).is_err() {
                        break;
                    }
                }
                Ok(())
            };
            let reader = (thread::Builder::new().spawn_scoped(scope, read_all))
                .map_err(|source| io_error("start a thread to read", path, source))?;
            let decoded: Result<R> = decode(Input::new(&mut move |chunk| {
                // The reader has gone if it has read everything.
                let _ = send_spare.send(chunk);
                full.recv().ok()
            }));
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(decoded)
        })
    }
}

/// The body, as the decoder takes it.
pub(super) struct Input<'f> {
    chunk: Vec<u8>,
    at: usize,
    /// Swaps a used chunk for the next, if there is one.
    swap: &'f mut dyn FnMut(Vec<u8>) -> Option<Vec<u8>>,
}

impl<'f> Input<'f> {
    fn new(swap: &'f mut dyn FnMut(Vec<u8>) -> Option<Vec<u8>>) -> Self {
        Self { chunk: Vec::new(), at: 0, swap }
    }

    /// The bytes at hand: at least `least`, which is at most 16.
    #[inline(always)]
    pub fn peek(&mut self, least: usize) -> Fallible<&[u8]> {
        if self.chunk.len() - self.at < least {
            self.refill(least)?;
        }
        Ok(&self.chunk[self.at..])
    }

    /// Passes bytes that `peek` has shown.
    #[inline(always)]
    pub fn skip(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// The next `bytes`, which are at most 16.
    #[inline(always)]
    pub fn take(&mut self, bytes: usize) -> Fallible<&[u8]> {
        self.peek(bytes)?;
        self.at += bytes;
        Ok(&self.chunk[self.at - bytes..self.at])
    }

    /// Passes any number of bytes.
    #[inline]
    pub fn pass(&mut self, mut bytes: usize) -> Fallible<()> {
        while bytes > 0 {
            let now: usize = self.peek(1)?.len().min(bytes);
            self.skip(now);
            bytes -= now;
        }
        Ok(())
    }

    /// Swaps the bytes at hand for `chunk`, to be read from `at`, and gives the old position. A second
    /// call undoes that. In between, no more may be taken than `chunk` has.
    #[inline]
    pub fn exchange(&mut self, chunk: &mut Vec<u8>, at: usize) -> usize {
        std::mem::swap(&mut self.chunk, chunk);
        std::mem::replace(&mut self.at, at)
    }

    #[cold]
    fn refill(&mut self, least: usize) -> Fallible<()> {
        let carry: Vec<u8> = self.chunk[self.at..].to_vec();
        self.at = 0;
        if let Some(chunk) = (self.swap)(std::mem::take(&mut self.chunk)) {
            (self.chunk, self.at) = (chunk, CARRY_BYTES - carry.len());
            self.chunk[self.at..CARRY_BYTES].copy_from_slice(&carry);
        }
        match self.chunk.len() - self.at >= least {
            true => Ok(()),
            false => Err(Box::new(Error::altered("the body ends inside the value"))),
        }
    }
}
