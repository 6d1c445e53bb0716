//! Helps the allocator when many threads make small values at once.

/// glibc grows a thread's heap by one page for each system call, under a lock that all threads
/// share. A request just below its `mmap` threshold makes room for many rows in one call.
pub(super) fn grow_heap() {
    if cfg!(target_env = "gnu") {
        drop(std::hint::black_box(Vec::<u8>::with_capacity(120 << 10)));
    }
}
