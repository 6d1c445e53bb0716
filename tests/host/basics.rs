use cunest::{Arena, Columns, DeviceLayout, Header, Host, Plan, Program, path, view::View};

#[derive(DeviceLayout, Debug, PartialEq, Clone)]
struct A {
    id: u32,
    b: Vec<B>,
}

#[derive(DeviceLayout, Debug, PartialEq, Clone)]
struct B {
    something: i32,
}

fn rows(lengths: impl Iterator<Item = usize>) -> Vec<A> {
    let row = |(id, len)| A {
        id: id as u32,
        b: (0..len as i32).map(|something| B { something }).collect(),
    };
    lengths.enumerate().map(row).collect()
}

#[test]
fn the_plan_lists_each_pool() {
    let table = Plan::of(&rows([2, 0, 3].into_iter())).unwrap().to_string();
    let expected = "\
pool     offset    count    bytes  padding
(root)        0        1       16      240
A           256        3       72      184
A.b         512        5       20        0
532 bytes in all";
    assert_eq!(table, expected);
}

#[test]
fn csr_gives_the_bytes_that_nested_rows_give() {
    let rows = rows((0..60_000).map(|i| if i == 777 { 300_000 } else { i % 16 }));
    let ids: Vec<u32> = rows.iter().map(|a| a.id).collect();
    let lengths: Vec<usize> = rows.iter().map(|a| a.b.len()).collect();
    let values: Vec<B> = rows.iter().flat_map(|a| a.b.clone()).collect();
    let mut arena = Arena::build(Host::new(), &rows).unwrap();
    arena.check().unwrap();
    assert_eq!(arena.to_host().unwrap(), rows);
    let nested = arena.as_bytes().unwrap().to_vec();
    let flat = Columns::new()
        .field(path!(A.id), &ids)
        .lengths(path!(A.b), &lengths)
        .values(path!(A.b), &values);
    arena.rebuild(&flat).unwrap();
    assert!(*arena.as_bytes().unwrap() == nested);
}

#[derive(DeviceLayout, Debug, PartialEq, Clone)]
enum Expression<T> {
    Nothing,
    Leaf(T, #[layout(skip)] u8),
    Call {
        class: String,
        #[layout(compact)]
        arguments: Vec<Self>,
        kind: Kind,
    },
    Old(
        #[layout(len(n: i32))] Vec<[u128; 2]>,
        #[layout(pointer)] Option<Vec<(u8, bool)>>,
        Box<Self>,
    ),
}

#[derive(DeviceLayout, Debug, PartialEq, Clone)]
#[repr(i8)]
enum Kind {
    Pure = -1,
    Impure,
}

#[test]
fn a_recursive_enum_round_trips_and_has_a_header() {
    type E = Expression<cunest::vector::Double4>;
    let old = E::Old(vec![[1, 2]], Some(vec![(3, true)]), Box::new(E::Leaf([1.0; 4].into(), 0)));
    let value = E::Call { class: "é".into(), arguments: vec![E::Nothing, old], kind: Kind::Pure };
    let arena = Arena::build(Host::new(), &value).unwrap().try_clone().unwrap();
    arena.check().unwrap();
    assert_eq!(arena.to_host().unwrap(), value);
    let view = arena.view().unwrap();
    assert!(matches!(view.root(), View::<E>::Call { class: "é", kind, .. } if kind == Kind::Pure));

    let Some(()) = cunest_test_support::nvrtc() else { return };
    let source = r#"extern "C" __global__ void k(Expression_double4 e, int* out) { *out = e.as_Call().class_.size(); }"#;
    let program = Program::new(Header::of::<E>(), source);
    assert!(program.to_ptx(80).unwrap().contains("cunest_schema_"));
    assert!(program.to_cubin(90).unwrap().windows(14).any(|bytes| bytes == b"cunest_schema_"));
}
