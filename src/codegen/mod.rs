//! The C++ side: headers, the device library, and compiling and loading kernels.

mod cpp_type;
mod definition;
mod header;
mod key_order;
mod module;
mod names;
mod nvrtc;
mod program;
mod scan;
mod spelling;
mod symbols;

pub(crate) use cpp_type::{CppType, Layer};
pub use header::{Header, cuda_header, cuda_type};
pub use module::{Module, compile};
pub use program::Program;
