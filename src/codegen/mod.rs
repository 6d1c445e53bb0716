//! The C++ side: headers, the device library, and compiling and loading kernels.

mod c_library;
mod cpp_type;
mod definition;
mod header;
mod key_order;
mod lexing;
mod macros;
mod module;
mod names;
mod nvrtc;
mod options;
mod program;
mod remedies;
mod scan;
mod spelling;
mod stand_ins;
mod symbols;
mod toolkit;
mod unit;

pub(crate) use cpp_type::{CppType, Layer};
pub use header::{Header, cuda_header, cuda_type};
pub use module::{Module, compile};
pub use program::Program;
