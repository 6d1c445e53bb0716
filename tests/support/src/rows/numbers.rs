//! Every operation on rows of plain numbers.

use std::any::type_name;
use std::cmp::Ordering;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use cunest::rows::{Float, Number, Order};
use cunest::{Memory, path};
use fastrand::Rng;

use super::{Bench, each, lengths, value};

pub trait Plain: Number {
    fn near(value: f64) -> Self;
    fn wide(self) -> f64;
}

pub trait Sample: Plain + Number<Sum: Plain, Mean: Plain> {
    const LIMITS: [Self; 2];
    /// Floats whose sums are exact in any order, or any integers.
    fn summable(rng: &mut Rng) -> Self;
    fn added_to(self, sum: Self::Sum) -> Self::Sum;
}

macro_rules! integers {
    ($($ty:ty),+) => {$(
        impl Sample for $ty {
            const LIMITS: [Self; 2] = [Self::MIN, Self::MAX];
            fn summable(rng: &mut Rng) -> Self { rng.u128(..) as Self }
            fn added_to(self, sum: Self::Sum) -> Self::Sum { sum.wrapping_add(self.into()) }
        }
        impl Plain for $ty {
            fn near(value: f64) -> Self { value as Self }
            fn wide(self) -> f64 { self as f64 }
        }
    )+};
}
integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! floats {
    ($($ty:ty: $near:expr),+) => {$(
        impl Sample for $ty {
            const LIMITS: [Self; 2] = [Self::NEG_INFINITY, Self::INFINITY];
            fn summable(rng: &mut Rng) -> Self { Self::near(f64::from(rng.i8(-20..=20)) / 4.0) }
            fn added_to(self, sum: Self::Sum) -> Self::Sum { sum + Self::Sum::from(self) }
        }
        impl Plain for $ty {
            fn near(value: f64) -> Self { $near(value) }
            fn wide(self) -> f64 { self.into() }
        }
    )+};
}
floats!(f32: |value| value as f32, f64: |value| value);
#[cfg(feature = "half")]
floats!(half::f16: half::f16::from_f64, half::bf16: half::bf16::from_f64);

/// With many ties, and every special value.
fn awkward<N: Sample>(rng: &mut Rng) -> N {
    match rng.usize(..40) {
        pick @ 0..4 => N::near([f64::NAN, -f64::NAN, 0.0, -0.0][pick]),
        pick @ 4..6 => N::LIMITS[pick - 4],
        6..16 => N::near(rng.i8(-3..=3).into()),
        _ => N::summable(rng),
    }
}

fn compare<N: Plain>(a: N, b: N) -> Ordering {
    match (a.wide().is_nan(), b.wide().is_nan()) {
        (false, false) => a.partial_cmp(&b).unwrap().then(a.wide().total_cmp(&b.wide())),
        (a, b) => a.cmp(&b),
    }
}

fn order_of<N: Sample>(row: &[N], order: Order) -> Vec<u32> {
    let mut places: Vec<u32> = (0..row.len() as u32).collect();
    places.sort_by(|&a, &b| match order {
        Order::Ascending => compare(row[a as usize], row[b as usize]),
        Order::Descending => compare(row[b as usize], row[a as usize]),
    });
    places
}

fn sorted<N: Sample>(row: &[N], order: Order, most: usize) -> Vec<N> {
    order_of(row, order).into_iter().take(most).map(|place| row[place as usize]).collect()
}

#[track_caller]
fn same<N: Plain>(what: &str, found: &[Vec<N>], wanted: &[Vec<N>]) {
    assert_eq!(each(found, Vec::len), each(wanted, Vec::len), "{what} of {}", type_name::<N>());
    for (row, (found, wanted)) in found.iter().zip(wanted).enumerate() {
        let at = found.iter().zip(wanted).position(|(&a, &b)| compare(a, b).is_ne());
        let difference = at.map(|at| (at, found[at], wanted[at]));
        assert_eq!(
            difference,
            None,
            "{what} of {}, row {row} of length {}",
            type_name::<N>(),
            found.len()
        );
    }
}

fn is_near(found: f64, wanted: f64, error: f64) -> bool {
    (found - wanted).abs() <= error || found.is_nan() && wanted.is_nan()
}

fn rows_of<N>(rng: &mut Rng, number: fn(&mut Rng) -> N) -> Vec<Vec<N>> {
    lengths(rng).into_iter().map(|len| (0..len).map(|_| number(rng)).collect()).collect()
}

/// The operations that depend on what kind of number it is.
pub fn arithmetic_and_order_agree<N: Sample, M: Memory>(bench: &Bench<M>, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let model: Vec<Vec<N>> = rows_of(rng, N::summable);
    let arena = bench.arena(&model);
    let rows = arena.rows(path!([]), &bench.0).unwrap();
    let sum = |row: &Vec<N>| row.iter().fold(N::Sum::near(0.0), |sum, number| number.added_to(sum));
    same("sum", &[value(rows.sum())], &[each(&model, sum)]);
    for (row, mean) in model.iter().zip(value(rows.mean())) {
        let mean_of = |part: fn(f64) -> f64| {
            row.iter().map(|x| part(x.wide())).sum::<f64>() / row.len() as f64
        };
        assert!(is_near(mean.wide(), mean_of(|x| x), 1e-6 * mean_of(f64::abs)), "mean {mean:?}");
    }

    let vast: N = N::near(3e38);
    let mean = value(bench.arena(&vec![vec![vast; 2]]).rows(path!([]), &bench.0).unwrap().mean());
    assert_eq!(mean[0].wide(), vast.wide());

    let model: Vec<Vec<N>> = rows_of(rng, awkward);
    let arena = bench.arena(&model);
    let rows = arena.rows(path!([]), &bench.0).unwrap();
    let first = |order, empty| each(&model, |row| sorted(row, order, 1).pop().unwrap_or(empty));
    same("min", &[value(rows.min())], &[first(Order::Ascending, N::LIMITS[1])]);
    same("max", &[value(rows.max())], &[first(Order::Descending, N::LIMITS[0])]);
}

/// The other operations, which depend on the number's width.
pub fn the_rest_agree<N: Sample, M: Memory>(bench: &Bench<M>, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let model: Vec<Vec<N>> = rows_of(rng, N::summable);
    let running = |row: &Vec<N>| {
        let mut sum = N::Sum::near(0.0);
        Vec::from_iter(row.iter().map(|number| {
            sum = number.added_to(sum);
            sum
        }))
    };
    let sums = bench.arena(&model).rows(path!([]), &bench.0).unwrap().running_sum();
    same("running_sum", &value(sums), &each(&model, running));

    let model: Vec<Vec<N>> = rows_of(rng, awkward);
    let arena = bench.arena(&model);
    let rows = arena.rows(path!([]), &bench.0).unwrap();
    assert_eq!(value(rows.count()), each(&model, |row| row.len() as u32));
    for (order, first) in [(Order::Ascending, rows.argmin()), (Order::Descending, rows.argmax())] {
        let places = each(&model, |row| order_of(row, order));
        assert_eq!(value(first), each(&places, |row| *row.first().unwrap_or(&u32::MAX)));
        same("argsort", &value(rows.argsort(order)), &places);
        same("sort", &value(rows.sort(order)), &each(&model, |row| sorted(row, order, usize::MAX)));
    }
    for k in [0, 1, 8, 32, 33, 5000] {
        same(
            "top_k",
            &value(rows.top_k(k)),
            &each(&model, |row| sorted(row, Order::Descending, k)),
        );
        let least = each(&model, |row| sorted(row, Order::Ascending, k));
        same("bottom_k", &value(rows.bottom_k(k)), &least);
    }
    let ends = [0.0, -0.0, 2.0, f64::NAN].map(N::near).into_iter().chain(N::LIMITS);
    let bounds: Vec<_> = ends.flat_map(|end| [Included(end), Excluded(end)]).collect();
    let ranges =
        bounds.iter().flat_map(|&end| [(end, Unbounded), (Unbounded, end), (bounds[0], end)]);
    for range in ranges.filter(|_| rng.u8(..3) == 0).chain([(Unbounded, Unbounded)]) {
        let kept = each(&model, |row| row.iter().copied().filter(|x| range.contains(x)).collect());
        same(&format!("filter {range:?}"), &value(rows.filter(range)), &kept);
    }
    for width in [0, 1, 7, 45] {
        let (fill, dense) = (N::near(9.0), rows.pad(width, N::near(9.0)).unwrap());
        let padded =
            each(&model, |row| Vec::from_iter((0..width).map(|at| *row.get(at).unwrap_or(&fill))));
        same("pad", &[dense.to_host().unwrap()], &[padded.concat()]);
        let cut = each(&model, |row| row[..width.min(row.len())].to_vec());
        same("unpad", &value(rows.unpad(&dense, width)), &cut);
    }
}

pub fn softmax_agrees<N: Sample + Float, M: Memory>(bench: &Bench<M>, precision: f64) {
    let mut model: Vec<Vec<N>> = rows_of(&mut Rng::with_seed(5), N::summable);
    for len in [3, 100, 3000] {
        for odd in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1000.0] {
            model.push((0..len).map(|at| N::near(if at == 1 { odd } else { 1.0 })).collect());
        }
        model.push(vec![N::LIMITS[0]; len]);
    }
    let shares = value(bench.arena(&model).rows(path!([]), &bench.0).unwrap().softmax());
    assert_eq!(each(&shares, Vec::len), each(&model, Vec::len));
    for (row, shares) in model.iter().zip(shares) {
        let greatest = row.iter().map(|x| x.wide()).fold(f64::NEG_INFINITY, f64::max);
        let sum: f64 = row.iter().map(|x| (x.wide() - greatest).exp()).sum();
        for (number, share) in row.iter().zip(shares) {
            let wanted = N::near((number.wide() - greatest).exp() / sum).wide();
            // The least half floats have few digits.
            let error = precision * wanted.max(1e-4);
            assert!(
                is_near(share.wide(), wanted, error),
                "{share:?} for {wanted} in {}",
                row.len()
            );
        }
    }
}

pub fn a_sort_keeps_the_bits_of_every_nan<M: Memory>(bench: &Bench<M>) {
    const ASCENDING: [u32; 6] =
        [0xFF80_0000, 0x7F80_0000, 0x7F80_0001, 0x7FFF_FFFF, 0xFFFF_FFFF, 0xFF80_0001];
    let bits =
        |rows: Vec<Vec<f32>>| each(&rows, |row| Vec::from_iter(row.iter().map(|x| x.to_bits())));
    let wanted =
        Vec::from([2, 50, 1000].map(|each| ASCENDING.map(|bits| vec![bits; each]).concat()));
    let mut model = each(&wanted, |row| Vec::from_iter(row.iter().copied().map(f32::from_bits)));
    model.iter_mut().for_each(|row| Rng::with_seed(1).shuffle(row));
    let arena = bench.arena(&model);
    let rows = arena.rows(path!([]), &bench.0).unwrap();
    assert!(bits(value(rows.sort(Order::Ascending))) == wanted);
    let greatest = each(&wanted, |row| Vec::from_iter(row.iter().rev().take(5).copied()));
    assert_eq!(bits(value(rows.top_k(5))), greatest);
}
