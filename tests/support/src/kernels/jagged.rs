//! The types that `jagged.cu` is compiled against.

use cunest::{DeviceLayout, Header};

/// A row behind every kind of descriptor, and in every kind of place.
#[derive(Clone, Debug, Default, PartialEq, DeviceLayout)]
pub struct Forms {
    pub id: u8,
    #[layout(compact)]
    pub compact: Vec<i32>,
    #[layout(align = 64)]
    pub aligned: Vec<i32>,
    #[layout(pointer, len(n: i16, after = id))]
    pub counted: Vec<i32>,
    pub optional: Option<Vec<i32>>,
    pub pair: [Vec<i32>; 2],
    pub shape: Shape,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, DeviceLayout)]
#[repr(i8)]
pub enum Shape {
    #[default]
    Nothing = 0,
    Dot(f64) = 1,
    Line {
        width: u8,
        points: Vec<i32>,
    } = -1,
}

#[derive(Clone, Debug, PartialEq, DeviceLayout)]
pub struct Node {
    pub values: Vec<i32>,
    pub kids: Vec<Node>,
}

pub fn header() -> Header {
    Header::of::<Vec<Forms>>().and::<Vec<Node>>()
}

pub const KERNELS: &str = include_str!("jagged.cu");
pub const REDUCTIONS: &str = concat!("\n", include_str!("reductions.cu"));
pub const SCANS: &str = concat!("\n", include_str!("scans.cu"));
pub const TEAM_ROWS: &str = concat!("\n", include_str!("team_rows.cu"));
pub const COLLECT: &str = concat!("\n", include_str!("collect.cu"));
