//! Traversals and row operations on CSR where it lies.

use cunest::flat::DeviceCsr;
use cunest::rows::Order;
use cunest::{ErrorKind, Host, path};
use cunest_test_support::rows::{Bench, lengths, value};
use fastrand::Rng;

use super::offsets;
use crate::jagged::fixture::{Fixture, Rows, seeded_rows, sums};

#[test]
fn traversals_see_the_rows() {
    let Some(mut rig) = Fixture::new() else { return };
    for (rows, before) in
        [(seeded_rows(1), 0), (seeded_rows(2), 3), (vec![], 0), (vec![vec![]; 4], 2)]
    {
        let offsets = rig.upload(&offsets::<i64>(before, rows.iter().map(Vec::len)));
        let values = rig.upload(&[vec![-7; before], rows.concat(), vec![-7; before]].concat());
        let csr = DeviceCsr::new(rig.device.clone(), &offsets, &values).unwrap();
        assert_eq!(csr.len(), rows.len());
        rig.agrees(csr.traverse(&rig.scratch), &rows);
        if let Some(last) = rows.len().checked_sub(1) {
            let picks = rig.upload(&[last as u32, 0]);
            let found = rig.sums(&csr.traverse_rows(&picks, &rig.scratch).unwrap(), rows.len());
            let mut expected = sums(&rows);
            expected[1..last].fill(-1);
            assert!(found == expected);
        }
        rig.scratch.reset().unwrap();
    }
}

#[test]
fn row_operations_agree_with_the_host() {
    let Some(rig) = Fixture::new() else { return };
    let (host, rng) = (Bench::new(Host::new()), &mut Rng::with_seed(16));
    for before in [0, 1] {
        let rows: Rows = lengths(rng)
            .into_iter()
            .map(|len| (0..len).map(|_| rng.i32(-99..99)).collect())
            .collect();
        let offsets = rig.upload(&offsets::<u32>(before, rows.iter().map(Vec::len)));
        let values = rig.upload(&[vec![1000; before], rows.concat(), vec![1000; before]].concat());
        let (csr, arena) =
            (DeviceCsr::new(rig.device.clone(), &offsets, &values).unwrap(), host.arena(&rows));
        let (ours, theirs) =
            (csr.rows(&rig.scratch).unwrap(), arena.rows(path!([]), &host.0).unwrap());
        macro_rules! agree {
            ($($operation:ident $(::<$ty:ty>)? ($($argument:expr),*)),+) => {$(
                let found = value(ours.$operation$(::<$ty>)?($($argument),*));
                assert!(found == value(theirs.$operation$(::<$ty>)?($($argument),*)), stringify!($operation));
            )+};
        }
        agree!(
            count(),
            sum(),
            argmax(),
            running_sum(),
            sort::<i32>(Order::Descending),
            argsort(Order::Ascending)
        );
        agree!(top_k::<i32>(8), filter::<i32>(0..), pad(20, -1));
        let picks = vec![5u32, 0, 5];
        assert_eq!(
            value(ours.take_rows::<i32>(&rig.arena(&picks))),
            value(theirs.take_rows::<i32>(&host.arena(&picks)))
        );
    }
}

#[test]
fn offsets_that_overrun_are_refused() {
    let Some(rig) = Fixture::new() else { return };
    let (offsets, values) = (rig.upload(&[0, 1, u64::MAX]), rig.upload(&[1.0f32; 3]));
    let error = DeviceCsr::new(rig.device.clone(), &offsets, &values).unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidInput && error.to_string().contains("at row 1"),
        "{error}"
    );
}
