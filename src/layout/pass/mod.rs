//! What the measuring, writing and reading passes hand to a type's code.
//!
//! None of these can be made outside the crate, so the hidden methods that take them cannot be
//! called there.

#[allow(missing_docs, reason = "only derived code sees it")]
pub mod apart;
mod arena_bytes;
mod copy;
mod gathered;
mod heap_growth;
mod masked;
mod measure;
mod packer;
mod padding;
mod parcel;
mod quick_count;
mod read;
mod subtrees;
mod trail;
mod trees;
mod values;
mod write;
mod write_cursor;

pub(crate) use arena_bytes::{ArenaBytes, Extent};
pub use arena_bytes::{Fallible, ReadCursor, Row};
pub use copy::Reach;
pub(crate) use copy::{
    HUGE_PAGE, copy_bytes, copy_in_parallel, fault_in, finish_streaming, prefetch,
};
pub(crate) use gathered::{Collection, Item, RootCollection};
pub use measure::Measure;
pub(crate) use measure::{Count, Elements, SplitRow, Splits, visits_for};
pub(crate) use padding::{GUARD_BYTE, Padding};
pub(crate) use parcel::Packed;
pub(crate) use parcel::{Addressed, PARCEL_BASE, Parcel, Tops};
pub use parcel::{Items, Packer};
pub(crate) use trail::Trail;
pub(crate) use values::{RootRow, Values};
pub(crate) use write::PlacedRow;
pub use write::Writer;
pub use write_cursor::WriteCursor;
