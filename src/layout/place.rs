//! Places that the compiler checks: each names one value in an arena.

use std::borrow::Borrow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::DeviceLayout;
use super::codec::Codec;
use crate::schema::Step;

/// Up to this many indices need no allocation.
const FEW_INDICES: usize = 4;

/// Names one value of type `F` inside a `T`. Make one with [`place!`](crate::place). Calls take it
/// by value or by reference.
pub struct Place<T, F: 'static> {
    parts: Parts,
    /// `None` if `F` has no layout of its own, as with a field that has an adapter.
    pub(crate) codec: Option<&'static Codec<F>>,
    root: PhantomData<fn(T) -> T>,
}

#[derive(Clone)]
enum Parts {
    Few { steps: &'static [Step], indices: [usize; FEW_INDICES], count: usize },
    Many(Arc<(Vec<Step>, Vec<usize>)>),
}

impl<T, F> Place<T, F> {
    /// The place `rest` inside this one. In a loop, it reaches any depth of a recursive type.
    ///
    /// ```
    /// use cunest::{DeviceLayout, place};
    ///
    /// #[derive(DeviceLayout)]
    /// struct Tree { id: u32, kids: Vec<Tree> }
    ///
    /// let node = [0, 2, 1].iter().fold(place!(Tree), |above, &kid| above.then(place!(Tree.kids[kid])));
    /// let id = node.then(place!(Tree.id)); // The same as `place!(Tree.kids[0].kids[2].kids[1].id)`.
    /// ```
    #[must_use]
    pub fn then<G: 'static>(&self, rest: impl Borrow<Place<F, G>>) -> Place<T, G> {
        let rest: &Place<F, G> = rest.borrow();
        let parts =
            ([self.steps(), rest.steps()].concat(), [self.indices(), rest.indices()].concat());
        Place { parts: Parts::Many(Arc::new(parts)), codec: rest.codec, root: PhantomData }
    }

    #[inline]
    pub(crate) fn steps(&self) -> &[Step] {
        match &self.parts {
            Parts::Few { steps, .. } => steps,
            Parts::Many(parts) => &parts.0,
        }
    }

    /// The steps, if their address alone tells them from others.
    #[inline]
    pub(crate) fn static_steps(&self) -> Option<&'static [Step]> {
        if let Parts::Few { steps, .. } = self.parts { Some(steps) } else { None }
    }

    #[inline]
    pub(crate) fn indices(&self) -> &[usize] {
        match &self.parts {
            Parts::Few { indices, count, .. } => &indices[..*count],
            Parts::Many(parts) => &parts.1,
        }
    }

    #[inline]
    fn retyped<G>(self) -> Place<T, G> {
        Place { parts: self.parts, codec: None, root: PhantomData }
    }
}

/// The hidden methods only find `F`. What uses a place checks its steps and `F` against the schema.
impl<T> Place<T, T> {
    #[doc(hidden)]
    #[inline]
    pub fn __start<const N: usize>(steps: &'static [Step], given: [usize; N]) -> Self {
        let parts: Parts = if N <= FEW_INDICES {
            let indices = std::array::from_fn(|nth| given.get(nth).copied().unwrap_or(0));
            Parts::Few { steps, indices, count: N }
        } else {
            Parts::Many(Arc::new((steps.to_vec(), given.to_vec())))
        };
        Self { parts, codec: None, root: PhantomData }
    }
}

#[doc(hidden)]
impl<T, F> Place<T, F> {
    #[inline]
    pub fn __field<G>(self, _witness: fn(&F) -> Option<&G>) -> Place<T, G> {
        self.retyped()
    }

    #[inline]
    pub fn __item<E>(self, _witness: fn(&F) -> &[E]) -> Place<T, E> {
        self.retyped()
    }
}

#[doc(hidden)]
impl<T, F> Place<T, Option<F>> {
    #[inline]
    pub fn __look_through(self) -> Place<T, F> {
        self.retyped()
    }

    #[inline]
    pub fn __open(self) -> Place<T, F> {
        self.retyped()
    }
}

#[doc(hidden)]
impl<T, F> Place<T, Box<F>> {
    #[inline]
    pub fn __look_through(self) -> Place<T, F> {
        self.retyped()
    }

    #[inline]
    pub fn __open(self) -> Place<T, F> {
        self.retyped()
    }
}

#[doc(hidden)]
impl<T, F> Place<T, Arc<F>> {
    #[inline]
    pub fn __look_through(self) -> Place<T, F> {
        self.retyped()
    }

    #[inline]
    pub fn __open(self) -> Place<T, F> {
        self.retyped()
    }
}

#[doc(hidden)]
impl<T, F: DeviceLayout> Place<T, F> {
    #[inline]
    pub fn __end(self) -> Self {
        Self { codec: Some(Codec::OWN), ..self }
    }
}

/// What a place's hidden methods do for the types that have no method of that name.
#[allow(missing_docs)]
pub trait Otherwise: Sized {
    fn __look_through(self) -> Self {
        self
    }

    fn __end(self) -> Self {
        self
    }
}

impl<T, F> Otherwise for Place<T, F> {}

impl<T, F> Clone for Place<T, F> {
    fn clone(&self) -> Self {
        Self { parts: self.parts.clone(), ..*self }
    }
}

impl<T, F> fmt::Debug for Place<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Place(_{})", Step::text_of(self.steps(), self.indices()))
    }
}

/// Makes a [`Place`]: the root's type, then the fields and indices that lead to one value.
///
/// It reads as the Rust expression for that value would, and the compiler checks it in the same way.
/// An index is any expression of type `usize`. See [the manual](crate::patch#places) for the grammar.
///
/// ```
/// #[derive(cunest::DeviceLayout)]
/// struct A { b: Vec<f32> }
/// let i = 2;
/// let value = cunest::place!(<Vec<A>>[i].b[i + 1]);
/// ```
/// ```compile_fail,E0609
/// # #[derive(cunest::DeviceLayout)]
/// # struct A { b: Vec<f32> }
/// let no_index = cunest::place!(<Vec<A>>.b);
/// ```
#[macro_export]
macro_rules! place {
    (@steps $root:ty; [$($step:expr),*] [$($index:expr),*] [$($call:tt)*]) => {{
        #[allow(unused_imports)]
        use $crate::__private::Otherwise as _;
        $crate::Place::<$root, $root>::__start(const { &[$($step),*] }, [$($index),*]) $($call)* .__end()
    }};
    (@steps $root:ty; [$($step:expr),*] $indices:tt [$($call:tt)*] ? $($rest:tt)*) => {
        $crate::place!(@steps $root; [$($step,)* $crate::__private::Step::SOME] $indices [
            $($call)* .__open()
        ] $($rest)*)
    };
    (@steps $root:ty; $steps:tt [$($index:expr),*] $calls:tt [$new:expr] $($rest:tt)*) => {
        $crate::place!(@step $root; $steps [$($index,)* $new] $calls $crate::__private::Step::Inner,
            [.__item(|owner| &owner[..])] $($rest)*)
    };
    (@steps $root:ty; $steps:tt $indices:tt $calls:tt .($owner:ident :: $variant:ident) . $field:tt $($rest:tt)*) => {
        $crate::place!(@step $root; $steps $indices $calls $crate::__private::Step::field(
            ::core::option::Option::Some(::core::stringify!($variant)),
            ::core::stringify!($field),
        ), [.__field(|owner| match owner {
            $owner::$variant { $field: field, .. } => ::core::option::Option::Some(field),
            #[allow(unreachable_patterns)]
            _ => ::core::option::Option::None,
        })] $($rest)*)
    };
    (@steps $root:ty; $steps:tt $indices:tt $calls:tt . $field:tt $($rest:tt)*) => {
        $crate::place!(@step $root; $steps $indices $calls
            $crate::__private::Step::field(::core::option::Option::None, ::core::stringify!($field)),
            [.__field(|owner| ::core::option::Option::Some(&owner.$field))] $($rest)*)
    };
    (@step $root:ty; [$($step:expr),*] $indices:tt [$($call:tt)*] $new:expr, [$($next:tt)*] $($rest:tt)*) => {
        $crate::place!(@steps $root; [$($step,)* $new] $indices [
            $($call)* .__look_through().__look_through().__look_through().__look_through() $($next)*
        ] $($rest)*)
    };
    (<$root:ty> $($steps:tt)*) => { $crate::place!(@steps $root; [] [] [] $($steps)*) };
    ($root:ident < $($rest:tt)*) => { $crate::place!(@unbracketed) };
    ($root:ident :: $($rest:tt)*) => { $crate::place!(@unbracketed) };
    (@unbracketed) => {
        ::core::compile_error!("a root type of more than one word goes in `<>`, as in `place!(<Vec<A>>[0])`")
    };
    ($root:ident $($steps:tt)*) => { $crate::place!(<$root> $($steps)*) };
}
