use cunest::{Arena, Host};

type Rows = Arena<Vec<Vec<i32>>, Host>;

fn after_a_drop(arena: Rows) -> usize {
    let view = arena.view().unwrap();
    drop(arena);
    view.len()
}

fn an_iterator_after_its_guard(arena: &Rows) -> usize {
    let view = arena.view().unwrap();
    let rows = view.iter();
    drop(view);
    rows.count()
}

fn bytes_across_a_rebuild(arena: &mut Rows) -> u8 {
    let bytes = arena.as_bytes().unwrap();
    arena.rebuild(&vec![vec![1]]).unwrap();
    bytes[0]
}

fn one_row_lent_twice(arena: &mut Rows) {
    let mut view = arena.view_mut().unwrap();
    let mut first = view.get_mut(0).unwrap();
    let mut again = view.get_mut(0).unwrap();
    first[0] = 1;
    again[0] = 2;
}

fn a_change_through_a_shared_view(arena: &Rows) {
    arena.view().unwrap().root_mut();
}

fn main() {}
