//! Random type definitions, each checked on the host, under g++ and NVRTC, and on a GPU.
//!
//! ```text
//! CUNEST_GENERATED_TYPES=200 CUNEST_GENERATED_SEED=7 cargo test -p cunest-generated --all-features
//! ```

mod check;
mod fields;
mod sample;

/// What generated code may name. A small share does not use it all.
#[allow(unused_imports)]
mod prelude {
    pub use std::marker::PhantomData;

    pub use renamed::DeviceLayout;
    pub use renamed::vector::*;
    pub use renamed::view::{View, ViewMut};

    pub use crate::fields::*;
    pub use crate::sample::{Dice, Sample, Sum};
}

#[allow(unused, nonstandard_style, clippy::all)]
mod families {
    include!(concat!(env!("OUT_DIR"), "/families.rs"));
}
