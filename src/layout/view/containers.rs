//! The views of rows, arrays, boxes and enums with no fields.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::layout::DeviceLayout;
use crate::layout::pass::{ReadCursor, WriteCursor};
use crate::schema::Composite;

macro_rules! debug {
    ($($view:ident $(($label:literal, $($field:tt)+))?),+) => {$(
        impl<T> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($view))$(.field($label, &self.$($field)+))?.finish_non_exhaustive()
            }
        }
    )+};
}
pub(super) use debug;

/// The shared view of a `T`. It is `Copy`.
pub type View<'a, T> = <T as DeviceLayout>::View<'a>;
/// The mutable view of a `T`.
pub type ViewMut<'a, T> = <T as DeviceLayout>::ViewMut<'a>;

/// A subtype of `T` may have another layout.
type Invariant<T> = PhantomData<fn(T) -> T>;

/// A row or an array.
pub struct SliceView<'a, T> {
    pub(super) first: ReadCursor<'a>,
    pub(super) len: usize,
    /// An array's items may take no bytes, where a row's take one.
    stride: usize,
    element: Invariant<T>,
}

impl<'a, T: DeviceLayout> SliceView<'a, T> {
    pub(crate) fn new(first: ReadCursor<'a>, len: usize, stride: usize) -> Self {
        Self { first, len, stride, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The element at `index`, or `None` past the end.
    pub fn get(&self, index: usize) -> Option<View<'a, T>> {
        self.at(index).map(T::layout_view)
    }

    /// The elements as an ordinary slice, which indexing also gives.
    ///
    /// This does not compile unless `T` is plain: numbers, and arrays and structs of them that have
    /// no padding and that Rust lays out in declaration order, as `#[repr(C)]` makes sure.
    pub fn as_slice(&self) -> &'a [T] {
        // SAFETY: any bytes are a valid plain value, and they are borrowed for `'a`.
        unsafe { &*self.plain() }
    }

    fn plain(&self) -> *mut [T] {
        const {
            assert!(
                T::SHAPE.plain && (T::SHAPE.size == 0 || T::SHAPE.align >= align_of::<T>()),
                "only a row of plain elements is a slice; use `get` or `iter`"
            );
        }
        self.first.pointer(self.len)
    }

    pub(super) fn at(&self, index: usize) -> Option<ReadCursor<'a>> {
        (index < self.len).then(|| self.first.after(index * self.stride))
    }
}

/// A row or an array whose elements can be changed.
pub struct SliceViewMut<'a, T>(pub(super) SliceView<'a, T>);

impl<'a, T: DeviceLayout> SliceViewMut<'a, T> {
    /// # Safety
    /// As for `DeviceLayout::layout_view_mut`, for each element.
    pub(crate) unsafe fn new(slice: SliceView<'a, T>) -> Self {
        Self(slice)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The same elements, to read.
    pub fn as_view(&self) -> SliceView<'_, T> {
        self.0
    }

    /// The elements as an ordinary slice, on the terms of [`SliceView::as_slice`].
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: this view owns the elements, and a plain value has no descriptor or padding.
        unsafe { &mut *self.0.plain() }
    }
}

impl<T: DeviceLayout> Index<usize> for SliceView<'_, T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.as_slice()[index]
    }
}

impl<T: DeviceLayout> Index<usize> for SliceViewMut<'_, T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.0[index]
    }
}

impl<T: DeviceLayout> IndexMut<usize> for SliceViewMut<'_, T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.as_mut_slice()[index]
    }
}

/// A `Box`.
pub struct BoxView<'a, T>(ReadCursor<'a>, Invariant<T>);

impl<'a, T: DeviceLayout> BoxView<'a, T> {
    pub(crate) fn new(at: ReadCursor<'a>) -> Self {
        Self(at, PhantomData)
    }

    /// What the box holds.
    pub fn get(self) -> View<'a, T> {
        T::layout_view(self.0)
    }
}

/// A `Box` whose content can be changed.
pub struct BoxViewMut<'a, T>(BoxView<'a, T>);

impl<'a, T: DeviceLayout> BoxViewMut<'a, T> {
    /// # Safety
    /// As for `DeviceLayout::layout_view_mut`, for the content.
    pub(crate) unsafe fn new(at: ReadCursor<'a>) -> Self {
        Self(BoxView::new(at))
    }

    /// What the box holds, for as long as this view is borrowed.
    pub fn get_mut(&mut self) -> ViewMut<'_, T> {
        BoxViewMut(self.0).into_mut()
    }

    /// What the box holds, in place of this view.
    pub fn into_mut(self) -> ViewMut<'a, T> {
        // SAFETY: this view owns the content, and is used up.
        unsafe { T::layout_view_mut(self.0.0) }
    }
}

/// An enum whose variants have no fields, which can be set to any of them.
pub struct EnumViewMut<'a, T> {
    at: ReadCursor<'a>,
    variant_of: fn(&T) -> usize,
}

impl<'a, T: DeviceLayout + Composite> EnumViewMut<'a, T> {
    /// # Safety
    /// As for `DeviceLayout::layout_view_mut`, and no variant of `T` has a field.
    #[doc(hidden)]
    pub unsafe fn __new(at: ReadCursor<'a>, variant_of: fn(&T) -> usize) -> Self {
        Self { at, variant_of }
    }

    /// The present variant.
    pub fn get(&self) -> View<'_, T> {
        T::layout_view(self.at)
    }

    /// Changes the variant.
    pub fn set(&mut self, value: T) {
        let bytes: *mut u8 = self.at.pointer::<u8>(T::SHAPE.size).cast();
        // SAFETY: this view owns the enum's bytes, and a tag is all that it has.
        let cursor: WriteCursor<'_> = unsafe { WriteCursor::new(bytes, T::SHAPE.size, 0) };
        cursor.put_tag(&T::COMPOSITION, (self.variant_of)(&value));
    }
}

impl<T> Copy for SliceView<'_, T> {}
impl<T> Clone for SliceView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for BoxView<'_, T> {}
impl<T> Clone for BoxView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

debug!(SliceView("len", len), SliceViewMut("len", 0.len), BoxView, BoxViewMut, EnumViewMut);
