//! Cases of C++ that runs on an arena, for every kind of type and attribute. Each is written once, for
//! any [`Place`](place::Place), and runs when [`type_cases!`](crate::type_cases) lists it.

#![allow(clippy::type_complexity, reason = "deep nesting is what is tested")]

pub mod attributes;
pub mod existing;
#[cfg(any(feature = "half", feature = "glam"))]
pub mod foreign;
pub mod generics;
pub mod guards;
pub mod invalid;
pub mod keyed;
pub mod place;
pub mod recursion;
pub mod shapes;
pub mod standard;
pub mod text;

/// Makes a test of each case, in the given place.
#[macro_export]
macro_rules! type_cases {
    ($place:ident) => {
        $crate::type_cases! { $place:
            attributes {
                types_variants_and_fields_can_be_renamed
                an_adapter_converts_both_ways_and_may_refuse
                a_pod_field_keeps_its_size_and_alignment
                align_rounds_up_the_start_of_every_row
                a_compact_row_takes_eight_bytes_and_survives_a_copy
                lengths_go_where_they_are_told
                bare_pointers_keep_their_lengths_when_swapped_or_cleared
            }
            foreign {
                #[cfg(feature = "half")] halves_convert_to_float_in_cpp
                #[cfg(feature = "glam")] glam_types_are_cudas_vectors
            }
            generics {
                instances_with_one_layout_are_one_cpp_type
                associated_types_are_bounded_in_place_of_their_parameter
            }
            guards {
                an_overrun_is_reported_with_its_row
                writing_inside_a_row_and_shortening_one_break_no_guard
                without_guards_an_overrun_lands_in_the_next_row
            }
            invalid {
                each_invalid_value_is_an_error_with_its_path_and_index
                a_row_in_another_pool_is_refused
                a_cycle_is_refused
                rows_may_be_shortened_reordered_or_zeroed_and_what_is_cut_off_is_not_read
            }
            keyed {
                maps_and_sets_are_searched_and_their_values_changed
                keys_of_every_kind_are_found
                keys_out_of_order_or_doubled_are_an_error
            }
            standard {
                standard_types_are_plain_in_cpp
                a_zero_non_zero_or_a_second_of_nanoseconds_is_invalid
            }
            recursion {
                recursive_types_need_no_attribute_in_rust_or_cpp
                a_type_may_hold_itself_through_any_wrapper
            }
            shapes {
                scalars_keep_their_extremes
                containers_nest_and_can_be_changed
                types_of_size_zero_take_no_room_but_keep_their_counts
                fields_lie_in_declaration_order_with_zero_padding
                tags_have_the_same_values_and_widths_on_both_sides
                cpp_reads_and_changes_variants
                none_differs_from_an_empty_row
                an_aligned_pair_reads_as_double2_after_any_number_of_bytes
                alignment_above_that_of_a_pool_moves_the_base
                rows_two_structs_deep_hold_no_host_address
            }
            text {
                strings_compare_as_they_do_in_rust
            }
        }
    };
    ($place:ident: $($module:ident { $($(#[$only:meta])? $case:ident)+ })+) => {$(
        mod $module {$(
            $(#[$only])?
            #[test]
            fn $case() {
                $crate::types::$module::$case::<super::$place>();
            }
        )+}
    )+};
}
