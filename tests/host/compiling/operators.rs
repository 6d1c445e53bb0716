//! Kernels that compare strings with operators of their own.

use crate::types::common::{compiles, does_not_compile};

#[test]
fn a_users_own_operator_wins() {
    let header = cunest::cuda_header::<String>().unwrap();
    for own in [
        "CUNEST_FN Own operator==(cunest::String, cunest::String) { return {}; }",
        "namespace cunest { CUNEST_FN Own operator==(const String&, const String&) { return {}; } }",
        "template <class T> CUNEST_FN Own operator==(cunest::Slice<T>, cunest::Slice<T>) { return {}; }",
        "template <class A, class B> CUNEST_FN Own operator==(const A&, const B&) { return {}; }",
        "struct View { CUNEST_FN View(cunest::String) {} }; CUNEST_FN Own operator==(View, View) { return {}; }",
    ] {
        compiles(&format!(
            "{header}struct Own {{}};\n{own}
             CUNEST_FN Own same(cunest::String a, cunest::String b) {{ return a == b; }}"
        ));
    }
}

#[test]
fn only_text_compares() {
    let header = cunest::cuda_header::<String>().unwrap();
    let function = |test: &str| {
        format!(
            "{header}CUNEST_FN bool f(cunest::String text, cunest::Slice<int> row) {{ return {test}; }}"
        )
    };
    compiles(&function("text == text"));
    for test in ["row == row", "text == 0", "text < row"] {
        does_not_compile(&function(test), &["operator"]);
    }
}
