//! Saves an arena that the host cannot see, a few pages at a time.

mod claims;
mod keys;
mod pages;
mod scout;
mod walk;

pub(super) use walk::encode;
