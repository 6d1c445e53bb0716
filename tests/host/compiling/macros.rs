//! A user's macros, which may have any name that the header uses.

use std::collections::{BTreeMap, BTreeSet};

use cunest::{DeviceLayout, Header, Program};
use cunest_test_support as support;

use super::{complaint, program, ptx};
use crate::types::common::{cxx, nvcc, succeed};

#[derive(DeviceLayout)]
struct Hit {
    energy: f32,
}

#[derive(DeviceLayout)]
#[allow(dead_code)]
enum Heading {
    N(Hit),
    S,
}

#[derive(DeviceLayout)]
struct Event {
    width: u8,
    headings: BTreeMap<(u8, String), Heading>,
}

const OWN_STRUCT: &str = "struct Own { float energy; };\n";

/// Each name in the header but C++'s own, CUDA's, and those that the test needs.
fn every_name(header: &Header) -> BTreeSet<String> {
    let text = header.text().unwrap();
    let kept = "and auto bool char const constexpr decltype define defined double extern false float \
                global int long not offsetof or static_assert stderr true unsigned using void Own energy";
    let names: BTreeSet<String> = (text.lines().filter_map(|line| line.split("//").next()))
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()))
        .filter(|word| !word.to_lowercase().starts_with("cunest_"))
        .filter(|word| !kept.split_whitespace().any(|other| other == *word))
        .map(str::to_owned)
        .collect();
    assert!(["N", "T", "size", "value", "width", "find"].iter().all(|name| names.contains(*name)));
    names
}

fn lines(names: &BTreeSet<String>, line: &str) -> String {
    names.iter().map(|name| line.replace('@', name) + "\n").collect()
}

const DEFINE: &str = "#define @ 1024";
const STILL_DEFINED: &str = "static_assert(@ == 1024, \"\");";
const KERNEL: &str = "extern \"C\" __global__ void the_kernel() {}\n";

#[test]
fn nvrtc_takes_a_macro_of_every_name_in_the_header() {
    let Some(()) = support::nvrtc() else { return };
    let plain = Header::of::<Event>();
    let names = every_name(&plain);
    let (define, uses) = (lines(&names, DEFINE), lines(&names, STILL_DEFINED) + KERNEL);
    let mut as_options = Program::new(plain.clone(), &uses);
    for name in &names {
        as_options = as_options.option(format!("-D{name}=1024"));
    }
    let existing = plain.clone().existing::<Hit>("Own");
    for program in [
        as_options,
        Program::new(plain, format!("{define}#include \"cunest.cuh\"\n{uses}")),
        Program::new(existing, format!("{OWN_STRUCT}{define}{uses}")),
    ] {
        assert_eq!(
            ptx(program).contains("cunest_signature_v1"),
            support::nvrtc_version() >= Some((12, 2))
        );
    }
}

#[test]
fn nvcc_and_the_hosts_compiler_do_too() {
    let header = Header::of::<Event>().existing::<Hit>("Own");
    let names = every_name(&header);
    let source = format!(
        "#include <stddef.h>\n{OWN_STRUCT}{}{}{}",
        lines(&names, &format!("#undef @\n{DEFINE}")),
        header.text().unwrap(),
        lines(&names, STILL_DEFINED),
    );
    let folder = tempfile::tempdir().unwrap();
    if let Some(mut compiler) = cxx(folder.path(), &source) {
        succeed(compiler.arg("-fsyntax-only"));
    }
    nvcc(&source, "--ptx");
}

#[test]
fn options_keep_their_meaning() {
    let Some(()) = support::nvrtc() else { return };
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("first.h");
    std::fs::write(&file, "constexpr int twice = 2 * N;").unwrap();
    let source = "static_assert(twice == 8 && sizeof(T) == 8 && x == 1 && size(2) == 3, \"\");
                  __device__ int GONE;";
    let first = format!("--pre-include={}", file.display());
    let options =
        [&first, "-DN=4", "--define-macro=T=double", "-Dx", "-Dsize(a)=a+1", "-DGONE", "-UGONE"];
    ptx(options.into_iter().fold(program(source), Program::option));
}

#[test]
fn the_bounds_check_can_still_be_asked_for_in_the_source() {
    let Some(()) = support::nvrtc() else { return };
    let source = r#"
        #ifndef MY_KERNELS
        #define MY_KERNELS
        #define N 2
        #if LEVEL >= N
        #define CUNEST_BOUNDS_CHECK
        #endif
        #include "cunest.cuh"
        extern "C" __global__ void kernel(cunest::Slice<float> row) { row[N] = 0; }
        #endif"#;
    for (level, traps) in [("-DLEVEL=1", false), ("-DLEVEL=2", true)] {
        let ptx = ptx(program(source).option(level));
        assert_eq!((ptx.contains(".entry kernel"), ptx.contains("trap;")), (true, traps));
    }
}

#[test]
fn a_users_struct_is_still_checked_and_its_macros_may_be_in_another_file() {
    let Some(()) = support::nvrtc() else { return };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("sizes.h"), "#define N 8\n#define value 1\n").unwrap();
    let with = |field: &str| {
        let source = format!(
            "#include <sizes.h>\nstruct Own {{ {field} energy; }};\n#include \"cunest.cuh\"
             extern \"C\" __global__ void kernel(cunest::Slice<Own> hits) {{ hits[N].energy = value; }}"
        );
        Program::new(Header::of::<Vec<Hit>>().existing::<Hit>("Own"), source)
            .option(format!("-I{}", folder.path().display()))
    };
    ptx(with("float"));
    assert!(complaint(with("int32_t")).contains("the type of energy in Hit differs"));
}
