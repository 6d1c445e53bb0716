//! Deep copies: to another allocation, another kind of memory, another card or another process.

mod deep;
pub(super) mod manifest;
