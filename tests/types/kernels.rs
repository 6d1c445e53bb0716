//! Compiling kernels: logs, options, the bounds check, and nvcc in place of NVRTC.

use cunest::cudarc::driver::PushKernelArg;
use cunest::vector::Double2;
use cunest::{Arena, Device, DeviceLayout, Error, GpuMemory, Header, Module, Pinned, Program};
use cunest_test_support as support;

use crate::common::{ONE_THREAD, cxx, succeed};

#[derive(DeviceLayout)]
struct Aligned {
    flag: u8,
    pair: Double2,
    row: Vec<f64>,
}

fn program(source: &str) -> Program {
    Program::new(Header::of::<Aligned>(), source)
}

#[test]
fn a_log_has_the_users_file_name_and_line_numbers() {
    let Some(()) = support::nvrtc() else { return };
    let mistake = "__device__ int f(Aligned a) {\n  return a.missing;\n}";
    let existing = Header::of::<(u8,)>().existing::<(u8,)>("Aligned");
    for (program, place) in [
        (program(mistake), "kernel.cu(2)"),
        (program(&format!("\u{feff}\n{mistake}")).file_name("sum.cu"), "sum.cu(3)"),
        (program(&format!("#define X\n#include \"cunest.cuh\"\n{mistake}")), "kernel.cu(4)"),
        (
            Program::new(existing, format!("struct Aligned {{ unsigned char _0; }};\n{mistake}")),
            "kernel.cu(3)",
        ),
    ] {
        let Err(Error::Compile { log, .. }) = program.to_ptx(80) else { panic!("it compiled") };
        assert!(log.starts_with(&format!("{place}: error")) && log.contains("missing"), "{log}");
    }
}

#[test]
fn options_reach_the_compiler_and_bad_ones_are_errors() {
    let Some(()) = support::nvrtc() else { return };
    let source = r#"static_assert(WIDTH == 4 && __cplusplus > 201703L, "");"#;
    program(source).option("-DWIDTH=4").option("--std=c++20").to_ptx(80).unwrap();
    let error =
        |program: Program, capability| program.to_cubin(capability).unwrap_err().to_string();
    assert!(error(program("").option("--nonsense"), 80).contains("--nonsense"));
    assert!(error(program(""), 1).contains("--gpu-architecture"));
    assert!(
        error(program("\0"), 80).ends_with("the source, its name or an option holds a NUL byte")
    );
}

#[test]
fn the_bounds_check_traps_in_a_kernel_only_when_asked_for() {
    let Some(()) = support::nvrtc() else { return };
    let program = program(r#"extern "C" __global__ void k(Aligned a, int i) { a.row[i] = 0; }"#);
    assert!(!program.to_ptx(80).unwrap().contains("trap;"));
    assert!(program.bounds_check().to_ptx(80).unwrap().contains("trap;"));
}

#[test]
fn the_bounds_check_stops_each_misuse_with_a_message() {
    #[derive(DeviceLayout)]
    #[allow(dead_code)]
    enum Either {
        Left(u8),
        Right(u8),
    }
    let source = cunest::cuda_header::<Either>().unwrap()
        + "int main(int, char** arguments) {
             static int two[2];
             cunest::Slice<int> row{two, 1};
             cunest::CompactSlice<int> compact{(cunest::size_type)two | 1ull << 48};
             cunest::Array<int, 1> array{};
             cunest::Option<int> none{};
             Either left{};
             const int index = arguments[1][1] - '0';
             switch (arguments[1][0]) {
               case 'r': return row[index];
               case 'c': return compact[index];
               case 'a': return array[index];
               case 'o': return index ? *none : none.emplace();
               default: return index ? left.as_Right()._0 : left.as_Left()._0;
             }
           }";
    let folder = tempfile::tempdir().unwrap();
    let Some(mut compiler) = cxx(folder.path(), &source) else { return };
    succeed(compiler.args(["-DCUNEST_BOUNDS_CHECK", "-o", "misuse"]));
    for (kind, message) in [
        ('r', "index past the end of a row"),
        ('c', "index past the end of a row"),
        ('a', "index past the end of an array"),
        ('o', "the value of an empty Option"),
        ('v', "the fields of another variant"),
    ] {
        let misuse = |index: u8| {
            let mut command = std::process::Command::new(folder.path().join("misuse"));
            command.current_dir(&folder).arg(format!("{kind}{index}")).output().unwrap()
        };
        assert!(misuse(0).status.success());
        let output = misuse(1);
        assert!(!output.status.success());
        assert_eq!(String::from_utf8_lossy(&output.stderr), format!("cunest: {message}\n"));
    }
}

const SUM: &str = r#"
extern "C" __global__ void sum(unsigned first, Aligned root, double* out) {
  *out = first + root.flag + root.pair.x + root.pair.y + root.row[1];
}"#;

fn sum_with(
    memory: impl GpuMemory,
    stream: &std::sync::Arc<cunest::cudarc::driver::CudaStream>,
    module: &Module,
) -> f64 {
    let root = Aligned { flag: 2, pair: [4.0, 8.0].into(), row: vec![0.0, 16.0] };
    let arena = Arena::build(memory, &root).unwrap();
    drop(root);
    let (kernel, root) = (module.kernel("sum").unwrap(), arena.on(stream).unwrap());
    let mut out = stream.alloc_zeros::<f64>(1).unwrap();
    // SAFETY: these are the kernel's parameters, and it stays inside the row.
    unsafe {
        stream.launch_builder(&kernel).arg(&1u32).arg(&root).arg(&mut out).launch(ONE_THREAD)
    }
    .unwrap();
    stream.clone_dtoh(&out).unwrap()[0]
}

#[test]
fn a_16_aligned_root_goes_by_value_after_a_u32_from_ptx_and_from_a_cubin() {
    let Some(()) = support::nvrtc() else { return };
    let ptx = program(SUM).to_ptx(80).unwrap();
    assert!(ptx.contains(".param .align 16 .b8 sum_param_1[48]"), "{ptx}");
    let Some(stream) = support::gpu() else { return };
    let (major, minor) = stream.context().compute_capability().unwrap();
    for image in [ptx.into_bytes(), program(SUM).to_cubin((10 * major + minor) as u32).unwrap()] {
        let stale = Module::load(&stream, &Header::of::<Vec<Aligned>>(), &image);
        assert!(matches!(stale, Err(Error::StaleModule { .. })));
        let module = Module::load(&stream, &Header::of::<Aligned>(), &image).unwrap();
        assert_eq!(sum_with(Device::new(&stream).unwrap(), &stream, &module), 31.0);
        assert_eq!(sum_with(Pinned::new(&stream).unwrap(), &stream, &module), 31.0);
    }
}
