//! Reads countries and places from GeoJSON.

use std::path::Path;

use crate::{Result, text};
use geojson::{GeoJson, Geometry, GeometryValue, Position};

use super::world::{Country, Place, Point, Polygon, Ring};

/// One for each feature, so that positions match the file's. Points and lines hold no place.
pub fn countries(path: &Path) -> Result<Vec<Country>> {
    let countries: Vec<Country> = each_feature(path, |parts| {
        let polygons = parts.iter().flat_map(|part| match part {
            GeometryValue::Polygon { coordinates } => std::slice::from_ref(coordinates),
            GeometryValue::MultiPolygon { coordinates } => coordinates,
            _ => &[],
        });
        Ok(Country::new(polygons.map(|rings| polygon(rings)).collect::<Result<_>>()?))
    })?;
    if countries.iter().all(|country| country.polygons.is_empty()) {
        let path = path.display();
        return Err(format!("{path}: it has no polygons; give the countries first").into());
    }
    Ok(countries)
}

/// One for each feature. A feature with no geometry is in no country.
pub fn places(path: &Path) -> Result<Vec<Place>> {
    each_feature(path, |parts| {
        let mut positions: Vec<&Position> = Vec::new();
        for part in parts {
            match part {
                GeometryValue::Point { coordinates } => positions.push(coordinates),
                GeometryValue::MultiPoint { coordinates } => positions.extend(coordinates),
                _ => return Err(format!("a place is a Point, not a {}", part.type_name()).into()),
            }
        }
        match positions[..] {
            [] => Ok(Place::new([f64::NAN; 2].into())),
            [position] => point(position).map(Place::new),
            _ => Err(format!("a place is one point, not {}", positions.len()).into()),
        }
    })
}

fn polygon(rings: &[Vec<Position>]) -> Result<Polygon> {
    let ring = |ring: &Vec<_>| Ok(Ring { points: ring.iter().map(point).collect::<Result<_>>()? });
    rings.iter().map(ring).collect::<Result<_>>().map(Polygon::new)
}

/// Any height is dropped. Rounding puts some real coordinates a little past a pole.
fn point(position: &Position) -> Result<Point> {
    match *position.as_slice() {
        [x, y, ..] if x.abs() <= 360.001 && y.abs() <= 90.001 => Ok(Point { x, y }),
        ref numbers => {
            Err(format!("{numbers:?} is not a longitude and then a latitude in degrees (WGS 84)")
                .into())
        }
    }
}

/// Gives `convert` the geometries of each feature, with collections opened.
fn each_feature<T>(path: &Path, convert: impl Fn(&[GeometryValue]) -> Result<T>) -> Result<Vec<T>> {
    let convert_one = |(index, geometry): (usize, Option<Geometry>)| -> Result<T> {
        let parts: Vec<GeometryValue> = geometry.map(parts_of).unwrap_or_default();
        Ok(convert(&parts).map_err(|error| format!("feature {index}: {error}"))?)
    };
    let all = features(path).and_then(|all| all.into_iter().enumerate().map(convert_one).collect());
    Ok(all.map_err(|error| format!("{}: {error}", path.display()))?)
}

fn parts_of(geometry: Geometry) -> Vec<GeometryValue> {
    match geometry.value {
        GeometryValue::GeometryCollection { geometries } => {
            geometries.into_iter().flat_map(parts_of).collect()
        }
        value => vec![value],
    }
}

/// A file holds one document, or a sequence of them, as a line for each feature.
fn features(path: &Path) -> Result<Vec<Option<Geometry>>> {
    // Only numbers are used, so names in an older encoding do no harm.
    let text: String = text::decode(&std::fs::read(path)?)?.replace('\u{1e}', " ");
    if text.trim().is_empty() {
        return Err("the file is empty".into());
    }
    let mut features: Vec<Option<Geometry>> = Vec::new();
    for document in serde_json::Deserializer::from_str(&text).into_iter() {
        match document.map_err(|error| format!("it is not GeoJSON: {error}"))? {
            GeoJson::FeatureCollection(all) => {
                features.extend(all.into_iter().map(|feature| feature.geometry));
            }
            GeoJson::Feature(feature) => features.push(feature.geometry),
            // This is how some tools write a layer that has no attributes.
            GeoJson::Geometry(Geometry {
                value: GeometryValue::GeometryCollection { geometries },
                ..
            }) => features.extend(geometries.into_iter().map(Some)),
            GeoJson::Geometry(geometry) => features.push(Some(geometry)),
        }
    }
    Ok(features)
}
