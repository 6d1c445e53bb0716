//! Arenas in files.
