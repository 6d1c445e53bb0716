//! The example `events`.

use arrow_array::{StringArray, cast::AsArray};
use cunest_example_support::parquet::basic::Compression;
use cunest_example_support::{Chosen, events, leading};
use cunest_test_support::arrays::{batch, ints, list, of, record};
use cunest_test_support::examples::events::{
    self as cases, OFFSETS, expected, good_nano_aod, nano_aod, pairs_on, written,
};
use cunest_test_support::nvrtc;

#[test]
fn the_kernels_compile() {
    let Some(()) = nvrtc() else { return };
    let ptx = events::pairs::program().to_ptx(80).unwrap();
    assert!(ptx.contains(".entry count_pairs") && ptx.contains(".entry fill_pairs"));
}

#[test]
fn the_nano_aod_form_in_each_compression() {
    use Compression::{BROTLI, GZIP, LZ4, LZ4_RAW, SNAPPY, UNCOMPRESSED, ZSTD};
    let leveled = [GZIP(<_>::default()), BROTLI(<_>::default()), ZSTD(<_>::default())];
    for compression in [UNCOMPRESSED, SNAPPY, LZ4, LZ4_RAW].into_iter().chain(leveled) {
        let file = written(&good_nano_aod(), compression);
        assert_eq!(pairs_on(Chosen::Host, file.path()), Ok(expected()), "{compression}");
    }
}

#[test]
fn a_file_of_muons_alone_need_not_name_them() {
    let nano_aod = good_nano_aod();
    let lists = ["pt", "eta", "phi", "charge"]
        .map(|field| (field, nano_aod[&format!("Muon_{field}")].clone()));
    let fields = lists.clone().map(|(name, list)| (name, list.as_list::<i32>().values().clone()));
    let muons = list(&OFFSETS.map(i64::from), record(fields, &[]), &[]);
    for columns in [batch([("", muons.clone())]), batch(lists)] {
        let file = written(&columns, Compression::SNAPPY);
        assert_eq!(pairs_on(Chosen::Host, file.path()), Ok(expected()));
        assert_eq!(
            leading::second_pts(Chosen::Host, file.path()).unwrap(),
            [45., 45., 29., 61., 40.]
        );
    }
    let electrons = written(&batch([("electrons", muons)]), Compression::SNAPPY);
    assert_eq!(
        pairs_on(Chosen::Host, electrons.path()).unwrap_err(),
        "FILE: column `muons`: it is missing; there are `electrons`"
    );
}

#[test]
fn columns_that_cannot_be_used() {
    let charges = |offsets: &[i32], nulls| ("Muon_charge", list(offsets, ints([1; 14]), nulls));
    let words = of(StringArray::from(vec!["+"; 14]));
    for (columns, message) in [
        (batch([("jets", ints([1]))]).slice(0, 0), "`muons`: it is missing; there are `jets`"),
        (
            nano_aod(("run", ints(0..7))),
            "`Muon_charge`: it is missing; there are `Muon_phi`, `Muon_ptErr`, `Muon_eta`, `Muon_pt`",
        ),
        (
            nano_aod(("Muon_charge", list(&OFFSETS, words, &[]))),
            "`Muon_charge`: its type is Utf8, which does not fit `i32`",
        ),
        (
            nano_aod(charges(&[0, 0, 2, 4, 6, 7, 10, 14], &[])),
            "`Muon_charge`, row 4: this list has length 1, but that of `Muon_pt` has 2",
        ),
        (
            nano_aod(charges(&OFFSETS, &[5])),
            "`Muon_charge`, row 5: a null does not fit `Vec<Muon>`; use an `Option`",
        ),
    ] {
        let file = written(&columns, Compression::SNAPPY);
        assert_eq!(pairs_on(Chosen::Host, file.path()), Err(format!("FILE: column {message}")));
    }
}

#[test]
fn files_that_cannot_be_read() {
    let file = written(&good_nano_aod(), Compression::SNAPPY);
    let good = std::fs::read(&file).unwrap();
    let mut no_pages = good.clone();
    no_pages[4..1000].fill(0xFF);
    for (bytes, start) in [
        (&b""[..], "FILE: it cannot be read as Parquet ("),
        (b"pt,eta,phi,charge\n45,0,0,1\n", "FILE: it cannot be read as Parquet ("),
        (&good[..good.len() - 1], "FILE: it cannot be read as Parquet ("),
        (&no_pages, "FILE: its data cannot be read ("),
    ] {
        std::fs::write(&file, bytes).unwrap();
        let message = pairs_on(Chosen::Host, file.path()).unwrap_err();
        assert!(message.starts_with(start), "{message}");
    }
    let absent = file.path().with_extension("absent");
    let reason = std::fs::File::open(&absent).unwrap_err();
    assert_eq!(pairs_on(Chosen::Host, &absent), Err(format!("FILE: {reason}")));
}

#[test]
fn real_collisions_have_151_pairs_in_137_events() {
    cases::real_collisions_have_151_pairs_in_137_events(&[Chosen::Host]);
}

#[test]
fn a_large_list_of_structs_of_other_numbers() {
    cases::a_large_list_of_structs_of_other_numbers(&[Chosen::Host]);
}

#[test]
fn no_events_and_no_pairs() {
    cases::no_events_and_no_pairs(&[Chosen::Host]);
}

#[test]
fn saved_pairs_read_back() {
    cases::saved_pairs_read_back(&[Chosen::Host]);
}
