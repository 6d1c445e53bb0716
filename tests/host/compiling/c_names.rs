//! The names and headers of C's library.

use cunest_test_support as support;

use super::{complaint, program, ptx};

const HEADERS: &str = "assert float inttypes limits math stddef stdint stdio stdlib string time";

const USES: &str = r#"
struct Two { uint8_t small; uint64_t wide; };
static_assert(offsetof(Two, wide) == 8 && UINT64_C(1) << 63 > INT64_MAX && -INFINITY < -FLT_MAX, "");
__device__ float lowest = -INFINITY;
extern "C" __global__ void kernel(cunest::Slice<float> row, std::size_t i, uint32_t n, uint m) {
  row[i] = n < UINT32_MAX ? -INFINITY : NAN;
  row[m] = std::sqrt(row[0]) * M_PI + sqrt(n) + std::pow(row[1], 0.5) + pow(n, m) + (std::int16_t)n;
}"#;

#[test]
fn c_names_need_no_header_and_may_have_one() {
    let Some(()) = support::nvrtc() else { return };
    let each = |line: &str| HEADERS.split(' ').map(|name| line.replace('*', name)).collect();
    for includes in [String::new(), each("#include <*.h>\n"), each("#include <c*>\n")] {
        let ptx = ptx(program(&(includes + USES)));
        assert!(ptx.contains("0fFF800000") && ptx.contains("sqrt.rn.f64"), "{ptx}");
        assert_eq!(ptx.contains("cunest_signature_v1"), support::nvrtc_version() >= Some((12, 2)));
    }
}

#[test]
fn a_source_may_define_any_of_them_its_own_way() {
    let Some(()) = support::nvrtc() else { return };
    let uses = "static_assert(sizeof(uint64_t) + sizeof(uint32_t) + sizeof(int8_t) == 13, \"\");
                __device__ float limit = FLT_MAX;";
    for own in [
        "typedef unsigned int uint32_t; typedef unsigned long long uint64_t; typedef char int8_t;",
        "using uint64_t = double; constexpr int INFINITY = 3; static_assert(INFINITY == 3, \"\");",
        "#define uint32_t unsigned\n#define FLT_MAX 3\nstatic_assert(FLT_MAX == 3, \"\");",
        "#include <cstdint>\ntypedef unsigned long uint64_t; typedef char int8_t;",
        "typedef unsigned long uint64_t;\n#include <stdint.h>",
        "#define uint32_t unsigned\n#include <cstdint>",
        "#include <math.h>\n#define M_PI 3\nstatic_assert(M_PI == 3, \"\");",
    ] {
        ptx(program(&format!("{own}\n{uses}")));
    }
}

#[test]
fn a_users_own_header_of_such_a_name_is_read() {
    let Some(()) = support::nvrtc() else { return };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("math.h"), "constexpr int own = 1;").unwrap();
    let source = "#include <cstdint>\n#include \"math.h\"\nstatic_assert(own, \"\");";
    ptx(program(source).option(format!("-I{}", folder.path().display())));
    ptx(program(source).file_name(folder.path().join("kernel.cu").to_str().unwrap()));
}

#[test]
fn a_log_has_only_the_users_mistakes() {
    let Some(()) = support::nvrtc() else { return };
    let source = "#include <cfloat>\n__device__ uint32_t a = N;\n__device__ int b = mistake;";
    let log = complaint(program(source).option("-DN=4"));
    assert!(log.contains("kernel.cu(3): error: identifier \"mistake\""), "{log}");
    assert!(log.contains("1 error detected"), "{log}");
}

/// The host's C library is the judge of every value and size.
#[test]
fn each_definition_agrees_with_the_hosts() {
    let mut checks = String::from("#include <sys/types.h>\n#include <type_traits>\n");
    checks.extend(
        HEADERS.split(' ').map(|name| format!("#include <{name}.h>\n#include <c{name}>\n")),
    );
    checks += "using std::nullptr_t;\n";
    for line in include_str!("../../../src/codegen/c_library.h").lines() {
        let test = match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            // Each platform chooses its own.
            [_, name, _] if name.contains("_fast") || name.starts_with("PRI") => continue,
            ["#define", name, _] if name.contains('(') || name == "NAN" => continue,
            ["#define", name, value] if value.contains("/ 0.0") => format!("{name} > DBL_MAX"),
            ["#define", name, value] => {
                format!("{name} == {value} && sizeof({name}) == sizeof({value})")
            }
            ["using", name, ty] => {
                let ty = ty.trim_matches(['=', ' ', ';']);
                format!(
                    "sizeof({name}) == sizeof({ty}) && std::is_signed_v<{name}> == std::is_signed_v<{ty}>"
                )
            }
            _ => continue,
        };
        checks += &format!("static_assert({test});\n");
    }
    assert!(checks.matches("static_assert").count() > 100);
    let folder = tempfile::tempdir().unwrap();
    let Some(mut compiler) = crate::types::common::cxx(folder.path(), &checks) else { return };
    crate::types::common::succeed(compiler.arg("-fsyntax-only"));
}
