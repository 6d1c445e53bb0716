//! Tests of `save` and `load` on the host.

mod damage;
mod every_kind;
mod files;
mod forge;
mod round_trip;
