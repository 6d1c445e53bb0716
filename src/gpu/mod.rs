//! All of the library's own work on a GPU, behind safe calls.
//!
//! A [`Scope`] orders memory for one stream, and lends it as [`Span`]s. Everything else here is made
//! from spans, and keeps them, so a kernel's parameters can name only memory that is ordered for it.

mod compact;
mod csr;
mod holdings;
mod library;
mod list;
mod live_rows;
mod packet;
mod params;
mod piece_list;
mod pieces;
mod place;
mod pools;
mod relocate;
mod row_kernel;
mod rows;
mod scan;
mod scatter;
mod scope;
mod span;
mod strided;
mod walk;

pub(crate) use compact::Compaction;
pub(crate) use csr::{DeviceArray, Offsets, Verdict};
pub(crate) use holdings::{Holding, Holdings};
pub use library::preload_kernels;
pub(crate) use params::{Appender, PoolRoom, Traversal};
pub(crate) use piece_list::{Copies, Piece, PieceList};
pub(crate) use pieces::Delivery;
pub(crate) use place::{Lengths, Placing};
pub(crate) use pools::Pools;
pub(crate) use relocate::Relocation;
pub(crate) use rows::{MOST_ITEMS, Reduction, RowInput, RowOperation, RowWork};
pub(crate) use scan::{Level, Tiles};
pub(crate) use scatter::ScatterKernel;
pub use scope::Scope;
pub(crate) use scope::Temporaries;
pub(crate) use span::Span;
pub(crate) use strided::Column;
