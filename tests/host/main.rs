//! Tests that need neither a GPU nor a driver.

mod basics;
