//! Types that hold themselves, and the limit on depth.

use cunest::{Arena, DeviceLayout, Error, Host};

use crate::common::{overwrite, put, reads};

const LIMIT: usize = 2048;

#[derive(DeviceLayout, Clone, Debug, PartialEq)]
struct Node<T> {
    v: T,
    kids: Vec<Node<T>>,
}

#[derive(DeviceLayout, Clone, Debug, PartialEq)]
enum List {
    End,
    Link(u8, Box<Self>),
}

#[derive(DeviceLayout, Clone, Debug, PartialEq)]
struct Folder {
    files: Vec<File>,
}

#[derive(DeviceLayout, Clone, Debug, PartialEq)]
struct File {
    size: u32,
    archive: Option<Folder>,
}

/// Each has `levels` rows or boxes inside one another.
fn nodes(levels: usize) -> Node<[u64; 16]> {
    (0..levels).fold(Node { v: [0; 16], kids: vec![] }, |kid, v| Node {
        v: [v as u64; 16],
        kids: vec![kid],
    })
}

fn list(levels: usize) -> List {
    (0..levels).fold(List::End, |rest, level| List::Link(level as u8, Box::new(rest)))
}

fn folders(levels: usize) -> Folder {
    let wrap = |inner, size| Folder { files: vec![File { size, archive: Some(inner) }] };
    (0..levels as u32).fold(Folder { files: vec![] }, wrap)
}

#[test]
fn recursive_types_need_no_attribute_in_rust_or_cpp() {
    reads(
        (nodes(2), list(2), folders(2)),
        "CHECK(root._0.v[15] == 1 && root._0.kids[0].kids[0].kids.empty());
         CHECK(root._1.as_Link()._0 == 1 && root._1.as_Link()._1->as_Link()._1->is_End());
         CHECK(root._2.files[0].size == 1 && root._2.files[0].archive->files[0].archive->files.empty());",
    );
    reads(File { size: 3, archive: Some(folders(1)) }, "CHECK(root.archive->files.size() == 1);");
}

#[test]
fn a_type_may_hold_itself_through_any_wrapper() {
    #[derive(DeviceLayout, Clone, Debug, Default, PartialEq)]
    struct Knot {
        arrays: Vec<[[Self; 1]; 2]>,
        options: Vec<[[Option<Self>; 1]; 2]>,
        both: Vec<Option<[Option<[Self; 1]>; 1]>>,
        tuples: [Vec<[(u8, Option<Self>); 1]>; 2],
        boxes: [Option<Box<[Option<Self>; 2]>>; 1],
        #[layout(pointer)]
        bare: Vec<[Option<Self>; 2]>,
        #[layout(compact)]
        compact: Vec<Option<Self>>,
        inside: (u8, Vec<Option<Self>>),
    }
    let compact = vec![Some(Knot::default())];
    let knot = Knot {
        options: vec![[[None], [Some(Knot { compact, ..Knot::default() })]]],
        ..Knot::default()
    };
    reads(
        knot,
        "CHECK(!root.options[0][0][0] && root.options[0][1][0]->compact[0]->compact.empty());",
    );
}

#[test]
fn a_cycle_may_pass_through_a_type_that_asks_for_a_layout() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Bounded<T: DeviceLayout>(Vec<T>);
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Even(Bounded<Odd>);
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Odd(Bounded<Even>, Bounded<Self>);
    crate::common::round_trips(&[Even(Bounded(vec![Odd(Bounded(vec![]), Bounded(vec![]))]))]);
}

fn on_a_stack_of_2_mib<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, work).unwrap().join()
    })
    .unwrap()
}

fn works_up_to_the_limit<T: DeviceLayout + PartialEq>(make: fn(usize) -> T, path: &str) {
    on_a_stack_of_2_mib(|| {
        let mut reused = make(LIMIT);
        for levels in [512, LIMIT, 1900, 0] {
            let value = make(levels);
            let arena = Arena::build(Host::new(), &value).unwrap();
            arena.check().unwrap();
            assert!(arena.try_clone().unwrap().to_host().unwrap() == value);
            arena.to_host_into(&mut reused).unwrap();
            assert!(reused == value);
        }
        for levels in [LIMIT + 1, 20_000] {
            // Rust's own drop would overflow the stack on the deepest.
            let value = std::mem::ManuallyDrop::new(make(levels));
            assert_eq!(
                Arena::build(Host::new(), &*value).unwrap_err().to_string(),
                format!("`{path}`: nested deeper than the limit of 2048 levels")
            );
            static KEPT: std::sync::Mutex<Vec<Box<dyn Send>>> = std::sync::Mutex::new(Vec::new());
            KEPT.lock().unwrap().push(Box::new(value));
        }
    });
}

#[test]
fn depth_works_up_to_the_limit_on_a_small_stack_and_is_an_error_past_it() {
    works_up_to_the_limit(nodes, "Node<Array<u64, 16>>.kids");
    works_up_to_the_limit(list, "List.Link.1");
    works_up_to_the_limit(folders, "File.archive.files");
}

#[test]
fn a_deep_old_branch_can_be_dropped_at_any_depth_of_reading() {
    let chain = |levels| {
        (0..levels).fold(Node { v: 0u8, kids: vec![] }, |kid, _| Node { v: 0, kids: vec![kid] })
    };
    on_a_stack_of_2_mib(|| {
        let arena = Arena::build(Host::new(), &chain(LIMIT)).unwrap();
        let mut old = chain(0);
        for level in 0..LIMIT {
            let branch = (level % 40 == 0).then(|| chain(LIMIT));
            old = Node { v: 1, kids: [old].into_iter().chain(branch).collect() };
        }
        arena.to_host_into(&mut old).unwrap();
        assert!(old == chain(LIMIT));
    });
}

#[test]
fn a_kernel_that_relinks_a_flat_tree_into_a_chain_meets_the_same_limit() {
    const STRIDE: usize = 24;
    for (levels, fits) in [(LIMIT, true), (LIMIT + 1, false)] {
        let flat = Node { v: 0u8, kids: vec![Node { v: 1, kids: vec![] }; levels] };
        let mut arena = Arena::build(Host::new(), &flat).unwrap();
        overwrite(&mut arena, |bytes, base| {
            put(bytes, 16, 1);
            for kid in (0..levels - 1).map(|kid| 256 + kid * STRIDE) {
                put(bytes, kid + 8, base + (kid + STRIDE) as u64);
                put(bytes, kid + 16, 1);
            }
        });
        match on_a_stack_of_2_mib(|| arena.check().and_then(|()| arena.to_host().map(drop))) {
            Ok(()) => assert!(fits),
            Err(error) => assert!(!fits && matches!(error, Error::TooDeep { limit: LIMIT, .. })),
        }
    }
}

#[test]
fn a_type_with_too_many_paths_is_refused() {
    type Eight<T> = (T, T, T, T, T, T, T, T);
    #[derive(DeviceLayout)]
    struct Wide(Eight<Vec<u8>>);
    #[derive(DeviceLayout)]
    struct Wider(Eight<Eight<Wide>>);
    #[derive(DeviceLayout)]
    struct Widest(Eight<Vec<Wider>>);
    let error = cunest::cuda_header::<Widest>().unwrap_err();
    assert_eq!(error.to_string(), "`Widest` needs more than the limit of 4096 pools");
}
