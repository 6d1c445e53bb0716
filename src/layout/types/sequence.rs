//! What `Vec<T>`, `Box<[T]>` and strings have in common: each is read from a row, and viewed as one.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::sync::Arc;

use crate::layout::pass::{Fallible, Reach, Row, prefetch};
use crate::layout::view::{SliceView, SliceViewMut};
use crate::layout::{DeviceLayout, order};

const LINE_BYTES: usize = 64;
/// The processor fetches the rest of a longer row by itself.
const MOST_PREFETCHED_BYTES: usize = 768;

/// An owner of a slice or of a `str`, which is laid out as a row.
#[allow(
    missing_docs,
    clippy::missing_safety_doc,
    reason = "each item mirrors one of `DeviceLayout`"
)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Vec`, a `String` or an owner of a slice",
    note = "maps, sets and queues take no columns of rows; build them from values, or use a `Vec`"
)]
pub trait Sequence: Sized + Send + Sync + 'static {
    type Item: DeviceLayout;
    type RowView<'a>: Copy;
    type RowViewMut<'a>;
    const TEXT: bool;

    fn items(&self) -> &[Self::Item];
    fn order(&self, other: &Self) -> Ordering;
    fn read(row: Row<'_>) -> Fallible<Self>;
    fn read_into(&mut self, row: Row<'_>) -> Fallible<()> {
        Self::read(row).map(|sequence| *self = sequence)
    }
    fn view(row: Row<'_>) -> Self::RowView<'_>;
    unsafe fn view_mut(row: Row<'_>) -> Self::RowViewMut<'_>;
}

macro_rules! slice_items {
    () => {
        type Item = T;
        type RowView<'a> = SliceView<'a, T>;
        type RowViewMut<'a> = SliceViewMut<'a, T>;
        const TEXT: bool = false;

        #[inline(always)]
        fn items(&self) -> &[T] {
            self
        }

        #[inline]
        fn order(&self, other: &Self) -> Ordering {
            order::of_slices::<T>(self, other)
        }

        #[inline]
        fn view(row: Row<'_>) -> SliceView<'_, T> {
            SliceView::new(row.first, row.len, T::SHAPE.stride())
        }

        #[inline]
        unsafe fn view_mut(row: Row<'_>) -> SliceViewMut<'_, T> {
            // SAFETY: the caller's promise covers every element.
            unsafe { SliceViewMut::new(Self::view(row)) }
        }
    };
}

impl<T: DeviceLayout> Sequence for Vec<T> {
    slice_items!();

    #[inline]
    fn read(row: Row<'_>) -> Fallible<Self> {
        if row.tops_a_tree::<T>() {
            return row.as_tree::<T, _>(|arena| Self::read(row.within(arena)));
        }
        row.read()
    }

    #[inline]
    fn read_into(&mut self, row: Row<'_>) -> Fallible<()> {
        row.read_into(self)
    }
}

impl<T: DeviceLayout> Sequence for Box<[T]> {
    slice_items!();

    fn read(row: Row<'_>) -> Fallible<Self> {
        <Vec<T>>::read(row).map(Vec::into_boxed_slice)
    }

    fn read_into(&mut self, row: Row<'_>) -> Fallible<()> {
        let mut elements: Vec<T> = std::mem::take(self).into_vec();
        let outcome: Fallible<()> = row.read_into(&mut elements);
        *self = elements.into_boxed_slice();
        outcome
    }
}

impl<T: DeviceLayout> Sequence for Arc<[T]> {
    slice_items!();

    fn read(row: Row<'_>) -> Fallible<Self> {
        <Vec<T>>::read(row).map(Self::from)
    }
}

impl<T: DeviceLayout + Clone> Sequence for Cow<'static, [T]> {
    slice_items!();

    fn read(row: Row<'_>) -> Fallible<Self> {
        <Vec<T>>::read(row).map(Cow::Owned)
    }
}

macro_rules! text_items {
    () => {
        type Item = u8;
        type RowView<'a> = &'a str;
        type RowViewMut<'a> = &'a mut str;
        const TEXT: bool = true;

        #[inline(always)]
        fn items(&self) -> &[u8] {
            self.as_bytes()
        }

        #[inline]
        fn order(&self, other: &Self) -> Ordering {
            self.as_bytes().cmp(other.as_bytes())
        }

        #[inline]
        fn read(row: Row<'_>) -> Fallible<Self> {
            Ok(Self::view(row).to_owned().into())
        }

        #[inline]
        fn view(row: Row<'_>) -> &str {
            str::from_utf8(row.first.arena.bytes(row.first.offset, row.len))
                .expect("the arena changed after it was checked")
        }

        unsafe fn view_mut(row: Row<'_>) -> &mut str {
            // SAFETY: the caller vouches that the row is not shared.
            str::from_utf8_mut(unsafe { &mut *row.first.pointer(row.len) })
                .expect("the arena changed after it was checked")
        }
    };
}

impl Sequence for String {
    text_items!();

    #[inline]
    fn read_into(&mut self, row: Row<'_>) -> Fallible<()> {
        Self::view(row).clone_into(self);
        Ok(())
    }
}

impl Sequence for Box<str> {
    text_items!();
}

impl Sequence for Arc<str> {
    text_items!();
}

impl Sequence for Cow<'static, str> {
    text_items!();
}

#[inline(always)]
pub(super) fn prefetch_row<T: DeviceLayout>(row: &[T], reach: Reach) {
    // An empty `Vec` points at an unmapped page, and a prefetch of that walks the page table.
    let first: *const u8 =
        select_unpredictable(row.is_empty(), &raw const FIRST_OF_NOTHING, row.as_ptr().cast());
    let last: usize = size_of_val(row).saturating_sub(1);
    if T::SHAPE.child_pools > 0 {
        (0..last.min(MOST_PREFETCHED_BYTES))
            .step_by(LINE_BYTES)
            .for_each(|at| prefetch(first.wrapping_add(at)));
        prefetch(first.wrapping_add(last.min(MOST_PREFETCHED_BYTES)));
    } else if reach == Reach::Everything {
        // A masked copy waits for both lines, whatever its mask.
        prefetch(first);
        prefetch(first.wrapping_add(LINE_BYTES - 1));
    }
}

static FIRST_OF_NOTHING: u8 = 0;
