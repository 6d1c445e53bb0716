use cunest::{Arena, DeviceLayout, Host};

#[derive(DeviceLayout)]
union Either {
    integer: u32,
    float: f32,
}

#[derive(DeviceLayout)]
enum Never {}

#[derive(DeviceLayout)]
struct Borrowed<'a>(&'a str);

#[derive(DeviceLayout)]
#[repr(C, packed)]
struct Packed(u8, u32);

// No error follows from those above.
#[derive(DeviceLayout)]
struct User(Either, Never, Borrowed<'static>, Packed);

fn main() {
    let _ = Arena::build(Host::new(), &std::time::Instant::now());
}
