//! The types, and the search of `pairs.cu` for the host.

use cunest::{DeviceLayout, Header, Program};

#[derive(Debug, DeviceLayout)]
pub struct Event {
    pub muons: Vec<Muon>,
}

#[derive(Debug, DeviceLayout)]
pub struct Muon {
    pub pt: f32,
    pub eta: f32,
    pub phi: f32,
    pub charge: i32,
}

/// Two muons of one event, by their places in it.
#[derive(Debug, DeviceLayout, PartialEq)]
pub struct Pair {
    pub first: u32,
    pub second: u32,
    pub mass: f32,
}

pub fn program() -> Program {
    // Without fused multiply-add, counting and filling round alike.
    Program::new(Header::of::<Vec<Event>>().and::<Vec<Vec<Pair>>>(), include_str!("pairs.cu"))
        .file_name("pairs.cu")
        .option("--fmad=false")
}

pub fn among(muons: &[Muon]) -> impl Iterator<Item = Pair> {
    let pair = |first: usize, second: usize| -> Option<Pair> {
        let (a, b): (&Muon, &Muon) = (&muons[first], &muons[second]);
        let mass: f64 = (a.charge.signum() * b.charge.signum() < 0).then(|| mass_of(a, b))?;
        (60.0 < mass && mass < 120.0).then_some(Pair {
            first: first as u32,
            second: second as u32,
            mass: mass as f32,
        })
    };
    (0..muons.len()).flat_map(move |first| {
        (first + 1..muons.len()).filter_map(move |second| pair(first, second))
    })
}

/// It neglects the muons' own masses.
fn mass_of(a: &Muon, b: &Muon) -> f64 {
    let (eta, phi): (f64, f64) =
        (f64::from(a.eta) - f64::from(b.eta), f64::from(a.phi) - f64::from(b.phi));
    (2.0 * f64::from(a.pt) * f64::from(b.pt) * (eta.cosh() - phi.cos())).sqrt()
}
