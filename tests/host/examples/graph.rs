//! The example `graph`: its search on the host.

use cunest::{Header, Program};
use cunest_example_support::graph::{edges::Graph, search};

#[test]
fn the_levels_of_the_internet_in_2000() {
    let Some(file) = cunest_test_support::data("as20graph.txt") else { return };
    let graph = Graph::parse(&std::fs::read(file).unwrap()).unwrap();
    let levels = search::on_host(&graph.neighbours, graph.node("1").unwrap()).unwrap();
    assert_eq!(levels, [1, 378, 3455, 2189, 410, 40, 1]);
}

#[test]
fn edges_are_followed_one_way() {
    let graph = Graph::parse(b"a b\na c\nb d\nc d\nd a\ne a\nd d").unwrap();
    assert_eq!(search::on_host(&graph.neighbours, 0).unwrap(), [1, 2, 1]);
}

#[test]
fn an_undirected_graph_has_each_edge_once_each_way() {
    let mut graph = Graph::parse(b"a b\nb a\nc b\nc c\nc b").unwrap();
    graph.make_undirected();
    assert_eq!(graph.neighbours, [vec![1], vec![0, 2], vec![1, 2]]);
    assert_eq!(search::on_host(&graph.neighbours, 0).unwrap(), [1, 1, 1]);
}

#[test]
fn the_kernel_compiles() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    let ptx = Program::new(Header::of::<Vec<Vec<u32>>>(), search::KERNEL).to_ptx(90).unwrap();
    assert!(ptx.contains(".entry expand"));
}
