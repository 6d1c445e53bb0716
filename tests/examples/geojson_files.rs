//! `countries` on GeoJSON as people have it.

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::countries::{locate, read};

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn feature(geometry: &Value) -> Value {
    json!({"type": "Feature", "properties": {"name": "São Tomé"}, "geometry": geometry})
}

fn collection(geometries: &[Value]) -> String {
    let features: Vec<Value> = geometries.iter().map(feature).collect();
    json!({"type": "FeatureCollection", "features": features}).to_string()
}

fn geometry(kind: &str, coordinates: Value) -> Value {
    json!({"type": kind, "coordinates": coordinates})
}

fn group(geometries: &[Value]) -> Value {
    json!({"type": "GeometryCollection", "geometries": geometries})
}

fn square(x: i32, y: i32, side: i32) -> Value {
    json!([[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]])
}

fn point(x: f64, y: f64) -> Value {
    geometry("Point", json!([x, y]))
}

#[track_caller]
fn assert_found(places: impl AsRef<[u8]>, expected: &[i32]) {
    let unclosed_with_heights = json!([[[40, 0, 9], [50, 0, 9], [50, 10, 9], [40, 10, 9]]]);
    let countries = file(collection(&[
        Value::Null,
        geometry("Polygon", json!([square(0, 0, 10), square(4, 4, 2)])),
        geometry("MultiPolygon", json!([[square(20, 0, 5)], [square(175, 0, 10)]])),
        geometry("Polygon", json!([])),
        group(&[point(1.0, 1.0), group(&[geometry("Polygon", unclosed_with_heights)])]),
    ]));
    let (countries, places) = (read::countries(countries.path()).unwrap(), file(places));
    for kind in crate::kinds() {
        let found = locate(kind, &countries, read::places(places.path()).unwrap()).unwrap();
        assert_eq!(found.iter().map(|place| place.country).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn every_feature_keeps_its_position() {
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
    assert_found(collection(&places), &expected);
    assert_found(collection(&[]), &[]);
}

#[test]
fn encodings_and_wrappers_do_not_matter() {
    let places = [point(1.0, 1.0), point(21.0, 1.0)];
    let text = collection(&places);
    let with_mark = format!("\u{feff}{text}\r\n");
    let lines = |start| places.iter().map(move |place| format!("{start}{}\n", feature(place)));
    for bytes in [
        with_mark.clone().into_bytes(),
        with_mark.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        with_mark.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(|latin_1| latin_1 as u8).collect(),
        lines("").collect::<String>().into_bytes(),
        lines("\u{1e}").collect::<String>().into_bytes(),
        group(&places).to_string().into_bytes(),
    ] {
        assert_found(bytes, &[1, 2]);
    }
}

#[test]
fn a_file_that_cannot_be_used_is_named_with_the_cause() {
    let second = |geometry| collection(&[point(0.0, 0.0), geometry]);
    for (text, cause) in [
        (" \n".to_owned(), "the file is empty"),
        ("{".to_owned(), "it is not GeoJSON: EOF while parsing an object at line 1 column 1"),
        (
            second(geometry("Polygon", json!([square(0, 0, 1)]))),
            "feature 1: a place is a Point, not a Polygon",
        ),
        (
            second(geometry("MultiPoint", json!([[0, 0], [1, 1]]))),
            "feature 1: a place is one point, not 2",
        ),
        (
            second(point(35.0, 139.0)),
            "feature 1: [35.0, 139.0] is not a longitude and then a latitude in degrees (WGS 84)",
        ),
    ] {
        let file = file(text);
        let message = read::places(file.path()).unwrap_err().to_string();
        assert_eq!(message, format!("{}: {cause}", file.path().display()));
    }
    let places = file(second(Value::Null));
    let message = read::countries(places.path()).unwrap_err().to_string();
    assert!(message.ends_with(": it has no polygons; give the countries first"), "{message}");
}
