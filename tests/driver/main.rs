//! Tests of the real cudarc path against the stand-in driver.

mod basics;
