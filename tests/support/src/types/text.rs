//! Comparing text in C++.

use cunest::DeviceLayout;

use super::place::Place;

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct Pair {
    left: String,
    #[layout(compact)]
    right: String,
    /// `==`, `!=`, `<`, `<=`, `>`, `>=` and `starts_with`, in Rust.
    answers: [bool; 7],
}

pub fn strings_compare_as_they_do_in_rust<P: Place>() {
    let words = ["é", "", "a", "ab", "ab\0", "ab\0c", "b", "z", "\u{7f}", "\u{10000}"];
    let pair = |a: &str, b: &str| Pair {
        left: a.to_owned(),
        right: b.to_owned(),
        answers: [a == b, a != b, a < b, a <= b, a > b, a >= b, a.starts_with(b)],
    };
    let pairs: Vec<Pair> = words.iter().flat_map(|a| words.map(|b| pair(a, b))).collect();
    P::reads(
        pairs,
        r#"for (const Pair& pair : root) {
             auto agree = [&](const auto& a, const auto& b) {
               const bool found[] = {a == b, a != b, a < b, a <= b, a > b, a >= b, a.starts_with(b)};
               for (int i = 0; i < 7; i++) CHECK(found[i] == pair.answers[i]);
             };
             agree(pair.left, pair.right);
             agree(pair.left, cunest::Slice<const char>{pair.right.data(), pair.right.size()});
             CHECK((pair.right > pair.left) == pair.answers[2] && pair.right.starts_with(pair.right));
           }
           const char* terminated = "\xc3\xa9";
           char buffer[8] = "ab";
           CHECK(root[0].left == terminated && terminated == root[0].right && root[0].left > "z");
           CHECK(root[3].right == "ab" && root[3].right == buffer && "ab" != root[4].right);
           CHECK(root[3].right.starts_with("a") && !root[3].right.starts_with("abc") && "aa" < root[3].right);
           CHECK(root[1].right == "" && cunest::String{} == "" && cunest::String{}.starts_with(""));"#,
    );
}
