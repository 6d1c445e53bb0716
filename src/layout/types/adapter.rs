//! `#[layout(with = ..)]`: a field that is laid out as another type.

use std::marker::PhantomData;

use bytemuck::TransparentWrapper;

use crate::error::Error;
use crate::layout::DeviceLayout;
use crate::layout::pass::{Fallible, Measure, ReadCursor, WriteCursor, Writer};
use crate::schema::{Name, Registry, Shape, TypeIndex};

/// Lays out a `T` that has no [`DeviceLayout`] as a type that has one.
///
/// ```
/// use std::time::Duration;
/// use cunest::{Adapter, Arena, DeviceLayout, Host};
///
/// struct Seconds;
/// impl Adapter<Duration> for Seconds {
///     type Layout = f64;
///     type Error = std::time::TryFromFloatSecsError;
///     fn to_layout(value: &Duration) -> f64 { value.as_secs_f64() }
///     fn from_layout(seconds: f64) -> Result<Duration, Self::Error> {
///         Duration::try_from_secs_f64(seconds)
///     }
/// }
///
/// #[derive(DeviceLayout)]
/// struct Lap { #[layout(with = Seconds)] time: Duration }
///
/// let arena = Arena::build(Host::new(), &Lap { time: Duration::from_millis(1500) })?;
/// assert_eq!(arena.view()?.root().time, 1.5);
/// # Ok::<(), cunest::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an adapter for `{T}`",
    label = "implement `cunest::Adapter<{T}>` for `{Self}`"
)]
pub trait Adapter<T>: 'static {
    /// What the GPU sees.
    type Layout: DeviceLayout;
    /// Why a value cannot come back; [`Infallible`](std::convert::Infallible) if all can.
    type Error: Into<Box<dyn std::error::Error + Send + Sync>>;

    /// Converts a value on its way to an arena.
    ///
    /// If `Layout` holds rows this runs two or three times for each build, on any thread. Should the
    /// rows' lengths differ between calls, the build may fail with [`Error::Changed`].
    fn to_layout(value: &T) -> Self::Layout;

    /// Converts a value on its way back.
    ///
    /// # Errors
    /// Whatever this returns reaches the caller as [`Error::Adapter`].
    fn from_layout(layout: Self::Layout) -> Result<T, Self::Error>;
}

/// A field of type `T` with the adapter `A`.
#[derive(Debug)]
#[repr(transparent)]
pub struct With<T, A>(T, PhantomData<fn() -> A>);

// SAFETY: `repr(transparent)` over its one field with a size.
unsafe impl<T, A> TransparentWrapper<T> for With<T, A> {}

// SAFETY: every pass is `A::Layout`'s, and the host's bytes are never copied.
unsafe impl<T: Send + Sync + 'static, A: Adapter<T>> DeviceLayout for With<T, A> {
    const SHAPE: Shape = A::Layout::SHAPE.converted();
    type Element = T;
    type View<'a> = <A::Layout as DeviceLayout>::View<'a>;
    type ViewMut<'a> = <A::Layout as DeviceLayout>::ViewMut<'a>;

    fn layout_name() -> Name {
        A::Layout::layout_name()
    }

    fn layout_describe(registry: &mut Registry) -> TypeIndex {
        A::Layout::layout_describe(registry)
    }

    #[inline]
    fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
        if Self::SHAPE.child_pools > 0 && measure.wants_temporary() {
            let bytes: usize = size_of::<A::Layout>();
            measure.schema().adapting(bytes, || measure.temporary(A::to_layout(&self.0), pool));
        }
    }

    #[inline]
    fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        let bytes: usize = size_of::<A::Layout>();
        writer.schema().adapting(bytes, || A::to_layout(&self.0).layout_write(cursor, writer))
    }

    #[inline]
    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
        match A::from_layout(A::Layout::layout_read(at)?) {
            Ok(value) => Ok(Self(value, PhantomData)),
            Err(error) => Err(Box::new(Error::Adapter {
                adapter: std::any::type_name::<A>(),
                source: error.into(),
            })),
        }
    }

    #[inline]
    fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
        A::to_layout(&self.0).layout_cmp(&A::to_layout(&other.0))
    }

    fn layout_view(at: ReadCursor<'_>) -> Self::View<'_> {
        A::Layout::layout_view(at)
    }

    unsafe fn layout_view_mut(at: ReadCursor<'_>) -> Self::ViewMut<'_> {
        // SAFETY: the caller's promise, for the layout type that lies here.
        unsafe { A::Layout::layout_view_mut(at) }
    }
}
