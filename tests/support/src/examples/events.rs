//! `events` on Parquet files of several forms.

use std::f64::consts::PI;
use std::path::Path;

use arrow_array::{ArrayRef, Float32Array, Float64Array, Int8Array, RecordBatch};
use cunest::{Arena, Host, arrow::Table};
use cunest_example_support::parquet::arrow::ArrowWriter;
use cunest_example_support::parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use cunest_example_support::parquet::basic::Compression;
use cunest_example_support::parquet::file::properties::WriterProperties;
use cunest_example_support::{Chosen, events};
use tempfile::NamedTempFile;

use crate::arrays::{batch, ints, list, of, record};
use crate::data;

/// Each pair's muons, and its mass in thousandths.
pub type Pairs = Vec<Vec<(u32, u32, u32)>>;

pub fn pairs_on(kind: Chosen, file: &Path) -> Result<Pairs, String> {
    let rounded =
        |pair: events::pairs::Pair| (pair.first, pair.second, (pair.mass * 1e3).round() as u32);
    match events::find_pairs(kind, file, None) {
        Ok(rows) => {
            Ok(rows.into_iter().map(|row| row.into_iter().map(rounded).collect()).collect())
        }
        Err(error) => Err(error.to_string().replace(file.to_str().unwrap(), "FILE")),
    }
}

/// What the host finds, which each of `kinds` must find too.
fn pairs_everywhere(kinds: &[Chosen], file: &Path) -> Pairs {
    let expected = pairs_on(Chosen::Host, file).unwrap();
    for kind in kinds {
        assert_eq!(pairs_on(kind.clone(), file).unwrap(), expected);
    }
    expected
}

pub fn written(batch: &RecordBatch, compression: Compression) -> NamedTempFile {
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
pub const OFFSETS: [i32; 8] = [0, 0, 2, 4, 6, 8, 10, 14];
const PT: [f64; 14] = [45., 45., 45., 45., 29., 29., 61., 61., f64::NAN, 45., 40., 40., 40., 62.5];
const PHI: [f64; 14] = [0., PI, 0., PI, 0., PI, 0., PI, 0., PI, 0., PI, PI, PI];
const CHARGE: [i8; 14] = [1, -1, 1, 1, -1, 1, 1, -1, 1, -1, 1, 0, -1, -1];

pub fn expected() -> Pairs {
    let mut pairs = vec![vec![]; 7];
    (pairs[1], pairs[6]) = (vec![(0, 1, 90_000)], vec![(0, 2, 80_000), (0, 3, 100_000)]);
    pairs
}

fn floats(values: [f64; 14]) -> ArrayRef {
    of(Float32Array::from_iter_values(values.map(|value| value as f32)))
}

pub fn nano_aod(charge: (&str, ArrayRef)) -> RecordBatch {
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

pub fn good_nano_aod() -> RecordBatch {
    nano_aod(("Muon_charge", list(&OFFSETS, ints(CHARGE.map(i32::from)), &[])))
}

pub fn real_collisions_have_151_pairs_in_137_events(kinds: &[Chosen]) {
    let Some(file) = data("cms_doublemu_2012_1000.parquet") else { return };
    let pairs = pairs_everywhere(kinds, &file);
    assert_eq!(pairs.iter().map(Vec::len).sum::<usize>(), 151);
    assert_eq!((pairs.iter().filter(|row| !row.is_empty()).count(), pairs.len()), (137, 1000));
}

pub fn a_large_list_of_structs_of_other_numbers(kinds: &[Chosen]) {
    let doubles = |values: [f64; 14]| of(Float64Array::from(values.to_vec()));
    let charge = of(Int8Array::from(CHARGE.to_vec()));
    let fields =
        [("charge", charge), ("pt", doubles(PT)), ("eta", ints([0; 14])), ("phi", doubles(PHI))];
    let muons = list(&OFFSETS.map(i64::from), record(fields, &[]), &[]);
    let file = written(&batch([("Muon", muons)]), Compression::SNAPPY);
    assert_eq!(pairs_everywhere(kinds, file.path()), expected());
}

pub fn no_events_and_no_pairs(kinds: &[Chosen]) {
    for events in [0, 1] {
        let file = written(&good_nano_aod().slice(0, events), Compression::SNAPPY);
        assert_eq!(pairs_everywhere(kinds, file.path()), vec![vec![]; events]);
    }
}

pub fn saved_pairs_read_back(kinds: &[Chosen]) {
    let file = written(&good_nano_aod(), Compression::SNAPPY);
    for kind in kinds {
        let out = NamedTempFile::new().unwrap();
        let found = events::find_pairs(kind.clone(), file.path(), Some(out.path())).unwrap();
        let reader = ParquetRecordBatchReader::try_new(out.reopen().unwrap(), 4).unwrap();
        let batches: Vec<RecordBatch> = reader.map(Result::unwrap).collect();
        assert_eq!(batches[0].schema().field(0).name(), "pairs");
        let table = Table::<Vec<events::pairs::Pair>>::new(&batches[..]);
        assert_eq!(Arena::build(Host::new(), &table).unwrap().to_host().unwrap(), found);
        assert_eq!(found.iter().map(Vec::len).sum::<usize>(), 3);

        let error = events::find_pairs(kind.clone(), file.path(), Some(file.path())).unwrap_err();
        assert!(error.to_string().ends_with("this is the input; give --out another file"));
    }
}
