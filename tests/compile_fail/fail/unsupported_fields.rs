use std::fs::File;
use std::rc::Rc;
use std::sync::Mutex;

use cunest::{Arena, DeviceLayout, Host};

#[derive(DeviceLayout)]
struct Open {
    id: u32,
    file: File,
}

#[derive(DeviceLayout)]
struct Shared {
    row: Rc<Vec<i32>>,
    id: u32,
}

#[derive(DeviceLayout)]
struct Raw(*const f32);

#[derive(DeviceLayout)]
enum Nested {
    Nothing,
    Files(Vec<Option<File>>),
}

#[derive(DeviceLayout)]
struct Generic<T> {
    guarded: Mutex<T>,
}

#[derive(DeviceLayout)]
struct Recursive<T: Clone, const N: usize> {
    children: Vec<Self>,
    shared: [Rc<T>; N],
}

// No error follows from those above.
#[derive(DeviceLayout)]
struct User(Open, Nested, Generic<u8>);

fn build(user: &User) {
    Arena::build(Host::new(), user).unwrap().to_host().unwrap();
}

fn main() {}
