//! Row operations on the host, against plain Rust.

use cunest::Host;
use cunest_test_support::rows::{Bench, elements, errors, numbers};

fn host() -> Bench<Host> {
    Bench::new(Host::new())
}

#[test]
fn numbers_of_every_type_are_added_and_ordered() {
    macro_rules! check {
        ($($ty:ty),+) => {$(numbers::arithmetic_and_order_agree::<$ty, _>(&host(), 1);)+};
    }
    check!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
    #[cfg(feature = "half")]
    check!(half::f16, half::bf16);
}

#[test]
fn rows_are_scanned_sorted_filtered_and_padded() {
    numbers::the_rest_agree::<u8, _>(&host(), 1);
    numbers::the_rest_agree::<i128, _>(&host(), 2);
    numbers::the_rest_agree::<f32, _>(&host(), 3);
    numbers::a_sort_keeps_the_bits_of_every_nan(&host());
}

#[test]
fn softmax() {
    numbers::softmax_agrees::<f32, _>(&host(), 1e-6);
    #[cfg(feature = "half")]
    numbers::softmax_agrees::<half::f16, _>(&host(), 1e-3);
}

#[test]
fn elements_move_whole_from_rows_of_every_form() {
    elements::rows_of_every_form_agree(&host());
    elements::elements_move_with_their_rows(&host());
    elements::groups_of_any_size_are_stable(&host());
    elements::keys_of_any_width_are_grouped(&host());
    elements::many_rows_agree_before_and_after_a_patch(&host());
    elements::no_rows_and_empty_rows_give_empty_results(&host());
}

#[test]
fn mistakes_are_errors() {
    errors::indices_keys_and_shapes_are_checked(&host());
    errors::types_paths_and_sizes_are_checked(&host());
}
