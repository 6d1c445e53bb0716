//! Loads and migrates forged images of types that hold every kind of type. From the repository's root:
//!
//! ```console
//! mkdir -p fuzz/corpus/load && cp tests/image/*.cunest fuzz/corpus/load/
//! cargo +nightly fuzz run load -- -max_total_time=600 -timeout=5 -malloc_limit_mb=64
//! ```

#![no_main]

use cunest_test_support::forge;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = forge::read_every_way(bytes);
    let mut image = bytes.to_vec();
    forge::repair(&mut image);
    let _ = forge::read_every_way(&image);
});
