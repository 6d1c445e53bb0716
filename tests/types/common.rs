//! Round trips, and C++ that runs on an arena: under g++ always, and on a GPU if there is one.

use std::fmt::Debug;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use cunest::cudarc::driver::{CudaStream, LaunchConfig, PushKernelArg};
use cunest::{
    Arena, Device, DeviceLayout, Error, GpuMemory, Header, Host, Module, Options, Pinned, Program,
};
use cunest_test_support as support;
use libloading::Library;

pub const ONE_THREAD: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };

/// Each value comes back alone, from a copy, and into the one before it.
#[track_caller]
pub fn round_trips<T: DeviceLayout + PartialEq + Debug>(values: &[T]) {
    let mut arena = Arena::build(Host::new(), values.last().unwrap()).unwrap();
    let mut reused = arena.to_host().unwrap();
    for value in values {
        arena.rebuild(value).unwrap();
        arena.check().unwrap();
        assert_eq!(&arena.to_host().unwrap(), value);
        arena.try_clone().unwrap().to_host_into(&mut reused).unwrap();
        assert_eq!(&reused, value);
    }
}

/// `PROPTEST_CASES` raises the number of cases. A failure prints its input, and leaves no file.
pub fn properties() -> proptest::test_runner::Config {
    proptest::test_runner::Config { failure_persistence: None, ..Default::default() }
}

pub fn bytes_of<T: DeviceLayout>(value: &T) -> Vec<u8> {
    Arena::build(Host::new(), value).unwrap().as_bytes().unwrap().to_vec()
}

/// Changes an arena's bytes as a kernel could. `change` also gets their address.
pub fn overwrite<T: DeviceLayout>(arena: &mut Arena<T, Host>, change: impl FnOnce(&mut [u8], u64)) {
    let (address, len) = {
        let bytes = arena.as_bytes().unwrap();
        (bytes.as_ptr().expose_provenance(), bytes.len())
    };
    let start = std::ptr::with_exposed_provenance_mut(address);
    // SAFETY: the arena owns these writable bytes and is borrowed exclusively. Callers `check` it
    // before they read it.
    change(unsafe { std::slice::from_raw_parts_mut(start, len) }, address as u64);
}

pub fn put(bytes: &mut [u8], offset: usize, word: u64) {
    bytes[offset..offset + 8].copy_from_slice(&word.to_le_bytes());
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}:\n{}", String::from_utf8_lossy(&output.stderr));
    output
}

/// g++ in `folder`, on `source`.
pub fn cxx(folder: &Path, source: &str) -> Option<Command> {
    let mut command = support::cxx()?;
    std::fs::write(folder.join("source.cpp"), source).unwrap();
    command.current_dir(folder).args(["-std=c++17", "-Wall", "-Werror", "source.cpp"]);
    Some(command)
}

/// What nvcc makes of `source` with `--ptx` or `--cubin`.
pub fn nvcc(source: &str, kind: &str) -> Option<Vec<u8>> {
    let (mut command, folder) = (support::nvcc()?, tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("source.cu"), source).unwrap();
    let flags = "-std=c++17 -arch=sm_80 -Werror all-warnings source.cu -o out";
    succeed(command.current_dir(&folder).arg(kind).args(flags.split(' ')));
    Some(std::fs::read(folder.path().join("out")).unwrap())
}

/// The complaints of each of g++ and NVRTC that is here; `None` where it has none.
fn complaints(source: &str) -> Vec<Option<String>> {
    let folder = tempfile::tempdir().unwrap();
    let host = cxx(folder.path(), source).map(|mut command| {
        let output = command.arg("-fsyntax-only").output().unwrap();
        (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
    });
    let device = support::nvrtc().map(|()| {
        let whole = format!("{source}\n#include \"cunest.cuh\"");
        Program::new(Header::of::<()>(), whole).to_ptx(80).err().map(|error| error.to_string())
    });
    host.into_iter().chain(device).collect()
}

/// `source` includes the text of its headers.
#[track_caller]
pub fn compiles(source: &str) {
    if let Some(log) = complaints(source).into_iter().flatten().next() {
        panic!("{log}");
    }
}

#[track_caller]
pub fn does_not_compile(source: &str, messages: &[&str]) {
    for log in complaints(source) {
        let log = log.expect("it compiled");
        for message in messages {
            assert!(log.contains(message), "no {message:?} in:\n{log}");
        }
    }
}

const PRELUDE: &str = r#"
#ifdef __CUDACC__
#define FN __device__
#define ENTRY extern "C" __global__
#else
#define FN
#define ENTRY extern "C"
#endif
#define CHECK(...) if (!(__VA_ARGS__) && !failed) failed = __LINE__
#define IS(expression, ...) \
  static_assert(cunest::detail::Same<decltype(expression), __VA_ARGS__>::value, #expression)
"#;

/// Runs the statements `body` on `root`, and gives what `to_host` then says, for each place where it
/// could run. `CHECK(condition)` must hold, and `IS(expression, type)` must compile.
#[track_caller]
pub fn run<T: DeviceLayout>(value: &T, body: &str) -> Vec<Result<T, Error>> {
    run_each(Options::new(), std::slice::from_ref(value), body).remove(0)
}

/// Like [`run`] for each of `values`, compiling once.
#[track_caller]
pub fn run_each<T: DeviceLayout>(
    options: Options,
    values: &[T],
    body: &str,
) -> Vec<Vec<Result<T, Error>>> {
    let root = cunest::cuda_type::<T>().unwrap();
    let source = format!(
        "{PRELUDE}using Root = {root};\nFN void test(Root& root, int& failed) {{\n#line 1\n{body}\n}}\n\
         ENTRY void entry(Root* root, int* failed) {{ test(*root, *failed); }}\n"
    );
    let folder = tempfile::tempdir().unwrap();
    let whole = cunest::cuda_header::<T>().unwrap() + &source;
    let library = cxx(folder.path(), &whole).map(|mut command| {
        succeed(command.args(["-shared", "-fPIC", "-o", "test.so"]));
        // SAFETY: the library has no initialisers.
        unsafe { Library::new(folder.path().join("test.so")) }.unwrap()
    });
    let program = Program::new(Header::of::<T>(), source);
    if support::nvrtc().is_some() {
        program.to_ptx(80).unwrap_or_else(|error| panic!("{error}"));
    }
    let gpu = support::gpu().map(|stream| (program.load(&stream).unwrap(), stream));
    let everywhere = |value: &T| {
        let mut outcomes = Vec::new();
        if let Some(library) = &library {
            outcomes.push(call(Host::with_options(options.clone()), library, value));
        }
        if let Some((module, stream)) = &gpu {
            let device = Device::with_options(stream, options.clone()).unwrap();
            let pinned = Pinned::with_options(stream, options.clone()).unwrap();
            outcomes.extend([
                launch(device, stream, module, value),
                launch(pinned, stream, module, value),
            ]);
        }
        let passed = |(failed, outcome): (i32, _)| match failed {
            0 => outcome,
            line => panic!("failed: {}", body.lines().nth(line as usize - 1).unwrap().trim()),
        };
        outcomes.into_iter().map(passed).collect()
    };
    values.iter().map(everywhere).collect()
}

fn call<T: DeviceLayout>(memory: Host, library: &Library, value: &T) -> (i32, Result<T, Error>) {
    let (mut arena, mut failed) = (Arena::build(memory, value).unwrap(), 0);
    // SAFETY: the function has this type, and stays inside the arena.
    overwrite(&mut arena, |bytes, _| unsafe {
        let entry = library.get::<unsafe extern "C" fn(*mut u8, &mut i32)>("entry").unwrap();
        entry(bytes.as_mut_ptr(), &mut failed);
    });
    (failed, arena.check().and_then(|()| arena.to_host()))
}

fn launch<T: DeviceLayout>(
    memory: impl GpuMemory,
    stream: &Arc<CudaStream>,
    module: &Module,
    value: &T,
) -> (i32, Result<T, Error>) {
    let entry = module.kernel("entry").unwrap();
    let mut arena = Arena::build(memory, value).unwrap();
    let mut failed = stream.alloc_zeros::<i32>(1).unwrap();
    let root = arena.ptr_on_mut(stream).unwrap();
    // SAFETY: the kernel takes a pointer to this root, and stays inside the arena.
    unsafe { stream.launch_builder(&entry).arg(&root).arg(&mut failed).launch(ONE_THREAD) }
        .unwrap();
    drop(root);
    (stream.clone_dtoh(&failed).unwrap()[0], arena.to_host())
}

/// `body` turns `before` into `after`.
#[track_caller]
pub fn turns<T: DeviceLayout + PartialEq + Debug>(before: T, body: &str, after: T) {
    for outcome in run(&before, body) {
        assert_eq!(outcome.unwrap(), after);
    }
    round_trips(&[before, after]);
}

/// `body` only reads `value`.
#[track_caller]
pub fn reads<T: DeviceLayout + PartialEq + Debug + Clone>(value: T, body: &str) {
    turns(value.clone(), body, value);
}
