//! A type's description at run time: its graph of types, its pools and its fingerprint.

#![forbid(unsafe_code)]

mod description;
mod fingerprint;
mod form;
mod lengths;
mod limit;
mod path;
mod pools;
mod route;
mod scalar;
mod search;
mod shape;
mod stack;
mod tree;
mod types;
mod way;

pub use description::Schema;
pub use form::Form;
pub(crate) use form::{
    DescriptorBits, LENGTH_ENTRY_BYTES, find_entry, find_length, length_entry, move_address,
};
pub use limit::Limit;
pub use path::Step;
pub(crate) use path::Target;
pub(crate) use pools::{MAX_POOLS, POOL_ALIGN, Pool, Role};
pub(crate) use route::{Route, Turn};
pub use scalar::Scalar;
pub(crate) use search::Search;
pub use shape::{Composite, Composition, FieldPlace, NthPlace, Placed, Shape};
pub(crate) use stack::{MAX_DEPTH, with_room_to_compare};
pub(crate) use tree::{ElementTree, Segment, SegmentKind, check_bool, check_char, find_variant};
pub use types::{Field, Keyed, Kind, Name, Registry, TypeIndex, Variant, Wrapper};
pub(crate) use types::{MakeDefault, Type};
pub(crate) use way::{Hop, Way};
