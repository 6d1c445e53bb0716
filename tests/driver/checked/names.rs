//! How kernels are found: in NVRTC's and nvcc's modules, by any name that C++ has for them.

use cunest::{Error, ErrorKind, Header, Module, Program};

use super::{A, Bench};

const KERNELS: &str = r#"#include "cunest.cuh"
extern "C" __global__ void __launch_bounds__(64) plain(int) {}
namespace app {
__global__ void mangled(int, A* = 0, A* = 0) {}
extern "C" __global__ void in_c(int) {}
}
static __global__ void hidden(int, A*, A*) {}
template <class T, class U, class V> __global__ void mix(int) {}
"#;

const MIX: [(&str, &str); 3] = [
    ("mix<float, int, int>", "_Z3mixIfiiEvi"),
    // These two differ only in a back-reference.
    ("mix<A, A*, A>", "_Z3mixI1APS0_S0_Evi"),
    ("mix<A, A*, A*>", "_Z3mixI1APS0_S1_Evi"),
];

fn header() -> Header {
    Header::of::<Vec<A>>()
}

fn lines(names: &[&str]) -> String {
    names.iter().map(|name| format!("CUNEST_SIGNATURE({name});\n")).collect()
}

#[track_caller]
fn check(bench: &Bench, module: &Module, name: &str, entry: &str) {
    bench.watch(entry, &[4]);
    let kernel = module.checked(name).unwrap();
    assert_eq!(bench.runs(&kernel, (1,)).entry, entry);
    assert_eq!(bench.refusal(&kernel, (1u32,)).kind(), ErrorKind::Mismatch);
}

fn check_all(bench: &Bench, module: &Module) {
    check(bench, module, "plain", "plain");
    check(bench, module, "app::in_c", "in_c");
    check(bench, module, "in_c", "in_c");
    for (name, entry) in MIX {
        check(bench, module, &name.replace(' ', ""), entry);
    }
    for (name, entry) in
        [("app::mangled", "_ZN3app7mangledEiP1AS1_"), ("hidden", "_Z6hiddeniP1AS0_")]
    {
        bench.watch(entry, &[]);
        assert_eq!(
            format!("{:?}", module.checked(name).unwrap()),
            format!("Kernel({name}(int, A*, A*))")
        );
    }
    for name in ["absent", "plai", "", "plain\0", "mix<int>); int x = (0"] {
        assert!(matches!(module.checked(name), Err(Error::NoKernel { .. })), "{name}");
    }
}

#[test]
fn nvrtc_needs_no_line_and_makes_each_template_once() {
    let Some(bench) = Bench::new() else { return };
    let module = bench.load(header(), KERNELS);
    check_all(&bench, &module);
    check_all(&bench, &module);
    assert_eq!(bench.standin.calls("cuModuleLoadData"), 1 + MIX.len());
    let log = module.checked("mix<Absent, int, int>").unwrap_err().to_string();
    assert!(log.contains(r#""Absent" is undefined"#), "{log}");
}

#[test]
fn code_that_is_compiled_ahead_needs_a_line_only_for_a_template() {
    let Some(bench) = Bench::new() else { return };
    let program = Program::new(header(), KERNELS.to_owned() + &lines(&MIX.map(|mix| mix.0)));
    for code in [program.to_ptx(80).unwrap().into_bytes(), program.to_cubin(120).unwrap()] {
        check_all(&bench, &Module::load(&bench.stream, &header(), &code).unwrap());
    }
}

#[test]
fn nvcc_needs_a_line_for_each_kernel() {
    let Some(bench) = Bench::new() else { return };
    let folder = tempfile::tempdir().unwrap();
    let source = KERNELS.to_owned()
        + &lines(&["plain", "app::mangled", "app::in_c", "hidden"])
        + &lines(&MIX.map(|mix| mix.0))
        + r#"extern "C" __global__ void forgotten(int) {}"#;
    std::fs::write(folder.path().join("cunest.cuh"), header().text().unwrap()).unwrap();
    std::fs::write(folder.path().join("k.cu"), source).unwrap();
    for output in ["--ptx", "--cubin"] {
        let Some(mut nvcc) = cunest_test_support::nvcc() else { return };
        let flags =
            ["-std=c++17", "-arch=sm_80", "-Werror=all-warnings", output, "k.cu", "-o", "k"];
        assert!(nvcc.current_dir(&folder).args(flags).status().unwrap().success());
        let code = std::fs::read(folder.path().join("k")).unwrap();
        let module = Module::load(&bench.stream, &header(), &code).unwrap();
        check_all(&bench, &module);
        bench.watch("forgotten", &[]);
        module.kernel("forgotten").unwrap();
        assert_eq!(
            module.checked("forgotten").unwrap_err().to_string(),
            "`forgotten` cannot be checked: the module has no signature for it; add \
             `CUNEST_SIGNATURE(forgotten);` after the kernel and the header, and compile again"
        );
    }
}

#[test]
fn kernels_from_macros_are_found_in_the_module_that_was_loaded() {
    let Some(bench) = Bench::new() else { return };
    let source = r#"__device__ int count;
        #define DECLARE(T) extern "C" __global__ void take_##T(T) { count++; }
        DECLARE(int) DECLARE(float)
        #define DECLARE_MANGLED(name) __global__ void name(int) {}
        DECLARE_MANGLED(other)"#;
    let module = bench.load(header(), source);
    check(&bench, &module, "take_int", "take_int");
    check(&bench, &module, "other", "_Z5otheri");
    assert_eq!(bench.standin.calls("cuModuleLoadData"), 1);
    let cubin = Program::new(header(), source).to_cubin(90).unwrap();
    check(&bench, &Module::load(&bench.stream, &header(), &cubin).unwrap(), "take_int", "take_int");
}

#[test]
fn a_template_never_gets_its_own_copy_of_a_variable() {
    let Some(bench) = Bench::new() else { return };
    let source = "__constant__ int step; __device__ int total;
        template <class T> __global__ void add(T) { total += step; }\n";
    assert_eq!(
        bench.load(header(), source).checked("add<int>").unwrap_err().to_string(),
        "`add<int>` cannot be checked: if it were compiled apart, it would have its own copy of \
         `step`; add `CUNEST_SIGNATURE(add<int>);` after the kernel and the header, and compile again"
    );
    for line in [&lines(&["add<int>"]), "template __global__ void add(int);"] {
        bench.standin.reset_counts();
        check(
            &bench,
            &bench.load(header(), &(source.to_owned() + line)),
            "add<int>",
            "_Z3addIiEvT_",
        );
        assert_eq!(bench.standin.calls("cuModuleLoadData"), 1);
    }
    // The compiler's own tables and strings are no such variables.
    let source = r#"template <class T> __global__ void show(T x) { printf("%f", sinf(x)); }"#;
    check(&bench, &bench.load(header(), source), "show<int>", "_Z4showIiEvT_");
}

#[test]
fn a_source_that_misleads_the_search_for_kernels_still_compiles() {
    let Some(bench) = Bench::new() else { return };
    let source = r#"__global__ void twice(int) {} __global__ void twice(float) {}
        extern "C" __global__ void once(int) {}"#;
    let module = bench.load(header(), source);
    check(&bench, &module, "once", "once");
    assert_eq!(module.checked("twice").unwrap_err().kind(), ErrorKind::Compile);

    let source = r#"struct cunest_spelling; extern "C" __global__ void once(int) {}"#;
    bench.load(header(), source).kernel("once").unwrap();

    let log =
        Program::new(header(), "__global__ void k(Absent) {}").to_ptx(80).unwrap_err().to_string();
    assert!(log.contains("1 error detected"), "{log}");
}

/// A source may define any macro that does not break the rest of the header.
#[test]
fn the_signatures_code_has_no_name_that_a_macro_could_take() {
    let words = |text: &str| -> std::collections::BTreeSet<String> {
        let code = text.lines().map(|line| line.split("//").next().unwrap());
        let unquoted = code.flat_map(|line| line.split(['"', '\'']).step_by(2));
        (unquoted.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_')))
            .filter(|word| word.starts_with(char::is_alphabetic))
            .filter(|word| !word.to_lowercase().starts_with("cunest_"))
            .map(str::to_owned)
            .collect()
    };
    let header = cunest::cuda_header::<u8>().unwrap();
    let (others, signatures) = header.split_once("!defined(CUNEST_SIGNATURE)").unwrap();
    let new: Vec<String> = words(signatures).difference(&words(others)).cloned().collect();
    assert_eq!(new, ["pop_macro"]);
}
