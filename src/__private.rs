//! What derived code calls. None of it is part of the API.

pub use bytemuck::TransparentWrapper;

pub use crate::__items_after_an_error as items_after_an_error;
pub use crate::layout::codec::wrapper;
pub use crate::layout::field_check;
pub use crate::layout::pass::{Fallible, Measure, Reach, ReadCursor, WriteCursor, Writer, apart};
pub use crate::layout::place::Otherwise;
pub use crate::layout::types::adapter::With;
pub use crate::layout::types::inside;
pub use crate::layout::types::leaf::Opaque;
pub use crate::layout::types::rows::Styled;
pub use crate::layout::types::style::{Bare, Compact, Counted, Wide};
pub use crate::layout::view::EnumViewMut;
pub use crate::ops::image::default::body_of_default;
pub use crate::schema::{
    Composite, Composition, Field, FieldPlace, Kind, Name, NthPlace, Placed, Registry, Scalar,
    Shape, Step, TypeIndex,
};

pub fn list<T, const N: usize>(items: [T; N]) -> Vec<T> {
    items.into()
}

/// Stands where a reported mistake left no way to make a value. Such code is never built.
pub fn value_after_an_error<T>() -> T {
    unreachable!("the derive reported an error")
}

#[doc(hidden)]
#[macro_export]
macro_rules! __items_after_an_error {
    () => {
        const SHAPE: $crate::__private::Shape = $crate::__private::Shape::plain(0, 1);
        type Element = Self;
        type View<'__view> = ();
        type ViewMut<'__view> = ();

        fn layout_name() -> $crate::__private::Name {
            $crate::__private::value_after_an_error()
        }
        fn layout_describe(_: &mut $crate::__private::Registry) -> $crate::__private::TypeIndex {
            $crate::__private::value_after_an_error()
        }
        fn layout_read(_: $crate::__private::ReadCursor<'_>) -> $crate::__private::Fallible<Self> {
            $crate::__private::value_after_an_error()
        }
        fn layout_write(
            &self,
            _: $crate::__private::WriteCursor<'_>,
            _: &mut $crate::__private::Writer<'_>,
        ) {
        }
        fn layout_cmp(&self, _: &Self) -> ::core::cmp::Ordering {
            $crate::__private::value_after_an_error()
        }
        fn layout_view(_: $crate::__private::ReadCursor<'_>) {}
        unsafe fn layout_view_mut(_: $crate::__private::ReadCursor<'_>) {}
    };
}
