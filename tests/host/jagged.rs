//! Every kernel compiles under NVRTC and nvcc.

use cunest::Program;
use cunest_test_support::kernels::jagged::{
    COLLECT, KERNELS, REDUCTIONS, SCANS, TEAM_ROWS, header,
};

fn entries(ptx: &str) -> usize {
    ptx.matches(".entry ").count()
}

#[test]
fn the_helpers_compile_under_nvrtc() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let ptx = Program::new(header(), KERNELS).bounds_check().to_ptx(75);
    let ptx = ptx.unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(entries(&ptx), KERNELS.matches("\nKERNEL ").count());
}

#[test]
fn the_helpers_compile_under_nvcc_with_no_warning() {
    let Some(mut nvcc) = cunest_test_support::nvcc() else { return };
    let folder = tempfile::tempdir().unwrap();
    let source =
        format!("{}{KERNELS}{REDUCTIONS}{SCANS}{TEAM_ROWS}{COLLECT}", header().text().unwrap());
    std::fs::write(folder.path().join("all.cu"), source).unwrap();
    let options = ["--ptx", "-std=c++17", "-arch=sm_90", "--Werror=all-warnings", "all.cu"];
    let output = nvcc.current_dir(&folder).args(options).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let ptx = std::fs::read_to_string(folder.path().join("all.ptx")).unwrap();
    let expected =
        [KERNELS, REDUCTIONS, SCANS, TEAM_ROWS, COLLECT].concat().matches("\nKERNEL ").count();
    assert_eq!(entries(&ptx), expected);
}

#[test]
fn a_result_over_128_bytes_is_a_compile_error() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let source = r#"struct Big { int words[33]; };
        extern "C" __global__ void k(cunest::Traversal<int> rows, Big* out) {
          rows.reduce_rows(Big{}, [](int) { return Big{}; }, [](Big a, Big) { return a; }, out);
        }"#;
    let log = Program::new(header(), source).to_ptx(90).unwrap_err().to_string();
    assert!(log.contains("cunest: a row's result is at most 128 bytes"), "{log}");
}

#[test]
fn a_team_cannot_sort_a_row_that_was_lent_for_reading() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    for team in ["Warp", "Block"] {
        let source = format!(
            r#"extern "C" __global__ void k(cunest::Slice<const Node> nodes) {{
              cunest::{team}().sort(nodes[0].values);
            }}"#
        );
        let log = Program::new(header(), source).to_ptx(90).unwrap_err().to_string();
        assert!(log.contains("cunest: a row of const elements cannot be sorted in place"), "{log}");
    }
}

#[test]
fn compiling_a_teams_row_functions_names_each_mistake() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let compile = |call: &str| {
        let source = format!(
            r#"extern "C" __global__ void k(cunest::Slice<const Node> nodes, int* out) {{
              auto add = [](auto a, auto b) {{ return a + b; }};
              cunest::Block().{call};
            }}"#
        );
        Program::new(header(), source).to_ptx(90).map_err(|error| error.to_string())
    };
    compile("reduce_row(nodes[0].values, 0u, [](int x) { return (unsigned)x; }, add)").unwrap();
    compile("scan_row(nodes[0].values, 0, [](int x) { return x; }, add, out)").unwrap();
    compile("top_k<3>(nodes[0].values, out)").unwrap();
    compile("reduce_row(nodes, 0, [](auto& node) { return (int)node.kids.size(); }, add)").unwrap();
    compile("map_row(nodes, [](auto& node) { return node.values[0]; }, out)").unwrap();
    for (call, cause) in [
        ("top_k<33>(nodes[0].values, out)", "top_k takes from 1 to 32 elements"),
        ("map_row(nodes[0].values, [](int& x) { return x; }, out)", "map takes one element"),
        ("map_row(nodes[0].values, [](int x) { return x; }, add)", "go to a pointer or to a row"),
        ("top_k<3>(nodes[0].values, (float*)out)", "copied only to their own type"),
        ("top_k<0>(nodes[0].values, out)", "top_k takes from 1 to 32 elements"),
        ("top_k<3>(nodes[0].values, nodes[1].values)", "a row of const elements cannot take"),
        (
            "filter_row(nodes[0].values, [](int) { return true; }, nodes[0].values)",
            "const elements",
        ),
        ("reduce_row(nodes[0].values, -1, [](int x) { return (unsigned)x; }, add)", "such as 0u"),
    ] {
        let log = compile(call).unwrap_err();
        assert!(log.contains(cause), "{call}: {log}");
    }
}

#[test]
fn collecting_takes_elements_of_every_type_and_names_each_mistake() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    const PRODUCE: &str = "[&](auto push) { push(from[0]), push(from[1]); }";
    let compile = |element: &str, row: &str, produce: &str| {
        let source = format!(
            r#"using E = {element};
            extern "C" __global__ void k({row}* row, const E* from, cunest::Allocator<E> room) {{
              room.collect(*row, {produce});
            }}"#
        );
        Program::new(header(), source).to_ptx(75).map_err(|error| error.to_string())
    };
    for element in ["Node", "Forms", "bool", "float4", "cunest::f16", "cunest::i128"] {
        assert_eq!(entries(&compile(element, "cunest::Slice<E>", PRODUCE).unwrap()), 1);
    }
    for (element, row, produce, cause) in [
        ("int", "const cunest::Slice<int>", PRODUCE, "collect needs a writable Slice<T>"),
        ("int", "cunest::Slice<float>", PRODUCE, "collect needs a writable Slice<T>"),
        ("int", "cunest::Box<int>", PRODUCE, "collect needs a writable Slice<T>"),
        ("const int", "cunest::Slice<int>", PRODUCE, "an allocator's elements cannot be const"),
        ("int", "cunest::Slice<int>", "[] {}", "takes `auto push`"),
        ("int", "cunest::Slice<int>", "[](int) {}", "takes `auto push`"),
        ("int", "cunest::Slice<int>", "[=](auto push) mutable { push(*from++); }", "not mutable"),
    ] {
        let log = compile(element, row, produce).unwrap_err();
        assert!(log.contains(cause) && log.contains("1 error detected"), "{log}");
    }
}

#[test]
fn the_helpers_take_generic_lambdas() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let source = r#"extern "C" __global__ void k(cunest::Traversal<int> rows, int* out) {
          rows.for_each([](auto& value) { value++; });
          rows.for_each([](auto& value, auto at) { value += at.place; });
          auto add = [](auto a, auto b) { return a + b; };
          rows.reduce_rows(0, [](auto value) { return value; }, add, out);
          rows.reduce_rows(0, [](auto value, auto at) { return value * int(at.row); }, add,
                           [&](auto row, auto sum) { out[row] = sum; });
          auto each = [&](auto row, auto at, auto team) { out[at.row] = team.reduce(int(row.size()), add); };
          rows.for_each_row_by_warp(each);
          rows.for_each_row_by_block(each);
        }"#;
    let program = Program::new(header(), source);
    for program in [program.clone(), program.option("-default-device")] {
        assert_eq!(entries(&program.to_ptx(90).unwrap_or_else(|error| panic!("{error}"))), 1);
    }
}

#[test]
fn a_reduction_adds_up_in_a_type_that_holds_its_identity_and_its_values() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let cases = [
        // The identity, whether it is negative, `map`'s values, `op`'s type or `auto`, and the result.
        ("int", false, "float", "float", "float"),
        ("int", false, "float", "auto", "float"),
        ("int", false, "int", "long long", "long long"),
        ("int", false, "long long", "auto", "long long"),
        ("int", false, "float", "int", "int"),
        ("int", false, "cunest::f16", "auto", "float"),
        ("int", false, "unsigned", "auto", "unsigned"),
        ("int", true, "unsigned", "auto", "long long"),
        ("int", true, "unsigned long long", "auto", "long long"),
        ("unsigned", false, "int", "auto", "long long"),
        ("unsigned long long", false, "int", "auto", "unsigned long long"),
        ("unsigned char", false, "unsigned char", "auto", "int"),
        ("bool", false, "bool", "bool", "bool"),
        ("float", false, "int", "auto", "float"),
        ("float", false, "double", "auto", "double"),
        ("float", false, "int", "long long", "double"),
        ("double", false, "float", "float", "double"),
        ("long long", false, "int", "int", "long long"),
        ("int", false, "cunest::i128", "auto", "cunest::i128"),
        ("cunest::bf16", false, "float", "auto", "float"),
        ("cunest::f16", false, "cunest::f16", "auto", "cunest::f16"),
        ("float2", false, "float2", "float2", "float2"),
        ("Mean", false, "float", "Mean", "Mean"),
    ];
    let mut source = r#"
        struct Mean { float sum; int count; Mean(float); operator float() const; };
        template <class T> struct Typed { T operator()(T, T) const; };
        struct Generic { template <class T> auto operator()(T a, T b) const { return a + b; } };
        using namespace cunest::detail;
    "#
    .to_owned();
    for (identity, negative, value, op, expected) in cases {
        let op = if op == "auto" { "Generic".to_owned() } else { format!("Typed<{op}>") };
        let found = format!("Accumulator<{identity}, {value}, {op}, {negative}>");
        source += &format!("static_assert(Same<{found}, {expected}>::value, \"{found}\");\n");
    }
    Program::new(header(), source).to_ptx(90).unwrap_or_else(|error| panic!("{error}"));
}
