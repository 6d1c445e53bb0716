//! What ranks tell each other before they move an arena. Its size is fixed, so it always arrives.

use crate::error::{Error, ErrorKind, Result};
use crate::schema::Schema;

/// The last byte numbers the protocol, which a release may change.
const MAGIC: u64 = u64::from_le_bytes(*b"CUNESTN1");
/// The magic number, the call, its root, whether it has failed, and the fingerprint.
const FRONT_WORDS: usize = 6;
const FRONT_BYTES: usize = 8 * FRONT_WORDS;
pub(super) const NOTE_BYTES: usize = 512;

/// Its front, and then the name of a type or the text of an error.
pub(super) type Note = [u8; NOTE_BYTES];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Call {
    Send,
    Receive,
    Broadcast(usize),
    Scatter(usize),
    Gather(usize),
}

impl Call {
    fn words(self) -> [u64; 2] {
        match self {
            Self::Send => [0, 0],
            Self::Receive => [1, 0],
            Self::Broadcast(root) => [2, root as u64],
            Self::Scatter(root) => [3, root as u64],
            Self::Gather(root) => [4, root as u64],
        }
    }
}

fn describe([call, root]: [u64; 2]) -> String {
    match call {
        0 => "`send`".to_owned(),
        1 => "`receive`".to_owned(),
        2 => format!("`broadcast` from rank {root}"),
        3 => format!("`scatter` from rank {root}"),
        _ => format!("`gather` to rank {root}"),
    }
}

/// Says that this rank is in `call` with a type, or else why it cannot go on.
pub(super) fn write(call: Call, state: Result<&Schema, &Error>) -> Note {
    let ([low, high], text): ([u64; 2], String) = match state {
        Ok(schema) => (bytemuck::cast(schema.fingerprint), schema.root_name().to_string()),
        Err(error) => ([0; 2], error.to_string()),
    };
    let [call, root]: [u64; 2] = call.words();
    let front: [u64; FRONT_WORDS] = [MAGIC, call, root, state.is_err().into(), low, high];
    let (mut note, len): (Note, usize) =
        ([0; NOTE_BYTES], text.len().min(NOTE_BYTES - FRONT_BYTES));
    note[..FRONT_BYTES].copy_from_slice(bytemuck::cast_slice(&front));
    note[FRONT_BYTES..][..len].copy_from_slice(&text.as_bytes()[..len]);
    note
}

/// Refuses a note from `rank` unless that is in `call` with the same type, and can go on.
pub(super) fn check(note: &[u8], rank: usize, call: Call, schema: &Schema) -> Result<()> {
    let (front, text): (&[u8], &[u8]) = note.split_at(FRONT_BYTES);
    let [magic, theirs, root, has_failed, low, high]: [u64; FRONT_WORDS] =
        bytemuck::pod_read_unaligned(front);
    let (text, found): (_, u128) = (String::from_utf8_lossy(text), bytemuck::cast([low, high]));
    let text: &str = text.trim_end_matches('\0');
    let mismatch = |reason: String| Err(Error::refused(ErrorKind::Mismatch, reason));
    if magic != MAGIC {
        mismatch(format!("rank {rank} sent something else than this release of cunest does"))
    } else if has_failed != 0 {
        Err(Error::refused(ErrorKind::Peer, format!("rank {rank} has failed: {text}")))
    } else if [theirs, root] != call.words() {
        let (theirs, needed) = (describe([theirs, root]), describe(call.words()));
        mismatch(format!("rank {rank} called {theirs}, where this rank needs it to call {needed}"))
    } else if found != schema.fingerprint {
        let root: String = schema.root_name().to_string();
        let theirs: String =
            if text == root { "another definition of it".to_owned() } else { format!("`{text}`") };
        let reason: Option<String> =
            Some(format!("this rank has `{root}`, and rank {rank} has {theirs}"));
        Err(Error::OtherType { root, expected: schema.fingerprint, found, reason })
    } else {
        Ok(())
    }
}
