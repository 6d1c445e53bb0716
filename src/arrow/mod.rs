//! Arenas from Arrow arrays.
