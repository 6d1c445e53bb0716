//! `countries` on GeoJSON as people have it.

use cunest_example_support::Chosen;
use cunest_example_support::countries::{locate, read};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::data;

pub fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn feature(geometry: &Value) -> Value {
    json!({"type": "Feature", "properties": {"name": "São Tomé"}, "geometry": geometry})
}

pub fn collection(geometries: &[Value]) -> String {
    let features: Vec<Value> = geometries.iter().map(feature).collect();
    json!({"type": "FeatureCollection", "features": features}).to_string()
}

pub fn geometry(kind: &str, coordinates: Value) -> Value {
    json!({"type": kind, "coordinates": coordinates})
}

fn group(geometries: &[Value]) -> Value {
    json!({"type": "GeometryCollection", "geometries": geometries})
}

pub fn square(x: i32, y: i32, side: i32) -> Value {
    json!([[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]])
}

pub fn point(x: f64, y: f64) -> Value {
    geometry("Point", json!([x, y]))
}

#[track_caller]
fn assert_found(kinds: &[Chosen], places: impl AsRef<[u8]>, expected: &[i32]) {
    let unclosed_with_heights = json!([[[40, 0, 9], [50, 0, 9], [50, 10, 9], [40, 10, 9]]]);
    let countries = file(collection(&[
        Value::Null,
        geometry("Polygon", json!([square(0, 0, 10), square(4, 4, 2)])),
        geometry("MultiPolygon", json!([[square(20, 0, 5)], [square(175, 0, 10)]])),
        geometry("Polygon", json!([])),
        group(&[point(1.0, 1.0), group(&[geometry("Polygon", unclosed_with_heights)])]),
    ]));
    let (countries, places) = (read::countries(countries.path()).unwrap(), file(places));
    for kind in kinds {
        let found = locate(kind.clone(), &countries, read::places(places.path()).unwrap()).unwrap();
        assert_eq!(found.iter().map(|place| place.country).collect::<Vec<_>>(), expected);
    }
}

pub fn every_feature_keeps_its_position(kinds: &[Chosen]) {
    let (places, expected): (Vec<Value>, Vec<i32>) = [
        (point(1.0, 1.0), 1),
        (point(5.0, 5.0), -1),
        (Value::Null, -1),
        (geometry("Point", json!([21, 1, 300])), 2),
        (point(-178.0, 5.0), 2),
        (geometry("MultiPoint", json!([[45, 5]])), 4),
        (group(&[point(41.0, 9.0)]), 4),
    ]
    .into_iter()
    .unzip();
    assert_found(kinds, collection(&places), &expected);
    assert_found(kinds, collection(&[]), &[]);
}

pub fn encodings_and_wrappers_do_not_matter(kinds: &[Chosen]) {
    let places = [point(1.0, 1.0), point(21.0, 1.0)];
    let text = collection(&places);
    let with_mark = format!("\u{feff}{text}\r\n");
    let lines = |start| places.iter().map(move |place| format!("{start}{}\n", feature(place)));
    for bytes in [
        with_mark.clone().into_bytes(),
        with_mark.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        with_mark.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(|latin_1| latin_1 as u8).collect(),
        super::gzipped(text.as_bytes()),
        lines("").collect::<String>().into_bytes(),
        lines("").collect::<String>().replace('\n', "\r").into_bytes(),
        lines("\u{1e}").collect::<String>().into_bytes(),
        group(&places).to_string().into_bytes(),
    ] {
        assert_found(kinds, bytes, &[1, 2]);
    }
}

pub fn real_places_are_in_the_countries_that_shapely_finds(kinds: &[Chosen]) {
    let Some(places) = data("ne_10m_populated_places_simple.geojson") else { return };
    let Some(outlines) = data("ne_50m_admin_0_countries.geojson") else { return };
    let Some(answers) = data("expected/pip_10m_places_in_50m.csv") else { return };
    let answers = std::fs::read_to_string(answers).unwrap();
    let country = |line: &str| line.split(',').nth(1).unwrap().parse().unwrap();
    let expected: Vec<i32> = answers.lines().skip(1).map(country).collect();
    let outlines = read::countries(&outlines).unwrap();
    for kind in kinds {
        let places = read::places(&places).unwrap();
        let found = locate(kind.clone(), &outlines, places).unwrap();
        assert!(found.iter().map(|place| place.country).eq(expected.iter().copied()));
    }
}
