//! Headers that stand in for those that nvcc can read and NVRTC cannot.

use super::c_library::CLibrary;

/// It includes CUB's code for the host too, which NVRTC refuses.
pub(super) const ALL_OF_CUB: &str = "cub/cub.cuh";
const CUB_IN_KERNELS: [(&str, &str); 4] = [
    ("thread/thread", "load operators reduce scan store"),
    ("warp/warp", "exchange load merge_sort reduce scan store"),
    ("block/block", "adjacent_difference discontinuity exchange histogram load merge_sort"),
    ("block/block", "radix_rank radix_sort reduce scan store"),
];

/// Headers of C++ that the toolkit has a version of, in `cuda::std`.
const FROM_TOOLKIT: [&str; 5] = ["array", "limits", "tuple", "type_traits", "utility"];

pub(super) fn has(name: &str) -> bool {
    all(&CLibrary::default(), |_| false).any(|(other, _)| other == name)
}

/// Names and texts. Where a file of that name `is_users`, it is read instead.
pub(super) fn all(
    c_library: &CLibrary,
    is_users: impl Fn(&str) -> bool,
) -> impl Iterator<Item = (String, String)> {
    let from_toolkit = FROM_TOOLKIT.map(|name| {
        let text: String = format!(
            "#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        );
        (name.to_owned(), text)
    });
    let cub = CUB_IN_KERNELS.iter().flat_map(|(stem, parts)| {
        parts.split(' ').map(move |part| format!("#include <cub/{stem}_{part}.cuh>\n"))
    });
    (c_library.headers().chain(from_toolkit))
        .filter(move |(name, _)| !is_users(name))
        .chain([(ALL_OF_CUB.to_owned(), cub.collect())])
}
