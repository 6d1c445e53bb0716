//! The example `events`, on each kind of memory that is there.
#![cfg(feature = "arrow")]

#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/events/main.rs"]
mod events;
#[allow(dead_code, reason = "only some are needed here")]
#[path = "../columns/arrow/make.rs"]
mod make;

use std::f64::consts::PI;
use std::path::Path;

use arrow_array::{ArrayRef, Float32Array, Float64Array, Int8Array, RecordBatch, StringArray};
use cunest_example_support::Chosen;
use cunest_example_support::parquet::arrow::ArrowWriter;
use cunest_example_support::parquet::basic::Compression;
use cunest_example_support::parquet::file::properties::WriterProperties;
use cunest_test_support::{data, gpu, managed_allowed, nvrtc};
use make::{batch, ints, list, of, record};
use tempfile::NamedTempFile;

/// Each pair's muons, and its mass in thousandths.
type Pairs = Vec<Vec<(u32, u32, u32)>>;

fn pairs_on(kind: Chosen, file: &Path) -> Result<Pairs, String> {
    let rounded =
        |pair: events::pairs::Pair| (pair.first, pair.second, (pair.mass * 1e3).round() as u32);
    match events::find_pairs(kind, file) {
        Ok(rows) => {
            Ok(rows.into_iter().map(|row| row.into_iter().map(rounded).collect()).collect())
        }
        Err(error) => Err(error.to_string().replace(file.to_str().unwrap(), "FILE")),
    }
}

/// What the host finds, which the GPU must find too.
fn pairs_everywhere(file: &Path) -> Pairs {
    let expected = pairs_on(Chosen::Host, file).unwrap();
    if let Some(stream) = gpu() {
        let managed = managed_allowed().then(|| Chosen::Managed(stream.clone()));
        for kind in
            [Chosen::Device(stream.clone()), Chosen::Pinned(stream)].into_iter().chain(managed)
        {
            assert_eq!(pairs_on(kind, file).unwrap(), expected);
        }
    }
    expected
}

fn written(batch: &RecordBatch, compression: Compression) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_max_row_group_row_count(Some(3));
    let mut writer = ArrowWriter::try_new(&file, batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
    file
}

/// Two muons back to back have the mass `2 * sqrt(pt1 * pt2)`. The events hold: nothing; a pair of
/// 90; like charges; masses of 58 and 122; a NaN; and pairs of 80 and 100 around a neutral track.
const OFFSETS: [i32; 8] = [0, 0, 2, 4, 6, 8, 10, 14];
const PT: [f64; 14] = [45., 45., 45., 45., 29., 29., 61., 61., f64::NAN, 45., 40., 40., 40., 62.5];
const PHI: [f64; 14] = [0., PI, 0., PI, 0., PI, 0., PI, 0., PI, 0., PI, PI, PI];
const CHARGE: [i8; 14] = [1, -1, 1, 1, -1, 1, 1, -1, 1, -1, 1, 0, -1, -1];

fn expected() -> Pairs {
    let mut pairs = vec![vec![]; 7];
    (pairs[1], pairs[6]) = (vec![(0, 1, 90_000)], vec![(0, 2, 80_000), (0, 3, 100_000)]);
    pairs
}

fn floats(values: [f64; 14]) -> ArrayRef {
    of(Float32Array::from_iter_values(values.map(|value| value as f32)))
}

fn nano_aod(charge: (&str, ArrayRef)) -> RecordBatch {
    let rows = |values| list(&OFFSETS, values, &[]);
    batch([
        ("Electron_pt", list(&[0; 8], ints(0..0), &[])),
        ("nMuon", ints(OFFSETS.windows(2).map(|pair| pair[1] - pair[0]))),
        charge,
        ("Muon_phi", rows(floats(PHI))),
        ("Muon_ptErr", rows(floats(PHI))),
        ("Muon_eta", rows(floats([0.5; 14]))),
        ("Muon_pt", rows(floats(PT))),
    ])
}

fn good_nano_aod() -> RecordBatch {
    nano_aod(("Muon_charge", list(&OFFSETS, ints(CHARGE.map(i32::from)), &[])))
}

#[test]
fn the_kernels_compile() {
    let Some(()) = nvrtc() else { return };
    let ptx = events::pairs::program().to_ptx(80).unwrap();
    assert!(ptx.contains(".entry count_pairs") && ptx.contains(".entry fill_pairs"));
}

#[test]
fn real_collisions_have_151_pairs_in_137_events() {
    let Some(file) = data("cms_doublemu_2012_1000.parquet") else { return };
    let pairs = pairs_everywhere(&file);
    assert_eq!(pairs.iter().map(Vec::len).sum::<usize>(), 151);
    assert_eq!((pairs.iter().filter(|row| !row.is_empty()).count(), pairs.len()), (137, 1000));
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
fn a_large_list_of_structs_of_other_numbers() {
    let doubles = |values: [f64; 14]| of(Float64Array::from(values.to_vec()));
    let charge = of(Int8Array::from(CHARGE.to_vec()));
    let fields =
        [("charge", charge), ("pt", doubles(PT)), ("eta", ints([0; 14])), ("phi", doubles(PHI))];
    let muons = list(&OFFSETS.map(i64::from), record(fields, &[]), &[]);
    let file = written(&batch([("Muon", muons)]), Compression::SNAPPY);
    assert_eq!(pairs_everywhere(file.path()), expected());
}

#[test]
fn no_events_and_no_pairs() {
    for events in [0, 1] {
        let file = written(&good_nano_aod().slice(0, events), Compression::SNAPPY);
        assert_eq!(pairs_everywhere(file.path()), vec![vec![]; events]);
    }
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
