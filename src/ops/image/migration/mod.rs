//! Reads the body of an image that another type saved.

mod conversion;
mod convert;
mod matching;
mod number;
mod resort;
mod skip;

pub(super) use conversion::Migration;
pub(super) use convert::{convert, measure};
pub(super) use matching::match_types;
pub(super) use resort::{may_reorder_keys, sorted_image};
