//! The host's answers for the operations that have no rival here.

use rayon::prelude::*;

use crate::workloads::Rows;

/// Each row's part of `flat`.
fn parts<'f, V>(rows: &Rows, mut flat: &'f [V]) -> Vec<&'f [V]> {
    rows.iter().map(|row| flat.split_off(..row.len()).unwrap_or_default()).collect()
}

/// The `count` greatest of each row, from the rows once sorted.
pub fn greatest(rows: &Rows, sorted: &[i32], count: usize) -> Vec<i32> {
    parts(rows, sorted).into_iter().flat_map(|row| row.iter().rev().take(count)).copied().collect()
}

/// The values of each row, at its own part of `places`.
pub fn at_places(rows: &Rows, places: &[u32]) -> Vec<i32> {
    let pairs = rows.iter().zip(parts(rows, places));
    pairs.flat_map(|(row, places)| places.iter().map(|&place| row[place as usize])).collect()
}

pub fn logit(value: i32) -> f32 {
    value as f32 / 100.0
}

pub fn are_shares(rows: &Rows, shares: &[f32]) -> bool {
    rows.par_iter().zip(parts(rows, shares)).all(|(row, shares)| {
        let power = |&value: &i32| f64::from(logit(value).exp());
        let sum: f64 = row.iter().map(power).sum();
        let is_near = |(value, &share): (&i32, &f32)| {
            (f64::from(share) * sum / power(value) - 1.0).abs() < 1e-4
        };
        row.len() == shares.len() && row.iter().zip(shares).all(is_near)
    })
}

pub fn is_padded(rows: &Rows, dense: &[i32], width: usize) -> bool {
    let is_right = |(row, cells): (&Vec<i32>, &[i32])| {
        cells.starts_with(row) && cells[row.len()..].iter().all(|&cell| cell == -1)
    };
    dense.len() == rows.len() * width && rows.par_iter().zip(dense.par_chunks(width)).all(is_right)
}
