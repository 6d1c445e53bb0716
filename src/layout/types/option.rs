//! `Option<T>`: a byte of tag, then the value.

use bytemuck::TransparentWrapper;

use super::rows::Styled;
use super::sequence::Sequence;
use super::style::SelfContained;
use crate::layout::DeviceLayout;
use crate::layout::pass::{Fallible, Measure, Reach, ReadCursor, WriteCursor, Writer};
use crate::schema::{
    Composite, Composition, Field, FieldPlace, Kind, Name, Registry, Scalar, Shape, TypeIndex,
    Variant,
};

impl<T: DeviceLayout> Composite for Option<T> {
    const COMPOSITION: Composition =
        Composition::choice(&[Scalar::U8], &[0, 1], &[&[], &[T::SHAPE]], 1);
}

#[inline(always)]
fn value_place<T: DeviceLayout>() -> FieldPlace {
    const { <Option<T>>::COMPOSITION.place(1, 0) }
}

#[inline(always)]
fn value_at<T: DeviceLayout>(at: ReadCursor<'_>) -> Option<ReadCursor<'_>> {
    (at.get::<u8>() != 0).then(|| at.field(value_place::<T>()))
}

#[inline(always)]
pub(super) fn write<T: DeviceLayout>(
    value: Option<&T>,
    cursor: WriteCursor<'_>,
    writer: &mut Writer<'_>,
) {
    cursor.put(value.is_some());
    if let Some(value) = value {
        value.layout_write(cursor.field(value_place::<T>()), writer);
    }
}

/// The items of an option that is laid out as `Option<$value>`.
macro_rules! option_items {
    ($value:ty, as_ref: $as_ref:expr, as_mut: $as_mut:expr, from: $from:expr) => {
        const SHAPE: Shape = <Option<$value>>::COMPOSITION.shape;
        type Element = <$value as DeviceLayout>::Element;
        type View<'a> = Option<<$value as DeviceLayout>::View<'a>>;
        type ViewMut<'a> = Option<<$value as DeviceLayout>::ViewMut<'a>>;

        fn layout_name() -> Name {
            Name::new("Option", [<$value>::layout_name()])
        }

        fn layout_describe(registry: &mut Registry) -> TypeIndex {
            registry.define::<Self>(Self::layout_name(), Self::SHAPE, describe::<$value>)
        }

        #[inline]
        fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
            if let Some(value) = $as_ref(self) {
                value.layout_measure(pool, measure);
            }
        }

        #[inline]
        fn layout_prefetch(&self, reach: Reach) {
            if let Some(value) = $as_ref(self) {
                value.layout_prefetch(reach);
            }
        }

        #[inline(always)]
        fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
            write::<$value>($as_ref(self), cursor, writer);
        }

        #[inline]
        fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
            value_at::<$value>(at).map(<$value>::layout_read).transpose().map($from)
        }

        #[inline]
        fn layout_read_into(&mut self, at: ReadCursor<'_>) -> Fallible<()> {
            match ($as_mut(self), value_at::<$value>(at)) {
                (Some(value), Some(at)) => value.layout_read_into(at),
                _ => Self::layout_read(at).map(|option| *self = option),
            }
        }

        #[inline]
        fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
            match ($as_ref(self), $as_ref(other)) {
                (Some(one), Some(other)) => one.layout_cmp(other),
                (one, other) => one.is_some().cmp(&other.is_some()),
            }
        }

        fn layout_view(at: ReadCursor<'_>) -> Self::View<'_> {
            value_at::<$value>(at).map(<$value>::layout_view)
        }

        unsafe fn layout_view_mut(at: ReadCursor<'_>) -> Self::ViewMut<'_> {
            // SAFETY: the caller's promise covers the value.
            value_at::<$value>(at).map(|at| unsafe { <$value>::layout_view_mut(at) })
        }
    };
}

fn describe<T: DeviceLayout>(registry: &mut Registry) -> Kind {
    let value = Field {
        name: "value",
        host_name: "0",
        ty: T::layout_describe(registry),
        place: value_place::<T>(),
        wrapper: None,
        default: None,
    };
    let variant = |name, tag, fields| Variant { name, host_name: name, tag, fields };
    let variants: Vec<Variant> =
        vec![variant("None", 0, Vec::new()), variant("Some", 1, vec![value])];
    Kind::Enum { tag: Scalar::U8, variants, optional: true }
}

// SAFETY: every pass takes its places from one composition.
unsafe impl<T: DeviceLayout> DeviceLayout for Option<T> {
    option_items!(T, as_ref: Option::as_ref, as_mut: Option::as_mut, from: std::convert::identity);
}

// SAFETY: as for `Option<T>`. A style with a separate length field, whose distance would be
// measured from the wrong place here, is not `SelfContained`.
unsafe impl<S: Sequence, F: SelfContained, const ALIGN: usize> DeviceLayout
    for Styled<Option<S>, F, ALIGN>
{
    option_items!(Styled<S, F, ALIGN>, as_ref: Self::value, as_mut: Self::value_mut, from: Self::from_value);
}

impl<S, F, const ALIGN: usize> Styled<Option<S>, F, ALIGN> {
    fn value(&self) -> Option<&Styled<S, F, ALIGN>> {
        Self::peel_ref(self).as_ref().map(Styled::wrap_ref)
    }

    fn value_mut(&mut self) -> Option<&mut Styled<S, F, ALIGN>> {
        Self::peel_mut(self).as_mut().map(Styled::wrap_mut)
    }

    fn from_value(value: Option<Styled<S, F, ALIGN>>) -> Self {
        Self::wrap(value.map(Styled::peel))
    }
}
