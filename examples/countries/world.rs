//! The types, and the search of `locate.cu` for the host.

use cunest::vector::Double2;
use cunest::view::View;
use cunest::{DeviceLayout, Header, Program};

/// Longitude and latitude, in degrees.
pub type Point = Double2;

#[derive(Debug, DeviceLayout)]
pub struct Country {
    bounds: Bounds,
    pub polygons: Vec<Polygon>,
}

/// An outline, and then its holes.
#[derive(Debug, DeviceLayout)]
pub struct Polygon {
    bounds: Bounds,
    rings: Vec<Ring>,
}

#[derive(Debug, DeviceLayout)]
pub struct Ring {
    pub points: Vec<Point>,
}

#[derive(Debug, DeviceLayout)]
pub struct Bounds {
    low: Point,
    high: Point,
}

#[derive(Debug, DeviceLayout)]
pub struct Place {
    pub at: Point,
    /// The first country that holds it, or -1.
    pub country: i32,
}

impl Country {
    pub fn new(polygons: Vec<Polygon>) -> Self {
        let corners = polygons.iter().flat_map(|polygon| [polygon.bounds.low, polygon.bounds.high]);
        Self { bounds: Bounds::around(corners), polygons }
    }
}

impl Polygon {
    pub fn new(rings: Vec<Ring>) -> Self {
        let points = rings.iter().flat_map(|ring| ring.points.iter().copied());
        Self { bounds: Bounds::around(points), rings }
    }
}

impl Bounds {
    fn around(points: impl Iterator<Item = Point>) -> Self {
        let nothing = Self { low: [f64::MAX; 2].into(), high: [f64::MIN; 2].into() };
        points.fold(nothing, |Self { low, high }, Point { x, y }| Self {
            low: Point { x: low.x.min(x), y: low.y.min(y) },
            high: Point { x: high.x.max(x), y: high.y.max(y) },
        })
    }
}

impl Place {
    pub fn new(at: Point) -> Self {
        Self { at, country: -1 }
    }
}

pub fn program() -> Program {
    // Without fused multiply-add, the GPU rounds as the host does.
    Program::new(Header::of::<Vec<Country>>().and::<Vec<Place>>(), include_str!("locate.cu"))
        .file_name("locate.cu")
        .option("--fmad=false")
}

pub fn find(countries: View<'_, Vec<Country>>, at: Point) -> i32 {
    let holds_it = |country: View<'_, Country>| {
        within(country.bounds, at).is_some()
            && country.polygons.iter().any(|polygon| contains(polygon, at))
    };
    countries.iter().position(holds_it).map_or(-1, |index| index as i32)
}

/// The point, moved a whole turn if need be, since outlines may run past ±180°.
fn within(bounds: View<'_, Bounds>, Point { x, y }: Point) -> Option<Point> {
    let (low, high) = (bounds.low, bounds.high);
    let x: f64 = x + 360.0 * f64::from(i8::from(x < low.x) - i8::from(x > high.x));
    (low.x <= x && x <= high.x && low.y <= y && y <= high.y).then_some(Point { x, y })
}

/// A ray to the east crosses an odd number of edges.
fn contains(polygon: View<'_, Polygon>, at: Point) -> bool {
    let Some(at) = within(polygon.bounds, at) else { return false };
    let mut inside: bool = false;
    for ring in polygon.rings {
        let points: &[Point] = ring.points.as_slice();
        let Some(mut a) = points.last() else { continue };
        for b in points {
            inside ^= (a.y > at.y) != (b.y > at.y)
                && at.x < (b.x - a.x) * (at.y - a.y) / (b.y - a.y) + a.x;
            a = b;
        }
    }
    inside
}
