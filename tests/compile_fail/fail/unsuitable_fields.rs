use std::fs::File;
use std::rc::Rc;
use std::time::Duration;

use cunest::DeviceLayout;

struct NoAdapter;

#[derive(DeviceLayout)]
struct Unsuitable {
    #[layout(skip)]
    no_default: File,
    #[layout(skip)]
    not_send: Rc<u8>,
    #[layout(pod)]
    not_pod: bool,
    #[layout(with = NoAdapter)]
    not_adapted: Duration,
    #[layout(compact)]
    not_a_row: u32,
    #[layout(len(n: i32))]
    optional: Option<Vec<u8>>,
    #[layout(align = 64)]
    files: Vec<File>,
    #[layout(default)]
    never_missing: std::num::NonZero<u8>,
}

fn main() {}
