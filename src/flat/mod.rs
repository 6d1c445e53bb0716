//! Pools as flat arrays.
