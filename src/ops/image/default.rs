//! The value of a `#[layout(default)]` field that an image lacks.

use super::encode::body_of;
use crate::arena::Arena;
use crate::error::Result;
use crate::layout::DeviceLayout;
use crate::memory::Host;

/// The bytes that `value` has in a body, which are the same for every form of descriptor.
pub fn body_of_default<W: DeviceLayout>(value: W) -> Result<Vec<u8>> {
    body_of(Arena::<W, Host>::build(Host::new(), &value)?.raw.snapshot()?.bytes())
}
