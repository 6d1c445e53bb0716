//! An arena's bytes, while another library may use them.

use cudarc::driver::CudaStream;

use super::known::Writes;
use super::raw::RawArena;
use crate::error::Result;

impl RawArena {
    /// The root's address for `stream`, or else for the host, which then comes after all work.
    pub fn hand_over(&self, stream: Option<&CudaStream>) -> Result<u64> {
        Ok(self.block.hand_over(stream)? + self.contents()?.shift as u64)
    }

    /// For when no other library has it any more. They may have written any of its numbers.
    pub fn take_back(&mut self) {
        self.declare(Writes::RootValues);
        self.doubt_keys();
    }
}
