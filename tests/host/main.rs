//! Arenas and scratch in `Host` memory, which needs no GPU and no driver.

#[path = "../model/mod.rs"]
mod model;

mod cxx;
mod errors;
mod layout;
mod reading;
mod scratch;
mod traits;

use std::alloc::{GlobalAlloc, Layout, System};

use cunest::DeviceLayout;

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct A {
    id: u32,
    b: Vec<B>,
}

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct B {
    something: i32,
}

/// Rows of these lengths, whose values count up from 0.
fn rows(lengths: &[i32]) -> Vec<A> {
    let row = |(&len, id)| A { id, b: (0..len).map(|something| B { something }).collect() };
    lengths.iter().zip(1..).map(row).collect()
}

/// Fresh pages are zero, which would hide a byte that a build forgot.
struct Junk;

#[global_allocator]
static ALLOCATOR: Junk = Junk;

// SAFETY: it is the system's allocator, and writes only inside what that returns.
unsafe impl GlobalAlloc for Junk {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise, and the fill stays inside the new memory.
        unsafe {
            let start = System.alloc(layout);
            if !start.is_null() {
                start.write_bytes(0xFF, layout.size());
            }
            start
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}
