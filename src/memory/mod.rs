//! The kinds of memory, staging, and ordering across streams.

mod block;
mod captures;
mod card;
mod current;
mod driver;
mod fence;
mod footprint;
mod graph;
mod graph_check;
#[cfg(feature = "dlpack")]
mod handover;
mod heap;
mod host_buffer;
mod kinds;
mod lend;
mod lock;
mod mailbox;
mod managed;
mod options;
mod order;
mod overwrite;
mod per_context;
mod pool;
mod scatter;
mod sinks;
mod slot;
mod staging;
mod transfer;
mod upload;
mod uses;
mod waves;

pub(crate) use block::Block;
pub use card::open_gpu;
pub(crate) use current::{Current, KeptStream};
pub(crate) use driver::{Bound, Gpu, call, driver_error};
pub use footprint::Footprint;
pub(crate) use graph::{Recording, Replayable};
pub(crate) use graph_check::Region;
pub use heap::Stats;
pub(crate) use heap::{Heap, Kind};
pub(crate) use host_buffer::HostBuffer;
#[cfg(feature = "arrow")]
pub(crate) use host_buffer::zeroed_vec;
pub use kinds::{Device, GpuMemory, Host, HostVisible, Managed, Memory, Pinned, Stream};
pub(crate) use lend::borrow_on;
#[cfg(any(feature = "dlpack", feature = "nccl"))]
pub(crate) use lend::wait_for;
pub(crate) use lock::lock;
pub(crate) use mailbox::Mailbox;
pub(crate) use managed::Hint;
pub use options::{Fill, Options};
pub(crate) use order::Access;
pub(crate) use scatter::Scatter;
pub(crate) use uses::{GpuUse, HostUse};
pub(crate) use waves::WaveCopy;
#[cfg(feature = "dlpack")]
pub(crate) use {driver::refuse_per_thread, lend::is_capturing};
