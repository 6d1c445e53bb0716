//! Typed views that walk a host-visible arena in place.
//!
//! | Type | [`View`] | [`ViewMut`] |
//! |---|---|---|
//! | A number, `bool`, `char`, vector type or `pod` field | The value | `&mut` to it |
//! | `Vec<T>`, `Box<[T]>`, `[T; N]` | [`SliceView`] | [`SliceViewMut`] |
//! | A map | [`MapView`] | [`MapViewMut`] |
//! | A set | [`SetView`] | The same, since keys cannot change |
//! | `String` | `&str` | `&mut str` |
//! | `Box<T>` | [`BoxView`] | [`BoxViewMut`] |
//! | `Option<T>`, a tuple | The same, of views | The same, of mutable views |
//! | A derived struct | A struct with the same fields, as views | The same, as mutable views |
//! | A derived enum | An enum with the same variants: match on `View::<E>::Variant` | The same |
//! | A derived enum with no fields | The same, which also compares with an `E` and converts into one | [`EnumViewMut`] |
//! | A field with an adapter | The view of the adapter's `Layout` | Its mutable view |
//! | A `NonZero` | Itself | `&mut` to it |
//! | Another standard type | The view of what it is [laid out as](derive@crate::DeviceLayout#more-standard-types) | Its mutable view, in which a `Duration`'s `nanos` is read-only |
//!
//! A mutable view changes values. It cannot change a row's length or address, or an enum with
//! fields into another variant.

mod containers;
mod iter;
mod keyed;

pub use containers::{BoxView, BoxViewMut, EnumViewMut, SliceView, SliceViewMut, View, ViewMut};
pub use iter::{Iter, IterMut};
pub use keyed::{Lookup, MapView, MapViewMut, SetView};
