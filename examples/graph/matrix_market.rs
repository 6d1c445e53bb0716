//! Reads a sparse matrix in the Matrix Market format as a graph.

use super::fault::Fault;

pub struct Matrix {
    /// The columns of each row's entries, counted from 0. An entry is an edge whatever its value.
    pub rows: Vec<Vec<u32>>,
    /// Whether only one of each pair of mirrored entries is stored.
    pub is_symmetric: bool,
}

/// `None` if `text` does not start with the format's banner.
pub fn read(text: &str) -> Option<Result<Matrix, Fault>> {
    let mut lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
    let (banner, number): (&str, usize) = lines.next()?;
    // Some collections write one `%` where the format has two.
    let banner: String = banner.strip_prefix('%')?.trim_start_matches(['%', ' ']).to_lowercase();
    let words: Vec<&str> = banner.strip_prefix("matrixmarket")?.split_whitespace().collect();
    let lines = lines.filter(|(line, _)| !line.starts_with(['%', '#']));
    Some(
        is_symmetric(&words)
            .map_err(|reason| Fault::new(number, reason))
            .and_then(|is_symmetric| Ok(Matrix { rows: entries(lines, number)?, is_symmetric })),
    )
}

fn is_symmetric(banner: &[&str]) -> Result<bool, &'static str> {
    match banner {
        ["matrix", "coordinate", _, "general"] => Ok(false),
        ["matrix", "coordinate", _, "symmetric" | "skew-symmetric" | "hermitian"] => Ok(true),
        ["matrix", "array", ..] => Err("this matrix is dense; save it as a sparse one"),
        _ => Err("expected `matrix coordinate`, a type of value, and `general` or a symmetry"),
    }
}

fn entries<'t>(
    mut lines: impl Iterator<Item = (&'t str, usize)>,
    banner_line: usize,
) -> Result<Vec<Vec<u32>>, Fault> {
    let (sizes, sizes_line): (&str, usize) =
        lines.next().ok_or_else(|| Fault::new(banner_line, "no sizes follow this"))?;
    let wrong_sizes = |reason: String| Fault::new(sizes_line, reason);
    let [nodes, columns, expected] = numbers(sizes)
        .ok_or_else(|| wrong_sizes("expected the numbers of rows, columns and entries".into()))?;
    if nodes != columns {
        return Err(wrong_sizes("the matrix is not square, so it is not one set of nodes".into()));
    }
    let mut edges: Vec<[usize; 2]> = Vec::new();
    for (line, number) in lines {
        let edge: Option<[usize; 2]> =
            numbers(line).filter(|edge| edge.iter().all(|node| (1..=nodes).contains(node)));
        let reason = || format!("expected a row and a column from 1 to {nodes}");
        edges.push(edge.ok_or_else(|| Fault::new(number, reason()))?);
    }
    if edges.len() != expected {
        return Err(wrong_sizes(format!(
            "this says {expected} entries, but there are {}",
            edges.len()
        )));
    }
    let mut rows: Vec<Vec<u32>> = Vec::new();
    if u32::try_from(nodes).is_err() || rows.try_reserve_exact(nodes).is_err() {
        return Err(wrong_sizes("there are too many nodes".into()));
    }
    rows.resize(nodes, Vec::new());
    edges.into_iter().for_each(|[row, column]| rows[row - 1].push(column as u32 - 1));
    Ok(rows)
}

/// The first `N` words of `line`.
fn numbers<const N: usize>(line: &str) -> Option<[usize; N]> {
    let (mut words, mut numbers) = (line.split_whitespace(), [0; N]);
    for number in &mut numbers {
        *number = words.next()?.parse().ok()?;
    }
    Some(numbers)
}
