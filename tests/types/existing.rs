//! Hand-written structs and the kernels that use them.

use std::sync::Arc;

use cunest::cudarc::driver::{CudaStream, LaunchConfig, PushKernelArg};
use cunest::{Arena, Device, DeviceLayout, GpuMemory, Header, Pinned, Program};
use cunest_test_support as support;

use crate::common::{compiles, does_not_compile};

#[derive(DeviceLayout, Debug, PartialEq)]
struct B {
    something: i32,
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Bare {
    #[layout(pointer)]
    b: Vec<B>,
}

#[derive(DeviceLayout, Debug, PartialEq)]
struct Counted {
    #[layout(len(n: i32))]
    b: Vec<B>,
}

const BARE: &str = r#"
struct B { int something; };
struct A { B* b; };
extern "C" __global__ void kernel(A* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) for (int j = 0; j < i % 5; j++) a[i].b[j].something += i;
}"#;

const COUNTED: &str = r#"
struct B { int something; };
struct A { int n; B* b; };
extern "C" __global__ void kernel(A* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) for (int j = 0; j < a[i].n; j++) a[i].b[j].something += i;
}"#;

fn header<A: DeviceLayout>() -> Header {
    Header::of::<Vec<A>>().existing::<A>("A").existing::<B>("B")
}

fn runs_unchanged<A: DeviceLayout + PartialEq>(source: &str, wrap: fn(Vec<B>) -> A) {
    let program = Program::new(header::<A>(), source);
    let Some(()) = support::nvrtc() else { return };
    program.to_cubin(80).unwrap();
    let Some(stream) = support::gpu() else { return };
    let rows = |added: i32| -> Vec<A> {
        let row = |i: i32| (0..i % 5).map(|j| B { something: j + added * i }).collect();
        (0..50_000).map(row).map(wrap).collect()
    };
    assert!(launch(Device::new(&stream).unwrap(), &stream, &program, &rows(0)) == rows(1));
    assert!(launch(Pinned::new(&stream).unwrap(), &stream, &program, &rows(0)) == rows(1));
}

fn launch<A: DeviceLayout>(
    memory: impl GpuMemory,
    stream: &Arc<CudaStream>,
    program: &Program,
    rows: &[A],
) -> Vec<A> {
    let kernel = program.load(stream).unwrap().kernel("kernel").unwrap();
    let mut arena = Arena::build(memory, rows).unwrap();
    let (a, n) = (arena.elements_on_mut(stream).unwrap(), rows.len() as i32);
    let config = LaunchConfig::for_num_elems(n as u32);
    // SAFETY: the kernel takes these elements and their number, and stays inside their rows.
    unsafe { stream.launch_builder(&kernel).arg(&a).arg(&n).launch(config) }.unwrap();
    drop(a);
    arena.to_host().unwrap()
}

#[test]
fn a_kernel_on_bare_pointers_runs_unchanged() {
    runs_unchanged(BARE, |b| Bare { b });
}

#[test]
fn a_kernel_on_pointers_and_lengths_runs_unchanged() {
    runs_unchanged(COUNTED, |b| Counted { b });
}

#[test]
fn a_hand_written_struct_that_differs_is_refused() {
    let header = header::<Counted>().text().unwrap();
    let source = |b: &str, a: &str| format!("struct B {{ {b} }}; struct A {{ {a} }};\n{header}");
    compiles(&source("int something;", "const int n; const B* __restrict b;"));
    for (b, a, message) in [
        ("int something;", "B* b; int n;", "the offset of n in Counted differs from Rust's"),
        ("int something;", "int n; B* b; int more;", "the size in Counted"),
        ("int something;", "unsigned n; B* b;", "the type of n in Counted"),
        ("int something;", "long long n; B* b;", "the type of n in Counted"),
        ("int something;", "int n; int* b;", "the type of b in Counted"),
        ("float something;", "int n; B* b;", "the type of something in B"),
    ] {
        does_not_compile(&source(b, a), &[message]);
    }
}

#[derive(DeviceLayout)]
#[repr(C)]
enum Colour {
    Red = 1,
    Green,
}

#[derive(DeviceLayout)]
struct Mixed {
    colour: Colour,
    total: u64,
    corners: [[f32; 2]; 3],
    #[layout(pointer)]
    name: String,
    one: Box<B>,
}

#[test]
fn hand_written_and_generated_types_can_be_mixed() {
    let header = Header::of::<Vec<(Mixed, u8)>>().namespace("made");
    let header = header.existing::<Mixed>("old::Mixed").existing::<Colour>("old::Colour");
    let source = |green: u8| {
        format!(
            "namespace made {{ struct B; }}
             namespace old {{
               enum Colour {{ Red = 1, Green = {green} }};
               struct Mixed {{ Colour colour; decltype(sizeof 0) total; float corners[3][2]; const char* name; made::B* one; }};
             }}\n{}",
            header.text().unwrap()
        )
    };
    compiles(&source(2));
    does_not_compile(&source(3), &["the value of Green in Colour differs from Rust's"]);
}

#[test]
fn only_structs_and_plain_enums_of_the_roots_can_be_existing() {
    #[derive(DeviceLayout)]
    enum Data {
        Some(u8),
    }
    let error = |header: Header| header.text().unwrap_err().to_string();
    assert_eq!(
        error(Header::of::<Data>().existing::<B>("B")),
        "`B` stands for no struct or enum that the header's roots hold"
    );
    assert_eq!(
        error(Header::of::<Data>().existing::<Data>("Data")),
        "`Data` is an enum with fields, which has no hand-written form; let the header define it"
    );
}
