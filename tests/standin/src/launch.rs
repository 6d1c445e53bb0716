//! What a kernel closure sees.

use std::cell::{Cell, RefCell};

use crate::driver::{Driver, Invocation, Place, Running};

/// A type that a kernel can read from bytes and write as bytes.
///
/// # Safety
/// The type has no padding, and every bit pattern is valid for it.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($type:ty)*) => {$(
        // SAFETY: a number has no padding and no invalid value.
        unsafe impl Plain for $type {}
    )*};
}
plain!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

// SAFETY: an array adds no padding to its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// One running kernel. Its first bad access is a violation; bad reads give zeros and bad writes are
/// dropped.
pub struct Launch<'a> {
    driver: RefCell<&'a mut Driver>,
    running: Running,
    invocation: &'a Invocation,
    reported: Cell<bool>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(
        driver: &'a mut Driver,
        running: Running,
        invocation: &'a Invocation,
    ) -> Self {
        Self { driver: RefCell::new(driver), running, invocation, reported: Cell::new(false) }
    }

    /// Blocks in the grid.
    pub fn grid_dim(&self) -> (u32, u32, u32) {
        self.invocation.grid
    }

    /// Threads in a block.
    pub fn block_dim(&self) -> (u32, u32, u32) {
        self.invocation.block
    }

    /// Dynamic shared memory for each block.
    pub fn shared_mem_bytes(&self) -> u32 {
        self.invocation.shared_bytes
    }

    /// A parameter as it was at launch. `T` must have the declared size.
    pub fn param<T: Plain>(&self, index: usize) -> T {
        from_bytes(self.param_bytes(index))
    }

    /// The bytes of a parameter as they were at launch.
    pub fn param_bytes(&self, index: usize) -> &[u8] {
        &self.invocation.params[index]
    }

    /// Reads a value at an aligned device address.
    pub fn read<T: Plain>(&self, address: u64) -> T {
        self.check_alignment::<T>(address);
        from_bytes(&self.read_bytes(address, size_of::<T>()))
    }

    /// Writes a value at an aligned device address.
    pub fn write<T: Plain>(&self, address: u64, value: T) {
        self.check_alignment::<T>(address);
        // SAFETY: a `Plain` value has no padding, so all of its bytes are defined.
        let bytes =
            unsafe { std::slice::from_raw_parts((&raw const value).cast(), size_of::<T>()) };
        self.write_bytes(address, bytes);
    }

    /// Reads `len` bytes at a device address.
    pub fn read_bytes(&self, address: u64, len: usize) -> Vec<u8> {
        match self.locate(address, len) {
            Some(place) => self.driver.borrow_mut().read(place, len),
            // The length may itself be junk, and a failed allocation would abort the process.
            None => vec![0; len.min(1 << 20)],
        }
    }

    /// Writes bytes at a device address.
    pub fn write_bytes(&self, address: u64, bytes: &[u8]) {
        if let Some(place) = self.locate(address, bytes.len()) {
            self.driver.borrow_mut().write(place, bytes);
        }
    }

    fn locate(&self, address: u64, len: usize) -> Option<Place> {
        if len == 0 {
            return None;
        }
        let place = self.driver.borrow().kernel_access(self.running, address, len);
        place
            .map_err(|problem| {
                self.report(format!("touched {len} bytes at {address:#x}: {problem}"))
            })
            .ok()
    }

    fn check_alignment<T>(&self, address: u64) {
        let align = align_of::<T>();
        if !address.is_multiple_of(align as u64) {
            self.report(format!("touched {address:#x}: misaligned for {align}"));
        }
    }

    pub(crate) fn report(&self, problem: String) {
        if !self.reported.replace(true) {
            let message = format!("{} {problem}", self.invocation.kernel.name);
            self.driver.borrow_mut().record_violation(self.running.device, message);
        }
    }
}

fn from_bytes<T: Plain>(bytes: &[u8]) -> T {
    assert_eq!(bytes.len(), size_of::<T>(), "the size of the type asked for");
    // SAFETY: the length is right, and any bytes are a valid `Plain` value.
    unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
}
