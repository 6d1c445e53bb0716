//! The oldest and the newest card.

use cunest::Program;
use cunest_test_support as support;
use cunest_test_support::kernels::jagged;

use super::program;

#[test]
fn the_nvrtc_is_the_one_that_was_asked_for() {
    let Some((major, minor)) = support::nvrtc_version() else { return };
    let asked = std::env::var("CUNEST_TEST_NVRTC").unwrap_or(format!("{major}.{minor}"));
    let test = "static_assert(__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ == 100 * @, \"\");";
    super::ptx(program(&test.replace('@', &asked.replace('.', " + "))));
}

/// Only a cubin shows that a card has each instruction.
#[test]
fn the_device_library_compiles_for_the_oldest_and_the_newest_card() {
    let Some(cards) = support::nvrtc_cards() else { return };
    let source = r#"
        extern "C" __global__ void all(cunest::Traversal<int> rows, int* sums, cunest::Allocator<int> room,
                                       cunest::Appender<int> more, Forms forms, cunest::f16* half) {
          auto add = [](int a, int b) { return a + b; };
          rows.reduce_rows(0, [](int x) { return x; }, add, sums);
          rows.scan_rows(0, [](int x) { return x; }, add, sums);
          cunest::Block().sort(forms.aligned);
          more.push(0, cunest::Warp().scan((int)room.allocate(threadIdx.x).size(), add));
          if (forms.name < "m") *half = *half + forms.compact[0];
        }"#;
    for card in cards {
        let cubin = Program::new(jagged::header(), source).to_cubin(card);
        assert!(cubin.unwrap_or_else(|error| panic!("{error}")).starts_with(b"\x7fELF"));
    }
}

#[test]
fn a_card_that_is_too_old_is_an_error_that_names_both_versions() {
    let Some((major, minor)) = support::nvrtc_version() else { return };
    let (card, dotted) = if major >= 13 { (70, "7.0") } else { (35, "3.5") };
    let error = program("").to_cubin(card).unwrap_err().to_string();
    let both = format!("NVRTC {major}.{minor} cannot compile for compute capability {dotted}, ");
    assert!(error.contains(&both) && error.contains("the NVRTC of CUDA 12"), "{error}");
}
